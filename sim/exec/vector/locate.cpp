// Finds and checks the addresses of any request of a warp.
#include "memory_request.h"
#include "vector/targets.h"

#include <fmt/format.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/locate.cpp"
#include <hwy/foreach_target.h>

#include "vector/addresses-inl.h"
#include "vector/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {
namespace {

HWY_INLINE uint32_t classifyOffsets(MemoryRequest &request) {
  return classify(request, request.offsets.data(), 0, request.offsets[firstLane(request.lanes)], request.lanes,
                  request.bytes);
}

HWY_NOINLINE LaneMask misalignedLanes(const MemoryRequest &request, uint32_t origin) {
  LaneMask misaligned = 0;
  forEachLane(request.lanes, [&](unsigned lane) {
    misaligned |= uint32_t((origin + request.offsets[lane]) % request.bytes != 0) << lane;
  });
  return misaligned;
}

[[noreturn]] HWY_NOINLINE void stopAt(const MemoryRequest &request, Stop::Cause cause, unsigned lane,
                                      const std::string &where) {
  constexpr std::string_view kVerbs[] = {"reads", "writes", "updates", "reads"};
  request.warp->cluster->stop(cause, *request.op, *request.warp, request.issuer.value_or(lane),
                              fmt::format("{} {} byte{} at {}", kVerbs[size_t(request.kind)], request.bytes,
                                          request.bytes == 1 ? "" : "s", where));
}

/// Sorts out lanes that name another block of the cluster, or no memory at all.
HWY_NOINLINE uint32_t locateUnusualShared(MemoryRequest &request) {
  const Cluster &cluster = *request.warp->cluster;
  const Lanes<uint32_t> asked = request.offsets;
  forEachLane(request.lanes, [&](unsigned lane) {
    const uint32_t named = (asked[lane] + cluster.kernel.sharedBase) >> kClusterRankShift;
    const bool namesBlock = named != 0 && named <= cluster.allBlocks().size();
    const uint32_t offset = asked[lane] - (namesBlock ? named << kClusterRankShift : 0);
    request.offsets[lane] = offset + (namesBlock ? cluster.allBlocks()[named - 1] : *request.warp->block).sharedOrigin;
    if (uint64_t{offset} + request.bytes > cluster.sharedBytes()) request.strayLanes |= 1U << lane;
  });
  request.lanes &= ~request.strayLanes;
  if (request.lanes == 0) return 0;
  const Lanes<uint32_t> found = request.offsets;
  const uint32_t bits = classifyOffsets(request);
  forEachLane(request.strayLanes, [&](unsigned lane) { request.offsets[lane] = found[lane]; });
  return bits;
}

/// `request.offsets` count from the start of the block's own memory, and `bits` are from classifying them.
HWY_INLINE void finishShared(MemoryRequest &request, uint32_t bits) {
  Cluster &cluster = *request.warp->cluster;
  request.space = ptx::Space::Shared;
  request.base = cluster.shared();
  request.strayLanes = 0;
  if (uint64_t{request.highest} + request.bytes > cluster.sharedBytes() || request.warp->block->sharedOrigin != 0)
      [[unlikely]]
    bits = locateUnusualShared(request);
  request.misalignedLanes = (bits & (request.bytes - 1)) != 0 ? misalignedLanes(request, 0) : 0;
  cluster.observer.sharedAccess(request);
  if (request.misalignedLanes != 0) [[unlikely]] {
    const unsigned lane = firstLane(request.misalignedLanes);
    stopAt(request, Stop::Cause::MisalignedSharedAddress, lane,
           fmt::format("byte {} of shared memory", request.offsets[lane]));
  }
  if (request.strayLanes != 0) [[unlikely]]
    forEachLane(request.strayLanes,
                [&](unsigned lane) { request.offsets[lane] = request.lanes != 0 ? request.lowest : 0; });
  if (cluster.isWatched()) [[unlikely]]
    traceAddresses(request, 0);
}

HWY_INLINE void finishLocal(MemoryRequest &request, uint32_t bits) {
  const Cluster &cluster = *request.warp->cluster;
  request.space = ptx::Space::Local;
  request.base = request.warp->local;
  if (uint64_t{request.highest} + request.bytes > cluster.localStride()) [[unlikely]]
    forEachLane(request.lanes, [&](unsigned lane) {
      if (request.offsets[lane] == request.highest)
        stopAt(request, Stop::Cause::InvalidAddress, lane, "an address outside the thread's local memory and stack");
    });
  if ((bits & (request.bytes - 1)) != 0) [[unlikely]]
    stopAt(request, Stop::Cause::MisalignedAddress, firstLane(misalignedLanes(request, 0)),
           "an address in local memory");
  if (cluster.isTraced()) [[unlikely]]
    traceAddresses(request, 0);
  request.pattern = WarpAccess::Pattern::Scattered;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) request.offsets[lane] += lane * cluster.localStride();
}

