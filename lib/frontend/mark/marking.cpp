#include "constant_arguments.h"
#include "narrow_offsets.h"
#include "pointer_origin.h"
#include "tile_copies.h"
#include "tilecheck/core/names.h"
#include "tilecheck/frontend/neighbours.h"
#include "undefined_functions.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

bool isView(Value *value) { return asCallOf(value, kViewFunction) != nullptr; }
bool isMember(Value *value) { return asCallOf(value, kMemberFunction) != nullptr; }

/// Whether an address, or an integer made from one, comes from a view.
bool comesFromView(Value *address) {
  SmallVector<Value *> pending{address};
  SmallPtrSet<Value *, 8> seen;
  while (!pending.empty()) {
    for (Value *root : rootsOf(pending.pop_back_val(), isView)) {
      if (isView(root)) return true;
      if (auto *sum = dyn_cast<BinaryOperator>(root); sum && seen.insert(root).second)
        append_range(pending, sum->operands());
    }
  }
  return false;
}

/// Looks through casts, members and the decay of arrays, up to a view.
Value *withoutDecay(Value *address) {
  while (!isView(address)) {
    const auto *offset = dyn_cast<GEPOperator>(address);
    Value *same = offset && offset->getNumIndices() > 1 && offset->hasAllZeroIndices() ? offset->getOperand(0)
                                                                                       : sameAddress(address);
    if (!same) break;
    address = same;
  }
  return address;
}

bool differsByThread(const Instruction &instruction) {
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return true;
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (!call) return false;
  if (!call->getCalledFunction()) return true;
  const StringRef name = call->getCalledFunction()->getName();
  return name.contains(".tid.") || name.contains(".lane") || name.contains(".warpid") || name.contains(".shfl.");
}

unsigned arrayRank(Type *type) { return type->isArrayTy() ? 1 + arrayRank(type->getArrayElementType()) : 0; }

LoadKind loadKindOf(const Type &type) {
  if (type.isPointerTy()) return LoadKind::Pointer;
  if (type.isDoubleTy()) return LoadKind::Double;
  return type.isFloatTy() ? LoadKind::Float : LoadKind::Integer;
}

/// The operand through which a load, store or atomic reaches memory.
Use *addressOperand(Instruction &instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(1);
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) ? &instruction.getOperandUse(0) : nullptr;
}

/// Turns the provisional markers of one function into those of a MarkedKernel, and adds the rest.
class FunctionMarker {
public:
  FunctionMarker(Function &function, const SourceFacts &facts, MarkedKernel &kernel, bool marksOffsets)
      : function(function),
        facts(facts),
        kernel(kernel),
        marksOffsets(marksOffsets),
        dominators(function),
        loops(dominators) {}

  void run() {
    markDeclarations();
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      for (Instruction &instruction : make_early_inc_range(*block))
        if (CallInst *pointer = asCallOf(&instruction, kPointerFunction)) markPointer(*pointer);
    for (StoreInst *store : findTileCopies(function, dominators, loops)) addMarker(*store, {Marker::Kind::TileCopy});
    for (CallInst *call : callsOf(function, kReturnFunction)) {
      addMarker(*call, {Marker::Kind::Return});
      call->eraseFromParent();
    }
    for (CallInst *call : callsOf(function, kOverrunFunction)) {
      addMarker(*call, {.kind = Marker::Kind::Overrun, .extent = 1}, call->getArgOperand(0));
      call->eraseFromParent();
    }
    for (CallInst *subscript : callsOf(function, kSubscriptFunction)) markForeignSubscript(*subscript);
    std::vector<Instruction *> original;
    for (Instruction &instruction : instructions(function)) original.push_back(&instruction);
    for (Instruction *instruction : original) markAccess(*instruction);
    for (CallInst *member : callsOf(function, kMemberFunction)) dropMarker(*member);
    numberLocations();
  }

private:
  uint32_t chainOf(const DILocation *location) {
    const auto [entry, isNew] = chainIndices.try_emplace(location, kernel.chains.size());
    if (!isNew) return entry->second;
    CallChain &chain = kernel.chains.emplace_back();
    kernel.loadKinds.emplace_back();
    for (const DILocation *frame = location; frame; frame = frame->getInlinedAt()) {
      if (frame->getLine() == 0) continue;
      const auto [file, isNewFile] = paths.try_emplace(frame->getFile());
      if (isNewFile) file->second = pathOf(*frame->getFile());
      chain.push_back({file->second, frame->getLine(), frame->getColumn()});
    }
    return entry->second;
  }

