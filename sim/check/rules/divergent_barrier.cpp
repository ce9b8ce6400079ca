// Threads that meet at different barriers. Those that skip one are told from an early return only by the source, in
// lib/trial/checks/absent_threads.cpp.
#include "tilecheck/check/checkers.h"
#include "tilecheck/check/stops.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::rules {

const Rule DivergentBarrier{
    .id = "divergent-barrier",
    .summary = "The threads of a block do not all reach the same barrier.",
    .why = "The behaviour is undefined: the block may hang, or go on before its data is ready.",
    .bad = "__shared__ float tile[64];\n"
           "tile[threadIdx.x] = in[threadIdx.x];\n"
           "if (threadIdx.x % 2 == 0) {\n"
           "  __syncthreads();\n"
           "  out[threadIdx.x] = tile[threadIdx.x + 1];\n"
           "}\n"
           "__syncthreads();",
    .good = "__shared__ float tile[64];\n"
            "tile[threadIdx.x] = in[threadIdx.x];\n"
            "__syncthreads();\n"
            "if (threadIdx.x % 2 == 0) out[threadIdx.x] = tile[threadIdx.x + 1];",
    .limits = "In PTX, skipping the last barrier looks like an early return, which the hardware allows.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeMeeting(Fault &fault, const Names &names, std::string_view here, std::string_view elsewhere) {
  const std::string other = names.describeThread(fault.other);
  const bool splitsWarp = fault.access.sharesWarpWith(fault.other);
  fault.finding.message =
      fmt::format("{} waits at this barrier{} while {}{} waits at {}", names.describeThreadOfBlock(fault.access), here,
                  other, splitsWarp ? ", of the same warp," : "", elsewhere);
  if (fault.other.op != fault.access.op) names.addNote(fault, fault.other.op, other + " waits here");
  fault.cause = splitsWarp ? "lanes apart" : "warps apart";
  adviseOnDivergence(fault, names);
}

void describeOtherSite(Fault &fault, const Hazard &, const Names &names) {
  describeMeeting(fault, names, "", "the one on " + describeLine(names.placeOf(fault.other.op), fault.finding.place));
}

void describeOtherTrip(Fault &fault, const Hazard &, const Names &names) {
  describeMeeting(fault, names, " on one trip of the loop,", "it on another");
}

/// Where all threads must come from one instruction, they must also come on one trip of each loop around it.
class BarrierChecker final : public Checker {
public:
  explicit BarrierChecker(Checkers &checkers) : checkers(checkers), kernel(checkers.names.kernel) {
    if (!checkers.trial.followsSource) return;
    for (const exec::Op &latch : kernel.ops)
      if (latch.loopCost != 0 &&
          std::ranges::count(&kernel.ops[latch.target], &latch, exec::Flow::Barrier, &exec::Op::flow) != 0)
        loops.push_back({&kernel.ops[latch.target], &latch});
  }

  void clusterStarted(exec::Cluster &cluster) override {
    for (Loop &loop : loops) loop.trips.assign(cluster.allWarps().size(), {});
  }

  void reached(const exec::Op &latch, const exec::Warp &warp, LaneMask, LaneMask taken) override {
    for (Loop &loop : loops) {
      // A loop inside this one starts anew.
      if (loop.latch > &latch || loop.first < &kernel.ops[latch.target]) continue;
      Lanes<uint32_t> &trips = loop.trips[warp.index];
      forEachLane(taken, [&](unsigned lane) { trips[lane] = loop.latch == &latch ? trips[lane] + 1 : 0; });
    }
  }

  void barrierReleased(const exec::Barrier &barrier) override {
    const exec::Op *first = barrier.waiters.front().op;
    if (barrier.needsOneSite) {
      if (std::ranges::all_of(barrier.waiters, [&](const exec::WarpLanes &each) { return each.op == first; }))
        checkTrips(barrier.waiters);
      else
        checkSites(barrier.waiters);
    }
    if (!barrier.isWholeBlock) return;
    for (Loop &loop : loops)
      for (const exec::WarpLanes &waiter : barrier.waiters) loop.trips[waiter.warp->index] = {};
  }

private:
  struct Loop {
    const exec::Op *first = nullptr, *latch = nullptr;
    /// For each warp, how often each lane has gone round since the block's last barrier.
    std::vector<Lanes<uint32_t>> trips;
  };

  /// The compiler may copy a barrier of the source, when it peels or unrolls a loop.
  bool areOneSite(uint32_t one, uint32_t other) {
    if (checkers.trial.followsSource) return false;
    const auto [entry, isNew] = copies.try_emplace({one, other});
    if (isNew) entry->second = std::ranges::equal(checkers.names.chainOf(one), checkers.names.chainOf(other));
    return entry->second;
  }

  void checkSites(std::span<const exec::WarpLanes> waiters) {
    std::optional<Hazard> worst;
    for (const exec::WarpLanes &one : waiters)
      for (const exec::WarpLanes &other : waiters) {
        const Severity severity = one.warp == other.warp ? Severity::Error : Severity::Warning;
        if (one.op >= other.op || (worst && severity <= worst->severity) ||
            areOneSite(kernel.indexOf(*one.op), kernel.indexOf(*other.op)))
          continue;
        worst = {.rule = &rules::DivergentBarrier,
                 .word = describeOtherSite,
                 .severity = severity,
                 .culprit = threadOpOf(*one.op, *one.warp, firstLane(one.lanes)),
                 .other = threadOpOf(*other.op, *other.warp, firstLane(other.lanes))};
      }
    if (worst) checkers.log.add(*worst);
  }

  void checkTrips(std::span<const exec::WarpLanes> waiters) {
    const auto &[warp, lanes, op] = waiters.front();
    for (const Loop &loop : loops) {
      if (op < loop.first || op > loop.latch) continue;
      const uint32_t expected = loop.trips[warp->index][firstLane(lanes)];
      for (const exec::WarpLanes &other : waiters)
        forEachLane(other.lanes, [&](unsigned lane) {
          // Today's GPUs count arrivals and not trips, so this is undefined and yet works.
          if (loop.trips[other.warp->index][lane] != expected)
            checkers.log.add({.rule = &rules::DivergentBarrier,
                              .word = describeOtherTrip,
                              .severity = Severity::Warning,
                              .culprit = threadOpOf(*op, *warp, firstLane(lanes)),
                              .other = threadOpOf(*op, *other.warp, lane)});
        });
    }
  }

  Checkers &checkers;
  const exec::Kernel &kernel;
  /// Those that hold a barrier.
  std::vector<Loop> loops;
  std::map<std::pair<uint32_t, uint32_t>, bool> copies;
};

} // namespace

void adviseOnDivergence(Fault &fault, const Names &names) {
  fault.finding.help =
      "move the barrier out of the condition, or give the loop a bound that is the same for the whole block";
  fault.need = "every thread of a block reaches the barrier on " + names.lineOf(fault.access.op);
}

Fault describeDeadlock(const exec::Stop &stop, const Names &names) {
  const ThreadAccess waiter = threadOf(stop, names);
  Fault fault = names.faultAt(
      rules::DivergentBarrier, waiter, waiter,
      fmt::format("block {} deadlocks: no thread can go on", describePosition(stop.blockIndex, names.shape.grid)));
  for (const auto &[op, standing] : stop.standings) names.addNote(fault, op, standing);
  fault.finding.help = "make every thread that a barrier counts arrive at it";
  return fault;
}

void watchBarriers(Checkers &checkers) {
  checkers.add(std::make_unique<BarrierChecker>(checkers), {.loops = checkers.trial.followsSource});
}

} // namespace tilecheck::check
