#include "space_tests.h"

#include "pointer_origin.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

/// The host has no other kind of address to pass.
bool isBufferOfHost(const Value *root) {
  const auto *parameter = dyn_cast<Argument>(root);
  return parameter && parameter->getType()->isPointerTy() && !parameter->hasByValAttr() &&
         parameter->getParent()->getCallingConv() == CallingConv::PTX_Kernel;
}

std::optional<bool> answerTo(CallInst &call) {
  StringRef space = call.getCalledOperand()->getName();
  if (!space.consume_front("llvm.nvvm.isspacep.")) return std::nullopt;
  Value *pointer = call.getArgOperand(0);
  // A null pointer is in no space, and `rootsOf` passes over one that is chosen.
  const auto roots = rootsOf(pointer, [](Value *value) {
    const auto *choice = dyn_cast<Instruction>(value);
    return isa_and_nonnull<PHINode, SelectInst>(choice) && any_of(choice->operands(), IsaPred<ConstantPointerNull>);
  });
  if (roots.empty()) return std::nullopt;
  if (all_of(roots, isSharedVariable)) return space.starts_with("shared");
  if (all_of(roots, isBufferOfHost)) return space == "global";
  return std::nullopt;
}

bool foldConstants(Function &function) {
  bool changed = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (!instruction.getType()->isIntegerTy() || !isa<CastInst, BinaryOperator, CmpInst, PHINode>(instruction))
      continue;
    Constant *value = ConstantFoldInstruction(&instruction, function.getDataLayout());
    if (!isa_and_nonnull<ConstantInt>(value)) continue;
    instruction.replaceAllUsesWith(value);
    instruction.eraseFromParent();
    changed = true;
  }
  for (BasicBlock &block : function) changed |= ConstantFoldTerminator(&block);
  return EliminateUnreachableBlocks(function) || changed;
}

} // namespace

void foldSpaceTests(Function &function) {
  bool isOpen = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    const std::optional<bool> answer = call ? answerTo(*call) : std::nullopt;
    if (!answer) continue;
    call->replaceAllUsesWith(ConstantInt::getBool(call->getType(), *answer));
    call->eraseFromParent();
    isOpen = true;
  }
  while (isOpen) isOpen = foldConstants(function);
}

} // namespace tilecheck::frontend
