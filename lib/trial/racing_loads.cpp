#include "racing_loads.h"

#include "tilecheck/rules/rules.h"

namespace tilecheck::analysis {

using exec::AccessKind, exec::Op, exec::Role, exec::Warp;

namespace {

constexpr uint32_t kWordBytes = 4, kSeveralThreads = UINT32_MAX;

} // namespace

const ThreadAccess *RacingLoads::loadOf(const TrialFault &fault) {
  if ((!fault.is(rules::MissingBarrier) && !fault.is(rules::GlobalRace)) || fault.access.isAsync || fault.other.isAsync)
    return nullptr;
  // A clash at a named barrier, for one, has no accesses.
  if (fault.finding.accesses.empty()) return nullptr;
  return fault.access.kind == AccessKind::Read  ? &fault.access
         : fault.other.kind == AccessKind::Read ? &fault.other
                                                : nullptr;
}

void RacingLoads::sharedAccess(const exec::WarpAccess &access) {
  Pilot::sharedAccess(access);
  const uint32_t op = access.warp->cluster->kernel.indexOf(*access.op);
  if (!(races.areWritersKnown ? races.loads : races.stores).contains(op)) return;
  auto &writers = races.writers[barriers];
  if (races.alwaysRace) loading |= access.lanes;
  forEachLane(access.lanes, [&](unsigned lane) {
    const uint32_t thread = access.warp->thread(lane);
    for (uint32_t word = access.offsets[lane] / kWordBytes; word * kWordBytes < access.offsets[lane] + access.bytes;
         ++word) {
      if (!races.areWritersKnown) {
        if (const auto [entry, isNew] = writers.try_emplace(word, thread); entry->second != thread)
          entry->second = kSeveralThreads;
      } else if (const auto writer = writers.find(word);
                 writer != writers.end() && (writer->second != thread || access.isCollective)) {
        // What one lane of a collective load reads may end up in any.
        loading |= access.isCollective || access.op->role != Role::Load ? kAllLanes : 1U << lane;
      }
    }
  });
  // Without a register to follow, the value must count as used.
  if (access.op->outputCount == 0) use(*access.op, *access.warp, loading);
}

void RacingLoads::barrierReleased(const exec::Barrier &barrier) {
  Pilot::barrierReleased(barrier);
  // One block's barrier orders nothing in a cluster.
  if (barrier.isWholeBlock && barrier.waiters.front().warp->cluster->allBlocks().size() == 1) ++barriers;
}

LaneMask RacingLoads::racingLanes(const exec::Operand &operand, const Warp &warp) {
  LaneMask lanes = 0;
  const auto &labels = provenance->labels(warp, operand);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes |= LaneMask((labels[lane].taint() & kRacing) != 0) << lane;
  return lanes;
}

void RacingLoads::use(const Op &op, const Warp &warp, LaneMask lanes) {
  if (lanes == 0) return;
  races.isValueUsed = true;
  warp.cluster->stop(exec::Stop::Cause::Trap, op, warp, firstLane(lanes), "uses a racing value");
}

void RacingLoads::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  if (races.areWritersKnown) {
    use(op, warp, racingLanes(op.guard, warp) & present);
    const bool touchesMemory = op.role == Role::Load || op.role == Role::Atomic || op.role == Role::Exchange;
    const bool hasEffect =
        op.outputCount == 0 || op.role == Role::Effect || op.flow == exec::Flow::Barrier || touchesMemory;
    for (unsigned index = 0; hasEffect && index < op.inputCount; ++index) {
      const LaneMask lanes = racingLanes(op.input(index), warp) & enabled;
      if (op.role == Role::Store && index != 0)
        storing |= lanes;
      else
        use(op, warp, lanes);
    }
  }
  Pilot::reached(op, warp, present, enabled);
}

void RacingLoads::addressed(const Op &op, const Warp &warp, LaneMask lanes, ptx::Space space,
                            const Lanes<uint64_t> &addresses, unsigned bytes) {
  // The value is followed on through local memory.
  if (space == ptx::Space::Local) storing &= ~lanes;
  forEachLane(space == ptx::Space::Global && !races.globalLoads.empty() ? lanes : 0, [&](unsigned lane) {
    const auto at = [&](uint64_t byte) {
      return races.globalLoads.lower_bound(
          {warp.cluster->rank(), warp.thread(lane), warp.cluster->kernel.indexOf(op), byte});
    };
    loading |= LaneMask(at(addresses[lane]) != at(addresses[lane] + bytes)) << lane;
  });
  if (op.role != Role::Load) use(op, warp, space == ptx::Space::Global ? loading : 0);
  Pilot::addressed(op, warp, lanes, space, addresses, bytes);
}

void RacingLoads::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  Pilot::executed(op, warp, lanes);
  use(op, warp, std::exchange(storing, 0));
  const LaneMask loaded = std::exchange(loading, 0) & lanes;
  for (const exec::Operand &output : op.outputs()) {
    auto &labels = provenance->labels(warp, output);
    forEachLane(loaded, [&](unsigned lane) { labels[lane] = labels[lane].with(kRacing); });
  }
}

} // namespace tilecheck::analysis
