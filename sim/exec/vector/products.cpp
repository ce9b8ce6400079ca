// Tensor-core products in float. A float holds the product of any two of their elements exactly, and also a whole
// instruction's sum of integers, so every vector target gives the same result.
#include "vector/products.h"

#include "instructions/small_floats.h"
#include "vector/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/products.cpp"
#include <hwy/foreach_target.h>

#include "vector/dispatch.h"
#include "vector/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {
namespace {

using enum MatrixElement;
using Twist = ProductForm::Twist;
using Sums = Lanes<float>;

constexpr unsigned kVectors = kWarpSize / kStep<float>;
/// The most elements: 16 x 256 bits of A, and 256 x 32 bytes of B.
constexpr unsigned kMaxElementsOfA = 4096, kMaxElementsOfB = 8192;

template <MatrixElement Element> HWY_INLINE float lowestElement(uint32_t word) {
  constexpr unsigned kUnused = 32 - bitsOf(Element);
  if constexpr (Element == Bf16)
    return bfloat16ToFloat(word);
  else if constexpr (Element == Tf32)
    return tf32ToFloat(word);
  else if constexpr (Element == E4m3)
    return e4m3ToFloat(word);
  else if constexpr (Element == E5m2)
    return e5m2ToFloat(word);
  else if constexpr (Element == S8 || Element == S4)
    return float(int32_t(word << kUnused) >> kUnused);
  else
    return float(int32_t(word << kUnused >> kUnused));
}

/// Writes the first elements of all the words, then the second ones, and so on.
template <MatrixElement Element>
void unpackAs(const uint32_t *HWY_RESTRICT words, unsigned count, float *HWY_RESTRICT to) {
  for (unsigned shift = 0; shift < 32; shift += bitsOf(Element))
    for (size_t first = 0; first < count; first += kWarpSize, to += kWarpSize)
      if constexpr (Element == F16)
        widenHalves(words + first, shift, to);
      else
        for (size_t at = 0; at < kWarpSize; ++at) to[at] = lowestElement<Element>(words[first + at] >> shift);
}

void unpack(MatrixElement element, const uint32_t *words, unsigned count, float *to) {
  constexpr std::array kUnpackers{unpackAs<F16>, unpackAs<Bf16>, unpackAs<Tf32>, unpackAs<E4m3>, unpackAs<E5m2>,
                                  unpackAs<S8>,  unpackAs<U8>,   unpackAs<S4>,   unpackAs<U4>,   unpackAs<B1>};
  kUnpackers.at(size_t(element))(words, count, to);
}

/// One step along k, for the word that lane `Member` of each quad has.
template <int Member>
HWY_INLINE void addStep(hn::Vec<Tag<float>> (&sums)[2][kVectors], const float *a, const float *b) {
  const Tag<float> tag;
  const auto even = hn::LoadDup128(tag, b), odd = hn::LoadDup128(tag, b + 4);
  HWY_UNROLL(8)
  for (unsigned at = 0; at < kVectors; ++at) {
    const auto rows = hn::Broadcast<Member>(hn::Load(tag, a + at * kStep<float>));
    sums[0][at] = hn::MulAdd(rows, even, sums[0][at]);
    sums[1][at] = hn::MulAdd(rows, odd, sums[1][at]);
  }
}

HWY_INLINE void multiplyBlock(const ProductForm &form, const float *a, const float *b, Sums *pair) {
  const Tag<float> tag;
  const size_t steps = form.depthBlocks * 32 / bitsOf(form.a), columns = form.columnBlocks * 8;
  hn::Vec<Tag<float>> sums[2][kVectors];
  for (unsigned at = 0; at < kVectors; ++at) sums[0][at] = sums[1][at] = hn::Zero(tag);
  for (size_t step = 0; step < steps; ++step, a += form.rowBlocks * kWarpSize, b += 4 * columns) {
    addStep<0>(sums, a, b);
    addStep<1>(sums, a, b + columns);
    addStep<2>(sums, a, b + 2 * columns);
    addStep<3>(sums, a, b + 3 * columns);
  }
  for (unsigned column = 0; column < 2; ++column)
    for (unsigned at = 0; at < kVectors; ++at)
      hn::Store(sums[column][at], tag, pair[column].data() + at * kStep<float>);
}

void multiplyAll(const ProductForm &form, const ProductFactors &factors, Sums *products) {
  alignas(64) float a[kMaxElementsOfA], b[kMaxElementsOfB];
  const unsigned aWords = form.aRegisters() * kWarpSize, bWords = form.bRegisters() * kWarpSize;
  unpack(form.a, factors.a.front().data(), aWords, a);
  unpack(form.b, factors.b.data(), bWords, b);
  if (form.twist == Twist::Negated)
    for (float &value : std::span(a, aWords * 32 / bitsOf(form.a))) value = -value;
  if (form.twist == Twist::ExclusiveOr) {
    // x XOR y = (1/2 - x)(2y - 1) + 1/2; addIntegers adds the halves.
    for (float &value : std::span(a, aWords * 32)) value = 0.5F - value;
    for (float &value : std::span(b, bWords * 32)) value = 2 * value - 1;
  }
  for (size_t column = 0; column < form.columnBlocks; ++column)
    for (size_t row = 0; row < form.rowBlocks; ++row, products += 2)
      multiplyBlock(form, a + row * kWarpSize, b + column * 8, products);
}

/// Leaves the bits of integers in `sums`.
void addIntegers(const ProductForm &form, Sums &sums, const int32_t *HWY_RESTRICT c) {
  const float halves = form.twist == Twist::ExclusiveOr ? 64.0F * float(form.depthBlocks) : 0;
  const bool saturates = form.twist == Twist::Saturated;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const int64_t sum = int64_t{int32_t(sums[lane] + halves)} + c[lane];
    sums[lane] = std::bit_cast<float>(int32_t(saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum));
  }
}

