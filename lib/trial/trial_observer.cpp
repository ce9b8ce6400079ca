#include "trial_observer.h"

#include "repairs.h"
#include "tilecheck/exec/mbarrier_counts.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tilecheck::analysis {

using exec::Op, exec::Role, exec::Warp, frontend::Marker;

namespace {

/// A shared address past this names a block of the cluster.
constexpr uint64_t kBlockWindowBytes = 1 << 24;

bool storesOneValue(const exec::WarpAccess &access) {
  bool isSame = access.values != nullptr && access.lanes != 0;
  forEachLane(isSame ? access.lanes : 0, [&](unsigned lane) {
    isSame &= std::memcmp(access.values + lane * access.bytes, access.values + firstLane(access.lanes) * access.bytes,
                          access.bytes) == 0;
  });
  return isSame;
}

} // namespace

TrialObserver::TrialObserver(TrialContext &context, Surroundings surroundings)
    : Checkers(context, {&surroundings.usage, context.marked.function != nullptr}),
      context(context),
      surroundings(surroundings),
      subscripts(context, log),
      absentThreads(context, log),
      reloads(context.kernel.narrowestAccess),
      lastAccesses(context.kernel.accessSites.size()),
      hasRunInBounds(context.kernel.accessSites.size()),
      isRootWritten(context.views.size()) {
  if (surroundings.global != nullptr) globalHistory = &surroundings.global->history;
}

void TrialObserver::clusterStarted(exec::Cluster &started) {
  Checkers::clusterStarted(started);
  started.startTracing();
  provenance.emplace(started, surroundings.argumentTaints, surroundings.constants);
  announcedCopies.resize(started.allWarps().size());
}

void TrialObserver::clusterFinished(const exec::Cluster &finished) {
  Checkers::clusterFinished(finished);
  for (const uint32_t mbarrier : mbarriers) {
    const exec::MbarrierCounts counts = exec::countsOfMbarrier(finished, mbarrier);
    endsAtRest &= counts.arrivals == 0 && counts.awaitedBytes == 0;
  }
  takeNewHazards();
}

void TrialObserver::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  Checkers::reached(op, warp, present, enabled);
  takeNewHazards();
  provenance->reached(op, warp, present);
}

void TrialObserver::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  Checkers::executed(op, warp, lanes);
  provenance->executed(op, warp, lanes);
  if (op.role == Role::Effect) surroundings.memory.tensorMaps->countBytes(*cluster);
  if (surroundings.sampler != nullptr && (op.role == Role::Effect || op.flow == exec::Flow::Barrier))
    surroundings.sampler->separate(warp);
  hasSplitExchange |= op.flow == exec::Flow::Converge && op.outputCount != 0 && lanes != warp.participants;
}

void TrialObserver::addressed(const Op &op, const Warp &warp, LaneMask lanes, ptx::Space space,
                              const Lanes<uint64_t> &addresses, unsigned bytes) {
  Checkers::addressed(op, warp, lanes, space, addresses, bytes);
  takeNewHazards();
  provenance->addressed(op, warp, lanes, space, addresses, bytes);
  if (space != ptx::Space::Global) return;
  if (surroundings.global != nullptr && lanes != 0) noteGlobalAccess(op, warp, lanes, addresses, bytes);
  const std::optional<uint32_t> chain = context.chainIndexOf(context.kernel.indexOf(op));
  const frontend::LoadKind kind = chain ? context.marked.loadKinds[*chain] : frontend::LoadKind::Integer;
  const unsigned elementBytes =
      std::clamp(op.outputCount != 0 ? bytes / op.outputCount : bytes, 1U, op.outputCount != 0 ? 8U : 4U);
  forEachLane(lanes, [&](unsigned lane) { surroundings.memory.touch(addresses[lane], bytes, elementBytes, kind); });
}

void TrialObserver::noteGlobalAccess(const Op &op, const Warp &warp, LaneMask lanes, const Lanes<uint64_t> &addresses,
                                     unsigned bytes) {
  Lanes<ThreadAccess> taints;
  const Lanes<Label> &address = provenance->labels(warp, op.input());
  forEachLane(lanes, [&](unsigned lane) {
    taints[lane].address = address[lane].taint();
    taints[lane].control = provenance->control(op, warp, lane);
  });
  surroundings.global->access(op, warp, lanes, addresses, bytes, taints, log);
}

