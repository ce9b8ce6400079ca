#pragma once

#include "tilecheck/exec/observer.h"
#include "tilecheck/exec/warp.h"

#include <vector>

namespace tilecheck::analysis {

/// Notices two threads that write one byte with no block barrier between them, or while the first one's copy is in
/// flight. The race checker lets that pass when their values are equal, which on other data they may not be.
class DoubleWrites {
public:
  void write(const exec::WarpAccess &access) {
    if (stamps.size() < access.highest + access.bytes) stamps.resize(access.highest + access.bytes);
    forEachLane(wasSeen ? 0 : access.lanes, [&](unsigned lane) {
      const Stamp own{access.timing == exec::Timing::Issued ? kInFlight : barriers,
                      access.warp->index * kWarpSize + lane};
      for (Stamp &last : std::span(stamps).subspan(access.offsets[lane], access.bytes)) {
        wasSeen |= last.barriers >= barriers && last.thread != own.thread;
        last = own;
      }
    });
  }
  void barrierReleased() { ++barriers; }
  bool any() const { return wasSeen; }

private:
  static constexpr uint32_t kInFlight = UINT32_MAX;

  struct Stamp {
    uint32_t barriers = 0, thread = 0;
  };

  std::vector<Stamp> stamps;
  uint32_t barriers = 1;
  bool wasSeen = false;
};

} // namespace tilecheck::analysis
