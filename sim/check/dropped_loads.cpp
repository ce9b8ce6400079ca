#include "tilecheck/check/dropped_loads.h"

namespace tilecheck::check {
namespace {

using exec::Op, exec::Operand, exec::Role, exec::Warp;

/// Of each hazard. Later loads are taken to fare as these do.
constexpr uint32_t kMaxLoads = 1 << 16;

} // namespace

/// A value is used once it leaves the registers, or decides an address or a branch.
class DroppedLoads::Follower final : public Checker {
public:
  Follower(DroppedLoads &owner, const Ordering &ordering) : owner(owner), ordering(ordering) {}

  void clusterStarted(exec::Cluster &cluster) override {
    rank = cluster.rank();
    loads.clear();
    unmet.clear();
    if (const auto found = owner.loadsOfCluster.find(cluster.rank()); found != owner.loadsOfCluster.end())
      std::ranges::copy_if(found->second, std::back_inserter(loads),
                           [&](const Load &load) { return (load.mark & owner.used & owner.unordered) == 0; });
    if (loads.empty()) return;
    unmet.assign(loads.size(), true);
    unjudged = unmet;
    cluster.startTracing();
    registers.assign(cluster.allWarps().size() * owner.kernel.registerSlots, {});
    awaited.assign(registers.size(), {});
    loaded.clear();
  }

  /// A load that did not come again was not followed, and one whose race did not is not known to be ordered.
  void clusterFinished(const exec::Cluster &) override {
    for (size_t at = 0; at < loads.size(); ++at) {
      if (unmet[at]) use(loads[at].mark);
      if (unjudged[at]) owner.unordered |= loads[at].mark;
    }
  }

  void sharedAccess(const exec::WarpAccess &access) override { meet(access, 0, owner.kernel.narrowestAccess); }
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    meet(access, window.origin, owner.kernel.narrowestGlobalWrite);
  }

  void reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) override {
    if (loads.empty()) return;
    running = {&warp, enabled, &op};
    passAwaited(op, warp, enabled);
    use(across(marksOf(op.guard, warp), present));
    const bool hasEffect = op.outputCount == 0 || op.role == Role::Effect || op.flow == exec::Flow::Barrier;
    const bool isAccess = op.role == Role::Load || op.role == Role::Atomic || op.role == Role::Exchange;
    if (enabled == 0 || op.role == Role::Shuffle) return;
    Lanes<Marks> result{};
    for (const Operand &input : op.inputs())
      forEachLane(enabled, [&](unsigned lane) { result[lane] |= marksOf(input, warp)[lane]; });
    if (hasEffect || isAccess) use(across(result, enabled));
    if (op.role == Role::Combine) result.fill(across(result, enabled));
    forEachLane(enabled, [&](unsigned lane) { drop(op, warp, lane, result[lane]); });
    set(op, warp, enabled, result);
  }

  void executed(const Op &op, const Warp &warp, LaneMask lanes) override {
    if (loads.empty()) return;
    if (op.role == Role::Shuffle) {
      Lanes<Marks> result{};
      forEachLane(lanes, [&](unsigned lane) {
        result[lane] = marksOf(op.input(), warp)[warp.shuffleSources[lane]] | marksOf(op.input(1), warp)[lane];
      });
      set(op, warp, lanes, result);
    }
    if (!loaded.empty()) awaitLoaded(op, warp);
    for (const auto &[output, lane, marks] : std::exchange(loaded, {}))
      registers[indexOf(op.output(output), warp)][lane] |= marks;
  }

  /// Called during the later access of each race.
  void judgeOrder(const RacingLoad &load) {
    const auto suspect = owner.suspects.find(load.hazard);
    if (suspect == owner.suspects.end()) return;
    const Marks mark = suspect->second.mark;
    const Load wanted{load.op, load.thread, load.time, load.byte, mark};
    const auto found = std::ranges::lower_bound(loads, wanted);
    const bool isFollowed = found != loads.end() && *found == wanted;
    if (load.clusterRank != rank || (isFollowed && !storeAwaits(load.thread, mark)))
      owner.unordered |= mark;
    else if (isFollowed)
      unjudged[found - loads.begin()] = false;
  }

