#pragma once

#include "tilecheck/exec/observer.h"

#include <algorithm>

namespace tilecheck::check {

/// Calls `visit(lane, granule)` for all that those lanes touch, in granules of 2^shift bytes.
template <class Visit>
void forEachGranule(const exec::WarpAccess &access, LaneMask lanes, unsigned shift, Visit visit) {
  const uint32_t count = std::max(access.bytes >> shift, 1U);
  forEachLane(lanes, [&](unsigned lane) {
    const uint32_t first = access.offsets[lane] >> shift;
    for (uint32_t at = 0; at < count; ++at) visit(lane, first + at);
  });
}

} // namespace tilecheck::check
