#pragma once

#include "signals.h"
#include "tilecheck/race/ordering.h"
#include "tilecheck/race/thread_op.h"

namespace tilecheck::check {

/// GPUs have no atomics on bytes, so libraries update the word around one and keep its other bytes as they are. A
/// narrower store to one of those comes wholly before or after that update, and is never lost.
///
/// Bit i is set if the lane's atomic request keeps its byte i, whatever memory holds.
uint32_t keptBytesOf(const exec::WarpAccess &access, unsigned lane);

/// Whether a wider load may be the first read of such an update, or libcu++'s atomic load of a byte, which takes two.
bool mayIgnoreNeighbours(const exec::Kernel &kernel, Signals &signals, uint32_t load, uint32_t bytes);

/// Tells those races on shared memory from the others.
class KeptBytes {
public:
  /// The references must outlive it.
  KeptBytes(const exec::Kernel &kernel, const Ordering &ordering, Signals &signals)
      : kernel(kernel), ordering(ordering), signals(signals), widths(kernel.accessSites.size()) {}

  static bool isNeeded(const exec::Kernel &kernel);

  void start(const exec::Cluster &started, bool timeRestarted);
  /// Before the access is checked.
  void note(const exec::WarpAccess &access);
  bool excuses(const Race &race);

private:
  struct Change {
    uint32_t thread = 0, time = 0;
  };

  const exec::Kernel &kernel;
  const Ordering &ordering;
  Signals &signals;
  /// By Op::accessSite.
  std::vector<uint32_t> widths;
  /// For each byte, the last atomic that did more than keep it, and one before that it may not follow.
  std::vector<std::array<Change, 2>> changes;
};

} // namespace tilecheck::check
