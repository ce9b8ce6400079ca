#pragma once

#include <span>

namespace llvm {
class Function;
class Type;
} // namespace llvm

namespace tilecheck::frontend {

/// Erases the function, and returns one with its name and body that takes these after its own parameters.
llvm::Function &addParameters(llvm::Function &function, std::span<llvm::Type *const> types);

} // namespace tilecheck::frontend
