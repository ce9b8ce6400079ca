#include "tilecheck/race/ordering.h"

#include "tilecheck/core/error.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using Clock = Ordering::Clock;

void join(Clock &into, const Clock &other) {
  if (into.size() < other.size()) into.resize(other.size());
  for (size_t at = 0; at < other.size(); ++at) into[at] = std::max(into[at], other[at]);
}

void raise(Clock &clock, size_t first, size_t count, uint32_t time) {
  if (clock.size() < first + count) clock.resize(first + count);
  for (uint32_t &entry : std::span(clock).subspan(first, count)) entry = std::max(entry, time);
}

} // namespace

bool Ordering::start(const exec::Cluster &cluster) {
  const bool restarts = time > kEndOfTime / 2;
  if (restarts) time = 0;
  originTime = ++time;
  settledTime = ++time;
  hasReadRelease = false;
  threadCount = cluster.allWarps().size() * kWarpSize;
  blockThreads = threadCount / cluster.allBlocks().size();
  // Times only grow, so without clocks nothing of the last cluster can mislead.
  if (hasClocks || warps.empty()) {
    warps.assign(cluster.allWarps().size(), {});
    for (const exec::Warp &warp : cluster.allWarps()) warps[warp.index].block = warp.block->rankInCluster;
    blocks.assign(cluster.allBlocks().size(), {});
    objects.clear();
    copyEngines.clear();
    hasClocks = false;
  }
  return restarts;
}

void Ordering::tick() {
  if (++time == kEndOfTime - 1) throw Error("a block synchronises more than {} times", kEndOfTime / 2);
}

bool Ordering::precedesBySynchronisation(Agent agent, uint32_t stamp, uint32_t thread) const {
  const WarpState &warp = warps[thread / kWarpSize];
  const BlockState &block = blocks[warp.block];
  if (agent / kWarpSize == thread / kWarpSize && stamp < warp.met) return true;
  if (agent - warp.block * blockThreads < blockThreads && stamp < block.met) return true;
  return holds(block.known, agent, stamp) || knows(warp.known, thread % kWarpSize, agent, stamp);
}

bool Ordering::knows(const std::vector<Knowledge> &groups, unsigned lane, Agent agent, uint32_t stamp) const {
  return std::ranges::any_of(
      groups, [&](const Knowledge &group) { return hasLane(group.lanes, lane) && holds(group.clock, agent, stamp); });
}

Ordering::Agent Ordering::copyEngineOf(uint32_t mbarrier) {
  if (copyEngines.size() == kFirstCopyEngine)
    throw Error("copies complete on more than {} mbarriers", kFirstCopyEngine);
  hasClocks = true;
  return copyEngines.try_emplace(mbarrier, kFirstCopyEngine + copyEngines.size()).first->second;
}

void Ordering::learn(std::vector<Knowledge> &groups, LaneMask lanes, const Clock &clock) {
  if (clock.empty()) return;
  for (size_t at = groups.size(); at-- > 0;) {
    const LaneMask learning = groups[at].lanes & lanes;
    if (learning == 0) continue;
    if (learning != groups[at].lanes) groups.push_back({groups[at].lanes & ~lanes, groups[at].clock});
    groups[at].lanes = learning;
    join(groups[at].clock, clock);
    lanes &= ~learning;
  }
  if (lanes != 0) groups.push_back({lanes, clock});
}

void Ordering::addKnown(Clock &clock, const exec::Warp &warp, LaneMask lanes) const {
  const WarpState &state = warps[warp.index];
  raise(clock, state.block * blockThreads, blockThreads, blocks[state.block].met);
  raise(clock, warp.thread(0), kWarpSize, state.met);
  join(clock, blocks[state.block].known);
  for (const Knowledge &group : state.known)
    if ((group.lanes & lanes) != 0) join(clock, group.clock);
}

void Ordering::addPast(Clock &clock, const exec::Warp &warp, LaneMask lanes) {
  tick();
  hasClocks = true;
  addKnown(clock, warp, lanes);
  forEachLane(lanes, [&](unsigned lane) { clock[warp.thread(lane)] = time; });
}

void Ordering::blockMet(const exec::Block &block) {
  tick();
  BlockState &state = blocks[block.rankInCluster];
  state.met = time;
  if (blocks.size() == 1) settledTime = time;
  if (!hasClocks) return;
  for (const exec::Warp &warp : block.warps) {
    for (const Knowledge &group : warps[warp.index].known) join(state.known, group.clock);
    warps[warp.index].known.clear();
  }
}