HWY_INLINE LaneMask locateGlobal(MemoryRequest &request, LaneMask pending, const Operand &address, int64_t offset) {
  const Warp &warp = *request.warp;
  Cluster &cluster = *warp.cluster;
  const uint64_t first = warp.lanes<uint64_t>(address)[firstLane(pending)] + offset;
  const Region *region = cluster.findRegion(*request.op, first);
  if (region == nullptr || !region->holds(first, request.bytes)) [[unlikely]]
    stopAt(request, Stop::Cause::InvalidAddress, firstLane(pending), cluster.memory.describe(first));
  const auto [base, origin, limit] = windowAround(*region, first, request.bytes);

  request.space = ptx::Space::Global;
  request.base = base;
  request.lanes = pending & lanesUpTo(warp, address, offset - origin, limit);
  if (((classify(request, address, offset - origin, request.lanes, request.bytes) | origin) & (request.bytes - 1)) != 0)
      [[unlikely]]
    forEachLane(misalignedLanes(request, origin), [&](unsigned lane) {
      stopAt(request, Stop::Cause::MisalignedAddress, lane, cluster.memory.describe(origin + request.offsets[lane]));
    });
  if (cluster.isTraced()) [[unlikely]]
    traceAddresses(request, origin);
  if (request.pattern == WarpAccess::Pattern::Contiguous) prefetch(request, cluster);
  reportGlobalAccess(request, *region, origin);
  return pending & ~request.lanes;
}

} // namespace

LaneMask locate(MemoryRequest &request, LaneMask pending, ptx::Space space, const Operand &address, int64_t offset) {
  const Warp &warp = *request.warp;
  LaneMask lanes = pending;
  if (space == ptx::Space::Generic) {
    const uint64_t window = (warp.lanes<uint64_t>(address)[firstLane(pending)] + offset) & ~(kWindowBytes - 1);
    space = window == kSharedWindow  ? ptx::Space::Shared
            : window == kLocalWindow ? ptx::Space::Local
                                     : ptx::Space::Global;
    if (space != ptx::Space::Global) lanes &= lanesUpTo(warp, address, offset - window, kWindowBytes - 1);
  }
  if (space == ptx::Space::Global) return locateGlobal(request, pending, address, offset);
  const uint32_t addend = offset - (space == ptx::Space::Shared ? warp.cluster->kernel.sharedBase : 0);
  const uint32_t bits = classify(request, address, addend, lanes, request.bytes);
  if (space == ptx::Space::Shared)
    finishShared(request, bits);
  else
    finishLocal(request, bits);
  return pending & ~lanes;
}

void locateSharedAddresses(MemoryRequest &request, LaneMask lanes) {
  const Cluster &cluster = *request.warp->cluster;
  const uint32_t addend = -cluster.kernel.sharedBase, first = request.offsets[firstLane(lanes)] + addend;
  if (isRepeating(*request.warp) && lanes == kAllLanes) {
    const uint32_t own = request.warp->block->sharedOrigin, stride = cluster.sharedStride();
    for (uint32_t &offset : request.offsets) {
      const uint32_t named = offset >> kClusterRankShift;
      offset += addend + (named == 0 ? own : named * (stride - (1U << kClusterRankShift)) - stride);
    }
    request.space = ptx::Space::Shared;
    request.base = cluster.shared();
    request.lanes = lanes;
    request.pattern = WarpAccess::Pattern::Scattered;
    return;
  }
  finishShared(request, classify(request, request.offsets.data(), addend, first, lanes, request.bytes));
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::exec {

LaneMask locate(MemoryRequest &request, LaneMask pending, ptx::Space space, const Operand &address, int64_t offset) {
  static const auto kBest = TILECHECK_BEST_TARGET(locate);
  return kBest(request, pending, space, address, offset);
}

void locateSharedAddresses(MemoryRequest &request, LaneMask lanes) {
  static const auto kBest = TILECHECK_BEST_TARGET(locateSharedAddresses);
  kBest(request, lanes);
}

} // namespace tilecheck::exec
#endif
