#include "subscripts.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using check::Fault, check::Names, frontend::Marker;

void describeIndex(Fault &fault, const Names &names, const Marker &marker, int64_t index) {
  const ThreadAccess &access = fault.access;
  std::string name = names.nameOf(access);
  size_t rank = marker.rank;
  if (!marker.member.empty())
    name = fmt::format("member '{}' of {}", marker.member, name);
  else if (access.view != kNoView)
    rank = names.views.source(access.view).extents.size();
  const std::string where = rank > 1 && rank > marker.innerDimensions
                                ? fmt::format("dimension {} of {}", rank - marker.innerDimensions, name)
                                : name;
  // An unsigned index that has wrapped is clearer as the negative number that was meant.
  if (index > INT32_MAX && index <= UINT32_MAX) index = int32_t(index);

  fault.finding.message = fmt::format("{} {} index {} in {}, whose extent is {}", names.describeThreadOfBlock(access),
                                      verbOf(access), index, where, marker.extent);
  fault.finding.help = index < 0 ? "guard the access, or shift the index to leave room for a halo"
                                 : fmt::format("keep the index below {}, or enlarge the array", marker.extent);
  fault.cause = fmt::format("{} {}", where, index < 0);
  fault.need = fmt::format("the index in {} on {} is within 0-{}", where, names.lineOf(access.op), marker.extent - 1);
  fault.isInevitable = access.thread == 0 && index == -1 && (fault.taint() & (kArgument | kLoaded)) == 0;
}

void describeMember(Fault &fault, const Names &names, const Marker &marker, int64_t byte) {
  const auto size = int64_t(std::max<uint64_t>(marker.stride, 1));
  describeIndex(fault, names, {.extent = marker.extent / size, .member = marker.member},
                byte < 0 ? (byte - size + 1) / size : byte / size);
}

void describeThrow(Fault &fault, const Names &names) {
  const std::string name = names.nameOf(fault.access);
  fault.finding.message = fmt::format("{} {} past the end of {}, so its bounds check throws",
                                      names.describeThreadOfBlock(fault.access), verbOf(fault.access), name);
  fault.finding.help = fmt::format("keep the index within {}, or enlarge it", name);
  fault.cause = name;
  fault.need = fmt::format("the index on {} is within {}", names.lineOf(fault.access.op), name);
}

check::Hazard::Wording breachOf(const Marker &marker, int64_t value, Taint taint) {
  return [&marker, value, taint](Fault &fault, const check::Hazard &, const Names &names) {
    if (marker.kind == Marker::Kind::Index) fault.access.address = fault.other.address = taint;
    if (marker.kind == Marker::Kind::Overrun) return describeThrow(fault, names);
    (marker.kind == Marker::Kind::Index ? describeIndex : describeMember)(fault, names, marker, value);
  };
}

} // namespace

void SubscriptChecker::bound(const Marker &marker, const exec::Warp &warp, LaneMask lanes, const uint64_t *values,
                             const std::function<Taint(unsigned)> &taintOf) {
  // The access after an earlier breach may have been a load that the compiler dropped.
  std::erase_if(breaches, [&](const Breach &breach) { return breach.marker == &marker && breach.warp == &warp; });
  LaneMask outside = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) outside |= LaneMask(values[lane] >= marker.extent) << lane;
  if ((outside & lanes) == 0) return;
  breaches.push_back({&marker, &warp, outside & lanes, {}, taintOf(firstLane(outside & lanes))});
  std::copy_n(values, kWarpSize, breaches.back().values.begin());
}

bool SubscriptChecker::holds(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  const LaneMask present = raw.lanes | raw.strayLanes;
  // An index that made-up values have sent astray must not hide one that is wrong whatever they are.
  std::ranges::stable_sort(breaches, {}, [](const Breach &each) { return (each.taint & kLoaded) != 0; });
  const auto breach = std::ranges::find_if(breaches, [&](const Breach &each) {
    return each.warp == raw.warp && (each.lanes & present) != 0 &&
           context.chainIndexOf(context.kernel.indexOf(*raw.op)) == each.marker->chain;
  });
  const bool isInRange = breach == breaches.end();
  if (!isInRange) {
    const unsigned lane = firstLane(breach->lanes & present);
    log.add({.rule = &rules::OutOfTile,
             .word = breachOf(*breach->marker, breach->values[lane], breach->taint),
             .culprit = check::threadOpOf(raw, lane),
             .offset = traced.lanes[lane].offset,
             .bytes = raw.bytes});
  }
  std::erase_if(breaches, [&](const Breach &each) { return each.warp == raw.warp; });
  return isInRange;
}

} // namespace tilecheck::analysis
