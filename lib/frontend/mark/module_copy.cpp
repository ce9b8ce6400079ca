#include "module_copy.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

template <class Global> Global *likeOriginal(Global *copy, const Global &original) {
  copy->copyAttributesFrom(&original);
  return copy;
}

GlobalValue *declareIn(Module &own, const GlobalValue &global) {
  if (const auto *function = dyn_cast<Function>(&global))
    return likeOriginal(Function::Create(function->getFunctionType(), global.getLinkage(), global.getAddressSpace(),
                                         global.getName(), &own),
                        *function);
  if (const auto *variable = dyn_cast<GlobalVariable>(&global))
    return likeOriginal(new GlobalVariable(own, global.getValueType(), variable->isConstant(), global.getLinkage(),
                                           nullptr, global.getName(), nullptr, global.getThreadLocalMode(),
                                           global.getAddressSpace()),
                        *variable);
  return GlobalAlias::create(global.getValueType(), global.getAddressSpace(), global.getLinkage(), global.getName(),
                             &own);
}

void define(GlobalValue &copy, const GlobalValue &global, ValueToValueMapTy &copies) {
  if (const auto *function = dyn_cast<Function>(&global)) {
    for (auto [parameter, own] : zip(function->args(), cast<Function>(copy).args())) copies[&parameter] = &own;
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(cast<Function>(&copy), function, copies, CloneFunctionChangeType::ClonedModule, returns);
  } else {
    // A variable's initialiser, or what an alias stands for.
    Constant *value = MapValue(cast<Constant>(global.getOperand(0)), copies);
    if (auto *variable = dyn_cast<GlobalVariable>(&copy))
      variable->setInitializer(value);
    else
      cast<GlobalAlias>(copy).setAliasee(value);
  }
}

} // namespace

std::unique_ptr<Module> copyOf(Module &whole, const SetVector<GlobalValue *> &needed) {
  auto own = std::make_unique<Module>(whole.getModuleIdentifier(), whole.getContext());
  own->setDataLayout(whole.getDataLayout());
  own->setTargetTriple(whole.getTargetTriple());
  own->setModuleInlineAsm(whole.getModuleInlineAsm());
  ValueToValueMapTy copies;
  // The module's order is that of the shared arrays in memory.
  for (GlobalValue &global : whole.global_values())
    if (needed.contains(&global)) copies[&global] = declareIn(*own, global);
  for (const GlobalValue *global : needed)
    if (!global->isDeclaration()) define(*cast<GlobalValue>(copies[global]), *global, copies);

  const auto isAboutOther = [&](const MDOperand &operand) {
    auto *global = mdconst::dyn_extract_or_null<GlobalValue>(operand);
    return global != nullptr && !needed.contains(global);
  };
  for (const NamedMDNode &list : whole.named_metadata())
    for (const MDNode *node : list.operands())
      if (none_of(node->operands(), isAboutOther))
        own->getOrInsertNamedMetadata(list.getName())->addOperand(MapMetadata(node, copies));
  return own;
}

} // namespace tilecheck::frontend
