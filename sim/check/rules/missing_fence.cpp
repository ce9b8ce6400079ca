#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace tilecheck::rules {

const Rule MissingFence{
    .id = "missing-fence",
    .summary = "Two accesses to shared memory are synchronised, but lack the fence that makes one see the other.",
    .why = "Bulk copies and `wgmma` reach memory through the async proxy, which sees a plain write only after "
           "`fence.proxy.async`. A `.relaxed` arrival or wait orders no memory without a fence.",
    .bad = "__shared__ alignas(16) float tile[64];\n"
           "tile[threadIdx.x] = in[threadIdx.x];\n"
           "__syncthreads();\n"
           "if (threadIdx.x == 0)\n"
           "  asm volatile(\"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;\"\n"
           "               \"cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\"\n"
           "               :: \"l\"(out), \"r\"(unsigned(__cvta_generic_to_shared(tile))) : \"memory\");",
    .good = "__shared__ alignas(16) float tile[64];\n"
            "tile[threadIdx.x] = in[threadIdx.x];\n"
            "asm volatile(\"fence.proxy.async;\" ::: \"memory\");\n"
            "__syncthreads();\n"
            "if (threadIdx.x == 0)\n"
            "  asm volatile(\"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;\"\n"
            "               \"cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\"\n"
            "               :: \"l\"(out), \"r\"(unsigned(__cvta_generic_to_shared(tile))) : \"memory\");",
    .limits =
        "A plain access that a bulk copy only overwrites is a warning. Of the plain accesses to each 16 bytes, the "
        "last read and the last write are checked. A tensor map that the kernel changes needs its two fences. A lost "
        "`wgmma.fence` is a warning, and so is a store to another block that only a block's scope releases. Where "
        "NVIDIA's own libraries leave a fence out, as after `cp.async` and `mbarrier.init`, it is a note.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeProxies(Fault &fault, const Hazard &, const Names &names) {
  describeGap(fault, names, "no proxy fence",
              "put fence.proxy.async after the plain accesses and before the barrier or arrival that follows them");
}

void describeRelaxation(Fault &fault, const Hazard &, const Names &names) {
  describeGap(fault, names, "only a relaxed arrival or wait",
              "drop .relaxed, or put a fence before the arrival and one after the wait");
}

/// Finds plain accesses that come before an access of the async proxy, with no proxy fence on the way.
class ProxyChecker final : public Checker {
public:
  explicit ProxyChecker(Checkers &checkers) : ordering(checkers.ordering), log(checkers.log) {}

  void clusterStarted(exec::Cluster &cluster) override {
    pieces.assign(cluster.allBlocks().size() * cluster.sharedStride() / kPieceBytes, {});
    fences.assign(cluster.allWarps().size(), {});
    longFenced.clear();
  }

  void proxyFenced(const exec::Warp &warp, LaneMask lanes) override {
    std::deque<Fence> &own = fences[warp.index];
    if (own.size() == kFencesPerWarp) {
      longFenced.resize(std::max(longFenced.size(), own.back().past.size()));
      std::ranges::transform(own.back().past, longFenced, longFenced.begin(), std::ranges::max);
      own.pop_back();
    }
    Fence &fence = own.emplace_front();
    ordering.addPast(fence.past, warp, lanes);
    fence.time = latestFence = ordering.now();
    fence.lanes = lanes;
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    const bool reads = access.kind == exec::AccessKind::Read || access.kind == exec::AccessKind::AtomicRead;
    if (access.issuer && (access.timing == exec::Timing::Issued || access.timing == exec::Timing::Signalled)) {
      forEachLane(access.lanes, [&](unsigned lane) {
        Piece &piece = pieces[access.offsets[lane] / kPieceBytes];
        check(piece.write, access, lane, access.kind == exec::AccessKind::Write ? Severity::Warning : Severity::Error);
        if (!reads) check(piece.read, access, lane, Severity::Warning);
      });
    } else if ((access.timing == exec::Timing::Immediate && access.banks) || access.wasIssued) {
      const uint32_t op = access.warp->cluster->kernel.indexOf(*access.op);
      forEachLane(access.lanes, [&](unsigned lane) {
        Piece &piece = pieces[access.offsets[lane] / kPieceBytes];
        (reads ? piece.read : piece.write) = {
            {op, threadOf(access, lane), access.kind, access.wasIssued}, ordering.now(), access.offsets[lane]};
      });
    }
  }

private:
  /// The async proxy moves whole pieces.
  static constexpr uint32_t kPieceBytes = 16;
  /// More than a pipeline has stages. Older fences are taken to lie on every path.
  static constexpr size_t kFencesPerWarp = 16;

