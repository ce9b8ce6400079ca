#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

constexpr size_t kMaxCallDepth = 48;
/// How often a function may be on the stack.
constexpr ptrdiff_t kMaxRecursion = 12;
/// The steps for a call that leads to no launch.
constexpr uint64_t kPlainCallSteps = 30'000;
constexpr size_t kMaxCallees = 64;

/// Whether a class keeps state of its own, whose relations a caller cannot choose.
bool hasInvariants(const CXXRecordDecl *record) {
  return record && record->hasDefinition() && (record->hasPrivateFields() || record->hasProtectedFields());
}

/// The call operator behind the plain function that a lambda converts to.
const FunctionDecl *lambdaBehind(const CXXMethodDecl *invoker) {
  const CXXMethodDecl *callOperator = invoker->getParent()->getLambdaCallOperator();
  const TemplateArgumentList *arguments = invoker->getTemplateSpecializationArgs();
  void *position = nullptr;
  return arguments ? callOperator->getDescribedFunctionTemplate()->findSpecialization(arguments->asArray(), position)
                   : callOperator;
}

} // namespace

Term Interpreter::makeParameter(const ParmVarDecl *parameter, Origin origin) {
  const QualType type = parameter->getType(), target = type->getPointeeType().isNull() ? type : type->getPointeeType();
  const CXXRecordDecl *record = target->getAsCXXRecordDecl();
  SymbolInfo label = program.labelOf(parameter);
  label.origin = hasInvariants(record) && !program.isLibrary(record) ? Origin::Untracked : origin;
  // With no flags, a program runs on its defaults.
  if (isWholeProgram && parameter->getFunctionScopeIndex() == 0) label.typical = 1;
  if (const std::optional<ScalarType> scalar = program.scalarTypeOf(type);
      scalar && !holdsTensor(type.getNonReferenceType())) {
    if (scalar->kind == ScalarType::Kind::Bool) return resize(symbol(1, label), 8);
    Term value = symbol(scalar->width(), label);
    if (scalar->isPointer()) memory.setPointee(value, program.aliasTypeOf(target));
    return value;
  }
  // A tensor stays the same one until the function itself hands it on to be changed.
  Term address = memory.allocate(Memory::Kind::Variable, label.origin);
  const std::vector<Member> *members = program.membersOf(target);
  // The first read names each value.
  if (members && (!record || !program.isLibrary(record) || holdsTensor(target))) {
    for (const Member &member : *members) {
      SymbolInfo part = member.label;
      part.name = label.name + (!holdsTensor(target) ? member.path : member.type.isPointer() ? "" : ".has_value()");
      memory.load(address + member.offset, member.type.bytes, part);
    }
  }
  return address;
}

void Interpreter::begin(bool isProgramStart) {
  isWholeProgram = isProgramStart;
  frames.emplace_back();
  optIns = memory.allocate(Memory::Kind::Hidden);
  environment = memory.allocate(Memory::Kind::Hidden, Origin::Input);
  createGlobals(isProgramStart);
}

std::vector<Place> Interpreter::callPath() const {
  std::vector<Place> path;
  for (const Frame &caller : llvm::reverse(frames))
    if (caller.callSite.isValid()) path.push_back(program.placeOf(caller.callSite));
  llvm::append_range(path, outerCallPath);
  return path;
}

uint64_t Interpreter::run(const FunctionDecl *entry, Origin origin, const LaunchSite *caller) {
  const size_t firstSite = found.sites.size();
  begin(entry->isMain());
  const FunctionDecl *definition = entry->getDefinition();
  const auto *method = dyn_cast<CXXMethodDecl>(entry);
  const bool isSelfFree = method && method->getParent()->isAggregate();
  Call call{.callee = entry,
            .self = symbol(64, {"this", isSelfFree ? origin : Origin::Untracked, false, kTypicalPointer}),
            .destination = temporary()};
  if (method && method->isImplicitObjectMemberFunction())
    memory.setPointee(call.self, program.aliasTypeOf(method->getFunctionObjectParameterType()));
  if (caller)
    receiveCall(*caller, call);
  else
    for (const ParmVarDecl *parameter : definition->parameters())
      call.arguments.push_back(makeParameter(parameter, origin));
  // A kernel's address may be returned or left in a global, for a launch elsewhere.
  if (const Term result = follow(call, definition); !isWholeProgram) {
    if (result) memory.escape(result);
    forgetGlobals();
  }
  exposeEscapedCode();
  std::vector<LaunchSite *> sites;
  for (auto &[kernel, site] : llvm::drop_begin(found.sites, firstSite)) sites.push_back(&site);
  facts.addTo(sites);
  return steps;
}

