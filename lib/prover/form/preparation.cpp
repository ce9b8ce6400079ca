#include "preparation.h"

#include "inline_ptx.h"
#include "local_members.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

namespace tilecheck::analysis::prover {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// Enough for the coordinates of a vector class; the test at the top counts as a trip.
constexpr unsigned kMaxTrips = 5;
constexpr unsigned kMaxFloatTrips = 1024;

/// Whether a thread that gets here fails an assertion or traps. `exit` also ends in `unreachable`, but is no failure.
bool isDoomed(const llvm::BasicBlock *block) {
  const auto exits = [](const llvm::Instruction &instruction) {
    const auto *call = dyn_cast<llvm::CallInst>(&instruction);
    if (call && call->isInlineAsm())
      return std::ranges::count(effectsOf(llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString()),
                                PtxEffect::Kind::Traps, &PtxEffect::kind) == 0;
    if (!call || !call->getCalledFunction()) return call != nullptr;
    const llvm::StringRef name = call->getCalledFunction()->getName();
    return name.starts_with("llvm.nvvm.exit") || name.starts_with("llvm.nvvm.bar");
  };
  return isa<llvm::UnreachableInst>(block->getTerminator()) && llvm::none_of(*block, exits);
}

/// Turns each branch to a trap into an assumption that it is not taken.
void assumeNoTraps(llvm::Function &function) {
  for (llvm::BasicBlock &block : function) {
    auto *branch = dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (!branch || !branch->isConditional() || isDoomed(branch->getSuccessor(0)) == isDoomed(branch->getSuccessor(1)))
      continue;
    const bool trapsIfTrue = isDoomed(branch->getSuccessor(0));
    llvm::IRBuilder<> builder(branch);
    builder.CreateAssumption(trapsIfTrue ? builder.CreateNot(branch->getCondition()) : branch->getCondition());
    branch->getSuccessor(trapsIfTrue ? 0 : 1)->removePredecessor(&block);
    builder.CreateBr(branch->getSuccessor(trapsIfTrue ? 1 : 0));
    branch->eraseFromParent();
  }
  llvm::EliminateUnreachableBlocks(function);
}

bool isPrecondition(const llvm::Instruction &instruction) {
  const auto *call = dyn_cast<llvm::CallInst>(&instruction);
  return call && (isa<llvm::AssumeInst>(call) || call->getCalledOperand()->getName() == "__assertfail");
}

/// Whether the loop has no effect but on local arrays of integers.
bool onlyFillsLocals(const llvm::Loop &loop) {
  bool touchesLocal = false;
  for (const llvm::BasicBlock *block : loop.blocks())
    for (const llvm::Instruction &instruction : *block) {
      if (const llvm::Value *address = getLoadStorePointerOperand(&instruction)) {
        const llvm::Value *object = getUnderlyingObjectAggressive(address);
        if (!isa<llvm::AllocaInst, llvm::Argument>(object)) return false;
        touchesLocal |= isa<llvm::AllocaInst>(object) && getLoadStoreType(&instruction)->isIntegerTy();
      } else if (instruction.mayReadOrWriteMemory() && !isPrecondition(instruction)) {
        return false;
      }
    }
  return touchesLocal;
}

void promoteLocals(llvm::Function &function) {
  llvm::legacy::FunctionPassManager passes(function.getParent());
  passes.add(llvm::createSROAPass());
  passes.run(function);
}

/// The prover knows nothing of local memory. Once such loops are unrolled, their arrays can become values.
void promoteShortVectors(llvm::Function &function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::SmallVector<llvm::Loop *, 4> candidates = loops.getLoopsInPreorder();
  llvm::erase_if(candidates, [](const llvm::Loop *loop) { return !loop->isInnermost() || !onlyFillsLocals(*loop); });
  if (candidates.empty()) return;

  const llvm::TargetLibraryInfoImpl noLibrary(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(noLibrary);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  const llvm::TargetTransformInfo target(function.getDataLayout());
  for (llvm::Loop *loop : candidates) {
    const unsigned trips = evolution.getSmallConstantTripCount(loop);
    if (trips == 0 || trips > kMaxTrips) continue;
    simplifyLoop(loop, &dominators, &loops, &evolution, &assumptions, nullptr, false);
    formLCSSARecursively(*loop->getOutermostLoop(), dominators, &loops, &evolution);
    UnrollLoop(loop, {.Count = trips, .Force = true}, &loops, &evolution, &dominators, &assumptions, &target, nullptr,
               true);
  }
  for (llvm::BasicBlock &block : function) ConstantFoldTerminator(&block);
  llvm::EliminateUnreachableBlocks(function);
  promoteLocals(function);
}

/// The value on a trip that starts with `counter` at `current`. Null unless sums of constants give it, which the GPU
/// rounds as the host does; it may flush a denormal number.
llvm::Constant *foldOnTrip(llvm::Value *value, const llvm::PHINode &counter, llvm::Constant *current) {
  llvm::Constant *result = value == &counter ? current : dyn_cast<llvm::ConstantFP>(value);
  auto *step = dyn_cast<llvm::Instruction>(value);
  if (step && llvm::is_contained({llvm::Instruction::FAdd, llvm::Instruction::FSub}, step->getOpcode())
          ? step->getOperand(0) == &counter
          : isa<llvm::FCmpInst, llvm::FPExtInst>(value)) {
    llvm::SmallVector<llvm::Constant *> operands;
    for (llvm::Value *operand : step->operands())
      if (!operands.emplace_back(foldOnTrip(operand, counter, current))) return nullptr;
    result = ConstantFoldInstOperands(step, operands, counter.getDataLayout());
  }
  const auto *real = llvm::dyn_cast_or_null<llvm::ConstantFP>(result);
  return real && !real->getValue().isNormal() && !real->isZero() ? nullptr : result;
}

/// Gives a loop such as `for (float x = -3; x <= 4; x++)` a test on whole numbers.
void countFloatLoop(const llvm::Loop &loop) {
  auto *branch = dyn_cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
  if (!branch || !branch->isConditional() || !isa<llvm::FCmpInst>(branch->getCondition()) || !loop.getLoopLatch() ||
      !loop.getLoopPredecessor() || loop.contains(branch->getSuccessor(1)))
    return;
  for (const llvm::PHINode &counter : loop.getHeader()->phis()) {
    llvm::Constant *current = dyn_cast<llvm::ConstantFP>(counter.getIncomingValueForBlock(loop.getLoopPredecessor()));
    for (unsigned trips = 0; current && trips <= kMaxFloatTrips; ++trips) {
      const auto *goesOn =
          llvm::dyn_cast_or_null<llvm::ConstantInt>(foldOnTrip(branch->getCondition(), counter, current));
      if (!goesOn) break;
      if (goesOn->isZero()) {
        llvm::IRBuilder<> builder(branch);
        return branch->setCondition(builder.CreateICmpULT(countTrips(loop), builder.getInt32(trips)));
      }
      current = foldOnTrip(counter.getIncomingValueForBlock(loop.getLoopLatch()), counter, current);
    }
  }
}

void countFloatLoops(llvm::Function &function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (const llvm::Loop *loop : loops.getLoopsInPreorder()) countFloatLoop(*loop);
}

} // namespace

llvm::Value *countTrips(const llvm::Loop &loop) {
  llvm::BasicBlock *header = loop.getHeader();
  llvm::IRBuilder<> builder(header, header->begin());
  llvm::PHINode *trip = builder.CreatePHI(builder.getInt32Ty(), 2);
  builder.SetInsertPoint(header->getFirstInsertionPt());
  llvm::Value *next = builder.CreateAdd(trip, builder.getInt32(1));
  for (llvm::BasicBlock *from : predecessors(header))
    trip->addIncoming(loop.contains(from) ? next : builder.getInt32(0), from);
  return trip;
}

void prepareForProof(llvm::Function &function) {
  assumeNoTraps(function);
  countFloatLoops(function);
  promoteShortVectors(function);
  if (splitOffLocalMembers(function)) promoteLocals(function);
}

} // namespace tilecheck::analysis::prover
