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
alignas(64) constexpr Sums kZeros{};
/// Blocks of sums on each side of a tile, which stays in the processor's registers.
constexpr unsigned kTileSide = HWY_TARGET == HWY_AVX3 ? 2 : 1;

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

/// The four columns that the lanes of a quad need come to lie side by side: first the even ones, then the odd.
template <size_t... At>
HWY_INLINE void regroupColumns(const uint32_t *words, uint32_t *to, std::index_sequence<At...>) {
  using Register = uint32_t __attribute__((vector_size(kSlotBytes), aligned(sizeof(uint32_t))));
  const Register &columns = *reinterpret_cast<const Register *>(words);
  *reinterpret_cast<Register *>(to) =
      __builtin_shufflevector(columns, columns, (At % 4 * 8 + At / 4 % 2 * 4 + At / 8)...);
}

/// For each register, writes the first elements of its words, then the second ones, and so on.
template <MatrixElement Element, bool IsB> void unpackAs(FactorWords registers, float *HWY_RESTRICT to) {
  for (const uint32_t *words : registers) {
    alignas(64) Lanes<uint32_t> regrouped;
    if constexpr (IsB) {
      regroupColumns(words, regrouped.data(), std::make_index_sequence<kWarpSize>());
      words = regrouped.data();
    }
    if constexpr (Element == F16)
      widenPairs(words, to, to + kWarpSize);
    else
      for (unsigned element = 0; element < 32 / bitsOf(Element); ++element)
        for (size_t at = 0; at < kWarpSize; ++at)
          to[element * kWarpSize + at] = lowestElement<Element>(words[at] >> element * bitsOf(Element));
    to += kWarpSize * 32 / bitsOf(Element);
  }
}

/// Returns the floats that it wrote.
template <bool IsB> HWY_INLINE std::span<float> unpack(MatrixElement element, FactorWords registers, float *to) {
  static constexpr std::array kUnpackers{
      unpackAs<F16, IsB>, unpackAs<Bf16, IsB>, unpackAs<Tf32, IsB>, unpackAs<E4m3, IsB>, unpackAs<E5m2, IsB>,
      unpackAs<S8, IsB>,  unpackAs<U8, IsB>,   unpackAs<S4, IsB>,   unpackAs<U4, IsB>,   unpackAs<B1, IsB>};
  kUnpackers.at(size_t(element))(registers, to);
  return {to, registers.size() * kWarpSize * 32 >> std::countr_zero(bitsOf(element))};
}

/// `Rows` by `Columns` blocks of A B.
template <unsigned Rows, unsigned Columns> class Tile {
public:
  /// `a` and `b` are at the tile's first register.
  HWY_INLINE Tile(const ProductForm &form, const float *a, const float *b, size_t registerFloats) {
    forEachVector([&](auto &sum, auto...) HWY_ATTR { sum = hn::Zero(kTag); });
    const size_t depthOfA = form.rowBlocks * registerFloats, columnOfB = form.depthBlocks * registerFloats;
    for (size_t element = 0; element < registerFloats; element += kWarpSize)
      for (size_t depth = 0; depth < form.depthBlocks; ++depth) {
        const float *rows = a + depth * depthOfA + element, *columns = b + depth * registerFloats + element;
        addStep<0>(rows, registerFloats, columns, columnOfB);
        addStep<1>(rows, registerFloats, columns, columnOfB);
        addStep<2>(rows, registerFloats, columns, columnOfB);
        addStep<3>(rows, registerFloats, columns, columnOfB);
      }
  }

  /// Calls `visit(vector, row block, column block, column of the pair, first lane)`.
  template <class Visit> HWY_INLINE void forEachVector(Visit visit) {
    HWY_UNROLL(16)
    for (unsigned at = 0; at < Rows * Columns * 2 * kVectors; ++at) {
      const unsigned block = at / kVectors / 2;
      visit(sums[at], block % Rows, block / Rows, at / kVectors % 2, at % kVectors * kStep<float>);
    }
  }

  HWY_INLINE bool hasNan() const {
    auto found = hn::MaskFalse(kTag);
    HWY_UNROLL(8)
    for (size_t at = 0; at < std::size(sums); at += 2) found = hn::Or(found, hn::IsEitherNaN(sums[at], sums[at + 1]));
    return !hn::AllFalse(kTag, found);
  }

private:
  static constexpr Tag<float> kTag{};

  /// One step along k, for the word that lane `Member` of each quad has.
  template <int Member> HWY_INLINE void addStep(const float *a, size_t rowOfA, const float *b, size_t columnOfB) {
    forEachVector([&](auto &sum, unsigned row, unsigned column, unsigned parity, unsigned lane) HWY_ATTR {
      sum = hn::MulAdd(hn::Broadcast<Member>(hn::Load(kTag, a + row * rowOfA + lane)),
                       hn::LoadDup128(kTag, b + column * columnOfB + Member * 8 + parity * 4), sum);
    });
  }

  hn::Vec<Tag<float>> sums[Rows * Columns * 2 * kVectors];
};

