#include "vector/halves.h"

#include "vector/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/halves.cpp"
#include <hwy/foreach_target.h>

#include "vector/dispatch.h"
#include "vector/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

/// A float holds the product of two halves exactly, and has over twice their digits, so a sum may be rounded twice.
/// That of `fma` goes to the odd one of the two floats around it, as in `fmaToOdd`.
template <HalfArithmetic Operation> HWY_INLINE float inFloat(float a, float b, float c) {
  if (Operation == HalfArithmetic::Add) return a + b;
  if (Operation == HalfArithmetic::Sub) return a - b;
  if (Operation == HalfArithmetic::Mul) return a * b;
  const float product = a * b, sum = product + c, addendInSum = sum - product;
  const float lost = (product - (sum - addendInSum)) + (c - addendInSum), outwards = sum < 0 ? -lost : lost;
  const uint32_t towardZero = std::bit_cast<uint32_t>(sum) - uint32_t(outwards < 0);
  return std::bit_cast<float>(towardZero | uint32_t(outwards < 0 || outwards > 0));
}

/// Calls `make(shift)` for the 32 floats of each half of the op's output.
template <bool IsPair, class Make> HWY_INLINE void writeHalves(const Op &op, Warp &warp, LaneMask lanes, Make make) {
  alignas(64) Lanes<uint32_t> lower, upper;
  narrowToHalves(make(0), lower.data());
  if constexpr (IsPair) {
    narrowToHalves(make(16), upper.data());
    for (unsigned lane = 0; lane < kWarpSize; ++lane) lower[lane] |= upper[lane] << 16;
  }
  commit(warp.lanes<uint32_t>(op.output()), lower.data(), lanes);
}

/// Pairs can stay as they lie, one half after another.
template <HalfArithmetic Operation, size_t Arity>
HWY_INLINE void onPairs(std::byte *output, const std::array<const std::byte *, Arity> &slots, LaneMask lanes) {
  const Tag<float> tag;
  alignas(64) float inputs[Arity][2 * kWarpSize], results[2 * kWarpSize];
  alignas(64) Lanes<uint32_t> pairs;
  for (unsigned input = 0; input < Arity; ++input) {
    HWY_UNROLL(8)
    for (unsigned at = 0; at < 2 * kWarpSize; at += kStep<float>)
      hn::Store(hn::PromoteTo(tag, hn::Load(kHalves, reinterpret_cast<const hwy::float16_t *>(slots[input]) + at)), tag,
                inputs[input] + at);
  }
  for (unsigned at = 0; at < 2 * kWarpSize; ++at)
    results[at] = canonical(inFloat<Operation>(inputs[0][at], inputs[1][at], inputs[Arity - 1][at]));
  auto *const words = reinterpret_cast<uint32_t *>(output), *const to = lanes == kAllLanes ? words : pairs.data();
  HWY_UNROLL(8)
  for (unsigned at = 0; at < 2 * kWarpSize; at += kStep<float>)
    hn::Store(hn::DemoteTo(kHalves, hn::Load(tag, results + at)), kHalves, reinterpret_cast<hwy::float16_t *>(to) + at);
  if (lanes != kAllLanes) commit(words, pairs.data(), lanes);
}

template <HalfArithmetic Operation, bool IsPair> HWY_FLATTEN void onHalves(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr unsigned kArity = Operation == HalfArithmetic::Fma ? 3 : 2;
  if constexpr (IsPair && kConvertsHalves)
    return forEachWarpsSlots<kArity>(
        op, warp, [lanes](std::byte *output, const auto &slots) HWY_ATTR { onPairs<Operation>(output, slots, lanes); });
  alignas(64) std::array<Lanes<float>, kArity> inputs;
  alignas(64) Lanes<float> results;
  writeHalves<IsPair>(op, warp, lanes, [&](unsigned shift) HWY_ATTR {
    for (unsigned at = 0; at < kArity; ++at) widenHalves(warp.lanes<uint32_t>(op.input(at)), shift, inputs[at].data());
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      results[lane] = inFloat<Operation>(inputs[0][lane], inputs[1][lane], inputs.back()[lane]);
    return results.data();
  });
}

template <bool IsPair> HWY_FLATTEN void toHalves(const Op &op, Warp &warp, LaneMask lanes) {
  writeHalves<IsPair>(op, warp, lanes,
                      [&](unsigned shift) { return warp.lanes<float>(op.input(IsPair && shift == 0 ? 1 : 0)); });
}

HWY_FLATTEN void fromHalves(const Op &op, Warp &warp, LaneMask lanes) {
  forEachWarpsSlots<1>(op, warp, [lanes](std::byte *output, const auto &slots) HWY_ATTR {
    alignas(64) Lanes<float> values;
    widenHalves(reinterpret_cast<const uint32_t *>(slots[0]), 0, values.data());
    for (float &value : values) value = canonical(value);
    commit(reinterpret_cast<float *>(output), values.data(), lanes);
  });
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::exec {
namespace {

template <HalfArithmetic Operation> Handler handlerOf(bool isPair) {
  return isPair ? TILECHECK_BEST_TARGET(onHalves<Operation, true>) : TILECHECK_BEST_TARGET(onHalves<Operation, false>);
}

} // namespace

Handler halfHandler(HalfArithmetic operation, bool isPair) {
  using enum HalfArithmetic;
  return std::array{handlerOf<Add>, handlerOf<Sub>, handlerOf<Mul>, handlerOf<Fma>}[size_t(operation)](isPair);
}

Handler halfToFloatHandler() { return TILECHECK_BEST_TARGET(fromHalves); }

Handler floatToHalfHandler(bool isPair) {
  return isPair ? TILECHECK_BEST_TARGET(toHalves<true>) : TILECHECK_BEST_TARGET(toHalves<false>);
}

} // namespace tilecheck::exec
#endif
