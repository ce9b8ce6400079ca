#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// A larger object is forgotten as a whole.
constexpr size_t kMaxOverwrittenMembers = 64;

bool isStreamOperator(const FunctionDecl *function) {
  return function->getOverloadedOperator() == OO_LessLess || function->getOverloadedOperator() == OO_GreaterGreater;
}

/// Whether a library function is done with its arguments when it returns.
bool isSelfContained(const FunctionDecl *function) {
  const bool takesCallback = llvm::any_of(function->parameters(), [](const ParmVarDecl *parameter) {
    const QualType type = parameter->getType().getNonReferenceType();
    return type->isFunctionPointerType() || type->isFunctionType() ||
           !callOperatorsOf(type->getAsCXXRecordDecl()).empty();
  });
  if (isStreamOperator(function) || isText(classNameOf(function)) || isAnyOf(nameOf(function), {"now", "to_string"}))
    return true;
  return !takesCallback && (function->getDeclContext()->getRedeclContext()->isTranslationUnit() ||
                            nameOf(function).starts_with("sto") || isInPyTorch(function));
}

/// Whether what a library function yields is whatever the program's user chose.
bool readsInput(const FunctionDecl *function) {
  const StringRef name = nameOf(function);
  return (function->getOverloadedOperator() == OO_GreaterGreater && !isInPyTorch(function)) ||
         name.ends_with("scanf") || name.starts_with("ato") || name.starts_with("strto") || name.starts_with("sto") ||
         name == "getenv";
}

/// Whether its first argument is a key of one of the standard library's maps or sets.
bool takesKey(const FunctionDecl *function) {
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(function);
  if (!method || !method->getParent()->isInStdNamespace() || method->param_empty()) return false;
  const StringRef container = classNameOf(method);
  const bool isSet = isAnyOf(container, {"set", "unordered_set"});
  return (isSet || isAnyOf(container, {"map", "unordered_map"})) &&
         (method->getOverloadedOperator() == OO_Subscript || (isSet && nameOf(method) == "insert") ||
          isAnyOf(nameOf(method), {"find", "count", "contains", "at", "try_emplace"}) ||
          (nameOf(method) == "emplace" && method->getNumParams() == (isSet ? 1 : 2)));
}

/// What `&place` or a reference names; null if the pointer has another form.
const Expr *placeBehind(const Expr *expression, bool isReference) {
  if (isReference || !expression) return expression;
  const auto *address = dyn_cast<UnaryOperator>(expression->IgnoreParenCasts());
  return address && address->getOpcode() == UO_AddrOf ? address->getSubExpr()->IgnoreParens() : nullptr;
}

} // namespace

void Interpreter::overwrite(const Term &pointer, const Expr *expression, const Term &bytes, Origin origin) {
  const Expr *place = placeBehind(expression, expression->isGLValue());
  const std::vector<Member> *members =
      place && bytes.is(program.sizeOf(place->getType())) ? program.membersOf(place->getType()) : nullptr;
  if (!members || members->empty() || members->size() > kMaxOverwrittenMembers)
    return memory.forget(pointer, bytes.value(), origin);
  for (const Member &member : *members) {
    if (member.type.isPointer()) memory.escape(memory.load(pointer + member.offset, 8, member.label));
    SymbolInfo label = member.label;
    label.name = program.labelOf(place).name + member.path;
    label.origin = origin;
    memory.store(pointer + member.offset, symbol(member.type.width(), label),
                 member.path.empty() ? program.labelOf(place) : member.label);
  }
}

void Interpreter::passToUnknown(const Term &value, const Expr *expression, QualType type, bool mayKeep, Origin origin) {
  const bool isIndirect = type->isReferenceType() || type->isPointerType();
  const QualType target = isIndirect ? type->getPointeeType() : type;
  const CXXRecordDecl *record = target->getAsCXXRecordDecl();
  record = record ? record->getDefinition() : nullptr;
  for (const FunctionDecl *callOperator : callOperatorsOf(record)) expose(callOperator->getCanonicalDecl());
  if (!isIndirect && program.scalarTypeOf(type)) return;
  if (target->isFunctionType() || functionAt(value)) return memory.escape(value);
  if (value.is(0) || value.width() != 64) return;
  if (const auto known = dynamicTypes.find(value); known != dynamicTypes.end() && mayKeep)
    for (const CXXMethodDecl *method : known->second->methods())
      if (method->isVirtual()) expose(method->getCanonicalDecl());

  const bool isUsersRecord = record && !program.isLibrary(record);
  // A library's function may write through the pointers in a C struct, as `getopt_long` does.
  if (!mayKeep && record && record->isCLike() && Memory::isKnown(value)) memory.forgetPointees(value);
  if (!isIndirect || (target.isConstant(program.context) && !(isUsersRecord && record->hasMutableFields()))) {
    if (!target->isArithmeticType()) memory.escapeContents(value);
    return;
  }
  if (isTensor(target)) forgetShape(value);
  // A handle, such as a stream or a FILE, points to nothing that the user's code reads.
  if (!mayKeep && target->isRecordType() && program.isLibrary(target->getAsRecordDecl()) && !Memory::isKnown(value))
    return;
  if (mayKeep) memory.escape(value);

  // Raw bytes, or an element's address, may stand for what follows too.
  const Expr *place = placeBehind(expression, type->isReferenceType());
  const bool isWhole =
      place && !(record && record->isPolymorphic()) &&
      (type->isReferenceType() || (!isa<ArraySubscriptExpr, CallExpr>(place) && program.aliasTypeOf(target)));
  if (!isWhole) return memory.forget(value, {}, origin);
  if (record) return memory.forget(value, program.sizeOf(place->getType()), origin);
  overwrite(value, expression, constant(64, program.sizeOf(place->getType())), origin);
}

