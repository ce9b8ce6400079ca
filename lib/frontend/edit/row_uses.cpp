#include "row_uses.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/Support/Regex.h>

namespace tilecheck::frontend {

using namespace clang;

/// Each `follow` function tells whether all that happens to the value is harmless.
class RowUses::Walk {
public:
  Walk(RowUses &uses, const ASTContext &context) : uses(uses), context(context) {}

  /// An array, or a row of one.
  bool followArray(const Expr *array, const FunctionDecl &function) {
    const Stmt *decay = parentOf(array, function);
    if (!array->getType()->isArrayType() || !isa_and_nonnull<ImplicitCastExpr>(decay)) return false;
    const auto *subscript = dyn_cast_or_null<ArraySubscriptExpr>(parentOf(decay, function));
    if (subscript == nullptr) return false;
    if (subscript->getType()->isArrayType()) return followArray(subscript, function);
    elementBytes = bytesOf(subscript->getType());
    return followObject(subscript, function);
  }

  uint64_t widest = 1;

private:
  static constexpr uint64_t kWidestAccess = 16;

  uint64_t bytesOf(QualType type) const {
    return type->isIncompleteType() || type->isDependentType() ? 0 : context.getTypeSizeInChars(type).getQuantity();
  }

  const Stmt *parentOf(const Stmt *child, const FunctionDecl &function) {
    return uses.parentsIn(function).getParentIgnoreParens(child);
  }

  bool access(uint64_t bytes) {
    if (bytes <= elementBytes) return bytes != 0;
    widest = std::max(widest, bytes);
    return bytes <= kWidestAccess;
  }

  bool access(QualType type) {
    const uint64_t bytes = bytesOf(type);
    return access(bytes) &&
           (bytes <= elementBytes || uint64_t(context.getTypeAlignInChars(type).getQuantity()) == bytes);
  }

  /// What lies at an element's address, under any type.
  bool followObject(const Expr *object, const FunctionDecl &function) {
    const Stmt *user = parentOf(object, function);
    if (const auto *cast = dyn_cast_or_null<CastExpr>(user))
      return cast->getCastKind() == CK_LValueToRValue ? access(object->getType())
                                                      : cast->isGLValue() && followObject(cast, function);
    if (const auto *operation = dyn_cast_or_null<UnaryOperator>(user))
      return operation->getOpcode() == UO_AddrOf ? followAddress(operation, function) : access(object->getType());
    if (const auto *operation = dyn_cast_or_null<BinaryOperator>(user))
      return operation->isAssignmentOp() && access(object->getType());
    if (isa_and_nonnull<ConditionalOperator>(user)) return followObject(cast<Expr>(user), function);
    if (const auto *member = dyn_cast_or_null<MemberExpr>(user))
      return access(object->getType()) && (!isa<FieldDecl>(member->getMemberDecl()) || followObject(member, function));
    if (const auto *made = dyn_cast_or_null<CXXConstructExpr>(user))
      return made->getConstructor()->isCopyOrMoveConstructor() && access(object->getType());
    // The operators of a number's class, such as `half`, keep to their operands.
    if (isa_and_nonnull<CXXOperatorCallExpr>(user))
      return cast<CXXOperatorCallExpr>(user)->getOperator() != OO_Amp &&
             cast<CXXOperatorCallExpr>(user)->getOperator() != OO_Subscript && access(object->getType());
    return followIntoVariable(object, user, function, &Walk::followObject);
  }

  /// An element's address, as a pointer or as an integer.
  bool followAddress(const Expr *address, const FunctionDecl &function) {
    const Stmt *user = parentOf(address, function);
    if (const auto *cast = dyn_cast_or_null<CastExpr>(user)) return followAddress(cast, function);
    // The survey of functions has put a unary plus under each cast.
    if (const auto *operation = dyn_cast_or_null<UnaryOperator>(user))
      return operation->getOpcode() == UO_Plus
                 ? followAddress(operation, function)
                 : operation->getOpcode() == UO_Deref && followObject(operation, function);
    if (const auto *subscript = dyn_cast_or_null<ArraySubscriptExpr>(user)) {
      const auto *index = dyn_cast<IntegerLiteral>(subscript->getIdx()->IgnoreParenImpCasts());
      return index != nullptr && index->getValue() == 0 && followObject(subscript, function);
    }
    if (isa_and_nonnull<MemberExpr>(user))
      return access(address->getType()->getPointeeType()) && followObject(cast<Expr>(user), function);
    if (const auto *assembly = dyn_cast_or_null<GCCAsmStmt>(user)) return followIntoAssembly(*assembly, address);
    if (const auto *call = dyn_cast_or_null<CallExpr>(user);
        call != nullptr && isGlobalFunction(call->getDirectCallee())) {
      const StringRef name = call->getDirectCallee()->getName();
      if (name == "__cvta_generic_to_shared") return followAddress(call, function);
      if (name.starts_with("atomic")) return access(address->getType()->getPointeeType());
      if (name == "__pipeline_memcpy_async") {
        const std::optional<llvm::APSInt> bytes = call->getArg(2)->getIntegerConstantExpr(context);
        return bytes && access(bytes->getZExtValue());
      }
    }
    return followIntoVariable(address, user, function, &Walk::followAddress);
  }

