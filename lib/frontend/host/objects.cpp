#include "interpreter.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The values in a longer list are data and not sizes.
constexpr uint64_t kMaxListLength = 256;

const SymbolInfo kUnnamed{"value"};

/// The elements of a longer array are not constructed one by one.
constexpr uint64_t kMaxConstructedElements = 16;

/// Of the byte that says whether a static local has been initialized.
const SymbolInfo kIsInitialized{"an earlier call", Origin::Untracked, false, 0};

} // namespace

Term Interpreter::temporary() { return frame().objects.emplace_back(memory.allocate()); }

void Interpreter::initialize(const Term &address, QualType type, const Expr *value, const SymbolInfo &label) {
  const Term result = evaluate(value, address);
  const std::optional<ScalarType> scalar = program.scalarTypeOf(type);
  if (!memory.state.isReachable) return;
  if (scalar) {
    const bool fits =
        result.width() == scalar->width() && !value->isTypeDependent() && value->isGLValue() == type->isReferenceType();
    memory.store(address, fits ? result : symbol(scalar->width(), label), label);
  } else if (result != address) {
    memory.forget(address, program.sizeOf(type));
  }
}

void Interpreter::zero(const Term &address, QualType type) {
  const std::vector<Member> *members = program.membersOf(type);
  if (!members) return memory.forget(address, program.sizeOf(type));
  steps += members->size();
  for (const Member &member : *members)
    memory.store(address + member.offset, constant(member.type.width(), 0), member.label);
}

void Interpreter::copy(const Term &target, const Term &source, QualType type) {
  const std::vector<Member> *members = program.membersOf(type);
  if (!members) {
    memory.escapeContents(source);
    return memory.forget(target, program.sizeOf(type));
  }
  steps += members->size();
  std::vector<Term> values;
  values.reserve(members->size());
  for (const Member &member : *members) values.push_back(loadScalar(source + member.offset, member.type, member.label));
  for (const auto &[member, value] : llvm::zip(*members, values))
    memory.store(target + member.offset, value, member.label);
}

void Interpreter::initializeList(const Term &address, const InitListExpr *list) {
  const QualType type = list->getType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const ConstantArrayType *array = program.context.getAsConstantArrayType(type);
  if (array && array->getZExtSize() <= kMaxListLength) {
    const QualType element = array->getElementType();
    for (uint64_t index = 0; index < array->getZExtSize(); ++index) {
      const Expr *value = index < list->getNumInits() ? list->getInit(index) : list->getArrayFiller();
      if (value) initialize(address + index * program.sizeOf(element), element, value, kUnnamed);
    }
  } else if (record && !record->isUnion() && llvm::none_of(record->fields(), std::mem_fn(&FieldDecl::isBitField)) &&
             list->getNumInits() == record->getNumBases() + record->getNumFields()) {
    unsigned index = 0;
    for (const CXXBaseSpecifier &base : record->bases())
      initialize(address + program.offsetOfBase(record, base.getType()->getAsCXXRecordDecl()), base.getType(),
                 list->getInit(index++), kUnnamed);
    for (const FieldDecl *field : record->fields()) {
      const Expr *value = list->getInit(index++);
      // In a member's default, `this` is the new object.
      const Term self = frame().self;
      if (isa<CXXDefaultInitExpr>(value)) frame().self = address;
      initialize(address + program.offsetOf(field), field->getType(), value, program.labelOf(field));
      frame().self = self;
    }
  } else {
    for (const Expr *value : list->inits())
      if (value && !isa<IntegerLiteral, FloatingLiteral>(value->IgnoreParenCasts())) memory.escape(evaluate(value));
    if (list->hasArrayFiller() && containsAny<CXXConstructExpr>(list->getArrayFiller())) skip(list->getArrayFiller());
    memory.forget(address, program.sizeOf(type));
  }
}

void Interpreter::initializeClosure(const Term &address, const LambdaExpr *lambda) {
  for (const auto &[field, value] : llvm::zip(lambda->getLambdaClass()->fields(), lambda->capture_inits()))
    if (value) initialize(address + program.offsetOf(field), field->getType(), value, program.labelOf(value));
}