Term Interpreter::evaluateCall(const CallExpr *expression, const Term &destination) {
  if (const auto *launch = dyn_cast<CUDAKernelCallExpr>(expression)) {
    evaluateLaunch(launch);
    return {};
  }
  Call call{.expression = expression, .callee = expression->getDirectCallee(), .destination = destination};
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call.callee);
  const auto *member = dyn_cast<MemberExpr>(expression->getCallee()->IgnoreParenImpCasts());
  ArrayRef<const Expr *> arguments(expression->getArgs(), expression->getNumArgs());
  Term pointer;
  if (method && isa<CXXOperatorCallExpr>(expression) && !method->isExplicitObjectMemberFunction()) {
    call.self = evaluate(arguments.consume_front());
  } else if (method && member) {
    call.self = evaluate(member->getBase());
  } else if (!call.callee && expression->getCallee()->getType()->isFunctionPointerType()) {
    pointer = evaluate(expression->getCallee());
  } else if (!call.callee) {
    skip(expression);
    return {};
  }
  for (const Expr *argument : arguments) {
    call.argumentExpressions.push_back(argument);
    call.arguments.push_back(evaluate(argument));
    // If `std::min` were the first to read the value, it would be named after that function's parameter.
    if (argument->isLValue() && argument->getType().isConstQualified() && memory.state.isReachable)
      load(argument, call.arguments.back());
  }
  if (pointer) return callThroughPointer(call, pointer);
  if (method && method->isVirtual() && !(member && member->hasQualifier())) {
    call.callee = resolveVirtual(method, call.self);
    if (!call.callee) {
      expose(method->getCanonicalDecl());
      memory.escape(call.self);
      return callUnknown(call);
    }
  }
  return dispatch(call);
}

const FunctionDecl *Interpreter::resolveVirtual(const CXXMethodDecl *method, const Term &self) const {
  if (program.isLibrary(method) && program.overridersOf(method->getCanonicalDecl()).empty()) return method;
  const auto found = dynamicTypes.find(self);
  // With several bases, `self` might have to move.
  return found != dynamicTypes.end() && found->second->getNumBases() <= 1
             ? method->getCorrespondingMethodInClass(found->second)
             : nullptr;
}

Term Interpreter::callThroughPointer(Call call, const Term &pointer) {
  const std::optional<std::vector<Alternative>> callees = alternativesOf(pointer, kMaxCallees);
  if (!callees) {
    memory.escape(pointer);
    return callUnknown(call);
  }
  Term result;
  PathState returned{.isReachable = false};
  for (const Alternative &callee : *callees) {
    PathState others = memory.state.split(&callee == &callees->back() ? truth(true) : callee.condition);
    call.callee = functionAt(callee.value);
    Term value = dispatch(call);
    if (!value) value = unknown(call.expression, call.destination);
    if (memory.state.isReachable)
      result = result && result.width() == value.width() ? select(callee.condition, value, result) : value;
    memory.join(std::move(returned));
    returned = std::exchange(memory.state, std::move(others));
  }
  memory.state = std::move(returned);
  return result;
}

Term Interpreter::dispatch(const Call &call) {
  if (!memory.state.isReachable) return {};
  if (!call.callee) return callUnknown(call);
  const FunctionDecl *callee = call.callee;
  if (call.expression && program.isLibrary(callee))
    if (Term result = callPyTorch(call)) return result;
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) {
    if (method->isTrivial() && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator())) {
      copy(call.self, call.arguments[0], method->getFunctionObjectParameterType());
      return call.self;
    }
    if (method->isLambdaStaticInvoker()) callee = lambdaBehind(method);
    if (isa<CXXConversionDecl>(method) && method->getParent()->isLambda() && !method->getParent()->isGenericLambda())
      return addressOfFunction(method->getParent()->getLambdaCallOperator());
  }
  if (callee && program.isLibrary(callee))
    if (Term result = callLibrary(call)) return result;
  const FunctionDecl *definition = nullptr;
  Term result =
      callee && callee->hasBody(definition) && shouldFollow(definition) ? follow(call, definition) : callUnknown(call);
  if (call.callee->isNoReturn()) memory.state.take();
  return result;
}

bool Interpreter::shouldFollow(const FunctionDecl *definition) const {
  const auto isSame = [&](const Frame &caller) { return caller.function == definition; };
  if (isOutOfSteps() || frames.size() >= kMaxCallDepth || llvm::count_if(frames, isSame) >= kMaxRecursion) return false;
  if (definition->isVariadic() || isKernel(definition)) return false;
  if (!program.isLibrary(definition)) return true;
  // Of a library, only the small value-like parts are worth following: std::min, std::array, dim3, an iterator.
  const StringRef className = classNameOf(definition);
  if (isText(className) || className == "vector" || className == "unique_ptr" || className == "allocator") return false;
  const auto *space = dyn_cast<NamespaceDecl>(definition->getEnclosingNamespaceContext());
  return definition->isConstexpr() || (takesNumbers(definition) && !definition->param_empty()) ||
         nameOf(space) == "__gnu_cxx" || isAnyOf(nameOf(definition), {"swap", "exchange"}) ||
         isAnyOf(className, {"array", "pair", "tuple", "_Tuple_impl"}) ||
         (!space && !nameOf(definition).starts_with("cuda"));
}

