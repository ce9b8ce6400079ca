#include "constant_arguments.h"

#include "tilecheck/frontend/parameters.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace tilecheck::frontend {

using namespace llvm;

Function &addParameters(Function &function, std::span<Type *const> types) {
  SmallVector<Type *> all(function.getFunctionType()->params());
  append_range(all, types);
  Function *wider = Function::Create(FunctionType::get(function.getReturnType(), all, false), function.getLinkage(), "",
                                     function.getParent());
  wider->copyAttributesFrom(&function);
  wider->copyMetadata(&function, 0);
  wider->takeName(&function);
  wider->splice(wider->begin(), &function);
  for (Argument &parameter : function.args()) parameter.replaceAllUsesWith(wider->getArg(parameter.getArgNo()));
  function.replaceAllUsesWith(wider);
  function.eraseFromParent();
  return *wider;
}

Function *passConstants(Function &kernel, std::span<const ArgumentField> fields) {
  SmallVector<Type *> types(kernel.getFunctionType()->params());
  std::vector<const ArgumentField *> constants;
  for (const ArgumentField &field : fields) {
    if (field.variable.empty() || field.parameter != types.size()) continue;
    types.push_back(Type::getIntNTy(kernel.getContext(), 8 * field.bytes));
    constants.push_back(&field);
  }
  if (constants.empty()) return &kernel;

  Function *wider = &addParameters(kernel, ArrayRef(types).drop_front(kernel.arg_size()));
  const DataLayout &layout = wider->getDataLayout();
  for (Instruction &instruction : make_early_inc_range(instructions(*wider))) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load) continue;
    APInt offset(layout.getIndexTypeSizeInBits(load->getPointerOperandType()), 0);
    const Value *base = load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    const auto field = find_if(constants, [&](const ArgumentField *one) {
      return isa<GlobalVariable>(base) && base->getName() == one->variable && offset == one->variableOffset &&
             load->getType() == types[one->parameter];
    });
    if (field == constants.end()) continue;
    load->replaceAllUsesWith(wider->getArg((*field)->parameter));
    load->eraseFromParent();
  }
  return wider;
}

} // namespace tilecheck::frontend
