#include "function_survey.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;
using VariableKind = SourceFacts::Variable::Kind;

uint64_t sizeOf(QualType type, const ASTContext &context) {
  if (!type->isObjectType() || type->isIncompleteType() || type->isDependentType() || !type->isConstantSizeType())
    return 0;
  const RecordDecl *record = context.getBaseElementType(type)->getAsRecordDecl();
  return record && record->isInvalidDecl() ? 0 : context.getTypeSizeInChars(type).getQuantity();
}

std::vector<uint64_t> extentsOf(QualType type, const ASTContext &context) {
  std::vector<uint64_t> extents;
  for (const ArrayType *array = context.getAsArrayType(type); array;
       array = context.getAsArrayType(array->getElementType())) {
    const auto *sized = dyn_cast<ConstantArrayType>(array);
    extents.push_back(sized ? sized->getZExtSize() : 0);
  }
  return extents;
}

ElementType describeElement(QualType type, const ASTContext &context) {
  type = context.getBaseElementType(type).getUnqualifiedType();
  ElementType element{.name = type.getAsString(context.getPrintingPolicy()), .bytes = sizeOf(type, context)};
  element.isRaw = type->isVoidType() || type->isCharType() || type->isStdByteType();
  if (element.isRaw) return element;
  if (type->isIntegerType()) element.scalar = fmt::format("int{}", 8 * element.bytes);
  if (type->isRealFloatingType()) element.scalar = type.getCanonicalType().getAsString();
  return element;
}

bool mentionsAny(StringRef text, std::initializer_list<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return text.contains(word); });
}

class Surveyor : public DynamicRecursiveASTVisitor {
public:
  Surveyor(ASTContext &context, SourceFacts &facts) : context(context), facts(facts) {
    ShouldVisitImplicitCode = true;
    ShouldVisitLambdaBody = false;
  }

  FunctionSurvey survey;

  // A lambda's body and a local class's methods are surveyed when they are called.
  bool TraverseLambdaExpr(LambdaExpr *lambda) override {
    for (Expr *capture : lambda->capture_inits()) TraverseStmt(capture);
    return true;
  }
  bool TraverseCXXRecordDecl(CXXRecordDecl *) override { return true; }

  bool VisitDecl(Decl *declaration) override {
    survey.hasInvalidCode |= declaration->isInvalidDecl();
    return true;
  }
  bool VisitExpr(Expr *expression) override {
    survey.hasInvalidCode |= expression->containsErrors();
    return true;
  }
  bool VisitDeclRefExpr(DeclRefExpr *reference) override {
    refer(reference->getDecl());
    return true;
  }
  bool VisitMemberExpr(MemberExpr *member) override {
    refer(member->getMemberDecl());
    return true;
  }
  bool VisitCXXConstructExpr(CXXConstructExpr *construction) override {
    refer(construction->getConstructor());
    if (const CXXRecordDecl *record = construction->getConstructor()->getParent(); !record->hasTrivialDestructor())
      refer(record->getDestructor());
    return true;
  }
  bool VisitCXXInheritedCtorInitExpr(CXXInheritedCtorInitExpr *construction) override {
    refer(construction->getConstructor());
    return true;
  }
  bool VisitCXXBindTemporaryExpr(CXXBindTemporaryExpr *temporary) override {
    referToDestructor(temporary->getType());
    return true;
  }
  bool VisitCallExpr(CallExpr *call) override {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee());
    survey.needsChecking |= !call->getDirectCallee() || (method && method->isVirtual());
    return true;
  }
  bool VisitGCCAsmStmt(GCCAsmStmt *assembly) override {
    survey.needsChecking |= mentionsAny(assembly->getAsmString(), {"shared", "bar", "trap", "matrix", "call", "wgmma"});
    return true;
  }
  bool VisitReturnStmt(ReturnStmt *statement) override {
    if (!statement->getRetValue()) facts.returns.insert(place(statement->getReturnLoc()));
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    // The parser disguised this one, as Clang would have refused its constructor.
    if (const auto *note = variable->getAttr<AnnotateAttr>(); note && note->getAnnotation() == "tilecheck-shared")
      variable->addAttr(CUDASharedAttr::CreateImplicit(context));
    if (!variable->hasLocalStorage() || isa<ParmVarDecl>(variable) || variable->isImplicit()) return true;
    const QualType type = variable->getType();
    if (type.isNull() || variable->isInvalidDecl()) return true;
    referToDestructor(type);
    if (isInLibrary(*variable)) return true;
    if (type->isPointerType() || type->isReferenceType())
      annotate(*variable, VariableKind::LocalPointer, type->getPointeeType());
    if (type->isRecordType())
      facts.objects.push_back(
          {variable->getNameAsString(), place(variable->getLocation()), place(variable->getEndLoc())});
    return true;
  }

  // Clang gives `*(float4 *)&tile[i]` the alignment of `tile`, and LLVM would then split the access. nvcc trusts the
  // cast. A unary plus on the pointer hides where it came from.
  bool VisitExplicitCastExpr(ExplicitCastExpr *cast) override {
    Expr *operand = cast->getSubExpr();
    if (cast->containsErrors() || cast->isInstantiationDependent()) return true;
    if (cast->getCastKind() == CK_BitCast && operand->getType()->isPointerType()) {
      cast->setSubExpr(unary(UO_Plus, operand, operand->getType()));
    } else if (cast->getCastKind() == CK_LValueBitCast && operand->isLValue()) {
      const QualType pointer = context.getPointerType(cast->getType());
      Expr *address = unary(UO_AddrOf, operand, context.getPointerType(operand->getType()));
      Expr *retyped = ImplicitCastExpr::Create(context, pointer, CK_BitCast, address, nullptr, VK_PRValue, {});
      cast->setSubExpr(unary(UO_Deref, unary(UO_Plus, retyped, pointer), cast->getType()));
    }
    return true;
  }

