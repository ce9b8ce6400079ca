#pragma once

#include "coverage.h"
#include "loops.h"
#include "trial_observer.h"

#include <unordered_set>

namespace tilecheck::analysis {

/// Sees that one block of a trial gets to the kernel's end: it cuts long loops short, and takes threads past the
/// assertions that it is told of. On the way it notes how much of its work the kernel did.
class Pilot : public TrialObserver {
public:
  struct Course {
    const LoopNest &nest;
    /// The warp instructions that one run of a loop may take.
    uint64_t allowance;
    /// The branches that lead straight to a trap, and whether they do so when taken.
    const std::map<uint32_t, bool> &assertions;
    bool passesEveryAssertion;
  };
  /// A branch as one thread met it.
  struct Fork {
    uint32_t op = LoopNest::kNone;
    bool isTaken = false;
    Taint taint = 0;
  };

  /// The references must outlive it.
  Pilot(TrialContext &context, Surroundings surroundings, Course course);

  void clusterStarted(exec::Cluster &started) override;
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override;
  void sharedAccess(const exec::WarpAccess &access) override;

  /// The last branch at which the thread had a choice.
  const Fork &lastFork(uint32_t thread) const { return warps[thread / kWarpSize].forks[thread % kWarpSize]; }
  Coverage coverage() const;
  /// The made-up things that decided which shared accesses and barriers happened, and where.
  Taint influence() const;

  /// Whether it takes threads past an assertion with this taint. One on made-up sizes asks for other sizes instead.
  bool passes(Taint taint) const;
  /// Whether the fault may be its own doing.
  bool mayHaveCaused(const TrialFault &fault) const;
  /// For a store in a loop that data decides about: it reaches several elements, but none twice in one trip.
  bool collidesOnlyBetweenTrips(uint32_t op) const;

  bool hasSteered = false;
  /// The taints of the assertions that it has taken threads past.
  Taint passedAssertions = 0;
  /// The branch of an assertion that the program's own values fail.
  std::optional<uint32_t> brokenAssertion;

private:
  struct Visit {
    uint32_t trip = 0;
    uint64_t startedAt = 0;
    bool isComingBack = false;
  };
  struct WarpState {
    uint64_t instructions = 0;
    std::vector<Visit> visits;
    Lanes<Fork> forks;
  };
  struct LoopState {
    uint32_t lastTrip = UINT32_MAX;
    std::optional<std::vector<uint64_t>> firstTest;
    bool isSpread = false, reachesShared = false, writesShared = false;
    /// A loop directly inside it was cut.
    bool hasCutLoop = false;
  };

  void noteStoresOfTrip(const exec::WarpAccess &access);
  void startTrip(uint32_t loop, WarpState &state);
  void noteTest(uint32_t loop, const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void steer(uint32_t index, const exec::Warp &warp, LaneMask present);
  void noteFork(uint32_t index, const exec::Warp &warp, LaneMask present, Taint taint);
  bool mustEnd(uint32_t loop, const exec::Warp &warp, Taint taint);
  Coverage::Work &noteWork(const exec::Op &op, const exec::Warp &warp, unsigned lane);

  const exec::Kernel &kernel;
  Course course;
  const LoopNest &nest;
  const Taint madeUp;
  const bool isBlockMadeUp;
  std::vector<WarpState> warps;
  std::vector<LoopState> loops;
  /// For each op.
  std::vector<std::optional<Coverage::Work>> work;
  /// For each byte of shared memory.
  std::vector<uint8_t> isWritten;
  /// For each store that data decides about, hashes of its offsets and trips; nothing once one has come twice.
  std::map<uint32_t, std::optional<std::unordered_set<size_t>>> storesOfTrips;
  /// The loops that were cut although other threads depend on their trips.
  std::set<uint32_t> brokenLoops;
  size_t faultsBeforeCut = SIZE_MAX;
  Taint influences = 0;
};

} // namespace tilecheck::analysis
