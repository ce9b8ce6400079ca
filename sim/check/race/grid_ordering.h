#pragma once

#include "tilecheck/race/global_history.h"

#include <unordered_set>

namespace tilecheck::check {

/// What the threads of one cluster know of the rest of the grid, through fences and atomics of the device's scope.
///
/// The Ordering carries this from thread to thread: whatever a warp fenced, read or acquired counts for each thread
/// that comes after it. So one thread may take a ticket for all that fenced before a barrier, as GPUs allow.
class GridOrdering {
public:
  using Node = ReleaseGraph::Node;

  /// The references must outlive it.
  GridOrdering(GlobalHistory &history, Ordering &ordering) : history(history), ordering(ordering) {}

  void start(const exec::Cluster &started);
  /// The cluster's index in the history.
  uint32_t cluster() const { return current; }

  void fence(const exec::Warp &warp, LaneMask lanes, exec::WordOrder order);
  void accessWord(const exec::Warp &warp, unsigned lane, uint64_t word, exec::WordOrder order);

  /// These two follow what merely runs before what, through atomic writes and the loads that look at them.
  void tell(const exec::WarpAccess &write, uint64_t origin);
  void listen(const exec::WarpAccess &read, uint64_t origin);
  Node heardBy(const exec::Warp &warp) { return gather(heard, warp); }

  /// The releases that come before what the warp does now, and those that would after a fence.
  Node acquiredBy(const exec::Warp &warp) { return gather(acquired, warp); }
  Node seenBy(const exec::Warp &warp) { return gather(seen, warp); }

private:
  struct Step {
    uint32_t time = 0;
    /// Leads to those of the earlier steps too.
    Node node = 0;
  };
  struct Timeline {
    std::vector<Step> steps;
    /// A loop that polls gets the same nodes again and again.
    std::unordered_set<Node> parts;
  };
  /// One for each warp; none until one has a step.
  using Timelines = std::vector<Timeline>;

  void add(Timelines &timelines, const exec::Warp &warp, Node node);
  Node gather(const Timelines &timelines, const exec::Warp &warp);
  Node release(const exec::Warp &warp, LaneMask lanes, Node known);

  GlobalHistory &history;
  Ordering &ordering;
  uint32_t current = 0;
  Timelines fenced, seen, acquired, heard;
  Ordering::Clock scratch;
};

} // namespace tilecheck::check
