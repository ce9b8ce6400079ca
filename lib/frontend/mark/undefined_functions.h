#pragma once

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace tilecheck::frontend {

/// Replaces each call of a C++ function that has no body, and takes and returns only numbers, by a load from global
/// memory, so that its result counts as data; and likewise each use of a texture or surface. Launches from the device
/// are dropped. Returns phrases that name those functions.
std::vector<std::string> standInForUndefined(llvm::Module &module);

} // namespace tilecheck::frontend
