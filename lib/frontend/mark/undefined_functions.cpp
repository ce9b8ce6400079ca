#include "undefined_functions.h"

#include "tilecheck/core/names.h"
#include "tilecheck/frontend/marked_kernel.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

bool isNumber(const Type *type) { return type->isIntegerTy() || type->isFloatingPointTy(); }

/// One that returns nothing is called for its effect, which may well be a barrier.
bool onlyComputes(const FunctionType &type) {
  return isNumber(type.getReturnType()) && all_of(type.params(), isNumber);
}

bool hasEffects(const Function &function) {
  return any_of(instructions(function),
                [](const Instruction &instruction) { return instruction.mayReadOrWriteMemory(); });
}

/// Empty for a call that can be followed, or that may do more than compute.
std::string describeUndefined(const CallInst &call) {
  if (call.isInlineAsm() || !onlyComputes(*call.getFunctionType())) return {};
  if (const Function *callee = call.getCalledFunction())
    return callee->isDeclaration() && callee->getName().starts_with("_Z")
               ? "'" + sourceName(callee->getName()) + "', which is defined elsewhere,"
               : "";
  const auto mayMatter = [&](const Function &function) {
    return function.getFunctionType() == call.getFunctionType() && function.hasAddressTaken() && hasEffects(function);
  };
  return any_of(*call.getModule(), mayMatter) ? "" : "each function that is called through a pointer";
}

bool usesTexture(const CallInst &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  StringRef name = assembly ? assembly->getAsmString() : call.getCalledOperand()->getName();
  if (assembly ? name.count(';') > 1 : !name.consume_front("llvm.nvvm.")) return false;
  return is_contained({"tex", "tld4", "suld", "sust"}, name.ltrim().split('.').first);
}

GlobalVariable *newGlobal(Module &module, Type *type, bool isTexel = false) {
  constexpr unsigned kGlobalAddressSpace = 1;
  return new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, Constant::getNullValue(type),
                            (isTexel ? kTexelPrefix : "tc_result_") + std::to_string(module.global_size()), nullptr,
                            GlobalValue::NotThreadLocal, kGlobalAddressSpace);
}

Value *loadData(IRBuilder<> &builder, Type *type, bool isTexel) {
  if (auto *record = dyn_cast<StructType>(type)) {
    Value *whole = PoisonValue::get(type);
    for (unsigned index = 0; index < record->getNumElements(); ++index)
      whole = builder.CreateInsertValue(whole, loadData(builder, record->getElementType(index), isTexel), index);
    return whole;
  }
  // Volatile, as each thread may get another value.
  return builder.CreateLoad(type, newGlobal(*builder.GetInsertBlock()->getModule(), type, isTexel), true);
}

/// The loads that only this call uses must neither be dropped nor count as unused.
void keepOperands(CallInst &call) {
  for (Value *operand : call.args())
    if (isa<Instruction>(operand))
      IRBuilder<>(&call).CreateStore(operand, newGlobal(*call.getModule(), operand->getType()), true);
}

/// A grid that the device launches has shared memory of its own, and its kernel is checked for launches that cannot be
/// seen. False for any other call.
bool dropLaunch(CallInst &call) {
  constexpr unsigned kParameterBytes = 4096;
  const StringRef name = call.getCalledOperand()->getName();
  IRBuilder<> builder(&call);
  if (name.starts_with("__cudaCDP2GetParameterBuffer")) {
    GlobalVariable *buffer = newGlobal(*call.getModule(), ArrayType::get(builder.getInt8Ty(), kParameterBytes));
    buffer->setAlignment(Align(64));
    call.replaceAllUsesWith(builder.CreateAddrSpaceCast(buffer, call.getType()));
  } else if (name.starts_with("__cudaCDP2LaunchDevice")) {
    call.replaceAllUsesWith(loadData(builder, call.getType(), false));
  } else {
    return false;
  }
  call.eraseFromParent();
  return true;
}

} // namespace

std::vector<std::string> standInForUndefined(Module &module) {
  std::vector<std::string> names;
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (call && dropLaunch(*call)) continue;
      const std::string name = call ? describeUndefined(*call) : "";
      if (name.empty() && (!call || !usesTexture(*call))) continue;
      if (!name.empty() && !is_contained(names, name)) names.push_back(name);
      keepOperands(*call);
      IRBuilder<> builder(call);
      if (!call->getType()->isVoidTy()) call->replaceAllUsesWith(loadData(builder, call->getType(), name.empty()));
      call->eraseFromParent();
    }
  return names;
}

} // namespace tilecheck::frontend
