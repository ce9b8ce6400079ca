// The bounds of whole arrays. Those of dimensions and members, which only the source shows, are checked in
// lib/trial/checks/subscripts.cpp.
#include "bounds.h"
#include "hazards.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule OutOfTile{
    .id = "out-of-tile",
    .summary =
        "An index is past its shared array, its own dimension, its struct member, or the bytes that the launch gives.",
    .why =
        "The access lands in a neighbouring row or array, which the hardware does not notice, or it stops the kernel.",
    .bad = "__shared__ float tile[64];\n"
           "tile[threadIdx.x] = in[threadIdx.x];\n"
           "__syncthreads();\n"
           "out[threadIdx.x] = tile[threadIdx.x + 1];",
    .good = "__shared__ float tile[64];\n"
            "tile[threadIdx.x] = in[threadIdx.x];\n"
            "__syncthreads();\n"
            "out[threadIdx.x] = tile[(threadIdx.x + 1) % 64];",
    .limits = "`lint` assumes that an index loaded from memory is in range. `run` sees whole arrays, not their "
              "dimensions or members.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

void describeOverrun(Fault &fault, const Hazard &, const Names &names) {
  const ThreadAccess &access = fault.access;
  const std::string who = fmt::format("{} {}", names.describeThreadOfBlock(access), verbOf(access));
  const std::string array = names.views.nameOf(fault.root);
  fault.need = fmt::format("the access on {} stays within {}", names.lineOf(access.op), array);
  if (fault.root == kNoView) {
    fault.finding.message = fmt::format("{} byte {}, outside the block's shared memory", who, access.offset);
    return;
  }
  const ByteRange bytes = names.views.bytesOf(fault.root);
  const int64_t first = access.offset - bytes.begin, size = bytes.end - bytes.begin;
  // PTX has no elements, and the bytes are named anyway.
  const bool hasElements = access.view != kNoView && names.views.source(access.view).element.bytes != 0;
  const std::string what = hasElements ? fmt::format("{} {},", who, names.describeElement(access)) : who;
  fault.exceedsLaunch = names.views.array(fault.root).isDynamic && first >= 0;
  fault.finding.message = first < 0
                              ? fmt::format("{} {} bytes before the start of {}", what, -first, array)
                              : fmt::format("{} bytes {}-{} of {}, {} {} bytes", what, first, first + access.bytes - 1,
                                            array, fault.exceedsLaunch ? "but the launch gives" : "which has", size);
  fault.finding.help = first < 0 ? "guard the access, or shift the index to leave room for a halo"
                                 : fmt::format("keep the access within {}, or enlarge it", array);
  fault.cause = fault.exceedsLaunch ? "launch" : fmt::format("{} {}", array, first < 0);
}

} // namespace

BoundsChecker::BoundsChecker(const Names &names, HazardLog &log) : names(names), log(log) {
  const exec::Kernel &kernel = names.kernel;
  for (const uint32_t op : kernel.accessSites) {
    Range &range = ranges.emplace_back();
    if (!kernel.info[op].symbol) continue;
    const exec::SharedSymbol &symbol = kernel.sharedSymbols[*kernel.info[op].symbol];
    range.begin = symbol.offset;
    if (!symbol.isDynamic) range.end = symbol.offset + symbol.bytes;
  }
}

LaneMask BoundsChecker::checkLanes(const exec::WarpAccess &access, const TracedAccess *traced) {
  const Range ofSymbol = ranges[access.op->accessSite];
  LaneMask outside = access.strayLanes;
  forEachLane(access.lanes | access.strayLanes, [&](unsigned lane) {
    const ViewId view = traced != nullptr ? traced->lanes[lane].view : kNoView;
    const ViewId root = view != kNoView ? names.views[view].root : kNoView;
    const ByteRange range = root != kNoView ? names.views.bytesOf(root) : ByteRange{ofSymbol.begin, ofSymbol.end};
    const int64_t begin = offsetInBlock(access, lane), end = begin + access.bytes;
    outside |= LaneMask(begin < range.begin || end > range.end) << lane;
    if (hasLane(access.strayLanes, lane) && range.begin >= names.kernel.dynamicSharedOffset)
      neededBytes = std::max(neededBytes, end - range.begin);
  });
  const LaneMask faulty = outside | access.misalignedLanes;
  if (faulty == 0) return 0;
  const unsigned lane = firstLane(outside != 0 ? outside : faulty);
  const ThreadOp culprit = threadOpOf(access, lane);
  const int32_t offset = offsetInBlock(access, lane);
  if (outside == 0)
    log.add(misalignedAccess(culprit, offset, access.bytes));
  else
    log.add({.rule = &rules::OutOfTile,
             .word = describeOverrun,
             .culprit = culprit,
             .offset = offset,
             .bytes = access.bytes});
  return faulty & access.lanes;
}

int64_t BoundsChecker::adviseOnLaunch(Fault &fault) const {
  if (fault.exceedsLaunch)
    fault.finding.help = fmt::format("pass at least {} bytes as {}, or keep the index in range", neededBytes,
                                     names.languageAt(fault.access.op).dynamicBytes);
  return neededBytes;
}

} // namespace tilecheck::check
