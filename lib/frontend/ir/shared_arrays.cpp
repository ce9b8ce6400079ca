#include "shared_arrays.h"

#include "pointer_origin.h"
#include "source_names.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/core/names.h"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/NoFolder.h>
#include <llvm/IR/ReplaceConstant.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

/// `ptr tc.use(ptr array)`.
constexpr const char *kUseFunction = "tc.use";

/// Null only for code with no line.
const DILocation *userFrameOf(const DILocation *location, const std::vector<std::string> &libraryFolders) {
  const DILocation *found = nullptr;
  for (const DILocation *frame = location; frame; frame = frame->getInlinedAt()) {
    if (frame->getLine() == 0) continue;
    found = frame;
    if (!isLibraryFile(pathOf(*frame->getFile()), libraryFolders)) break;
  }
  return found;
}

Place placeOf(const DILocation *frame) {
  return frame ? Place{pathOf(*frame->getFile()), frame->getLine(), frame->getColumn()} : Place();
}

GlobalVariable &variableOf(CallInst &use) { return *cast<GlobalVariable>(rootsOf(use.getArgOperand(0)).front()); }

bool isDynamic(const GlobalVariable &variable) {
  return variable.isDeclaration() || variable.getDataLayout().getTypeAllocSize(variable.getValueType()) == 0;
}

using Places = std::map<CallInst *, Place>;

/// Julia folds an array's constant address into each access, so only the source can tell which array that is through.
/// A statement counts if it has just as many subscripts as accesses, and they are then paired in order.
void pairWithSubscripts(Function &kernel, const std::vector<std::string> &libraryFolders, SourceNames &names,
                        Places &places) {
  MapVector<const DILocation *, std::array<std::vector<CallInst *>, 2>> statements;
  for (Instruction &instruction : instructions(kernel)) {
    Value *address = addressOf(instruction);
    CallInst *use = address ? useBehind(address) : nullptr;
    const DILocation *frame = use ? userFrameOf(instruction.getDebugLoc(), libraryFolders) : nullptr;
    if (!frame || !frame->getFilename().ends_with(".jl")) continue;
    if (!isa<StoreInst>(instruction)) statements[frame][0].push_back(use);
    if (!isa<LoadInst>(instruction)) statements[frame][1].push_back(use);
  }
  for (const auto &[frame, uses] : statements) {
    const auto [reads, writes] = names.subscriptsAt(placeOf(frame), frame->getScope()->getSubprogram()->getLine());
    if (reads.size() != uses[0].size() || writes.size() != uses[1].size()) continue;
    for (const auto &[use, declaration] :
         zip(concat<CallInst *const>(uses[0], uses[1]), concat<const Place>(reads, writes)))
      if (names.declaredAt(places[use]).empty()) places[use] = declaration;
  }
}

ElementType describeElement(Type *type, const DataLayout &layout) {
  const uint64_t bytes = layout.getTypeAllocSize(type);
  const bool isNumber = type->isFloatingPointTy() || (type->isIntegerTy() && bytes > 1);
  const std::string name = isNumber ? fmt::format("{}{}", type->isIntegerTy() ? "int" : "float", 8 * bytes) : "";
  return {.name = isNumber     ? name
                  : bytes == 1 ? "byte"
                               : "struct",
          .bytes = bytes,
          .scalar = name,
          .isRaw = bytes == 1};
}

/// Where an array is declared as bytes, the first access through it tells what it holds.
Type *elementBehind(Value &address, SmallPtrSetImpl<Value *> &seen) {
  for (User *user : address.users()) {
    if (getLoadStorePointerOperand(user) == &address) return getLoadStoreType(user);
    if (user->getType()->isPointerTy() && seen.insert(user).second)
      if (Type *type = elementBehind(*user, seen)) return type;
  }
  return nullptr;
}

SharedArray describe(GlobalVariable &variable, CallInst &use, std::string name, Place place) {
  const DataLayout &layout = variable.getDataLayout();
  SharedArray array{.name = std::move(name), .symbol = variable.getName().str(), .place = std::move(place)};
  Type *element = variable.getValueType();
  array.bytes = layout.getTypeAllocSize(element);
  array.isDynamic = isDynamic(variable);
  array.alignment = variable.getAlign().valueOrOne().value();
  for (; element->isArrayTy(); element = element->getArrayElementType())
    array.extents.push_back(element->getArrayNumElements());
  SmallPtrSet<Value *, 16> seen;
  if (Type *accessed = element->isIntegerTy(8) && array.extents.size() == 1 ? elementBehind(use, seen) : nullptr) {
    element = accessed;
    array.extents[0] /= std::max<uint64_t>(layout.getTypeAllocSize(element), 1);
  }
  array.element = describeElement(element, layout);
  return array;
}

