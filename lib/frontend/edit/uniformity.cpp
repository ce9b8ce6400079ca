#include "tilecheck/frontend/edit_points.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

StringRef calleeOf(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledFunction() != nullptr ? call->getCalledFunction()->getName() : "";
}

/// A failed assertion ends the whole launch, so the threads that go on have not parted.
void removeTraps(Function &function) {
  for (BasicBlock &block : function) {
    auto *branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    for (const unsigned side : {0, 1})
      if (isa<UnreachableInst>(branch->getSuccessor(side)->getTerminator()) &&
          none_of(*branch->getSuccessor(side), [](const Instruction &one) { return calleeOf(one).contains("exit"); }))
        branch->setCondition(ConstantInt::getBool(function.getContext(), side == 1));
    ConstantFoldTerminator(&block);
  }
  EliminateUnreachableBlocks(function);
}

/// Finds the blocks that only some threads of a block may run, or not all equally often. LLVM's own analysis takes
/// every call for divergent, blockDim among them.
class Divergence {
public:
  explicit Divergence(Function &kernel) : postDominators(kernel) {
    for (const Instruction &instruction : instructions(kernel)) {
      if (const auto *store = dyn_cast<StoreInst>(&instruction))
        written.insert_range(objectsOf(store->getPointerOperand()));
      if (const auto *copy = dyn_cast<MemIntrinsic>(&instruction)) written.insert_range(objectsOf(copy->getDest()));
    }
    for (const Instruction &instruction : instructions(kernel))
      if (isSource(instruction)) mark(&instruction);
    while (!pending.empty()) {
      const Instruction *next = pending.pop_back_val();
      for (const User *user : next->users()) mark(cast<Instruction>(user));
      if (next->isTerminator() && next->getNumSuccessors() > 1) part(*next->getParent());
    }
  }

  SmallPtrSet<const BasicBlock *, 16> blocks;

private:
  static SmallVector<const Value *> objectsOf(const Value *pointer) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    return objects;
  }

  /// Global memory is taken to have no race, so one address gives one value.
  bool isCommon(const Value *object) const {
    constexpr unsigned kShared = 3;
    if (const auto *parameter = dyn_cast<Argument>(object))
      return !parameter->hasByValAttr() || !written.contains(object);
    return isa<LoadInst>(object) ||
           (isa<GlobalVariable>(object) && object->getType()->getPointerAddressSpace() != kShared);
  }

  bool isSource(const Instruction &instruction) const {
    if (const auto *load = dyn_cast<LoadInst>(&instruction))
      return !load->isSimple() ||
             !all_of(objectsOf(load->getPointerOperand()), [&](const Value *object) { return isCommon(object); });
    if (!isa<CallInst>(instruction)) return isa<AllocaInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction);
    StringRef name = calleeOf(instruction);
    if (name.consume_front("llvm.nvvm.read.ptx.sreg."))
      return !name.starts_with("ntid.") && !name.contains("ctaid.") && name != "warpsize";
    return !name.starts_with("llvm.") || name.starts_with("llvm.nvvm.") || instruction.mayReadOrWriteMemory();
  }

  void mark(const Instruction *instruction) {
    if (varying.insert(instruction).second) pending.push_back(instruction);
  }

  /// All between a branch that threads take differently and the place where they meet again.
  void part(const BasicBlock &start) {
    const BasicBlock *meeting = postDominators.getNode(&start)->getIDom()->getBlock();
    if (meeting != nullptr)
      for (const PHINode &choice : meeting->phis()) mark(&choice);
    SmallVector<const BasicBlock *> ahead(successors(&start));
    SmallPtrSet<const BasicBlock *, 16> passed;
    while (!ahead.empty()) {
      const BasicBlock *block = ahead.pop_back_val();
      if (block == meeting || !passed.insert(block).second) continue;
      append_range(ahead, successors(block));
      if (blocks.insert(block).second)
        for (const Instruction &instruction : *block) mark(&instruction);
    }
  }

  PostDominatorTree postDominators;
  SmallPtrSet<const Value *, 16> written;
  SmallPtrSet<const Instruction *, 32> varying;
  SmallVector<const Instruction *> pending;
};

} // namespace

std::vector<BarrierUse> findBarriers(MarkedKernel kernel) {
  removeTraps(*kernel.function);
  const Divergence divergence(*kernel.function);
  std::vector<BarrierUse> barriers;
  for (const Function &function : *kernel.module)
    for (const Instruction &instruction : instructions(function))
      if (calleeOf(instruction).starts_with("llvm.nvvm.barrier") && instruction.getDebugLoc())
        barriers.push_back({kernel.chains.at(instruction.getDebugLoc().getLine() - 1),
                            &function == kernel.function && !divergence.blocks.contains(instruction.getParent())});
  return barriers;
}

} // namespace tilecheck::frontend
