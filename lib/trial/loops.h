#pragma once

#include "tilecheck/exec/kernel.h"

namespace tilecheck::analysis {

/// The loops of a decoded kernel, each of whose ops lie in one piece.
class LoopNest {
public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Loop {
    uint32_t first = 0, last = 0, parent = kNone;
    /// The branch that ends it in the ordinary way, and the op that computes that branch's guard.
    uint32_t exit = kNone, test = kNone;
    bool synchronises = false;
    /// It reads memory until something else changes that, and has no op that is known to reach shared memory.
    bool pollsOutside = false;
    /// It does nothing to shared memory but test an mbarrier.
    bool pollsMbarrier = false;
    /// The last op that does so.
    uint32_t poll = kNone;

    bool holds(uint32_t op) const { return first <= op && op <= last; }
  };

  explicit LoopNest(const exec::Kernel &kernel);

  /// An outer loop comes before those in it.
  std::vector<Loop> loops;
  /// For each op, the innermost loop that holds it.
  std::vector<uint32_t> loopOf;
};

} // namespace tilecheck::analysis