private:
  Place place(SourceLocation location) const { return placeOf(location, context.getSourceManager()); }

  bool isInLibrary(const Decl &declaration) const {
    return context.getSourceManager().isInSystemHeader(declaration.getLocation());
  }

  Expr *unary(UnaryOperatorKind kind, Expr *operand, QualType type) const {
    return UnaryOperator::Create(context, operand, kind, type, kind == UO_Deref ? VK_LValue : VK_PRValue, OK_Ordinary,
                                 operand->getBeginLoc(), false, {});
  }

  void referToDestructor(QualType type) {
    const CXXRecordDecl *record = context.getBaseElementType(type)->getAsCXXRecordDecl();
    if (record && record->hasDefinition() && !record->hasTrivialDestructor()) refer(record->getDestructor());
  }

  void refer(ValueDecl *declaration) {
    if (!declaration) return;
    if (auto *function = dyn_cast<FunctionDecl>(declaration)) referToFunction(*function);
    if (auto *field = dyn_cast<FieldDecl>(declaration)) referToField(*field);
    if (const auto *variable = dyn_cast<VarDecl>(declaration); variable && variable->hasAttr<CUDASharedAttr>())
      survey.sharedVariables.push_back(variable);
  }

  void referToFunction(FunctionDecl &function) {
    if (FunctionDecl *definition = function.getDefinition()) {
      survey.callees.push_back(definition);
      return;
    }
    const std::string name = function.getNameAsString();
    const bool isProvided = function.getBuiltinID() != 0 || name.starts_with("__nv_") || name == "vprintf";
    survey.needsChecking |= !isProvided || mentionsAny(name, {"syncthreads", "bar", "trap", "shared"});
  }

  void referToField(FieldDecl &field) {
    const QualType type = field.getType();
    if (field.isInvalidDecl() || !field.getIdentifier()) return;
    if (type->isPointerType()) annotate(field, VariableKind::MemberPointer, type->getPointeeType());
    // One element at the end of a struct is the old way to write a flexible array.
    const ConstantArrayType *array = context.getAsConstantArrayType(type);
    if (array && context.getConstantArrayElementCount(array) > 1) annotate(field, VariableKind::MemberArray, type);
  }

  void annotate(ValueDecl &declaration, VariableKind kind, QualType type) {
    for (const AnnotateAttr *known : declaration.specific_attrs<AnnotateAttr>())
      if (known->getAnnotation().starts_with(kAnnotationPrefix)) return;
    const std::string text = fmt::format("{}{}", kAnnotationPrefix, facts.variables.size());
    declaration.addAttr(AnnotateAttr::CreateImplicit(context, text, nullptr, 0));
    facts.variables.push_back({kind, declaration.getNameAsString(), describeElement(type, context),
                               sizeOf(type, context), extentsOf(type, context), isInLibrary(declaration)});
    if (declaration.getType()->isPointerType())
      facts.variables.back().extents.insert(facts.variables.back().extents.begin(), 0);
  }

  ASTContext &context;
  SourceFacts &facts;
};

} // namespace

FunctionSurvey surveyFunction(FunctionDecl &function, SourceFacts &facts) {
  Surveyor surveyor(function.getASTContext(), facts);
  surveyor.survey.hasInvalidCode = function.isInvalidDecl();
  if (auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    for (CXXCtorInitializer *initializer : constructor->inits()) surveyor.TraverseStmt(initializer->getInit());
  surveyor.TraverseStmt(function.getBody());
  return std::move(surveyor.survey);
}

SharedArray describeSharedVariable(const VarDecl &variable) {
  const ASTContext &context = variable.getASTContext();
  SharedArray array{.name = variable.getNameAsString(),
                    .place = placeOf(variable.getLocation(), context.getSourceManager()),
                    .element = describeElement(variable.getType(), context),
                    .extents = extentsOf(variable.getType(), context),
                    .alignment = uint32_t(context.getDeclAlign(&variable).getQuantity()),
                    .isDynamic = variable.hasDefinition() == VarDecl::DeclarationOnly};
  if (!array.isDynamic) array.bytes = sizeOf(variable.getType(), context);
  return array;
}

} // namespace tilecheck::frontend
