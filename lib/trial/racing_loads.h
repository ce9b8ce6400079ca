#pragma once

#include "pilot.h"

namespace tilecheck::analysis {

/// Finds out whether the values of racing loads matter: a pipeline's last prefetch, for one, reads a stage that is
/// being reused and never looks at the result. The block is run twice more, the same way: first to note what the racing
/// stores write between each two barriers, and then to follow what the racing loads read of that.
class RacingLoads final : public Pilot {
public:
  struct Races {
    /// By op.
    std::set<uint32_t> loads, stores;
    /// For each count of barriers passed and each word, the thread that stores to it.
    std::map<uint32_t, std::unordered_map<uint32_t, uint32_t>> writers;
    /// The loads that race in global memory: the cluster, the thread, the op and one of the bytes.
    std::set<std::tuple<uint64_t, uint32_t, uint32_t, uint64_t>> globalLoads;
    bool areWritersKnown = false, isValueUsed = false;
    /// All that `loads` read counts as racing, at any time.
    bool alwaysRace = false;
  };

  /// The load of a race between a plain load and a store; null for any other fault.
  static const ThreadAccess *loadOf(const TrialFault &fault);

  RacingLoads(TrialContext &context, Surroundings surroundings, Course course, Races &races)
      : Pilot(context, surroundings, course), races(races) {}

  void sharedAccess(const exec::WarpAccess &access) override;
  void barrierReleased(const exec::Barrier &barrier) override;
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override;
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes) override;
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override;

private:
  LaneMask racingLanes(const exec::Operand &operand, const exec::Warp &warp);
  void use(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);

  Races &races;
  uint32_t barriers = 0;
  /// Of the op that is being executed: the lanes that load a racing value, and those that store one.
  LaneMask loading = 0, storing = 0;
};

} // namespace tilecheck::analysis
