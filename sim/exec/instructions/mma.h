// What `mma`, `wmma` and `wgmma` share.
#pragma once

#include "decode/decoder.h"
#include "tilecheck/exec/fragments.h"
#include "vector/products.h"

namespace tilecheck::exec {

struct MatrixShape {
  unsigned m = 0, n = 0, k = 0;
};

/// Takes a modifier such as `.m16n8k16`.
MatrixShape takeShape(Decoder &decoder);
/// The first element type that is left.
MatrixElement takeElement(Decoder &decoder);
/// The type of the registers that hold such elements.
const ptx::Type &registerType(MatrixElement element);

/// Also takes `.satfinite` and the operation on bits. Fails if the types do not go together or the shape is too big.
ProductForm takeProductForm(Decoder &decoder, MatrixShape shape, MatrixElement d, MatrixElement a, MatrixElement b,
                            MatrixElement c);

/// Emits the product of the operands `d, a, b, c`. If `writtenRegisters` is not 0, `a` and `b` repeat their registers
/// until they have that many.
void emitProduct(Decoder &decoder, const ProductForm &form, unsigned writtenRegisters = 0);

/// The parts of `productOf` and `fragmentsOf`. Each gives nothing for the ops of another family.
std::optional<Product> warpProductOf(const Op &op);
std::optional<Product> warpgroupProductOf(const Op &op, const Warp &warp);
std::vector<Fragment> matrixMoveFragments(const WarpAccess &access, unsigned lane, unsigned byte);
std::vector<Fragment> wmmaFragments(const WarpAccess &access, unsigned lane, unsigned byte);
std::vector<Fragment> wgmmaFragments(const WarpAccess &access, unsigned lane, unsigned byte);

/// Without its operands.
Product productOf(const ProductForm &form);

/// Makes `draft` wait for every lane of the warp.
void gatherWarp(Decoder &decoder, DraftOp &draft);
/// Stops the launch unless `lanes` are all that the warp has.
void requireWholeWarp(const Op &op, const Warp &warp, LaneMask lanes);

} // namespace tilecheck::exec
