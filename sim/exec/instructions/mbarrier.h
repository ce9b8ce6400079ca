#pragma once

#include "tilecheck/exec/warp.h"

namespace tilecheck::exec {

/// An mbarrier on which one thread's asynchronous operation completes.
class CompletionSignal {
public:
  /// Stops the launch unless the shared address is that of an initialised mbarrier.
  CompletionSignal(const Op &op, Warp &warp, unsigned lane, uint32_t address);

  /// In the cluster's shared memory, as WarpAccess::mbarrier wants it.
  uint32_t offset() const { return place; }
  /// Stops the launch unless the shared address is in the mbarrier's block, but for those bits of the rank.
  void requireBeside(uint32_t target, uint32_t freeBits = 0) const;
  /// Counts `bytes` as transferred, which may complete the phase.
  void complete(uint32_t bytes) const;

private:
  const Op &op;
  Warp &warp;
  unsigned lane;
  uint32_t place = 0;
};

/// One arrival at that shared address, in a phase that then covers all that the lane has handed over.
void arriveAfterHandedWork(const Op &op, Warp &warp, unsigned lane, uint32_t address);

} // namespace tilecheck::exec
