#pragma once

#include "tilecheck/exec/observer.h"

namespace tilecheck::check {

/// An index into a ViewTable.
using ViewId = uint16_t;
inline constexpr ViewId kNoView = UINT16_MAX;

/// The made-up things that a value or a path depends on, as bits that a trial defines. A real launch has none.
using Taint = uint8_t;

/// One thread's part in one op, with all that is known of it.
struct ThreadAccess {
  /// The thread's number is that in its block.
  uint32_t op = 0, thread = 0;
  /// From the first byte of the shared memory of the block that it reaches. Negative before it.
  int32_t offset = 0;
  ViewId view = kNoView;
  /// Of the address, and of the branches that led here.
  Taint address = 0, control = 0;
  /// The rank of the thread's block in its cluster.
  uint8_t block = 0;
  /// 0 if it is no access to shared memory.
  uint8_t bytes = 0;
  exec::AccessKind kind = exec::AccessKind::Read;
  bool isAsync = false;

  bool sharesWarpWith(const ThreadAccess &other) const {
    return block == other.block && thread / kWarpSize == other.thread / kWarpSize;
  }
};

/// A warp's access with what is known of each lane. Valid only during the call that is given it.
struct TracedAccess {
  const exec::WarpAccess &raw;
  Lanes<ThreadAccess> lanes;
  /// A write of one value in all lanes, which depends on no input.
  bool isConstantFill = false;
};

} // namespace tilecheck::check
