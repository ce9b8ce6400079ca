// A wait names its phase by parity alone, and an arrival counts in whichever phase is open. The simulator's own order
// picks one phase for each, so this finds those that another schedule would put into another.
#include "hazards.h"
#include "mbarrier_ops.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

using exec::SyncObject, exec::Warp;

enum class Slip : uint8_t { EarlyWait, LateWait, EarlyArrival };

Hazard::Wording slipInto(Slip slip, uint32_t phase) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    const std::string thread = names.describeThreadOfBlock(fault.access), barrier = names.describeElement(fault.access);
    if (slip == Slip::LateWait) {
      fault.finding.message =
          fmt::format("the schedule decides which phase a wait sees: nothing keeps phase {} of the mbarrier at {} "
                      "from completing before {} waits for the one before it",
                      phase, barrier, thread);
      fault.finding.help = "let each warp that waits acknowledge the phase, and start the next only after that";
    } else if (slip == Slip::EarlyWait) {
      fault.finding.message =
          fmt::format("the schedule decides which phase a wait sees: {} may wait for phase {} of the mbarrier at "
                      "{} before phase {} is complete, and would pass at once",
                      thread, phase, barrier, phase - 1);
      fault.finding.help =
          "wait for every phase in turn, and carry the parity from one use of the mbarrier to the next";
    } else {
      fault.finding.message =
          fmt::format("the schedule decides which phase an arrival counts in: {} may arrive on the mbarrier at "
                      "{} before phase {} is complete",
                      thread, barrier, phase - 1);
      fault.finding.help = "wait for a phase, or for something that follows it, before arriving in the next";
    }
    fault.cause = fmt::format("phase {}", fault.root);
    fault.need = fmt::format("the mbarrier on {} is in one known phase", names.lineOf(fault.access.op));
  };
}

/// It keeps an order of its own, of what runs before what: a copy, a product or a relaxed arrival orders no memory, but
/// still comes after its thread. A warp counts as one thread. For a proof, which must not err the other way, a strict
/// checker keeps what some lanes have waited for from the rest, and only sets Checkers::phasesRestOnSchedule.
class PhaseChecker final : public Checker {
public:
  PhaseChecker(Checkers &checkers, std::vector<MbarrierUse> uses, bool isStrict)
      : checkers(checkers), uses(std::move(uses)), isStrict(isStrict) {}

  void clusterStarted(exec::Cluster &cluster) override {
    warps.assign(cluster.allWarps().size(), {});
    objects.clear();
    mbarriers.clear();
    agents = warps.size();
    stride = cluster.sharedStride();
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const MbarrierUse use = uses[access.op->accessSite];
    const Warp &warp = *access.warp;
    if (use == MbarrierUse::None && access.timing == exec::Timing::Signalled) {
      advance(warp);
      contribute(access, access.mbarrier, access.issuer ? 1U << *access.issuer : access.lanes, use);
    } else if (use == MbarrierUse::None && access.op->scope != exec::Scope::None) {
      forEachLane(access.lanes, [&](unsigned lane) {
        pass(warp, {SyncObject::Kind::SharedWord, access.offsets[lane]}, access.op->outputCount != 0,
             access.op->role != exec::Role::Load);
      });
    } else if (use != MbarrierUse::None) {
      latestOp = warp.cluster->kernel.indexOf(*access.op);
      if (use == MbarrierUse::Wait) return;
      advance(warp);
      forEachMbarrier(access, [&](uint32_t offset, LaneMask lanes) {
        if (use == MbarrierUse::Init || use == MbarrierUse::Inval)
          mbarriers[offset] = {.agent = agents++};
        else
          contribute(access, offset, lanes, use);
      });
    }
  }

  void wordAccessed(const exec::Op &, const Warp &warp, unsigned, SyncObject word, exec::WordOrder order) override {
    if (word.kind == SyncObject::Kind::GlobalWord) pass(warp, word, order.reads, order.writes);
  }

  void barrierReleased(const exec::Barrier &barrier) override {
    if (!barrier.isWholeBlock) return;
    Clock all;
    const std::span<const Warp> members = barrier.waiters.front().warp->block->warps;
    for (const Warp &warp : members) join(all, warps[warp.index].ofInformed);
    for (const Warp &warp : members) warps[warp.index] = {all, all};
  }

