#include "pilot.h"

#include "faults.h"

#include <llvm/ADT/Hashing.h>

namespace tilecheck::analysis {

using exec::Flow, exec::Op, exec::Warp;

namespace {

/// A loop is left alone until it has shown how its trips meet, and a spin until the other warps have had their turns.
constexpr uint32_t kLeastTrips = 3, kLeastPolls = 64, kMostPolls = 512;
/// Once a loop is cut, what a warp waits for may never come.
constexpr uint32_t kPollsAfterCut = 16;
constexpr uint32_t kNone = LoopNest::kNone;

LaneMask takenLanes(const Op &branch, const Warp &warp) { return warp.predicate(branch.guard) ^ branch.guardFlip; }

void force(const Op &branch, const Warp &warp, LaneMask lanes, bool isTaken) {
  LaneMask &guard = warp.predicate(branch.guard);
  guard = (guard & ~lanes) | ((isTaken ? ~branch.guardFlip : branch.guardFlip) & lanes);
}

} // namespace

Pilot::Pilot(TrialContext &context, Surroundings surroundings, Course course)
    : TrialObserver(context, surroundings),
      kernel(context.kernel),
      course(course),
      nest(course.nest),
      madeUp(context.trial.madeUp()),
      isBlockMadeUp(context.trial.launch.isBlockMadeUp),
      loops(nest.loops.size()),
      work(kernel.ops.size()) {}

void Pilot::clusterStarted(exec::Cluster &started) {
  TrialObserver::clusterStarted(started);
  warps.assign(started.allWarps().size(), {.visits = std::vector<Visit>(loops.size())});
}

void Pilot::startTrip(uint32_t loop, WarpState &state) {
  Visit &visit = state.visits[loop];
  visit = visit.isComingBack ? Visit{visit.trip + 1, visit.startedAt} : Visit{0, state.instructions};
}

void Pilot::noteTest(uint32_t loop, const Op &op, const Warp &warp, LaneMask lanes) {
  LoopState &state = loops[loop];
  forEachLane(state.isSpread ? 0 : lanes, [&](unsigned lane) {
    if (!state.firstTest) {
      state.firstTest.emplace();
      for (const exec::Operand &input : op.inputs()) state.firstTest->push_back(warp.readBits(input, lane));
    }
    for (unsigned index = 0; index < op.inputCount; ++index)
      state.isSpread |= warp.readBits(op.input(index), lane) != (*state.firstTest)[index];
  });
}

bool Pilot::mustEnd(uint32_t loop, const Warp &warp, Taint taint) {
  const WarpState &state = warps[warp.index];
  const Visit &visit = state.visits[loop];
  // What would change made-up memory is in another block.
  if (nest.loops[loop].pollsOutside && !loops[loop].reachesShared && (taint & kLoaded) != 0 &&
      visit.trip >= kLeastPolls)
    return true;
  // Such a wait ends, or else the block deadlocks; which is the program's fault unless something made up led there.
  if (nest.loops[loop].pollsMbarrier)
    return faultsBeforeCut != SIZE_MAX ? visit.trip >= kPollsAfterCut
                                       : visit.trip >= kMostPolls && (isBlockMadeUp || (branchTaint() & kLoaded) != 0);
  uint32_t &lastTrip = loops[loop].lastTrip;
  if (lastTrip == UINT32_MAX && visit.trip >= kLeastTrips &&
      (state.instructions - visit.startedAt) * warps.size() > course.allowance) {
    // All warps leave on one trip, so that they still meet at the barriers.
    lastTrip = 0;
    for (const WarpState &other : warps) lastTrip = std::max(lastTrip, other.visits[loop].trip + 1);
    course.allowance /= 2;
  }
  return visit.trip >= lastTrip;
}

void Pilot::steer(uint32_t index, const Warp &warp, LaneMask present) {
  const Op &branch = kernel.ops[index];
  auto &labels = provenance->labels(warp, branch.guard);
  Taint taint = 0;
  forEachLane(present, [&](unsigned lane) { taint |= labels[lane].taint(); });
  if (const auto known = course.assertions.find(index); known != course.assertions.end()) {
    const LaneMask taken = takenLanes(branch, warp);
    if ((present & (known->second ? taken : ~taken)) != 0) {
      if (!passes(taint)) return noteFork(index, warp, present, taint);
      passedAssertions |= taint & madeUp;
      if ((taint & madeUp) == 0 && !isBlockMadeUp) brokenAssertion = index;
      hasSteered = true;
    }
    force(branch, warp, present, !known->second);
    // What follows happens whatever the assertion is about.
    labels = {};
    return;
  }
  for (uint32_t loop = nest.loopOf[index]; loop != kNone; loop = nest.loops[loop].parent) {
    if (nest.loops[loop].exit != index || !mustEnd(loop, warp, taint)) continue;
    const bool takenLeaves = !nest.loops[loop].holds(branch.target);
    if ((present & (takenLeaves ? ~takenLanes(branch, warp) : takenLanes(branch, warp))) == 0) continue;
    force(branch, warp, present, takenLeaves);
    hasSteered = true;
    faultsBeforeCut = std::min(faultsBeforeCut, faultCount());
    if (nest.loops[loop].synchronises || loops[loop].writesShared) brokenLoops.insert(loop);
    if (nest.loops[loop].parent != kNone) loops[nest.loops[loop].parent].hasCutLoop = true;
    // Whatever the loop computes is now as good as made up.
    forEachLane(present, [&](unsigned lane) { labels[lane] = labels[lane].with(kLoaded); });
  }
  noteFork(index, warp, present, taint);
}

bool Pilot::passes(Taint taint) const {
  return course.passesEveryAssertion || (taint & kLoaded) != 0 || ((taint & madeUp) == 0 && !isBlockMadeUp);
}

void Pilot::noteFork(uint32_t index, const Warp &warp, LaneMask present, Taint taint) {
  const LaneMask taken = takenLanes(kernel.ops[index], warp);
  forEachLane(present, [&](unsigned lane) { warps[warp.index].forks[lane] = {index, hasLane(taken, lane), taint}; });
}

void Pilot::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  const uint32_t index = kernel.indexOf(op), loop = nest.loopOf[index];
  WarpState &state = warps[warp.index];
  if (faultsBeforeCut != SIZE_MAX || loop == kNone || !nest.loops[loop].pollsMbarrier) ++state.instructions;
  if (loop != kNone && nest.loops[loop].first == index) startTrip(loop, state);
  if (loop != kNone && nest.loops[loop].test == index && state.visits[loop].trip == 0)
    noteTest(loop, op, warp, present);
  if (op.flow == Flow::Branch) {
    if (op.guard.isRegister()) steer(index, warp, present);
    enabled = present & takenLanes(op, warp);
    if (op.loopCost != 0 && enabled != 0) state.visits[nest.loopOf[op.target]].isComingBack = true;
  }
  TrialObserver::reached(op, warp, present, enabled);
  if (enabled == 0 || (op.flow != Flow::Barrier && op.flow != Flow::Converge)) return;
  if (op.flow == Flow::Barrier || op.outputCount == 0) influences |= noteWork(op, warp, firstLane(enabled)).taint;
  // A mask, or a barrier's number and count, says who waits for whom.
  for (const exec::Operand &input : op.flow == Flow::Barrier ? op.inputs() : op.inputs().last(1))
    influences |= provenance->labels(warp, input)[firstLane(enabled)].taint();
}

