#include "absent_threads.h"

#include "tilecheck/check/stops.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

check::Hazard::Wording absenceOf(uint32_t count, const frontend::CallChain *exit) {
  return [=](check::Fault &fault, const check::Hazard &, const check::Names &names) {
    fault.finding.message =
        fmt::format("{} of the block's {} threads {} this barrier, {} among them", count, names.shape.block.volume(),
                    exit != nullptr ? "return before" : "never reach", names.describeThreadOfBlock(fault.other));
    fault.cause = fmt::format("thread {}", fault.other.thread);
    check::adviseOnDivergence(fault, names);
    if (exit == nullptr) return;
    fault.finding.help.clear();
    names.chains.addNote(fault.finding, *exit, "they return here; today's GPUs do not wait for them");
  };
}

} // namespace

void AbsentThreadChecker::returned(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes) {
  returns.resize(std::max<size_t>(returns.size(), warp.thread(kWarpSize)));
  forEachLane(lanes, [&](unsigned lane) { returns[warp.thread(lane)] = &marker; });
}

const frontend::CallChain *AbsentThreadChecker::returnPast(uint32_t thread, uint32_t op) const {
  if (thread >= returns.size() || returns[thread] == nullptr) return nullptr;
  const frontend::CallChain &chain = context.marked.chains[returns[thread]->chain];
  const std::span<const Place> barrier = context.chainOf(op);
  const bool encloses = !chain.empty() && chain.size() <= barrier.size() &&
                        std::equal(chain.rbegin(), chain.rend() - 1, barrier.rbegin());
  return encloses ? &chain : nullptr;
}

void AbsentThreadChecker::released(const exec::Barrier &barrier) {
  const auto [lowest, highest] = std::ranges::minmax(barrier.waiters, {}, &exec::WarpLanes::op);
  // Threads at another barrier are the graver fault.
  if (!barrier.isWholeBlock || (barrier.needsOneSite && lowest.op != highest.op)) return;
  const check::ThreadOp waiter = check::threadOpOf(*lowest.op, *lowest.warp, firstLane(lowest.lanes));
  check::ThreadOp absent = waiter;
  const frontend::CallChain *exit = nullptr;
  uint32_t count = 0;
  for (const exec::Warp &warp : lowest.warp->block->warps)
    forEachLane(~warp.live, [&](unsigned lane) {
      if (warp.threadInBlock(lane) >= context.shape.block.volume()) return;
      const frontend::CallChain *own = returnPast(warp.thread(lane), waiter.op);
      if (count++ != 0 && (exit == nullptr || own != nullptr)) return;
      absent.thread = warp.thread(lane);
      exit = own;
    });
  if (count != 0)
    log.add({.rule = &rules::DivergentBarrier,
             .word = absenceOf(count, exit),
             .severity = exit != nullptr ? Severity::Note : Severity::Warning,
             .culprit = waiter,
             .other = absent});
}

} // namespace tilecheck::analysis
