#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

namespace tilecheck::rules {

const Rule WarpMask{
    .id = "warp-mask",
    .summary = "A lane calls a `_sync` function with a mask that lacks it, or uses a value that was shuffled from a "
               "lane that took no part.",
    .why = "The behaviour is undefined. Such a shuffle often gives zero, or an old value of the other lane's register.",
    .bad = "out[threadIdx.x] = __shfl_xor_sync(0xffff, in[threadIdx.x], 1);",
    .good = "const unsigned half = 0xffffu << (threadIdx.x & 16);\n"
            "out[threadIdx.x] = __shfl_xor_sync(half, in[threadIdx.x], 1);",
    .limits = "A shuffled value that is dropped is no fault. A mask may name lanes that have exited.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

Hazard::Wording maskWithoutCaller(LaneMask mask) {
  return [mask](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message =
        fmt::format("{} is lane {}, but passes the mask {:#010x}, which lacks it",
                    names.describeThreadOfBlock(fault.access), fault.access.thread % kWarpSize, mask);
    fault.finding.help = "give each lane a mask that holds it and the lanes that call with it";
    fault.cause = "caller on " + names.lineOf(fault.access.op);
    fault.need = fmt::format("the mask on {} holds each lane that passes it", names.lineOf(fault.access.op));
  };
}

Hazard::Wording absentSource(unsigned source, LaneMask mask, bool isLive) {
  return [=](Fault &fault, const Hazard &hazard, const Names &names) {
    const bool exists = fault.access.thread / kWarpSize * kWarpSize + source < names.shape.block.volume();
    fault.finding.message =
        fmt::format("{} shuffles a value from lane {}, which {}", names.describeThreadOfBlock(fault.access), source,
                    !exists   ? "the block's last warp does not have"
                    : !isLive ? "has exited"
                              : fmt::format("is not in the mask {:#010x}", mask));
    names.addNote(fault, hazard.use->op, "the value is used here");
    fault.finding.help =
        "let every lane that is read take part, with a neutral value; or drop what comes from the others";
    fault.cause = "source on " + names.lineOf(fault.access.op);
    fault.need = fmt::format("the lanes that the shuffle on {} reads take part in it", names.lineOf(fault.access.op));
  };
}

class MaskChecker final : public Checker {
public:
  explicit MaskChecker(Checkers &checkers) : log(checkers.log), values(checkers.values) {}

  void converged(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<LaneMask> &masks) override {
    forEachLane(lanes, [&](unsigned lane) {
      if (!hasLane(masks[lane], lane))
        return log.add(
            {.rule = &rules::WarpMask, .word = maskWithoutCaller(masks[lane]), .culprit = threadOpOf(op, warp, lane)});
      const unsigned source = warp.shuffleSources[lane];
      if (op.role != exec::Role::Shuffle || hasLane(masks[lane] & warp.participants, source)) return;
      values.trace(*warp.cluster);
      values.markResult({.rule = &rules::WarpMask,
                         .word = absentSource(source, masks[lane], hasLane(warp.live, source)),
                         .culprit = threadOpOf(op, warp, lane)});
    });
  }

private:
  HazardLog &log;
  ValueTracker &values;
};

} // namespace

void watchWarpMasks(Checkers &checkers) { checkers.add(std::make_unique<MaskChecker>(checkers)); }

} // namespace tilecheck::check
