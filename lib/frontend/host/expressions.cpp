#include "interpreter.h"

#include <clang/AST/ASTContext.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// How deep expressions and calls may nest, which bounds our own stack.
constexpr unsigned kMaxNesting = 400;
/// A table up to this long is read entry by entry when its index is not known.
constexpr uint64_t kMaxTableLength = 16;

/// The expression that gives a mere wrapper its value, or null.
const Expr *unwrap(const Expr *expression) {
  if (const auto *parens = dyn_cast<ParenExpr>(expression)) return parens->getSubExpr();
  if (const auto *full = dyn_cast<FullExpr>(expression)) return full->getSubExpr();
  if (const auto *bound = dyn_cast<CXXBindTemporaryExpr>(expression)) return bound->getSubExpr();
  if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(expression)) return argument->getExpr();
  if (const auto *initial = dyn_cast<CXXDefaultInitExpr>(expression)) return initial->getExpr();
  if (const auto *parameter = dyn_cast<SubstNonTypeTemplateParmExpr>(expression)) return parameter->getReplacement();
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expression)) return rewritten->getSemanticForm();
  if (const auto *list = dyn_cast<InitListExpr>(expression); list && list->isTransparent()) return list->getInit(0);
  return nullptr;
}

std::optional<Operator> operatorOf(BinaryOperatorKind kind) {
  switch (BinaryOperator::isCompoundAssignmentOp(kind) ? BinaryOperator::getOpForCompoundAssignment(kind) : kind) {
  case BO_Add: return Operator::Add;
  case BO_Sub: return Operator::Subtract;
  case BO_Mul: return Operator::Multiply;
  case BO_Div: return Operator::Divide;
  case BO_Rem: return Operator::Remainder;
  case BO_Shl: return Operator::ShiftLeft;
  case BO_Shr: return Operator::ShiftRight;
  case BO_And: return Operator::And;
  case BO_Or: return Operator::Or;
  case BO_Xor: return Operator::Xor;
  case BO_EQ:
  case BO_NE: return Operator::Equal;
  case BO_LT:
  case BO_GT: return Operator::Less;
  case BO_LE:
  case BO_GE: return Operator::LessOrEqual;
  default: return std::nullopt;
  }
}

} // namespace

Term Interpreter::unknown(const Expr *expression, const Term &destination, Origin origin) {
  const std::optional<ScalarType> scalar = program.scalarTypeOf(expression->getType());
  if (expression->isGLValue() || scalar) {
    SymbolInfo label = program.labelOf(expression);
    label.origin = origin;
    if (expression->isGLValue()) return symbol(64, label);
    return scalar->kind == ScalarType::Kind::Bool ? resize(symbol(1, label), 8) : symbol(scalar->width(), label);
  }
  if (!destination) return expression->getType()->isVoidType() ? constant(64, 0) : temporary();
  memory.forget(destination, program.sizeOf(expression->getType()), origin);
  return destination;
}

Term Interpreter::evaluate(const Expr *expression, Term destination) {
  ++steps;
  const std::optional<ScalarType> scalar = program.scalarTypeOf(expression->getType());
  const unsigned width = scalar && !expression->isGLValue() ? scalar->width() : 64;
  if (!memory.state.isReachable) return constant(width, 0);
  if (scalar || expression->isGLValue()) {
    destination = {};
  } else if (!destination && !expression->getType()->isVoidType()) {
    destination = temporary();
    Term value = evaluate(expression, destination);
    destroyAtExpressionEnd(destination, expression->getType());
    // Nothing can use the value of a full expression that is built nowhere.
    if (isa<ExprWithCleanups>(expression) && program.hasUserDestructor(expression->getType()) &&
        memory.state.isReachable)
      destroyTemporariesFrom(frame().temporaries.size() - 1);
    return value;
  }

  const bool isBroken =
      expression->isTypeDependent() || (expression->containsErrors() && isa<RecoveryExpr>(expression));
  if (isBroken || nesting >= kMaxNesting) {
    skip(expression);
    return unknown(expression, destination);
  }
  ++nesting;
  const Term value = evaluateKind(expression, destination);
  --nesting;
  return value && value.width() == width ? value : unknown(expression, destination);
}

Term Interpreter::evaluateFull(const ExprWithCleanups *full, const Term &destination) {
  const size_t first = frame().temporaries.size();
  Term value = evaluate(full->getSubExpr(), destination);
  destroyTemporariesFrom(first);
  return value;
}

