#pragma once

#include "places.h"
#include "tilecheck/exec/cluster.h"

namespace tilecheck::exec {

/// One warp's access to memory, as far as it falls into one piece of it. A handler fills in what it asks for, and
/// calls `locate` until no lanes are left; after each call it moves the data of `lanes`, which is at
/// `base + offsets[lane]`. Lanes that are in neither `lanes` nor the result are stray: they read zeros.
struct MemoryRequest : WarpAccess {
  MemoryRequest(const Op &forOp, const Warp &byWarp, AccessKind accessKind, uint32_t laneBytes) {
    op = &forOp;
    warp = &byWarp;
    kind = accessKind;
    bytes = laneBytes;
  }

  std::byte *at(unsigned lane) const { return base + offsets[lane]; }
  Places places() const { return {base, offsets.data(), lowest, lanes, pattern}; }
  /// As in Places, for `bytes` of 1 to 32.
  void read(std::byte *to) const;
  void write(const std::byte *from) const;

  /// Set by `locate`. Idle lanes get the offset of an active one, so a vector may read them all.
  std::byte *base = nullptr;
  /// Shared, Local or Global.
  ptx::Space space = ptx::Space::Generic;
};

/// Finds where `pending` lanes point with `address + offset` in `space`, checks that they may, and tells the observer.
/// Returns the lanes that point elsewhere and are still to do. Stops the launch at an invalid or misaligned address.
LaneMask locate(MemoryRequest &request, LaneMask pending, ptx::Space space, const Operand &address, int64_t offset);

/// For the op's first input, `immediate` and `space`.
inline LaneMask locate(MemoryRequest &request, LaneMask pending) {
  return locate(request, pending, request.op->space, request.op->input(), request.op->immediate);
}

/// Whether the warp follows a script. Its shared addresses are then known to be valid, and need no report.
inline bool isRepeating(const Warp &warp) { return warp.step != nullptr; }

/// For shared addresses that the handler has worked out itself and put in `request.offsets`.
void locateSharedAddresses(MemoryRequest &request, LaneMask lanes);

/// In a watched cluster: tells the observer or the recorder where each lane points: at `origin` plus its offset.
void traceAddresses(const MemoryRequest &request, uint64_t origin);

void recordGlobalAccess(const WarpAccess &access, const GlobalWindow &window);

/// The kernel's arguments have global addresses here, but are no memory that threads share.
inline void reportGlobalAccess(const WarpAccess &access, const Region &region, uint64_t origin) {
  const Cluster &cluster = *access.warp->cluster;
  if (cluster.isRecorded()) [[unlikely]]
    recordGlobalAccess(access, {region, origin});
  if (region.address != kArgumentWindow) cluster.observer.globalAccess(access, {region, origin});
}

/// A shared address names the thread's own block, unless the byte from this bit up is one more than a block's rank.
inline constexpr unsigned kClusterRankShift = 24;

} // namespace tilecheck::exec
