#include "bounds_finder.h"

#include "tilecheck/exec/warp.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {

using frontend::Marker;

void BoundsFinder::bound(const Marker &marker, const exec::Warp &warp, LaneMask lanes, const uint64_t *values) {
  // The access after an earlier breach may have been a load that the compiler dropped.
  std::erase_if(breaches, [&](const Breach &breach) { return breach.marker == &marker && breach.warp == &warp; });
  LaneMask outside = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) outside |= LaneMask(values[lane] >= marker.extent) << lane;
  if ((outside & lanes) == 0) return;
  breaches.push_back({&marker, &warp, outside & lanes});
  std::copy_n(values, kWarpSize, breaches.back().values.begin());
}

std::optional<TrialFault> BoundsFinder::access(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  const uint32_t op = context.kernel.indexOf(*raw.op);
  std::optional<TrialFault> fault = findFault(traced);
  std::erase_if(breaches, [&](const Breach &breach) { return breach.warp == raw.warp; });
  std::vector<LaneMask> &inBounds = hasRunInBounds[op];
  inBounds.resize(std::max<size_t>(inBounds.size(), raw.warp->index + 1));
  if (!fault) {
    if (!faultyOps.contains(op)) inBounds[raw.warp->index] |= raw.lanes;
    return std::nullopt;
  }
  faultyOps.insert(op);
  ThreadAccess &access = fault->access;
  // An index that a loop has carried out of range depends on the loop's bound.
  if (hasLane(inBounds[raw.warp->index], access.thread % kWarpSize)) access.address |= access.control & ~kGrid;
  fault->growsWithBlock = (access.address & kGrid) != 0 && context.blockIndex != Dim3{0, 0, 0};
  if (fault->growsWithBlock && fault->is(rules::OutOfTile))
    fault->finding.help = "the index grows with blockIdx, but each block has its own tile: index it from threadIdx";
  return fault;
}

std::optional<TrialFault> BoundsFinder::findFault(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  const uint32_t op = context.kernel.indexOf(*raw.op);
  const LaneMask present = raw.lanes | raw.strayLanes | raw.misalignedLanes;
  LaneMask outside = raw.strayLanes;
  forEachLane(present, [&](unsigned lane) {
    const ThreadAccess &access = traced.lanes[lane];
    const ViewId root = access.view == kNoView ? kNoView : context.views[access.view].root;
    if (root == kNoView) return;
    const ByteRange bytes = context.views.bytesOf(root);
    const int64_t end = int64_t{access.offset} + raw.bytes;
    outside |= LaneMask(access.offset < bytes.begin || end > bytes.end) << lane;
    if (context.views.array(root).isDynamic) dynamicEnd = std::max(dynamicEnd, end - bytes.begin);
  });
  if ((outside == 0 && breaches.empty() && raw.misalignedLanes == 0) || faultyOps.contains(op)) return std::nullopt;

  for (const Breach &breach : breaches) {
    if (breach.warp != raw.warp || (breach.lanes & present) == 0 || context.chainIndexOf(op) != breach.marker->chain)
      continue;
    const unsigned lane = firstLane(breach.lanes & present);
    if (breach.marker->kind == Marker::Kind::Overrun) return describeOverrun(traced, lane);
    return breach.marker->kind == Marker::Kind::Index
               ? describeIndex(traced, lane, *breach.marker, breach.values[lane])
               : describeMember(traced, lane, *breach.marker, breach.values[lane]);
  }
  if (outside != 0) return describeRange(traced, firstLane(outside));
  if (raw.misalignedLanes != 0) return describeAlignment(traced, firstLane(raw.misalignedLanes));
  return std::nullopt;
}

TrialFault BoundsFinder::describeIndex(const TracedAccess &traced, unsigned lane, const Marker &marker,
                                       int64_t index) const {
  const ThreadAccess &access = traced.lanes[lane];
  std::string name = context.nameOf(access);
  size_t rank = marker.rank;
  if (!marker.member.empty())
    name = fmt::format("member '{}' of {}", marker.member, name);
  else if (access.view != kNoView)
    rank = context.views.source(access.view).extents.size();
  const std::string where = rank > 1 && rank > marker.innerDimensions
                                ? fmt::format("dimension {} of {}", rank - marker.innerDimensions, name)
                                : name;
  // An unsigned index that has wrapped is clearer as the negative number that was meant.
  if (index > INT32_MAX && index <= UINT32_MAX) index = int32_t(index);

  TrialFault fault = context.faultAt(rules::OutOfTile, access, access,
                                     fmt::format("{} {} index {} in {}, whose extent is {}",
                                                 context.describeThreadOfBlock(access.thread), verbOf(traced.raw.kind),
                                                 index, where, marker.extent));
  fault.finding.help = index < 0 ? "guard the access, or shift the index to leave room for a halo"
                                 : fmt::format("keep the index below {}, or enlarge the array", marker.extent);
  fault.cause = fmt::format("{} {}", where, index < 0);
  fault.need =
      fmt::format("the index in {} on line {} is within 0-{}", where, fault.finding.place.line, marker.extent - 1);
  fault.isInevitable = access.thread == 0 && index == -1 && (fault.taint() & (kArgument | kLoaded)) == 0;
  return fault;
}

