#include "extents.h"
#include "row_uses.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>

namespace tilecheck::frontend {
namespace {

using namespace clang;

/// Lists what the user's code declares and does. Templates count only as they are instantiated.
class Uses : public DynamicRecursiveASTVisitor {
public:
  Uses(ASTContext &context, SourceText &source) : sources(context.getSourceManager()), source(source) {
    ShouldVisitTemplateInstantiations = true;
    for (Decl *declaration : context.getTranslationUnitDecl()->noload_decls()) TraverseDecl(declaration);
  }

  llvm::SetVector<const FunctionDecl *> functions;
  llvm::SetVector<const VarDecl *> variables;
  std::vector<const CUDAKernelCallExpr *> launches;
  /// The shared arrays on whose layout code may rely: an access may leave its row.
  std::set<Place> exposed;
  /// For the others, the elements of the widest access in any instantiation.
  std::map<Place, int64_t> steps;

  bool TraverseDecl(Decl *declaration) override {
    if (declaration == nullptr || declaration->isInvalidDecl() || sources.isInSystemHeader(declaration->getLocation()))
      return true;
    source.see(declaration->getLocation());
    const auto *function = dyn_cast<FunctionDecl>(declaration);
    if (function != nullptr && function->isTemplated()) return true;
    if (function != nullptr && function->doesThisDeclarationHaveABody()) functions.insert(function);
    if (const auto *variable = dyn_cast<VarDecl>(declaration); variable && !variable->isTemplated())
      variables.insert(variable);
    // A lambda's body is part of the function around it.
    const bool isOutermost = function != nullptr && current == nullptr;
    if (isOutermost) current = function;
    const bool goesOn = DynamicRecursiveASTVisitor::TraverseDecl(declaration);
    if (isOutermost) current = nullptr;
    return goesOn;
  }
  bool VisitDeclRefExpr(DeclRefExpr *reference) override {
    source.see(reference->getLocation());
    if (reference->getDecl()->hasAttr<CUDASharedAttr>()) noteUse(*reference);
    return true;
  }
  bool VisitMemberExpr(MemberExpr *member) override {
    source.see(member->getMemberLoc());
    return true;
  }
  bool VisitCUDAKernelCallExpr(CUDAKernelCallExpr *launch) override {
    launches.push_back(launch);
    return true;
  }

private:
  void noteUse(const DeclRefExpr &mention) {
    const ASTContext &context = mention.getDecl()->getASTContext();
    const Place place = source.placeOf(mention.getDecl()->getLocation());
    const std::optional<uint64_t> widest =
        current != nullptr ? rowUses.widestAccessFrom(mention, *current) : std::nullopt;
    QualType row = mention.getType();
    while (widest && context.getAsArrayType(row)->getElementType()->isArrayType())
      row = context.getAsArrayType(row)->getElementType();
    const auto bytesOf = [&](QualType type) { return context.getTypeSizeInChars(type).getQuantity(); };
    if (!widest || row->isIncompleteType() || bytesOf(row) % int64_t(*widest) != 0)
      exposed.insert(place);
    else
      steps[place] = std::max({steps[place], int64_t{1},
                               int64_t(*widest) / std::max<int64_t>(bytesOf(context.getBaseElementType(row)), 1)});
  }

  const SourceManager &sources;
  SourceText &source;
  RowUses rowUses;
  const FunctionDecl *current = nullptr;
};

class PointFinder {
public:
  PointFinder(ASTContext &context, const ParseRequest &request)
      : context(context), request(request), source(context), uses(context, source) {}

  EditPoints find() {
    for (const FunctionDecl *function : uses.functions) addFunction(*function);
    for (const VarDecl *variable : uses.variables) {
      if (variable->hasAttr<CUDASharedAttr>()) addArray(*variable);
      if (variable->isLocalVarDecl() && variable->getType()->isPointerType() && variable->hasInit()) addView(*variable);
    }
    for (const CUDAKernelCallExpr *launch : uses.launches) addLaunch(*launch);
    return std::move(points);
  }

private:
  static bool isDeviceOnly(const FunctionDecl &function) {
    return function.hasAttr<CUDAGlobalAttr>() ||
           (function.hasAttr<CUDADeviceAttr>() && !function.hasAttr<CUDAHostAttr>() && !function.isConstexpr());
  }

  /// No other file can name it.
  bool isPrivate(const NamedDecl &declaration) const {
    const auto isHeader = request.file.extension() == ".cuh" || request.file.extension().string().starts_with(".h");
    return !isHeader && source.placeOf(declaration.getLocation()).file == request.file &&
           !(request.options.isRelocatable && declaration.isExternallyVisible());
  }

  /// It has a barrier under no condition, so every thread of a block must call it already.
  bool isCollective(const CompoundStmt &body) const {
    return llvm::any_of(body.body(), [&](const Stmt *statement) {
      return source.textOf(statement->getSourceRange()) == "__syncthreads()";
    });
  }

  static bool mayReturn(const Stmt *statement) {
    return statement != nullptr && (isa<ReturnStmt>(statement) || llvm::any_of(statement->children(), mayReturn));
  }

