#pragma once

#include "compiler.h"

namespace tilecheck::frontend {

/// Has the compiler start with a precompiled header of what every CUDA file includes, and of the system headers that
/// its own file includes. That is a chain of layers, each built on first use and shared by all files that ask for the
/// same. Layers that do not compile, or that the cache cannot hold, are left to the parse.
void usePrecompiledHeaders(Compiler &compiler);

} // namespace tilecheck::frontend
