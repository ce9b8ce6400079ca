#include "vector/shuffles.h"

#include "vector/targets.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/shuffles.cpp"
#include <hwy/foreach_target.h>

#include "vector/dispatch.h"
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

/// Gives each lane the value of the lane that `sources` names.
HWY_INLINE void pick(const uint32_t *values, const uint32_t *sources, uint32_t *to) {
  constexpr unsigned kWords = kStep<uint32_t>;
  const Tag<uint32_t> tag;
  if constexpr (kWords < 8) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) to[lane] = values[sources[lane]];
  } else if constexpr (2 * kWords == kWarpSize) {
    const auto lower = hn::Load(tag, values), upper = hn::Load(tag, values + kWords);
    HWY_UNROLL(2)
    for (unsigned at = 0; at < kWarpSize; at += kWords)
      hn::Store(hn::TwoTablesLookupLanes(tag, lower, upper, hn::IndicesFromVec(tag, hn::Load(tag, sources + at))), tag,
                to + at);
  } else {
    HWY_UNROLL(4)
    for (unsigned at = 0; at < kWarpSize; at += kWords) {
      const auto wanted = hn::Load(tag, sources + at);
      const auto indices = hn::IndicesFromVec(tag, hn::And(wanted, hn::Set(tag, kWords - 1)));
      auto picked = hn::TableLookupLanes(hn::Load(tag, values), indices);
      HWY_UNROLL(4)
      for (unsigned first = kWords; first < kWarpSize; first += kWords)
        picked = hn::IfThenElse(hn::Ge(wanted, hn::Set(tag, first)),
                                hn::TableLookupLanes(hn::Load(tag, values + first), indices), picked);
      hn::Store(picked, tag, to + at);
    }
  }
}

/// Calls `make(values, results)` for the warp, and for its followers if the op's lanes are constants.
template <class Make> HWY_INLINE void exchange(const Op &op, Warp &warp, LaneMask lanes, LaneMask inRange, Make make) {
  const bool isConstant = !op.input(1).isRegister() && !op.input(2).isRegister();
  const std::byte *values = warp.exchanged;
  auto *to = outputOf<std::byte>(op, warp),
       *predicate = op.outputCount == 2 ? outputOf<std::byte>(op, warp, 1) : nullptr;
  const size_t stride = warp.strideOf(op.output()), strideOfValues = warp.strideOf(op.input());
  for (size_t at = 0, last = isConstant ? warp.takeFollowers() : 0; at <= last; ++at) {
    alignas(64) Lanes<uint32_t> results;
    make(reinterpret_cast<const uint32_t *>(values + at * strideOfValues), results.data());
    commit(reinterpret_cast<uint32_t *>(to + at * stride), results.data(), lanes);
    if (predicate != nullptr) commitPredicate(predicate + at * stride, inRange, lanes);
  }
}

/// The step of a reduction: the whole warp swaps its values across one distance.
HWY_INLINE void swapAcross(unsigned distance, const Op &op, Warp &warp) {
  constexpr unsigned kWords = kStep<uint32_t>;
  const Tag<uint32_t> tag;
  const auto indices = hn::IndicesFromVec(tag, hn::Xor(hn::Iota(tag, 0), hn::Set(tag, distance % kWords)));
  for (unsigned lane = 0; lane < kWarpSize; ++lane) warp.shuffleSources[lane] = uint8_t(lane) ^ uint8_t(distance);
  exchange(op, warp, kAllLanes, kAllLanes, [&](const uint32_t *values, uint32_t *results) HWY_ATTR {
    HWY_UNROLL(8)
    for (unsigned at = 0; at < kWarpSize; at += kWords)
      hn::Store(hn::TableLookupLanes(hn::Load(tag, values + (at ^ (distance - distance % kWords))), indices), tag,
                results + at);
  });
}

template <ShuffleMode Mode> HWY_FLATTEN void shuffle(const Op &op, Warp &warp, LaneMask lanes) {
  using enum ShuffleMode;
  const uint32_t *amounts = warp.lanes<uint32_t>(op.input(1)), *limits = warp.lanes<uint32_t>(op.input(2));
  if (Mode == Butterfly && lanes == kAllLanes) {
    uint32_t differences = limits[0] ^ 31;
    if (op.input(1).isRegister() || op.input(2).isRegister())
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        differences |= (amounts[lane] ^ amounts[0]) | (limits[lane] ^ 31);
    if (differences == 0) return swapAcross(amounts[0] & 31, op, warp);
  }
  alignas(64) Lanes<uint32_t> sources, inRange;
  for (int lane = 0; lane < int(kWarpSize); ++lane) {
    const int amount = amounts[lane] & 31, segment = limits[lane] >> 8 & 31;
    const int bound = (lane & segment) | (limits[lane] & 31 & ~segment);
    const int source = Mode == Up          ? lane - amount
                       : Mode == Down      ? lane + amount
                       : Mode == Butterfly ? lane ^ amount
                                           : (lane & segment) | (amount & ~segment);
    const bool isValid = Mode == Up ? source >= bound : source <= bound;
    inRange[lane] = isValid ? UINT32_MAX : 0;
    sources[lane] = isValid ? source : lane;
  }
  std::ranges::copy(sources, warp.shuffleSources.begin());
  exchange(op, warp, lanes, lanesWithTopBit(inRange.data()),
           [&, present = warp.participants](const uint32_t *values, uint32_t *results) HWY_ATTR {
             pick(values, sources.data(), results);
             // What a lane that takes no part gives is undefined; zero keeps runs alike.
             if (present != kAllLanes)
               for (unsigned lane = 0; lane < kWarpSize; ++lane)
                 results[lane] = hasLane(present, sources[lane]) ? results[lane] : 0;
           });
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::exec {

Handler shuffleHandler(ShuffleMode mode) {
  using enum ShuffleMode;
  return std::array{TILECHECK_BEST_TARGET(shuffle<Up>), TILECHECK_BEST_TARGET(shuffle<Down>),
                    TILECHECK_BEST_TARGET(shuffle<Butterfly>), TILECHECK_BEST_TARGET(shuffle<Index>)}[size_t(mode)];
}

} // namespace tilecheck::exec
#endif
