#pragma once

#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// The files, each with the calls, launches, values and device functions that the others and
/// LintOptions::neighbours have for it. Only files that share a name with one of them are parsed, for their host code
/// alone and through the cache. What a file gets does not depend on which of the others are neighbours.
/// Call it while the process has one thread. Throws Error if no process can be started.
std::vector<frontend::ParseRequest> link(std::span<const frontend::ParseRequest> files, const LintOptions &options);

} // namespace tilecheck::analysis
