// A block's shared memory ends with its last thread. This finds the loads, stores, atomics and arrivals that another
// block of the cluster makes there, and that no thread of the owner comes after.
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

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

class RemoteAccessChecker final : public Checker {
public:
  explicit RemoteAccessChecker(Checkers &checkers) : ordering(checkers.ordering), log(checkers.log) {}

  void clusterStarted(exec::Cluster &cluster) override {
    threadCount = cluster.allWarps().size() * kWarpSize;
    latest.clear();
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const exec::Cluster &cluster = *access.warp->cluster;
    const uint32_t origin = access.warp->block->sharedOrigin, stride = cluster.sharedStride();
    if (access.lowest >= origin && access.highest < origin + stride) return;
    // The owner's wait for a copy or a relaxed arrival comes after it without coming after its thread.
    const std::string &mnemonic = cluster.kernel.info[cluster.kernel.indexOf(*access.op)].mnemonic;
    const bool releases = mnemonic.starts_with("mbarrier.arrive") && mnemonic.find(".relaxed") == std::string::npos;
    if (access.op->role == exec::Role::Effect && !releases) return;
    latest.resize(cluster.allBlocks().size() * threadCount);
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t byte = access.offsets[lane];
      if (byte - origin >= stride)
        latest[byte / stride * threadCount + threadOf(access, lane)] = {threadOpOf(access, lane), ordering.now(),
                                                                        int32_t(byte % stride), access.bytes};
    });
  }

  void clusterFinished(const exec::Cluster &cluster) override {
    if (cluster.stopped) return;
    for (size_t at = 0; at < latest.size(); ++at) {
      const auto &[access, time, offset, bytes] = latest[at];
      if (time == 0) continue;
      const exec::Block &owner = cluster.allBlocks()[at / threadCount];
      const uint32_t first = owner.warps.front().thread(0), end = first + cluster.launch.shape.block.volume();
      uint32_t follower = first;
      while (follower < end && !ordering.precedes(access.thread, time, follower)) ++follower;
      if (follower == end)
        log.add({.rule = &rules::MissingBarrier,
                 .word = lateAccessTo(owner.rankInCluster),
                 .culprit = access,
                 .offset = offset,
                 .bytes = bytes});
    }
  }

private:
  struct Latest {
    ThreadOp access;
    /// 0 if there was no access.
    uint32_t time = 0;
    int32_t offset = 0;
    uint32_t bytes = 0;
  };

  const Ordering &ordering;
  HazardLog &log;
  size_t threadCount = 0;
  /// For each owner, and within that for each thread of the cluster. Empty until there is one.
  std::vector<Latest> latest;
};

} // namespace

void watchRemoteAccesses(Checkers &checkers) {
  if (checkers.names.shape.cluster.volume() > 1)
    checkers.add(std::make_unique<RemoteAccessChecker>(checkers), {.accesses = true});
}

} // namespace tilecheck::check
