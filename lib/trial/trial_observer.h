#pragma once

#include "absent_threads.h"
#include "bank_sampler.h"
#include "global_accesses.h"
#include "made_up_memory.h"
#include "provenance.h"
#include "subscripts.h"
#include "tile_reloads.h"
#include "tilecheck/check/checkers.h"

namespace tilecheck::analysis {

/// Watches one block of a trial with the checkers of `run` and those that need the markers, and notes for every hazard
/// what made-up values it depends on.
class TrialObserver : public check::Checkers {
public:
  struct Surroundings {
    MadeUpMemory &memory;
    std::span<const Taint> argumentTaints;
    std::span<const exec::Region> constants;
    ViewUsage &usage;
    /// Null unless global memory is to be checked.
    GlobalAccesses *global = nullptr;
    /// Null unless bank conflicts are to be found.
    BankSampler *sampler = nullptr;
  };

  /// The references must outlive it.
  TrialObserver(TrialContext &context, Surroundings surroundings);

  void clusterStarted(exec::Cluster &started) override;
  void clusterFinished(const exec::Cluster &finished) override;
  void sharedAccess(const exec::WarpAccess &access) override;
  void barrierReleased(const exec::Barrier &barrier) override;
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override;
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override;
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes) override;
  void marker(uint32_t id, const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override;

  // These are for after the block has ended.
  std::vector<TrialFault> takeFaults();
  const std::map<uint32_t, ReloadFinder::Copies> &tileCopies() const { return reloads.copies(); }
  std::set<uint32_t> accessOps() const;
  /// Whether other data or another schedule could show a fault, even with the same branches and addresses in the
  /// source.
  bool dependsOnDataOrSchedule() const {
    return hasExcusedStores() || phasesRestOnSchedule || ordering.restsOnSchedule() || hasSplitExchange;
  }
  /// No mbarrier was left in the middle of a phase.
  bool endsAtRest = true;
  Taint branchTaint() const { return provenance->allBranches; }
  /// What the paths and the shared addresses depended on.
  Taint influences() const { return branchTaint() | addressTaint; }

protected:
  size_t faultCount() const { return faults.size(); }

  /// Made when the block starts.
  std::optional<Provenance> provenance;

private:
  TracedAccess traceLabels(const exec::WarpAccess &access);
  LaneMask checkRanges(const TracedAccess &access);
  void noteGlobalAccess(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<uint64_t> &addresses,
                        unsigned bytes);
  void makeView(ViewId view, const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void takeNewHazards() {
    if (log.hazards().size() != hazardsTaken) takeHazards();
  }
  void takeHazards();
  ThreadAccess recall(const check::ThreadOp &thread, const check::Hazard &hazard);
  Taint controlOf(const check::ThreadOp &thread);

  TrialContext &context;
  Surroundings surroundings;
  SubscriptChecker subscripts;
  AbsentThreadChecker absentThreads;
  ReloadFinder reloads;

  /// For each access site and warp, the last request of each lane.
  std::vector<std::vector<Lanes<ThreadAccess>>> lastAccesses;
  /// For each access site and warp, the lanes that have run it in bounds.
  std::vector<std::vector<LaneMask>> hasRunInBounds;
  /// For each warp, the chain of the store that a TileCopy marker has announced.
  std::vector<std::optional<uint32_t>> announcedCopies;
  std::vector<bool> isRootWritten;
  std::set<uint32_t> mbarriers;
  /// Lanes have met at different shuffles or votes, so that a result depends on more than its own operands.
  bool hasSplitExchange = false;
  Taint addressTaint = 0;
  /// Of the branches that decided who came to the barrier that is being released.
  Taint barrierTaint = 0;
  size_t hazardsTaken = 0;
  std::vector<TrialFault> faults;
};

} // namespace tilecheck::analysis