  struct PlainAccess {
    ThreadOp by;
    /// 0 if there is none, or it has been checked.
    uint32_t time = 0;
    uint32_t byte = 0;
  };
  struct Piece {
    PlainAccess read, write;
  };
  struct Fence {
    Ordering::Clock past;
    uint32_t time = 0;
    LaneMask lanes = 0;
  };

  bool isFencedBy(uint32_t warp, const PlainAccess &plain, uint32_t issuer) const {
    for (const Fence &fence : fences[warp]) {
      if (fence.time <= plain.time) break;
      if (!ordering.holds(fence.past, plain.by.thread, plain.time)) continue;
      for (LaneMask left = fence.lanes; left != 0; left &= left - 1)
        if (ordering.precedes(warp * kWarpSize + firstLane(left), fence.time, issuer)) return true;
    }
    return false;
  }

  bool isFenced(const PlainAccess &plain, uint32_t issuer) const {
    if (isFencedBy(plain.by.thread / kWarpSize, plain, issuer)) return true;
    for (uint32_t warp = 0; warp < fences.size(); ++warp)
      if (isFencedBy(warp, plain, issuer)) return true;
    return ordering.holds(longFenced, plain.by.thread, plain.time);
  }

  void check(PlainAccess &last, const exec::WarpAccess &access, unsigned lane, Severity severity) {
    if (last.time == 0) return;
    const PlainAccess plain = std::exchange(last, {});
    const uint32_t issuer = threadOf(access, lane);
    if (plain.by.isAsync) {
      // `cp.async` may have completed on an mbarrier, so any later fence must do.
      if (latestFence > plain.time) return;
      severity = Severity::Note;
    } else if (!ordering.precedes(plain.by.thread, plain.time, issuer) || isFenced(plain, issuer)) {
      // Where nothing orders the two, the race is the fault.
      return;
    }
    log.add({.rule = &rules::MissingFence,
             .word = describeProxies,
             .severity = severity,
             .culprit = threadOpOf(access, lane),
             .other = plain.by,
             .offset = int32_t(plain.byte % access.warp->cluster->sharedStride()),
             .bytes = access.bytes});
  }

  Ordering &ordering;
  HazardLog &log;
  std::vector<Piece> pieces;
  /// For each warp, the latest first.
  std::vector<std::deque<Fence>> fences;
  Ordering::Clock longFenced;
  uint32_t latestFence = 0;
};

} // namespace

void describeGap(Fault &fault, const Names &names, std::string_view gap, std::string_view help) {
  const ThreadAccess &other = fault.other;
  const std::string rival = fmt::format("{} {}", names.describeThread(other), verbOf(other));
  fault.finding.message = fmt::format("{}, which {} on {} with {} between them", names.describeAccess(fault.access),
                                      rival, describeLine(names.placeOf(other.op), fault.finding.place), gap);
  names.addNote(fault, other.op, fmt::format("{} {} here", rival, names.describeElement(other)));
  fault.finding.help = help;
  fault.finding.accesses = {names.sideOf(other), names.sideOf(fault.access)};
  fault.cause = fmt::format("{} {} {}", gap, fault.root, verbOf(fault.access));
  fault.need = fmt::format("a fence lies between {} and {}", names.lineOf(other.op), names.lineOf(fault.access.op));
}

Hazard unfencedRelaxation(const Race &race) { return hazardOf(race, rules::MissingFence, describeRelaxation); }

bool usesAsyncProxy(const exec::Kernel &kernel) {
  return std::ranges::any_of(kernel.accessSites, [&](uint32_t op) {
    const std::string &mnemonic = kernel.info[op].mnemonic;
    return mnemonic.starts_with("wgmma") || mnemonic.starts_with("tcgen05") ||
           mnemonic.find(".bulk") != std::string::npos;
  });
}

void watchProxies(Checkers &checkers) {
  watchClusterScopes(checkers);
  watchTensorMaps(checkers);
  if (usesAsyncProxy(checkers.names.kernel)) checkers.add(std::make_unique<ProxyChecker>(checkers), {.accesses = true});
}

} // namespace tilecheck::check
