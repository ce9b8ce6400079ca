#include "stamps.h"

#include "vector/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stamps.cpp"
#include <hwy/foreach_target.h>

#include "vector/dispatch.h"
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::check::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = exec::HWY_NAMESPACE;

constexpr lanes::Tag<uint32_t> kTag;
constexpr unsigned kStep = lanes::kStep<uint32_t>;
using Words = hn::Vec<decltype(kTag)>;

HWY_INLINE auto indicesAt(const LaneGranules &granules, unsigned at) {
  const Words own = hn::ShiftRightSame(hn::LoadU(kTag, granules.offsets + at), int(granules.shift));
  return hn::BitCast(lanes::Tag<int32_t>(), hn::Add(own, hn::Set(kTag, granules.first)));
}

HWY_INLINE Words fetch(const std::vector<uint32_t> &words, const LaneGranules &granules, unsigned at) {
  if (granules.offsets == nullptr) return hn::LoadU(kTag, words.data() + granules.first + at);
  return hn::GatherIndex(kTag, words.data(), indicesAt(granules, at));
}

HWY_INLINE LaneMask outside(const Stamps &stamps, const LaneGranules &granules, uint32_t origin, uint32_t settled) {
  LaneMask found = 0;
  HWY_UNROLL(8)
  for (unsigned at = 0; at < kWarpSize; at += kStep) {
    const Words age = hn::Sub(fetch(stamps.times, granules, at), hn::Set(kTag, origin));
    found |= lanes::lanesAt<uint32_t>(hn::Ge(age, hn::Set(kTag, settled - origin)), at);
  }
  return found;
}

uint64_t inside(const Stamps &stamps, uint64_t regions, unsigned shift, uint32_t origin, uint32_t settled) {
  const size_t length = size_t{1} << shift, granules = stamps.times.size() - kWarpSize;
  const LaneMask own = length < kWarpSize ? (1U << length) - 1 : kAllLanes;
  uint64_t found = 0;
  for (; regions != 0; regions &= regions - 1) {
    const unsigned region = std::countr_zero(regions);
    uint32_t at = region * length;
    const size_t end = at + length;
    while (at < end && at < granules && (outside(stamps, {nullptr, at}, origin, settled) & own) == 0) at += kWarpSize;
    found |= uint64_t{at >= end} << region;
  }
  return found;
}

HWY_INLINE bool isForeign(uint32_t time, uint32_t author, uint32_t settled, uint32_t thread) {
  return time >= settled && ((author & Author::kAgentMask) != thread || time > INT32_MAX);
}

HWY_INLINE LaneMask foreignInOrder(const Stamps &stamps, uint32_t first, uint32_t settled, uint32_t thread) {
  LaneMask found = 0;
  HWY_UNROLL(8)
  for (unsigned at = 0; at < kWarpSize; at += kStep) {
    const Words times = hn::LoadU(kTag, stamps.times.data() + first + at);
    const Words agents =
        hn::And(hn::LoadU(kTag, stamps.authors.data() + first + at), hn::Set(kTag, Author::kAgentMask));
    const auto isOwn = hn::And(hn::Eq(agents, hn::Iota(kTag, thread + at)), hn::Le(times, hn::Set(kTag, INT32_MAX)));
    found |= lanes::lanesAt<uint32_t>(hn::AndNot(isOwn, hn::Ge(times, hn::Set(kTag, settled))), at);
  }
  return found;
}

// Scattered lanes go one by one, in this and the next: that beats gathers and scatters, the more so as some are idle.
LaneMask foreign(const Stamps &stamps, const LaneGranules &granules, LaneMask asked, uint32_t settled,
                 uint32_t thread) {
  if (granules.offsets == nullptr) return asked & foreignInOrder(stamps, granules.first, settled, thread);
  const uint32_t *times = stamps.times.data() + granules.first, *authors = stamps.authors.data() + granules.first;
  LaneMask found = 0;
  forEachLane(asked, [&](unsigned lane) {
    const uint32_t at = granules.offsets[lane] >> granules.shift;
    if (isForeign(times[at], authors[at], settled, thread + lane)) [[unlikely]]
      found |= 1U << lane;
  });
  return found;
}

LaneMask claim(Stamps &stamps, const LaneGranules &granules, LaneMask asked, uint32_t settled, uint32_t time,
               Author author) {
  uint32_t *HWY_RESTRICT times = stamps.times.data() + granules.first,
                         *HWY_RESTRICT authors = stamps.authors.data() + granules.first;
  if (granules.offsets != nullptr) {
    const uint32_t *HWY_RESTRICT offsets = granules.offsets;
    const unsigned shift = granules.shift;
    LaneMask refused = 0;
    forEachLane(asked, [&](unsigned lane) {
      const uint32_t at = offsets[lane] >> shift;
      if (isForeign(times[at], authors[at], settled, author.agent() + lane)) [[unlikely]] {
        refused |= 1U << lane;
        return;
      }
      times[at] = time;
      authors[at] = author.word + lane;
    });
    return refused;
  }
  const LaneMask chosen = asked & ~foreignInOrder(stamps, granules.first, settled, author.agent());
  HWY_UNROLL(8)
  for (unsigned at = 0; at < kWarpSize; at += kStep) {
    const auto mask = lanes::maskAt<uint32_t>(chosen, at);
    hn::StoreU(hn::IfThenElse(mask, hn::Set(kTag, time), hn::LoadU(kTag, times + at)), kTag, times + at);
    hn::StoreU(hn::IfThenElse(mask, hn::Iota(kTag, author.word + at), hn::LoadU(kTag, authors + at)), kTag,
               authors + at);
  }
  return asked & ~chosen;
}

} // namespace tilecheck::check::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::check {

StampOperations bestStampOperations() {
  using exec::bestVectorTarget;
  return {TILECHECK_BEST_TARGET(outside), TILECHECK_BEST_TARGET(inside), TILECHECK_BEST_TARGET(foreign),
          TILECHECK_BEST_TARGET(claim)};
}

} // namespace tilecheck::check
#endif
