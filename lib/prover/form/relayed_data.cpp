// A datum that one thread takes on each trip, such as the next tile of a queue, and hands to others in shared memory.
//
// Let every test of it be one comparison with a value of the launch, and `count` the first trip whose datum fails that.
// Up to there, each test says no more than `trip < count`. What is guessed here is checked by the trials: the thread
// takes no datum after that trip, and each load gets what was stored on the trip with its own number. For that the
// stores put a tag in the datum's place. The tags depend on `count`, so the kernel cannot make one up, and
// `areRelaysSealed` shows that it cannot copy or patch one and that the thread is alone.
#include "inline_ptx.h"
#include "kernel_edits.h"
#include "preparation.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

namespace tilecheck::analysis::prover {
namespace {

using llvm::dyn_cast;

constexpr unsigned kSharedAddressSpace = 3;
constexpr uint64_t kTagSpacing = 0x9e3779b97f4a7c15;

/// A comparison with the datum on its left.
struct Test {
  llvm::CmpInst::Predicate predicate;
  const llvm::Value *bound;
};

std::optional<Test> testOf(const llvm::Use &datum) {
  const auto *comparison = dyn_cast<llvm::ICmpInst>(datum.getUser());
  if (!comparison || !isOfLaunch(*comparison->getOperand(1 - datum.getOperandNo()))) return std::nullopt;
  return Test{datum.getOperandNo() == 0 ? comparison->getPredicate() : comparison->getSwappedPredicate(),
              comparison->getOperand(1 - datum.getOperandNo())};
}

/// The array or the member that an address lies in, whatever its subscripts.
std::pair<const llvm::Value *, int64_t> memberOf(const llvm::Instruction &access) {
  const llvm::Value *address = getLoadStorePointerOperand(&access);
  for (int64_t offset = 0;;) {
    const auto *call = dyn_cast<llvm::CallInst>(address);
    if (const auto *step = dyn_cast<llvm::GEPOperator>(address)) {
      llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> scaled;
      llvm::APInt fixed(access.getDataLayout().getIndexTypeSizeInBits(step->getType()), 0);
      if (step->collectOffset(access.getDataLayout(), fixed.getBitWidth(), scaled, fixed))
        offset += fixed.getSExtValue();
    } else if (!llvm::isa<llvm::AddrSpaceCastOperator>(address) && (!call || call->arg_empty())) {
      return {address, offset};
    }
    address = llvm::cast<llvm::User>(address)->getOperand(0);
  }
}

/// Whether it can copy or change a tag in a way that `areRelaysSealed` does not see.
bool movesSharedDataUnseen(const llvm::Instruction &instruction) {
  const auto *call = dyn_cast<llvm::CallInst>(&instruction);
  const auto *assembly = call ? dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
  return assembly && llvm::any_of(effectsOf(assembly->getAsmString()), [](const PtxEffect &effect) {
           const llvm::StringRef name = effect.mnemonic, opcode = name.split('.').first;
           return effect.kind == PtxEffect::Kind::Simulated &&
                  (opcode == "cp" ? name.contains(".bulk") && name.contains(".shared") && !name.contains(".global")
                                  : opcode == "ld" || opcode == "st" || opcode == "atom" || opcode == "red");
         });
}

class Relay {
public:
  explicit Relay(llvm::Function &kernel) : kernel(kernel), dominators(kernel), loops(dominators) {}

  bool find() {
    return llvm::any_of(llvm::instructions(kernel), [&](llvm::Instruction &one) {
      return llvm::isa<llvm::StoreInst>(one) && isCandidate(one) && findFor(llvm::cast<llvm::StoreInst>(one));
    });
  }

  void replace(llvm::Value &count) {
    llvm::IRBuilder<> builder(datum->getContext());
    const auto tagOf = [&](llvm::Value *trip) {
      llvm::Value *spread =
          builder.CreateMul(builder.CreateZExt(&count, builder.getInt64Ty()), builder.getInt64(kTagSpacing));
      llvm::Value *first = builder.CreateAdd(spread, builder.getInt64(kTagSpacing));
      return builder.CreateTrunc(builder.CreateAdd(first, builder.CreateZExt(trip, builder.getInt64Ty())),
                                 datum->getType());
    };
    llvm::Value *trip = replaceTests(*datum, count, builder);
    trapIf(builder, builder.CreateICmpUGT(trip, &count), kChecksPost);
    store->setOperand(0, tagOf(trip));
    flag(*store, kRelays);
    for (llvm::Instruction *load : loads) {
      trip = replaceTests(*load, count, builder);
      // Its other users get the trip, in a form that tells the prover nothing.
      llvm::Value *untagged = builder.CreateSub(load, tagOf(builder.getInt32(0)));
      load->replaceUsesWithIf(untagged, [&](const llvm::Use &use) { return use.getUser() != untagged; });
      trapIf(builder, builder.CreateICmpNE(load, tagOf(trip)), kChecksTake);
      flag(*load, kRelays);
    }
  }

private:
  /// The loop that holds it, if that is in no other.
  llvm::Loop *loopOf(const llvm::Instruction &instruction) const {
    llvm::Loop *loop = loops.getLoopFor(instruction.getParent());
    return loop && loop->isOutermost() ? loop : nullptr;
  }

