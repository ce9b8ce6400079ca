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

HWY_INLINE uint32_t outside(const Stamps &stamps, uint32_t first, uint32_t origin, uint32_t settled) {
  LaneMask found = 0;
  HWY_UNROLL(8)
  for (unsigned at = 0; at < kWarpSize; at += kStep) {
    const Words age = hn::Sub(hn::LoadU(kTag, stamps.times.data() + first + at), hn::Set(kTag, origin));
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
    while (at < end && at < granules && (outside(stamps, at, origin, settled) & own) == 0) at += kWarpSize;
    found |= uint64_t{at >= end} << region;
  }
  return found;
}

/// What makes a stamp foreign to a lane of a warp whose lane 0 is `thread`.
struct Test {
  uint32_t origin, settled, thread;

  HWY_INLINE bool isForeign(uint32_t time, const uint32_t &author, unsigned lane) const {
    return time - origin >= settled - origin &&
           ((author & Author::kAgentMask) != thread + lane || time - origin > INT32_MAX - origin);
  }
};

/// The lanes of a vector's granules, from the `at`-th of a run on.
HWY_INLINE Words lanesOfRun(unsigned at, unsigned spread) {
  return hn::ShiftRightSame(hn::Iota(kTag, at), int(spread));
}

HWY_INLINE LaneMask foreignInOrder(const Stamps &stamps, uint32_t first, unsigned spread, LaneMask asked, Test test) {
  const uint32_t *times = stamps.times.data() + first, *authors = stamps.authors.data() + first;
  LaneMask found = 0;
  for (unsigned start = 0; start < unsigned(std::bit_width(asked)) << spread; start += kWarpSize) {
    uint32_t granules = 0;
    HWY_UNROLL(8)
    for (unsigned at = 0; at < kWarpSize; at += kStep) {
      const Words ages = hn::Sub(hn::LoadU(kTag, times + start + at), hn::Set(kTag, test.origin));
      const Words agents = hn::And(hn::LoadU(kTag, authors + start + at), hn::Set(kTag, Author::kAgentMask));
      const auto isOwn = hn::And(hn::Eq(agents, hn::Add(lanesOfRun(start + at, spread), hn::Set(kTag, test.thread))),
                                 hn::Le(ages, hn::Set(kTag, INT32_MAX - test.origin)));
      granules |=
          lanes::lanesAt<uint32_t>(hn::AndNot(isOwn, hn::Ge(ages, hn::Set(kTag, test.settled - test.origin))), at);
    }
    if (spread == 0) return granules & asked;
    forEachLane(granules, [&](unsigned at) { found |= 1U << ((start + at) >> spread); });
  }
  return found & asked;
}

HWY_INLINE void blend(uint32_t *to, hn::Mask<decltype(kTag)> mask, Words values) {
  Words old = hn::LoadU(kTag, to);
#if HWY_TARGET == HWY_AVX2
  // Or else the compiler makes a masked store of it, which is several times slower on AMD's processors.
  asm("" : "+x"(old.raw));
#endif
  hn::StoreU(hn::IfThenElse(mask, values, old), kTag, to);
}

HWY_INLINE LaneMask claimInOrder(Stamps &stamps, uint32_t first, unsigned spread, LaneMask asked, uint32_t settled,
                                 uint32_t time, Author author) {
  const LaneMask refused = foreignInOrder(stamps, first, spread, asked, {0, settled, author.agent()});
  uint32_t *HWY_RESTRICT times = stamps.times.data() + first, *HWY_RESTRICT authors = stamps.authors.data() + first;
  for (unsigned start = 0; start < unsigned(std::bit_width(asked)) << spread; start += kWarpSize) {
    HWY_UNROLL(8)
    for (unsigned at = start; at < start + kWarpSize; at += kStep) {
      const Words own = lanesOfRun(at, spread);
      const auto mask = hn::TestBit(hn::Set(kTag, asked & ~refused), hn::Shl(hn::Set(kTag, 1), own));
      blend(times + at, mask, hn::Set(kTag, time));
      blend(authors + at, mask, hn::Add(own, hn::Set(kTag, author.word)));
    }
    if (spread == 0) break;
  }
  return refused;
}

/// A stamp to give, whose author is lane 0.
struct Stamp {
  uint32_t time, author;
};

/// Returns the foreign lanes, and with a writable `Table` stamps the others. They go one by one: that beats gathers and
/// scatters, the more so as some are idle. `Count` is that of a lane's granules, or 0 if it is not a constant.
template <unsigned Count, class Table>
HWY_INLINE LaneMask sortLanes(Table &stamps, const LaneGranules &granules, LaneMask asked, Test test, Stamp stamp) {
  auto *HWY_RESTRICT times = stamps.times.data();
  auto *HWY_RESTRICT authors = stamps.authors.data();
  const uint32_t *HWY_RESTRICT offsets = granules.offsets;
  const unsigned shift = granules.shift, count = Count != 0 ? Count : 1U << granules.spread;
  LaneMask found = 0;
  for (; asked != 0; asked &= asked - 1) {
    const unsigned lane = firstLane(asked);
    const size_t first = offsets[lane] >> shift;
    unsigned passed = 0;
    while (passed < count && !test.isForeign(times[first + passed], authors[first + passed], lane)) ++passed;
    if (passed != count) [[unlikely]] {
      found |= 1U << lane;
    } else if constexpr (!std::is_const_v<Table>) {
      for (size_t at = 0; at < count; ++at) {
        times[first + at] = stamp.time;
        authors[first + at] = stamp.author + lane;
      }
    }
  }
  return found;
}

template <class Table>
HWY_INLINE LaneMask sortScattered(Table &stamps, const LaneGranules &granules, LaneMask asked, Test test,
                                  Stamp stamp = {}) {
  switch (granules.spread) {
  case 0: return sortLanes<1>(stamps, granules, asked, test, stamp);
  case 1: return sortLanes<2>(stamps, granules, asked, test, stamp);
  case 2: return sortLanes<4>(stamps, granules, asked, test, stamp);
  default: return sortLanes<0>(stamps, granules, asked, test, stamp);
  }
}

LaneMask foreign(const Stamps &stamps, const LaneGranules &granules, LaneMask asked, uint32_t origin, uint32_t settled,
                 uint32_t thread) {
  const Test test{origin, settled, thread};
  if (granules.offsets != nullptr) return sortScattered(stamps, granules, asked, test);
  return granules.spread == 0 ? foreignInOrder(stamps, granules.first, 0, asked, test)
                              : foreignInOrder(stamps, granules.first, granules.spread, asked, test);
}

LaneMask claim(Stamps &stamps, const LaneGranules &granules, LaneMask asked, uint32_t settled, uint32_t time,
               Author author) {
  if (granules.offsets != nullptr)
    return sortScattered(stamps, granules, asked, {0, settled, author.agent()}, {time, author.word});
  return granules.spread == 0 ? claimInOrder(stamps, granules.first, 0, asked, settled, time, author)
                              : claimInOrder(stamps, granules.first, granules.spread, asked, settled, time, author);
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
