#pragma once

#include "tilecheck/check/bank_counter.h"
#include "tilecheck/check/site_order.h"
#include "tilecheck/check/value_tracker.h"
#include "tilecheck/check/view_usage.h"
#include "tilecheck/race/ordering.h"

namespace tilecheck::check {

class BoundsChecker;
class GlobalHistory;
class KeptBytes;
class RaceDetector;
class Signals;

/// The checker of one rule. It is told of clusters, barriers, arrivals, waits, Converge ops and fences before the
/// ordering is, of atomics that may order, and of what it asks for here.
class Checker : public exec::Observer {
public:
  /// Each costs speed.
  struct Interests {
    /// `sharedAccess` for the lanes that are in bounds, `tracedAccess`, and `reached` for a loop's branch back.
    bool accesses = false, views = false, loops = false;
    /// `globalAccess` and what becomes of copies; and `reached` and `executed` for every op of a traced cluster.
    bool globalAccesses = false, ops = false;
  };

  virtual void tracedAccess(const TracedAccess &) {}
};

/// What a trial has that a real launch has not.
struct TrialSetting {
  /// Gathered over all trials of the kernel, so whoever owns it drops the overlaps that were no accidents.
  ViewUsage *usage = nullptr;
  /// The ops follow the source one by one, and all are traced: no loop is unrolled, and no barrier copied.
  bool followsSource = false;
};

/// One thread's load that takes part in a race. It is no fault if the value is dropped.
struct RacingLoad {
  Hazard::Key hazard;
  uint64_t clusterRank = 0;
  /// `time` counts from Ordering::origin().
  uint32_t op = 0, thread = 0, time = 0;
  /// One of its bytes: a global address, or an offset into the cluster's shared memory.
  uint64_t byte = 0;
};

/// Every check of `run` and of a trial, as one observer. A subclass may watch more; it must pass each call on.
class Checkers : public exec::Observer {
public:
  /// `names` must outlive it, and is kept at the cluster that runs.
  explicit Checkers(Names &names, TrialSetting trial = {});
  Checkers(const Checkers &) = delete;
  Checkers &operator=(const Checkers &) = delete;
  ~Checkers() override;

  /// For the functions that rules.def names.
  void add(std::unique_ptr<Checker> checker, Checker::Interests interests = {});
  /// Starts or ends a checker's interest in accesses. Not during a call that it gets through that interest.
  void watchShared(Checker &checker, bool watches);
  void watchGlobal(Checker &checker, bool watches);

  void clusterStarted(exec::Cluster &started) override;
  void clusterFinished(const exec::Cluster &finished) override;
  void sharedAccess(const exec::WarpAccess &access) override;
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    for (Checker *checker : globalWatchers) checker->globalAccess(access, window);
  }
  void barrierReleased(const exec::Barrier &barrier) override;
  void warpSynchronized(const exec::Warp &warp, LaneMask lanes) override { ordering.lanesMet(warp, lanes); }
  void converged(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<LaneMask> &masks) override;
  void released(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override;
  void published(exec::SyncObject object) override;
  void acquired(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override;
  void arrivedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override;
  void passedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override;
  void proxyFenced(const exec::Warp &warp, LaneMask lanes) override;
  void tensorMapFenced(const exec::Warp &warp, LaneMask lanes, bool acquires) override;
  void wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                    exec::WordOrder order) override;
  void fenced(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) override;
  void copiesHandedOver(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier) override {
    for (Checker *checker : globalWatchers) checker->copiesHandedOver(warp, lanes, mbarrier);
    ordering.handOverCopies(warp, lanes, mbarrier);
  }
  void handedCopiesAwaited(const exec::Warp &warp, LaneMask lanes) override { ordering.awaitHandedCopies(warp, lanes); }
  void copiesCommitted(const exec::Warp &warp, LaneMask lanes, bool areBulk) override {
    for (Checker *checker : globalWatchers) checker->copiesCommitted(warp, lanes, areBulk);
  }
  void copiesAwaited(const exec::Warp &warp, LaneMask lanes, bool areBulk, uint32_t latest) override {
    for (Checker *checker : globalWatchers) checker->copiesAwaited(warp, lanes, areBulk, latest);
  }
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override {
    if (values.isFollowing()) values.reached(op, warp, present, enabled);
    for (Checker *checker : opWatchers) checker->reached(op, warp, present, enabled);
    if (op.loopCost != 0)
      for (Checker *checker : loopWatchers) checker->reached(op, warp, present, enabled);
  }
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override {
    if (values.isFollowing()) values.executed(op, warp, lanes);
    for (Checker *checker : opWatchers) checker->executed(op, warp, lanes);
  }
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes) override {
    if (values.isFollowing()) values.addressed(op, warp, lanes, space, addresses, bytes);
  }

