#pragma once

#include "tilecheck/frontend/translation_unit.h"
#include "tilecheck/ptx/module.h"

namespace tilecheck::frontend {

/// A `.ptx` file, or the `.asm` that CUDA.jl writes.
bool holdsPtx(const toolchain::Path &file);

/// Its kernels, each with no visible launch. Throws Error.
TranslationUnit readPtx(const ParseRequest &request);

/// The module of a kernel of such a unit, as lowerToPtx() would make it: each line is the number of a chain, and the
/// registers of the grid pass through their marker.
ptx::Module markedPtx(const MarkedKernel &kernel);

} // namespace tilecheck::frontend
