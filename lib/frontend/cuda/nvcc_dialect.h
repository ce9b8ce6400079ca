#pragma once

#include "compiler.h"

/// What nvcc takes and Clang refuses, where no header can make up for that.
namespace tilecheck::frontend {

/// Whether nvcc takes the code, and Clang goes on as if it had been written as it wants it.
bool isHarmless(const CompileError &error);

/// Rewrites the compiler's texts at those errors that nvcc would not have had. Every line keeps its number. False if
/// nothing changed.
bool rewriteForClang(std::span<const CompileError> errors, Compiler &compiler);

} // namespace tilecheck::frontend
