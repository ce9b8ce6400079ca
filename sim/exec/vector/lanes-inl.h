// Whole-warp helpers, compiled once for each vector target.
#if defined(TILECHECK_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TILECHECK_LANES_INL_H
#undef TILECHECK_LANES_INL_H
#else
#define TILECHECK_LANES_INL_H
#endif

#include "tilecheck/exec/warp.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T> using Tag = hn::ScalableTag<T>;
/// The lanes of a warp that one vector of T holds.
template <class T> inline constexpr unsigned kStep = HWY_MAX_LANES_D(Tag<T>);

/// The mask of the vector that starts at lane `first`.
template <class T> HWY_INLINE auto maskAt(LaneMask lanes, unsigned first) {
  return hn::LoadMaskBits(Tag<T>(), std::bit_cast<std::array<uint8_t, 8>>(uint64_t{lanes >> first}).data());
}

template <class T, class Mask> HWY_INLINE LaneMask lanesAt(Mask mask, unsigned first) {
  return LaneMask(hn::BitsFromMask(Tag<T>(), mask)) << first;
}

/// An op's result. It is in a register, which saves a load on the way to each store.
template <class T> HWY_INLINE T *outputOf(const Op &op, const Warp &warp, unsigned index = 0) {
  return warp.lanes<T>({op.output(index).offset, Operand::File::Registers});
}

/// Takes the warp's followers, and calls `run(output, inputs)` with the slots of it and of each of them. For an op with
/// one output, and at least `Arity` inputs.
template <size_t Arity, class Run> HWY_INLINE void forEachWarpsSlots(const Op &op, Warp &warp, Run run) {
  auto *output = outputOf<std::byte>(op, warp);
  std::array<const std::byte *, Arity> inputs;
  std::array<size_t, Arity> strides;
  const size_t stride = warp.fileStrides.front();
  for (size_t at = 0; at < Arity; ++at) {
    inputs[at] = warp.lanes<std::byte>(op.operands[1 + at]);
    strides[at] = warp.strideOf(op.operands[1 + at]);
  }
#pragma GCC unroll 1
  for (uint32_t left = warp.takeFollowers();; --left) {
    run(output, inputs);
    if (left == 0) return;
    output += stride;
    for (size_t at = 0; at < Arity; ++at) inputs[at] += strides[at];
  }
}

/// Copies the values of `lanes`, and leaves the others.
template <class T> HWY_INLINE void commit(T *to, const T *values, LaneMask lanes) {
  const Tag<T> tag;
  if (lanes == kAllLanes) [[likely]] {
    HWY_UNROLL(16)
    for (unsigned at = 0; at < kWarpSize; at += kStep<T>) hn::Store(hn::LoadU(tag, values + at), tag, to + at);
    return;
  }
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<T>)
    hn::Store(hn::IfThenElse(maskAt<T>(lanes, at), hn::LoadU(tag, values + at), hn::Load(tag, to + at)), tag, to + at);
}

HWY_INLINE void commitPredicate(std::byte *slot, LaneMask values, LaneMask lanes) {
  auto &predicate = *reinterpret_cast<LaneMask *>(slot);
  predicate = (predicate & ~lanes) | (values & lanes);
}

template <class T> HWY_INLINE void fill(T *to, T value, LaneMask lanes) {
  alignas(64) Lanes<T> values;
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<T>)
    hn::Store(hn::Set(Tag<T>(), value), Tag<T>(), values.data() + at);
  commit(to, values.data(), lanes);
}

template <class T> HWY_INLINE LaneMask lanesWithTopBit(const T *values) {
  using Signed = std::make_signed_t<T>;
  LaneMask lanes = 0;
  HWY_UNROLL(16)
  for (unsigned at = 0; at < kWarpSize; at += kStep<T>)
    lanes |= lanesAt<Signed>(hn::IsNegative(hn::BitCast(Tag<Signed>(), hn::Load(Tag<T>(), values + at))), at);
  return lanes;
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