  void released(const Warp &warp, LaneMask lanes, SyncObject object) override {
    Mbarrier *mbarrier = mbarrierOf(object);
    if (mbarrier == nullptr) advance(warp);
    const Event arrival = eventOf(warp, lanes);
    join(objects[object].pending, clockOf(warp, lanes));
    if (mbarrier == nullptr) return;
    // The lanes of one request may fall into two phases.
    checkers.phasesRestOnSchedule |= !mbarrier->open.hasBegun;
    mbarrier->open.arrivals.push_back(arrival);
  }
  void arrivedRelaxed(const Warp &warp, LaneMask lanes, SyncObject object) override { released(warp, lanes, object); }

  void published(SyncObject object) override {
    auto &[pending, published] = objects[object];
    if (Mbarrier *mbarrier = mbarrierOf(object)) {
      for (const Event &wait : std::exchange(mbarrier->waits, {}))
        report(Slip::LateWait, wait, object.address, mbarrier->completed);
      checkers.phasesRestOnSchedule |= !std::exchange(mbarrier->expectations, {}).empty();
      mbarrier->beforeLast = std::exchange(mbarrier->last, std::exchange(mbarrier->open, {}));
      pending.resize(std::max<size_t>(pending.size(), mbarrier->agent + 1));
      pending[mbarrier->agent] = ++mbarrier->completed;
    }
    published = object.kind == SyncObject::Kind::NamedBarrier ? std::exchange(pending, {}) : pending;
  }

  void acquired(const Warp &warp, LaneMask lanes, SyncObject object) override {
    WarpState &state = warps[warp.index];
    if (Mbarrier *mbarrier = mbarrierOf(object)) {
      advance(warp);
      const Event wait = eventOf(warp, lanes);
      if (mbarrier->completed > 1 &&
          !follows(clockOf(warp, lanes), *mbarrier, mbarrier->beforeLast, mbarrier->completed - 1))
        report(Slip::EarlyWait, wait, object.address, mbarrier->completed - 1);
      std::erase_if(mbarrier->waits, [&](const Event &earlier) { return earlier.warp() == warp.index; });
      mbarrier->waits.push_back(wait);
    }
    if ((warp.live & ~lanes) == 0 || !isStrict) {
      join(state.ofAll, objects[object].published);
    } else {
      if ((lanes & ~state.informed) != 0) state.ofInformed = state.ofAll;
      state.informed = lanes;
    }
    join(state.ofInformed, objects[object].published);
  }
  void passedRelaxed(const Warp &warp, LaneMask lanes, SyncObject object) override { acquired(warp, lanes, object); }

private:
  /// For each warp its events, and then for each mbarrier its phases, that are known to have happened.
  using Clock = std::vector<uint32_t>;

  struct Event {
    ThreadOp by;
    uint32_t count = 0;

    uint32_t warp() const { return by.thread / kWarpSize; }
    bool isIn(const Clock &clock) const { return warp() < clock.size() && count <= clock[warp()]; }
  };
  struct Phase {
    std::vector<Event> arrivals;
    bool hasBegun = false, hasCopies = false;
  };
  struct Mbarrier {
    uint32_t agent = 0, completed = 0;
    Phase open, last, beforeLast;
    /// Those that no part of the open phase has come after yet: waits for the last phase, and `expect_tx` by itself.
    std::vector<Event> waits, expectations;
  };
  struct WarpState {
    Clock ofAll, ofInformed;
    /// The lanes that last waited without the others.
    LaneMask informed = kAllLanes;
  };
  struct Object {
    Clock pending, published;
  };

  static void join(Clock &into, const Clock &other) {
    into.resize(std::max(into.size(), other.size()));
    std::ranges::transform(other, into, into.begin(), std::ranges::max);
  }

  /// Whether the clock comes after `phase`, which is the mbarrier's `count`th.
  static bool follows(const Clock &clock, const Mbarrier &mbarrier, const Phase &phase, uint32_t count) {
    if (mbarrier.agent < clock.size() && clock[mbarrier.agent] >= count) return true;
    return !phase.hasCopies && std::ranges::all_of(phase.arrivals, [&](const Event &each) { return each.isIn(clock); });
  }