void Interpreter::construct(const Term &address, const CXXConstructExpr *construction) {
  const CXXConstructorDecl *constructor = construction->getConstructor();
  const QualType type = construction->getType();
  if (construction->requiresZeroInitialization()) zero(address, type);
  if (constructor->isTrivial() && constructor->isDefaultConstructor()) return;
  const uint64_t size = program.sizeOf(constructor->getFunctionObjectParameterType());
  const uint64_t count = type->isArrayType() && size != 0 ? program.sizeOf(type) / size : 1;
  if (count == 0 || count > kMaxConstructedElements) {
    if (!program.hooksOf(type).empty()) skip(construction);
    return memory.forget(address, program.sizeOf(type));
  }
  if (constructor->isTrivial() && constructor->isCopyOrMoveConstructor() && !isTensor(type))
    return copy(address, evaluate(construction->getArg(0)), type);

  Call call{.expression = construction, .callee = constructor, .self = address, .destination = address};
  for (const Expr *argument : construction->arguments()) {
    call.argumentExpressions.push_back(argument);
    call.arguments.push_back(evaluate(argument));
  }
  for (uint64_t index = 0; index < count; ++index) {
    call.self = call.destination = address + index * size;
    dispatch(call);
    if (constructor->getParent()->isPolymorphic() && address.value())
      dynamicTypes[call.self] = constructor->getParent();
  }
}

Term Interpreter::evaluateNew(const CXXNewExpr *allocation) {
  if (allocation->getNumPlacementArgs() != 0) {
    skip(allocation);
    return {};
  }
  if (const std::optional<const Expr *> length = allocation->getArraySize()) evaluate(*length);
  Term address = memory.allocate();
  if (const Expr *value = allocation->getInitializer())
    initialize(address, allocation->isArray() ? value->getType() : allocation->getAllocatedType(), value, kUnnamed);
  return address;
}

bool Interpreter::isBuiltInResult(const VarDecl *variable) {
  return variable != nullptr && variable->isNRVOVariable() && variable->getType()->isRecordType() && frame().result;
}

void Interpreter::declare(const VarDecl *variable) {
  const Expr *value = variable->getInit();
  if (variable->hasGlobalStorage()) return initializeStatic(variable);
  if (value) program.nameAfter(value, variable->getNameAsString());
  const bool bindsReference = value && variable->getType()->isReferenceType() && value->isGLValue();
  // Compilers build such a variable in the result's place, and CUTLASS's launch settings point into themselves.
  const Term address = bindsReference ? evaluate(value) : isBuiltInResult(variable) ? frame().result : temporary();
  frame().variables[variable] = address;
  if (value && !bindsReference) initialize(address, variable->getType(), value, program.labelOf(variable));

  if (!variable->isNRVOVariable()) destroyAtScopeEnd(address, variable->getType());
  if (const auto *decomposition = dyn_cast<DecompositionDecl>(variable))
    for (const BindingDecl *binding : decomposition->bindings())
      if (const VarDecl *holder = binding->getHoldingVar()) declare(holder);
}

void Interpreter::initializeStatic(const VarDecl *variable) {
  const Expr *value = variable->getInit();
  if (!value || variable->hasConstantInitialization()) return;
  program.nameAfter(value, variable->getNameAsString());
  // If nothing that it reads can differ between visits, it is the same whichever was the first.
  bool isRepeatable = isConstant(variable) && !containsAny<CXXThisExpr>(value);
  forEachUse(value, [&](const Decl *used, bool) {
    const auto *other = dyn_cast<VarDecl>(used);
    isRepeatable &= other ? other->isUsableInConstantExpressions(program.context)
                          : isa<FunctionDecl>(used) && !program.reachesGlobals(used);
  });
  const Term guard = staticGuards.lookup(variable->getCanonicalDecl());
  PathState later = memory.state.split(isRepeatable ? truth(true)
                                       : guard      ? equal(asBool(memory.load(guard, 1, kIsInitialized)), 0)
                                                    : ~symbol(1, kIsInitialized));
  if (guard)
    initialize(addresses.lookup(variable->getCanonicalDecl()), variable->getType(), value, program.labelOf(variable));
  else
    memory.escape(evaluate(value));
  memory.join(std::move(later));
  if (guard) memory.store(guard, constant(8, 1), kIsInitialized);
}