Term Interpreter::evaluateKind(const Expr *expression, const Term &destination) {
  if (const auto *full = dyn_cast<ExprWithCleanups>(expression)) return evaluateFull(full, destination);
  if (const Expr *inner = unwrap(expression)) return evaluate(inner, destination);
  if (const auto *name = dyn_cast<DeclRefExpr>(expression)) return evaluateName(name->getDecl(), name);
  if (const auto *cast = dyn_cast<CastExpr>(expression)) return evaluateCast(cast, destination);
  if (const auto *binary = dyn_cast<BinaryOperator>(expression)) return evaluateBinary(binary, destination);
  if (const auto *unary = dyn_cast<UnaryOperator>(expression)) return evaluateUnary(unary);
  if (const auto *member = dyn_cast<MemberExpr>(expression)) return evaluateMember(member);
  if (const auto *call = dyn_cast<CallExpr>(expression)) return evaluateCall(call, destination);
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(expression)) return evaluateSubscript(subscript);
  if (const auto *choice = dyn_cast<ConditionalOperator>(expression)) return evaluateChoice(choice, destination);
  if (const auto *allocation = dyn_cast<CXXNewExpr>(expression)) return evaluateNew(allocation);
  if (isa<CXXThisExpr>(expression)) return frame().self;
  if (const auto *materialized = dyn_cast<MaterializeTemporaryExpr>(expression)) {
    Term address = temporary();
    initialize(address, materialized->getType(), materialized->getSubExpr(), program.labelOf(expression));
    if (materialized->getStorageDuration() == SD_Automatic) destroyAtScopeEnd(address, materialized->getType());
    if (materialized->getStorageDuration() == SD_FullExpression)
      destroyAtExpressionEnd(address, materialized->getType());
    return address;
  }
  if (const auto *list = dyn_cast<CXXStdInitializerListExpr>(expression)) {
    const Expr *array = list->getSubExpr();
    memory.store(destination, evaluate(array), program.labelOf(list));
    memory.store(destination + 8, constant(64, program.context.getAsConstantArrayType(array->getType())->getZExtSize()),
                 program.labelOf(list));
    return destination;
  }
  if (const auto *deletion = dyn_cast<CXXDeleteExpr>(expression)) {
    const QualType type = deletion->getDestroyedType();
    destroyPointee(evaluate(deletion->getArgument()),
                   deletion->isArrayForm() && !type.isNull()
                       ? program.context.getIncompleteArrayType(type, ArraySizeModifier::Normal, 0)
                       : type);
    return {};
  }
  if (isa<CXXThrowExpr>(expression)) {
    for (const Stmt *thrown : expression->children()) execute(thrown);
    memory.state.take();
    return {};
  }
  if (const auto *block = dyn_cast<StmtExpr>(expression)) {
    execute(block->getSubStmt());
    return {};
  }
  if (!destination) return evaluateConstant(expression, destination);
  if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(expression)) {
    Call call = *frame().call;
    call.callee = inherited->getConstructor();
    call.self = call.destination = destination;
    dispatch(call);
    return destination;
  }
  if (const auto *construction = dyn_cast<CXXConstructExpr>(expression))
    construct(destination, construction);
  else if (const auto *list = dyn_cast<InitListExpr>(expression))
    initializeList(destination, list);
  else if (const auto *lambda = dyn_cast<LambdaExpr>(expression))
    initializeClosure(destination, lambda);
  else
    return evaluateConstant(expression, destination);
  return destination;
}

Term Interpreter::evaluateConstant(const Expr *expression, const Term &destination) {
  const std::optional<ScalarType> scalar = program.scalarTypeOf(expression->getType());
  const auto *list = dyn_cast<InitListExpr>(expression);
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXNullPtrLiteralExpr, GNUNullExpr>(expression) ||
      (list && list->getNumInits() == 0)) {
    if (scalar) return constant(scalar->width(), 0);
    if (destination) zero(destination, expression->getType());
    return destination;
  }
  if (isa<StringLiteral, PredefinedExpr>(expression)) {
    Term address = memory.allocate(Memory::Kind::Constant);
    if (const auto *text = dyn_cast<StringLiteral>(expression); text && text->isOrdinary())
      literals[address] = text->getString();
    return address;
  }
  Expr::EvalResult result;
  if (scalar && expression->isPRValue() && !expression->isValueDependent() &&
      expression->EvaluateAsRValue(result, program.context) && !result.HasSideEffects) {
    if (result.Val.isInt()) return constant(scalar->width(), result.Val.getInt().extOrTrunc(64).getZExtValue());
    if (result.Val.isFloat()) return constant(scalar->width(), result.Val.getFloat().bitcastToAPInt().getZExtValue());
  }
  if (!isa<FloatingLiteral>(expression)) skip(expression);
  return {};
}

