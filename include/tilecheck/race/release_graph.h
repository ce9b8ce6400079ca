#pragma once

#include "tilecheck/race/ordering.h"

#include <queue>
#include <unordered_map>

namespace tilecheck::check {

/// What the clusters of a launch have released to the whole device, and what each had acquired before it did.
///
/// A vector clock over a grid would cost its size at every atomic. Here knowledge is one node, which stands for all the
/// releases that it leads to, and the graph is searched only when two accesses meet.
class ReleaseGraph {
public:
  /// A node leads only to lower ones.
  using Node = uint32_t;
  static constexpr Node kNothing = 0;

  /// When a thread made an access, or several that follow one another did.
  struct Moment {
    /// `time` is that of the cluster's Ordering, and `firstNode` what `nextNode` gave.
    uint32_t cluster = 0, thread = 0, time = 0;
    Node firstNode = 0;
    uint32_t threadCount = 1;
  };

  Node nextNode() const { return nodes.size(); }
  /// A release of what `past` holds of the cluster's threads, and of all that `acquired` leads to.
  Node release(uint32_t cluster, const Ordering::Clock &past, Node acquired);
  Node join(Node one, Node other);
  /// Whether `from` leads to a release that comes after the access.
  bool covers(Node from, const Moment &access);

private:
  /// The threads from the end of the run before up to `end` have one time.
  struct Run {
    uint32_t end = 0, time = 0;
  };
  struct Entry {
    std::array<Node, 2> parents{};
    /// A join has no runs.
    uint32_t cluster = 0, firstRun = 0, runCount = 0;
  };
  /// A walk from one node, latest first, that goes on when a later question needs it to.
  struct Search {
    std::priority_queue<Node> frontier;
    std::unordered_map<uint32_t, std::vector<Node>> releasesOfCluster;
  };

  bool holds(Node release, const Moment &access) const;

  std::vector<Entry> nodes{1};
  std::vector<Run> runs;
  std::unordered_map<uint64_t, Node> joins;
  std::unordered_map<Node, Search> searches;
  size_t searchSteps = 0;
};

} // namespace tilecheck::check
