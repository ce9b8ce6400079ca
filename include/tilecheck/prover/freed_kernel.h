#pragma once

#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/frontend/marked_kernel.h"

namespace tilecheck::analysis {

/// A kernel that takes as parameters some of what another loads. Whatever a block of that one does to shared memory on
/// any data, a block of this one does for some values of them, provided that none of its trials traps. Only its Cases
/// may be used, and only for blocks that are in no cluster.
struct FreedKernel {
  frontend::MarkedKernel kernel;
  /// Their values are new symbols.
  std::vector<frontend::ArgumentField> arguments;
};

/// Nothing if no load can be replaced.
std::optional<FreedKernel> freeData(const frontend::MarkedKernel &kernel);

} // namespace tilecheck::analysis
