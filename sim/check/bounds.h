#pragma once

#include "tilecheck/check/hazard.h"

namespace tilecheck::check {

/// As ThreadAccess::offset. An address in no block's memory counts from the thread's own.
inline int32_t offsetInBlock(const exec::WarpAccess &access, unsigned lane) {
  const uint32_t offset = access.offsets[lane] - access.warp->block->sharedOrigin;
  const uint32_t stride = access.warp->cluster->sharedStride();
  return int32_t(offset < stride || !hasLane(access.lanes, lane) ? offset : access.offsets[lane] % stride);
}

/// Reports lanes that are misaligned, or outside the array that their address comes from.
class BoundsChecker {
public:
  BoundsChecker(const Names &names, HazardLog &log);

  void start() { neededBytes = 0; }

  /// A quick test that no lane is faulty.
  bool holds(const exec::WarpAccess &access) const {
    const Range &range = ranges[access.op->accessSite];
    return access.lowest >= range.begin && access.highest + access.bytes <= range.end &&
           (access.strayLanes | access.misalignedLanes) == 0;
  }

  /// Returns those of the access's `lanes` that are faulty.
  LaneMask check(const exec::WarpAccess &access) { return holds(access) ? 0 : checkLanes(access, nullptr); }
  /// The same, where the views say more than the PTX does.
  LaneMask check(const TracedAccess &access) { return checkLanes(access.raw, &access); }
  /// As in Checkers.
  int64_t adviseOnLaunch(Fault &fault) const;

private:
  /// The executor itself knows where the block's memory ends, and so where a dynamic array does.
  struct Range {
    uint32_t begin = 0, end = UINT32_MAX;
  };

  LaneMask checkLanes(const exec::WarpAccess &access, const TracedAccess *traced);

  const Names &names;
  HazardLog &log;
  /// For each Op::accessSite.
  std::vector<Range> ranges;
  /// The dynamic bytes that would have held the accesses past them.
  int64_t neededBytes = 0;
};

} // namespace tilecheck::check
