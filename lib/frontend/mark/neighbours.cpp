// A marked kernel is not optimised, so this foresees the little of nvcc's work that changes what the banks see.
#include "tilecheck/frontend/neighbours.h"

#include "pointer_origin.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

constexpr uint32_t kWidest = 16;

/// What is known of a value in each unrolled copy of the code. The default is that of 0, which claims the most.
struct Known {
  bool isConstant = true;
  /// The value is known modulo the first, and is a multiple of the second. Both are powers of two up to kWidest.
  uint32_t modulus = kWidest, divisor = kWidest;

  bool operator==(const Known &) const = default;
};

constexpr Known kNothing{false, 1, 1};

Known constant(uint64_t value) { return {true, kWidest, 1U << std::countr_zero(value | kWidest)}; }

Known sum(Known a, Known b) {
  return {a.isConstant && b.isConstant, std::min(a.modulus, b.modulus), std::min(a.divisor, b.divisor)};
}

Known product(Known a, Known b) {
  return {a.isConstant && b.isConstant, std::min({a.modulus * b.divisor, b.modulus * a.divisor, kWidest}),
          std::min(a.divisor * b.divisor, kWidest)};
}

/// One of several values that it covers, chosen while the kernel runs.
Known chosenLater(Known any) { return {false, any.divisor, any.divisor}; }

class Foresight {
public:
  explicit Foresight(Function &function) : order(&function), dominators(function), loops(dominators) {
    // Each loop is first taken to be unrolled, which shows the branches that would still be there.
    for (bool changed = true; std::exchange(changed, false);) {
      propagate();
      for (const Loop *loop : loops.getLoopsInPreorder())
        if (!rolled.contains(loop) && !mayUnroll(*loop)) changed |= rolled.insert(loop).second;
    }
    for (const BasicBlock *block : order) joinSuccessors(*block);
  }

  void describe(std::vector<Joinability> &chains, uint32_t &stretchCount) const {
    DenseMap<const BasicBlock *, uint32_t> numbers;
    for (BasicBlock *block : order) {
      const auto [number, isNew] = numbers.try_emplace(stretches.getLeaderValue(block), stretchCount);
      stretchCount += uint32_t(isNew);
      for (Instruction &access : *block) {
        if (!isa<LoadInst, StoreInst, MemIntrinsic>(access) || !access.getDebugLoc()) continue;
        for (Value *address : access.operands()) {
          if (!address->getType()->isPointerTy() || !isShared(address)) continue;
          Joinability &chain = chains.at(access.getDebugLoc().getLine() - 1);
          chain = {number->second, std::min(chain.modulus != 0 ? chain.modulus : kWidest, of(address).modulus)};
        }
      }
    }
  }

private:
  Known of(const Value *value) const {
    if (const auto *number = dyn_cast<ConstantInt>(value)) return constant(number->getValue().getRawData()[0]);
    if (isa<Instruction>(value)) return known.lookup(value);
    // ptxas lays the arrays out itself.
    if (isSharedVariable(value->stripPointerCasts())) return {false, kWidest, 1};
    return isa<UndefValue>(value) ? Known() : kNothing;
  }

  Known ofAddress(const GetElementPtrInst &address) const {
    SmallMapVector<Value *, APInt, 4> terms;
    APInt offset(address.getDataLayout().getIndexTypeSizeInBits(address.getType()), 0);
    if (!address.collectOffset(address.getDataLayout(), offset.getBitWidth(), terms, offset)) return kNothing;
    Known result = sum(of(address.getPointerOperand()), constant(offset.getZExtValue()));
    for (const auto &[index, scale] : terms) result = sum(result, product(of(index), constant(scale.getZExtValue())));
    return result;
  }

