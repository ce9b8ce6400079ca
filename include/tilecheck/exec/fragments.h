#pragma once

#include "tilecheck/exec/observer.h"

#include <vector>

/// Which values go where in the tensor-core instructions, whose Role says only that they combine lanes.
namespace tilecheck::exec {

/// Lanes of one of an op's outputs; for a store, of one of its inputs.
struct Fragment {
  unsigned operand = 0;
  LaneMask lanes = 0;
};

/// One warp's D = A B + C, whose outputs are D. A factor that is in shared memory has no operands.
struct Product {
  std::span<const Operand> a, b, c;
  /// Blocks have eight rows and eight columns.
  unsigned rowBlocks = 0, columnBlocks = 0, depthBlocks = 0;
  /// A register of D holds two columns.
  bool sumsInHalves = false;
  /// The width of the factors, if they are integers.
  unsigned integerBits = 0;

  std::vector<Fragment> sumsOfRow(unsigned row) const;
  std::vector<Fragment> sumsOfColumn(unsigned column) const;
  /// The sums that one lane's value of `a[index]` or `b[index]` goes into.
  std::vector<Fragment> sumsOfA(unsigned index, unsigned lane) const {
    return sumsOfRow(index % rowBlocks * 8 + lane / 4);
  }
  std::vector<Fragment> sumsOfB(unsigned index, unsigned lane) const {
    return sumsOfColumn(index / depthBlocks * 8 + lane / 4);
  }
};

/// Nothing for other ops, for Volta's `.m8n8k4`, and for a warpgroup's product of integers.
std::optional<Product> productOf(const Op &op, const Warp &warp);

/// The registers that one byte of a lane's request to shared memory goes to or comes from.
std::vector<Fragment> fragmentsOf(const WarpAccess &access, unsigned lane, unsigned byte);

} // namespace tilecheck::exec
