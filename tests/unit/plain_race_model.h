#pragma once

#include "tilecheck/exec/cluster.h"

#include <algorithm>
#include <map>
#include <set>

namespace tilecheck {

/// Finds races with no short cut: a whole vector clock for each thread of the grid, and every access ever made. It
/// shares no code with the checkers. For launches without clusters, on one thread, whose blocks do not poll.
class PlainRaceModel : public exec::Observer {
public:
  using OpPair = std::pair<uint32_t, uint32_t>;
  std::set<OpPair> races;

  void clusterStarted(exec::Cluster &cluster) override {
    kernel = &cluster.kernel;
    block = cluster.rank();
    blockThreads = cluster.allWarps().size() * kWarpSize;
    threads.assign(blockThreads, {});
    shared.clear();
    objects.clear();
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    if (access.timing != exec::Timing::Completed) return add(shared, access, 0);
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t thread = access.warp->thread(access.issuer.value_or(lane));
      for (Access &past : shared)
        if (past.time == kInFlight && past.agent == agentOf(thread) && past.begin == access.offsets[lane] &&
            past.op == kernel->indexOf(*access.op))
          past.time = tick(thread);
    });
  }
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    add(global, access, window.origin);
  }

  void barrierReleased(const exec::Barrier &barrier) override {
    if (barrier.isWholeBlock) meet(barrier.waiters);
  }
  void warpSynchronized(const exec::Warp &warp, LaneMask lanes) override {
    meet(std::array{exec::WarpLanes{&warp, lanes}});
  }
  void released(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    forEachLane(lanes, [&](unsigned lane) { objects[object].pending.join(threads[warp.thread(lane)].known); });
  }
  void published(exec::SyncObject object) override {
    auto &[pending, published] = objects[object];
    if (object.kind == exec::SyncObject::Kind::Mbarrier) pending.past.raise(engineOf(object.address), copies);
    published = object.kind == exec::SyncObject::Kind::NamedBarrier ? std::exchange(pending, {}) : pending;
  }
  void acquired(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) override {
    forEachLane(lanes, [&](unsigned lane) { threads[warp.thread(lane)].known.join(objects[object].published); });
  }

  void fenced(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder) override {
    forEachLane(lanes, [&](unsigned lane) {
      auto &[known, atFence, afterFence] = threads[warp.thread(lane)];
      known.join(afterFence);
      if (op.scope == exec::Scope::Device) {
        known.past.join(known.seen);
        known.fenced.join(known.past);
      }
      atFence = known;
    });
  }

  void wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                    exec::WordOrder order) override {
    auto &[known, atFence, afterFence] = threads[warp.thread(lane)];
    Knowledge &inBlock = objects[word].published;
    const bool reachesGrid = op.scope == exec::Scope::Device && word.kind == exec::SyncObject::Kind::GlobalWord;
    if (order.reads) (order.acquires ? known : afterFence).join(inBlock);
    if (order.reads && reachesGrid) known.seen.join(words[word.address]);
    if (order.acquires && reachesGrid) known.past.join(words[word.address]);
    if (order.writes) inBlock.join(order.releases ? known : atFence);
    if (order.writes && reachesGrid) words[word.address].join(order.releases ? known.past : known.fenced);
  }

private:
  static constexpr uint32_t kInFlight = UINT32_MAX, kMaxMbarriers = 16;

  /// For each agent, the latest of its accesses that are known.
  struct Clock {
    std::vector<uint32_t> times;

    uint32_t of(uint32_t agent) const { return agent < times.size() ? times[agent] : 0; }
    void raise(uint32_t agent, uint32_t time) {
      if (times.size() <= agent) times.resize(agent + 1);
      times[agent] = std::max(times[agent], time);
    }
    void join(const Clock &other) {
      if (times.size() < other.times.size()) times.resize(other.times.size());
      uint32_t *own = times.data();
      for (const uint32_t *time = other.times.data(), *end = time + other.times.size(); time != end; ++time, ++own)
        *own = *own < *time ? *time : *own;
    }
  };
  /// What passes from thread to thread in a block: the past, the part of it that lies before a fence of the device's
  /// scope, and what such a fence would add to it.
  struct Knowledge {
    Clock past, fenced, seen;

    void join(const Knowledge &other) {
      past.join(other.past);
      fenced.join(other.fenced);
      seen.join(other.seen);
    }
  };
  struct Thread {
    Knowledge known, atFence, afterFence;
  };
  struct Object {
    Knowledge pending, published;
  };
  struct Access {
    uint32_t agent, time, op;
    uint64_t block, begin, end;
    exec::AccessKind kind;
  };

  uint32_t agentOf(uint32_t thread) const { return kMaxMbarriers + block * blockThreads + thread; }
  static uint32_t engineOf(uint64_t mbarrier) { return mbarrier / sizeof(uint64_t) % kMaxMbarriers; }
  uint32_t tick(uint32_t thread) {
    Clock &past = threads[thread].known.past;
    past.raise(agentOf(thread), past.of(agentOf(thread)) + 1);
    return past.of(agentOf(thread));
  }

  bool conflict(const Access &one, const Access &other) const {
    using enum exec::AccessKind;
    const auto changes = [](const Access &access) { return access.kind == Write || access.kind == Atomic; };
    const auto isAtomicForBoth = [&](const Access &access) {
      return (access.kind == Atomic || access.kind == AtomicRead) &&
             (one.block == other.block || kernel->ops[access.op].scope == exec::Scope::Device);
    };
    return one.begin < other.end && other.begin < one.end && (changes(one) || changes(other)) &&
           !(isAtomicForBoth(one) && isAtomicForBoth(other));
  }

  void add(std::vector<Access> &accesses, const exec::WarpAccess &access, uint64_t origin) {
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t thread = access.warp->thread(access.issuer.value_or(lane));
      const uint64_t begin = origin + access.offsets[lane];
      Access current{agentOf(thread),      tick(thread), kernel->indexOf(*access.op), block, begin,
                     begin + access.bytes, access.kind};
      if (access.timing == exec::Timing::Issued) current.time = kInFlight;
      if (access.timing == exec::Timing::Signalled) current.agent = engineOf(access.mbarrier), current.time = ++copies;
      const Knowledge &known = threads[thread].known;
      for (const Access &past : accesses) {
        if (past.time <= known.past.of(past.agent) || !conflict(past, current)) continue;
        // An atomic goes past the cache, so it needs no acquiring fence to see a plain access.
        const bool isPlain = past.kind == exec::AccessKind::Read || past.kind == exec::AccessKind::Write;
        if (origin != 0 && isPlain && access.op->scope != exec::Scope::None && past.time <= known.seen.of(past.agent))
          continue;
        races.insert(std::minmax(past.op, current.op));
      }
      accesses.push_back(current);
    });
  }

  void meet(std::span<const exec::WarpLanes> groups) {
    Knowledge joined;
    for (const exec::WarpLanes &group : groups)
      forEachLane(group.lanes, [&](unsigned lane) { joined.join(threads[group.warp->thread(lane)].known); });
    for (const exec::WarpLanes &group : groups)
      forEachLane(group.lanes, [&](unsigned lane) { threads[group.warp->thread(lane)].known = joined; });
  }

  const exec::Kernel *kernel = nullptr;
  uint64_t block = 0;
  uint32_t blockThreads = 0, copies = 0;
  std::vector<Thread> threads;
  std::vector<Access> shared, global;
  std::map<exec::SyncObject, Object> objects;
  /// What has been released to the grid through each word.
  std::map<uint64_t, Clock> words;
};

} // namespace tilecheck
