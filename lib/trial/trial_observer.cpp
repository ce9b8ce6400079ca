#include "trial_observer.h"

#include "hazard_wording.h"
#include "usage_wording.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tilecheck::analysis {

using exec::Op, exec::Role, exec::Warp, frontend::Marker;

namespace {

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
    : Checkers(context.kernel, true),
      context(context),
      surroundings(std::move(surroundings)),
      bounds(context),
      barriers(context),
      reloads(context.kernel.narrowestAccess),
      lastAccesses(context.kernel.accessSites.size()),
      isRootWritten(context.views.size()) {}

void TrialObserver::clusterStarted(exec::Cluster &started) {
  Checkers::clusterStarted(started);
  running = &started;
  started.startTracing();
  context.blockIndex = started.allBlocks().front().index;
  provenance.emplace(started, surroundings.argumentTaints, surroundings.constants);
  announcedCopies.resize(started.allWarps().size());
  const auto &arrays = context.marked.arrays;
  const bool mayOverlap =
      context.views.size() > arrays.size() || std::ranges::count(arrays, true, &frontend::SharedArray::isDynamic) > 1;
  if (mayOverlap && started.allBlocks().size() == 1)
    overlaps.emplace(context.views, ordering, surroundings.usage, context.kernel.narrowestAccess);
}

void TrialObserver::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  Checkers::reached(op, warp, present, enabled);
  takeNewHazards();
  provenance->reached(op, warp, present);
}

void TrialObserver::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  Checkers::executed(op, warp, lanes);
  provenance->executed(op, warp, lanes);
  hasSplitExchange |= op.flow == exec::Flow::Converge && op.outputCount != 0 && lanes != warp.participants;
}

void TrialObserver::addressed(const Op &op, const Warp &warp, LaneMask lanes, ptx::Space space,
                              const Lanes<uint64_t> &addresses, unsigned bytes) {
  Checkers::addressed(op, warp, lanes, space, addresses, bytes);
  takeNewHazards();
  provenance->addressed(op, warp, lanes, space, addresses, bytes);
  if (space != ptx::Space::Global) return;
  const std::optional<uint32_t> chain = context.chainIndexOf(context.kernel.indexOf(op));
  const frontend::LoadKind kind = chain ? context.marked.loadKinds[*chain] : frontend::LoadKind::Integer;
  const unsigned elementBytes =
      std::clamp(op.outputCount != 0 ? bytes / op.outputCount : bytes, 1U, op.outputCount != 0 ? 8U : 4U);
  forEachLane(lanes, [&](unsigned lane) { surroundings.memory.touch(addresses[lane], bytes, elementBytes, kind); });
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
  case Marker::Kind::Member: bounds.bound(mark, warp, lanes, warp.lanes<uint64_t>(op.input())); break;
  case Marker::Kind::TileCopy: announcedCopies[warp.index] = mark.chain; break;
  case Marker::Kind::Return: barriers.returned(mark, warp, lanes); break;
  }
}

void TrialObserver::makeView(ViewId view, const Op &op, const Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    Label &label = provenance->labels(warp, op.output())[lane];
    const uint64_t address = warp.read<uint64_t>(op.output(), lane) - exec::kSharedWindow;
    // A pointer that is chosen from shared and other memory may be the other.
    if (address >= exec::kWindowBytes) return;
    if (!context.views.source(view).array)
      context.views.noteMade(view, label.view(), int32_t(address - context.kernel.sharedBase), label.taint());
    label = {label.taint(), view};
  });
}

TracedAccess TrialObserver::trace(const exec::WarpAccess &raw) {
  const Op &op = *raw.op;
  const Warp &warp = *raw.warp;
  TracedAccess traced{raw};
  const Lanes<Label> &address = provenance->labels(warp, op.input());
  const bool spansBlocks = running->allBlocks().size() > 1;
  const uint32_t index = context.kernel.indexOf(op);
  // Plain PTX has no markers, and its views are its symbols.
  const auto symbol = ViewId(context.kernel.info[index].symbol.value_or(kNoView));
  forEachLane(raw.lanes | raw.strayLanes | raw.misalignedLanes, [&](unsigned lane) {
    const uint32_t offset =
        spansBlocks && hasLane(raw.lanes, lane) ? raw.offsets[lane] % running->sharedStride() : raw.offsets[lane];
    // The lanes of a bulk copy stand for its pieces, which one thread has asked for.
    const unsigned owner = raw.issuer.value_or(lane);
    const ThreadAccess access{index,
                              warp.threadInBlock(owner),
                              int32_t(offset),
                              context.marked.function != nullptr ? address[owner].view() : symbol,
                              address[owner].taint(),
                              provenance->control(op, warp, owner)};
    if (access.view != kNoView) context.views.noteAccess(access.view, access.offset, raw.bytes);
    addressTaint |= access.address;
    traced.lanes[lane] = access;
  });
  if (overlaps && op.role == Role::Store) {
    const auto isFixed = [&](const exec::Operand &value) {
      return provenance->labels(warp, value)[firstLane(raw.lanes)].taint() == 0;
    };
    traced.isConstantFill = storesOneValue(raw) && std::ranges::all_of(op.inputs().subspan(1), isFixed);
  }
  return traced;
}

void TrialObserver::checkBounds(const TracedAccess &traced) {
  std::optional<TrialFault> fault = bounds.access(traced);
  if (!fault) return;
  if (!surroundings.endsBlock(*fault)) return faults.push_back(std::move(*fault));
  broken = std::move(fault);
  running->stop(exec::Stop::Cause::Trap, *traced.raw.op, *traced.raw.warp, broken->access.thread % kWarpSize,
                "broke an assumption");
}

