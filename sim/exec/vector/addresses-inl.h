// Classifies a warp's addresses, and locates the usual kinds in line. Compiled once for each vector target.
#if defined(TILECHECK_ADDRESSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TILECHECK_ADDRESSES_INL_H
#undef TILECHECK_ADDRESSES_INL_H
#else
#define TILECHECK_ADDRESSES_INL_H
#endif

#include "memory_request.h"
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

/// Gives the request the offsets `words + addend`, of which `first` is that of its first lane, and their pattern and
/// range. The result is a multiple of `bytes` if they all are.
HWY_INLINE uint32_t classify(MemoryRequest &request, const uint32_t *words, uint32_t addend, uint32_t first,
                             LaneMask lanes, uint32_t bytes) {
  constexpr unsigned kWords = kStep<uint32_t>, kParts = kWarpSize / kWords;
  const Tag<uint32_t> tag;
  const uint32_t start = first - firstLane(lanes) * bytes;
  const auto firsts = hn::Set(tag, first);
  hn::Vec<decltype(tag)> parts[kParts];
  auto differences = hn::Zero(tag);
  LaneMask inOrder = 0;
  HWY_UNROLL(16)
  for (unsigned part = 0; part < kParts; ++part) {
    const unsigned at = part * kWords;
    parts[part] = hn::Add(hn::Load(tag, words + at), hn::Set(tag, addend));
    if (HWY_TARGET <= HWY_AVX3 || lanes != kAllLanes)
      parts[part] = hn::IfThenElse(maskAt<uint32_t>(lanes, at), parts[part], firsts);
    hn::Store(parts[part], tag, request.offsets.data() + at);
    differences = hn::Or(differences, hn::Xor(parts[part], firsts));
    const auto steps = hn::ShiftLeftSame(hn::Iota(tag, at), std::countr_zero(bytes));
    inOrder |= lanesAt<uint32_t>(hn::Eq(parts[part], hn::Add(hn::Set(tag, start), steps)), at);
  }
  request.lanes = lanes;
  request.lowest = request.highest = first;
  if (hn::AllTrue(tag, hn::Eq(differences, hn::Zero(tag)))) {
    request.pattern = WarpAccess::Pattern::Broadcast;
    return first;
  }
  if ((lanes & ~inOrder) == 0 && int32_t(start | first) >= 0) {
    request.pattern = WarpAccess::Pattern::Contiguous;
    request.highest = start + (std::bit_width(lanes) - 1) * bytes;
    return first;
  }
  auto lowest = parts[0], highest = parts[0];
  HWY_UNROLL(16)
  for (unsigned part = 1; part < kParts; ++part) {
    lowest = hn::Min(lowest, parts[part]);
    highest = hn::Max(highest, parts[part]);
  }
  request.pattern = WarpAccess::Pattern::Scattered;
  request.lowest = hn::ReduceMin(tag, lowest);
  request.highest = hn::ReduceMax(tag, highest);
  return hn::AllTrue(tag, hn::Eq(hn::And(differences, hn::Set(tag, bytes - 1)), hn::Zero(tag))) ? first : UINT32_MAX;
}

/// The same for the low words of `address + addend`.
HWY_INLINE uint32_t classify(MemoryRequest &request, const Operand &address, uint32_t addend, LaneMask lanes,
                             uint32_t bytes) {
  if (address.width == Operand::Width::Word) {
    const uint32_t *words = request.warp->lanes<uint32_t>(address);
    return classify(request, words, addend, words[firstLane(lanes)] + addend, lanes, bytes);
  }
  const uint64_t *wide = request.warp->lanes<uint64_t>(address);
  const Tag<uint32_t> tag;
  alignas(64) Lanes<uint32_t> words;
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<uint32_t>) {
    const auto *halves = reinterpret_cast<const uint32_t *>(wide + at);
    hn::Store(hn::ConcatEven(tag, hn::Load(tag, halves + kStep<uint32_t>), hn::Load(tag, halves)), tag,
              words.data() + at);
  }
  return classify(request, words.data(), addend, uint32_t(wide[firstLane(lanes)]) + addend, lanes, bytes);
}

