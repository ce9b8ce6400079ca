// An mbarrier lives from its `init` to its `inval`. This finds the copies that may complete on one before that, and the
// writes that take its bytes within.
#include "hazards.h"
#include "mbarrier_ops.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

void describeUse(Fault &fault, const Names &names, std::string_view action, std::string_view gap,
                 std::string_view help) {
  const std::string initializer = names.describeThread(fault.other);
  fault.finding.message =
      fmt::format("{} {} the mbarrier at {}, which {} initialises on {} with {} between them",
                  names.describeThreadOfBlock(fault.access), action, names.describeElement(fault.other), initializer,
                  describeLine(names.placeOf(fault.other.op), fault.finding.place), gap);
  names.addNote(fault, fault.other.op, initializer + " initialises it here");
  fault.finding.help = help;
  fault.cause = gap;
  fault.need =
      fmt::format("the mbarrier of {} is ready for {}", names.lineOf(fault.other.op), names.lineOf(fault.access.op));
}

void describeEarlyCopy(Fault &fault, const Hazard &, const Names &names) {
  describeUse(fault, names, "starts a copy that completes on", "no barrier",
              "synchronise after the initialisation; in a cluster, with the cluster's barrier");
}

void describeUnfencedCopy(Fault &fault, const Hazard &, const Names &names) {
  describeUse(fault, names, "starts a bulk copy that completes on", "no fence",
              "put fence.proxy.async or fence.mbarrier_init after the initialisation");
}

void describeReuse(Fault &fault, const Hazard &, const Names &names) {
  describeUse(fault, names, "overwrites", "no mbarrier.inval",
              "invalidate the mbarrier before its bytes are used again");
}

class LifetimeChecker final : public Checker {
public:
  LifetimeChecker(Checkers &checkers, std::vector<MbarrierUse> uses) : checkers(checkers), uses(std::move(uses)) {}

  void clusterStarted(exec::Cluster &) override { live.clear(); }

  void proxyFenced(const exec::Warp &, LaneMask) override { fence(); }
  void fenced(const exec::Op &op, const exec::Warp &, LaneMask, exec::WordOrder) override {
    if (op.scope != exec::Scope::Block) fence();
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const MbarrierUse use = uses[access.op->accessSite];
    if (access.timing == exec::Timing::Signalled) checkCopy(access);
    if (access.kind != exec::AccessKind::Write) return;
    const auto first = live.lower_bound(access.lowest - access.lowest % kBytes);
    if (use == MbarrierUse::None && (first == live.end() || first->first >= access.highest + access.bytes)) return;
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t offset = access.offsets[lane];
      for (auto found = live.lower_bound(offset - offset % kBytes);
           found != live.end() && found->first < offset + access.bytes;) {
        // Several threads may initialise one together. NVIDIA's own libraries initialise one again with no `inval`.
        const bool isRepeated = use == MbarrierUse::Init && found->second.time == checkers.ordering.now();
        if (use != MbarrierUse::Inval && !isRepeated)
          report(rules::AsyncHazard, describeReuse, use == MbarrierUse::Init ? Severity::Note : Severity::Warning,
                 access, lane, *found);
        found = live.erase(found);
      }
      if (use == MbarrierUse::Init) live[offset] = {threadOpOf(access, lane), checkers.ordering.now()};
    });
  }

private:
  static constexpr uint32_t kBytes = sizeof(uint64_t);

  struct Initialization {
    ThreadOp by;
    uint32_t time = 0;
    bool isFenced = false;
  };
  using Live = std::map<uint32_t, Initialization>;

  void fence() {
    for (auto &[offset, initialization] : live) initialization.isFenced = true;
  }

  void checkCopy(const exec::WarpAccess &access) {
    const auto found = live.find(access.mbarrier);
    // The arrival that hands `cp.async` over is an access of its own, and races as one.
    if (found == live.end() || access.wasIssued) return;
    const auto &[by, time, isFenced] = found->second;
    const unsigned lane = firstLane(access.lanes);
    const uint32_t thread = threadOf(access, lane);
    if (!checkers.ordering.precedes(by.thread, time, thread) &&
        !checkers.ordering.lacksOnlyFence(by.thread, time, thread))
      report(rules::MissingBarrier, describeEarlyCopy, Severity::Error, access, lane, *found);
    else if (access.issuer && !isFenced)
      report(rules::MissingFence, describeUnfencedCopy, Severity::Note, access, lane, *found);
  }

  void report(const Rule &rule, Hazard::Wording word, Severity severity, const exec::WarpAccess &access, unsigned lane,
              const Live::value_type &mbarrier) {
    checkers.log.add({.rule = &rule,
                      .word = std::move(word),
                      .severity = severity,
                      .culprit = threadOpOf(access, lane),
                      .other = mbarrier.second.by,
                      .offset = int32_t(mbarrier.first % access.warp->cluster->sharedStride()),
                      .bytes = kBytes});
  }

  Checkers &checkers;
  const std::vector<MbarrierUse> uses;
  /// By offset.
  Live live;
};

} // namespace

void watchMbarrierLifetimes(Checkers &checkers) {
  if (std::vector<MbarrierUse> uses = mbarrierUsesOf(checkers.names.kernel); !uses.empty())
    checkers.add(std::make_unique<LifetimeChecker>(checkers, std::move(uses)), {.accesses = true});
}

} // namespace tilecheck::check
