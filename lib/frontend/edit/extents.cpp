#include "extents.h"

#include "polynomial.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;
using Size = std::optional<Polynomial>;

/// Of the parts of one subscript, which its variables' initialisers can multiply.
constexpr unsigned kMaxSteps = 200;

const VarDecl *variableOf(const Expr *expression) {
  const auto *reference = dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts());
  return reference != nullptr ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
}

QualType elementOf(QualType type) { return {type->getPointeeOrArrayElementType(), 0}; }
QualType elementOf(const VarDecl &view) {
  const QualType type = view.getType();
  return type->isPointerType() ? type->getPointeeType() : type->getAsArrayTypeUnsafe()->getElementType();
}

/// How a function's parameters are spelled where the size is to be written: at `launch`, or else before `view`.
class Scope {
public:
  Scope(const FunctionDecl &function, SourceText &source, const CUDAKernelCallExpr *launch, const VarDecl *view)
      : function(function), source(source), launch(launch), view(view) {}

  Size parameter(const ParmVarDecl &parameter) const {
    if (launch == nullptr) return Polynomial::of(parameter.getName().str());
    return ofHost(launch->getArg(parameter.getFunctionScopeIndex()));
  }

  Size templateParameter(const SubstNonTypeTemplateParmExpr &use) const {
    if (launch == nullptr) return Polynomial::of(use.getParameter()->getNameAsString());
    const TemplateArgumentLoc *given = templateArgument(use.getIndex());
    return given != nullptr && given->getArgument().getKind() == TemplateArgument::Expression
               ? ofHost(given->getSourceExpression())
               : std::nullopt;
  }

  Size blockLength(char axis) const {
    if (launch == nullptr) return Polynomial::of(fmt::format("blockDim.{}", axis));
    const Expr *block = launch->getConfig()->getArg(1)->IgnoreUnlessSpelledInSource();
    if (const auto *cast = dyn_cast<CXXFunctionalCastExpr>(block)) block = cast->getSubExpr()->IgnoreImplicit();
    if (const auto *made = dyn_cast<CXXConstructExpr>(block); made != nullptr && made->getNumArgs() == 3)
      return ofHost(made->getArg(axis - 'x'));
    if (block->getType()->isIntegralOrEnumerationType()) return axis == 'x' ? ofHost(block) : 1;
    if (!isa<DeclRefExpr, MemberExpr>(block) || block->HasSideEffects(function.getASTContext())) return std::nullopt;
    return Polynomial::of(fmt::format("{}.{}", source.textOf(block->getSourceRange()), axis));
  }

  bool sees(const VarDecl &variable) const {
    return !variable.isLocalVarDecl() ||
           (view != nullptr && source.placeOf(variable.getLocation()) < source.placeOf(view->getLocation()));
  }

  /// Empty if no spelling holds for every instantiation.
  std::string nameOf(QualType type) const {
    if (const auto *substituted = type->getAs<SubstTemplateTypeParmType>()) {
      if (substituted->getAssociatedDecl()->getCanonicalDecl() != function.getCanonicalDecl() &&
          substituted->getAssociatedDecl() != function.getPrimaryTemplate())
        return function.isTemplateInstantiation() ? "" : nameOf(substituted->getReplacementType());
      if (launch == nullptr) return substituted->getReplacedParameter()->getNameAsString();
      const TemplateArgumentLoc *given = templateArgument(substituted->getIndex());
      return given != nullptr ? source.textOf(given->getSourceRange()) : "";
    }
    if (function.isTemplateInstantiation() && !isa<BuiltinType>(type)) return {};
    return type.getUnqualifiedType().getAsString(function.getASTContext().getPrintingPolicy());
  }