Coverage::Work &Pilot::noteWork(const Op &op, const Warp &warp, unsigned lane) {
  const uint32_t index = kernel.indexOf(op);
  Coverage::Work &done = work[index] ? *work[index] : work[index].emplace(Coverage::Work{UINT32_MAX});
  done.taint |= provenance->control(op, warp, lane);
  for (uint32_t loop = nest.loopOf[index], bit = 1; loop != kNone; loop = nest.loops[loop].parent, bit <<= 1) {
    done.loops |= bit;
    if (warps[warp.index].visits[loop].trip != 0) done.repeated |= bit;
  }
  return done;
}

void Pilot::sharedAccess(const exec::WarpAccess &access) {
  const LaneMask lanes = access.lanes | access.strayLanes | access.misalignedLanes;
  if (lanes != 0 && access.timing != exec::Timing::Completed && access.op->inputCount != 0) {
    const unsigned lane = access.issuer.value_or(firstLane(lanes));
    Coverage::Work &done = noteWork(*access.op, *access.warp, lane);
    const auto &labels = provenance->labels(*access.warp, access.op->input());
    forEachLane(lanes, [&](unsigned one) {
      if (done.firstOffset == UINT32_MAX) done.firstOffset = access.offsets[one];
      done.hasSeveralAddresses |= access.offsets[one] != done.firstOffset;
      if (hasLane(access.lanes, one)) {
        isWritten.resize(std::max<size_t>(isWritten.size(), access.offsets[one] + access.bytes));
        const auto bytes = std::span(isWritten).subspan(access.offsets[one], access.bytes);
        if (access.kind == exec::AccessKind::Write) std::ranges::fill(bytes, 1);
        done.isFed |= bytes.front() != 0;
      }
      done.taint |= labels[access.issuer.value_or(one)].taint();
    });
    influences |= done.taint;
    if (access.kind == exec::AccessKind::Write && done.loops != 0 && (done.taint & kLoaded) != 0)
      noteStoresOfTrip(access);
    for (uint32_t loop = nest.loopOf[kernel.indexOf(*access.op)]; loop != kNone; loop = nest.loops[loop].parent) {
      loops[loop].reachesShared = true;
      loops[loop].writesShared |= access.kind != exec::AccessKind::Read;
    }
  }
  TrialObserver::sharedAccess(access);
}