  bool isCandidate(const llvm::Instruction &access) const {
    const llvm::Type *type = getLoadStoreType(&access);
    return getLoadStoreAddressSpace(&access) == kSharedAddressSpace && !access.isAtomic() && loopOf(access) &&
           (type->isIntegerTy(32) || type->isIntegerTy(64));
  }

  bool findFor(llvm::StoreInst &candidate) {
    store = &candidate;
    datum = dyn_cast<llvm::Instruction>(store->getValueOperand());
    if (!datum || loopOf(*datum) != loopOf(*store)) return false;
    loads.clear();
    for (llvm::Instruction &load : llvm::instructions(kernel))
      if (llvm::isa<llvm::LoadInst>(load) && &load != datum && isCandidate(load) &&
          load.getType() == datum->getType() && memberOf(load) == memberOf(*store))
        loads.push_back(&load);
    return !loads.empty() &&
           (findTest(*datum) || llvm::any_of(loads, [&](const auto *load) { return findTest(*load); }));
  }

  /// Takes a test that ends the value's loop, in the sense that keeps it going.
  bool findTest(const llvm::Instruction &value) {
    for (const llvm::Use &use : value.uses()) {
      const std::optional<Test> test = testOf(use);
      if (!test) continue;
      const llvm::Value *outcome = use.getUser();
      // As `&&` leaves it.
      if (outcome->hasOneUser() && llvm::isa<llvm::PHINode>(outcome->user_back())) outcome = outcome->user_back();
      for (const llvm::User *user : outcome->users()) {
        const auto *branch = dyn_cast<llvm::BranchInst>(user);
        if (!branch) continue;
        const bool staysIfTrue = loopOf(value)->contains(branch->getSuccessor(0));
        if (staysIfTrue == loopOf(value)->contains(branch->getSuccessor(1))) continue;
        stays = {staysIfTrue ? test->predicate : llvm::CmpInst::getInversePredicate(test->predicate), test->bound};
        return true;
      }
    }
    return false;
  }

  /// Returns the value's trip, and leaves the builder after the value.
  llvm::Value *replaceTests(llvm::Instruction &value, llvm::Value &count, llvm::IRBuilder<> &builder) {
    llvm::Value *trip = countTrips(*loopOf(value));
    builder.SetInsertPoint(value.getInsertionPointAfterDef().value());
    llvm::Value *goesOn = builder.CreateICmpULT(trip, &count), *ends = builder.CreateNot(goesOn);
    for (const llvm::Use &use : value.uses()) {
      const std::optional<Test> test = testOf(use);
      if (!test || !areComputedAlike(*test->bound, *stays.bound)) continue;
      if (test->predicate == stays.predicate) use.getUser()->replaceAllUsesWith(goesOn);
      if (test->predicate == llvm::CmpInst::getInversePredicate(stays.predicate))
        use.getUser()->replaceAllUsesWith(ends);
    }
    return trip;
  }

  static void flag(llvm::Instruction &instruction, const char *kind) {
    instruction.setMetadata(kind, llvm::MDNode::get(instruction.getContext(), {}));
  }

  static void trapIf(llvm::IRBuilder<> &builder, llvm::Value *fails, const char *kind) {
    llvm::FunctionType *type = llvm::FunctionType::get(builder.getVoidTy(), {builder.getInt32Ty()}, false);
    llvm::InlineAsm *check = llvm::InlineAsm::get(type, "{ .reg .pred p; setp.ne.u32 p, $0, 0; @p trap; }", "r", true);
    flag(*builder.CreateCall(check, builder.CreateZExt(fails, builder.getInt32Ty())), kind);
  }

  llvm::Function &kernel;
  const llvm::DominatorTree dominators;
  const llvm::LoopInfo loops;
  llvm::Instruction *datum = nullptr;
  llvm::StoreInst *store = nullptr;
  std::vector<llvm::Instruction *> loads;
  Test stays{};
};

} // namespace

bool countRelayedData(llvm::Function &kernel, llvm::Value &count) {
  Relay relay(kernel);
  if (llvm::any_of(llvm::instructions(kernel), movesSharedDataUnseen) || !relay.find()) return false;
  relay.replace(count);
  return true;
}

} // namespace tilecheck::analysis::prover
