#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace llvm {
class Function;
class GlobalValue;
class GlobalVariable;
class Module;
} // namespace llvm

namespace tilecheck::frontend {

/// What the IR of a kernel holds, with all that it refers to.
struct KernelReach {
  std::vector<llvm::GlobalVariable *> variables;
  bool hasBarrier = false;
  /// It may touch shared memory, wait for other threads or trap, or it calls code that cannot be seen into.
  bool needsChecking = false;
};

/// Looks at each function of a module once, before any is inlined.
class ReachFinder {
public:
  explicit ReachFinder(llvm::Module &module);

  KernelReach reachOf(llvm::Function &kernel);

private:
  struct Summary {
    llvm::SetVector<llvm::GlobalValue *> references;
    bool hasBarrier = false, needsChecking = false;
  };

  Summary summarize(llvm::GlobalValue &global) const;

  std::vector<llvm::Function *> pointedTo;
  llvm::DenseMap<llvm::GlobalValue *, Summary> summaries;
};

/// Whether a function whose calls are inlined does more than print and trap.
bool doesWork(llvm::Function &function);

} // namespace tilecheck::frontend