void TrialObserver::marker(uint32_t id, const Op &op, const Warp &warp, LaneMask lanes) {
  if (id == frontend::kGridValue) {
    forEachLane(lanes, [&](unsigned lane) { provenance->labels(warp, op.output())[lane] = kGrid; });
    return;
  }
  if (op.outputCount != 0) return makeView(id, op, warp, lanes);
  const Marker &mark = context.marked.markers[id];
  switch (mark.kind) {
  case Marker::Kind::Index:
  case Marker::Kind::Overrun:
  case Marker::Kind::Member:
    subscripts.bound(mark, warp, lanes, warp.lanes<uint64_t>(op.input()),
                     [&](unsigned lane) { return provenance->labels(warp, op.input())[lane].taint(); });
    break;
  case Marker::Kind::Offset:
    if (surroundings.global != nullptr) GlobalAccesses::checkOffset(mark, op, warp, lanes, log);
    takeNewHazards();
    break;
  case Marker::Kind::TileCopy: announcedCopies[warp.index] = mark.chain; break;
  case Marker::Kind::Return: absentThreads.returned(mark, warp, lanes); break;
  }
}

void TrialObserver::makeView(ViewId view, const Op &op, const Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    Label &label = provenance->labels(warp, op.output())[lane];
    const uint64_t address = warp.read<uint64_t>(op.output(), lane) - exec::kSharedWindow;
    // A pointer that is chosen from shared and other memory may be the other. One into another block of the cluster is
    // the view that it was mapped from.
    if (address >= exec::kWindowBytes || (cluster->allBlocks().size() > 1 && address >= kBlockWindowBytes)) return;
    if (!context.views.source(view).array)
      context.views.noteMade(view, label.view(), int32_t(address - context.kernel.sharedBase), label.taint());
    label = {label.taint(), view};
  });
}

TracedAccess TrialObserver::traceLabels(const exec::WarpAccess &raw) {
  const Op &op = *raw.op;
  const Warp &warp = *raw.warp;
  TracedAccess traced = trace(raw);
  const Lanes<Label> &address = provenance->labels(warp, op.input());
  std::vector<Lanes<ThreadAccess>> &last = lastAccesses[op.accessSite];
  last.resize(cluster->allWarps().size());
  forEachLane(raw.lanes | raw.strayLanes, [&](unsigned lane) {
    // The lanes of a bulk copy stand for its pieces, which one thread has asked for.
    const unsigned owner = raw.issuer.value_or(lane);
    ThreadAccess &access = traced.lanes[lane];
    // Plain PTX has no markers, and its views are its symbols.
    if (context.marked.function != nullptr) access.view = address[owner].view();
    access.address = address[owner].taint();
    access.control = provenance->control(op, warp, owner);
    addressTaint |= access.address;
    last[warp.index][owner] = access;
  });
  if (op.role == Role::Store && context.views.mayOverlap()) {
    const auto isFixed = [&](const exec::Operand &value) {
      return provenance->labels(warp, value)[firstLane(raw.lanes)].taint() == 0;
    };
    traced.isConstantFill = storesOneValue(raw) && std::ranges::all_of(op.inputs().subspan(1), isFixed);
  }
  return traced;
}

LaneMask TrialObserver::checkRanges(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  takeNewHazards();
  const bool holdSubscripts = subscripts.holds(traced);
  const LaneMask faulty = checkBounds(traced);
  std::vector<LaneMask> &inBounds = hasRunInBounds[raw.op->accessSite];
  inBounds.resize(cluster->allWarps().size());
  if (holdSubscripts && (faulty | raw.strayLanes) == 0) inBounds[raw.warp->index] |= raw.lanes;

  while (hazardsTaken < log.hazards().size()) {
    const check::Hazard &hazard = log.hazards()[hazardsTaken++];
    ThreadAccess access = recall(hazard.culprit, hazard);
    TrialFault fault = hazard.describe(access, access, context);
    // An index that a loop has carried out of range depends on the loop's bound.
    if (hasLane(inBounds[raw.warp->index], access.thread % kWarpSize)) fault.access.address |= access.control & ~kGrid;
    fault.isInevitable |=
        fault.exceedsLaunch && context.shape.dynamicSharedBytes == 0 && !context.trial.launch.areDynamicBytesMadeUp;
    fault.growsWithBlock = (access.address & kGrid) != 0 && context.blockIndex != Dim3{0, 0, 0};
    if (fault.growsWithBlock && fault.is(rules::OutOfTile))
      fault.finding.help = "the index grows with blockIdx, but each block has its own tile: index it from threadIdx";
    faults.push_back(std::move(fault));
  }
  return faulty;
}

