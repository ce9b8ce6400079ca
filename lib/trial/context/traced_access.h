#pragma once

#include "tilecheck/exec/observer.h"

namespace tilecheck::analysis {

/// An index into MarkedKernel::views.
using ViewId = uint16_t;
inline constexpr ViewId kNoView = UINT16_MAX;

/// What a value or a path depends on that the program may never produce: a set of the bits below.
using Taint = uint8_t;
inline constexpr Taint kLoaded = 1;   ///< Made-up global memory.
inline constexpr Taint kArgument = 2; ///< A made-up argument.
inline constexpr Taint kGrid = 4;     ///< blockIdx or gridDim, which are made up only in some trials.

/// One thread's part in one access.
struct ThreadAccess {
  uint32_t op = 0, thread = 0;
  /// From the first byte of the block's shared memory. Negative before it.
  int32_t offset = 0;
  ViewId view = kNoView;
  /// Of the address, and of the branches that led here.
  Taint address = 0, control = 0;
};

/// A warp's access with what the trial knows of each lane. Valid only during the call that is given it.
struct TracedAccess {
  const exec::WarpAccess &raw;
  Lanes<ThreadAccess> lanes;
  /// A write of one value in all lanes, which depends on no input.
  bool isConstantFill = false;
};

} // namespace tilecheck::analysis