void Pilot::noteStoresOfTrip(const exec::WarpAccess &access) {
  const uint32_t op = kernel.indexOf(*access.op);
  auto &stores = storesOfTrips.try_emplace(op, std::in_place).first->second;
  llvm::hash_code trips = 0;
  for (uint32_t loop = nest.loopOf[op]; loop != kNone; loop = nest.loops[loop].parent)
    trips = llvm::hash_combine(trips, warps[access.warp->index].visits[loop].trip);
  forEachLane(access.lanes, [&](unsigned lane) {
    if (stores && !stores->insert(llvm::hash_combine(trips, access.offsets[lane])).second) stores.reset();
  });
}

bool Pilot::collidesOnlyBetweenTrips(uint32_t op) const {
  const auto stores = storesOfTrips.find(op);
  return stores != storesOfTrips.end() && stores->second && work[op] && work[op]->hasSeveralAddresses;
}

Taint Pilot::influence() const { return influences | provenance->skippableWrites; }

bool Pilot::mayHaveCaused(const TrialFault &fault) const {
  if (fault.finding.severity == Severity::Note) return false;
  const bool lacksBarrier = fault.is(rules::MissingBarrier);
  // An assertion may be just what keeps an index in range, or a thread from an access.
  if (((lacksBarrier ? fault.addressTaint() : fault.taint()) & passedAssertions) != 0) return true;
  if (fault.number < faultsBeforeCut) return false;
  // A wait that was left, or an arrival that never came, puts the later ones in other phases.
  if (lacksBarrier && fault.finding.accesses.empty() && faultsBeforeCut != SIZE_MAX) return true;
  // The trips that were left out may have turned back an address that the outer loop carries on.
  for (uint32_t loop = nest.loopOf[fault.access.op]; loop != kNone; loop = nest.loops[loop].parent)
    if (loops[loop].hasCutLoop && isStray(fault)) return true;
  // A loop that is cut leaves tiles unfilled, copies in flight and the work of its last trip undone.
  return std::ranges::any_of(brokenLoops, [&](uint32_t loop) {
    const bool isInside = nest.loops[loop].holds(fault.access.op);
    if (isInside != nest.loops[loop].holds(fault.other.op)) return true;
    return !lacksBarrier && !isStray(fault) && !(isInside && isRace(fault));
  });
}

Coverage Pilot::coverage() const {
  Coverage covered;
  for (uint32_t op = 0; op < work.size(); ++op) {
    if (!work[op]) continue;
    Coverage::Work &done = covered.ops[op] = *work[op];
    for (uint32_t loop = nest.loopOf[op], bit = 1; loop != kNone; loop = nest.loops[loop].parent, bit <<= 1) {
      if (loops[loop].isSpread) done.spread |= bit;
      done.isCut |= brokenLoops.contains(loop);
    }
  }
  return covered;
}

} // namespace tilecheck::analysis
