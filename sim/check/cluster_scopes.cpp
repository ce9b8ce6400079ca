// The Ordering lets every arrival and fence reach the whole cluster, as a ring's `.cta` arrivals in other blocks do
// keep reads before a refill. Data that goes from block to block needs more: this finds that which no wide scope
// carries.
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::check {
namespace {

void describeNarrowScope(Fault &fault, const Hazard &, const Names &names) {
  describeGap(fault, names, "only an order of a block's scope",
              "give the arrival .release.cluster and the wait .acquire.cluster, or use the cluster's barrier");
}

class ScopeChecker final : public Checker {
public:
  explicit ScopeChecker(Checkers &checkers) : ordering(checkers.ordering), log(checkers.log) {}

  void clusterStarted(exec::Cluster &cluster) override {
    writes.assign(cluster.allBlocks().size() * cluster.sharedStride() / kPieceBytes, {});
    blocks.assign(cluster.allBlocks().size(), {});
  }

  void released(const exec::Warp &warp, LaneMask, exec::SyncObject object) override {
    note(warp, {.releases = object.kind == exec::SyncObject::Kind::ClusterBarrier});
  }
  void acquired(const exec::Warp &warp, LaneMask, exec::SyncObject object) override {
    note(warp, {.acquires = object.kind == exec::SyncObject::Kind::ClusterBarrier});
  }
  void fenced(const exec::Op &op, const exec::Warp &warp, LaneMask, exec::WordOrder order) override {
    if (op.scope >= exec::Scope::Cluster) note(warp, order);
  }
  void wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned, exec::SyncObject,
                    exec::WordOrder order) override {
    if (op.scope >= exec::Scope::Cluster) note(warp, order);
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const exec::Op &op = *access.op;
    if (op.role == exec::Role::Effect && op.scope >= exec::Scope::Cluster)
      note(*access.warp, {.acquires = access.kind == exec::AccessKind::AtomicRead,
                          .releases = access.kind == exec::AccessKind::Atomic});
    if (access.timing != exec::Timing::Immediate || op.scope != exec::Scope::None) return;
    const uint32_t block = access.warp->block->rankInCluster;
    forEachLane(access.lanes, [&](unsigned lane) {
      Write &last = writes[access.offsets[lane] / kPieceBytes];
      if (access.kind == exec::AccessKind::Write)
        last = {threadOpOf(access, lane), ordering.now(), block, access.offsets[lane]};
      else if (last.time != 0 && last.block != block && last.byte - access.offsets[lane] < access.bytes)
        check(last, access, lane);
    });
  }

private:
  static constexpr uint32_t kPieceBytes = 16;

  struct Write {
    ThreadOp by;
    /// 0 if there is none.
    uint32_t time = 0;
    uint32_t block = 0, byte = 0;
  };
  /// When any of its threads last released and acquired at the cluster's scope or wider.
  struct BlockState {
    uint32_t released = 0, acquired = 0;
  };

  void note(const exec::Warp &warp, exec::WordOrder order) {
    BlockState &state = blocks[warp.block->rankInCluster];
    if (order.releases) state.released = ordering.now();
    if (order.acquires) state.acquired = ordering.now();
  }

  void check(const Write &write, const exec::WarpAccess &read, unsigned lane) {
    const uint32_t stride = read.warp->cluster->sharedStride();
    // A release ends its moment, so one with the write's own time came after it.
    const bool isReleased = blocks[write.block].released >= write.time;
    if (isReleased && blocks[read.warp->block->rankInCluster].acquired > write.time) return;
    // Where nothing orders the two, the race is the fault.
    if (!ordering.precedes(write.by.thread, write.time, threadOf(read, lane))) return;
    // Shared memory has no cache to go stale, but a store to another block may still be on its way.
    const bool mayLag = !isReleased && write.byte / stride != write.block;
    log.add({.rule = &rules::MissingFence,
             .word = describeNarrowScope,
             .severity = mayLag ? Severity::Warning : Severity::Note,
             .culprit = threadOpOf(read, lane),
             .other = write.by,
             .offset = int32_t(write.byte % stride),
             .bytes = read.bytes});
  }

  const Ordering &ordering;
  HazardLog &log;
  /// The last plain write to each piece of the cluster's shared memory.
  std::vector<Write> writes;
  std::vector<BlockState> blocks;
};

} // namespace

void watchClusterScopes(Checkers &checkers) {
  if (checkers.names.shape.cluster.volume() > 1)
    checkers.add(std::make_unique<ScopeChecker>(checkers), {.accesses = true});
}

} // namespace tilecheck::check
