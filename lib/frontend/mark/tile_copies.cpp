#include "tile_copies.h"

#include "pointer_origin.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

/// What a value is computed from inside a loop.
struct Sources {
  bool globalLoad = false, otherLoad = false, earlierTrip = false;
};

Sources sourcesOf(Value *value, const Loop &loop, const LoopInfo &loops) {
  Sources sources;
  SmallVector<Value *> pending{value};
  SmallPtrSet<Value *, 16> seen;
  while (!pending.empty()) {
    auto *instruction = dyn_cast<Instruction>(pending.pop_back_val());
    if (!instruction || !loop.contains(instruction) || !seen.insert(instruction).second) continue;
    if (auto *load = dyn_cast<LoadInst>(instruction)) {
      const auto roots = rootsOf(load->getPointerOperand());
      const bool isLocal = any_of(roots, IsaPred<AllocaInst>) || any_of(roots, isSharedVariable);
      (isLocal ? sources.otherLoad : sources.globalLoad) = true;
    } else if (isa<PHINode>(instruction) && loops.isLoopHeader(instruction->getParent())) {
      sources.earlierTrip = true;
    } else if (auto *select = dyn_cast<SelectInst>(instruction)) {
      pending.append({select->getTrueValue(), select->getFalseValue()});
    } else {
      append_range(pending, instruction->operands());
    }
  }
  return sources;
}

/// Whether control can pass from `start` to the next trip of `loop` without entering one of `avoided`.
bool reachesNextTrip(BasicBlock *start, const Loop &loop, SmallPtrSet<BasicBlock *, 8> avoided) {
  SmallVector<BasicBlock *> pending{start};
  while (!pending.empty()) {
    BasicBlock *block = pending.pop_back_val();
    if (block == loop.getHeader()) return true;
    if (loop.contains(block) && avoided.insert(block).second) append_range(pending, successors(block));
  }
  return false;
}

/// Whether a test whose outcome changes from trip to trip can skip the store, and every other one to its array.
bool isConditional(StoreInst &store, const std::vector<StoreInst *> &stores, const DominatorTree &dominators,
                   const LoopInfo &loops) {
  BasicBlock *block = store.getParent();
  const Loop &outermost = *loops[block]->getOutermostLoop();
  for (const DomTreeNode *node = dominators[block]->getIDom(); node && outermost.contains(node->getBlock());
       node = node->getIDom()) {
    Instruction *branch = node->getBlock()->getTerminator();
    const Loop &loop = *loops[node->getBlock()];
    if (branch->getNumSuccessors() < 2 || !loop.contains(block)) continue;
    const Sources sources = sourcesOf(branch->getOperand(0), outermost, loops);
    if (!sources.earlierTrip && !sources.globalLoad && !sources.otherLoad) continue;
    SmallPtrSet<BasicBlock *, 8> storing;
    for (StoreInst *other : stores) {
      if (rootsOf(other->getPointerOperand()) != rootsOf(store.getPointerOperand())) continue;
      // An inner loop is taken to make at least one trip.
      for (const Loop *inner = loops[other->getParent()]; inner && !inner->contains(&loop);
           inner = inner->getParentLoop())
        storing.insert(inner->getHeader());
      storing.insert(other->getParent());
    }
    if (any_of(successors(branch), [&](BasicBlock *next) { return reachesNextTrip(next, loop, storing); })) return true;
  }
  return false;
}

} // namespace

std::vector<StoreInst *> findTileCopies(Function &function, const DominatorTree &dominators, const LoopInfo &loops) {
  std::vector<StoreInst *> stores, copies;
  for (BasicBlock &block : function)
    for (Instruction &instruction : block)
      if (auto *store = dyn_cast<StoreInst>(&instruction);
          store && loops[&block] && isShared(store->getPointerOperand()))
        stores.push_back(store);
  for (StoreInst *store : stores) {
    const Loop &loop = *loops[store->getParent()]->getOutermostLoop();
    const Sources sources = sourcesOf(store->getValueOperand(), loop, loops);
    if (sources.globalLoad && !sources.otherLoad && !sources.earlierTrip &&
        !isConditional(*store, stores, dominators, loops))
      copies.push_back(store);
  }
  return copies;
}

} // namespace tilecheck::frontend
