#pragma once

#include "inline_ptx.h"
#include "kernel_form.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <map>

namespace tilecheck::analysis::prover {

inline bool isInteger(const llvm::Type *type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

inline bool isNumber(const llvm::Type *type) {
  return isInteger(type) || (type->isFloatingPointTy() && type->getScalarSizeInBits() <= 64);
}

inline unsigned widthOf(const llvm::Type *type) {
  return isNumber(type) && !type->isPointerTy() ? type->getScalarSizeInBits() : 64;
}

/// Turns the IR of a kernel into its KernelForm. Calls, inline PTX and pipelines each have a source file of their own.
class Translator {
public:
  Translator(const frontend::MarkedKernel &kernel, llvm::Function &function)
      : kernel(kernel), function(function), layout(function.getDataLayout()) {}

  KernelForm run();

private:
  ValueId emit(Instruction instruction);
  ValueId number(unsigned width, uint64_t bits);
  ValueId compute(symbolic::Op op, unsigned width, std::vector<ValueId> operands);
  ValueId negate(ValueId truth) { return compute(symbolic::Op::Xor, 1, {truth, number(1, 1)}); }
  ValueId unmodelled(std::string name) { return emit({.opcode = Opcode::Unmodelled, .name = std::move(name)}); }

  ValueId resize(ValueId value, unsigned width, bool isSigned);

  template <class Values> std::vector<ValueId> valuesOf(const Values &operands) {
    std::vector<ValueId> translated;
    for (const llvm::Value *operand : operands)
      if (!operand->getType()->isMetadataTy()) translated.push_back(valueOf(operand));
    return translated;
  }

  ValueId opaque(Opcode opcode, const llvm::Value &result, std::vector<ValueId> operands = {});
  ValueId pure(const llvm::Value &result, std::vector<ValueId> operands, bool commutes);
  /// Without an alignment, that of its size is needed.
  void access(AccessKind kind, const llvm::Value *address, uint64_t bytes, llvm::MaybeAlign alignment,
              const llvm::Value *stored = nullptr);
  /// Makes the kernel unmodelled if any of the values turns out to be a shared address.
  void forbidShared(const std::vector<ValueId> &operands, const std::string &name);
  ValueId valueOf(const llvm::Value *value);
  ValueId sharedAddress(const llvm::GlobalVariable &variable);
  /// A constant or a parameter.
  ValueId translateFixed(const llvm::Value &value);
  ValueId argument(const llvm::Argument &parameter, uint64_t offset, llvm::Type *type);
  ValueId translateComparison(const llvm::ICmpInst &comparison);
  ValueId translateOffset(const llvm::GEPOperator &offset);
  ValueId translateOperator(const llvm::Operator &operation);
  ValueId translateLoad(const llvm::LoadInst &load);
  /// The parameter that a value is a member of, and its offset there.
  std::optional<std::pair<const llvm::Argument *, uint64_t>> placeInParameter(const llvm::Value &value) const;
  ValueId translateInstruction(const llvm::Instruction &instruction);

  ValueId repeatable(const llvm::Value &result, std::vector<ValueId> operands);
  ValueId simulated(std::vector<ValueId> deciders, std::string name, bool waits = false);
  /// These two give the call's result.
  ValueId poll(const llvm::CallInst &call, std::vector<ValueId> deciders, std::string name);
  ValueId token(const llvm::CallInst &call);
  void fence();
  /// Makes sure that polls and tokens may stand as constants.
  void settlePipelines();
  std::optional<ValueId> translatePipelineCall(const llvm::CallInst &call, llvm::StringRef name,
                                               const std::vector<ValueId> &arguments);

  void translateMarker(const llvm::CallInst &call);
  std::optional<ValueId> translateRegister(const llvm::CallInst &call, llvm::StringRef name);
  ValueId countZeros(ValueId value, bool areLeading);
  std::optional<ValueId> translateArithmetic(const llvm::CallInst &call, llvm::StringRef name,
                                             const std::vector<ValueId> &arguments);
  std::optional<ValueId> translateSynchronization(const llvm::CallInst &call, llvm::StringRef name,
                                                  const std::vector<ValueId> &arguments);
  std::optional<ValueId> translateMemoryCall(const llvm::CallInst &call, llvm::StringRef name,
                                             const std::vector<ValueId> &arguments);
  ValueId translateCall(const llvm::CallInst &call);
  /// Here and below, `operands` has kNone for each output of the assembly.
  static bool isInput(const std::vector<ValueId> &operands, unsigned index);
  ValueId conditionOf(const PtxEffect &effect, const std::vector<ValueId> &operands);
  /// Two symbolic threads take a predicated access to happen, which can only add faults.
  bool translateAccess(const PtxEffect &effect, const std::vector<ValueId> &operands);
  bool translateEffect(const PtxEffect &effect, const std::vector<ValueId> &operands);
  /// Nothing unless one of the statements is for trials only.
  std::optional<ValueId> translatePipeline(const llvm::CallInst &call, const std::vector<PtxEffect> &effects,
                                           const std::vector<ValueId> &operands);
  ValueId translateAssembly(const llvm::CallInst &call, const std::vector<ValueId> &inputs);

  void translateBody(const llvm::BasicBlock &source);
  void translateEdges(const llvm::BasicBlock &source);
  void describeLoops(const llvm::LoopInfo &loops);

  const frontend::MarkedKernel &kernel;
  llvm::Function &function;
  const llvm::DataLayout &layout;
  KernelForm form;
  /// Where instructions are being added, and their place.
  std::vector<ValueId> *code = nullptr;
  uint32_t chain = kNone;
  /// Shared addresses that become generic ones, and where. Only its array tells that such a pointer is to shared
  /// memory.
  std::vector<std::pair<ValueId, uint32_t>> madeGeneric;
  std::vector<Poll> polls;
  std::set<ValueId> tokens, fences;
  llvm::DenseMap<const llvm::Value *, ValueId> values;
  llvm::DenseMap<const llvm::BasicBlock *, BlockId> blockIds;
};

} // namespace tilecheck::analysis::prover