TrialFault BoundsFinder::describeMember(const TracedAccess &traced, unsigned lane, const Marker &marker,
                                        int64_t byte) const {
  const auto size = int64_t(std::max<uint64_t>(marker.stride, 1));
  return describeIndex(traced, lane, {.extent = marker.extent / size, .member = marker.member},
                       byte < 0 ? (byte - size + 1) / size : byte / size);
}

TrialFault BoundsFinder::describeOverrun(const TracedAccess &traced, unsigned lane) const {
  const ThreadAccess &access = traced.lanes[lane];
  const std::string name = context.nameOf(access);
  TrialFault fault =
      context.faultAt(rules::OutOfTile, access, access,
                      fmt::format("{} {} past the end of {}, so its bounds check throws",
                                  context.describeThreadOfBlock(access.thread), verbOf(traced.raw.kind), name));
  fault.finding.help = fmt::format("keep the index within {}, or enlarge it", name);
  fault.cause = name;
  fault.need = fmt::format("the index on line {} is within {}", fault.finding.place.line, name);
  return fault;
}

TrialFault BoundsFinder::describeRange(const TracedAccess &traced, unsigned lane) const {
  const ThreadAccess &access = traced.lanes[lane];
  const std::string who = fmt::format("{} {}", context.describeThreadOfBlock(access.thread), verbOf(traced.raw.kind));
  TrialFault fault = context.faultAt(rules::OutOfTile, access, access,
                                     fmt::format("{} byte {}, outside the block's shared memory", who, access.offset));
  fault.need =
      fmt::format("the access on line {} stays within {}", fault.finding.place.line, context.views.nameOf(fault.root));
  if (fault.root == kNoView) return fault;

  const ByteRange bytes = context.views.bytesOf(fault.root);
  const int64_t first = access.offset - bytes.begin, size = bytes.end - bytes.begin;
  const std::string array = context.views.nameOf(fault.root), element = context.describeElement(access);
  fault.exceedsLaunch = context.views.array(fault.root).isDynamic && first >= 0;
  const std::string limit = fault.exceedsLaunch ? fmt::format("but the launch gives {} bytes", size)
                                                : fmt::format("which has {} bytes", size);
  fault.finding.message = first < 0 ? fmt::format("{} {}, {} bytes before the start of {}", who, element, -first, array)
                                    : fmt::format("{} {}, bytes {}-{} of {}, {}", who, element, first,
                                                  first + traced.raw.bytes - 1, array, limit);
  fault.finding.help = first < 0 ? "guard the access, or shift the index to leave room for a halo"
                                 : fmt::format("keep the access within {}, or enlarge it", array);
  fault.cause = fault.exceedsLaunch ? "launch" : fmt::format("{} {}", array, first < 0);
  fault.isInevitable = fault.exceedsLaunch && size == 0 && !context.trial.launch.areDynamicBytesMadeUp;
  return fault;
}

void BoundsFinder::complete(TrialFault &fault) const {
  if (!fault.exceedsLaunch || fault.growsWithBlock) return;
  fault.finding.help =
      fmt::format("pass at least {} bytes as the launch's third argument, or keep the index in range", dynamicEnd);
  fault.repair = {.kind = Repair::Kind::LaunchBytes, .amount = dynamicEnd};
}

TrialFault BoundsFinder::describeAlignment(const TracedAccess &traced, unsigned lane) const {
  const ThreadAccess &access = traced.lanes[lane];
  const uint32_t bytes = traced.raw.bytes;
  const ViewId root = context.views.rootOf(access.view, access.offset);
  const int64_t byte = context.views.relativeByte(root, access.offset);
  TrialFault fault =
      context.faultAt(rules::MisalignedAccess, access, access,
                      fmt::format("{} {} {} bytes at byte {} of {}, an address that is no multiple of {}",
                                  context.describeThreadOfBlock(access.thread), verbOf(traced.raw.kind), bytes, byte,
                                  context.views.nameOf(root), bytes));
  fault.finding.help =
      byte % bytes == 0
          ? fmt::format("declare {} with __align__({})", context.views.nameOf(root), bytes)
          : fmt::format("round offsets and row lengths up to a multiple of {} bytes, or use alignas({}) on the member",
                        bytes, bytes);
  fault.cause = context.nameOf(access);
  fault.need = fmt::format("the address on line {} is a multiple of {}", fault.finding.place.line, bytes);
  return fault;
}

} // namespace tilecheck::analysis