  Stretch extentOf(const FunctionDecl &function) const {
    const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
    return source.around({(pattern != nullptr ? *pattern : function).getLocation(), function.getBody()->getEndLoc()});
  }

  void addFunction(const FunctionDecl &function) {
    const auto *body = dyn_cast_or_null<CompoundStmt>(function.getBody());
    if (body == nullptr || body->body_empty() || !isDeviceOnly(function)) return;
    const Stretch extent = extentOf(function);
    EditPoints::Function &entry = points.functions[extent.begin];
    entry.extent = extent;
    entry.isKernel = function.hasAttr<CUDAGlobalAttr>();
    std::vector<BarrierPoint> found;
    listPoints(body, {}, extent, found);
    // A caller that no check will see may call it under any condition, with any arguments.
    if (!entry.isKernel && !(isPrivate(function) && source.isSeenEverywhere(function, std::nullopt))) {
      if (!isCollective(*body) || llvm::any_of(llvm::drop_end(body->body()), mayReturn)) return;
      std::erase_if(found, [](const BarrierPoint &point) { return point.depth != 0; });
    }
    llvm::append_range(entry.points, found);
    std::ranges::stable_sort(entry.points, {}, &BarrierPoint::place);
    entry.points.erase(llvm::unique(entry.points), entry.points.end());
  }

  void listPoints(const Stmt *statement, BarrierPoint around, const Stretch &function,
                  std::vector<BarrierPoint> &found) {
    if (!isa_and_nonnull<CompoundStmt, ForStmt, CXXForRangeStmt, WhileStmt, DoStmt, IfStmt, AttributedStmt>(statement))
      return;
    const auto *block = dyn_cast<CompoundStmt>(statement);
    if (block != nullptr && block->getLBracLoc().isMacroID()) return;
    const Stretch extent = source.around(statement->getSourceRange());
    const auto add = [&](SourceLocation location, bool closesBlock) {
      if (location.isMacroID() &&
          !Lexer::isAtStartOfMacroExpansion(location, context.getSourceManager(), context.getLangOpts()))
        return;
      if (const std::optional<Stretch> branch = source.branchAround(location, extent, function))
        found.push_back({source.placeOf(location), closesBlock, around.depth, *branch, around.loop});
    };
    BarrierPoint inside = around;
    inside.depth += unsigned(block != nullptr);
    if (!inside.loop && isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(statement)) inside.loop = extent;
    for (const Stmt *child : statement->children()) {
      if (block != nullptr) add(child->getBeginLoc(), false);
      listPoints(child, inside, function, found);
    }
    if (block != nullptr && !isa_and_nonnull<ReturnStmt>(block->body_back())) add(block->getRBracLoc(), true);
  }

  void addArray(const VarDecl &array) {
    const Place place = source.placeOf(array.getLocation());
    const auto *function = dyn_cast_or_null<FunctionDecl>(array.getParentFunctionOrMethod());
    const std::optional<Stretch> scope = function != nullptr ? std::optional(extentOf(*function)) : std::nullopt;
    if (uses.exposed.contains(place) || array.getTypeSourceInfo() == nullptr || (!scope && !isPrivate(array)) ||
        !source.isSeenEverywhere(array, scope))
      return;
    const Expr *length = nullptr;
    TypeLoc type = array.getTypeSourceInfo()->getTypeLoc();
    for (; const auto level = type.getUnqualifiedLoc().getAs<ArrayTypeLoc>(); type = level.getElementLoc())
      length = level.getSizeExpr();
    if (length == nullptr || type.getType()->isArrayType()) return;
    std::optional<Rewrite> row = source.exactly(length->getSourceRange());
    if (!row) return;
    if (row->text.find_first_of("<>&|^?") != std::string::npos) row->text = fmt::format("({})", row->text);
    points.arrays[place] = {*row, scope.value_or(Stretch{place, place}), std::max<int64_t>(uses.steps[place], 1)};
  }

  void addView(const VarDecl &view) {
    const auto *function = dyn_cast_or_null<FunctionDecl>(view.getParentFunctionOrMethod());
    if (function == nullptr || !function->hasBody() || !isDeviceOnly(*function)) return;
    for (auto &[other, start] : startsAfterOthers(view, *function, source))
      points.views[source.placeOf(view.getLocation())][other].insert(std::move(start));
  }

  void addLaunch(const CUDAKernelCallExpr &launch) {
    const FunctionDecl *kernel = nullptr;
    if (launch.getDirectCallee() == nullptr || !launch.getDirectCallee()->hasBody(kernel) || kernel->isTemplated() ||
        launch.containsErrors() || launch.isInstantiationDependent())
      return;
    if (std::optional<Rewrite> size = dynamicBytesFor(launch, *kernel, source)) {
      EditPoints::Launch &entry = points.launches[source.around(launch.getSourceRange())];
      entry.kernel = extentOf(*kernel).begin;
      entry.sizes.insert(std::move(*size));
    }
  }

  ASTContext &context;
  const ParseRequest &request;
  SourceText source;
  Uses uses;
  EditPoints points;
};

} // namespace

EditPoints findEditPoints(ASTContext &context, const ParseRequest &request) {
  return PointFinder(context, request).find();
}

} // namespace tilecheck::frontend
