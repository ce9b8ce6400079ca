#include "instructions/mma.h"

namespace tilecheck::exec {

std::vector<Fragment> Product::sumsOfRow(unsigned row) const {
  const unsigned registers = sumsInHalves ? 1 : 2;
  std::vector<Fragment> sums;
  for (unsigned block = row / 8; block < rowBlocks * columnBlocks; block += rowBlocks)
    for (unsigned at = 0; at < registers; ++at) sums.push_back({block * registers + at, 0xfU << row % 8 * 4});
  return sums;
}

std::vector<Fragment> Product::sumsOfColumn(unsigned column) const {
  std::vector<Fragment> sums;
  // Padding comes last, so a register whose first column is sound may be stored for that one alone.
  if (sumsInHalves && column % 2 == 1) return sums;
  for (unsigned block = column / 8 * rowBlocks; block < (column / 8 + 1) * rowBlocks; ++block)
    sums.push_back({sumsInHalves ? block : 2 * block + column % 2, 0x1111'1111U << column % 8 / 2});
  return sums;
}

Product productOf(const ProductForm &form) {
  return {.rowBlocks = form.rowBlocks,
          .columnBlocks = form.columnBlocks,
          .depthBlocks = form.depthBlocks,
          .sumsInHalves = form.d == MatrixElement::F16,
          .integerBits = form.d == MatrixElement::S32 ? bitsOf(form.a) : 0};
}

std::optional<Product> productOf(const Op &op, const Warp &warp) {
  const std::optional<Product> product = warpProductOf(op);
  return product ? product : warpgroupProductOf(op, warp);
}

std::vector<Fragment> fragmentsOf(const WarpAccess &access, unsigned lane, unsigned byte) {
  for (const auto family : {matrixMoveFragments, wmmaFragments, wgmmaFragments})
    if (std::vector<Fragment> fragments = family(access, lane, byte); !fragments.empty()) return fragments;
  return {};
}

} // namespace tilecheck::exec
