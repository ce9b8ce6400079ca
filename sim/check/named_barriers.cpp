// A barrier that counts only some warps completes with whichever come first. The simulator's own order picks one way,
// so this finds the arrivals that another schedule would count in the phase before.
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

Hazard::Wording clashAt(uint64_t barrier, uint32_t early, uint32_t displaced) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message =
        fmt::format("the schedule decides who meets at barrier {}: nothing keeps warp {} from arriving "
                    "before warp {} does, and completing it in that warp's place",
                    barrier, early, displaced);
    fault.finding.help =
        "give each group of warps its own barrier id, or let one group finish with it before the next starts";
    fault.cause = fmt::format("barrier {}", barrier);
    fault.need = "one group of warps at a time uses the barrier on " + names.lineOf(fault.access.op);
  };
}

Hazard::Wording mixedCountsAt(uint32_t barrier, uint32_t count, uint32_t otherCount) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message = fmt::format("{} waits at barrier {} for {} threads, while {} waits there for {}",
                                        names.describeThreadOfBlock(fault.access), barrier, count,
                                        names.describeThread(fault.other), otherCount);
    if (fault.other.op != fault.access.op)
      names.addNote(fault, fault.other.op, names.describeThread(fault.other) + " waits here");
    fault.finding.help = "give each group of warps its own barrier id; __syncthreads() has 0";
    fault.cause = fmt::format("barrier {}", barrier);
    fault.need = "all warps give one count to the barrier on " + names.lineOf(fault.access.op);
  };
}

uint32_t inputOf(const exec::WarpLanes &waiter, unsigned index) {
  return waiter.warp->read<uint32_t>(waiter.op->input(index), firstLane(waiter.lanes));
}

uint32_t threadCountOf(const exec::WarpLanes &waiter) {
  const uint32_t count = inputOf(waiter, 1);
  return count != 0 ? count : waiter.warp->block->warps.size() * kWarpSize;
}

ThreadOp threadOpOf(const exec::WarpLanes &waiter) {
  return check::threadOpOf(*waiter.op, *waiter.warp, firstLane(waiter.lanes));
}

/// The cluster's barrier has no operands, and a reduction's result may have taken the register of one.
bool showsOperands(const exec::WarpLanes &waiter) {
  const exec::Op &op = *waiter.op;
  return op.inputCount >= 2 && (op.outputCount == 0 || (!op.input().isRegister() && !op.input(1).isRegister()));
}

class NamedBarrierChecker final : public Checker {
public:
  explicit NamedBarrierChecker(Checkers &checkers)
      : ordering(checkers.ordering), log(checkers.log), restsOnSchedule(checkers.phasesRestOnSchedule) {}

  void clusterStarted(exec::Cluster &) override { barriers.clear(); }

  void released(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    if (object.kind != exec::SyncObject::Kind::NamedBarrier) return;
    Phases &phases = barriers[object.address];
    const Arrival arrival{&warp, lanes, ordering.now()};
    for (const Arrival &earlier : phases.previous)
      if (!phases.clash && !precedes(earlier, arrival)) phases.clash = {&warp, earlier.warp};
    restsOnSchedule |= phases.clash.has_value();
    phases.current.push_back(arrival);
  }

  void published(exec::SyncObject object) override {
    if (object.kind != exec::SyncObject::Kind::NamedBarrier) return;
    Phases &phases = barriers[object.address];
    phases.previous = std::exchange(phases.current, {});
    // A warp that completes a barrier alone takes nobody's place.
    const auto isOfFirstWarp = [&](const Arrival &each) { return each.warp == phases.previous.front().warp; };
    if (std::ranges::all_of(phases.previous, isOfFirstWarp)) phases.previous.clear();
    latest = object.address;
  }

  /// Only now is there an op to blame.
  void barrierReleased(const exec::Barrier &barrier) override {
    compareCounts(barrier.waiters);
    // Other phases of the same barrier may count only some warps.
    if (barrier.isWholeBlock) {
      const exec::WarpLanes &first = barrier.waiters.front();
      if (!showsOperands(first)) return;
      const exec::SyncObject object{exec::SyncObject::Kind::NamedBarrier,
                                    first.warp->block->rankInCluster * exec::Block::kBarrierCount + inputOf(first, 0)};
      if (!barriers.contains(object.address)) return;
      for (const exec::WarpLanes &waiter : barrier.waiters) released(*waiter.warp, waiter.lanes, object);
      published(object);
    }
    const auto clash = std::exchange(barriers[latest].clash, {});
    if (!clash) return;
    const auto own = std::ranges::find(barrier.waiters, clash->first, &exec::WarpLanes::warp);
    const exec::WarpLanes &waiter = own != barrier.waiters.end() ? *own : barrier.waiters.front();
    log.add(
        {.rule = &rules::MissingBarrier,
         .word = clashAt(latest % exec::Block::kBarrierCount, clash->first->indexInBlock, clash->second->indexInBlock),
         .culprit = threadOpOf(waiter)});
  }

private:
  struct Arrival {
    const exec::Warp *warp = nullptr;
    LaneMask lanes = 0;
    uint32_t time = 0;
  };
  struct Phases {
    std::vector<Arrival> previous, current;
    /// A warp of the current phase, and one of the previous that it may overtake.
    std::optional<std::pair<const exec::Warp *, const exec::Warp *>> clash;
  };

  void compareCounts(std::span<const exec::WarpLanes> waiters) {
    const exec::WarpLanes &first = waiters.front();
    if (!showsOperands(first)) return;
    for (const exec::WarpLanes &waiter : waiters)
      if (showsOperands(waiter) && threadCountOf(waiter) != threadCountOf(first)) {
        restsOnSchedule = true;
        return log.add({.rule = &rules::MissingBarrier,
                        .word = mixedCountsAt(inputOf(first, 0), threadCountOf(waiter), threadCountOf(first)),
                        .culprit = threadOpOf(waiter),
                        .other = threadOpOf(first)});
      }
  }

  /// A barrier counts whole warps, so any lane stands for its warp.
  bool precedes(const Arrival &earlier, const Arrival &later) const {
    if (earlier.warp == later.warp) return true;
    for (LaneMask from = earlier.lanes; from != 0; from &= from - 1)
      for (LaneMask to = later.lanes; to != 0; to &= to - 1)
        if (ordering.precedes(earlier.warp->thread(firstLane(from)), earlier.time, later.warp->thread(firstLane(to))))
          return true;
    return false;
  }

  const Ordering &ordering;
  HazardLog &log;
  bool &restsOnSchedule;
  /// By SyncObject::address, and the one that completed last.
  std::map<uint64_t, Phases> barriers;
  uint64_t latest = 0;
};

} // namespace

void watchNamedBarriers(Checkers &checkers) {
  const exec::Kernel &kernel = checkers.names.kernel;
  const auto hasCount = [&](const exec::Op &op) {
    if (op.flow != exec::Flow::Barrier || op.inputCount < 2) return false;
    const exec::Operand &count = op.input(1);
    return count.isRegister() || kernel.constants[count.offset / exec::kSlotBytes].words[0] != 0;
  };
  if (std::ranges::any_of(kernel.ops, hasCount)) checkers.add(std::make_unique<NamedBarrierChecker>(checkers));
}

} // namespace tilecheck::check
