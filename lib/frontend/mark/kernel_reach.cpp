#include "kernel_reach.h"

#include "pointer_origin.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

constexpr unsigned kClusterAddressSpace = 7;

bool mentionsAny(StringRef text, std::initializer_list<StringRef> words) {
  return any_of(words, [&](StringRef word) { return text.contains(word); });
}

bool isSharedPointer(const Value *value) {
  const Type *type = value->getType();
  return type->isPointerTy() &&
         is_contained({kSharedAddressSpace, kClusterAddressSpace}, type->getPointerAddressSpace());
}

/// The text of inline PTX, or the name of the function.
StringRef spellingOf(const CallBase &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  return assembly ? assembly->getAsmString() : call.getCalledOperand()->getName();
}

/// Whether a call may do what is checked, apart from what a body of its callee does.
bool needsChecking(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (callee && !callee->isDeclaration()) return false;
  const StringRef spelling = spellingOf(call);
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    // Such an operand is text that is not in place yet, and a question mark stands for an operand that is not there.
    if (assembly->getConstraintString().contains('X') || spelling.contains('?')) return true;
  } else if (!callee || !(callee->isIntrinsic() || spelling.starts_with("__nv") || spelling == "vprintf")) {
    return true;
  }
  // With no shared variable in reach, only these can come by an address in shared memory.
  return mentionsAny(spelling, {"shared", "smem", "mapa", "matrix", "wgmma", "tcgen05"}) ||
         mentionsAny(spelling, {"bar", "shfl", "vote", "match", "redux", "trap", "call"});
}

} // namespace

ReachFinder::ReachFinder(Module &module) {
  for (Function &function : module)
    if (mayBeCalledThroughPointer(function)) pointedTo.push_back(&function);
}

ReachFinder::Summary ReachFinder::summarize(GlobalValue &global) const {
  Summary summary{.needsChecking = isSharedPointer(&global)};
  for (Value *operand : global.operands()) addReferences(operand, summary.references);
  auto *function = dyn_cast<Function>(&global);
  if (!function) return summary;
  for (Instruction &instruction : instructions(*function)) {
    for (Value *operand : instruction.operands()) {
      addReferences(operand, summary.references);
      summary.needsChecking |= isSharedPointer(operand);
    }
    const auto *call = dyn_cast<CallBase>(&instruction);
    if (!call || !needsChecking(*call)) continue;
    summary.needsChecking = true;
    summary.hasBarrier |= mentionsAny(spellingOf(*call), {"barrier", "bar."});
    for (Function *callee : pointedTo)
      if (call->isIndirectCall() && callee->getFunctionType() == call->getFunctionType())
        summary.references.insert(callee);
  }
  return summary;
}

KernelReach ReachFinder::reachOf(Function &kernel) {
  KernelReach reach;
  SetVector<GlobalValue *> globals;
  globals.insert(&kernel);
  for (size_t next = 0; next < globals.size(); ++next) {
    GlobalValue *global = globals[next];
    if (!summaries.contains(global)) summaries[global] = summarize(*global);
    const Summary &summary = summaries[global];
    globals.insert_range(summary.references);
    reach.hasBarrier |= summary.hasBarrier;
    reach.needsChecking |= summary.needsChecking;
    if (auto *variable = dyn_cast<GlobalVariable>(global)) reach.variables.push_back(variable);
  }
  return reach;
}

bool doesWork(Function &function) {
  const auto isLocal = [](Value *address) { return all_of(rootsOf(address), IsaPred<AllocaInst>); };
  return any_of(instructions(function), [&](Instruction &instruction) {
    if (auto *store = dyn_cast<StoreInst>(&instruction)) return !isLocal(store->getPointerOperand());
    if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) return !isLocal(fill->getRawDest());
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (!call) return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction);
    const StringRef spelling = spellingOf(*call);
    if (spelling.starts_with("tc.")) return spelling == "tc.copy";
    return call->mayWriteToMemory() &&
           !mentionsAny(spelling, {"vprintf", "__assertfail", "trap", "brkpt", "llvm.assume", "llvm.lifetime"});
  });
}

} // namespace tilecheck::frontend