  Known ofArithmetic(const Instruction &operation) const {
    const Known left = of(operation.getOperand(0)), right = of(operation.getOperand(1));
    const auto *number = dyn_cast<ConstantInt>(operation.getOperand(1));
    switch (operation.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::Xor: return sum(left, right);
    case Instruction::Mul: return product(left, right);
    case Instruction::Shl:
      return product(left, number != nullptr  ? constant(uint64_t{1} << number->getLimitedValue(63))
                           : right.isConstant ? constant(1)
                                              : kNothing);
    case Instruction::And: {
      const uint32_t divisor = std::max(left.divisor, right.divisor);
      return {left.isConstant && right.isConstant, std::max(sum(left, right).modulus, divisor), divisor};
    }
    case Instruction::URem:
    case Instruction::SRem:
      if (!left.isConstant || !right.isConstant) return chosenLater(sum(left, right));
      [[fallthrough]];
    default: return left.isConstant && right.isConstant ? constant(1) : kNothing;
    }
  }

  Known ofResult(Instruction &instruction) const {
    if (const Value *same = sameAddress(&instruction)) return of(same);
    if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction)) return ofAddress(*address);
    if (isa<BinaryOperator, ICmpInst>(instruction)) return ofArithmetic(instruction);
    if (isa<SelectInst>(instruction)) {
      const Known any = sum(of(instruction.getOperand(1)), of(instruction.getOperand(2)));
      return of(instruction.getOperand(0)).isConstant ? any : chosenLater(any);
    }
    if (!isa<PHINode>(instruction)) return kNothing;
    Known any;
    for (const Value *incoming : instruction.operands()) any = sum(any, of(incoming));
    const BasicBlock *block = instruction.getParent();
    const bool isDecided = loops.isLoopHeader(block) ? !rolled.contains(loops[block])
                                                     : !isLeftOpen(*dominators[block]->getIDom()->getBlock());
    return isDecided ? any : chosenLater(any);
  }

  void propagate() {
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : order)
        for (Instruction &instruction : *block) {
          if (!instruction.getType()->isIntOrPtrTy()) continue;
          const Known old = known.lookup(&instruction), now = sum(old, ofResult(instruction));
          if (now == old) continue;
          known[&instruction] = now;
          changed = true;
        }
  }

  /// Whether the block ends in a branch that unrolling does not decide.
  bool isLeftOpen(const BasicBlock &block) const {
    const Instruction *branch = block.getTerminator();
    return branch->getNumSuccessors() > 1 && !of(branch->getOperand(0)).isConstant;
  }

  /// A loop of unknown length is unrolled four times, which is enough for 16 bytes.
  bool mayUnroll(const Loop &loop) const {
    if (any_of(loop, [&](const Loop *inner) { return rolled.contains(inner); })) return false;
    return none_of(loop.blocks(), [&](const BasicBlock *block) {
      return block->getTerminator()->hasMetadata(kRolledLoop) ||
             (isLeftOpen(*block) && block != loop.getExitingBlock());
    });
  }

  void joinSuccessors(const BasicBlock &block) {
    stretches.insert(&block);
    const Loop *loop = loops[&block];
    const bool isUnrolled = loop != nullptr && !rolled.contains(loop);
    for (const BasicBlock *next : successors(&block)) {
      const Loop *entered = loops[next];
      const bool staysInCopies = isUnrolled && loop->contains(next);
      const bool meetsOtherPaths =
          loops.isLoopHeader(next) ? rolled.contains(entered) : isLeftOpen(*dominators[next]->getIDom()->getBlock());
      if (staysInCopies || (!isLeftOpen(block) && !meetsOtherPaths)) stretches.unionSets(&block, next);
    }
  }

  const ReversePostOrderTraversal<Function *> order;
  const DominatorTree dominators;
  const LoopInfo loops;
  SmallPtrSet<const Loop *, 8> rolled;
  DenseMap<const Value *, Known> known;
  EquivalenceClasses<const BasicBlock *> stretches;
};

} // namespace

std::vector<Joinability> findJoinability(const MarkedKernel &kernel) {
  std::vector<Joinability> chains(kernel.chains.size());
  uint32_t stretchCount = 0;
  for (Function &function : *kernel.module)
    if (!function.isDeclaration()) Foresight(function).describe(chains, stretchCount);
  return chains;
}

} // namespace tilecheck::frontend