void TrialObserver::sharedAccess(const exec::WarpAccess &raw) {
  if (raw.wasIssued && raw.lanes != 0) doubleWrites.write(raw);
  if (raw.timing == exec::Timing::Completed || raw.op->inputCount == 0) return Checkers::sharedAccess(raw);
  const TracedAccess traced = trace(raw);
  checkBounds(traced);
  std::vector<Lanes<ThreadAccess>> &last = lastAccesses[raw.op->accessSite];
  last.resize(running->allWarps().size());
  forEachLane(raw.lanes, [&](unsigned lane) { last[raw.warp->index][raw.issuer.value_or(lane)] = traced.lanes[lane]; });
  Checkers::sharedAccess(raw);
  takeNewHazards();
  if (raw.lanes == 0) return;

  const ThreadAccess &first = traced.lanes[firstLane(raw.lanes)];
  const bool writes = raw.kind == exec::AccessKind::Write;
  if (const ViewId root = context.views.rootOf(first.view, first.offset); writes && root != kNoView)
    isRootWritten[root] = true;
  if (writes) provenance->skippableWrites |= first.address & (kLoaded | kArgument);
  if (writes && raw.op->role != Role::Store) provenance->copiedIn(raw);
  if (writes && !raw.wasIssued) doubleWrites.write(raw);
  sampler.access(traced);
  if (overlaps) overlaps->access(traced);
  const std::optional<uint32_t> announced = std::exchange(announcedCopies[raw.warp->index], std::nullopt);
  if (running->allBlocks().size() == 1)
    reloads.access(traced, writes && announced && announced == context.chainIndexOf(first.op));
}

void TrialObserver::barrierReleased(const exec::Barrier &barrier) {
  Checkers::barrierReleased(barrier);
  Taint taint = provenance->skippableBarriers;
  for (const auto &[warp, lanes, op] : barrier.waiters) taint |= provenance->control(*op, *warp, firstLane(lanes));
  if (std::optional<TrialFault> fault = barriers.released(barrier, taint)) faults.push_back(std::move(*fault));
  if (!barrier.isWholeBlock) return;
  provenance->barrierReleased();
  doubleWrites.barrierReleased();
  lastBarrier = context.kernel.indexOf(*barrier.waiters.front().op);
}

ThreadAccess TrialObserver::recall(const check::Event &event, int64_t byte) const {
  const Warp &warp = running->allWarps()[event.thread / kWarpSize];
  const std::vector<Lanes<ThreadAccess>> &last = lastAccesses[context.kernel.ops[event.op].accessSite];
  ThreadAccess access = last.empty() ? ThreadAccess{} : last[warp.index][event.thread % kWarpSize];
  access.op = event.op;
  access.thread = warp.threadInBlock(event.thread % kWarpSize);
  access.offset = int32_t(byte % running->sharedStride());
  return access;
}

void TrialObserver::takeHazards() {
  const std::vector<check::Hazard> hazards = log.hazards();
  for (const check::Hazard &hazard : std::span(hazards).subspan(std::exchange(hazardsTaken, hazards.size()))) {
    if (hazard.rule == &rules::MissingBarrier || hazard.rule == &rules::AsyncHazard) {
      ThreadAccess access = recall(hazard.event, hazard.byte);
      access.control |= provenance->skippableBarriers;
      faults.push_back(describeRace(context, hazard, access, recall(*hazard.other, hazard.byte)));
      if (hazard.rule == &rules::MissingBarrier) faults.back().cause = std::to_string(lastBarrier);
    } else if (hazard.rule == &rules::UninitializedRead) {
      const Warp &warp = running->allWarps()[hazard.event.thread / kWarpSize];
      ThreadAccess load = recall(*hazard.other, hazard.byte);
      load.control |= provenance->skippableWrites |
                      provenance->control(context.kernel.ops[hazard.event.op], warp, hazard.event.thread % kWarpSize);
      TrialFault &fault = faults.emplace_back(describeUnwritten(context, hazard, load));
      // If the block writes nothing to the array, no index would have done.
      fault.isInevitable = fault.root != kNoView && !isRootWritten[fault.root] &&
                           (load.control & (kLoaded | kArgument)) == 0 && !context.trial.launch.isBlockMadeUp;
    }
  }
}

std::vector<TrialFault> TrialObserver::takeFaults() {
  for (TrialFault &fault : faults) bounds.complete(fault);
  if (overlaps)
    for (const auto &[views, overlap] : overlaps->overlaps())
      if (!context.views[views.first].varies && !context.views[views.second].varies)
        faults.push_back(describeOverlap(context, overlap));
  return std::move(faults);
}

std::vector<TrialFault> TrialObserver::bankConflicts() const {
  std::vector<TrialFault> conflicts;
  std::map<ViewId, BankSampler::Advice> advice;
  for (const BankSampler::Conflict &conflict : sampler.conflicts()) {
    const ViewId view = conflict.access.view;
    if (!advice.contains(view)) advice[view] = sampler.advise(conflict, context.views);
    conflicts.push_back(describeConflict(context, conflict, advice[view]));
  }
  return conflicts;
}

std::set<uint32_t> TrialObserver::accessOps() const {
  std::set<uint32_t> ops;
  for (size_t site = 0; site < lastAccesses.size(); ++site)
    if (!lastAccesses[site].empty()) ops.insert(context.kernel.accessSites[site]);
  return ops;
}

} // namespace tilecheck::analysis
