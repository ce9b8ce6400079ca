#include "interpreter.h"

#include "tilecheck/exec/tensor_map.h"

#include <clang/AST/ASTContext.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The parameters of cuTensorMapEncodeTiled.
enum Parameter : uint8_t {
  Map,
  Element,
  Rank,
  Address,
  Sizes,
  Strides,
  Box,
  Steps,
  Interleave,
  Swizzle,
  Promotion,
  Fill,
  ParameterCount
};

const SymbolInfo kMapWord{"tensor map"};

} // namespace

// Only the box bears on shared memory. The tensor is left without an address or a size, which a trial supplies.
bool Interpreter::encodeTensorMap(const Call &call) {
  if (call.arguments.size() != ParameterCount || (call.callee && !program.isLibrary(call.callee))) return false;
  const QualType target = call.argumentExpressions[Map]->getType()->getPointeeType();
  if (target.isNull() || nameOf(target->getAsRecordDecl()) != "CUtensorMap_st") return false;

  bool isConstant = true;
  const auto number = [&](const Term &value) {
    isConstant &= value.value().has_value();
    return uint32_t(value.value().value_or(0));
  };
  constexpr unsigned kMaxRank = exec::TensorMap::kMaxRank;
  const std::array<uint64_t, kMaxRank> sizes{1, 1, 1, 1, 1}, strides{};
  std::array<uint32_t, kMaxRank> box{}, steps{};
  const exec::TiledTensor tensor{.element = number(call.arguments[Element]),
                                 .rank = number(call.arguments[Rank]),
                                 .sizes = sizes.data(),
                                 .strides = strides.data(),
                                 .box = box.data(),
                                 .steps = steps.data(),
                                 .interleave = number(call.arguments[Interleave]),
                                 .swizzle = number(call.arguments[Swizzle])};
  for (uint64_t dimension = 0; dimension < std::min(tensor.rank, kMaxRank); ++dimension) {
    box[dimension] = number(memory.load(call.arguments[Box] + 4 * dimension, 4, kMapWord));
    steps[dimension] = number(memory.load(call.arguments[Steps] + 4 * dimension, 4, kMapWord));
  }
  alignas(64) std::array<uint64_t, sizeof(exec::TensorMap) / 8> words{};
  if (!isConstant || exec::encodeTensorMap(words.data(), tensor)) return false;
  for (const auto &[index, word] : llvm::enumerate(words))
    memory.store(call.arguments[Map] + 8 * index, constant(64, word), kMapWord);
  return true;
}

} // namespace tilecheck::frontend::host
