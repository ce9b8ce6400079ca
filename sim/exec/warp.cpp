// Schedules the lanes of one warp. Ops are laid out so that running the path with the lowest op first brings lanes
// together again where their branches meet.
#include "decode/draft.h"
#include "repeat/recorder.h"

#include <algorithm>

namespace tilecheck::exec {

using enum Path::State;

void Warp::start(uint32_t entry, LaneMask threads) {
  live = threads;
  pathCount = followers = 0;
  park(entry, threads);
}

void Warp::park(uint32_t op, LaneMask parked, Path::State state) {
  if (parked == 0) return;
  for (Path &path : std::span(pathList.data(), pathCount)) {
    if (path.op != op || path.state != state) continue;
    path.lanes |= parked;
    return;
  }
  pathList[pathCount++] = {op, parked, state};
}

/// Removes the lanes that `matches` gives for each path, and returns them all.
template <class Matches> LaneMask Warp::takePaths(Matches matches) {
  LaneMask taken = 0;
  for (uint32_t at = pathCount; at-- > 0;) {
    const LaneMask matching = pathList[at].lanes & matches(pathList[at]);
    taken |= matching;
    pathList[at].lanes &= ~matching;
    if (pathList[at].lanes == 0 && at != --pathCount) pathList[at] = pathList[pathCount];
  }
  return taken;
}

void Warp::wake(LaneMask woken) {
  if (cluster->isRecorded()) [[unlikely]]
    cluster->recorder->woken();
  for (uint32_t at = pathCount; at-- > 0;) {
    Path &path = pathList[at];
    if (path.state != Waiting || (path.lanes & woken) == 0) continue;
    if (const LaneMask staying = path.lanes & ~woken) pathList[pathCount++] = {path.op, staying, Waiting};
    path.lanes &= woken;
    path.state = Ready;
  }
}

bool Warp::run() {
  for (Path &path : std::span(pathList.data(), pathCount))
    if (path.state == Yielded) path.state = Ready;
  slice = kTimeSlice;
  for (bool ran = false;; ran = true) {
    if (pathCount == 0 || (pathCount == 1 && pathList[0].state == Waiting)) return ran;
    if (pathCount == 1 && pathList[0].state == Ready) {
      pathCount = 0;
      runPath(pathList[0].op, pathList[0].lanes, UINT32_MAX);
      continue;
    }
    if (pathCount == 2 && pathList[0].state == Ready && pathList[1].state == Ready) {
      runOneOfTwoPaths();
      continue;
    }
    uint32_t first = UINT32_MAX, second = UINT32_MAX;
    for (const Path &path : paths()) {
      if (path.state != Ready || path.op == first) continue;
      second = std::min(second, std::max(first, path.op));
      first = std::min(first, path.op);
    }
    if (first != UINT32_MAX)
      runPath(first,
              takePaths([&](const Path &path) { return path.op == first && path.state == Ready ? kAllLanes : 0; }),
              second);
    else if (!joinGatheringPaths())
      return ran;
  }
}

/// The usual divergence, by one `if`.
void Warp::runOneOfTwoPaths() {
  if (pathList[0].op < pathList[1].op) std::swap(pathList[0], pathList[1]);
  const Path &later = pathList[0], &earlier = pathList[1];
  const bool haveMet = later.op == earlier.op;
  pathCount = haveMet ? 0 : 1;
  runPath(earlier.op, earlier.lanes | (haveMet ? later.lanes : 0), haveMet ? UINT32_MAX : later.op);
}

void Warp::reportExecuted(const Op &op, LaneMask enabled) {
  cluster->observer.executed(op, *this, enabled);
  if (op.isMarker) cluster->observer.marker(op.variant, op, *this, enabled);
}

void Warp::execute(const Op &op, LaneMask enabled) {
  op.run(op, *this, enabled);
  if (cluster->isTraced()) [[unlikely]]
    reportExecuted(op, enabled);
}

/// For a Converge op, once `participants` and `exchanged` are set.
void Warp::executeTogether(const Op &op, LaneMask enabled) {
  if (cluster->isRecorded()) [[unlikely]]
    cluster->recorder->converged(op, *this, enabled);
  const Operand &members = op.inputs().back();
  if (participants == kAllLanes && !members.isRegister() && read<LaneMask>(members, 0) == kAllLanes) [[likely]]
    return execute(op, enabled);
  // A result may take the mask's register.
  Lanes<LaneMask> masks;
  std::copy_n(lanes<LaneMask>(members), kWarpSize, masks.begin());
  execute(op, enabled);
  cluster->observer.converged(op, *this, enabled, masks);
}

uint32_t Warp::lowestReadyOp() const {
  uint32_t lowest = cluster->kernel.ops.size();
  for (const Path &path : paths())
    if (path.state == Ready) lowest = std::min(lowest, path.op);
  return lowest;
}

/// In a watched cluster. Returns the lanes that the guard lets through.
[[gnu::noinline]] LaneMask Warp::reach(const Op &op, LaneMask active) {
  const auto enabled = [&] { return active & (predicate(op.guard) ^ op.guardFlip); };
  // The observer may change the guard, to steer a branch.
  if (cluster->isTraced()) cluster->observer.reached(op, *this, active, enabled());
  if (cluster->isRecorded()) cluster->recorder->reached(op, *this, active, enabled());
  return enabled();
}

/// Runs `active` from `start` until they wait, or pass the path at `meeting`. Lanes that skip ahead are left there,
/// and are picked up again.
void Warp::runPath(uint32_t start, LaneMask active, uint32_t meeting) {
  Cluster &owner = *cluster;
  const Op *const ops = owner.kernel.ops.data();
  const Op *op = ops + start, *counted = op, *last = ops + std::min<size_t>(meeting, owner.kernel.ops.size());
  for (;;) {
    if (op >= last) {
      if (pathCount == 0 || ops + pathList[pathCount - 1].op != op || pathList[pathCount - 1].state != Ready) break;
      active |= pathList[--pathCount].lanes;
      last = ops + lowestReadyOp();
      continue;
    }
    // The common case in a loop of its own. A handler may turn tracing on.
    if (op->plainOps != 0 && !owner.isWatched()) {
      const Op *const end = std::min(last, op + op->plainOps);
      do op->run(*op, *this, active);
      while (++op != end && !owner.isWatched());
      if (owner.isWatched()) [[unlikely]]
        reportExecuted(op[-1], active);
      if (op == last) continue;
    }
    const LaneMask enabled = owner.isWatched() ? reach(*op, active) : active & (predicate(op->guard) ^ op->guardFlip);
    if (enabled == 0) {
      ++op;
    } else if (op->flow == Flow::Next) [[likely]] {
      execute(*op++, enabled);
    } else if (op->flow == Flow::Converge && (membersNamedBy(*op, enabled) & ~enabled) == 0) {
      participants = enabled;
      exchanged = lanes<std::byte>(op->input());
      executeTogether(*op++, enabled);
    } else if (op->flow == Flow::Branch && enabled != active && ops + op->target > op) {
      park(op->target, enabled);
      active &= ~enabled;
      last = std::min(last, ops + op++->target);
    } else {
      owner.instructions += op + 1 - counted;
      if (op->flow == Flow::Barrier && enabled == active) {
        park(op + 1 - ops, active, Waiting);
        return execute(*op, active);
      }
      if (op->flow != Flow::Branch || enabled != active || slice < op->loopCost) return leavePath(*op, active, enabled);
      slice -= op->loopCost;
      counted = op = ops + op->target;
    }
  }
  owner.instructions += op - counted;
  park(op - ops, active);
}

void Warp::leavePath(const Op &op, LaneMask active, LaneMask enabled) {
  const uint32_t next = cluster->kernel.indexOf(op) + 1;
  park(next, active & ~enabled);
  switch (op.flow) {
  case Flow::Branch:
    slice -= op.loopCost;
    if (op.loopCost != 0 && slice < 0)
      endSlice(op.target, enabled, op);
    else
      park(op.target, enabled);
    break;
  case Flow::Jump:
    forEachLane(enabled, [&](unsigned lane) { park(read<uint32_t>(op.input(), lane), 1U << lane); });
    break;
  case Flow::Exit:
    live &= ~enabled;
    cluster->threadsExited(*this);
    break;
  case Flow::Converge:
    park(next - 1, enabled, Gathering);
    joinGatheringPaths();
    break;
  default: park(next, enabled, Waiting); execute(op, enabled);
  }
}

/// Lets the warp's other paths and other warps run, in case these lanes spin until those have done something.
void Warp::endSlice(uint32_t target, LaneMask taken, const Op &branch) {
  const bool stalled = slice <= kStalled;
  cluster->polled |= !stalled && branch.loopCost == kPollingLoopCost;
  cluster->progressed |= !stalled && branch.loopCost != kPollingLoopCost;
  slice = kTimeSlice;
  park(target, taken, Yielded);
}

LaneMask Warp::membersNamedBy(const Op &op, LaneMask lanesAtOp) const {
  const Operand &members = op.inputs().back();
  if (!members.isRegister()) return read<LaneMask>(members, 0) & live;
  if (lanesAtOp == live && read<LaneMask>(members, firstLane(live)) == kAllLanes) return live;
  LaneMask named = 0;
  forEachLane(lanesAtOp, [&](unsigned lane) { named |= read<LaneMask>(members, lane); });
  return named & live;
}

/// Runs one Converge op for lanes whose members have all come. Since Volta they may come to different instructions of
/// one kind, such as a __syncwarp in each arm of an `if`.
bool Warp::joinGatheringPaths() {
  const std::vector<Op> &ops = cluster->kernel.ops;
  for (const Path &first : paths()) {
    if (first.state != Gathering) continue;
    const Op &model = ops[first.op];
    const auto isAlike = [&](const Path &path) {
      return path.state == Gathering && ops[path.op].run == model.run && ops[path.op].variant == model.variant;
    };
    LaneMask arrived = 0, joined = 0;
    Lanes<LaneMask> masks{};
    for (const Path &path : paths()) {
      if (!isAlike(path)) continue;
      arrived |= path.lanes;
      forEachLane(path.lanes, [&](unsigned lane) { masks[lane] = membersNamedBy(ops[path.op], 1U << lane); });
    }
    forEachLane(first.lanes, [&](unsigned lane) {
      const LaneMask members = masks[lane] | 1U << lane;
      // A member that names another mask at another instruction has a meeting of its own first.
      LaneMask missing = members & ~arrived;
      forEachLane(members & arrived & ~first.lanes,
                  [&](unsigned other) { missing |= uint32_t(masks[other] != masks[lane]) << other; });
      if (missing == 0) joined |= members;
    });
    if (joined == 0) continue;
    converge(model, joined);
    return true;
  }
  return false;
}

void Warp::converge(const Op &model, LaneMask arrived) {
  const std::vector<Op> &ops = cluster->kernel.ops;
  std::vector<Path> parts;
  takePaths([&](const Path &path) {
    if ((path.lanes & arrived) != 0) parts.push_back({path.op, path.lanes & arrived});
    return arrived;
  });

  alignas(64) Lanes<uint64_t> offered{};
  auto *words = reinterpret_cast<uint32_t *>(offered.data());
  for (const Path &part : parts)
    forEachLane(part.lanes, [&](unsigned lane) {
      const uint64_t value = readBits(ops[part.op].input(), lane);
      if (model.input().width == Operand::Width::Predicate)
        words[0] |= value << lane;
      else if (model.input().width == Operand::Width::Word)
        words[lane] = value;
      else
        offered[lane] = value;
    });
  participants = arrived;
  exchanged = reinterpret_cast<const std::byte *>(offered.data());
  for (const Path &part : parts) {
    executeTogether(ops[part.op], part.lanes);
    park(part.op + 1, part.lanes);
  }
  exchanged = nullptr;
  cluster->progressed = true;
}

} // namespace tilecheck::exec