private:
  /// The racing loads that must have their values before a register has its own: the latest of these lanes.
  struct Awaited {
    Marks marks = 0;
    LaneMask lanes = 0;

    void add(const Awaited &more) {
      marks |= more.marks;
      lanes |= more.lanes;
    }
  };
  struct Landing {
    unsigned output = 0, lane = 0;
    Marks marks = 0;
  };

  static Marks across(const Lanes<Marks> &marks, LaneMask lanes) {
    Marks all = 0;
    forEachLane(lanes, [&](unsigned lane) { all |= marks[lane]; });
    return all;
  }
  size_t indexOf(const Operand &operand, const Warp &warp) const {
    return warp.index * owner.kernel.registerSlots + operand.offset / exec::kSlotBytes;
  }
  const Lanes<Marks> &marksOf(const Operand &operand, const Warp &warp) const {
    static constexpr Lanes<Marks> kNone{};
    return operand.isRegister() ? registers[indexOf(operand, warp)] : kNone;
  }
  void set(const Op &op, const Warp &warp, LaneMask lanes, const Lanes<Marks> &marks) {
    for (const Operand &output : op.outputs())
      forEachLane(lanes, [&](unsigned lane) { registers[indexOf(output, warp)][lane] = marks[lane]; });
  }
  void use(Marks marks) {
    if (marks != 0) owner.used |= marks;
  }

  /// Whether the running op is a store, and each of its lanes waits for what the thread loaded.
  bool storeAwaits(uint32_t thread, Marks mark) const {
    bool waits = running.op->role == Role::Store && running.warp->index == thread / kWarpSize;
    forEachLane(running.lanes, [&](unsigned lane) {
      const Awaited loads = awaitedBy(*running.op, *running.warp, lane);
      waits = waits && (loads.marks & mark) != 0 && hasLane(loads.lanes, thread % kWarpSize);
    });
    return waits;
  }
  Awaited awaitedBy(const Op &op, const Warp &warp, unsigned lane) const {
    Awaited all;
    for (const Operand &input : op.inputs())
      if (input.isRegister()) all.add(awaited[indexOf(input, warp)][lane]);
    return all;
  }
  /// A shuffle or a vote waits for the operands of all its members, whichever of them a lane gets.
  void passAwaited(const Op &op, const Warp &warp, LaneMask lanes) {
    Lanes<Awaited> own;
    forEachLane(lanes, [&](unsigned lane) { own[lane] = awaitedBy(op, warp, lane); });
    forEachLane(lanes, [&](unsigned lane) {
      Awaited result = own[lane];
      if (op.flow == exec::Flow::Converge)
        forEachLane(lanes & warp.read<LaneMask>(op.inputs().back(), lane),
                    [&](unsigned member) { result.add(own[member]); });
      for (const Operand &output : op.outputs()) awaited[indexOf(output, warp)][lane] = result;
    });
  }
  /// What a lane loaded on an earlier trip does not wait for the load that it has just made.
  void awaitLoaded(const Op &op, const Warp &warp) {
    Awaited fresh;
    for (const Landing &landing : loaded) fresh.add({landing.marks, 1U << landing.lane});
    const size_t slots = owner.kernel.registerSlots;
    for (Lanes<Awaited> &slot : std::span(awaited).subspan(warp.index * slots, slots))
      for (Awaited &older : slot)
        if ((older.marks & fresh.marks) != 0) older.lanes &= ~fresh.lanes;
    for (const auto &[output, lane, marks] : loaded)
      awaited[indexOf(op.output(output), warp)][lane].add({marks, 1U << lane});
  }

  /// For the ops whose result may not depend on all their inputs.
  void drop(const Op &op, const Warp &warp, unsigned lane, Marks &result) const {
    const auto input = [&](unsigned index) { return marksOf(op.input(index), warp)[lane]; };
    if (op.role == Role::Select) result = input(warp.read<bool>(op.input(2), lane) ? 0 : 1) | input(2);
    if (op.role != Role::Conjunction && op.role != Role::Disjunction) return;
    for (unsigned side = 0; side < 2; ++side)
      if (input(side) == 0 && warp.read<bool>(op.input(side), lane) == (op.role == Role::Disjunction)) result = 0;
  }

  /// nvcc widens loads too. Each granule that races is known, by where it lies in the lane's bytes.
  void land(const exec::WarpAccess &access, unsigned lane, Marks marks, uint32_t granule, uint32_t granuleBytes) {
    const Op &op = *access.op;
    const uint32_t width = access.bytes / op.outputCount;
    for (unsigned output = 0; output < op.outputCount; ++output) {
      // What one lane of a collective load reads may end up in any.
      if (op.role != Role::Load)
        forEachLane(kAllLanes, [&](unsigned holder) { loaded.push_back({output, holder, marks}); });
      else if (output * width < granule + granuleBytes && granule < (output + 1) * width)
        loaded.push_back({output, lane, marks});
    }
  }

  void meet(const exec::WarpAccess &access, uint64_t origin, uint32_t granuleBytes) {
    if (loads.empty() || access.kind != exec::AccessKind::Read) return;
    forEachLane(access.lanes, [&](unsigned lane) {
      Load first{owner.kernel.indexOf(*access.op), threadOf(access, lane), ordering.now() - ordering.origin(),
                 origin + access.offsets[lane]};
      Load end = first;
      end.byte += access.bytes;
      for (auto load = std::ranges::lower_bound(loads, first); load != loads.end() && *load < end; ++load) {
        land(access, lane, load->mark, load->byte - first.byte, granuleBytes);
        unmet[load - loads.begin()] = false;
      }
    });
  }

  DroppedLoads &owner;
  const Ordering &ordering;
  /// Those of the running cluster, in order.
  std::vector<Load> loads;
  std::vector<bool> unmet, unjudged;
  std::vector<Lanes<Marks>> registers;
  std::vector<Lanes<Awaited>> awaited;
  uint64_t rank = 0;
  exec::WarpLanes running;
  /// What the op that runs has read.
  std::vector<Landing> loaded;
};

