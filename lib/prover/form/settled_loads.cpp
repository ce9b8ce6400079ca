// Loads from global memory that are as good as arguments.
//
// Global memory has no race, so two loads of one address differ only if a write is ordered between them. The later load
// then follows that write in its own thread, or follows a wait for the writer.
#include "inline_ptx.h"
#include "kernel_edits.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tilecheck::analysis::prover {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr unsigned kSharedAddressSpace = 3, kMaxDepth = 12;

bool isOnlyRead(const llvm::Value *pointer) {
  return llvm::all_of(pointer->users(), [&](const llvm::User *user) {
    if (const auto *copy = dyn_cast<llvm::MemCpyInst>(user)) return copy->getRawDest() != pointer;
    return isa<llvm::LoadInst>(user) ||
           (isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user) && isOnlyRead(user));
  });
}

bool startsWithAny(llvm::StringRef name, std::initializer_list<llvm::StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
}

bool isOfLaunch(const llvm::Value &value, unsigned depth) {
  if (isa<llvm::ConstantInt, llvm::Argument>(value)) return true;
  if (const auto *call = dyn_cast<llvm::CallInst>(&value))
    return startsWithAny(
        call->getCalledOperand()->getName(),
        {"llvm.nvvm.read.ptx.sreg.ctaid", "llvm.nvvm.read.ptx.sreg.nctaid", "llvm.nvvm.read.ptx.sreg.ntid"});
  if (const auto *load = dyn_cast<llvm::LoadInst>(&value)) {
    const auto *parameter = dyn_cast<llvm::Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets());
    return parameter && parameter->hasByValAttr() && isConstantParameter(*parameter);
  }
  return depth < kMaxDepth && isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst>(value) &&
         llvm::all_of(
             llvm::cast<llvm::User>(value).operand_values(),
             [&](const llvm::Value *operand) { return isOfLaunch(*operand, depth + 1); });
}

/// How an instruction can take part in ordering a write to global memory before a load.
struct Part {
  bool writes = false, isBlockBarrier = false;
  /// In any other way.
  bool waits = false;
};

bool mayBeGlobal(const llvm::Value *pointer) {
  return pointer->getType()->isPointerTy() && pointer->getType()->getPointerAddressSpace() != kSharedAddressSpace &&
         !isa<llvm::AllocaInst>(llvm::getUnderlyingObjectAggressive(pointer));
}

Part partOf(const llvm::InlineAsm &assembly) {
  using Kind = PtxEffect::Kind;
  Part part;
  for (const PtxEffect &effect : effectsOf(assembly.getAsmString())) {
    const llvm::StringRef name = effect.mnemonic;
    const bool isOnShared =
        effect.isShared || startsWithAny(name, {"mbarrier", "wgmma", "setmaxnreg", "cp.async.bulk.commit_group",
                                                "cp.async.bulk.wait_group", "cp.async.mbarrier"});
    const bool usesMemory = effect.kind == Kind::Accesses || effect.kind == Kind::AccessesGlobal ||
                            effect.kind == Kind::Simulated || effect.kind == Kind::Unknown;
    const bool copiesIntoShared = name.starts_with("cp.") && name.find(".shared") < name.find(".global");
    part.writes |= usesMemory && !isOnShared && !copiesIntoShared && !startsWithAny(name, {"ld", "bar"});
    part.isBlockBarrier |= effect.kind == Kind::Barrier;
    // `bar.arrive 0` lets another warp past its block barrier.
    part.waits |= name.starts_with("bar") && effect.kind != Kind::Barrier;
    part.waits |= effect.waits || effect.kind == Kind::Polls || effect.kind == Kind::Unknown ||
                  (usesMemory && startsWithAny(name, {"ld.", "atom"}) && !name.contains(".nc"));
  }
  return part;
}

