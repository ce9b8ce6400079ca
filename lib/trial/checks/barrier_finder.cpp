#include "barrier_finder.h"

#include "tilecheck/exec/cluster.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {

void BarrierFinder::returned(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes) {
  returns.resize(std::max<size_t>(returns.size(), warp.thread(kWarpSize)));
  forEachLane(lanes, [&](unsigned lane) { returns[warp.thread(lane)] = &marker; });
}

std::optional<TrialFault> BarrierFinder::released(const exec::Barrier &barrier, Taint taint) {
  if (!barrier.isWholeBlock || barrier.waiters.empty()) return std::nullopt;
  const exec::WarpLanes &waiter = *std::ranges::min_element(barrier.waiters, {}, &exec::WarpLanes::op);
  const ThreadAccess first{.op = context.kernel.indexOf(*waiter.op),
                           .thread = waiter.warp->threadInBlock(firstLane(waiter.lanes)),
                           .control = taint};
  if (std::ranges::count(accused, first.op) != 0) return std::nullopt;
  std::optional<TrialFault> fault = barrier.needsOneSite ? findOtherSite(barrier, first) : std::nullopt;
  if (!fault) fault = findAbsent(barrier, first);
  if (!fault) return std::nullopt;
  accused.push_back(first.op);
  fault->need = fmt::format("every thread of a block reaches the barrier on line {}", fault->finding.place.line);
  return fault;
}

std::optional<TrialFault> BarrierFinder::findOtherSite(const exec::Barrier &barrier, const ThreadAccess &first) const {
  const exec::WarpLanes *here = nullptr, *elsewhere = nullptr;
  for (const exec::WarpLanes &one : barrier.waiters)
    for (const exec::WarpLanes &other : barrier.waiters)
      if (one.op < other.op && (here == nullptr || (one.warp == other.warp && here->warp != elsewhere->warp))) {
        here = &one;
        elsewhere = &other;
      }
  if (here == nullptr) return std::nullopt;
  const auto accessOf = [&](const exec::WarpLanes &waiter) {
    return ThreadAccess{.op = context.kernel.indexOf(*waiter.op),
                        .thread = waiter.warp->threadInBlock(firstLane(waiter.lanes)),
                        .control = first.control};
  };
  const ThreadAccess access = accessOf(*here), other = accessOf(*elsewhere);
  const bool splitsWarp = here->warp == elsewhere->warp;
  TrialFault fault = context.faultAt(
      rules::DivergentBarrier, access, other,
      fmt::format("{} waits at this barrier while {}{} waits at another", context.describeThreadOfBlock(access.thread),
                  context.describeThread(other.thread), splitsWarp ? ", of the same warp," : ""));
  fault.finding.severity = splitsWarp ? Severity::Error : Severity::Warning;
  context.chains.addNote(fault.finding, context.chainOf(other.op),
                         fmt::format("{} waits here", context.describeThread(other.thread)));
  fault.finding.help =
      "move the barrier out of the condition, or give the loop a bound that is the same for the whole block";
  fault.cause = splitsWarp ? "lanes apart" : "warps apart";
  return fault;
}

const frontend::CallChain *BarrierFinder::returnPast(uint32_t thread, uint32_t op) const {
  if (thread >= returns.size() || returns[thread] == nullptr) return nullptr;
  const frontend::CallChain &chain = context.marked.chains[returns[thread]->chain];
  const std::span<const Place> barrier = context.chainOf(op);
  const bool encloses = !chain.empty() && chain.size() <= barrier.size() &&
                        std::equal(chain.rbegin(), chain.rend() - 1, barrier.rbegin());
  return encloses ? &chain : nullptr;
}

std::optional<TrialFault> BarrierFinder::findAbsent(const exec::Barrier &barrier, const ThreadAccess &first) const {
  const uint64_t threads = context.trial.launch.shape.block.volume();
  ThreadAccess absent = first;
  const frontend::CallChain *exit = nullptr;
  uint32_t count = 0;
  for (const exec::Warp &warp : barrier.waiters.front().warp->block->warps)
    forEachLane(~warp.live, [&](unsigned lane) {
      if (warp.threadInBlock(lane) >= threads) return;
      const frontend::CallChain *own = returnPast(warp.thread(lane), first.op);
      if (count++ != 0 && (exit == nullptr || own != nullptr)) return;
      absent.thread = warp.threadInBlock(lane);
      exit = own;
    });
  if (count == 0) return std::nullopt;

  TrialFault fault = context.faultAt(rules::DivergentBarrier, first, absent,
                                     fmt::format("{} of the block's {} threads {} this barrier, {} among them", count,
                                                 threads, exit != nullptr ? "return before" : "never reach",
                                                 context.describeThreadOfBlock(absent.thread)));
  fault.finding.severity = exit != nullptr ? Severity::Note : Severity::Warning;
  if (exit != nullptr)
    context.chains.addNote(fault.finding, *exit, "they return here; today's GPUs do not wait for them");
  else
    fault.finding.help =
        "move the barrier out of the condition, or give the loop a bound that is the same for the whole block";
  fault.cause = fmt::format("thread {}", absent.thread);
  return fault;
}

} // namespace tilecheck::analysis