Term Interpreter::evaluateName(const ValueDecl *declaration, const Expr *expression) {
  if (const auto *function = dyn_cast<FunctionDecl>(declaration)) return addressOfFunction(function);
  if (const auto found = frame().variables.find(declaration); found != frame().variables.end()) return found->second;
  if (const auto *variable = dyn_cast<VarDecl>(declaration)) return addressOfVariable(variable);
  const auto *binding = dyn_cast<BindingDecl>(declaration);
  if (binding && binding->getBinding()) return evaluate(binding->getBinding());
  const auto *enumerator = dyn_cast<EnumConstantDecl>(declaration);
  const std::optional<ScalarType> scalar = program.scalarTypeOf(expression->getType());
  return enumerator && scalar ? constant(scalar->width(), enumerator->getInitVal().extOrTrunc(64).getZExtValue())
                              : Term();
}

Term Interpreter::evaluateMember(const MemberExpr *member) {
  const Term object = evaluate(member->getBase());
  const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl());
  if (!field) return evaluateName(member->getMemberDecl(), member);
  if (field->getParent()->isInvalidDecl()) return {};
  if (std::vector<Term> &used = memory.state.dereferenced;
      member->isArrow() && object.op() == Op::Symbol && !llvm::is_contained(used, object))
    used.push_back(object);
  const Term address = object + program.offsetOf(field);
  return field->getType()->isReferenceType() ? memory.load(address, 8, program.labelOf(field)) : address;
}

Term Interpreter::advance(const Term &pointer, QualType pointerType, const Term &count, QualType countType,
                          bool isBack) {
  const QualType element = pointerType->getPointeeType();
  const uint64_t stride = element->isVoidType() ? 1 : program.sizeOf(element);
  const std::optional<ScalarType> scalar = program.scalarTypeOf(countType);
  const Term distance = stride != 0 && scalar ? resize(count, 64, scalar->isSigned()) * stride : symbol(64, {"offset"});
  // An offset must not carry into the part of an address that names the object.
  const bool isFar = std::abs(int64_t(distance.value().value_or(0)) / 2) >= INT32_MAX / 4;
  return isFar ? pointer + symbol(64, {"offset"}) : isBack ? pointer - distance : pointer + distance;
}

Term Interpreter::evaluateSubscript(const ArraySubscriptExpr *subscript) {
  const Expr *base = subscript->getBase(), *index = subscript->getIdx();
  const Term pointer = evaluate(base), position = evaluate(index);
  if (!base->getType()->isPointerType()) {
    memory.escape(pointer);
    return {};
  }
  const auto at = [&](const Term &place) { return advance(pointer, base->getType(), place, index->getType(), false); };
  const ConstantArrayType *table = program.context.getAsConstantArrayType(base->IgnoreParenImpCasts()->getType());
  // An array of one element may stand for a longer one at the end of its struct.
  if (position.value() || !table || table->getZExtSize() < 2 || table->getZExtSize() > kMaxTableLength ||
      !memory.hasValues(pointer))
    return at(position);
  Term address = pointer;
  for (uint64_t entry = 1; entry < table->getZExtSize(); ++entry)
    address = select(equal(position, entry), at(constant(position.width(), entry)), address);
  return address;
}

Term Interpreter::load(const Expr *place, const Term &address) {
  const std::optional<ScalarType> scalar = program.scalarTypeOf(place->getType());
  if (!scalar || place->refersToBitField() || place->getType().isVolatileQualified()) return {};
  Term value = loadScalar(address, *scalar, program.labelOf(place));
  if (place->getType()->isPointerType())
    memory.setPointee(value, program.aliasTypeOf(place->getType()->getPointeeType()));
  return value;
}

Term Interpreter::loadScalar(const Term &address, ScalarType type, const SymbolInfo &label) {
  const Term value = memory.load(address, type.bytes, label);
  return type.kind == ScalarType::Kind::Bool ? asBool(value) : value;
}

Term Interpreter::asBool(const Term &byte) {
  if (byte.op() != Op::Select && byte.op() != Op::Symbol) return byte;
  if (const auto known = bools.find(byte); known != bools.end()) return known->second;
  const Term value =
      byte.op() == Op::Symbol ? resize(symbol(1, byte.info()), 8) : select(byte[0], asBool(byte[1]), asBool(byte[2]));
  return bools[byte] = value;
}