/// The lanes whose `address + addend` is at most `limit`.
HWY_INLINE LaneMask lanesUpTo(const Warp &warp, const Operand &address, uint64_t addend, uint64_t limit) {
  const Tag<uint64_t> tag;
  LaneMask beyond = 0;
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<uint64_t>) {
    const auto sum = hn::Add(hn::Load(tag, warp.lanes<uint64_t>(address) + at), hn::Set(tag, addend));
    beyond |= lanesAt<uint64_t>(hn::Gt(sum, hn::Set(tag, limit)), at);
  }
  return ~beyond;
}

/// Whether each lane of the warp points `Bytes` past the one before.
template <uint32_t Bytes> HWY_INLINE bool isWholeRun(const uint64_t *addresses) {
  const Tag<uint64_t> tag;
  auto differences = hn::Zero(tag);
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<uint64_t>) {
    const auto start =
        hn::Sub(hn::Load(tag, addresses + at), hn::ShiftLeft<std::countr_zero(Bytes)>(hn::Iota(tag, at)));
    differences = hn::Or(differences, hn::Xor(start, hn::Set(tag, addresses[0])));
  }
  return hn::AllTrue(tag, hn::Eq(differences, hn::Zero(tag)));
}

/// The part of a region that signed 32-bit offsets reach, as vector gathers need.
struct Window {
  std::byte *base;
  /// Its address, and the greatest offset at which an access fits.
  uint64_t origin, limit;
};

HWY_INLINE Window windowAround(const Region &region, uint64_t address, uint32_t bytes) {
  constexpr uint64_t kReach = 1 << 30;
  const uint64_t skipped = std::max(address - region.address, kReach) - kReach;
  return {region.data + skipped, region.address + skipped, std::min(region.bytes - skipped - bytes, 2 * kReach - 1)};
}

/// Where the block before gave no hint, an op is taken to go on by its last step.
HWY_INLINE void prefetch(const MemoryRequest &request, Cluster &cluster) {
  constexpr int64_t kStepsAhead = 8;
  const auto address = reinterpret_cast<uintptr_t>(request.base + request.lowest);
  const uint32_t bytes = request.highest + request.bytes - request.lowest;
  if (!cluster.prefetcher.note(address, bytes))
    Prefetcher::fetch<Prefetcher::kFirstLevel>(address + kStepsAhead * cluster.strideOf(*request.op, address), bytes);
}

/// Does what `locate` does, if all the lanes have valid addresses in one piece of the op's own space and nothing is
/// traced. Otherwise it returns false, and the observer has not been told.
template <ptx::Space Space, uint32_t Bytes> HWY_INLINE bool locateUsual(MemoryRequest &request, LaneMask lanes) {
  const Op &op = *request.op;
  const Warp &warp = *request.warp;
  Cluster &cluster = *warp.cluster;
  if (cluster.isTraced()) return false;
  request.space = Space;
  if constexpr (Space == ptx::Space::Shared) {
    const uint32_t bits = classify(request, op.input(), op.immediate - cluster.kernel.sharedBase, lanes, Bytes);
    if ((bits % Bytes | warp.block->sharedOrigin) != 0 || uint64_t{request.highest} + Bytes > cluster.sharedBytes())
      return false;
    request.base = cluster.shared();
    cluster.observer.sharedAccess(request);
    // An observer may start tracing at this very access.
    if (cluster.isWatched()) [[unlikely]]
      traceAddresses(request, 0);
  } else {
    const uint64_t first = warp.lanes<uint64_t>(op.input())[firstLane(lanes)] + op.immediate;
    const Region *region = cluster.findRegion(op, first);
    if (region == nullptr || !region->holds(first, Bytes)) return false;
    const auto [base, origin, limit] = windowAround(*region, first, Bytes);
    if (lanes == kAllLanes && isWholeRun<Bytes>(warp.lanes<uint64_t>(op.input()))) {
      request.lanes = lanes;
      request.pattern = WarpAccess::Pattern::Contiguous;
      request.lowest = first - origin;
      request.highest = request.lowest + (kWarpSize - 1) * Bytes;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) request.offsets[lane] = request.lowest + lane * Bytes;
      if (request.highest > limit || (first | origin) % Bytes != 0) return false;
    } else if ((lanes & ~lanesUpTo(warp, op.input(), op.immediate - origin, limit)) != 0 ||
               (classify(request, op.input(), op.immediate - origin, lanes, Bytes) | origin) % Bytes != 0) {
      return false;
    }
    request.base = base;
    if (request.pattern == WarpAccess::Pattern::Contiguous) prefetch(request, cluster);
    reportGlobalAccess(request, *region, origin);
  }
  return true;
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
