#include "known_values.h"

#include "instructions/algebra.h"
#include "register_flow.h"
#include "vector/transfer.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

uint64_t allBitsOf(Width width) { return width == Width::DoubleWord ? UINT64_MAX : UINT32_MAX; }

/// The bits of the multiples of 2^zeros up to `most`.
uint64_t bitsUpTo(__uint128_t most, int zeros) {
  if (most == 0 || zeros >= 64) return 0;
  return (most > UINT64_MAX ? UINT64_MAX : UINT64_MAX >> std::countl_zero(uint64_t(most))) >> zeros << zeros;
}

uint64_t bitsOfSum(uint64_t one, uint64_t other) {
  return (one & other) == 0 ? one | other : bitsUpTo(__uint128_t{one} + other, std::countr_zero(one | other));
}

/// Every op of these instructions treats all lanes alike.
bool isLanewise(std::string_view mnemonic) {
  constexpr std::string_view kOpcodes[] = {"abs", "add", "and",  "bfe",  "cvt", "cvta", "div", "mad",
                                           "max", "min", "mov",  "mul",  "neg", "not",  "or",  "prmt",
                                           "rem", "shf", "selp", "setp", "shl", "shr",  "sub", "xor"};
  return std::ranges::count(kOpcodes, mnemonic.substr(0, mnemonic.find('.'))) != 0;
}

} // namespace

KnownValues::KnownValues(const DraftFunction &function, const RegisterFlow &flow, const Kernel &kernel)
    : kernel(kernel),
      liveAtEntry(findLiveAtEntry(function)),
      uniform(function.registers.size()),
      bits(function.registers.size(), UINT64_MAX) {
  // The layout puts such an op before all that read its result.
  for (const DraftOp &draft : function.ops) {
    if (draft.outputs.size() != 1 || draft.isGuarded) continue;
    const uint32_t number = draft.outputs[0].offset;
    if (number < kPinnedRegisters || flow.writers[number].size() != 1 || liveAtEntry[number]) continue;
    uniform[number] = flow.causes[number] != Cause::Data && givesUniform(draft);
    bits[number] = bitsOfResult(draft);
  }
}

std::optional<uint64_t> KnownValues::constantOf(const Operand &operand) const {
  if (operand.isRegister()) return {};
  const Lanes<uint32_t> &words = kernel.constants[operand.offset / kSlotBytes].words;
  if (operand.width == Width::DoubleWord) return uint64_t{words[1]} << 32 | words[0];
  return std::ranges::count(words, words[0]) == kWarpSize ? std::optional(words[0]) : std::nullopt;
}

bool KnownValues::isUniform(const Operand &operand) const {
  return operand.isRegister() ? uniform[operand.offset] : constantOf(operand).has_value();
}

uint64_t KnownValues::possibleBits(const Operand &operand) const {
  return allBitsOf(operand.width) &
         (operand.isRegister() ? bits[operand.offset] : constantOf(operand).value_or(UINT64_MAX));
}

bool KnownValues::givesUniform(const DraftOp &draft) const {
  if (draft.inputs.empty()) return draft.op.role == Role::Argument || draft.op.run == blockRegisterHandler();
  return isLanewise(draft.info.mnemonic) &&
         std::ranges::all_of(draft.inputs, [&](const Operand &input) { return isUniform(input); });
}

uint64_t KnownValues::bitsOfResult(const DraftOp &draft) const {
  if (draft.op.run == threadIndexHandler()) return bitsUpTo(kernel.maxThreads - 1, 0);
  const std::optional<Algebra> algebra = algebraOf(draft.op.run);
  if (!algebra) return UINT64_MAX;
  const auto input = [&](size_t at) -> uint64_t {
    if (at >= draft.inputs.size()) return 0;
    const uint64_t own = possibleBits(draft.inputs[at]);
    return algebra->isSigned && draft.inputs[at].width == Width::Word ? int64_t{int32_t(own)} : own;
  };
  const uint64_t first = input(0), second = input(1), count = constantOf(draft.inputs.back()).value_or(64);
  switch (algebra->kind) {
  case Algebra::Copy: return first;
  case Algebra::Sum: return bitsOfSum(first, second);
  case Algebra::Product:
    return bitsOfSum(bitsUpTo(__uint128_t{first} * second, std::countr_zero(first) + std::countr_zero(second)),
                     input(2));
  case Algebra::ShiftLeft:
    return second < 32 && constantOf(draft.inputs[1]) ? bitsOfSum(first << second, input(2)) : UINT64_MAX;
  case Algebra::ShiftRight: return count < 32 ? first >> count : UINT64_MAX;
  case Algebra::And: return first & second;
  case Algebra::Or: return first | second;
  default: return UINT64_MAX;
  }
}

} // namespace tilecheck::exec