Term Interpreter::convertScalar(const Term &value, ScalarType from, ScalarType to) {
  // Our addresses are not the program's.
  if (from.isPointer() && !to.isPointer() && to.kind != ScalarType::Kind::Bool && Memory::holdsAddress(value))
    return {};
  const Term converted = convert(value, from, to);
  return converted ? converted : floats.convert(value, from, to);
}

void Interpreter::store(const Expr *place, const Term &address, const Term &value) {
  const std::optional<ScalarType> scalar = program.scalarTypeOf(place->getType());
  if (value && scalar && value.width() == scalar->width() && !place->refersToBitField())
    memory.store(address, value, program.labelOf(place));
  else if (scalar && !place->refersToBitField())
    memory.store(address, symbol(scalar->width(), program.labelOf(place)), program.labelOf(place));
  else
    memory.forget(address, program.sizeOf(place->getType()));
}

Term Interpreter::evaluateBaseCast(const CastExpr *cast, const Term &object) {
  const bool isDown = cast->getCastKind() == CK_BaseToDerived;
  const QualType derived = isDown ? cast->getType() : cast->getSubExpr()->getType();
  const CXXRecordDecl *record =
      derived->isPointerType() ? derived->getPointeeCXXRecordDecl() : derived->getAsCXXRecordDecl();
  uint64_t offset = 0;
  for (const CXXBaseSpecifier *step : cast->path()) {
    if (step->isVirtual()) return object + symbol(64, {"offset"});
    const CXXRecordDecl *base = step->getType()->getAsCXXRecordDecl();
    offset += program.offsetOfBase(std::exchange(record, base), base);
  }
  return object.is(0) ? object : object + (isDown ? -offset : offset);
}

Term Interpreter::evaluateCast(const CastExpr *cast, const Term &destination) {
  const Expr *operand = cast->getSubExpr();
  switch (cast->getCastKind()) {
  case CK_NoOp:
  case CK_ConstructorConversion:
  case CK_UserDefinedConversion:
  case CK_ArrayToPointerDecay:
  case CK_FunctionToPointerDecay:
  case CK_BuiltinFnToFnPtr:
  case CK_BitCast:
  case CK_LValueBitCast: return evaluate(operand, destination);
  case CK_LValueToRValue: return load(operand, evaluate(operand));
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase:
  case CK_BaseToDerived: return destination ? (skip(operand), Term()) : evaluateBaseCast(cast, evaluate(operand));
  case CK_NullToPointer:
  case CK_ToVoid: evaluate(operand); return constant(64, 0);
  default: break;
  }
  const Term value = evaluate(operand);
  const auto from = program.scalarTypeOf(operand->getType()), to = program.scalarTypeOf(cast->getType());
  const bool isArithmetic = from && to && operand->isPRValue() && cast->getCastKind() != CK_Dynamic;
  Term converted = isArithmetic ? convertScalar(value, *from, *to) : Term();
  if (!converted) memory.escape(value);
  return converted;
}

Term Interpreter::evaluateIncrement(const UnaryOperator *unary) {
  const Expr *place = unary->getSubExpr();
  const Term address = evaluate(place), before = load(place, address);
  Term after;
  if (before && place->getType()->isPointerType()) {
    after = advance(before, place->getType(), constant(32, 1), program.context.IntTy, unary->isDecrementOp());
  } else if (before) {
    const ScalarType type = *program.scalarTypeOf(place->getType());
    const Term one = type.isFloat() ? floatConstant(1, type) : constant(type.width(), 1);
    after = calculate(unary->isDecrementOp() ? Operator::Subtract : Operator::Add, type, before, one);
  }
  store(place, address, after);
  return unary->isPostfix() ? before : address;
}

Term Interpreter::evaluateUnary(const UnaryOperator *unary) {
  if (unary->isIncrementDecrementOp()) return evaluateIncrement(unary);
  Term value = evaluate(unary->getSubExpr());
  const std::optional<ScalarType> type = program.scalarTypeOf(unary->getType());
  switch (unary->getOpcode()) {
  case UO_AddrOf:
    if (unary->getType()->isMemberPointerType()) memory.escape(value);
    return value;
  case UO_Deref:
  case UO_Plus:
  case UO_Extension: return value;
  case UO_LNot: return type ? resize(equal(value, 0), type->width()) : Term();
  case UO_Not: return type ? ~value : Term();
  case UO_Minus:
    if (!type) return {};
    return calculate(Operator::Subtract, *type,
                     type->isFloat() ? floatConstant(-0.0, *type) : constant(type->width(), 0), value);
  default: memory.escape(value); return {};
  }
}