  Size bytesOf(QualType type) const {
    if (type->isCharType() && type->getAs<SubstTemplateTypeParmType>() == nullptr) return 1;
    if (const std::string name = nameOf(type); !name.empty()) return Polynomial::of(fmt::format("sizeof({})", name));
    if (launch == nullptr) return std::nullopt;
    // A type that was deduced from a pointer.
    for (const auto [parameter, argument] : llvm::zip(function.parameters(), launch->arguments()))
      if (parameter->getType()->isPointerType() && elementOf(parameter->getType()) == QualType(type.getTypePtr(), 0) &&
          variableOf(argument) != nullptr)
        return Polynomial::of(fmt::format("sizeof(*{})", variableOf(argument)->getNameAsString()));
    return std::nullopt;
  }

private:
  const TemplateArgumentLoc *templateArgument(unsigned index) const {
    const auto *callee = dyn_cast<DeclRefExpr>(launch->getCallee()->IgnoreParenImpCasts());
    return callee != nullptr && index < callee->getNumTemplateArgs() ? &callee->getTemplateArgs()[index] : nullptr;
  }

  /// The value is computed a second time, so that must change nothing.
  Size ofHost(const Expr *value) const {
    if (const auto *omitted = dyn_cast<CXXDefaultArgExpr>(value)) value = omitted->getExpr();
    const std::string text = source.textOf(value->getSourceRange());
    value = value->IgnoreImplicit();
    if (text.empty() || value->HasSideEffects(function.getASTContext())) return std::nullopt;
    if (int64_t number = 0; !StringRef(text).getAsInteger(0, number)) return number;
    const bool isPrimary = isa<DeclRefExpr, MemberExpr, ParenExpr, IntegerLiteral, SubstNonTypeTemplateParmExpr>(value);
    return Polynomial::of(isPrimary ? text : fmt::format("({})", text));
  }

  const FunctionDecl &function;
  SourceText &source;
  const CUDAKernelCallExpr *launch;
  const VarDecl *view;
};

/// How far one function's subscripts reach in each of its pointers and dynamic arrays.
class Extents {
public:
  Extents(const FunctionDecl &function, SourceText &source, const Scope &scope)
      : function(function), source(source), scope(scope) {
    findChanges(function.getBody(), nullptr);
    findSubscripts(function.getBody());
  }

  /// In elements; nothing for one with a subscript that is not understood, or that this configuration leaves out.
  llvm::MapVector<const VarDecl *, Polynomial> all() {
    llvm::MapVector<const VarDecl *, Polynomial> known;
    for (const auto &[view, ends] : reached)
      if (!unknown.contains(view) && !changed.contains(view) &&
          source.isSeenEverywhere(*view, source.around(function.getSourceRange())))
        known[view] = Polynomial::largest(ends);
    return known;
  }

  /// In bytes from the start of dynamic shared memory; nothing if it points elsewhere.
  Size startOf(const VarDecl &view) {
    if (view.hasAttr<CUDASharedAttr>()) return view.hasExternalStorage() ? Size(0) : std::nullopt;
    return view.isLocalVarDecl() && view.hasInit() && !changed.contains(&view) ? startOf(view.getInit()) : std::nullopt;
  }

  unsigned steps = 0;

private:
  struct Bound {
    Polynomial most;
    /// It has just that value, in every thread.
    bool isExact = true;
  };
  /// The expression with this text is below `limit`, or if not strict at most that.
  struct Guard {
    std::string text;
    const Expr *limit;
    bool isStrict;
  };

  void findChanges(const Stmt *statement, const Stmt *parent) {
    if (statement == nullptr) return;
    const auto *reference = dyn_cast<DeclRefExpr>(statement);
    if (reference != nullptr && !isa_and_nonnull<ImplicitCastExpr>(parent) && !reference->getType().isConstQualified())
      changed.insert(reference->getDecl());
    for (const Stmt *child : statement->children()) findChanges(child, isa<ParenExpr>(statement) ? parent : statement);
  }