/// A flat array takes the shape that its subscripts have.
void adoptShape(Function &kernel, SharedArray &array) {
  std::map<uint64_t, uint64_t, std::greater<>> extents;
  for (CallInst *subscript : callsOf(kernel, kSubscriptFunction)) {
    const auto roots = rootsOf(subscript->getArgOperand(0));
    const auto *extent = dyn_cast<ConstantInt>(subscript->getArgOperand(2));
    if (extent && roots.size() == 1 && roots[0]->getName() == array.symbol)
      extents.try_emplace(constantArgument(*subscript, 3), extent->getZExtValue());
  }
  uint64_t bytes = array.element.bytes;
  for (const auto &[inner, extent] : extents) bytes *= extent;
  if (extents.empty() || bytes != array.bytes) return;
  array.extents.clear();
  for (const auto &[inner, extent] : extents) array.extents.push_back(extent);
}

} // namespace

void markUses(Module &module) {
  std::vector<Constant *> shared;
  for (GlobalVariable &variable : module.globals())
    if (isSharedVariable(&variable)) shared.push_back(&variable);
  convertUsersOfConstantsToInstructions(shared);
  PointerType *generic = PointerType::getUnqual(module.getContext());
  const FunctionCallee marker = module.getOrInsertFunction(kUseFunction, generic, generic);
  for (Constant *variable : shared) {
    SetVector<Instruction *> users;
    for (User *user : variable->users())
      if (auto *instruction = dyn_cast<Instruction>(user)) users.insert(instruction);
    for (Instruction *user : users) {
      BasicBlock &entry = user->getFunction()->getEntryBlock();
      IRBuilder<NoFolder> builder(isa<PHINode>(user) ? entry.getTerminator() : user);
      Value *marked = builder.CreateCall(marker, builder.CreateAddrSpaceCast(variable, generic));
      user->replaceUsesOfWith(variable, builder.CreateAddrSpaceCast(marked, variable->getType()));
    }
  }
}

Value *addressOf(Instruction &access) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(access) ? access.getOperand(0) : getLoadStorePointerOperand(&access);
}

CallInst *useBehind(Value *address) {
  for (Value *root : rootsOf(address))
    if (CallInst *use = asCallOf(root, kUseFunction)) return use;
  return nullptr;
}

std::vector<SharedArray> declareArrays(Function &kernel, TranslationUnit &unit) {
  Module &module = *kernel.getParent();
  PointerType *generic = PointerType::getUnqual(module.getContext());
  const FunctionCallee declaration = module.getOrInsertFunction(kDeclarationFunction, generic, generic);
  const std::vector<CallInst *> uses = callsOf(kernel, kUseFunction);
  SourceNames names;
  Places places;
  for (CallInst *use : uses) places[use] = placeOf(userFrameOf(use->getDebugLoc(), unit.libraryFolders));
  pairWithSubscripts(kernel, unit.libraryFolders, names, places);
  // An access that may be through any of the dynamic arrays would seem to overlap them all.
  const auto nameless = find_if(uses, [&](CallInst *use) {
    const Place &place = places[use];
    return isDynamic(variableOf(*use)) && !use->use_empty() && place.file.ends_with(".jl") &&
           names.declaredAt(place).empty();
  });
  if (nameless != uses.end())
    unit.notices.push_back(fmt::format("{}:{}: it is not clear which dynamic array this uses, so the kernel's dynamic "
                                       "arrays were not checked for overlap",
                                       places[*nameless].file, places[*nameless].line));

  std::vector<SharedArray> arrays;
  std::map<std::pair<Value *, Place>, GlobalVariable *> declared;
  for (CallInst *use : uses) {
    GlobalVariable *original = &variableOf(*use);
    const Place &place = places[use];
    const bool isOpen = isDynamic(*original);
    const std::string name = isOpen && nameless != uses.end() ? "" : names.declaredAt(place);
    GlobalVariable *&variable = declared[{original, isOpen && !name.empty() ? place : Place()}];
    if (!variable) {
      Type *type = original->getValueType();
      variable = new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage,
                                    isOpen ? nullptr : UndefValue::get(type), "tc_array", nullptr,
                                    GlobalValue::NotThreadLocal, kSharedAddressSpace);
      variable->setName(fmt::format("tc_array_{}", module.global_size()));
      variable->setAlignment(original->getAlign());
      arrays.push_back(describe(*variable, *use, name.empty() ? sourceName(original->getName()) : name, place));
    }
    use->setCalledFunction(declaration);
    use->setArgOperand(0, ConstantExpr::getAddrSpaceCast(variable, generic));
  }
  // What is left of the originals would count as further arrays.
  for (BasicBlock &block : kernel)
    for (Instruction &instruction : make_early_inc_range(reverse(block)))
      if (instruction.use_empty() && (isa<CastInst>(instruction) || asCallOf(&instruction, kDeclarationFunction)))
        instruction.eraseFromParent();
  for (SharedArray &array : arrays) adoptShape(kernel, array);
  return arrays;
}

} // namespace tilecheck::frontend
