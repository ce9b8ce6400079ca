// Converts rows of halves, with the processor's own instructions where it has them. Compiled once for each vector
// target.
#if defined(TILECHECK_HALVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TILECHECK_HALVES_INL_H
#undef TILECHECK_HALVES_INL_H
#else
#define TILECHECK_HALVES_INL_H
#endif

#include "instructions/float_math.h"
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

inline constexpr bool kConvertsHalves = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
inline constexpr hn::Rebind<uint16_t, Tag<float>> kHalfBits;
inline constexpr hn::Rebind<hwy::float16_t, Tag<float>> kHalves;

/// The halves that lie `shift` bits up in 32 words. A NaN's payload is not kept.
HWY_INLINE void widenHalves(const uint32_t *HWY_RESTRICT words, unsigned shift, float *HWY_RESTRICT to) {
  if constexpr (kConvertsHalves) {
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<float>) {
      const auto bits =
          hn::TruncateTo(kHalfBits, hn::ShiftRightSame(hn::Load(Tag<uint32_t>(), words + at), int(shift)));
      hn::Store(hn::PromoteTo(Tag<float>(), hn::BitCast(kHalves, bits)), Tag<float>(), to + at);
    }
  } else {
    for (unsigned at = 0; at < kWarpSize; ++at) to[at] = halfToFloat(words[at] >> shift);
  }
}

/// Both halves of each word.
HWY_INLINE void widenPairs(const uint32_t *HWY_RESTRICT words, float *HWY_RESTRICT lower, float *HWY_RESTRICT upper) {
  if constexpr (kConvertsHalves) {
    const Tag<float> tag;
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<float>) {
      const auto *halves = reinterpret_cast<const hwy::float16_t *>(words + at);
      const auto first = hn::PromoteTo(tag, hn::LoadU(kHalves, halves)),
                 second = hn::PromoteTo(tag, hn::LoadU(kHalves, halves + kStep<float>));
      hn::Store(hn::ConcatEven(tag, second, first), tag, lower + at);
      hn::Store(hn::ConcatOdd(tag, second, first), tag, upper + at);
    }
  } else {
    widenHalves(words, 0, lower);
    widenHalves(words, 16, upper);
  }
}

/// `floatToHalf` of 32 floats, each into a word.
HWY_INLINE void narrowToHalves(const float *HWY_RESTRICT values, uint32_t *HWY_RESTRICT to) {
  if constexpr (kConvertsHalves) {
    const Tag<float> tag;
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<float>) {
      const auto wide = hn::Load(tag, values + at);
      const auto narrow = hn::DemoteTo(kHalves, hn::IfThenElse(hn::IsNaN(wide), hn::Set(tag, canonicalNan()), wide));
      hn::Store(hn::PromoteTo(Tag<uint32_t>(), hn::BitCast(kHalfBits, narrow)), Tag<uint32_t>(), to + at);
    }
  } else {
    for (unsigned at = 0; at < kWarpSize; ++at) to[at] = floatToHalf(values[at]);
  }
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
