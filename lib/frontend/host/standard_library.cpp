#include "interpreter.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

constexpr uint64_t kMaxCopiedElements = 64;
/// A vector is modelled as the address of its elements, and after that their number.
constexpr uint64_t kVectorSizeOffset = 8;

const SymbolInfo kVectorSize{"size()"};

/// The element type of a std::vector or one of Thrust's; null for any other class.
QualType vectorElementOf(const CXXRecordDecl *record) {
  const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(record);
  if (!instance) return {};
  const bool isVector = instance->isInStdNamespace()
                            ? instance->getName() == "vector"
                            : isAnyOf(instance->getName(), {"device_vector", "host_vector", "vector_base"});
  if (!isVector || instance->getTemplateArgs()[0].getKind() != TemplateArgument::Type) return {};
  const QualType element = instance->getTemplateArgs()[0].getAsType();
  return element->isBooleanType() ? QualType() : element;
}

} // namespace

Term Interpreter::callLibrary(const Call &call) {
  const FunctionDecl *callee = call.callee;
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) {
    const StringRef className = method->getParent()->getName();
    if (!call.self || !call.expression) return {};
    // A string that is made from a C string remembers it, for `std::stoi`.
    if (className == "basic_string" && isa<CXXConstructorDecl>(method) && call.arguments.size() == 2 &&
        call.argumentExpressions[0]->getType()->isPointerType() &&
        isa<CXXDefaultArgExpr>(call.argumentExpressions[1]) && !call.argumentExpressions[0]->isGLValue()) {
      memory.store(call.self, call.arguments[0], kPointer);
      return call.self;
    }
    if (className == "function") return callFunctionObject(call, method);
    return className.contains("unique_ptr") || className.contains("shared_ptr") ? callSmartPointer(call, method)
                                                                                : callVector(call, method);
  }
  const StringRef name = nameOf(callee);
  if (name.starts_with("cuda")) return callCuda(call, name);
  if (callee->isExternC() || callee->isInStdNamespace() || callee->getBuiltinID() != 0)
    if (Term result = callC(call, name)) return result;
  if (name == "__builtin_is_constant_evaluated") return constant(8, 0);
  if (isAnyOf(name, {"make_unique", "make_shared"})) return makeSmartPointer(call);
  if (call.arguments.empty()) return {};
  if (name == "__builtin_assume") {
    memory.state.assume(~equal(call.arguments[0], 0));
    return unknown(call.expression);
  }
  if (call.arguments.size() == 1 &&
      isAnyOf(name, {"move", "forward", "as_const", "addressof", "__addressof", "__builtin_addressof"}))
    return call.arguments[0];

  const QualType type = call.argumentExpressions[0]->getType();
  const auto scalar = program.scalarTypeOf(type), result = program.scalarTypeOf(call.expression->getType());
  const bool takesNumbers = llvm::all_of(call.argumentExpressions, [&](const Expr *argument) {
    return argument->isPRValue() && ASTContext::hasSameUnqualifiedType(argument->getType(), type);
  });
  if (!scalar || !result || !takesNumbers || call.arguments.size() > 2) return {};
  const Term value = calculateFunction(name, *scalar, call.arguments, *result);
  return value || !scalar->isFloat() || !result->isFloat() ? value : floats.call(name, *scalar, call.arguments);
}

