#pragma once

#include "tilecheck/frontend/launch_site.h"

namespace llvm {
class Function;
} // namespace llvm

namespace tilecheck::frontend {

/// Gives the kernel a parameter for each field that stands for a `__constant__` integer, and uses that wherever it
/// loads just that integer. Returns the function that takes the kernel's place.
llvm::Function *passConstants(llvm::Function &kernel, std::span<const ArgumentField> fields);

} // namespace tilecheck::frontend