void Interpreter::bindCaptures(const CXXMethodDecl *callOperator) {
  const Term closure = std::exchange(frame().self, {});
  if (!closure) return;
  llvm::DenseMap<const ValueDecl *, FieldDecl *> captures;
  FieldDecl *thisCapture = nullptr;
  callOperator->getParent()->getCaptureFields(captures, thisCapture);
  const auto addressIn = [&](const FieldDecl *field, bool isIndirect) {
    const Term address = closure + program.offsetOf(field);
    return isIndirect ? memory.load(address, 8, program.labelOf(field)) : address;
  };
  for (const LambdaCapture &capture : callOperator->getParent()->captures()) {
    if (!capture.capturesVariable()) continue;
    const FieldDecl *field = captures[capture.getCapturedVar()];
    frame().variables[capture.getCapturedVar()] = addressIn(field, field->getType()->isReferenceType());
  }
  if (thisCapture) frame().self = addressIn(thisCapture, thisCapture->getType()->isPointerType());
}

void Interpreter::initializeMembers(const CXXConstructorDecl *constructor) {
  for (const CXXCtorInitializer *initializer : constructor->inits()) {
    const Term self = frame().self;
    const Expr *value = initializer->getInit();
    const FieldDecl *field = initializer->getMember();
    if (field && !field->isBitField()) {
      initialize(self + program.offsetOf(field), field->getType(), value, program.labelOf(field));
    } else if (initializer->isDelegatingInitializer()) {
      evaluate(value, self);
    } else if (initializer->isBaseInitializer() && !initializer->isBaseVirtual()) {
      const Term base =
          self + program.offsetOfBase(constructor->getParent(), initializer->getBaseClass()->getAsCXXRecordDecl());
      evaluate(value, base);
      dynamicTypes.erase(base);
    } else if (const IndirectFieldDecl *inner = initializer->getIndirectMember();
               inner && !inner->getAnonField()->isBitField()) {
      initialize(self + program.context.getFieldOffset(inner) / 8, inner->getType(), value, program.labelOf(inner));
    } else {
      memory.escape(evaluate(value));
      // A bit-field or a virtual base, whose bytes may have been cleared before.
      if (field)
        memory.forget(self + program.offsetOf(field), program.sizeOf(field->getType()));
      else
        memory.forget(self);
    }
  }
}

Term Interpreter::follow(const Call &call, const FunctionDecl *definition) {
  const FunctionDecl *function = definition->getCanonicalDecl();
  found.followed.insert(function);
  const uint64_t outerLimit = stepLimit;
  if (!program.reachesLaunch(function) && !program.isLibrary(function))
    stepLimit = std::min(stepLimit, steps + kPlainCallSteps);
  const std::optional<ScalarType> scalar = program.scalarTypeOf(definition->getReturnType());
  frames.emplace_back().function = definition;
  frame().call = &call;
  frame().self = call.self;
  if (call.expression) frame().callSite = call.expression->getExprLoc();
  frame().result = scalar || !call.destination ? temporary() : call.destination;
  if (isLambdaCallOperator(definition)) bindCaptures(cast<CXXMethodDecl>(definition));
  for (const auto &[parameter, argument] : llvm::zip(definition->parameters(), call.arguments)) {
    const bool isValue = !parameter->getType()->isReferenceType() && program.scalarTypeOf(parameter->getType());
    const Term address = isValue ? temporary() : argument;
    if (isValue) memory.store(address, argument, program.labelOf(parameter));
    if (address.width() == 64) frame().variables[parameter] = address;
  }
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition)) initializeMembers(constructor);
  // While these run, a virtual call goes to their own class.
  if (isa<CXXConstructorDecl, CXXDestructorDecl>(definition) && call.self && call.self.value())
    if (const CXXRecordDecl *record = cast<CXXMethodDecl>(definition)->getParent(); record->isPolymorphic())
      dynamicTypes[call.self] = record;
  execute(definition->getBody());

  finishStrayJumps();
  land(Jump::Kind::Return, nullptr);
  Term result = scalar ? memory.load(frame().result, scalar->bytes, program.labelOf(definition)) : call.destination;
  for (const Term &object : frame().objects) memory.release(object);
  frames.pop_back();
  stepLimit = outerLimit;
  return result;
}

} // namespace tilecheck::frontend::host
