#pragma once

#include "tilecheck/exec/warp.h"

namespace tilecheck::exec {

enum class MatrixElement : uint8_t { F16, Bf16, Tf32, E4m3, E5m2, S8, U8, S4, U4, B1, F64, F32, S32 };

constexpr unsigned bitsOf(MatrixElement element) {
  constexpr uint8_t kBits[] = {16, 16, 32, 8, 8, 8, 8, 4, 4, 1, 64, 32, 32};
  return kBits[size_t(element)];
}

/// One warp's D = A B + C. Every tensor-core instruction tiles its matrices in the same way: lane 4g + t holds word t
/// of row g of a block of A, word t of column g of a block of B, and columns 2t and 2t + 1 of row g of an 8x8 block of
/// sums. A word is as many elements along k as a register holds. Blocks of A and of sums are numbered down first.
struct ProductForm {
  enum class Twist : uint8_t { None, Saturated, Negated, ExclusiveOr };

  /// m / 8, n / 8, and k in groups of four words.
  uint8_t rowBlocks = 0, columnBlocks = 0, depthBlocks = 0;
  MatrixElement a{}, b{}, c{}, d{};
  Twist twist = Twist::None;

  unsigned aRegisters() const { return rowBlocks * depthBlocks; }
  unsigned bRegisters() const { return columnBlocks * depthBlocks; }
  unsigned sumRegisters(MatrixElement sum) const {
    return rowBlocks * columnBlocks * (sum == MatrixElement::F16 ? 1 : 2);
  }
};

inline constexpr unsigned kMaxProductColumns = 256, kMaxARegisters = 8, kProductWords = 8;

/// The most elements: 16 x 256 bits of A, and 256 x 32 bytes of B.
inline constexpr unsigned kMaxElementsOfA = 4096, kMaxElementsOfB = 8192;

/// The words of each register of a factor. Those of B are numbered along k first.
using FactorWords = std::span<const uint32_t *const>;

/// Gives B as the floats that `multiply` takes, one for each element. `to` is aligned to 64 bytes.
void unpackB(const ProductForm &form, FactorWords b, float *to);

/// An 8x8 matrix of 16-bit elements, whose row g is in words 4g to 4g + 3. The two may be one.
void transposeHalves(const uint32_t *matrix, uint32_t *to);

/// For every type but f64. Writes all lanes of `d`. Without `c`, the sums start from zero.
void multiply(const ProductForm &form, FactorWords a, const float *b, Warp &warp, std::span<const Operand> c,
              std::span<const Operand> d);

} // namespace tilecheck::exec
