#pragma once

#include "tilecheck/core/elements.h"

#include <cstdint>

namespace tilecheck::cuda {

/// Stored by columns, as in BLAS.
struct Matrix {
  std::byte *data = nullptr;
  const ElementType *type = nullptr;
  int64_t leadingDimension = 0;
  bool isTransposed = false;

  /// Counted after the transposition.
  std::byte *at(int64_t row, int64_t column) const {
    return data + type->bytes * (isTransposed ? column + row * leadingDimension : row + column * leadingDimension);
  }
};

/// C = alpha A B + beta C, where A is m by k and B is k by n.
struct Gemm {
  int64_t m = 0, n = 0, k = 0;
  Matrix a, b, c;
  double alpha = 1, beta = 0;
  /// Else sums are kept in floats.
  bool sumsInDoubles = false;
};

/// Each element is summed in the order of k with fused multiply-adds, so results do not depend on `threads`.
void multiplyOnHost(const Gemm &gemm, unsigned threads);

} // namespace tilecheck::cuda
