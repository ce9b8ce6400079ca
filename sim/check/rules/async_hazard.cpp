#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule AsyncHazard{
    .id = "async-hazard",
    .summary = "Memory that an asynchronous copy uses is touched before the copy is known to be complete.",
    .why = "A barrier completes no copy, and a wait makes the data visible to the waiting thread alone.",
    .bad = "__shared__ float tile[64];\n"
           "__pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);\n"
           "__pipeline_commit();\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .good = "__shared__ float tile[64];\n"
            "__pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);\n"
            "__pipeline_commit();\n"
            "__pipeline_wait_prior(0);\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = tile[63 - threadIdx.x];",
    .limits = "A block must also wait for its bulk stores, and for copies into it, before it exits; and a thread for a "
              "`wgmma` before it "
              "uses the sums, which `run` checks in the first block. To overwrite an mbarrier without `mbarrier.inval` "
              "is a warning.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeEarlyAccess(Fault &fault, const Hazard &, const Names &names) {
  const ThreadAccess &access = fault.access, &other = fault.other;
  const std::string starter = names.describeThread(other);
  const std::string_view transfer = other.kind == exec::AccessKind::Read ? "asynchronous read" : "copy";
  fault.finding.message =
      fmt::format("{} while the {} that {} started on {} may be incomplete", names.describeAccess(access), transfer,
                  starter, describeLine(names.placeOf(other.op), fault.finding.place));
  names.addNote(fault, other.op, fmt::format("{} starts the {} here", starter, transfer));
  fault.finding.help = access.thread == other.thread && access.block == other.block
                           ? "commit it and wait for it first"
                           : "have the thread that starts it commit it and wait for it, and then synchronise; or wait "
                             "on its mbarrier. A barrier alone completes no copy";
  fault.cause = std::to_string(fault.root);
  describeSides(fault, names);
}

void describeExit(Fault &fault, const Hazard &, const Names &names) {
  fault.finding.message = names.describeAccess(fault.access) + ", and the block may exit before that copy is complete";
  fault.finding.help = "commit the copy, and wait for it with cp.async.bulk.wait_group.read before the thread ends";
  fault.cause = "exit";
  fault.need = fmt::format("the copy on {} is waited for", names.lineOf(fault.access.op));
}

/// A block's shared memory goes to the next block when it exits, though a bulk store may still read it.
class BulkStoreChecker final : public Checker {
public:
  explicit BulkStoreChecker(HazardLog &log) : log(log) {}

  void clusterStarted(exec::Cluster &) override { stores.clear(); }

  void sharedAccess(const exec::WarpAccess &access) override {
    if (!access.issuer || (access.timing != exec::Timing::Issued && access.timing != exec::Timing::Completed)) return;
    const unsigned lane = firstLane(access.lanes);
    const ThreadOp issuer = threadOpOf(access, lane);
    Store &store = stores[{issuer.op, issuer.thread}];
    store.pieces += std::popcount(access.lanes) * (access.timing == exec::Timing::Issued ? 1 : -1);
    if (access.timing == exec::Timing::Issued) store.byte = access.offsets[lane];
  }

  void clusterFinished(const exec::Cluster &cluster) override {
    for (const auto &[issuer, store] : stores)
      if (store.pieces > 0 && !cluster.stopped)
        log.add({.rule = &rules::AsyncHazard,
                 .word = describeExit,
                 .culprit = {issuer.first, issuer.second, exec::AccessKind::Read, true},
                 .offset = int32_t(store.byte % cluster.sharedStride()),
                 .bytes = 1});
  }

private:
  struct Store {
    /// How many are in flight, and one of the latest.
    int64_t pieces = 0;
    uint32_t byte = 0;
  };

  HazardLog &log;
  /// By op and thread.
  std::map<std::pair<uint32_t, uint32_t>, Store> stores;
};

} // namespace

void watchBulkStores(Checkers &checkers) {
  watchProductRegisters(checkers);
  if (usesAsyncProxy(checkers.names.kernel))
    checkers.add(std::make_unique<BulkStoreChecker>(checkers.log), {.accesses = true});
}

Hazard asyncHazard(const Race &race) { return hazardOf(race, rules::AsyncHazard, describeEarlyAccess); }

} // namespace tilecheck::check
