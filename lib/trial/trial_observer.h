#pragma once

#include "bank_advice.h"
#include "barrier_finder.h"
#include "bounds_finder.h"
#include "double_writes.h"
#include "made_up_memory.h"
#include "provenance.h"
#include "tile_reloads.h"
#include "tilecheck/check/checkers.h"
#include "view_overlaps.h"

namespace tilecheck::analysis {

/// Watches one block of a trial. The simulator's checkers find the races and the unwritten values; this adds what takes
/// the markers, and notes for every fault what made-up values it depends on. It ends the block at a broken assumption.
class TrialObserver : public check::Checkers {
public:
  struct Surroundings {
    MadeUpMemory &memory;
    std::span<const Taint> argumentTaints;
    std::span<const exec::Region> constants;
    ViewUsage &usage;
    /// Whether a stray access is down to what was made up, so that the rest of the block would show nothing real.
    std::function<bool(const TrialFault &)> endsBlock;
  };

  /// The references must outlive it.
  TrialObserver(TrialContext &context, Surroundings surroundings);

  void clusterStarted(exec::Cluster &started) override;
  void sharedAccess(const exec::WarpAccess &access) override;
  void barrierReleased(const exec::Barrier &barrier) override;
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override;
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override;
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes) override;
  void marker(uint32_t id, const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override;

  // These are for after the block has ended.
  std::vector<TrialFault> takeFaults();
  std::vector<TrialFault> bankConflicts() const;
  std::vector<AccessCost> accessCosts() const { return sampler.costs(context); }
  /// The fault that ended the block, for which the made-up values are to blame; null if there is none.
  const TrialFault *brokenAssumption() const { return broken ? &*broken : nullptr; }
  const std::map<uint32_t, ReloadFinder::Copies> &tileCopies() const { return reloads.copies(); }
  std::set<uint32_t> accessOps() const;
  /// Whether other data or another schedule could show a fault, even with the same branches and addresses in the
  /// source.
  bool dependsOnDataOrSchedule() const { return doubleWrites.any() || ordering.restsOnSchedule() || hasSplitExchange; }
  Taint branchTaint() const { return provenance->allBranches; }
  /// What the paths and the shared addresses depended on.
  Taint influences() const { return branchTaint() | addressTaint; }

protected:
  /// Made when the block starts.
  std::optional<Provenance> provenance;

private:
  TracedAccess trace(const exec::WarpAccess &access);
  void checkBounds(const TracedAccess &access);
  void makeView(ViewId view, const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void takeNewHazards() {
    if (log.size() != hazardsTaken) takeHazards();
  }
  void takeHazards();
  ThreadAccess recall(const check::Event &event, int64_t byte) const;

  TrialContext &context;
  Surroundings surroundings;
  exec::Cluster *running = nullptr;
  BoundsFinder bounds;
  BarrierFinder barriers;
  /// Only for a kernel with several views, and without clusters.
  std::optional<OverlapFinder> overlaps;
  ReloadFinder reloads;
  BankSampler sampler;
  DoubleWrites doubleWrites;

  /// For each access site and warp, the last request of each lane.
  std::vector<std::vector<Lanes<ThreadAccess>>> lastAccesses;
  /// For each warp, the chain of the store that a TileCopy marker has announced.
  std::vector<std::optional<uint32_t>> announcedCopies;
  std::vector<bool> isRootWritten;
  /// Lanes have met at different shuffles or votes, so that a result depends on more than its own operands.
  bool hasSplitExchange = false;
  Taint addressTaint = 0;
  uint32_t lastBarrier = 0;
  size_t hazardsTaken = 0;
  std::vector<TrialFault> faults;
  std::optional<TrialFault> broken;
};

} // namespace tilecheck::analysis
