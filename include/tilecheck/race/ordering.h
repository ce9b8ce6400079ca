#pragma once

#include "tilecheck/exec/cluster.h"

namespace tilecheck::check {

/// Which accesses of one cluster come before which others, whatever the schedule.
///
/// One clock ticks at every synchronisation, and an access is stamped with its reading. The common cases need one
/// number each: when a block, or a whole warp, last met. Vector clocks exist only for threads that have synchronised
/// in another way since.
class Ordering {
public:
  /// A thread, or from kFirstCopyEngine on the copies that complete on one mbarrier.
  using Agent = uint32_t;
  static constexpr Agent kFirstCopyEngine = 1 << 14;
  /// For each thread, then each copy engine: its stamps below this are known to have happened. Missing entries are 0.
  using Clock = std::vector<uint32_t>;
  /// Times stay below this.
  static constexpr uint32_t kEndOfTime = 1U << 31;

  /// True if time started again, so that old stamps must be forgotten.
  bool start(const exec::Cluster &cluster);

  uint32_t now() const { return time; }
  /// Stamps below this are an earlier cluster's. This very stamp comes before everything.
  uint32_t origin() const { return originTime; }
  /// Whatever a thread did before this comes before all that happens now.
  uint32_t settled() const { return settledTime; }

  /// Whether what `agent` did at `stamp` comes before what `thread` does now.
  bool precedes(Agent agent, uint32_t stamp, uint32_t thread) const {
    if (agent == thread || (agent < kFirstCopyEngine && stamp < settledTime)) return true;
    return precedesBySynchronisation(agent, stamp, thread);
  }

  /// For where it does not: whether it would, had each relaxed arrival and wait between the two its fence.
  bool lacksOnlyFence(Agent agent, uint32_t stamp, uint32_t thread) const {
    return knows(warps[thread / kWarpSize].ifFenced, thread % kWarpSize, agent, stamp);
  }
  /// Adds to `clock` all that `lanes` have done or know of.
  void addPast(Clock &clock, const exec::Warp &warp, LaneMask lanes);
  /// The same, less their own accesses since they last met; and time stands still.
  void addKnown(Clock &clock, const exec::Warp &warp, LaneMask lanes) const;
  bool holds(const Clock &clock, Agent agent, uint32_t stamp) const {
    const size_t entry = agent < kFirstCopyEngine ? agent : threadCount + agent - kFirstCopyEngine;
    return entry < clock.size() && stamp < clock[entry];
  }

  Agent copyEngineOf(uint32_t mbarrier);

  void blockMet(const exec::Block &block);
  void lanesMet(const exec::Warp &warp, LaneMask lanes);
  void release(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object);
  void publish(exec::SyncObject object);
  void acquire(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object);
  void arriveRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object);
  void passRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object);
  void accessWord(const exec::Warp &warp, unsigned lane, exec::SyncObject word, exec::WordOrder order);
  void fence(const exec::Warp &warp, LaneMask lanes, exec::WordOrder order);
  void handOverCopies(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier);
  void awaitHandedCopies(const exec::Warp &warp, LaneMask lanes);

  /// Whether a thread of this cluster has read what another released. Under another schedule it might not have.
  bool restsOnSchedule() const { return hasReadRelease; }

private:
  /// Lanes of a warp that know the same.
  struct Knowledge {
    LaneMask lanes = 0;
    Clock clock;
  };
  struct WarpState {
    uint32_t block = 0, met = 0;
    std::vector<Knowledge> known;
    /// What lanes knew at their last fence, and what their relaxed reads will give them at the next.
    std::vector<Knowledge> atFence, afterFence;
    /// What relaxed arrivals and waits would have told them.
    std::vector<Knowledge> ifFenced;
    /// The copies that lanes have handed to mbarriers.
    std::vector<Knowledge> handedOver;
  };
  struct BlockState {
    uint32_t met = 0;
    Clock known;
  };
  struct ObjectState {
    Clock pending, published;
    /// What its relaxed arrivals would have released.
    Clock ifFenced;
  };

  static void learn(std::vector<Knowledge> &groups, LaneMask lanes, const Clock &clock);
  void tick();
  bool precedesBySynchronisation(Agent agent, uint32_t stamp, uint32_t thread) const;
  bool knows(const std::vector<Knowledge> &groups, unsigned lane, Agent agent, uint32_t stamp) const;

  uint32_t time = 0, originTime = 0, settledTime = 0;
  uint32_t threadCount = 0, blockThreads = 0;
  bool hasClocks = false, hasReadRelease = false;
  std::vector<WarpState> warps;
  std::vector<BlockState> blocks;
  std::map<exec::SyncObject, ObjectState> objects;
  std::map<uint32_t, Agent> copyEngines;
};

} // namespace tilecheck::check
