#pragma once

#include "tilecheck/toolchain/compile_options.h"
#include "tilecheck/toolchain/files.h"

/// What can go into a precompiled header that many files share.
namespace tilecheck::frontend {

/// The options that bear on the CUDA and C++ headers, which look only at macros with reserved names.
toolchain::CompileOptions headerOptions(const toolchain::CompileOptions &options);

/// `#include` lines, in a fixed order, for the toolkit's slowest headers that `source` includes before anything that
/// could change their meaning.
std::string leadingToolkitIncludes(std::string_view source, const toolchain::Path &folder);

/// `#include` lines for the parts of the C++ library that most programs use. A file sees them whether or not it asks.
std::string_view commonStandardIncludes();

/// Whether an error may come from a name that the file did not ask for.
bool mayBeNameClash(std::string_view message);

} // namespace tilecheck::frontend
