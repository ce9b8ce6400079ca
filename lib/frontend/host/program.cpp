#include "program.h"

#include "source_place.h"
#include "tilecheck/symbolic/build.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace tilecheck::frontend::host {

using namespace clang;

namespace {

/// Enough for 4 KiB of kernel parameters.
constexpr size_t kMaxMembers = 1024;
constexpr size_t kMaxLabelLength = 40;

using UseVisitor = llvm::function_ref<void(const Decl *, bool)>;

void visitUses(const Stmt *statement, bool isRead, UseVisitor visit);

/// What a node uses besides its children.
void visitOwnUses(const Stmt *statement, bool isRead, UseVisitor visit) {
  const auto use = [&](const Decl *used) {
    if (used && isa<FunctionDecl, VarDecl, BindingDecl>(used)) visit(used->getCanonicalDecl(), isRead);
  };
  if (const auto *name = dyn_cast<DeclRefExpr>(statement))
    use(name->getDecl());
  else if (const auto *member = dyn_cast<MemberExpr>(statement))
    use(member->getMemberDecl());
  else if (const auto *construction = dyn_cast<CXXConstructExpr>(statement))
    use(construction->getConstructor());
  else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement))
    visitUses(argument->getExpr(), false, visit);
  else if (const auto *initial = dyn_cast<CXXDefaultInitExpr>(statement))
    visitUses(initial->getExpr(), false, visit);
  else if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
    llvm::for_each(callOperatorsOf(lambda->getLambdaClass()), use);
  else if (const auto *overloads = dyn_cast<OverloadExpr>(statement)) {
    // Code with errors may name a template and no instantiation.
    for (const NamedDecl *candidate : overloads->decls()) {
      if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(candidate))
        llvm::for_each(pattern->specializations(), use);
      else
        use(candidate);
    }
  }
}

void visitUses(const Stmt *statement, bool isRead, UseVisitor visit) {
  if (!statement || isa<UnaryExprOrTypeTraitExpr>(statement)) return;
  visitOwnUses(statement, isRead, visit);
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) {
    for (const Expr *capture : lambda->capture_inits()) visitUses(capture, false, visit);
    return;
  }
  bool readsChildren = false;
  if (const auto *cast = dyn_cast<ImplicitCastExpr>(statement)) {
    readsChildren = cast->getCastKind() == CK_LValueToRValue ||
                    (cast->getCastKind() == CK_ArrayToPointerDecay && isRead) ||
                    (cast->getCastKind() == CK_NoOp && cast->isGLValue() && cast->getType().isConstQualified());
  } else if (isa<ParenExpr, MemberExpr, ArraySubscriptExpr>(statement)) {
    readsChildren = isRead;
  }
  for (const Stmt *child : statement->children()) visitUses(child, readsChildren, visit);
}

} // namespace

void forEachUse(const Stmt *statement, UseVisitor visit) { visitUses(statement, false, visit); }

std::vector<const FunctionDecl *> callOperatorsOf(const CXXRecordDecl *record) {
  std::vector<const FunctionDecl *> operators;
  if (!record || !record->hasDefinition()) return operators;
  const DeclarationName name = record->getASTContext().DeclarationNames.getCXXOperatorName(OO_Call);
  for (const NamedDecl *found : record->getDefinition()->lookup(name)) {
    if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(found))
      llvm::append_range(operators, pattern->specializations());
    else if (const auto *function = dyn_cast<FunctionDecl>(found))
      operators.push_back(function);
  }
  return operators;
}

bool isKernel(const Decl *declaration) { return declaration->getMostRecentDecl()->hasAttr<CUDAGlobalAttr>(); }

Program::Program(ASTContext &context) : context(context) {
  // Without loading: a precompiled header holds only libraries.
  for (const Decl *declaration : context.getTranslationUnitDecl()->noload_decls()) scan(declaration);
  addUsersOf(launchers);
  addUsersOf(optInSetters);
}

