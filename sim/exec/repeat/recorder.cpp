#include "repeat/recorder.h"

namespace tilecheck::exec {
namespace {

/// A longer script would come from memory more slowly than the ops can be scheduled.
constexpr size_t kMaxTrackBytes = 8 << 20;

LaneMask enabledOf(const Op &op, const Warp &warp, LaneMask lanes) {
  return lanes & (warp.predicate(op.guard) ^ op.guardFlip);
}

void testGuard(const Op &op, Warp &warp, LaneMask lanes) {
  warp.cluster->differs |= enabledOf(op, warp, lanes) != warp.step->valueFor(warp.index);
}

void runUnderGuard(const Op &op, Warp &warp, LaneMask lanes) {
  forEachWarp(warp, [&](Warp &each) {
    if (const LaneMask enabled = enabledOf(op, each, lanes)) op.run(op, each, enabled);
  });
}

/// As the scheduler would: the lowest op first.
void runForkOf(const Op &branch, Warp &warp, LaneMask lanes) {
  const uint32_t count = warp.step->value, first = warp.cluster->kernel.indexOf(branch);
  std::array<LaneMask, kMaxForkOps> arriving;
  // Only the first `listed` entries are set.
  for (uint32_t at = 0, listed = 0; at < count; ++at) {
    const Op &op = (&branch)[at];
    if (at < listed) lanes |= arriving[at];
    const LaneMask enabled = enabledOf(op, warp, lanes);
    if (enabled == 0) continue;
    if (op.flow != Flow::Branch) {
      op.run(op, warp, enabled);
      continue;
    }
    lanes &= ~enabled;
    const uint32_t target = op.target - first;
    if (target == count && lanes == 0 && listed <= at) return;
    if (target == count) continue;
    while (listed <= target) arriving[listed++] = 0;
    arriving[target] |= enabled;
  }
}

void runFork(const Op &branch, Warp &warp, LaneMask lanes) {
  forEachWarp(warp, [&](Warp &each) { runForkOf(branch, each, lanes); });
}

void runTogether(const Op &op, Warp &warp, LaneMask lanes) {
  warp.participants = lanes;
  warp.exchanged = warp.lanes<std::byte>(op.input());
  op.run(op, warp, lanes);
}

void exitThreads(const Op &, Warp &warp, LaneMask lanes) {
  warp.live &= ~lanes;
  warp.cluster->threadsExited(warp);
}

void reportMeeting(const Op &op, Warp &warp, LaneMask lanes) {
  const WarpLanes waiter{&warp, lanes, &op};
  warp.cluster->observer.barrierReleased({.isWholeBlock = true, .waiters = {&waiter, 1}});
}

} // namespace

[[gnu::always_inline]] inline void Recorder::add(const RepeatPlan &plan, const Warp &warp, Handler run, const Op &op,
                                                 LaneMask lanes) {
  if (plan.isInTest) test.add(warp, run, op, lanes, false);
  if (plan.isInWork) open = &work.add(warp, run, op, lanes, plan.keepsOrder);
}

bool Recorder::isTooLong() const {
  return script.test.bytes() + script.work.bytes() + script.offsets.size() * sizeof(Lanes<uint32_t>) > kMaxTrackBytes;
}

void Recorder::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  const RepeatPlan &plan = planOf(op, warp);
  open = nullptr;
  if (plan.isInFork) return;
  if (plan.forkOps != 0) {
    work.add(warp, runFork, op, present, plan.keepsOrder).step.value = plan.forkOps;
    return;
  }
  const bool readsGuard = plan.guard == RepeatPlan::Guard::Read;
  if (plan.guard == RepeatPlan::Guard::Tested) test.add(warp, testGuard, op, present, false).step.value = enabled;
  if (enabled == 0 && !readsGuard) return;
  if (plan.isRefused) return warp.cluster->stopRecording();
  if (plan.limit) script.displacements.narrow(*plan.limit, op, warp, enabled);
  if (op.loopCost != 0) {
    if (isTooLong()) warp.cluster->stopRecording();
  } else if (readsGuard) {
    add(plan, warp, runUnderGuard, op, present);
  } else if (op.flow != Flow::Converge) {
    add(plan, warp, op.flow == Flow::Exit ? exitThreads : op.run, op, enabled);
  }
}

void Recorder::converged(const Op &op, const Warp &warp, LaneMask lanes) {
  // The others stand at another op, whose operands a step does not have.
  if (warp.participants != lanes) return warp.cluster->stopRecording();
  const RepeatPlan &plan = planOf(op, warp);
  add(plan, warp, runTogether, op, lanes);
  if (plan.recordedInputs == 0) return;
  Lanes<uint32_t> words{};
  for (unsigned input = 0; input < plan.recordedInputs; ++input) {
    const uint64_t bits = warp.readBits(op.input(input), firstLane(lanes));
    std::memcpy(&words[2 * input], &bits, sizeof bits);
  }
  Step &step = std::exchange(open, nullptr)->step;
  step.run = plan.movers[0];
  step.offsets = script.offsets.insert(words).first->data();
}

void Recorder::located(const WarpAccess &access) {
  using enum WarpAccess::Pattern;
  const Handler *movers = planOf(*access.op, *access.warp).movers;
  if (access.strayLanes != 0) return access.warp->cluster->stopRecording();
  if (movers == nullptr) return;
  // An op finds its other requests from its first. Those of a copy that lands are made by the wait.
  if (open == nullptr || open->step.op != access.op) return;
  Step &step = std::exchange(open, nullptr)->step;
  step.run = movers[size_t(access.pattern)];
  step.value = access.lowest;
  if (access.pattern == Broadcast || (access.pattern == Contiguous && access.lanes == kAllLanes)) return;
  Lanes<uint32_t> offsets = access.offsets;
  for (uint32_t &offset : offsets) offset -= access.lowest;
  step.offsets = script.offsets.insert(offsets).first->data();
}

void Recorder::located(const WarpAccess &access, const GlobalWindow &window) {
  const RepeatPlan &plan = planOf(*access.op, *access.warp);
  if (!plan.displacement) return;
  // The lanes of an access that has a place on the tape lie in one region.
  isTapeUnfit = access.lanes != open->step.lanes || script.tape.isFull();
  if (isTapeUnfit) return access.warp->cluster->stopRecording();
  open->step.run = plan.movers[size_t(access.pattern)];
  open->access =
      script.tape.record(access, window, script.displacements.indexOf(*access.warp->block, *plan.displacement));
}

void Recorder::blockMet(const WarpLanes &waiter) {
  work.add(*waiter.warp, reportMeeting, *waiter.op, waiter.lanes, true);
}

void Recorder::finish() {
  test.flush();
  work.flush();
  script.test.endRun();
  script.work.endRun();
  script.tape.finish();
}

} // namespace tilecheck::exec
