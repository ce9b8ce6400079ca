#pragma once

#include "tilecheck/race/thread_op.h"

namespace tilecheck::check {

/// Tells in which order the program comes to two shared accesses since the last barrier, from a warp that ran both.
/// That two different threads ran them in some order says nothing, and the code has paths that no thread takes.
class SiteOrder {
public:
  explicit SiteOrder(const exec::Kernel &kernel) : kernel(kernel), visits(kernel.accessSites.size()) {}

  void restart() { start = clock; }
  /// After the access was checked.
  void note(const exec::WarpAccess &access) { visits[access.op->accessSite] = {++clock, access.warp->index}; }

  /// The op that comes first, while the later access of the race is being checked.
  std::optional<uint32_t> firstOf(const Race &race) const {
    const Visit &earlier = visits[kernel.ops[race.earlier.op].accessSite];
    const Visit &later = visits[kernel.ops[race.later.op].accessSite];
    if (earlier.time <= start) return std::nullopt;
    if (earlier.warp == race.later.thread / kWarpSize) return race.earlier.op;
    if (later.time <= start || later.warp != earlier.warp) return std::nullopt;
    return later.time < earlier.time ? race.later.op : race.earlier.op;
  }

private:
  struct Visit {
    uint64_t time = 0;
    uint32_t warp = 0;
  };

  const exec::Kernel &kernel;
  /// The latest of each Op::accessSite.
  std::vector<Visit> visits;
  uint64_t clock = 0, start = 0;
};

} // namespace tilecheck::check