  /// PTX keeps no inlining, so each line number becomes the number of a whole chain.
  void numberLocations() {
    DISubprogram *scope = function.getSubprogram();
    DebugLoc current;
    for (Instruction &instruction : instructions(function)) {
      if (const DILocation *location = instruction.getDebugLoc(); location && scope)
        current = DILocation::get(function.getContext(), chainOf(location) + 1, 0, scope);
      instruction.setDebugLoc(current);
      if (MDNode *hints = instruction.getMetadata(LLVMContext::MD_loop);
          hints && findOptionMDForLoopID(hints, "llvm.loop.unroll.disable"))
        instruction.setMetadata(kRolledLoop, MDNode::get(function.getContext(), {}));
      instruction.setMetadata(LLVMContext::MD_loop, nullptr);
    }
  }

  Value *callView(IRBuilder<> &builder, Value *from, uint32_t view) {
    const FunctionCallee callee =
        kernel.module->getOrInsertFunction(kViewFunction, builder.getPtrTy(), builder.getPtrTy(), builder.getInt32Ty());
    return builder.CreateCall(callee, {from, builder.getInt32(view)});
  }

  void addMarker(Instruction &before, Marker marker, Value *value = nullptr) {
    IRBuilder<> builder(&before);
    marker.chain = chainOf(before.getDebugLoc());
    const FunctionCallee callee = kernel.module->getOrInsertFunction(kMarkFunction, builder.getVoidTy(),
                                                                     builder.getInt32Ty(), builder.getInt64Ty());
    value = value ? builder.CreateSExtOrTrunc(value, builder.getInt64Ty()) : builder.getInt64(0);
    builder.CreateCall(callee, {builder.getInt32(kernel.markers.size()), value});
    kernel.markers.push_back(std::move(marker));
  }

  void markDeclarations() {
    std::map<uint32_t, Value *> views;
    for (CallInst *call : callsOf(function, kDeclarationFunction)) {
      Value *variable = call->getArgOperand(0)->stripPointerCasts();
      const auto array = std::ranges::find(kernel.arrays, variable->getName().str(), &SharedArray::symbol);
      const uint32_t index = array - kernel.arrays.begin();
      if (!views.contains(index)) {
        IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
        views[index] = callView(builder, builder.CreateAddrSpaceCast(variable, builder.getPtrTy()), index);
      }
      call->replaceAllUsesWith(views[index]);
      call->eraseFromParent();
    }
  }

  bool variesByThreadOrTrip(Value *address) const {
    SmallVector<Value *> pending{address};
    SmallPtrSet<Value *, 16> seen;
    while (!pending.empty()) {
      auto *instruction = dyn_cast<Instruction>(pending.pop_back_val());
      if (!instruction || isView(instruction) || !seen.insert(instruction).second) continue;
      if (differsByThread(*instruction)) return true;
      if (isa<PHINode>(instruction) && loops.isLoopHeader(instruction->getParent())) return true;
      append_range(pending, instruction->operands());
    }
    return false;
  }

  /// A member is named with the object whose declaration the chain passes through. A library's member, as in a span,
  /// has
  /// that object's name or none.
  std::string nameOf(const SourceFacts::Variable &variable, const CallChain &chain) const {
    if (variable.kind != SourceFacts::Variable::Kind::MemberPointer) return variable.name;
    for (const Place &frame : reverse(chain))
      for (const SourceFacts::Object &object : facts.objects)
        if (object.begin <= frame && frame <= object.end)
          return variable.isInLibrary ? object.name : object.name + "." + variable.name;
    return variable.isInLibrary ? "" : variable.name;
  }

  void markPointer(CallInst &call) {
    Value *value = call.getArgOperand(0), *source = withoutDecay(value);
    if (isa<PHINode, SelectInst>(source) || !comesFromView(value) || variesByThreadOrTrip(value))
      return dropMarker(call);
    const SourceFacts::Variable &variable = facts.variables[constantArgument(call, 1)];
    const CallChain chain = kernel.chains[chainOf(call.getDebugLoc())];
    View view{nameOf(variable, chain), chain, variable.element, variable.extents};

    if (view.name.empty()) return dropMarker(call);
    if (isView(source)) {
      View &original = kernel.views[constantArgument(*cast<CallInst>(source), 1)];
      if (!original.array && original.element.name == view.element.name) {
        // A copy. Users know an allocator's result by the name that its caller gives it.
        const bool isMember = original.name.find('.') != std::string::npos;
        if (view.chain.size() < original.chain.size() + unsigned(isMember)) original = std::move(view);
        return dropMarker(call);
      }
    }
    IRBuilder<> builder(&call);
    call.replaceAllUsesWith(callView(builder, value, kernel.views.size()));
    call.eraseFromParent();
    kernel.views.push_back(std::move(view));
  }

  struct Subscript {
    Marker marker;
    Value *index;
  };