void Interpreter::runUnseen(ArrayRef<const FunctionDecl *> hooks) {
  if (hooks.empty()) return;
  for (const FunctionDecl *hook : hooks) expose(hook);
  const bool reachesGlobals =
      llvm::any_of(hooks, [&](const FunctionDecl *hook) { return program.reachesGlobals(hook); });
  reachesGlobals ? forgetGlobals() : memory.forgetEscaped();
}

void Interpreter::noteVetted(const Call &call) {
  for (const auto &[value, argument] : llvm::zip(call.arguments, call.argumentExpressions)) {
    const std::pair passed(value, argument->isGLValue() ? program.context.getLValueReferenceType(argument->getType())
                                                        : argument->getType());
    if (value && !llvm::is_contained(vetted, passed)) vetted.push_back(passed);
  }
}

void Interpreter::addRefusals(LaunchSite &site) {
  // Only now, as the first read of a tensor's size gives it its name.
  LaunchSite passed;
  for (const auto &[value, type] : std::exchange(vetted, {}))
    if (type->isIntegralOrEnumerationType() || (value.value() && Memory::isKnown(value)))
      passArgument(passed, "", value, type);
  for (const ArgumentField &field : passed.arguments)
    for (const Term &input : symbolsOf(field.value))
      if (input.info().origin == Origin::Input && input.width() >= 32 && !acceptances.contains(input))
        acceptances[input] =
            ~equal(resize(input, 32), symbol(32, {"a refused value", Origin::Refused, false, INT32_MAX}));
  if (acceptances.empty()) return;
  for (const Term &input : symbolsOf(site.conditions))
    if (const auto found = acceptances.find(input); found != acceptances.end())
      site.conditions.push_back(found->second);
}

Term Interpreter::callUnknown(const Call &call) {
  const FunctionDecl *callee = call.callee;
  if (encodeTensorMap(call)) return unknown(call.expression);
  if (callee && !callee->hasBody() && takesNumbers(callee))
    if (Term value = importedValue(callee->getCanonicalDecl(), call.arguments)) return value;
  if (callee)
    program.foreignFunctions.contains(callee->getCanonicalDecl()) ? recordCall(call)
                                                                  : expose(callee->getCanonicalDecl());
  const bool isLibrary = callee && program.isLibrary(callee);
  if (!isLibrary) noteVetted(call);
  const bool isPure = callee && (callee->hasAttr<ConstAttr>() || callee->hasAttr<PureAttr>());
  const bool mayKeep = !isPure && (!isLibrary || !isSelfContained(callee));
  const Origin origin = isLibrary && readsInput(callee) ? Origin::Input : Origin::Untracked;
  const QualType result = call.expression ? call.expression->getType() : QualType();
  const bool returnsAddress = call.expression && (call.expression->isGLValue() || result->isPointerType());
  const Type *pointee =
      !returnsAddress ? nullptr : program.aliasTypeOf(call.expression->isGLValue() ? result : result->getPointeeType());
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const Expr *argument = call.argumentExpressions[index];
    if (index == 0 && argument->isGLValue() && takesKey(callee)) {
      for (const Term &code : memory.escapeData(call.arguments[0]))
        isKernel(functionAt(code)) ? void(found.keys.insert(functionAt(code))) : memory.escape(code);
      if (!functionAt(call.arguments[0])) continue;
    }
    const QualType type =
        argument->isGLValue() ? program.context.getLValueReferenceType(argument->getType()) : argument->getType();
    passToUnknown(call.arguments[index], argument, type, mayKeep, origin);
    // The result may point into an argument, as that of `strchr` does.
    if (returnsAddress && !type->getPointeeType().isNull() && !(isLibrary && callee->isOverloadedOperator())) {
      const Type *given = program.aliasTypeOf(type->getPointeeType());
      if (!given || (pointee && program.contains(given, pointee))) memory.escape(call.arguments[index]);
    }
  }
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
  if (method && call.self && method->isImplicitObjectMemberFunction()) {
    const QualType object = method->getFunctionObjectParameterType();
    if (object.isConstQualified() && (isLibrary || !method->getParent()->hasMutableFields()))
      memory.escapeContents(call.self);
    else if (!isLibrary)
      memory.escape(call.self);
    else if (mayKeep || Memory::isKnown(call.self))
      memory.forget(call.self, program.sizeOf(object));
  }
  if (isLibrary) {
    std::vector<const FunctionDecl *> hooks = program.hooksOf(callee);
    if (isa<CXXDestructorDecl>(callee)) std::erase_if(hooks, std::not_fn(llvm::IsaPred<CXXDestructorDecl>));
    runUnseen(hooks);
  }
  exposeEscapedCode();
  if (mayKeep) !isLibrary || hasCallbacks ? forgetGlobals() : memory.forgetEscaped();
  if (!isPure) memory.forgetLent();
  if (callee && callee->hasAttr<ReturnsTwiceAttr>() && frame().function) forgetEffects(frame().function->getBody());
  if (!call.expression) return {};
  // An accessor's result may be the way back into its object.
  if (method && call.self && mayKeep && !method->isConst() && returnsAddress) memory.escape(call.self);
  Term value = unknown(call.expression, call.destination, origin);
  if (returnsAddress) memory.setPointee(value, pointee);
  return value;
}

