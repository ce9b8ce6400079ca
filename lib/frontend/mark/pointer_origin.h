#pragma once

#include "device_module.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

namespace tilecheck::frontend {

inline constexpr unsigned kSharedAddressSpace = 3;

/// Null unless `value` is a call of the function `name`.
inline llvm::CallInst *asCallOf(llvm::Value *value, llvm::StringRef name) {
  auto *call = llvm::dyn_cast<llvm::CallInst>(value);
  return call && call->getCalledFunction() && call->getCalledFunction()->getName() == name ? call : nullptr;
}

inline uint32_t constantArgument(const llvm::CallInst &call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

/// What `value` is another form of: the operand of a cast or a marker. Null for anything else.
inline llvm::Value *sameAddress(llvm::Value *value) {
  if (auto *cast = llvm::dyn_cast<llvm::Operator>(value); cast && llvm::Instruction::isCast(cast->getOpcode()))
    return cast->getOperand(0);
  for (const char *marker : {kDeclarationFunction, kPointerFunction, kMemberFunction, kViewFunction})
    if (llvm::CallInst *call = asCallOf(value, marker)) return call->getArgOperand(0);
  return nullptr;
}

/// The values that an address is computed from by casts, offsets and choices, stopping early at those that `isRoot`
/// takes.
inline llvm::SmallVector<llvm::Value *, 2> rootsOf(llvm::Value *address,
                                                   llvm::function_ref<bool(llvm::Value *)> isRoot = nullptr) {
  llvm::SmallVector<llvm::Value *, 2> roots;
  llvm::SmallVector<llvm::Value *> pending{address};
  llvm::SmallPtrSet<llvm::Value *, 8> seen;
  while (!pending.empty()) {
    llvm::Value *value = pending.pop_back_val();
    if (!seen.insert(value).second || llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(value)) continue;
    const size_t before = pending.size();
    if (!isRoot || !isRoot(value)) {
      if (llvm::Value *same = sameAddress(value)) pending.push_back(same);
      if (auto *offset = llvm::dyn_cast<llvm::GEPOperator>(value)) pending.push_back(offset->getPointerOperand());
      if (auto *phi = llvm::dyn_cast<llvm::PHINode>(value)) llvm::append_range(pending, phi->incoming_values());
      if (auto *select = llvm::dyn_cast<llvm::SelectInst>(value))
        pending.append({select->getTrueValue(), select->getFalseValue()});
    }
    if (pending.size() == before) roots.push_back(value);
  }
  return roots;
}

inline bool isSharedVariable(const llvm::Value *value) {
  const auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(value);
  return variable && variable->getAddressSpace() == kSharedAddressSpace;
}

/// Every root of `address` is a shared variable.
inline bool isShared(llvm::Value *address) {
  const auto roots = rootsOf(address);
  return !roots.empty() && llvm::all_of(roots, isSharedVariable);
}

/// Some root of `address` is a shared variable, or is not known.
inline bool mayBeShared(llvm::Value *address) {
  return llvm::any_of(rootsOf(address), [](llvm::Value *root) {
    if (const auto *argument = llvm::dyn_cast<llvm::Argument>(root))
      return argument->getParent()->getCallingConv() != llvm::CallingConv::PTX_Kernel;
    return isSharedVariable(root) || !llvm::isa<llvm::AllocaInst, llvm::Constant>(root);
  });
}

/// Adds the functions and variables that a constant names.
inline void addReferences(llvm::Value *value, llvm::SetVector<llvm::GlobalValue *> &globals) {
  if (auto *global = llvm::dyn_cast<llvm::GlobalValue>(value))
    globals.insert(global);
  else if (auto *constant = llvm::dyn_cast<llvm::Constant>(value))
    for (llvm::Value *operand : constant->operands()) addReferences(operand, globals);
}

inline bool mayBeCalledThroughPointer(const llvm::Function &function) {
  return !function.isDeclaration() && function.getCallingConv() != llvm::CallingConv::PTX_Kernel &&
         function.hasAddressTaken(nullptr, false, true, true);
}

/// Removes a marker that returns its first argument.
inline void dropMarker(llvm::CallInst &marker) {
  marker.replaceAllUsesWith(marker.getArgOperand(0));
  marker.eraseFromParent();
}

/// The calls of the function `name` in `function`, in the order of its blocks.
inline std::vector<llvm::CallInst *> callsOf(llvm::Function &function, llvm::StringRef name) {
  std::vector<llvm::CallInst *> calls;
  for (llvm::BasicBlock &block : function)
    for (llvm::Instruction &instruction : block)
      if (llvm::CallInst *call = asCallOf(&instruction, name)) calls.push_back(call);
  return calls;
}

} // namespace tilecheck::frontend
