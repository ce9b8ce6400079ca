#pragma once

#include "taints.h"

#include <map>

namespace tilecheck::analysis {

/// How much of its work a kernel did in a trial.
struct Coverage {
  /// Of one shared access or barrier. In the masks, bit i stands for the i-th loop around it, from the innermost.
  struct Work {
    uint32_t firstOffset = 0;
    bool hasSeveralAddresses = false;
    /// It is no read, or some of what it read had been written.
    bool isFed = false;
    /// It is in a loop that was cut short.
    bool isCut = false;
    /// All the loops; those on a later trip of which it ran; and those whose trips are shared out among threads.
    uint32_t loops = 0, repeated = 0, spread = 0;
    /// Of its address and of the branches that led to it.
    Taint taint = 0;
  };

  /// By op, for those that ran.
  std::map<uint32_t, Work> ops;

  /// True if `more` had anything new.
  bool include(const Coverage &more) {
    bool grew = false;
    for (const auto &[op, other] : more.ops) {
      const auto [entry, isNew] = ops.try_emplace(op, other);
      Work &work = entry->second;
      grew |= isNew || (other.repeated & ~work.repeated) != 0 || other.hasSeveralAddresses > work.hasSeveralAddresses;
      work.hasSeveralAddresses |= other.hasSeveralAddresses;
      work.isFed |= other.isFed;
      work.isCut |= other.isCut;
      work.repeated |= other.repeated;
      work.spread |= other.spread;
      work.taint |= other.taint;
    }
    return grew;
  }
};

} // namespace tilecheck::analysis
