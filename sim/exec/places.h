#pragma once

#include "tilecheck/exec/observer.h"

#include <cstring>

namespace tilecheck::exec {

/// As `forEachLane`, but a whole warp gets a counted loop, which unrolls.
template <class Visit> [[gnu::always_inline]] inline void visitLanes(LaneMask lanes, Visit visit) {
  if (lanes != kAllLanes) return forEachLane(lanes, visit);
#pragma GCC unroll 8
  for (unsigned lane = 0; lane < kWarpSize; ++lane) visit(lane);
}

/// Where the lanes of a located request point.
struct Places {
  std::byte *base;
  /// From `base`. A whole run needs none, and neither does the `write` of a broadcast.
  const uint32_t *offsets;
  uint32_t lowest;
  LaneMask lanes;
  WarpAccess::Pattern pattern;

  bool isWholeRun() const { return pattern == WarpAccess::Pattern::Contiguous && lanes == kAllLanes; }

  /// These two copy from and to a buffer that has `Bytes` bytes for each lane, one lane after another.
  template <size_t Bytes> [[gnu::always_inline]] void read(std::byte *to) const {
    if (isWholeRun())
      std::memcpy(to, base + lowest, kWarpSize * Bytes);
    else
      visitLanes(lanes, [to, from = base, at = offsets](unsigned lane) {
        std::memcpy(to + lane * Bytes, from + at[lane], Bytes);
      });
  }
  template <size_t Bytes> [[gnu::always_inline]] void write(const std::byte *from) const {
    if (isWholeRun())
      std::memcpy(base + lowest, from, kWarpSize * Bytes);
    else if (pattern == WarpAccess::Pattern::Broadcast && lanes != 0)
      std::memcpy(base + lowest, from + (std::bit_width(lanes) - 1) * Bytes, Bytes);
    else
      visitLanes(lanes, [from, to = base, at = offsets](unsigned lane) {
        std::memcpy(to + at[lane], from + lane * Bytes, Bytes);
      });
  }
  /// From the places of the same lanes, which has its offsets.
  template <size_t Bytes> [[gnu::always_inline]] void copy(const Places &from) const {
    if (from.isWholeRun()) return write<Bytes>(from.base + from.lowest);
    if (isWholeRun()) return from.read<Bytes>(base + lowest);
    visitLanes(lanes, [to = base, at = offsets, source = from.base, sources = from.offsets](unsigned lane) {
      std::memcpy(to + at[lane], source + sources[lane], Bytes);
    });
  }
};

} // namespace tilecheck::exec
