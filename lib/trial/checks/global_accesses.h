#pragma once

#include "tilecheck/check/hazard.h"
#include "tilecheck/race/global_history.h"
#include "trial_context.h"

namespace tilecheck::analysis {

/// How much of its work one access to global memory did in a trial.
struct GlobalWork {
  /// Of its address, and of the branches that led to it.
  Taint address = 0, control = 0;
  bool hasSeveralThreads = false, hasSeveralBlocks = false, isRepeated = false;
};

/// Watches what all the blocks of one trial do to global memory: for races, for accesses past a buffer whose size the
/// host shows, and for offsets that wrap.
class GlobalAccesses {
public:
  struct Buffer {
    /// That of the first argument which points into it.
    std::string name;
    /// Where the buffer starts, and where that argument points.
    uint64_t start = 0, pointer = 0;
    std::optional<uint64_t> bytes;
    Taint sizeTaint = 0;
  };

  /// Every address within `reach` of a buffer's start is taken to be meant for it.
  GlobalAccesses(std::vector<Buffer> buffers, uint64_t reach, const exec::GlobalMemory &memory,
                 std::span<const exec::Region> unwatched);
  GlobalAccesses(const GlobalAccesses &) = delete;
  GlobalAccesses &operator=(const GlobalAccesses &) = delete;

  /// For the lanes of one warp, with the taints of each.
  void access(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<uint64_t> &addresses,
              unsigned bytes, const Lanes<ThreadAccess> &taints, check::HazardLog &log);
  /// For an Offset marker.
  static void checkOffset(const frontend::Marker &marker, const exec::Op &op, const exec::Warp &warp, LaneMask lanes,
                          check::HazardLog &log);

  check::GlobalHistory history;
  /// By op.
  std::map<uint32_t, GlobalWork> work;

private:
  const Buffer *bufferAt(uint64_t address) const;

  struct FirstThread {
    uint64_t cluster = 0;
    uint32_t thread = 0;
  };

  const std::vector<Buffer> buffers;
  const uint64_t reach;
  std::map<uint32_t, FirstThread> firstThreads;
};

} // namespace tilecheck::analysis
