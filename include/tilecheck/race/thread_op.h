#pragma once

#include "tilecheck/exec/cluster.h"

namespace tilecheck::check {

/// What one thread did at one op.
struct ThreadOp {
  uint32_t op = 0;
  /// As Warp::thread numbers it.
  uint32_t thread = 0;
  exec::AccessKind kind = exec::AccessKind::Read;
  bool isAsync = false;
};

inline uint32_t threadOf(const exec::WarpAccess &access, unsigned lane) {
  return access.warp->thread(access.issuer ? *access.issuer : lane);
}

inline ThreadOp threadOpOf(const exec::WarpAccess &access, unsigned lane) {
  return {access.warp->cluster->kernel.indexOf(*access.op), threadOf(access, lane), access.kind,
          access.timing != exec::Timing::Immediate};
}

inline ThreadOp threadOpOf(const exec::Op &op, const exec::Warp &warp, unsigned lane) {
  return {warp.cluster->kernel.indexOf(op), warp.thread(lane)};
}

/// Two accesses to one byte of shared memory that nothing orders.
struct Race {
  ThreadOp later, earlier;
  /// An offset into the memory of the block that holds it, and the width of the later access.
  uint32_t byte = 0, bytes = 0;
  /// As Ordering::lacksOnlyFence.
  bool lacksOnlyFence = false;
};

} // namespace tilecheck::check
