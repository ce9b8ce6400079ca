#include "kernel_edits.h"

#include "tilecheck/frontend/parameters.h"
#include "tilecheck/prover/freed_kernel.h"
#include "tilecheck/symbolic/build.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace tilecheck::analysis {

using namespace prover;

namespace {

/// The cases of more would be too many.
constexpr unsigned kMaxParameters = 8;

} // namespace

std::optional<FreedKernel> freeData(const frontend::MarkedKernel &kernel) {
  FreedKernel freed{kernel};
  freed.kernel.module = llvm::CloneModule(*kernel.module);
  llvm::Function &narrow = *freed.kernel.module->getFunction(kernel.function->getName());
  const unsigned first = narrow.arg_size();
  llvm::Function &function = frontend::addParameters(
      narrow, std::vector<llvm::Type *>(kMaxParameters, llvm::Type::getInt64Ty(narrow.getContext())));
  freed.kernel.function = &function;
  const auto nextParameter = [&](llvm::Type *type) {
    const uint32_t index = first + freed.arguments.size();
    const symbolic::Term value = symbolic::symbol(type->getIntegerBitWidth(), {"datum", symbolic::Origin::Input});
    freed.arguments.push_back({.name = "datum", .parameter = index, .bytes = 8, .value = symbolic::resize(value, 64)});
    return llvm::IRBuilder<>(&*function.getEntryBlock().getFirstInsertionPt())
        .CreateTrunc(function.getArg(index), type);
  };

  // An address may come from an earlier load.
  std::vector<std::pair<llvm::LoadInst *, llvm::Value *>> replaced;
  for (llvm::BasicBlock *block : llvm::ReversePostOrderTraversal(&function))
    for (llvm::Instruction &instruction : *block) {
      auto *load = dyn_cast<llvm::LoadInst>(&instruction);
      if (!load || !load->getType()->isIntegerTy() || load->getType()->getIntegerBitWidth() > 64 ||
          freed.arguments.size() + 1 == kMaxParameters || !isOfLaunch(*load->getPointerOperand()) ||
          !readsSettledMemory(*load))
        continue;
      const auto same = llvm::find_if(replaced, [&](const auto &earlier) {
        return earlier.first->getType() == load->getType() &&
               areComputedAlike(*earlier.first->getPointerOperand(), *load->getPointerOperand());
      });
      load->replaceAllUsesWith(
          same != replaced.end() ? same->second : replaced.emplace_back(load, nextParameter(load->getType())).second);
    }
  if (!countRelayedData(function, *nextParameter(llvm::Type::getInt32Ty(function.getContext()))))
    freed.arguments.pop_back();
  return freed.arguments.empty() ? std::nullopt : std::optional(std::move(freed));
}

} // namespace tilecheck::analysis