/// Where `multiplyByTiles` leaves A B. It adds C itself if that is of floats.
struct Results {
  Warp &warp;
  std::span<const Operand> c, d;
  /// In place of `d`, unless null.
  Sums *apart = nullptr;
};

template <unsigned Rows, unsigned Columns>
HWY_NOINLINE void multiplyByTiles(const ProductForm &form, const float *a, const float *b, const Results &results) {
  const Tag<float> tag;
  const auto &[warp, c, d, apart] = results;
  const size_t registerFloats = kWarpSize * 32 >> std::countr_zero(bitsOf(form.a)), rows = form.rowBlocks;
  for (size_t left = 0; left < form.columnBlocks; left += Columns)
    for (size_t top = 0; top < rows; top += Rows) {
      Tile<Rows, Columns> tile(form, a + top * registerFloats, b + left * form.depthBlocks * registerFloats,
                               registerFloats);
      const float *addends[2 * Rows * Columns];
      float *to[2 * Rows * Columns];
      const bool addsFloats = form.c == F32;
      HWY_UNROLL(8)
      for (unsigned at = 0; at < 2 * Rows * Columns; ++at) {
        const size_t index = ((left + at / 2 / Rows) * rows + top) * 2 + at % (2 * Rows);
        addends[at] = addsFloats && !c.empty() ? warp.lanes<float>(c[index]) : kZeros.data();
        to[at] = apart != nullptr ? apart[index].data() : warp.lanes<float>(d[index]);
      }
      const auto registerOf = [](unsigned row, unsigned column, unsigned parity) {
        return (column * Rows + row) * 2 + parity;
      };
      if (addsFloats) {
        tile.forEachVector([&](auto &sum, unsigned row, unsigned column, unsigned parity, unsigned lane) HWY_ATTR {
          sum = hn::Add(sum, hn::Load(tag, addends[registerOf(row, column, parity)] + lane));
        });
        if (tile.hasNan()) [[unlikely]]
          tile.forEachVector([&](auto &sum, auto...)
                                 HWY_ATTR { sum = hn::IfThenElse(hn::IsNaN(sum), hn::Set(tag, canonicalNan()), sum); });
      }
      tile.forEachVector([&](auto &sum, unsigned row, unsigned column, unsigned parity, unsigned lane)
                             HWY_ATTR { hn::Store(sum, tag, to[registerOf(row, column, parity)] + lane); });
    }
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

void unpackB(const ProductForm &form, FactorWords b, float *to) {
  const std::span<float> values = unpack<true>(form.b, b, to);
  // x XOR y = (1/2 - x)(2y - 1) + 1/2; addIntegers adds the halves.
  if (form.twist == Twist::ExclusiveOr)
    for (float &value : values) value = 2 * value - 1;
}

void multiply(const ProductForm &form, FactorWords a, const float *b, Warp &warp, std::span<const Operand> c,
              std::span<const Operand> d) {
  alignas(64) float rows[kMaxElementsOfA];
  const std::span<float> values = unpack<false>(form.a, a, rows);
  if (form.twist == Twist::Negated)
    for (float &value : values) value = -value;
  if (form.twist == Twist::ExclusiveOr)
    for (float &value : values) value = 0.5F - value;

  alignas(64) Sums sums[kMaxProductColumns / 2];
  // Elsewhere a result may take the register of a later tile's addend.
  const bool isOneTile = form.rowBlocks == kTileSide && form.columnBlocks <= kTileSide;
  const bool isInPlace = form.c == F32 && form.d == F32 && (isOneTile || c.empty() || c.data() == d.data());
  auto byTiles = multiplyByTiles<1, 1>;
  if (form.rowBlocks % kTileSide == 0) byTiles = multiplyByTiles<kTileSide, 1>;
  if ((form.rowBlocks | form.columnBlocks) % kTileSide == 0) byTiles = multiplyByTiles<kTileSide, kTileSide>;
  // A row of blocks takes the fewest shuffles of A, which compete with the products for a port.
  constexpr unsigned kTileBlocks = kTileSide * kTileSide;
  if (form.columnBlocks % kTileBlocks == 0) byTiles = multiplyByTiles<1, kTileBlocks>;
  byTiles(form, rows, b, {warp, c, d, isInPlace ? nullptr : sums});
  if (isInPlace) return;
  for (unsigned at = 0; at < form.sumRegisters(F32) && form.c != F32; ++at) {
    const float *addend = c.empty() ? kZeros.data() : warp.lanes<float>(c[form.c == F16 ? at / 2 : at]);
    if (form.c == S32)
      addIntegers(form, sums[at], reinterpret_cast<const int32_t *>(addend));
    else
      addHalves(sums[at], reinterpret_cast<const uint32_t *>(addend), at % 2 * 16);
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

void unpackB(const ProductForm &form, FactorWords b, float *to) {
  static const auto kBest = TILECHECK_BEST_TARGET(unpackB);
  kBest(form, b, to);
}

void multiply(const ProductForm &form, FactorWords a, const float *b, Warp &warp, std::span<const Operand> c,
              std::span<const Operand> d) {
  static const auto kBest = TILECHECK_BEST_TARGET(multiply);
  kBest(form, a, b, warp, c, d);
}

} // namespace tilecheck::exec
#endif