  /// Null for another kind of object, and for what stands in for a group of products.
  Mbarrier *mbarrierOf(SyncObject object) {
    const auto found = object.kind == SyncObject::Kind::Mbarrier ? mbarriers.find(object.address) : mbarriers.end();
    return found == mbarriers.end() ? nullptr : &found->second;
  }

  const Clock &clockOf(const Warp &warp, LaneMask lanes) const {
    const WarpState &state = warps[warp.index];
    return (lanes & ~state.informed) == 0 ? state.ofInformed : state.ofAll;
  }

  void advance(const Warp &warp) {
    WarpState &state = warps[warp.index];
    for (Clock *clock : {&state.ofAll, &state.ofInformed}) {
      clock->resize(std::max<size_t>(clock->size(), warp.index + 1));
      ++(*clock)[warp.index];
    }
  }

  /// The arrivals of one request are one event, also where its lanes name the mbarriers of several blocks.
  Event eventOf(const Warp &warp, LaneMask lanes) {
    if (isStrict) advance(warp);
    return {{latestOp, warp.thread(firstLane(lanes)), exec::AccessKind::AtomicRead},
            warps[warp.index].ofAll[warp.index]};
  }

  /// Through a flag or a counter, which another schedule may read earlier.
  void pass(const Warp &warp, SyncObject word, bool reads, bool writes) {
    if (isStrict) return;
    WarpState &state = warps[warp.index];
    Clock &released = objects[word].published;
    if (reads) join(state.ofAll, released);
    if (reads) join(state.ofInformed, released);
    if (writes) join(released, state.ofAll);
  }

  /// For all that a phase may wait for: an arrival, a count of bytes, a copy, or a product.
  void contribute(const exec::WarpAccess &access, uint32_t offset, LaneMask lanes, MbarrierUse use) {
    const Event event = eventOf(*access.warp, lanes);
    const Clock &clock = clockOf(*access.warp, lanes);
    const SyncObject object{SyncObject::Kind::Mbarrier, offset};
    if (use != MbarrierUse::Arrival) join(objects[object].pending, clock);
    Mbarrier *mbarrier = mbarrierOf(object);
    if (mbarrier == nullptr) return;
    const auto isKnown = [&](const Event &earlier) { return earlier.isIn(clock); };
    std::erase_if(mbarrier->waits, isKnown);
    if (use == MbarrierUse::Arrival) std::erase_if(mbarrier->expectations, isKnown);
    if (use == MbarrierUse::Bytes) mbarrier->expectations.push_back(event);
    mbarrier->open.hasBegun = true;
    mbarrier->open.hasCopies |= use == MbarrierUse::None || use == MbarrierUse::ArrivalOfCopies;
    if (follows(clock, *mbarrier, mbarrier->last, mbarrier->completed)) return;
    checkers.phasesRestOnSchedule = true;
    if (use == MbarrierUse::Arrival) report(Slip::EarlyArrival, event, offset, mbarrier->completed);
  }

  void report(Slip slip, const Event &event, uint32_t offset, uint32_t phase) {
    checkers.phasesRestOnSchedule = true;
    if (isStrict) return;
    checkers.log.add({.rule = &rules::MissingBarrier,
                      .word = slipInto(slip, phase),
                      .culprit = event.by,
                      .offset = int32_t(offset % stride),
                      .bytes = sizeof(uint64_t)});
  }

  Checkers &checkers;
  const std::vector<MbarrierUse> uses;
  const bool isStrict;
  std::vector<WarpState> warps;
  std::map<SyncObject, Object> objects;
  /// By offset.
  std::map<uint32_t, Mbarrier> mbarriers;
  uint32_t agents = 0, stride = 0;
  /// That of the latest request to an mbarrier, whose arrivals and waits are told after it.
  uint32_t latestOp = 0;
};

} // namespace

void watchPhases(Checkers &checkers) {
  const std::vector<MbarrierUse> uses = mbarrierUsesOf(checkers.names.kernel);
  if (uses.empty()) return;
  checkers.add(std::make_unique<PhaseChecker>(checkers, uses, false), {.accesses = true});
  if (checkers.trial.usage != nullptr)
    checkers.add(std::make_unique<PhaseChecker>(checkers, uses, true), {.accesses = true});
}

} // namespace tilecheck::check
