#pragma once

#include <llvm/ADT/SetVector.h>

#include <memory>

namespace llvm {
class GlobalValue;
class Module;
} // namespace llvm

namespace tilecheck::frontend {

/// A module with just `needed`, which must hold all that they refer to. LLVM's CloneModule declares every other global
/// too, which makes a file's cost grow with the square of its kernels.
std::unique_ptr<llvm::Module> copyOf(llvm::Module &whole, const llvm::SetVector<llvm::GlobalValue *> &needed);

} // namespace tilecheck::frontend