  /// Logs the hazard of two stores of one value, or refutes it. A trial makes up its zeros, and tries other data.
  void addAgreement(const Hazard &hazard, Agreement agreement);

  /// Whether unordered stores to the running cluster's shared memory were no race because their values were equal.
  bool hasExcusedStores() const;

  /// A thread of a hazard of the running cluster, with no view and no taint.
  ThreadAccess accessOf(const ThreadOp &thread, const Hazard &hazard) const;
  /// The array that the PTX shows an op's address to come from. Only where the views are the kernel's symbols.
  ViewId symbolOf(uint32_t op) const { return ViewId(names.kernel.info[op].symbol.value_or(kNoView)); }
  /// Tells a fault past the launch's bytes how many the cluster went on to need, and returns that.
  int64_t adviseOnLaunch(Fault &fault) const;

  Names &names;
  const TrialSetting trial;
  HazardLog log;
  Ordering ordering;
  ValueTracker values;
  BankCounter banks;
  const std::unique_ptr<Signals> signals;
  /// Set these before the first cluster starts. Without a history, races on global memory are not looked for.
  GlobalHistory *globalHistory = nullptr;
  /// False where it sees too little of a launch to tell that two stores agree on nothing but zeros.
  bool judgesAgreements = trial.usage == nullptr;
  /// Told of each, also where the log has its hazard already.
  std::function<void(const RacingLoad &)> racingLoadFound;
  /// The hazards of stores that agree on zeros which are none, as those stores agree on other data too.
  std::set<Hazard::Key> refuted;
  /// Once a cluster has finished: whether another schedule could put one of its waits, arrivals or copies into another
  /// phase of an mbarrier or a named barrier.
  bool phasesRestOnSchedule = false;

protected:
  /// With the op's symbol as the view of each lane.
  TracedAccess trace(const exec::WarpAccess &access) const;
  /// The two halves of `sharedAccess`, for a subclass that knows the views better. The first returns the faulty lanes.
  LaneMask checkBounds(const TracedAccess &access);
  void checkOrder(const TracedAccess &access, LaneMask faulty);

  /// Whether more is checked of a shared access than its bounds, its banks, its races and that its bytes were written.
  bool checksMoreThanUsual() const { return hasRareChecks; }
  bool watchesGlobalAccesses() const { return !globalWatchers.empty(); }
  /// In place of `clusterStarted` and `clusterFinished`, for a cluster of which only global accesses are checked.
  void repeatStarted(exec::Cluster &started);
  void repeatFinished(const exec::Cluster &finished);

  exec::Cluster *cluster = nullptr;

private:
  void addCheckersOfRules();
  void enter(exec::Cluster &started);
  void reportRace(const Race &race);
  [[gnu::noinline]] void checkUnusual(const exec::WarpAccess &access);
  void checkOrder(const exec::WarpAccess &access, LaneMask faulty);
  void checkInBounds(const exec::WarpAccess &access);
  void orderByVolatile(const exec::WarpAccess &access);
  void markUnwritten(const exec::WarpAccess &access, LaneMask lanes);
  bool mayBePadding(const exec::WarpAccess &access, unsigned lane, uint32_t byte) const;

  std::unique_ptr<BoundsChecker> bounds;
  std::unique_ptr<RaceDetector> races;
  /// Null for most kernels.
  std::unique_ptr<KeptBytes> keptBytes;
  SiteOrder siteOrder{names.kernel};
  std::vector<std::unique_ptr<Checker>> checkers;
  std::vector<Checker *> accessWatchers, viewWatchers, loopWatchers, globalWatchers, opWatchers;
  /// For each warp, bit i is the parity of its arrivals at cooperative groups' barrier i.
  std::vector<uint8_t> tileParities;
  bool hasVolatileSignals = false;
  /// Since the checks of shared memory last started.
  bool hasTimeRestarted = false;
  /// Every access must take the slow way: for a watcher, for volatile signals, for kept bytes or for scratch memory.
  bool hasRareChecks = false;
};

} // namespace tilecheck::check
