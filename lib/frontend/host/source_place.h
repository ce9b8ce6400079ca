#pragma once

#include "tilecheck/core/finding.h"

namespace clang {
class SourceLocation;
class SourceManager;
} // namespace clang

namespace tilecheck::frontend {

/// Where the code at `location` stands once macros are expanded.
Place placeOf(clang::SourceLocation location, const clang::SourceManager &sources);

} // namespace tilecheck::frontend
