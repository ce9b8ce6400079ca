// In a block that repeats another, data may steer some accesses to shared memory. The others are fixed, and the checks
// of the recorded block cover them. These classes show, at little cost, that the steered ones neither race nor read
// what nobody wrote. They know no order but the barriers of the whole block, between which lie the epochs.
#pragma once

#include "tilecheck/exec/cluster.h"

#include <deque>
#include <set>

namespace tilecheck::check {

/// For each granule: who has touched it in an epoch, and how.
using Claims = std::vector<uint16_t>;

/// What the fixed accesses of a block do.
struct FixedAccesses {
  struct Epoch {
    /// Null if no steered access is expected.
    const Claims *claims = nullptr;
    /// Granules that steered stores must have written before it starts.
    std::vector<uint32_t> needs;
    /// Set if all its accesses are reads, or all are atomics. The bytes from `first` up to `end` are written.
    std::optional<exec::AccessKind> onlyKind;
    uint32_t first = 0, end = 0;
  };

  unsigned shift = 0;
  size_t granules = 0;
  std::vector<Epoch> epochs;
  std::set<Claims> tables;
};

/// Each function gives false where it cannot rule out a fault. Nothing more is known of that block then.
class SteeredScreen {
public:
  explicit SteeredScreen(FixedAccesses accesses) : fixed(std::move(accesses)) {}

  bool start();
  bool endEpoch();
  /// For an access that is in bounds.
  bool passes(const exec::WarpAccess &access) {
    const FixedAccesses::Epoch &now = fixed.epochs[epoch];
    if (!now.onlyKind) return claim(access);
    return access.kind == now.onlyKind &&
           ((access.lowest >= now.first && access.highest + access.bytes <= now.end) || claim(access));
  }

private:
  bool enter(size_t next);
  bool claim(const exec::WarpAccess &access);
  template <class Word> LaneMask claimUsual(const exec::WarpAccess &access);

  FixedAccesses fixed;
  size_t epoch = 0;
  /// The epoch's own, once it needs them.
  Claims claims;
  bool hasClaims = false;
  /// For each granule, whether a steered store has written it where no fixed one had.
  std::vector<uint8_t> written;
};

/// Watches the recorded block.
class SteeredSurvey {
public:
  /// Whether blocks that repeat one of this kernel's may need a screen.
  static bool isNeeded(const exec::Kernel &kernel);

  explicit SteeredSurvey(const exec::Cluster &cluster);

  void access(const exec::WarpAccess &access, bool isSteered);
  void endEpoch();
  /// Nothing if the block does not pass it, or if it would cost more than it saves. Call it once.
  std::optional<SteeredScreen> finish();

private:
  void addFixed(const exec::WarpAccess &access);
  void findWrittenRun();

  FixedAccesses fixed;
  /// A steered access may come where the recorded block had none.
  const bool isOpenEnded;
  bool isGivenUp = false;
  uint64_t accessCount = 0;
  std::vector<bool> written;
  /// With their epochs.
  std::deque<std::pair<size_t, exec::WarpAccess>> steered;

  // Of the present epoch.
  FixedAccesses::Epoch epoch;
  Claims claims;
  std::set<exec::AccessKind> kinds;
  std::set<uint32_t> steeredWarps;
};

} // namespace tilecheck::check