// A std::function is modelled as the address of its copy of a lambda.
Term Interpreter::callFunctionObject(const Call &call, const CXXMethodDecl *method) {
  if (isa<CXXConstructorDecl>(method) && call.arguments.size() == 1) {
    const QualType type = call.argumentExpressions[0]->getType();
    const CXXRecordDecl *closure = type->getAsCXXRecordDecl();
    if (!closure || !closure->isLambda() || closure->isGenericLambda() || !closure->isTriviallyCopyable()) return {};
    const Term kept = memory.allocate();
    copy(kept, call.arguments[0], type);
    dynamicTypes[kept] = closure;
    memory.store(call.self, kept, kPointer);
    // Wherever the object is lost, so is this address, which exposes the lambda.
    memory.store(call.self + 8, addressOfFunction(closure->getLambdaCallOperator()), kPointer);
    return call.self;
  }
  const auto held = dynamicTypes.find(memory.load(call.self, 8, kPointer));
  if (method->getOverloadedOperator() != OO_Call || held == dynamicTypes.end() || !held->second->isLambda()) return {};
  Call inner = call;
  inner.callee = held->second->getLambdaCallOperator();
  inner.self = held->first;
  const auto typeOf = [](const ParmVarDecl *parameter) {
    return parameter->getType().getCanonicalType().getUnqualifiedType();
  };
  if (!llvm::equal(llvm::map_range(inner.callee->parameters(), typeOf),
                   llvm::map_range(method->parameters(), typeOf)) ||
      !ASTContext::hasSameType(inner.callee->getReturnType(), method->getReturnType()))
    return {};
  const Term result = dispatch(inner);
  return result ? result : unknown(call.expression, call.destination);
}

// A smart pointer is modelled as the pointer.
Term Interpreter::callSmartPointer(const Call &call, const CXXMethodDecl *method) {
  const OverloadedOperatorKind op = method->getOverloadedOperator();
  if (op == OO_Arrow || op == OO_Star || (method->getIdentifier() && method->getName() == "get"))
    return memory.load(call.self, 8, kPointer);
  if (!isa<CXXConstructorDecl>(method) || call.arguments.size() != 1 || !call.argumentExpressions[0]->isPRValue() ||
      !call.argumentExpressions[0]->getType()->isPointerType())
    return {};
  memory.store(call.self, call.arguments[0], kPointer);
  return call.self;
}

Term Interpreter::makeSmartPointer(const Call &call) {
  // The library's own code has resolved which constructor is meant; here only the plain cases are told apart.
  const CXXRecordDecl *record = call.callee->getTemplateSpecializationArgs()->get(0).getAsType()->getAsCXXRecordDecl();
  if (!record || !call.destination) return {};
  const auto takesArguments = [&](const CXXConstructorDecl *constructor) {
    return constructor->getNumParams() == call.arguments.size() &&
           llvm::all_of(constructor->parameters(), [&](const ParmVarDecl *parameter) {
             const QualType type = parameter->getType().getNonReferenceType();
             return ASTContext::hasSameUnqualifiedType(
                        type, call.argumentExpressions[parameter->getFunctionScopeIndex()]->getType()) &&
                    (parameter->getType()->isReferenceType() || program.scalarTypeOf(type));
           });
  };
  if (llvm::count_if(record->ctors(), takesArguments) != 1) return {};
  Call construction = call;
  construction.callee = *llvm::find_if(record->ctors(), takesArguments);
  if (!construction.callee->isUserProvided() || program.isLibrary(construction.callee) ||
      !construction.callee->hasBody())
    return {};
  construction.self = construction.destination = memory.allocate();
  for (const auto &[parameter, argument] : llvm::zip(construction.callee->parameters(), construction.arguments))
    if (!parameter->getType()->isReferenceType())
      argument = memory.load(argument, program.sizeOf(parameter->getType()), program.labelOf(parameter));
  dispatch(construction);
  dynamicTypes[construction.self] = record;
  memory.store(call.destination, construction.self, kPointer);
  return call.destination;
}