void TrialObserver::sharedAccess(const exec::WarpAccess &raw) {
  surroundings.memory.tensorMaps->sharedAccess(raw);
  if (raw.op->role == Role::Effect && raw.kind == exec::AccessKind::Atomic && !raw.issuer)
    forEachLane(raw.lanes, [&](unsigned lane) { mbarriers.insert(raw.offsets[lane]); });
  // When a copy lands, the registers of its address may hold something else.
  if (raw.wasIssued || raw.timing == exec::Timing::Completed || raw.op->inputCount == 0)
    return Checkers::sharedAccess(raw);
  const TracedAccess traced = traceLabels(raw);
  checkOrder(traced, checkRanges(traced));
  takeNewHazards();
  if (raw.lanes == 0) return;

  const ThreadAccess &first = traced.lanes[firstLane(raw.lanes)];
  const bool writes = raw.kind == exec::AccessKind::Write;
  if (const ViewId root = context.views.rootOf(first.view, first.offset); writes && root != kNoView)
    isRootWritten[root] = true;
  if (writes) provenance->skippableWrites |= first.address & (kLoaded | kArgument);
  if (writes && raw.op->role != Role::Store) provenance->copiedIn(raw);
  if (surroundings.sampler != nullptr) surroundings.sampler->access(traced);
  const std::optional<uint32_t> announced = std::exchange(announcedCopies[raw.warp->index], std::nullopt);
  if (cluster->allBlocks().size() == 1)
    reloads.access(traced, writes && announced && announced == context.chainIndexOf(first.op));
}

void TrialObserver::barrierReleased(const exec::Barrier &barrier) {
  barrierTaint = provenance->skippableBarriers;
  for (const auto &[warp, lanes, op] : barrier.waiters)
    barrierTaint |= provenance->control(*op, *warp, firstLane(lanes));
  Checkers::barrierReleased(barrier);
  absentThreads.released(barrier);
  takeNewHazards();
  if (barrier.isWholeBlock) provenance->barrierReleased();
}

Taint TrialObserver::controlOf(const check::ThreadOp &thread) {
  return provenance->control(context.kernel.ops[thread.op], cluster->allWarps()[thread.thread / kWarpSize],
                             thread.thread % kWarpSize);
}

ThreadAccess TrialObserver::recall(const check::ThreadOp &thread, const check::Hazard &hazard) {
  ThreadAccess access = accessOf(thread, hazard);
  const Op &op = context.kernel.ops[thread.op];
  const uint32_t warp = thread.thread / kWarpSize, lane = thread.thread % kWarpSize;
  if (hazard.rule == &rules::GlobalRace || hazard.rule == &rules::InvalidGlobalAccess) {
    // A copy's source has no taints of its own.
    const auto done = surroundings.global->work.find(thread.op);
    const bool isKnown = done != surroundings.global->work.end();
    access.address = isKnown ? done->second.address : kLoaded;
    access.control = isKnown ? done->second.control : kLoaded;
  } else if (hazard.rule == &rules::IndexOverflow) {
    access.address = provenance->labels(cluster->allWarps()[warp], op.input())[lane].taint();
    access.control = controlOf(thread);
  } else if (const std::vector<Lanes<ThreadAccess>> &last = lastAccesses[op.accessSite]; !last.empty()) {
    access.view = last[warp][lane].view;
    access.address = last[warp][lane].address;
    access.control = last[warp][lane].control;
  } else if (op.flow == exec::Flow::Barrier) {
    access.control = barrierTaint;
  } else if (hazard.use || op.inputCount == 0) {
    // It lies in the past, and any branch since the start may have decided who was there.
    access.control = provenance->allBranches;
  } else {
    access.control =
        controlOf(thread) | provenance->labels(cluster->allWarps()[warp], op.inputs().back())[lane].taint();
  }
  return access;
}

void TrialObserver::takeHazards() {
  for (const check::Hazard &hazard : log.hazards().subspan(std::exchange(hazardsTaken, log.hazards().size()))) {
    ThreadAccess access = recall(hazard.culprit, hazard);
    // Two threads may be unordered because a barrier was skipped, and a value undefined because a write was.
    if (hazard.other) access.control |= provenance->skippableBarriers;
    if (hazard.use) access.control |= provenance->skippableWrites | controlOf(*hazard.use);
    TrialFault &fault =
        faults.emplace_back(hazard.describe(access, hazard.other ? recall(*hazard.other, hazard) : access, context));
    // If the block writes nothing to the array, no index would have done.
    if (fault.is(rules::UninitializedRead))
      fault.isInevitable = fault.root != kNoView && !isRootWritten[fault.root] &&
                           (access.control & (kLoaded | kArgument)) == 0 && !context.trial.launch.isBlockMadeUp;
  }
}

std::vector<TrialFault> TrialObserver::takeFaults() {
  for (TrialFault &fault : faults) {
    fault.number = &fault - faults.data();
    addRepair(fault, *this);
  }
  return std::move(faults);
}

std::set<uint32_t> TrialObserver::accessOps() const {
  std::set<uint32_t> ops;
  for (size_t site = 0; site < lastAccesses.size(); ++site)
    if (!lastAccesses[site].empty()) ops.insert(context.kernel.accessSites[site]);
  return ops;
}

} // namespace tilecheck::analysis