void Interpreter::expose(const Decl *declaration) {
  if (program.reachesOptIn(declaration)) memory.forget(optIns);
  if (const auto *variable = dyn_cast<VarDecl>(declaration)) {
    if (variable->hasGlobalStorage() && program.reachesLaunch(variable) && exposedGlobals.insert(variable).second)
      forEachUse(variable->getAnyInitializer(), [&](const Decl *used, bool) { expose(used); });
    return;
  }
  const auto *function = dyn_cast<FunctionDecl>(declaration);
  if (!function) return;
  for (const Decl *overrider : program.overridersOf(function)) expose(overrider);
  if (const auto *destructor = dyn_cast<CXXDestructorDecl>(function))
    for (const FunctionDecl *hook : program.hooksOf(destructor->getFunctionObjectParameterType()))
      if (isa<CXXDestructorDecl>(hook) && program.reachesLaunch(hook)) found.exposed.insert(hook);
  hasCallbacks |= program.hostFunctions.contains(function) && program.reachesGlobals(function);
  if (program.reachesLaunch(function)) found.exposed.insert(function);
  if (isKernel(function)) memory.store(optInAddressOf(function), symbol(64, kOptIn), kOptIn);
}

void Interpreter::exposeEscapedCode() {
  for (const Term &address : memory.takeEscapedCode()) expose(functionAt(address));
}

void Interpreter::forgetEffects(const Stmt *statement) {
  bool callsUserCode = false;
  forEachUse(statement, [&](const Decl *used, bool isRead) {
    ++steps;
    if (const auto *binding = dyn_cast<BindingDecl>(used)) used = binding->getDecomposedDecl();
    const auto *variable = dyn_cast_or_null<VarDecl>(used);
    callsUserCode |= used && !variable && (!program.isLibrary(used) || program.reachesGlobals(used));
    if (reshapesInPlace(dyn_cast_or_null<FunctionDecl>(used)))
      for (const auto &[handle, tensor] : tensors)
        llvm::for_each(std::array{tensor.shape, tensor.strides}, [&](const Term &part) { memory.forget(part); });
    if (const Term guard = staticGuards.lookup(variable)) memory.forget(guard);
    if (used && program.reachesOptIn(used)) memory.forget(optIns);
    const Term address =
        variable ? (variable->hasGlobalStorage() ? addresses.lookup(variable) : frame().variables.lookup(variable))
                 : Term();
    if (!address) return;
    // The host sets these through a reference to const.
    if (isDeviceConstant(variable)) memory.forget(address);
    const bool isUnchanged = isRead || variable->getType().getNonReferenceType().isConstant(program.context);
    isUnchanged ? memory.escapeContents(address) : memory.escape(address);
  });
  if (frame().function && program.reachesOptIn(frame().function->getCanonicalDecl()) && !isa<Expr>(statement))
    memory.forget(optIns);
  if (frame().self && containsAny<CXXThisExpr>(statement)) memory.escape(frame().self);
  // A call through a pointer names no function.
  exposeEscapedCode();
  if (callsUserCode || (hasCallbacks && containsAny<CallExpr>(statement))) forgetGlobals();
  memory.forgetEscaped();
  memory.forgetLent();
}

void Interpreter::skipJumps(const Stmt *statement) {
  if (!statement || isa<LambdaExpr>(statement)) return;
  for (const Stmt *child : statement->children()) skipJumps(child);
  if (!isa<ReturnStmt, GotoStmt>(statement)) return;
  PathState staying = memory.state.split(symbol(1, {"jump"}));
  const auto *transfer = dyn_cast<GotoStmt>(statement);
  if (!transfer && frame().result) memory.forget(frame().result, program.sizeOf(frame().function->getReturnType()));
  jump(transfer ? Jump::Kind::Label : Jump::Kind::Return, transfer ? transfer->getLabel() : nullptr,
       std::exchange(memory.state, std::move(staying)));
}

void Interpreter::skip(const Stmt *statement) {
  forEachUse(statement, [&](const Decl *used, bool) { expose(used); });
  forgetEffects(statement);
  skipJumps(statement);
}

} // namespace tilecheck::frontend::host