void addFloats(Sums &sums, const float *HWY_RESTRICT c) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const float sum = sums[lane] + c[lane];
    sums[lane] = std::isnan(sum) ? canonicalNan() : sum;
  }
}

void addHalves(Sums &sums, const uint32_t *HWY_RESTRICT c, unsigned shift) {
  alignas(64) Sums addends;
  widenHalves(c, shift, addends.data());
  for (unsigned lane = 0; lane < kWarpSize; ++lane) sums[lane] += addends[lane];
}

void packHalves(const Sums *pair, uint32_t *HWY_RESTRICT d) {
  alignas(64) Lanes<uint32_t> upper;
  narrowToHalves(pair[0].data(), d);
  narrowToHalves(pair[1].data(), upper.data());
  for (unsigned lane = 0; lane < kWarpSize; ++lane) d[lane] |= upper[lane] << 16;
}

} // namespace

void multiply(const ProductForm &form, const ProductFactors &factors, Warp &warp, std::span<const Operand> c,
              std::span<const Operand> d) {
  alignas(64) static constexpr Lanes<uint32_t> kZeros{};
  alignas(64) Sums sums[kMaxProductColumns / 2];
  multiplyAll(form, factors, sums);
  for (unsigned at = 0; at < form.sumRegisters(F32); ++at) {
    const uint32_t *addend = c.empty() ? kZeros.data() : warp.lanes<uint32_t>(c[form.c == F16 ? at / 2 : at]);
    if (form.c == S32)
      addIntegers(form, sums[at], reinterpret_cast<const int32_t *>(addend));
    else if (form.c == F16)
      addHalves(sums[at], addend, at % 2 * 16);
    else
      addFloats(sums[at], reinterpret_cast<const float *>(addend));
  }
  for (size_t at = 0; at < d.size(); ++at)
    if (form.d == F16)
      packHalves(sums + 2 * at, warp.lanes<uint32_t>(d[at]));
    else
      commit(warp.lanes<float>(d[at]), sums[at].data(), kAllLanes);
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::exec {

void transposeHalves(const uint32_t *matrix, uint32_t *to) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr unsigned kSide = 8;
  const hn::Full128<uint16_t> tag;
  std::array<hn::Vec128<uint16_t>, kSide> rows, mixed;
  for (unsigned row = 0; row < kSide; ++row)
    rows[row] = hn::LoadU(tag, reinterpret_cast<const uint16_t *>(matrix) + row * kSide);
  // Each round moves one bit of the row's number into the column's.
  HWY_UNROLL(3)
  for (unsigned round = 0; round < 3; ++round, rows = mixed)
    for (unsigned row = 0; row < kSide / 2; ++row) {
      mixed[2 * row] = hn::InterleaveLower(tag, rows[row], rows[row + kSide / 2]);
      mixed[2 * row + 1] = hn::InterleaveUpper(tag, rows[row], rows[row + kSide / 2]);
    }
  for (unsigned row = 0; row < kSide; ++row) hn::StoreU(rows[row], tag, reinterpret_cast<uint16_t *>(to) + row * kSide);
}

void ProductFactors::setBlockOfB(const ProductForm &form, unsigned columnBlock, unsigned depthBlock,
                                 const uint32_t *words) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::Full128<uint32_t> tag;
  // The four columns that the lanes of a quad need come to lie side by side: first the even ones, then the odd.
  const size_t step = form.columnBlocks * 8;
  for (unsigned parity = 0; parity < 2; ++parity) {
    std::array<hn::Vec128<uint32_t>, 4> columns, mixed;
    for (unsigned at = 0; at < 4; ++at) columns[at] = hn::LoadU(tag, words + (2 * at + parity) * 4);
    HWY_UNROLL(2)
    for (unsigned round = 0; round < 2; ++round, columns = mixed)
      for (unsigned at = 0; at < 2; ++at) {
        mixed[2 * at] = hn::InterleaveLower(tag, columns[at], columns[at + 2]);
        mixed[2 * at + 1] = hn::InterleaveUpper(tag, columns[at], columns[at + 2]);
      }
    for (unsigned word = 0; word < 4; ++word)
      hn::Store(columns[word], tag, &b[(depthBlock * 4 + word) * step + columnBlock * 8 + parity * 4]);
  }
}

void multiply(const ProductForm &form, const ProductFactors &factors, Warp &warp, std::span<const Operand> c,
              std::span<const Operand> d) {
  static const auto kBest = TILECHECK_BEST_TARGET(multiply);
  kBest(form, factors, warp, c, d);
}

} // namespace tilecheck::exec
#endif
