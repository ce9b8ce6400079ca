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

template <HalfArithmetic Operation, bool IsPair> HWY_FLATTEN void onHalves(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr unsigned kArity = Operation == HalfArithmetic::Fma ? 3 : 2;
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
  alignas(64) Lanes<float> values;
  widenHalves(warp.lanes<uint32_t>(op.input()), 0, values.data());
  for (float &value : values) value = canonical(value);
  commit(warp.lanes<float>(op.output()), values.data(), lanes);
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
