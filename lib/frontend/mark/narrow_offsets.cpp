#include "narrow_offsets.h"

#include "pointer_origin.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

constexpr unsigned kMaxDepth = 6;

/// Null unless it is a sum or a product.
BinaryOperator *asArithmetic(Value *value) {
  auto *operation = dyn_cast<BinaryOperator>(value);
  const bool isScaling =
      operation && operation->getOpcode() == Instruction::Shl && isa<Constant>(operation->getOperand(1));
  return isScaling || (operation &&
                       is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, operation->getOpcode()))
             ? operation
             : nullptr;
}

bool hasProduct(Value *value, unsigned depth) {
  const BinaryOperator *operation = depth != 0 ? asArithmetic(value) : nullptr;
  return operation && (is_contained({Instruction::Mul, Instruction::Shl}, operation->getOpcode()) ||
                       any_of(operation->operands(), [&](Value *operand) { return hasProduct(operand, depth - 1); }));
}

// Unsigned arithmetic is often given a negative number, and comes out right. So every leaf counts as signed.
Value *widen(Value *value, IRBuilder<> &builder, unsigned depth) {
  const BinaryOperator *operation = depth != 0 ? asArithmetic(value) : nullptr;
  if (!operation) return builder.CreateSExt(value, builder.getInt64Ty());
  Value *left = widen(operation->getOperand(0), builder, depth - 1);
  return builder.CreateBinOp(operation->getOpcode(), left, widen(operation->getOperand(1), builder, depth - 1));
}

} // namespace

std::vector<CastInst *> narrowOffsetsOf(Value *address, const DominatorTree &dominators) {
  std::vector<CastInst *> extensions;
  SetVector<Value *> parts;
  parts.insert(address);
  for (size_t next = 0; next < parts.size(); ++next) {
    Value *part = parts[next];
    if (isa<SExtInst, ZExtInst>(part)) {
      auto *extension = cast<CastInst>(part);
      if (extension->getSrcTy()->isIntegerTy(32) && hasProduct(extension->getOperand(0), kMaxDepth))
        extensions.push_back(extension);
    } else if (isa<GetElementPtrInst>(part) || asArithmetic(part)) {
      parts.insert_range(cast<Instruction>(part)->operand_values());
    } else if (auto *phi = dyn_cast<PHINode>(part); phi && phi->getType()->isPointerTy()) {
      // Where a loop moves the pointer on, its start.
      for (BasicBlock *from : phi->blocks())
        if (dominators.properlyDominates(from, phi->getParent()) && all_of(phi->blocks(), [&](BasicBlock *other) {
              return other == from || dominators.dominates(phi->getParent(), other);
            }))
          parts.insert(phi->getIncomingValueForBlock(from));
    } else if (Value *same = part->getType()->isPointerTy() ? sameAddress(part) : nullptr) {
      parts.insert(same);
    }
  }
  return extensions;
}

Value *computeWide(CastInst &extension, Instruction &before) {
  IRBuilder<> builder(&before);
  return widen(extension.getOperand(0), builder, kMaxDepth);
}

} // namespace tilecheck::frontend