bool Program::isLibrary(const Decl *declaration) const {
  const SourceManager &sources = context.getSourceManager();
  const auto *function = dyn_cast<FunctionDecl>(declaration);
  if (function && function->getBuiltinID() != 0) return true;
  return declaration->getLocation().isInvalid() ||
         sources.isInSystemHeader(sources.getExpansionLoc(declaration->getLocation()));
}

void Program::scan(const Decl *declaration) {
  if (!declaration || isLibrary(declaration)) return;
  const auto scanAll = [&](auto declarations) {
    for (const Decl *inner : declarations) scan(inner);
  };
  if (const auto *function = dyn_cast<FunctionDecl>(declaration))
    addFunction(function);
  else if (const auto *variable = dyn_cast<VarDecl>(declaration))
    addGlobal(variable);
  else if (const auto *granted = dyn_cast<FriendDecl>(declaration))
    scan(granted->getFriendDecl());
  else if (!scanned.insert(declaration).second)
    return;
  else if (const auto *functions = dyn_cast<FunctionTemplateDecl>(declaration))
    scanAll(functions->specializations());
  else if (const auto *classes = dyn_cast<ClassTemplateDecl>(declaration))
    scanAll(classes->specializations());
  else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(declaration))
    scanAll(cast<DeclContext>(declaration)->decls());
}

void Program::addFunction(const FunctionDecl *function) {
  function = function->getCanonicalDecl();
  if (function->isDependentContext() || !scanned.insert(function).second) return;
  if (isKernel(function)) {
    launchers.insert(function);
    kernels.insert(function);
  }
  const FunctionDecl *definition = nullptr;
  if (!function->hasBody(definition) || isLibrary(definition)) return;
  const bool isOnDevice =
      isKernel(function) || (definition->hasAttr<CUDADeviceAttr>() && !definition->hasAttr<CUDAHostAttr>());
  if (!isOnDevice) hostFunctions.insert(function);
  addUses(function, definition->getBody(), isOnDevice);
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
    for (const CXXCtorInitializer *initializer : constructor->inits())
      addUses(function, initializer->getInit(), isOnDevice);
  if (const auto *method = dyn_cast<CXXMethodDecl>(function)) {
    for (const CXXMethodDecl *base : method->overridden_methods()) {
      users[function].push_back(base->getCanonicalDecl());
      overriders[base->getCanonicalDecl()].push_back(function);
    }
  }
}

void Program::addGlobal(const VarDecl *global) {
  global = global->getCanonicalDecl();
  if (!global->hasGlobalStorage() || global->isTemplated() || isLibrary(global) || !scanned.insert(global).second)
    return;
  if (global->hasAttr<CUDASharedAttr>()) return;
  addUses(global, global->getAnyInitializer(), false);
  globals.insert(global);
}

void Program::addUses(const Decl *user, const Stmt *code, bool isOnDevice) {
  if (!isOnDevice) noteCalls(user, code);
  forEachUse(code, [&](const Decl *used, bool isRead) {
    const auto *function = dyn_cast<FunctionDecl>(used);
    const auto *variable = dyn_cast<VarDecl>(used);
    if (isOnDevice) {
      if (function && isKernel(function)) kernelsUsedOnDevice.insert(function);
      return;
    }
    if (!function && (!variable || !variable->hasGlobalStorage())) return;
    users[used].push_back(user);
    if (variable && !isRead) written.insert(variable);
    function ? addFunction(function) : addGlobal(variable);
  });
}

void Program::noteCalls(const Decl *user, const Stmt *code) {
  if (!code) return;
  for (const Stmt *child : code->children()) noteCalls(user, child);
  if (isa<CUDAKernelCallExpr>(code)) launchers.insert(user);
  const auto *call = dyn_cast<CallExpr>(code);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  if (!callee || !callee->getIdentifier() || call->getNumArgs() == 0) return;
  if (callee->getName().starts_with("cudaLaunch")) launchers.insert(user);
  if (callee->getName() != "cudaFuncSetAttribute" || call->isTypeDependent()) return;
  optInSetters.insert(user);
  const Expr *target = call->getArg(0)->IgnoreParenCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(target)) target = address->getSubExpr()->IgnoreParenCasts();
  const auto *name = dyn_cast<DeclRefExpr>(target);
  if (name && isKernel(name->getDecl()))
    optedIn.insert(name->getDecl()->getCanonicalDecl());
  else
    optsInByPointer = true;
}

