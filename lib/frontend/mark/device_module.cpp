#include "device_module.h"

#include "module_copy.h"
#include "pointer_origin.h"
#include "space_tests.h"
#include "tilecheck/core/error.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Pass.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

/// `void tc.copy(ptr to, ptr from, i32 bytes, i32 width)`: a copy that SROA must not split into scalars.
constexpr const char *kCopyFunction = "tc.copy";
constexpr unsigned kLargestVectorCopy = 64, kMaxInliningRounds = 3, kMaxPointerTargets = 16;

CallInst *callMarker(IRBuilder<> &builder, const char *name, Type *result, ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  Module &module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
}

std::vector<Instruction *> snapshot(Function &function) {
  std::vector<Instruction *> all;
  for (Instruction &instruction : instructions(function)) all.push_back(&instruction);
  return all;
}

StringRef constantString(Value *pointer) {
  const auto *variable = dyn_cast<GlobalVariable>(pointer->stripPointerCasts());
  if (!variable || !variable->hasInitializer()) return {};
  const auto *text = dyn_cast<ConstantDataArray>(variable->getInitializer());
  return text && text->isCString() ? text->getAsCString() : StringRef();
}

/// Hides each shared variable behind one call, so that no subscript of it is folded into a constant.
void markDeclarations(Function &function) {
  MapVector<Value *, std::vector<Instruction *>> casts;
  for (Instruction &instruction : instructions(function))
    if (isa<AddrSpaceCastInst>(instruction) && isSharedVariable(instruction.getOperand(0)))
      casts[instruction.getOperand(0)].push_back(&instruction);
  std::vector<std::pair<Instruction *, Value *>> replacements;
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (const auto &[variable, uses] : casts) {
    Value *generic = builder.CreateAddrSpaceCast(variable, builder.getPtrTy());
    Value *marker = callMarker(builder, kDeclarationFunction, builder.getPtrTy(), {generic});
    for (Instruction *cast : uses) replacements.emplace_back(cast, marker);
  }
  for (const auto &[cast, marker] : replacements) {
    cast->replaceAllUsesWith(marker);
    cast->eraseFromParent();
  }
}

void markStoresTo(Value &pointerVariable, uint32_t fact) {
  for (User *user : pointerVariable.users()) {
    auto *store = dyn_cast<StoreInst>(user);
    if (!store || store->getPointerOperand() != &pointerVariable) continue;
    IRBuilder<> builder(store);
    Value *value = store->getValueOperand();
    if (value->getType() == builder.getPtrTy())
      store->setOperand(0, callMarker(builder, kPointerFunction, value->getType(), {value, builder.getInt32(fact)}));
  }
}

/// Each element of an array of pointers is a variable of its own, named by its subscript where that is constant.
void markStoresToElements(Value &element, std::optional<int64_t> offset, uint32_t array, SourceFacts &facts) {
  if (any_of(element.users(), IsaPred<StoreInst>)) {
    SourceFacts::Variable variable = facts.variables[array];
    variable.name += "[" + (offset ? std::to_string(*offset / int64_t{sizeof(uint64_t)}) : "") + "]";
    markStoresTo(element, facts.variables.size());
    facts.variables.push_back(std::move(variable));
  }
  for (User *user : element.users()) {
    auto *step = dyn_cast<GetElementPtrInst>(user);
    if (!step) continue;
    APInt bytes(64, 0);
    const bool isConstant = offset && step->accumulateConstantOffset(step->getDataLayout(), bytes);
    markStoresToElements(*step, isConstant ? std::optional(*offset + bytes.getSExtValue()) : std::nullopt, array,
                         facts);
  }
}