  static bool isGlobalFunction(const FunctionDecl *callee) {
    return callee != nullptr && callee->getIdentifier() != nullptr &&
           callee->getDeclContext()->getRedeclContext()->isTranslationUnit();
  }

  /// One instruction whose address is the operand with nothing added.
  bool followIntoAssembly(const GCCAsmStmt &assembly, const Expr *address) {
    unsigned number = assembly.getNumOutputs();
    for (const Expr *input : assembly.inputs()) {
      if (input->IgnoreParens() == address) break;
      ++number;
    }
    const std::string text = assembly.getAsmString(), operand = "%" + std::to_string(number);
    if (llvm::Regex("[^[ ] *" + operand + "([^0-9]|$)|" + operand + " *[^]0-9 ]").match(text)) return false;
    if (llvm::Regex("^[[:space:]]*(ld|st)matrix[^;]*;[[:space:]]*$").match(text)) return access(kWidestAccess);
    SmallVector<StringRef> size;
    return llvm::Regex("^[[:space:]]*cp\\.async\\.c[ag][^;]*], *(4|8|16|%[0-9]+)[^;]*;[[:space:]]*$")
               .match(text, &size) &&
           access(size[1] == "4"   ? 4
                  : size[1] == "8" ? 8
                                   : kWidestAccess);
  }

  using Follow = bool (Walk::*)(const Expr *, const FunctionDecl &);

  /// For the initialiser of a local variable, an argument, or a result.
  bool followIntoVariable(const Expr *value, const Stmt *user, const FunctionDecl &function, Follow follow) {
    if (const auto *declarations = dyn_cast_or_null<DeclStmt>(user)) {
      for (const Decl *declaration : declarations->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declaration);
            variable != nullptr && variable->hasInit() && variable->getInit()->IgnoreParens() == value)
          return followMentions(*variable, function.getBody(), function, follow);
      return false;
    }
    if (isa_and_nonnull<ReturnStmt>(user) && !callers.empty()) {
      const auto [call, caller] = callers.pop_back_val();
      const bool isHarmless = (this->*follow)(call, *caller);
      callers.emplace_back(call, caller);
      return isHarmless;
    }
    const auto *call = dyn_cast_or_null<CallExpr>(user);
    const FunctionDecl *callee = nullptr;
    constexpr size_t kMaxDepth = 8;
    if (call == nullptr || isa<CXXOperatorCallExpr>(call) || call->getDirectCallee() == nullptr ||
        !call->getDirectCallee()->hasBody(callee) || callers.size() == kMaxDepth)
      return false;
    for (const auto [parameter, argument] : llvm::zip(callee->parameters(), call->arguments())) {
      if (argument->IgnoreParens() != value) continue;
      callers.emplace_back(call, &function);
      const bool isHarmless = followMentions(*parameter, callee->getBody(), *callee, follow);
      callers.pop_back();
      return isHarmless;
    }
    return false;
  }

  bool followMentions(const VarDecl &variable, const Stmt *statement, const FunctionDecl &function, Follow follow) {
    if (statement == nullptr) return true;
    if (const auto *mention = dyn_cast<DeclRefExpr>(statement); mention != nullptr && mention->getDecl() == &variable)
      return (this->*follow)(mention, function);
    return llvm::all_of(statement->children(),
                        [&](const Stmt *child) { return followMentions(variable, child, function, follow); });
  }

  RowUses &uses;
  const ASTContext &context;
  uint64_t elementBytes = 0;
  /// The calls that were entered, each with the function that makes it.
  SmallVector<std::pair<const CallExpr *, const FunctionDecl *>> callers;
};

const ParentMap &RowUses::parentsIn(const FunctionDecl &function) {
  std::unique_ptr<ParentMap> &known = parents[&function];
  if (!known) known = std::make_unique<ParentMap>(function.getBody());
  return *known;
}

std::optional<uint64_t> RowUses::widestAccessFrom(const DeclRefExpr &mention, const FunctionDecl &function) {
  Walk walk(*this, function.getASTContext());
  return function.hasBody() && walk.followArray(&mention, function) ? std::optional(walk.widest) : std::nullopt;
}

} // namespace tilecheck::frontend
