#pragma once

#include "tilecheck/check/bank_counter.h"
#include "tilecheck/check/value_tracker.h"
#include "tilecheck/check/view_usage.h"
#include "tilecheck/race/ordering.h"

namespace tilecheck::check {

class BoundsChecker;
class RaceDetector;
class Signals;

/// The checker of one rule. It is told of clusters, barriers, arrivals, Converge ops and proxy fences before the
/// ordering is, and of what it asks for here.
class Checker : public exec::Observer {
public:
  /// Each costs speed.
  struct Interests {
    /// `sharedAccess` for the lanes that are in bounds, `tracedAccess`, and `reached` for a loop's branch back.
    bool accesses = false, views = false, loops = false;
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

  void clusterStarted(exec::Cluster &started) override;
  void clusterFinished(const exec::Cluster &finished) override;
  void sharedAccess(const exec::WarpAccess &access) override;
  void barrierReleased(const exec::Barrier &barrier) override;
  void warpSynchronized(const exec::Warp &warp, LaneMask lanes) override { ordering.lanesMet(warp, lanes); }
  void converged(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<LaneMask> &masks) override;
  void released(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override;
  void published(exec::SyncObject object) override;
  void acquired(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    ordering.acquire(warp, lanes, object);
  }
  void arrivedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    ordering.arriveRelaxed(warp, lanes, object);
  }
  void passedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    ordering.passRelaxed(warp, lanes, object);
  }
  void proxyFenced(const exec::Warp &warp, LaneMask lanes) override;
  void wordAccessed(const exec::Warp &warp, unsigned lane, exec::SyncObject word, exec::WordOrder order) override;
  void fenced(const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) override {
    ordering.fence(warp, lanes, order);
  }
  void copiesHandedOver(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier) override {
    ordering.handOverCopies(warp, lanes, mbarrier);
  }
  void handedCopiesAwaited(const exec::Warp &warp, LaneMask lanes) override { ordering.awaitHandedCopies(warp, lanes); }
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled) override {
    if (values.isFollowing()) values.reached(op, warp, present, enabled);
    if (op.loopCost != 0)
      for (Checker *checker : loopWatchers) checker->reached(op, warp, present, enabled);
  }
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes) override {
    if (values.isFollowing()) values.executed(op, warp, lanes);
  }
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes) override {
    if (values.isFollowing()) values.addressed(op, warp, lanes, space, addresses, bytes);
  }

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

protected:
  /// With the op's symbol as the view of each lane.
  TracedAccess trace(const exec::WarpAccess &access) const;
  /// The two halves of `sharedAccess`, for a subclass that knows the views better. The first returns the faulty lanes.
  LaneMask checkBounds(const TracedAccess &access);
  void checkOrder(const TracedAccess &access, LaneMask faulty);

  exec::Cluster *cluster = nullptr;

private:
  void addCheckersOfRules();
  [[gnu::noinline]] void checkUnusual(const exec::WarpAccess &access);
  void checkOrder(const exec::WarpAccess &access, LaneMask faulty);
  void checkInBounds(const exec::WarpAccess &access);
  void orderByVolatile(const exec::WarpAccess &access);
  void markUnwritten(const exec::WarpAccess &access, LaneMask lanes);
  bool mayBePadding(const exec::WarpAccess &access, unsigned lane, uint32_t byte) const;

  std::unique_ptr<Signals> signals;
  std::unique_ptr<BoundsChecker> bounds;
  std::unique_ptr<RaceDetector> races;
  std::vector<std::unique_ptr<Checker>> checkers;
  std::vector<Checker *> accessWatchers, viewWatchers, loopWatchers;
  bool hasVolatileSignals = false;
  /// Every access must take the slow way: for a watcher, for volatile signals or for scratch memory.
  bool hasRareChecks = false;
};

} // namespace tilecheck::check