  void assume(const Expr *condition, bool holds) {
    const auto *test = dyn_cast_or_null<BinaryOperator>(condition ? condition->IgnoreParenImpCasts() : nullptr);
    if (test == nullptr) return;
    if (test->getOpcode() == (holds ? BO_LAnd : BO_LOr)) {
      assume(test->getLHS(), holds);
      return assume(test->getRHS(), holds);
    }
    if (!test->isComparisonOp() || test->getOpcode() == BO_Cmp) return;
    const BinaryOperatorKind kind = holds ? test->getOpcode() : BinaryOperator::negateComparisonOp(test->getOpcode());
    if (kind == BO_NE) return;
    const bool isReversed = kind == BO_GT || kind == BO_GE;
    guards.push_back({source.textOf((isReversed ? test->getRHS() : test->getLHS())->getSourceRange()),
                      isReversed ? test->getLHS() : test->getRHS(), kind == BO_LT || kind == BO_GT});
  }

  void findSubscripts(const Stmt *statement) {
    if (statement == nullptr) return;
    if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(statement)) note(*subscript);
    const size_t outer = guards.size();
    for (const Stmt *child : statement->children()) {
      const size_t before = guards.size();
      if (const auto *branch = dyn_cast<IfStmt>(statement); branch && child != branch->getCond())
        assume(branch->getCond(), child != branch->getElse());
      if (const auto *choice = dyn_cast<ConditionalOperator>(statement); choice && child != choice->getCond())
        assume(choice->getCond(), child == choice->getTrueExpr());
      if (const auto *loop = dyn_cast<ForStmt>(statement); loop && child == loop->getBody())
        assume(loop->getCond(), true);
      findSubscripts(child);
      guards.resize(before);
      if (const auto *exit = dyn_cast_or_null<IfStmt>(child); exit && isa<ReturnStmt, ContinueStmt>(exit->getThen()))
        assume(exit->getCond(), false);
    }
    guards.resize(outer);
  }

  void note(const ArraySubscriptExpr &subscript) {
    const VarDecl *view = variableOf(subscript.getBase());
    if (view == nullptr || isa<ParmVarDecl>(view) || view->getType()->isReferenceType()) return;
    steps = 0;
    if (const std::optional<Bound> index = boundOf(subscript.getIdx()))
      reached[view].push_back(index->most + 1);
    else
      unknown.insert(view);
  }

  std::optional<Bound> exactly(const Size &size) { return size ? std::optional(Bound{*size}) : std::nullopt; }

  std::optional<Bound> boundOf(const Expr *expression) {
    if (++steps > kMaxSteps) return std::nullopt;
    std::optional<Bound> own = unguardedBoundOf(expression);
    if (own && own->isExact) return own;
    const std::string text = source.textOf(expression->getSourceRange());
    for (const Guard &guard : llvm::reverse(guards))
      if (const std::optional<Bound> limit = !text.empty() && guard.text == text ? boundOf(guard.limit) : std::nullopt)
        return Bound{limit->most - int(guard.isStrict), false};
    return own;
  }

  std::optional<Bound> unguardedBoundOf(const Expr *expression) {
    const std::string text = source.textOf(expression->getSourceRange());
    const bool isName = !text.empty() && !isDigit(text[0]) &&
                        llvm::all_of(text, [](char letter) { return isAsciiIdentifierContinue(letter); });
    if (isName && expression->getBeginLoc().isMacroID() && expression->isIntegerConstantExpr(function.getASTContext()))
      return Bound{Polynomial::of(text)};
    if (text == "warpSize") return Bound{kWarpSize};
    for (const char axis : {'x', 'y', 'z'}) {
      if (text == fmt::format("blockDim.{}", axis)) return exactly(scope.blockLength(axis));
      if (const Size length = text == fmt::format("threadIdx.{}", axis) ? scope.blockLength(axis) : std::nullopt)
        return Bound{*length - 1, false};
    }
    if (const auto *literal = dyn_cast<IntegerLiteral>(expression))
      return Bound{int64_t(literal->getValue().getZExtValue())};
    if (const auto *inner = dyn_cast<ParenExpr>(expression)) return boundOf(inner->getSubExpr());
    if (const auto *cast = dyn_cast<CastExpr>(expression)) return boundOf(cast->getSubExpr());
    if (const auto *omitted = dyn_cast<CXXDefaultArgExpr>(expression)) return boundOf(omitted->getExpr());
    if (const auto *use = dyn_cast<SubstNonTypeTemplateParmExpr>(expression))
      return exactly(scope.templateParameter(*use));
    if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(expression); size && size->getKind() == UETT_SizeOf)
      return exactly(scope.bytesOf(size->getTypeOfArgument()));
    if (const auto *operation = dyn_cast<BinaryOperator>(expression)) return boundOf(*operation);
    const auto *reference = dyn_cast<DeclRefExpr>(expression);
    if (reference == nullptr || changed.contains(reference->getDecl())) return std::nullopt;
    const auto *variable = dyn_cast<VarDecl>(reference->getDecl());
    if (variable != nullptr && variable->isLocalVarDeclOrParm()) return boundOf(*variable);
    if (text.empty() || !reference->isIntegerConstantExpr(function.getASTContext())) return std::nullopt;
    return Bound{Polynomial::of(text)};
  }

  std::optional<Bound> boundOf(const VarDecl &local) {
    if (const auto passed = arguments.find(&local); passed != arguments.end()) return boundOf(passed->second);
    if (const auto *parameter = dyn_cast<ParmVarDecl>(&local))
      return llvm::is_contained(function.parameters(), parameter) ? exactly(scope.parameter(*parameter)) : std::nullopt;
    const std::optional<Bound> value = local.hasInit() ? boundOf(local.getInit()) : std::nullopt;
    return value && value->isExact && scope.sees(local) ? Bound{Polynomial::of(local.getName().str())} : value;
  }

  std::optional<Bound> boundOf(const BinaryOperator &operation) {
    const std::optional<Bound> left = boundOf(operation.getLHS()), right = boundOf(operation.getRHS());
    if (!right) return std::nullopt;
    if (operation.getOpcode() == BO_Rem) return Bound{right->most - 1, false};
    if (operation.getOpcode() == BO_And) return Bound{right->most, false};
    if (!left) return std::nullopt;
    const bool isExact = left->isExact && right->isExact;
    const int64_t shift = right->isExact ? right->most.constant().value_or(-1) : -1;
    switch (operation.getOpcode()) {
    case BO_Add: return Bound{left->most + right->most, isExact};
    case BO_Sub: return Bound{right->isExact ? left->most - right->most : left->most, isExact};
    case BO_Mul: return Bound{left->most * right->most, isExact};
    case BO_Div: return Bound{right->isExact ? left->most / right->most : left->most, isExact};
    case BO_Shl:
    case BO_Shr:
      if (shift < 0 || shift > 31) return std::nullopt;
      return Bound{operation.getOpcode() == BO_Shl ? left->most * (int64_t{1} << shift)
                                                   : left->most / (int64_t{1} << shift),
                   isExact};
    default: return std::nullopt;
    }
  }

  Size startOf(const Expr *pointer, const Expr *elements, QualType element) {
    const Size base = startOf(pointer), bytes = scope.bytesOf(element);
    const std::optional<Bound> offset = boundOf(elements);
    return base && bytes && offset ? Size(*base + offset->most * *bytes) : std::nullopt;
  }

  Size startOf(const Expr *pointer) {
    pointer = pointer->IgnoreParenCasts();
    if (++steps > kMaxSteps) return std::nullopt;
    if (const VarDecl *view = variableOf(pointer)) return startOf(*view);
    if (const auto *sum = dyn_cast<BinaryOperator>(pointer);
        sum && sum->getOpcode() == BO_Add && sum->getType()->isPointerType())
      return startOf(sum->getLHS(), sum->getRHS(), sum->getType()->getPointeeType());
    if (const auto *same = dyn_cast<UnaryOperator>(pointer); same && same->getOpcode() == UO_Plus)
      return startOf(same->getSubExpr());
    if (const auto *address = dyn_cast<UnaryOperator>(pointer); address && address->getOpcode() == UO_AddrOf) {
      const auto *element = dyn_cast<ArraySubscriptExpr>(address->getSubExpr()->IgnoreParens());
      return element != nullptr ? startOf(element->getBase(), element->getIdx(), element->getType()) : std::nullopt;
    }
    // The usual helper that declares the dynamic array and returns it as some type.
    const auto *call = dyn_cast<CallExpr>(pointer);
    const FunctionDecl *callee = nullptr;
    if (call == nullptr || call->getDirectCallee() == nullptr || !call->getDirectCallee()->hasBody(callee))
      return std::nullopt;
    const auto *body = dyn_cast<CompoundStmt>(callee->getBody());
    const auto *result = dyn_cast_or_null<ReturnStmt>(body != nullptr ? body->body_back() : nullptr);
    if (result == nullptr || result->getRetValue() == nullptr) return std::nullopt;
    findChanges(body, nullptr);
    for (const auto [parameter, argument] : llvm::zip(callee->parameters(), call->arguments()))
      arguments[parameter] = argument;
    return startOf(result->getRetValue());
  }

  const FunctionDecl &function;
  SourceText &source;
  const Scope &scope;
  llvm::DenseSet<const ValueDecl *> changed, unknown;
  llvm::MapVector<const VarDecl *, std::vector<Polynomial>> reached;
  std::map<const VarDecl *, const Expr *> arguments;
  std::vector<Guard> guards;
};

} // namespace