Part partOf(const llvm::Instruction &instruction) {
  if (const auto *load = dyn_cast<llvm::LoadInst>(&instruction)) return {.waits = !load->isSimple()};
  if (const auto *store = dyn_cast<llvm::StoreInst>(&instruction)) return {mayBeGlobal(store->getPointerOperand())};
  if (const auto *fill = dyn_cast<llvm::MemIntrinsic>(&instruction)) return {mayBeGlobal(fill->getRawDest())};
  if (isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
    return {.writes = mayBeGlobal(instruction.getOperand(0)), .waits = true};
  const auto *call = dyn_cast<llvm::CallInst>(&instruction);
  if (!call) return {};
  if (const auto *assembly = dyn_cast<llvm::InlineAsm>(call->getCalledOperand())) return partOf(*assembly);
  const llvm::StringRef name = call->getCalledOperand()->getName();
  if (name == "llvm.nvvm.barrier.cta.sync.aligned.all" || name == "llvm.nvvm.barrier.cta.sync.all")
    return {.isBlockBarrier = true};
  if (call->doesNotAccessMemory() ||
      startsWithAny(name, {"tc.", "llvm.lifetime", "llvm.assume", "llvm.experimental.noalias", "llvm.nvvm.read",
                           "llvm.nvvm.shfl", "llvm.nvvm.vote", "llvm.nvvm.fence", "llvm.nvvm.membar",
                           "llvm.nvvm.mbarrier.init", "llvm.trap", "__assertfail"}))
    return {};
  return {.writes = !name.starts_with("llvm.") || llvm::any_of(call->args(), mayBeGlobal), .waits = true};
}

/// Calls `visit` on each instruction that a thread may execute before this one, or with `Graph` a block, after it.
template <class Graph, class Visit> void forEachBeside(const llvm::Instruction &from, Visit visit) {
  constexpr bool kIsForward = std::is_pointer_v<Graph>;
  for (const llvm::Instruction &other : *from.getParent())
    if (&other != &from && from.comesBefore(&other) == kIsForward) visit(other);
  llvm::df_iterator_default_set<const llvm::BasicBlock *> seen;
  for (const llvm::BasicBlock *next : llvm::children<Graph>(from.getParent()))
    for (const llvm::BasicBlock *block : llvm::depth_first_ext(Graph(next), seen)) llvm::for_each(*block, visit);
}

} // namespace

bool isConstantParameter(const llvm::Argument &parameter) {
  return parameter.hasAttribute("nvvm.grid_constant") || isOnlyRead(&parameter);
}

bool isOfLaunch(const llvm::Value &value) { return isOfLaunch(value, 0); }

bool areComputedAlike(const llvm::Value &one, const llvm::Value &other) {
  const auto *first = dyn_cast<llvm::Instruction>(&one), *second = dyn_cast<llvm::Instruction>(&other);
  return &one == &other ||
         (first && second && first->isSameOperationAs(second) &&
          std::ranges::equal(first->operands(), second->operands(), [](const llvm::Use &left, const llvm::Use &right) {
            return areComputedAlike(*left.get(), *right.get());
          }));
}

bool readsSettledMemory(const llvm::LoadInst &load) {
  const auto *parameter = dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load.getPointerOperand(), 0));
  if (!load.isSimple() || !mayBeGlobal(load.getPointerOperand()) || (parameter && parameter->hasByValAttr()))
    return false;
  bool isSettled = true;
  std::vector<const llvm::Instruction *> barriers;
  forEachBeside<llvm::Inverse<const llvm::BasicBlock *>>(load, [&](const llvm::Instruction &earlier) {
    const Part part = partOf(earlier);
    isSettled &= !part.writes && !part.waits;
    if (part.isBlockBarrier) barriers.push_back(&earlier);
  });
  if (!isSettled || barriers.empty()) return isSettled;

  // Warps may meet at different barriers. A writer must be past all of the load's, or else come to no other.
  const llvm::DominatorTree dominators(const_cast<llvm::Function &>(*load.getFunction()));
  const auto leadsTo = [](const llvm::Instruction &from, const auto &isWanted) {
    bool does = false;
    forEachBeside<const llvm::BasicBlock *>(from,
                                            [&](const llvm::Instruction &later) { does = does || isWanted(later); });
    return does;
  };
  const bool repeats = llvm::any_of(barriers, [&](const llvm::Instruction *barrier) {
    return leadsTo(*barrier, [&](const llvm::Instruction &later) { return &later == barrier; });
  });
  return llvm::none_of(llvm::instructions(*load.getFunction()), [&](const llvm::Instruction &write) {
    const auto isPassed = [&](const llvm::Instruction *barrier) { return dominators.dominates(barrier, &write); };
    // What waits for memory may stand for a write from outside the block.
    return (partOf(write).writes || partOf(write).waits) && (repeats || !llvm::all_of(barriers, isPassed)) &&
           leadsTo(write, [](const llvm::Instruction &later) {
             const Part part = partOf(later);
             return part.isBlockBarrier || (part.waits && llvm::isa<llvm::CallInst>(later));
           });
  });
}

} // namespace tilecheck::analysis::prover
