#pragma once

#include "source_outline.h"

namespace tilecheck::frontend {

/// Fills in the unit's errors, missing headers and their notice. Errors outside kernels that a missing header explains
/// are passed over, but a kernel template that may have lost an instantiation to one gets that error.
void reportErrors(const Reading &reading, std::span<const FunctionOutline> functions, Compiler &compiler,
                  TranslationUnit &unit);

} // namespace tilecheck::frontend