Term Interpreter::fillVector(const Call &call, QualType element) {
  Term size = constant(64, 0), source;
  if (!call.arguments.empty()) {
    const QualType first = call.argumentExpressions[0]->getType();
    const CXXRecordDecl *record = first->getAsCXXRecordDecl();
    const bool isList = record && record->getIdentifier() && record->getName() == "initializer_list";
    if (isList || !vectorElementOf(record).isNull()) {
      size = memory.load(call.arguments[0] + kVectorSizeOffset, 8, kVectorSize);
      if (record->isInStdNamespace()) source = memory.load(call.arguments[0], 8, kPointer);
    } else if (first->isIntegerType() && call.argumentExpressions[0]->isPRValue()) {
      size = resize(call.arguments[0], 64, first->isSignedIntegerType());
    } else {
      return {};
    }
  }
  // What `vector(n, value)` repeats may be a pointer.
  if (call.arguments.size() > 1 && call.argumentExpressions[1]->isGLValue() && !element->isArithmeticType())
    memory.escapeContents(call.arguments[1]);
  const Term data = memory.allocate();
  if (source && element.isTriviallyCopyableType(program.context) &&
      size.value().value_or(UINT64_MAX) <= kMaxCopiedElements) {
    for (uint64_t index = 0; index < *size.value(); ++index)
      copy(data + index * program.sizeOf(element), source + index * program.sizeOf(element), element);
  } else if (source && !element->isArithmeticType()) {
    memory.escapeContents(source);
  }
  memory.store(call.self, data, kPointer);
  memory.store(call.self + kVectorSizeOffset, size, kVectorSize);
  const QualType first = call.arguments.empty() ? QualType() : call.callee->getParamDecl(0)->getType();
  if (!first.isNull() && first->isRValueReferenceType()) memory.forget(call.arguments[0], 2 * kVectorSizeOffset);
  return call.self;
}

Term Interpreter::callVector(const Call &call, const CXXMethodDecl *method) {
  const QualType element = vectorElementOf(method->getParent());
  if (element.isNull()) return {};
  const StringRef name = method->getIdentifier() ? method->getName() : "";
  const bool fills = isa<CXXConstructorDecl>(method) || method->getOverloadedOperator() == OO_Equal || name == "assign";
  // Elements that are only ever copied bit by bit run none of the user's code.
  const bool makesElements =
      name == "resize" || (fills && !call.arguments.empty() && call.argumentExpressions[0]->getType()->isIntegerType());
  const bool copiesBits = element.isTriviallyCopyableType(program.context) && !makesElements;
  if (!copiesBits && ((fills && !call.arguments.empty()) || isAnyOf(name, {"reserve", "resize", "clear"})))
    runUnseen(program.hooksOf(element));
  if (fills) return fillVector(call, element);

  const Term sizeAddress = call.self + kVectorSizeOffset;
  const SymbolInfo &sizeLabel = name == "size" ? program.labelOf(call.expression) : kVectorSize;
  Term size = memory.load(sizeAddress, 8, sizeLabel);
  Term data = memory.load(call.self, 8, kPointer);
  const auto at = [&](const Term &index) {
    return advance(data, program.context.getPointerType(element), index, program.context.getSizeType(), false);
  };
  if (name == "size") return size;
  if (name == "empty") return resize(equal(size, 0), 8);
  if (name == "reserve") return size;
  if (name == "emplace_back") {
    Term result = callUnknown(call);
    memory.store(sizeAddress, size + 1, kVectorSize);
    return result;
  }
  if (isAnyOf(name, {"resize", "clear", "push_back"})) {
    const bool isStandard = method->getParent()->isInStdNamespace();
    if (name == "push_back" && isStandard && element.isTriviallyCopyableType(program.context))
      copy(at(size), call.arguments[0], element);
    else if (name == "push_back")
      callUnknown(call);
    else
      memory.forget(data);
    if (name == "resize" && call.arguments.size() > 1) memory.escapeContents(call.arguments[1]);
    memory.store(sizeAddress,
                 name == "resize"  ? call.arguments[0]
                 : name == "clear" ? constant(64, 0)
                                   : size + 1,
                 kVectorSize);
    return size;
  }
  const bool isIndexing = method->getOverloadedOperator() == OO_Subscript || name == "at";
  if (!isIndexing && !isAnyOf(name, {"data", "front", "back", "begin", "cbegin", "end", "cend"})) return {};
  if (!method->getParent()->isInStdNamespace()) {
    memory.escape(data);
    return unknown(call.expression, call.destination);
  }
  Term address = isIndexing              ? at(call.arguments[0])
                 : name == "back"        ? at(size + UINT64_MAX)
                 : name.ends_with("end") ? at(size)
                                         : data;
  if (!call.destination) return address;
  // An iterator wraps a pointer.
  if (program.sizeOf(call.expression->getType()) != 8) return {};
  memory.store(call.destination, address, kPointer);
  return call.destination;
}

} // namespace tilecheck::frontend::host
