#pragma once

#include "tilecheck/frontend/translation_unit.h"

namespace clang {
class Preprocessor;
} // namespace clang

/// The user's files see the macros of nvcc and of its host compiler, so that they are the program that nvcc builds.
/// System headers see Clang's, as they choose built-in functions by the compiler's name.
namespace tilecheck::frontend {

/// Flags for those of nvcc's macros that system headers see too.
std::vector<std::string> macrosForLibraries(const ParseRequest &request, const std::string &architecture);

/// From now on, changes the macros whenever the preprocessor moves between the user's files and system headers or
/// `clangAwareFolders`. The user's see the architecture `seen`, or none if that is empty. At the end of the file,
/// `usesArchitecture` says whether they looked at it.
void showNvccMacros(clang::Preprocessor &preprocessor, const ParseRequest &request, const std::string &seen,
                    std::span<const std::string> clangAwareFolders, bool &usesArchitecture);

} // namespace tilecheck::frontend