std::map<std::string, Rewrite> startsAfterOthers(const VarDecl &view, const FunctionDecl &function,
                                                 SourceText &source) {
  const std::optional<Rewrite> initialiser = source.exactly(view.getInit()->getSourceRange());
  if (!initialiser || view.getInitStyle() != VarDecl::CInit) return {};
  const Scope scope(function, source, nullptr, &view);
  const ASTContext &context = function.getASTContext();
  const QualType own = elementOf(view);
  const std::string ownName = scope.nameOf(own);
  std::map<std::string, Rewrite> starts;
  for (auto [other, extent] : Extents(function, source, scope).all()) {
    if (other == &view || !scope.sees(*other)) continue;
    const QualType element = elementOf(*other);
    const bool isSameType = context.hasSameType(own, element) && ownName == scope.nameOf(element);
    if (!isSameType && (ownName.empty() || own->isIncompleteType())) continue;
    // The other starts on a boundary of both types if it starts the buffer, or else the new check objects.
    if (const auto group = int64_t(context.getTypeAlign(own) / context.getTypeAlign(element)); group > 1)
      extent = (extent + (group - 1)) / group * group;
    const std::string start = fmt::format("{} + {}", other->getNameAsString(), extent.text());
    starts[other->getNameAsString()] = {initialiser->old,
                                        isSameType ? start : fmt::format("reinterpret_cast<{} *>({})", ownName, start)};
  }
  return starts;
}