void Program::addUsersOf(llvm::DenseSet<const Decl *> &set) const {
  for (std::vector<const Decl *> pending(set.begin(), set.end()); !pending.empty();) {
    const Decl *used = pending.back();
    pending.pop_back();
    for (const Decl *user : usersOf(used))
      if (set.insert(user).second) pending.push_back(user);
  }
}

bool Program::reachesLaunch(const Stmt *statement) {
  const auto [entry, isNew] = launchingStatements.try_emplace(statement, false);
  if (isNew) {
    forEachUse(statement, [&](const Decl *used, bool) {
      const auto *named = cast<NamedDecl>(used);
      const bool configures = named->getIdentifier() && (named->getName().starts_with("cudaLaunch") ||
                                                         used == context.getcudaConfigureCallDecl());
      entry->second |= configures || reachesLaunch(used);
    });
  }
  return entry->second;
}

std::optional<ScalarType> Program::scalarTypeOf(QualType type) const {
  using Kind = ScalarType::Kind;
  if (type.isNull() || type->isDependentType()) return std::nullopt;
  if (type->isPointerType() || type->isReferenceType() || type->isNullPtrType()) return ScalarType{Kind::Pointer, 8};
  if (type->isBooleanType()) return ScalarType{Kind::Bool, 1};
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return ScalarType{Kind::Float, 4};
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return ScalarType{Kind::Float, 8};
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() || sizeOf(type) > 8) return std::nullopt;
  return ScalarType{type->isSignedIntegerOrEnumerationType() ? Kind::Signed : Kind::Unsigned, unsigned(sizeOf(type))};
}

uint64_t Program::sizeOf(QualType type) const {
  if (type.isNull() || type->isDependentType() || type->isIncompleteType() || type->isFunctionType() ||
      type->isPlaceholderType() || type->isUndeducedType() || !type->isConstantSizeType())
    return 0;
  const RecordDecl *record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  return record && record->isInvalidDecl() ? 0 : context.getTypeSizeInChars(type).getQuantity();
}

uint64_t Program::offsetOf(const FieldDecl *field) const {
  return field->getParent()->isInvalidDecl() ? 0 : context.getFieldOffset(field) / 8;
}

uint64_t Program::offsetOfBase(const CXXRecordDecl *derived, const CXXRecordDecl *base) const {
  return derived->isInvalidDecl() ? 0 : context.getASTRecordLayout(derived).getBaseClassOffset(base).getQuantity();
}

bool Program::addMembers(QualType type, const std::string &path, uint64_t offset, std::vector<Member> &members) const {
  const uint64_t size = sizeOf(type);
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (const auto scalar = scalarTypeOf(type)) {
    members.push_back({path, offset, *scalar, makeLabel(path.substr(path.starts_with('.') ? 1 : 0), type)});
  } else if (size == 0) {
    return type->isArrayType();
  } else if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    const uint64_t stride = sizeOf(array->getElementType());
    for (uint64_t index = 0; index < array->getZExtSize(); ++index)
      if (!addMembers(array->getElementType(), fmt::format("{}[{}]", path, index), offset + index * stride, members))
        return false;
  } else if (record && !record->isUnion() && record->getNumVBases() == 0 &&
             llvm::none_of(record->fields(), std::mem_fn(&FieldDecl::isBitField))) {
    for (const CXXBaseSpecifier &base : record->bases())
      if (!addMembers(base.getType(), path, offset + offsetOfBase(record, base.getType()->getAsCXXRecordDecl()),
                      members))
        return false;
    for (const FieldDecl *field : record->fields()) {
      const std::string name =
          field->getIdentifier() ? field->getNameAsString() : fmt::to_string(field->getFieldIndex());
      if (!addMembers(field->getType(), fmt::format("{}.{}", path, name), offset + offsetOf(field), members))
        return false;
    }
  } else {
    const unsigned piece = size % 4 == 0 ? 4 : 1;
    for (uint64_t byte = 0; byte < size && members.size() <= kMaxMembers; byte += piece)
      members.push_back({fmt::format("{}@{}", path, byte), offset + byte, {ScalarType::Kind::Unsigned, piece}, {path}});
  }
  return members.size() <= kMaxMembers;
}