void replaceAnnotation(IntrinsicInst &annotation, SourceFacts &facts) {
  Value *address = annotation.getArgOperand(0);
  StringRef text = constantString(annotation.getArgOperand(1));
  uint32_t fact = 0;
  if (text.consume_front(kAnnotationPrefix) && !text.getAsInteger(10, fact)) {
    IRBuilder<> builder(&annotation);
    switch (facts.variables[fact].kind) {
    case SourceFacts::Variable::Kind::LocalPointer: markStoresTo(*address, fact); break;
    case SourceFacts::Variable::Kind::LocalPointers: markStoresToElements(*address, 0, fact, facts); break;
    case SourceFacts::Variable::Kind::MemberPointer: markStoresTo(annotation, fact); break;
    case SourceFacts::Variable::Kind::MemberArray:
      if (address->getType() == builder.getPtrTy())
        address = callMarker(builder, kMemberFunction, address->getType(), {address, builder.getInt32(fact)});
      break;
    }
  }
  if (!annotation.getType()->isVoidTy()) annotation.replaceAllUsesWith(address);
  annotation.eraseFromParent();
}

/// The GPU moves a `float4` or a `char4` with one access, where SROA would make four.
void protectVectorCopy(MemCpyInst &copy) {
  const auto *length = dyn_cast<ConstantInt>(copy.getLength());
  if (!length || copy.getDestAddressSpace() != 0 || copy.getSourceAddressSpace() != 0) return;
  const uint64_t bytes = length->getZExtValue();
  const uint64_t width =
      std::min({copy.getDestAlign().valueOrOne().value(), copy.getSourceAlign().valueOrOne().value(), uint64_t{16}});
  if (bytes > kLargestVectorCopy || bytes % width != 0 || width < 4 || (width == 4 && bytes != 4)) return;
  IRBuilder<> builder(&copy);
  callMarker(builder, kCopyFunction, builder.getVoidTy(),
             {copy.getRawDest(), copy.getRawSource(), builder.getInt32(bytes), builder.getInt32(width)});
  copy.eraseFromParent();
}

void expandVectorCopy(CallInst &copy) {
  IRBuilder<> builder(&copy);
  const uint32_t bytes = constantArgument(copy, 2), width = constantArgument(copy, 3);
  Type *type =
      width == 4 ? builder.getInt32Ty() : static_cast<Type *>(FixedVectorType::get(builder.getInt32Ty(), width / 4));
  Value *to = copy.getArgOperand(0), *from = copy.getArgOperand(1);
  const auto at = [&](Value *base, uint32_t offset) {
    return offset == 0 ? base : builder.CreatePtrAdd(base, builder.getInt64(offset));
  };
  for (uint32_t offset = 0; offset < bytes; offset += width) {
    // The code generator narrows a load of which only a part is used, unless it is volatile.
    Value *value = builder.CreateAlignedLoad(type, at(from, offset), Align(width), isShared(from));
    builder.CreateAlignedStore(value, at(to, offset), Align(width));
  }
  copy.eraseFromParent();
}

void insertMarkers(Function &function, SourceFacts &facts) {
  markDeclarations(function);
  for (Instruction *instruction : snapshot(function)) {
    if (auto *copy = dyn_cast<MemCpyInst>(instruction)) {
      protectVectorCopy(*copy);
    } else if (auto *intrinsic = dyn_cast<IntrinsicInst>(instruction)) {
      const Intrinsic::ID id = intrinsic->getIntrinsicID();
      if (id == Intrinsic::var_annotation || id == Intrinsic::ptr_annotation) replaceAnnotation(*intrinsic, facts);
    } else if (const DILocation *location = instruction->getDebugLoc(); location && isa<BranchInst>(instruction)) {
      if (facts.returns.empty() ||
          !facts.returns.contains({pathOf(*location->getFile()), location->getLine(), location->getColumn()}))
        continue;
      IRBuilder<> builder(instruction);
      callMarker(builder, kReturnFunction, builder.getVoidTy(), {});
    }
  }
}

/// Markers keep the locals that they take out of registers, so each goes once it is known not to be about shared
/// memory.
bool dropNeedlessMarkers(Function &function) {
  bool changed = false;
  for (Instruction *instruction : snapshot(function)) {
    if (asCallOf(instruction, kPointerFunction) || asCallOf(instruction, kMemberFunction)) {
      if (mayBeShared(instruction->getOperand(0))) continue;
      dropMarker(*cast<CallInst>(instruction));
      changed = true;
    } else if (CallInst *copy = asCallOf(instruction, kCopyFunction)) {
      if (mayBeShared(copy->getArgOperand(0)) || mayBeShared(copy->getArgOperand(1))) continue;
      const Align width(constantArgument(*copy, 3));
      IRBuilder<>(copy).CreateMemCpy(copy->getArgOperand(0), width, copy->getArgOperand(1), width,
                                     constantArgument(*copy, 2));
      copy->eraseFromParent();
      changed = true;
    }
  }
  return changed;
}