Term Interpreter::combine(const BinaryOperator *binary, QualType type, const Term &left, const Term &right) {
  const BinaryOperatorKind kind = binary->getOpcode();
  const std::optional<Operator> op = operatorOf(kind);
  const QualType rightType = binary->getRHS()->getType();
  const auto scalar = program.scalarTypeOf(type);
  if (!op || !scalar || !program.scalarTypeOf(rightType)) return {};
  const auto compute = [&](const Term &first, const Term &second) {
    const Term value = calculate(*op, *scalar, first, second);
    return value || !scalar->isFloat() ? value
                                       : floats.calculate(*op, *scalar, first, second, program.labelOf(binary).name);
  };
  if (binary->isComparisonOp()) {
    const bool isMirrored = kind == BO_GT || kind == BO_GE;
    const Term holds = isMirrored ? compute(right, left) : compute(left, right);
    return holds ? resize(kind == BO_NE ? ~holds : holds, 8) : Term();
  }
  if (type->isPointerType() && rightType->isPointerType()) {
    const uint64_t stride = program.sizeOf(type->getPointeeType());
    return stride == 0 ? Term() : apply(Op::SDiv, left - right, constant(64, stride));
  }
  if (type->isPointerType()) return advance(left, type, right, rightType, op == Operator::Subtract);
  if (rightType->isPointerType()) return advance(right, rightType, left, type, false);
  return compute(left, right);
}

Term Interpreter::evaluateAssignment(const BinaryOperator *assignment) {
  const Expr *place = assignment->getLHS();
  program.nameAfter(assignment->getRHS(), program.labelOf(place).name);
  Term value = evaluate(assignment->getRHS());
  Term address = evaluate(place);
  if (const auto *compound = dyn_cast<CompoundAssignOperator>(assignment)) {
    const auto stored = program.scalarTypeOf(place->getType()),
               computed = program.scalarTypeOf(compound->getComputationLHSType());
    Term left = load(place, address);
    if (left) left = computed ? convertScalar(left, *stored, *computed) : Term();
    value = left ? combine(compound, compound->getComputationLHSType(), left, value) : Term();
    if (value) value = convertScalar(value, *computed, *stored);
  }
  // An assignment on the host does not reach the device's copy.
  bool isOnDevice = false;
  if (program.hasDeviceConstants)
    forEachUse(place, [&](const Decl *used, bool) {
      isOnDevice |= isa<VarDecl>(used) && isDeviceConstant(cast<VarDecl>(used));
    });
  store(place, address, isOnDevice ? Term() : value);
  return address;
}

Term Interpreter::evaluateLogic(const BinaryOperator *logic) {
  const bool isAnd = logic->getOpcode() == BO_LAnd;
  const Term left = evaluateCondition(logic->getLHS());
  PathState decided = memory.state.split(isAnd ? left : ~left);
  const Term right = evaluateCondition(logic->getRHS());
  memory.join(std::move(decided));
  return resize(isAnd ? left & right : left | right, 8);
}

Term Interpreter::evaluateBinary(const BinaryOperator *binary, const Term &destination) {
  if (binary->isAssignmentOp()) return evaluateAssignment(binary);
  if (binary->isLogicalOp()) return evaluateLogic(binary);
  if (binary->isPtrMemOp()) {
    skip(binary);
    return {};
  }
  const Term left = evaluate(binary->getLHS());
  if (binary->isCommaOp()) return evaluate(binary->getRHS(), destination);
  return combine(binary, binary->getLHS()->getType(), left, evaluate(binary->getRHS()));
}

Term Interpreter::evaluateCondition(const Expr *condition) {
  return memory.state.decide(~equal(evaluate(condition), 0));
}

Term Interpreter::evaluateChoice(const ConditionalOperator *choice, const Term &destination) {
  const Term condition = evaluateCondition(choice->getCond());
  PathState others = memory.state.split(condition);
  Term first = evaluate(choice->getTrueExpr(), destination);
  std::swap(memory.state, others);
  Term second = evaluate(choice->getFalseExpr(), destination);
  const bool hasFirst = others.isReachable, hasSecond = memory.state.isReachable;
  memory.join(std::move(others));
  if (!hasFirst || !hasSecond) return hasFirst ? first : second;
  return first.width() == second.width() ? select(condition, first, second) : Term();
}

} // namespace tilecheck::frontend::host
