#include "block_barriers.h"

#include "repeat/recorder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tilecheck::exec {
namespace {

BarrierForm formOf(const Op &op) { return std::bit_cast<BarrierForm>(op.variant); }

SyncObject objectOf(const Block &block, unsigned number) {
  return {SyncObject::Kind::NamedBarrier, block.rankInCluster * Block::kBarrierCount + number};
}

/// For each barrier of the cluster, the warps that have arrived in its present phase without waiting.
struct PassingWarps {
  explicit PassingWarps(const Cluster &) {}
  std::map<SyncObject, std::set<const Warp *>> ofBarrier;
};

std::set<const Warp *> &passingWarps(Cluster &cluster, const Block &block, unsigned number) {
  return cluster.state<PassingWarps>().ofBarrier[objectOf(block, number)];
}

/// For a barrier of the whole block. A warp that has arrived and then exited is among the arrivals already.
uint32_t awaitedWarps(Cluster &cluster, const Block &block, unsigned number) {
  if (!block.barriers[number].hasArrivalsThatWentOn) return block.liveWarps;
  return block.liveWarps + std::ranges::count(passingWarps(cluster, block, number), 0U, &Warp::live);
}

void reset(Block &block, unsigned number) {
  CountingBarrier &barrier = block.barriers[number];
  barrier.waiters.clear();
  barrier.arrivedWarps = 0;
  block.barriersInUse &= ~(1U << number);
}

void deliverReduction(Block &block, std::span<const WarpLanes> waiters) {
  uint32_t threads = 0, votes = 0;
  for (const auto &[warp, lanes, op] : waiters) {
    if (op->outputCount == 0) continue;
    threads += std::popcount(lanes);
    votes += std::popcount(lanes & warp->predicate(op->input(2)));
  }
  for (const auto &[waiter, lanes, op] : waiters) {
    Warp &warp = block.warps[waiter->indexInBlock];
    const BarrierForm::Action action = formOf(*op).action;
    if (action == BarrierForm::Count)
      forEachLane(lanes, [&](unsigned lane) { warp.write(op->output(), lane, votes); });
    else if (action == BarrierForm::All)
      warp.writePredicate(op->output(), lanes, votes == threads ? kAllLanes : 0);
    else if (action == BarrierForm::Any)
      warp.writePredicate(op->output(), lanes, votes != 0 ? kAllLanes : 0);
  }
}

[[gnu::noinline]] void release(Cluster &cluster, Block &block, unsigned number, bool waitsForAll) {
  CountingBarrier &barrier = block.barriers[number];
  Barrier released{.isWholeBlock = waitsForAll, .needsOneSite = barrier.expectedWarps == 0, .waiters = barrier.waiters};
  bool reduces = false;
  for (const WarpLanes &waiter : barrier.waiters) {
    released.needsOneSite &= formOf(*waiter.op).isAligned;
    reduces |= waiter.op->outputCount != 0;
  }
  released.isWholeBlock &= !barrier.hasArrivalsThatWentOn;
  if (reduces) deliverReduction(block, barrier.waiters);
  if (!released.isWholeBlock) {
    const SyncObject object = objectOf(block, number);
    for (const WarpLanes &waiter : barrier.waiters) cluster.observer.released(*waiter.warp, waiter.lanes, object);
    cluster.observer.published(object);
    for (const WarpLanes &waiter : barrier.waiters) cluster.observer.acquired(*waiter.warp, waiter.lanes, object);
  }
  if (!barrier.waiters.empty()) {
    if (released.isWholeBlock && cluster.isRecorded()) cluster.recorder->blockMet(barrier.waiters.front());
    cluster.observer.barrierReleased(released);
  }
  for (const WarpLanes &waiter : barrier.waiters) block.warps[waiter.warp->indexInBlock].wake(waiter.lanes);
  if (barrier.hasArrivalsThatWentOn) passingWarps(cluster, block, number).clear();
  // Arrivals that nobody waited for are lost: the next phase must not vouch for those warps because they have exited.
  barrier.hasArrivalsThatWentOn = barrier.waiters.empty();
  reset(block, number);
}

/// A barrier counts whole warps: a warp counts once all its threads have arrived or exited.
void countLanes(Warp &warp, unsigned number, LaneMask lanes) {
  CountingBarrier &barrier = warp.block->barriers[number];
  LaneMask &early = barrier.earlyLanes[warp.indexInBlock];
  early |= lanes;
  if (early != 0 && (warp.live & ~early) == 0) {
    early = 0;
    ++barrier.arrivedWarps;
  }
  Block &block = *warp.block;
  const bool waitsForAll = barrier.expectedWarps == 0 || barrier.expectedWarps == block.warps.size();
  if (barrier.arrivedWarps >= (waitsForAll ? awaitedWarps(*warp.cluster, block, number) : barrier.expectedWarps))
    release(*warp.cluster, block, number, waitsForAll);
}

[[noreturn, gnu::noinline]] void refuse(const Op &op, const Warp &warp, unsigned lane, unsigned number,
                                        unsigned threads) {
  warp.cluster->stop(
      Stop::Cause::Trap, op, warp, lane,
      fmt::format("barrier {} with {} threads is illegal: a block has barriers 0 to 15, which count whole warps",
                  number, threads));
}

void arriveAt(const Op &op, Warp &warp, LaneMask lanes, unsigned number) {
  Cluster &cluster = *warp.cluster;
  Block &block = *warp.block;
  const auto threads = warp.read<uint32_t>(op.input(1), firstLane(lanes));
  if (number >= Block::kBarrierCount || threads % kWarpSize != 0) refuse(op, warp, firstLane(lanes), number, threads);
  CountingBarrier &barrier = block.barriers[number];
  if ((block.barriersInUse >> number & 1) == 0) {
    block.barriersInUse |= 1U << number;
    barrier.earlyLanes.resize(block.warps.size());
    barrier.expectedWarps = threads / kWarpSize;
  }
  if (formOf(op).action == BarrierForm::Arrive) {
    barrier.hasArrivalsThatWentOn = true;
    passingWarps(cluster, block, number).insert(&warp);
    cluster.observer.released(warp, lanes, objectOf(block, number));
    warp.wake(lanes);
  } else {
    barrier.waiters.push_back({&warp, lanes, &op});
  }
  cluster.progressed = true;
  countLanes(warp, number, lanes);
}

} // namespace

void arriveAtBarrier(const Op &op, Warp &warp, LaneMask lanes) {
  const uint32_t *numbers = warp.lanes<uint32_t>(op.input());
  if (!op.input().isRegister()) return arriveAt(op, warp, lanes, numbers[0]);
  while (lanes != 0) {
    const uint32_t number = numbers[firstLane(lanes)];
    LaneMask same = 0;
    forEachLane(lanes, [&](unsigned lane) { same |= uint32_t(numbers[lane] == number) << lane; });
    arriveAt(op, warp, same, number);
    lanes &= ~same;
  }
}

void recountBarriers(Warp &warp) {
  forEachLane(warp.block->barriersInUse, [&](unsigned number) { countLanes(warp, number, 0); });
}

void resetBarriers(Block &block) {
  for (CountingBarrier &barrier : block.barriers) barrier.hasArrivalsThatWentOn = false;
  forEachLane(block.barriersInUse, [&](unsigned number) {
    block.barriers[number].earlyLanes.clear();
    reset(block, number);
  });
}

} // namespace tilecheck::exec