  void addSubscripts(GEPOperator &offset, std::vector<Subscript> &subscripts) const {
    Type *type = offset.getSourceElementType();
    for (Value *index : drop_begin(offset.indices())) {
      Type *element = GetElementPtrInst::getTypeAtIndex(type, index);
      const uint64_t extent = type->isArrayTy() ? type->getArrayNumElements() : 0;
      const auto *constant = dyn_cast<ConstantInt>(index);
      if (extent > 0 && !(constant && constant->getValue().ult(extent)))
        subscripts.push_back({{.kind = Marker::Kind::Index,
                               .extent = extent,
                               .stride = function.getDataLayout().getTypeAllocSize(element),
                               .innerDimensions = arrayRank(element)},
                              index});
      type = element;
    }
  }

  /// Marks the subscripts that lead to `address`. Arithmetic on a pointer ends the search: it may undo them, or walk
  /// the whole array. True if they start at a member.
  bool markSubscripts(Instruction &access, Value *address) {
    // A dynamic buffer may be cast to a struct that ends in a flexible `T data[1]`.
    const bool mayBeFlexible = any_of(rootsOf(address), [](const Value *root) {
      return !isSharedVariable(root) || cast<GlobalVariable>(root)->isDeclaration();
    });
    std::vector<Subscript> subscripts;
    size_t named = 0;
    bool startsAtMember = false;
    while (address) {
      if (auto *offset = dyn_cast<GEPOperator>(address)) {
        addSubscripts(*offset, subscripts);
        const auto *first = dyn_cast<ConstantInt>(offset->getOperand(1));
        address = first && first->isZero() ? offset->getPointerOperand() : nullptr;
        continue;
      }
      if (CallInst *member = asCallOf(address, kMemberFunction)) {
        const SourceFacts::Variable &variable = facts.variables[constantArgument(*member, 1)];
        for (; named < subscripts.size(); ++named) {
          subscripts[named].marker.member = variable.name;
          subscripts[named].marker.rank = variable.extents.size();
        }
        startsAtMember = true;
      }
      address = sameAddress(address);
    }
    for (Subscript &subscript : reverse(subscripts))
      if (subscript.marker.extent > 1 || !mayBeFlexible)
        addMarker(access, std::move(subscript.marker), subscript.index);
    return startsAtMember;
  }

  void markForeignSubscript(CallInst &call) {
    const auto *extent = dyn_cast<ConstantInt>(call.getArgOperand(2));
    if (extent && comesFromView(call.getArgOperand(0)))
      addMarker(
          call,
          {.kind = Marker::Kind::Index, .extent = extent->getZExtValue(), .innerDimensions = constantArgument(call, 3)},
          call.getArgOperand(1));
    call.eraseFromParent();
  }

  void markMember(Instruction &access, Value *address) {
    const auto roots = rootsOf(address, isMember);
    if (roots.size() != 1 || !isMember(roots.front()) || address->getType() != roots.front()->getType()) return;
    auto *member = cast<CallInst>(roots.front());
    if (!dominators.dominates(member, &access)) return;
    const SourceFacts::Variable &variable = facts.variables[constantArgument(*member, 1)];
    // libcu++ steps from one member to the next on purpose.
    if (variable.isInLibrary) return;
    IRBuilder<> builder(&access);
    addMarker(access,
              {.kind = Marker::Kind::Member,
               .extent = variable.bytes,
               .stride = variable.element.bytes,
               .member = variable.name},
              builder.CreatePtrDiff(builder.getInt8Ty(), address, member));
  }

  void markBounds(Instruction &access, Value *address) {
    if (comesFromView(address) && !markSubscripts(access, address)) markMember(access, address);
  }

  void markOffsets(Instruction &access, Value *address) {
    if (!marksOffsets || comesFromView(address) || all_of(rootsOf(address), IsaPred<AllocaInst>)) return;
    for (CastInst *extension : narrowOffsetsOf(address, dominators)) {
      Instruction *&marked = markedOffsets[extension];
      if (marked && dominators.dominates(marked, &access)) continue;
      marked = &access;
      addMarker(access, {.kind = Marker::Kind::Offset, .isSigned = isa<SExtInst>(extension)},
                computeWide(*extension, access));
      if (const DebugLoc &arithmetic = cast<Instruction>(extension->getOperand(0))->getDebugLoc())
        access.getPrevNode()->setDebugLoc(arithmetic);
    }
  }

