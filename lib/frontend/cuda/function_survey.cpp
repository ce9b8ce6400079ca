#include "function_survey.h"

#include "source_place.h"
#include "tilecheck/core/libraries.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/ADT/SmallPtrSet.h>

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
  bool VisitCXXNewExpr(CXXNewExpr *allocation) override {
    refer(allocation->getOperatorNew());
    return true;
  }
  bool VisitCXXDeleteExpr(CXXDeleteExpr *deletion) override {
    refer(deletion->getOperatorDelete());
    if (!deletion->getDestroyedType().isNull()) referToDestructor(deletion->getDestroyedType());
    return true;
  }
  bool VisitReturnStmt(ReturnStmt *statement) override {
    if (!statement->getRetValue()) facts.returns.insert(place(statement->getReturnLoc()));
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    restoreShared(*variable);
    if (!variable->hasLocalStorage() || isa<ParmVarDecl>(variable) || variable->isImplicit()) return true;
    const QualType type = variable->getType();
    if (type.isNull() || variable->isInvalidDecl()) return true;
    referToDestructor(type);
    if (isInLibrary(*variable)) return true;
    if (type->isPointerType() || type->isReferenceType())
      annotate(*variable, VariableKind::LocalPointer, type->getPointeeType());
    const ConstantArrayType *array = context.getAsConstantArrayType(type);
    if (array && array->getElementType()->isPointerType())
      annotate(*variable, VariableKind::LocalPointers, array->getElementType()->getPointeeType());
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

  /// A destructor also runs those of its members and bases, and a constructor names every virtual function.
  void referToImplicitCallees(const CXXMethodDecl &method) {
    const CXXRecordDecl *record = method.getParent();
    if (isa<CXXDestructorDecl>(method)) {
      for (const FieldDecl *field : record->fields()) referToDestructor(field->getType());
      for (const CXXBaseSpecifier &base : record->bases()) referToDestructor(base.getType());
    }
    if (isa<CXXConstructorDecl>(method) && record->isPolymorphic())
      for (CXXMethodDecl *other : record->methods())
        if (other->isVirtual() && other->hasAttr<CUDADeviceAttr>()) refer(other);
  }

private:
  Place place(SourceLocation location) const { return placeOf(location, context.getSourceManager()); }

  bool isInLibrary(const Decl &declaration) const {
    return context.getSourceManager().isInSystemHeader(declaration.getLocation()) ||
           isLibraryFile(place(declaration.getLocation()).file, facts.libraryFolders);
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
    if (FunctionDecl *function = declaration->getAsFunction(); function && function->getDefinition())
      survey.callees.push_back(function->getDefinition());
    if (auto *field = dyn_cast<FieldDecl>(declaration)) referToField(*field);
    // A table of functions.
    auto *variable = dyn_cast<VarDecl>(declaration);
    if (variable && variable->isFileVarDecl() && variable->hasAttr<CUDADeviceAttr>() && tables.insert(variable).second)
      TraverseStmt(variable->getInit());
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
    if (declaration.getType()->isPointerType() || kind == VariableKind::LocalPointers)
      facts.variables.back().extents.insert(facts.variables.back().extents.begin(), 0);
  }

  ASTContext &context;
  SourceFacts &facts;
  llvm::SmallPtrSet<const VarDecl *, 4> tables;
};

} // namespace

FunctionSurvey surveyFunction(FunctionDecl &function, SourceFacts &facts) {
  Surveyor surveyor(function.getASTContext(), facts);
  surveyor.survey.hasInvalidCode = function.isInvalidDecl();
  if (auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    for (CXXCtorInitializer *initializer : constructor->inits()) surveyor.TraverseStmt(initializer->getInit());
  if (const auto *method = dyn_cast<CXXMethodDecl>(&function)) surveyor.referToImplicitCallees(*method);
  surveyor.TraverseStmt(function.getBody());
  return std::move(surveyor.survey);
}

bool isDisguisedShared(const VarDecl &variable) {
  const auto *note = variable.getAttr<AnnotateAttr>();
  return note && note->getAnnotation() == "tilecheck-shared";
}

void restoreShared(VarDecl &variable) {
  if (isDisguisedShared(variable)) variable.addAttr(CUDASharedAttr::CreateImplicit(variable.getASTContext()));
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
