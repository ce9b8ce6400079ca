// A block's shared memory begins with its first thread and ends with its last. This finds the accesses, arrivals and
// copies of another block of the cluster there that no thread of the owner comes before, or none after.
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

#include <ranges>

namespace tilecheck::check {
namespace {

Hazard::Wording lateAccessTo(uint32_t owner) {
  return [owner](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message = fmt::format("{} in the cluster's block {}, which may have exited by then",
                                        names.describeAccess(fault.access), owner);
    fault.finding.help = fmt::format("put {} after the last access to another block's shared memory",
                                     names.languageAt(fault.access.op).clusterBarrier);
    fault.cause = "exit";
    fault.need = "each block outlives the access to its memory on " + names.lineOf(fault.access.op);
  };
}

Hazard::Wording earlyAccessTo(uint32_t owner) {
  return [owner](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message = fmt::format("{} in the cluster's block {}, which may not have started by then",
                                        names.describeAccess(fault.access), owner);
    fault.finding.help = fmt::format("put {} before the first access to another block's shared memory",
                                     names.languageAt(fault.access.op).clusterBarrier);
    fault.cause = "start";
    fault.need = "each block has started before the access to its memory on " + names.lineOf(fault.access.op);
  };
}

Hazard::Wording lateCopyTo(uint32_t owner) {
  return [owner](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message = fmt::format("{} in the cluster's block {}, which may exit before that copy is complete",
                                        names.describeAccess(fault.access), owner);
    fault.finding.help = "let a thread of that block wait on the copy's mbarrier before it ends";
    fault.cause = "exit";
    fault.need = fmt::format("the copy on {} is waited for", names.lineOf(fault.access.op));
  };
}

class RemoteAccessChecker final : public Checker {
public:
  explicit RemoteAccessChecker(Checkers &checkers) : ordering(checkers.ordering), log(checkers.log) {}

  void clusterStarted(exec::Cluster &cluster) override {
    threadCount = cluster.allWarps().size() * kWarpSize;
    latest.clear();
    copies.clear();
    knownStarts.assign(threadCount, 0);
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const exec::Cluster &cluster = *access.warp->cluster;
    const uint32_t origin = access.warp->block->sharedOrigin, stride = cluster.sharedStride();
    if (access.lowest >= origin && access.highest < origin + stride) return;
    // Nothing can come after a mere count of bytes.
    const bool canBeFollowed =
        access.op->role != exec::Role::Effect ||
        cluster.kernel.info[cluster.kernel.indexOf(*access.op)].mnemonic.starts_with("mbarrier.arrive");
    latest.resize(cluster.allBlocks().size() * threadCount);
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t byte = access.offsets[lane];
      if (byte - origin < stride) return;
      const Latest own{threadOpOf(access, lane), ordering.now(), int32_t(byte % stride), access.bytes};
      checkStart(cluster.allBlocks()[byte / stride], own);
      if (access.timing == exec::Timing::Signalled)
        copies[{byte / stride, ordering.copyEngineOf(access.mbarrier)}] = own;
      else if (canBeFollowed)
        latest[byte / stride * threadCount + own.access.thread] = own;
    });
  }

  void clusterFinished(const exec::Cluster &cluster) override {
    if (cluster.stopped) return;
    for (size_t at = 0; at < latest.size(); ++at)
      if (const exec::Block &owner = cluster.allBlocks()[at / threadCount];
          latest[at].time != 0 && !outlives(owner, latest[at].access.thread, latest[at].time))
        report(rules::MissingBarrier, lateAccessTo(owner.rankInCluster), latest[at]);
    for (const auto &[target, copy] : copies)
      if (!outlives(cluster.allBlocks()[target.first], target.second, copy.time))
        report(rules::AsyncHazard, lateCopyTo(target.first), copy);
  }

private:
  struct Latest {
    ThreadOp access;
    /// 0 if there was no access.
    uint32_t time = 0;
    int32_t offset = 0;
    uint32_t bytes = 0;
  };

  /// A relaxed arrival and wait order no memory, but one still comes before the other.
  bool precedes(Ordering::Agent agent, uint32_t time, uint32_t thread) const {
    return ordering.precedes(agent, time, thread) || ordering.lacksOnlyFence(agent, time, thread);
  }

  static auto threadsOf(const exec::Block &block) {
    const uint32_t first = block.warps.front().thread(0);
    return std::views::iota(first, first + uint32_t(block.warps.front().cluster->launch.shape.block.volume()));
  }

  bool outlives(const exec::Block &owner, Ordering::Agent agent, uint32_t time) const {
    return std::ranges::any_of(threadsOf(owner), [&](uint32_t thread) { return precedes(agent, time, thread); });
  }

  void checkStart(const exec::Block &owner, const Latest &remote) {
    const uint32_t thread = remote.access.thread, bit = 1U << owner.rankInCluster;
    if ((std::exchange(knownStarts[thread], knownStarts[thread] | bit) & bit) != 0) return;
    if (std::ranges::none_of(threadsOf(owner), [&](uint32_t own) { return precedes(own, ordering.settled(), thread); }))
      report(rules::MissingBarrier, earlyAccessTo(owner.rankInCluster), remote);
  }

  void report(const Rule &rule, Hazard::Wording word, const Latest &remote) {
    log.add({.rule = &rule,
             .word = std::move(word),
             .culprit = remote.access,
             .offset = remote.offset,
             .bytes = remote.bytes});
  }

  Ordering &ordering;
  HazardLog &log;
  size_t threadCount = 0;
  /// For each owner, and within that for each thread of the cluster. Empty until there is one.
  std::vector<Latest> latest;
  /// By owner and copy engine.
  std::map<std::pair<uint32_t, Ordering::Agent>, Latest> copies;
  /// For each thread, a bit for each block whose start it has been checked against.
  std::vector<uint32_t> knownStarts;
};

} // namespace

void watchRemoteAccesses(Checkers &checkers) {
  if (checkers.names.shape.cluster.volume() > 1)
    checkers.add(std::make_unique<RemoteAccessChecker>(checkers), {.accesses = true});
}

} // namespace tilecheck::check