Term Interpreter::addressOfVariable(const VarDecl *variable) {
  if (const auto found = frame().variables.find(variable); found != frame().variables.end()) return found->second;
  // A lambda may use a constant without capturing it.
  if (variable->hasGlobalStorage() || variable->isUsableInConstantExpressions(program.context))
    return addressOfGlobal(variable->getCanonicalDecl());
  return frame().variables[variable] =
             variable->getType()->isReferenceType() ? symbol(64, program.labelOf(variable)) : temporary();
}

Term Interpreter::addressOfGlobal(const VarDecl *variable) {
  const VarDecl *definition = nullptr;
  const Expr *value = variable->getAnyInitializer(definition);
  const bool isFixed =
      value && isConstant(variable) && !value->isValueDependent() &&
      (definition->hasConstantInitialization() || definition->isUsableInConstantExpressions(program.context));
  Term known = addresses.lookup(variable);
  // A constant is made where it is first used, so other paths may lack it.
  if (known && (!isFixed || memory.exists(known))) return known;
  if (!isFixed) return addresses[variable] = symbol(64, {variable->getNameAsString()});

  frames.emplace_back();
  const bool isReference = variable->getType()->isReferenceType();
  const Term address = isReference ? evaluate(value) : memory.allocate();
  if (!isReference) {
    addresses[variable] = address;
    initialize(address, definition->getType(), value, program.labelOf(variable));
    memory.freeze(address);
  }
  frames.pop_back();
  return address;
}

void Interpreter::createGlobals(bool isProgramStart) {
  std::vector<const VarDecl *> created;
  for (const VarDecl *global : program.globals) {
    const VarDecl *definition = global->getDefinition();
    // A `static const int` in a class has a value, and mostly no definition.
    const VarDecl *initialized = global->getInitializingDeclaration();
    if (global->getType()->isReferenceType() ||
        (isConstant(global) && initialized && initialized->isUsableInConstantExpressions(program.context)) ||
        (isConstant(global) && definition && definition->hasConstantInitialization()))
      continue;
    const Term address = addresses[global] = memory.allocate();
    const bool isOnDevice = global->getMostRecentDecl()->hasAttr<CUDADeviceAttr>() && !isConstant(global);
    if (isOnDevice) memory.lend(address);
    if (const Term value = definition ? Term() : importedValue(global, {}))
      memory.store(address, value, program.labelOf(global));
    const bool mayChange = isOnDevice || isDeviceConstant(global) ||
                           (!isConstant(global) && (program.isWritten(global) || global->isExternallyVisible()));
    (mayChange ? changeableGlobals : fixedGlobals).push_back(address);
    if (mayChange) memory.makeGlobal(address, program.aliasTypeOf(global->getType()));
    if (global->isStaticLocal() && global->getInit() && !global->hasConstantInitialization()) {
      const Term guard = staticGuards[global] = changeableGlobals.emplace_back(memory.allocate());
      if (isProgramStart) memory.store(guard, constant(8, 0), kIsInitialized);
    }
    const bool startsKnown = definition && (!definition->getInit() || definition->hasConstantInitialization());
    if (definition && (startsKnown ? isProgramStart || !mayChange : isProgramStart && !global->isStaticLocal()))
      created.push_back(definition);
    else if (program.reachesLaunch(global))
      expose(global);
  }
  for (const VarDecl *global : created) {
    const Term address = addresses[global->getCanonicalDecl()];
    if (global->getInit())
      initialize(address, global->getType(), global->getInit(), program.labelOf(global));
    else
      zero(address, global->getType());
  }
}

void Interpreter::forgetGlobals() {
  for (const Term &global : changeableGlobals) memory.forgetAlone(global);
  for (const Term &global : fixedGlobals) memory.escapeContents(global);
  if (!environmentSlots.empty()) memory.forget(environment);
  memory.forgetEscaped();
  steps += changeableGlobals.size() + fixedGlobals.size() / 4;
}

Term Interpreter::addressOfFunction(const FunctionDecl *function) {
  function = function->getCanonicalDecl();
  Term &address = addresses[function];
  if (!address) functions[address = memory.allocate(Memory::Kind::Code)] = function;
  return address;
}

const FunctionDecl *Interpreter::functionAt(const Term &address) const {
  const auto found = functions.find(address);
  return found == functions.end() ? nullptr : found->second;
}

} // namespace tilecheck::frontend::host
