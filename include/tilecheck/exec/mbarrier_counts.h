#pragma once

#include <cstdint>

namespace tilecheck::exec {

class Cluster;

/// What the current phase of an mbarrier has had, and what it lacks.
struct MbarrierCounts {
  uint32_t arrivals = 0;
  /// Below zero while bytes that have come are not yet expected.
  int64_t awaitedBytes = 0;
};

/// `offset` is in the cluster's shared memory.
MbarrierCounts countsOfMbarrier(const Cluster &cluster, uint32_t offset);

} // namespace tilecheck::exec
