#pragma once

#include "tilecheck/project/build.h"

namespace tilecheck::cli {

/// The files to check once `changed` have been edited: each of `sources` that is or includes one, each changed `.cu`
/// file, and each changed `.cuh` header that no source includes. Throws Error.
std::vector<toolchain::Path> filesAffectedBy(const std::vector<toolchain::Path> &changed,
                                             std::vector<toolchain::Path> sources, const project::Build &build,
                                             std::span<const std::string> compilerFlags);

/// The files among a compiler's flags. pre-commit puts them last, even after `--`. Throws Error.
std::vector<toolchain::Path> filesAmong(std::span<const std::string> compilerFlags);

} // namespace tilecheck::cli