void Ordering::lanesMet(const exec::Warp &warp, LaneMask lanes) {
  WarpState &state = warps[warp.index];
  Clock shared;
  if ((warp.live & ~lanes) == 0) {
    tick();
    state.met = time;
    if (state.known.empty() || (state.known.size() == 1 && (lanes & ~state.known[0].lanes) == 0)) return;
    for (const Knowledge &group : state.known) join(shared, group.clock);
  } else {
    addPast(shared, warp, lanes);
  }
  for (Knowledge &group : state.known) group.lanes &= ~lanes;
  std::erase_if(state.known, [](const Knowledge &group) { return group.lanes == 0; });
  state.known.push_back({lanes, std::move(shared)});
}

void Ordering::release(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  addPast(objects[object].pending, warp, lanes);
}

void Ordering::publish(exec::SyncObject object) {
  tick();
  hasClocks = true;
  ObjectState &state = objects[object];
  const auto engine =
      object.kind == exec::SyncObject::Kind::Mbarrier ? copyEngines.find(object.address) : copyEngines.end();
  if (engine != copyEngines.end()) raise(state.pending, threadCount + engine->second - kFirstCopyEngine, 1, time);
  // The threads at a named barrier may be others each time; whoever sees a phase of an mbarrier has seen all before.
  if (object.kind == exec::SyncObject::Kind::NamedBarrier)
    state.published = std::exchange(state.pending, {});
  else
    state.published = state.pending;
}

void Ordering::acquire(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  const auto found = objects.find(object);
  if (found == objects.end()) return;
  learn(warps[warp.index].known, lanes, found->second.published);
  learn(warps[warp.index].ifFenced, lanes, found->second.ifFenced);
}

void Ordering::arriveRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  ObjectState &state = objects[object];
  addPast(state.ifFenced, warp, lanes);
  for (const Knowledge &group : warps[warp.index].atFence)
    if ((group.lanes & lanes) != 0) join(state.pending, group.clock);
}

void Ordering::passRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  const auto found = objects.find(object);
  if (found == objects.end()) return;
  WarpState &state = warps[warp.index];
  learn(state.afterFence, lanes, found->second.published);
  learn(state.ifFenced, lanes, found->second.published);
  learn(state.ifFenced, lanes, found->second.ifFenced);
}

void Ordering::accessWord(const exec::Warp &warp, unsigned lane, exec::SyncObject word, exec::WordOrder order) {
  WarpState &state = warps[warp.index];
  if (const auto found = objects.find(word); order.reads && found != objects.end()) {
    hasReadRelease = true;
    learn(order.acquires ? state.known : state.afterFence, 1U << lane, found->second.published);
  }
  if (!order.writes) return;
  if (order.releases) return addPast(objects[word].published, warp, 1U << lane);
  for (const Knowledge &group : state.atFence)
    if (hasLane(group.lanes, lane)) join(objects[word].published, group.clock);
}

void Ordering::fence(const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) {
  WarpState &state = warps[warp.index];
  const LaneMask acquiring = order.acquires ? lanes : 0;
  for (Knowledge &group : state.afterFence) {
    if ((group.lanes & acquiring) != 0) learn(state.known, group.lanes & acquiring, group.clock);
    group.lanes &= ~acquiring;
  }
  std::erase_if(state.afterFence, [](const Knowledge &group) { return group.lanes == 0; });
  if (!order.releases) return;
  // Lanes that pass a fence together share one clock, so a later atomic of one vouches for the others too.
  Clock past;
  addPast(past, warp, lanes);
  learn(state.atFence, lanes, past);
}

// An engine's copies are told apart only by time, so those that other threads handed to it earlier count too.
void Ordering::handOverCopies(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier) {
  tick();
  std::vector<Knowledge> &handed = warps[warp.index].handedOver;
  Clock &pending = objects[{exec::SyncObject::Kind::Mbarrier, mbarrier}].pending;
  for (const Knowledge &group : handed)
    if ((group.lanes & lanes) != 0) join(pending, group.clock);
  Clock latest;
  raise(latest, threadCount + copyEngineOf(mbarrier) - kFirstCopyEngine, 1, time);
  learn(handed, lanes, latest);
}

void Ordering::awaitHandedCopies(const exec::Warp &warp, LaneMask lanes) {
  WarpState &state = warps[warp.index];
  for (const Knowledge &group : state.handedOver)
    if ((group.lanes & lanes) != 0) learn(state.known, group.lanes & lanes, group.clock);
}

} // namespace tilecheck::check