const std::vector<Member> *Program::membersOf(QualType type) {
  const auto [entry, isNew] = layouts.try_emplace(type.getCanonicalType().getTypePtr());
  if (std::vector<Member> members; isNew && addMembers(type, "", 0, members)) entry->second = std::move(members);
  return entry->second ? &*entry->second : nullptr;
}

std::vector<ArgumentField> Program::fieldsOf(const FunctionDecl *kernel, ValueOf valueOf) {
  using Kind = ArgumentField::Kind;
  std::vector<ArgumentField> fields;
  for (const ParmVarDecl *parameter : (kernel->getDefinition() ? kernel->getDefinition() : kernel)->parameters()) {
    const std::vector<Member> *members = membersOf(parameter->getType());
    if (!members) continue;
    const unsigned index = parameter->getFunctionScopeIndex();
    for (const Member &member : *members) {
      symbolic::SymbolInfo label = member.label;
      label.name =
          (parameter->getIdentifier() ? parameter->getNameAsString() : fmt::format("#{}", index + 1)) + member.path;
      symbolic::Term value = valueOf(parameter, member, label);
      if (!value) value = symbolic::symbol(member.type.width(), label);
      const Kind kind = member.type.isPointer() ? Kind::Pointer : member.type.isFloat() ? Kind::Float : Kind::Integer;
      fields.push_back({label.name, kind, index, uint32_t(member.offset), member.type.bytes,
                        kind == Kind::Pointer ? ~symbolic::equal(value, 0) : value});
    }
  }
  return fields;
}

Place Program::placeOf(SourceLocation location) const {
  const SourceManager &sources = context.getSourceManager();
  return frontend::placeOf(sources.getFileLoc(location), sources);
}

symbolic::SymbolInfo Program::makeLabel(std::string name, QualType type) const {
  symbolic::SymbolInfo label{std::move(name)};
  const std::optional<ScalarType> scalar = scalarTypeOf(type);
  label.isSigned = scalar && scalar->isSigned();
  if (scalar && scalar->isPointer()) label.typical = kTypicalPointer;
  const EnumDecl *enumeration = type.isNull() ? nullptr : type->getAsEnumDecl();
  // The status codes of NVIDIA's libraries are 0 on success.
  if (enumeration && isLibrary(enumeration) && !enumeration->enumerators().empty() &&
      enumeration->enumerator_begin()->getName().ends_with_insensitive("success"))
    label.typical = 0;
  return label;
}

const symbolic::SymbolInfo &Program::labelOf(const Expr *expression) {
  const auto [entry, isNew] = labels.try_emplace(expression);
  if (!isNew) return entry->second;
  std::string text;
  llvm::raw_string_ostream stream(text);
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressImplicitBase = true;
  expression->printPretty(stream, nullptr, policy, 0, " ");
  if (text.size() > kMaxLabelLength) text = text.substr(0, kMaxLabelLength) + "...";
  return entry->second = makeLabel(std::move(text), expression->getType());
}

const symbolic::SymbolInfo &Program::labelOf(const ValueDecl *variable) {
  const auto [entry, isNew] = labels.try_emplace(variable);
  if (isNew) entry->second = makeLabel(variable->getNameAsString(), variable->getType());
  return entry->second;
}

void Program::nameAfter(const Expr *value, const std::string &name) {
  value = value->IgnoreParenCasts();
  if (isa<CallExpr, RecoveryExpr>(value) && !labels.contains(value)) labels[value] = makeLabel(name, value->getType());
}

} // namespace tilecheck::frontend::host