std::optional<Rewrite> dynamicBytesFor(const CUDAKernelCallExpr &launch, const FunctionDecl &kernel,
                                       SourceText &source) {
  const CallExpr *configuration = launch.getConfig();
  if (configuration == nullptr || configuration->getNumArgs() < 3 || launch.getNumArgs() != kernel.getNumParams())
    return std::nullopt;
  const Scope scope(kernel, source, &launch, nullptr);
  Extents extents(kernel, source, scope);
  std::vector<Polynomial> ends;
  for (const auto &[view, extent] : extents.all()) {
    extents.steps = 0;
    if (const Size start = extents.startOf(*view), bytes = scope.bytesOf(elementOf(*view)); start && bytes)
      ends.push_back(*start + extent * *bytes);
  }
  const Expr *given = configuration->getArg(2);
  const bool isOmitted = isa<CXXDefaultArgExpr>(given);
  const std::optional<Rewrite> old = source.exactly((isOmitted ? configuration->getArg(1) : given)->getSourceRange());
  if (ends.empty() || !old || (!isOmitted && given->HasSideEffects(kernel.getASTContext()))) return std::nullopt;
  const std::string bytes = Polynomial::largest(ends).text();
  return isOmitted ? Rewrite{{old->old.end, old->old.end}, ", " + bytes} : Rewrite{old->old, bytes};
}

} // namespace tilecheck::frontend