/// A small struct that a function returns is put together and taken apart again.
bool forwardMembers(Function &function) {
  bool changed = false;
  for (Instruction *instruction : snapshot(function)) {
    auto *part = dyn_cast<ExtractValueInst>(instruction);
    Value *member = part ? FindInsertedValue(part->getAggregateOperand(), part->getIndices()) : nullptr;
    if (!member || member == part) continue;
    part->replaceAllUsesWith(member);
    part->eraseFromParent();
    changed = true;
  }
  if (!changed) return false;
  const std::vector<Instruction *> all = snapshot(function);
  for (Instruction *instruction : reverse(all))
    if (isa<InsertValueInst, ExtractValueInst>(instruction) && instruction->use_empty()) instruction->eraseFromParent();
  return true;
}

void promoteLocals(Function &function) {
  legacy::FunctionPassManager passes(function.getParent());
  passes.add(createSROAPass());
  dropNeedlessMarkers(function);
  do passes.run(function);
  while (forwardMembers(function) || dropNeedlessMarkers(function));
}

/// Removes the branches that inlining has decided or made.
void straighten(Function &function) {
  for (BasicBlock &block : function) ConstantFoldTerminator(&block);
  EliminateUnreachableBlocks(function);
  for (BasicBlock &block : make_early_inc_range(function)) MergeBlockIntoPredecessor(&block);
}

void answerReflection(Module &module, unsigned capability) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect) return;
  for (User *user : make_early_inc_range(reflect->users())) {
    auto *call = cast<CallInst>(user);
    const StringRef question = constantString(call->getArgOperand(0));
    const unsigned answer = question == "__CUDA_ARCH" ? 10 * capability : unsigned(question.starts_with("__CUDA_PREC"));
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

void linkLibdevice(Module &module, const toolchain::Path &path) {
  const auto isMissing = [](const Function &function) { return function.getName().starts_with("__nv_"); };
  if (none_of(module, isMissing)) return;
  SMDiagnostic problem;
  std::unique_ptr<Module> library = getLazyIRFileModule(path.string(), problem, module.getContext());
  if (!library) throw tilecheck::Error("cannot read '{}': {}", path.string(), problem.getMessage().str());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    throw tilecheck::Error("cannot link '{}'", path.string());
}

/// Writes each operand that nvcc's constraint "C" stood for into the instruction's text.
void insertTextOperands(CallInst &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  if (!assembly || !assembly->getConstraintString().contains('X')) return;
  std::string text = assembly->getAsmString().str();
  unsigned number = 0, argument = 0;
  for (const InlineAsm::ConstraintInfo &constraint : assembly->ParseConstraints()) {
    const std::string name = "$" + std::to_string(number++);
    if (!constraint.hasArg()) continue;
    Use &operand = call.getArgOperandUse(argument++);
    StringRef value;
    if (!is_contained(constraint.Codes, "X") || !operand->getType()->isPointerTy() ||
        !getConstantStringInfo(operand->stripPointerCasts(), value))
      continue;
    for (size_t at = text.size(); at != 0 && (at = text.rfind(name, at - 1)) != std::string::npos;)
      if (!isDigit(text[at + name.size()])) text.replace(at, name.size(), value);
    operand.set(Constant::getNullValue(operand->getType()));
  }
  call.setCalledOperand(
      InlineAsm::get(call.getFunctionType(), text, assembly->getConstraintString(), assembly->hasSideEffects()));
}

} // namespace

DeviceModule::DeviceModule() : context(std::make_unique<LLVMContext>()) { context->setDiscardValueNames(true); }
DeviceModule::~DeviceModule() = default;

