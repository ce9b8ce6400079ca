#pragma once

#include "tilecheck/toolchain/compile_options.h"

#include <set>

/// What sources include, told from their text alone. Directives count under every condition, so no configuration is
/// missed; a name that only a macro spells is.
namespace tilecheck::toolchain {

/// The variables that add to a compiler's search path, with their values, for a cache's key.
std::string searchPathVariables();

/// The folders that the options and those variables name.
std::vector<Path> searchFolders(const CompileOptions &options);

/// Each path at which a file's `#include` or `__has_include` may find its header, whether or not one is there.
/// Throws Error.
std::set<Path> headerCandidates(const Path &file, std::span<const Path> folders);

/// A source and the files that it may include, directly or not, without those of the compiler and the toolkit. Paths
/// are canonical.
std::set<Path> includedFiles(const Path &source, const CompileOptions &options);

} // namespace tilecheck::toolchain