void DroppedLoads::add(const RacingLoad &load) {
  // No compiler adds a volatile load, or leaves one of its own that nothing reads.
  if (kernel.ops[load.op].isVolatile || !kernel.info[load.op].isResultRead) return;
  const std::lock_guard lock(mutex);
  Suspect &suspect = suspects.try_emplace(load.hazard, Marks{1} << suspects.size() % 64).first->second;
  if (suspect.loads < kMaxLoads)
    suspect.loads += uint32_t(
        loadsOfCluster[load.clusterRank].insert({load.op, load.thread, load.time, load.byte, suspect.mark}).second);
}

bool DroppedLoads::isWorthFollowing() const { return !suspects.empty(); }

void DroppedLoads::follow(Checkers &checkers) {
  auto follower = std::make_unique<Follower>(*this, checkers.ordering);
  checkers.racingLoadFound = [judge = follower.get()](const RacingLoad &load) { judge->judgeOrder(load); };
  checkers.add(std::move(follower), {.accesses = true, .globalAccesses = true, .ops = true});
}

std::set<Hazard::Key> DroppedLoads::harmlessHazards() const {
  std::set<Hazard::Key> harmless;
  for (const auto &[hazard, suspect] : suspects)
    if ((suspect.mark & used & unordered) == 0) harmless.insert(hazard);
  return harmless;
}

} // namespace tilecheck::check