  void markAccess(Instruction &instruction) {
    if (auto *call = dyn_cast<CallInst>(&instruction)) {
      const Function *callee = call->getCalledFunction();
      if (call->isInlineAsm() || (callee && callee->isIntrinsic() && call->mayReadOrWriteMemory()))
        for (Value *argument : call->args()) markBounds(instruction, argument);
    } else if (Use *address = addressOperand(instruction)) {
      if (isa<LoadInst>(instruction)) {
        const uint32_t chain = chainOf(instruction.getDebugLoc());
        kernel.loadKinds[chain] = loadKindOf(*instruction.getType()->getScalarType());
      }
      markOffsets(instruction, address->get());
      markBounds(instruction, address->get());
      if (!isShared(address->get())) return;
      IRBuilder<> builder(&instruction);
      address->set(builder.CreateAddrSpaceCast(address->get(), builder.getPtrTy(kSharedAddressSpace)));
    }
  }

  Function &function;
  const SourceFacts &facts;
  MarkedKernel &kernel;
  const bool marksOffsets;
  DenseMap<CastInst *, Instruction *> markedOffsets;
  DominatorTree dominators;
  LoopInfo loops;
  DenseMap<const DILocation *, uint32_t> chainIndices;
  DenseMap<const DIFile *, std::string> paths;
};

/// The declarations that are left in the code, each with its view.
void listArrays(const SourceKernel &source, const SourceFacts &facts, MarkedKernel &kernel) {
  std::vector<SharedArray> described = source.arrays;
  append_range(described, facts.linkedArrays);
  for (GlobalVariable &variable : kernel.module->globals()) {
    if (!isSharedVariable(&variable)) continue;
    const auto known = std::ranges::find(described, variable.getName().str(), &SharedArray::symbol);
    const uint64_t bytes = kernel.module->getDataLayout().getTypeAllocSize(variable.getValueType());
    const SharedArray array = known != described.end() ? *known
                                                       : SharedArray{.name = sourceName(variable.getName()),
                                                                     .symbol = variable.getName().str(),
                                                                     .place = source.place,
                                                                     .bytes = variable.isDeclaration() ? 0 : bytes,
                                                                     .isDynamic = variable.isDeclaration()};
    kernel.views.push_back({array.name, {array.place}, array.element, array.extents, uint32_t(kernel.arrays.size())});
    kernel.arrays.push_back(array);
  }
}

void mergeDynamicArrays(MarkedKernel &kernel) {
  Module &module = *kernel.module;
  GlobalVariable *merged = nullptr;
  for (const SharedArray &array : kernel.arrays) {
    if (!array.isDynamic) continue;
    if (!merged)
      merged = new GlobalVariable(module, ArrayType::get(Type::getInt8Ty(module.getContext()), 0), false,
                                  GlobalValue::ExternalLinkage, nullptr, kDynamicSymbol, nullptr,
                                  GlobalValue::NotThreadLocal, kSharedAddressSpace);
    merged->setAlignment(std::max({merged->getAlign().valueOrOne(), Align(array.alignment), Align(16)}));
    GlobalVariable *variable = module.getNamedGlobal(array.symbol);
    variable->replaceAllUsesWith(merged);
    variable->eraseFromParent();
  }
}

void noteIndicesRead(MarkedKernel &kernel) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto reads = [&](const std::string &name) {
      const Function *intrinsic = kernel.module->getFunction("llvm.nvvm.read.ptx.sreg." + name + "xyz"[axis]);
      return intrinsic && !intrinsic->use_empty();
    };
    kernel.readsThreadIndex[axis] = reads("tid.");
    kernel.readsBlockIndex[axis] = reads("ctaid.");
  }
}

} // namespace

MarkedKernel TranslationUnit::mark(const SourceKernel &source) const {
  if (markWithoutIr) return markWithoutIr(source);
  MarkedKernel kernel{.module = device->extract(source), .ptxSymbol = source.symbol};
  kernel.function = kernel.module->getFunction(source.symbol);
  if (const auto site = std::ranges::find(launches, source.symbol, &LaunchSite::kernelSymbol); site != launches.end())
    kernel.function = passConstants(*kernel.function, site->arguments);
  const size_t ownVariables = kernel.module->global_size();
  kernel.undefinedFunctions = standInForUndefined(*kernel.module);
  for (const GlobalVariable &variable : drop_begin(kernel.module->globals(), ownVariables))
    kernel.standInSymbols.push_back(variable.getName().str());
  listArrays(source, device->facts, kernel);
  // Only a launch can show that an offset gets too large.
  const bool isLaunched =
      any_of(launches, [&](const LaunchSite &site) { return site.isVisible && site.kernelSymbol == source.symbol; });
  for (Function &function : *kernel.module)
    if (!function.isDeclaration()) FunctionMarker(function, device->facts, kernel, isLaunched).run();
  mergeDynamicArrays(kernel);
  noteIndicesRead(kernel);
  for (const GlobalVariable &variable : kernel.module->globals())
    (variable.isConstant() && variable.hasDefinitiveInitializer() ? kernel.constantSymbols : kernel.variableSymbols)
        .push_back(variable.getName().str());
  return kernel;
}

} // namespace tilecheck::frontend