void DeviceModule::prepare() {
  for (Function &function : *module)
    if (isWholeProgram && mayBeCalledThroughPointer(function)) pointedTo.push_back(&function);
  linkLibdevice(*module, libdevice);
  answerReflection(*module, capability);
  std::vector<Constant *> shared;
  for (GlobalVariable &variable : module->globals())
    if (isSharedVariable(&variable)) shared.push_back(&variable);
  convertUsersOfConstantsToInstructions(shared);
  isPrepared = true;
}

bool DeviceModule::inlineCalls(Function &function) {
  bool changed = false;
  for (Instruction *instruction : snapshot(function)) {
    auto *call = dyn_cast<CallInst>(instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee) continue;
    flatten(*callee);
    InlineFunctionInfo info;
    // A recursive call stays a call.
    changed |= flattened.contains(callee) && InlineFunction(*call, info, false, nullptr, false).isSuccess();
  }
  return changed;
}

// Callees go first, so that each is simplified once however often it is inlined.
void DeviceModule::flatten(Function &function) {
  if (function.isDeclaration() || !started.insert(&function).second) return;
  if (!isPrepared) prepare();
  insertMarkers(function, facts);
  // A call through a pointer may turn out direct once the pointer's variable is gone.
  for (unsigned round = 0; round < kMaxInliningRounds && (inlineCalls(function) || round == 0); ++round)
    promoteLocals(function);
  straighten(function);
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction)) insertTextOperands(*call);
  flattened.insert(&function);
}

// A trial cannot know a pointer that the host passes. It takes the last function that this can be.
void DeviceModule::resolveCallsThroughPointers(Function &function) {
  bool changed = false;
  for (Instruction *instruction : snapshot(function)) {
    auto *call = dyn_cast<CallInst>(instruction);
    if (!call || !call->isIndirectCall()) continue;
    std::vector<Function *> targets;
    copy_if(pointedTo, std::back_inserter(targets),
            [&](const Function *target) { return target->getFunctionType() == call->getFunctionType(); });
    if (targets.empty() || targets.size() > kMaxPointerTargets) continue;
    for (Function *target : drop_end(targets)) promoteCallWithIfThenElse(*call, target);
    promoteCall(*call, targets.back());
    changed = true;
  }
  if (!changed) return;
  inlineCalls(function);
  promoteLocals(function);
  straighten(function);
}

std::unique_ptr<Module> DeviceModule::extract(const SourceKernel &kernel) {
  Function *entry = module ? module->getFunction(kernel.symbol) : nullptr;
  if (!entry || entry->isDeclaration()) throw tilecheck::Error("Clang generated no code for it");

  SetVector<GlobalValue *> needed;
  needed.insert(entry);
  for (size_t next = 0; next < needed.size(); ++next) {
    GlobalValue *global = needed[next];
    for (Value *operand : global->operands()) addReferences(operand, needed);
    auto *function = dyn_cast<Function>(global);
    if (!function) continue;
    flatten(*function);
    resolveCallsThroughPointers(*function);
    foldSpaceTests(*function);
    // A grid that the device launches is no part of this kernel, and neither are its arrays.
    for (Instruction &instruction : instructions(*function))
      if (auto *call = dyn_cast<CallInst>(&instruction);
          call && call->getCalledOperand()->getName().starts_with("__cudaCDP2"))
        for (Use &argument : call->args())
          if (isa<Function>(argument->stripPointerCasts())) argument.set(Constant::getNullValue(argument->getType()));
    for (Instruction &instruction : instructions(*function))
      for (Value *operand : instruction.operands()) addReferences(operand, needed);
  }

  std::unique_ptr<Module> own = copyOf(*module, needed);
  for (Function &function : *own) {
    const std::vector<CallInst *> vectorCopies = callsOf(function, kCopyFunction);
    for (CallInst *copy : vectorCopies) expandVectorCopy(*copy);
    if (!vectorCopies.empty()) promoteLocals(function);
  }
  return own;
}

std::string normalPath(const toolchain::Path &path) { return std::filesystem::absolute(path).lexically_normal(); }

std::string pathOf(const DIFile &file) {
  return normalPath(toolchain::Path(file.getDirectory().str()) / file.getFilename().str());
}

} // namespace tilecheck::frontend
