#include "source_outline.h"

#include "source_place.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

void countSoundUses(const Stmt *statement, std::map<std::string, unsigned> &uses) {
  if (!statement || isa<RecoveryExpr>(statement)) return;
  DeclarationName name;
  if (const auto *reference = dyn_cast<DeclRefExpr>(statement)) name = reference->getNameInfo().getName();
  if (const auto *member = dyn_cast<MemberExpr>(statement)) name = member->getMemberNameInfo().getName();
  // A generic lambda keeps these until it is instantiated. Anywhere else they wait for an error to be mended.
  if (const auto *overloads = dyn_cast<OverloadExpr>(statement)) name = overloads->getName();
  if (name) ++uses[name.getAsString()];
  if (const auto *call = dyn_cast<CallExpr>(statement); call && call->containsErrors() && call->isTypeDependent())
    return;
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) return countSoundUses(lambda->getBody(), uses);
  for (const Stmt *child : statement->children()) countSoundUses(child, uses);
}

void addFunctions(const Decl *declaration, std::span<const CompileError> errors, std::vector<FunctionOutline> &all) {
  if (!declaration) return;
  const SourceManager &sources = declaration->getASTContext().getSourceManager();
  if (declaration->isImplicit() || sources.isInSystemHeader(declaration->getLocation())) return;
  if (const auto *granted = dyn_cast<FriendDecl>(declaration))
    return addFunctions(granted->getFriendDecl(), errors, all);
  if (const auto *pattern = dyn_cast<ClassTemplateDecl>(declaration)) declaration = pattern->getTemplatedDecl();
  if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(declaration))
    for (const Decl *member : cast<DeclContext>(declaration)->noload_decls()) addFunctions(member, errors, all);

  const FunctionDecl *function = declaration->getAsFunction();
  if (!function || !function->doesThisDeclarationHaveABody()) return;
  const bool isKernel = function->hasAttr<CUDAGlobalAttr>();
  const auto *host = function->getAttr<CUDAHostAttr>();
  const auto *device = function->getAttr<CUDADeviceAttr>();
  FunctionOutline outline{.name = function->getNameAsString(),
                          .place = placeOf(function->getLocation(), sources),
                          .text = bytesOf(declaration->getSourceRange(), sources),
                          .isKernel = isKernel,
                          .isOnlyOnDevice = isKernel || (device && !host),
                          .isTemplate = function->isTemplated()};
  // A template's error may come from an instantiation, whose losses its pattern does not show.
  if (!outline.isTemplate &&
      llvm::any_of(errors, [&](const CompileError &error) { return outline.text.contains(error.expansion); }))
    countSoundUses(function->getBody(), outline.soundUses);
  all.push_back(std::move(outline));
}

} // namespace

std::vector<FunctionOutline> outlineOf(ASTContext &context, std::span<const CompileError> errors) {
  std::vector<FunctionOutline> all;
  for (const Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
    addFunctions(declaration, errors, all);
  return all;
}

} // namespace tilecheck::frontend
