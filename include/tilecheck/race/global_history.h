#pragma once

#include "tilecheck/race/release_graph.h"

#include <functional>

namespace tilecheck::check {

/// What the clusters of one launch have done to global memory, exactly enough to name both sides of a race. Give one to
/// the Checkers of each cluster, and run those on one thread. No cluster may run twice.
class GlobalHistory {
public:
  static constexpr uint32_t kLineBytes = 128;

  /// Which lines to watch, by their first address; all if it is empty.
  std::function<bool(uint64_t line)> isWatched;
  /// What a message calls a byte; GlobalMemory::describe if it is empty.
  std::function<std::string(uint64_t address)> describe;

  /// Set once it has grown too large to keep further reads. A later write may then race with one unseen.
  bool hasLostReads = false;

private:
  friend class GlobalDetector;
  friend class GridOrdering;

  /// Bit i stands for byte i of a line.
  using Bytes = __uint128_t;

  /// What lanes of one warp did to one line at one time.
  struct Touch {
    /// Those that no write has replaced since.
    Bytes bytes = 0;
    uint32_t cluster = 0, time = 0;
    ReleaseGraph::Node firstNode = 0;
    /// Counts the launch's atomic requests.
    uint32_t turn = 0;
    /// For a bulk store: the time of the wait for it, which other clusters must come after.
    uint32_t landing = 0;
    LaneMask lanes = 0;
    uint16_t warp = 0;
    /// Lane i's bytes begin at `start + i * stride`.
    int16_t start = 0;
    uint8_t stride = 0;
    /// Its warp had passed a fence.
    bool followsFence = false;
    bool isPlainWrite = false;
  };
  /// The touches of one op, the latest last.
  struct Group {
    uint32_t op = 0, laneBytes = 0;
    exec::AccessKind kind = exec::AccessKind::Read;
    std::vector<Touch> touches;
  };
  using Line = std::vector<Group>;

  struct Cluster {
    uint64_t rank = 0;
    Dim3 firstBlock;
    /// Ordering::origin().
    uint32_t origin = 0;
  };

  std::vector<Cluster> clusters;
  std::unordered_map<uint64_t, Line> lines;
  /// Those that have started and not finished.
  uint32_t runningClusters = 0;
  size_t touchCount = 0;
  uint32_t turn = 0;
  ReleaseGraph releases;
  /// What an acquire of each word would get, by its address on the host.
  std::unordered_map<uint64_t, ReleaseGraph::Node> words;
  /// The same if every atomic write released, by the address on the device.
  std::unordered_map<uint64_t, ReleaseGraph::Node> relaxedWords;
};

} // namespace tilecheck::check
