#include "program.h"

#include "source_place.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/SourceManager.h>

namespace tilecheck::frontend::host {

using namespace clang;

namespace {

constexpr size_t kMaxLabelLength = 40;

using UseVisitor = llvm::function_ref<void(const Decl *, bool)>;

void visitUses(const Stmt *statement, bool isRead, UseVisitor visit);

/// What a node uses besides its children.
void visitOwnUses(const Stmt *statement, bool isRead, UseVisitor visit) {
  const auto use = [&](const Decl *used) {
    if (used && isa<FunctionDecl, VarDecl, BindingDecl>(used)) visit(used->getCanonicalDecl(), isRead);
  };
  const auto useDestructor = [&](QualType type) {
    const CXXRecordDecl *record = type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (record && record->hasDefinition() && !record->hasTrivialDestructor()) use(record->getDestructor());
  };
  if (isa<CXXConstructExpr, InitListExpr, CXXBindTemporaryExpr>(statement))
    useDestructor(cast<Expr>(statement)->getType());
  if (const auto *name = dyn_cast<DeclRefExpr>(statement))
    use(name->getDecl());
  else if (const auto *deletion = dyn_cast<CXXDeleteExpr>(statement))
    useDestructor(deletion->getDestroyedType());
  else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(statement))
    use(inherited->getConstructor());
  else if (const auto *loop = dyn_cast<ArrayInitLoopExpr>(statement))
    visitUses(loop->getCommonExpr()->getSourceExpr(), false, visit);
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

bool isInPyTorch(const Decl *declaration) {
  StringRef outermost;
  for (const DeclContext *scope = declaration->getDeclContext(); scope; scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope)) outermost = nameOf(space);
  return isAnyOf(outermost, {"at", "c10", "torch", "caffe2"});
}

bool isConstant(const VarDecl *variable) {
  const CXXRecordDecl *record = variable->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record && record->hasDefinition() && record->hasMutableFields()) return false;
  return variable->getType().isConstant(variable->getASTContext()) || variable->getType()->isReferenceType();
}

bool isDeviceConstant(const VarDecl *variable) {
  return variable->getMostRecentDecl()->hasAttr<CUDAConstantAttr>() && !isConstant(variable);
}

Program::Program(ASTContext &context, const OtherFiles &others)
    : context(context), others(others), mangler(context.createMangleContext()) {
  // Without loading: a precompiled header holds only libraries.
  for (const Decl *declaration : context.getTranslationUnitDecl()->noload_decls()) scan(declaration);
  for (const FunctionDecl *kernel : kernels)
    if (!kernel->hasBody() || (!others.optIns.empty() && others.optIns.contains(symbolOf(kernel))))
      optedInElsewhere.insert(kernel);
  if (others.wantsSummary) launchers = {foreignFunctions.begin(), foreignFunctions.end()};
  addUsersOf(launchers);
  addUsersOf(optInSetters);
  addUsersOf(globalUsers);
}

Program::~Program() = default;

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
  if (const auto *destructor = dyn_cast<CXXDestructorDecl>(function)) {
    for (const FunctionDecl *hook : hooksOf(destructor->getFunctionObjectParameterType())) {
      if (hook == function || !isa<CXXDestructorDecl>(hook)) continue;
      users[hook].push_back(function);
      addFunction(hook);
    }
  }
  const FunctionDecl *definition = nullptr;
  if (!function->hasBody(definition) && !isLibrary(function) && !isKernel(function) && !function->isDefaulted())
    globalUsers.insert(function);
  if (!definition && !isLibrary(function) && !function->isInvalidDecl() &&
      others.foreignNames.contains(nameOf(function).str()))
    foreignFunctions.insert(function);
  if (!definition || !definition->hasBody() || isLibrary(definition)) return;
  const bool isOnDevice =
      isKernel(function) || (definition->hasAttr<CUDADeviceAttr>() && !definition->hasAttr<CUDAHostAttr>());
  if (!isKernel(function)) (isOnDevice ? deviceFunctions : hostFunctions).insert(function);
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
  hasDeviceConstants |= isDeviceConstant(global);
}

void Program::addUses(const Decl *user, const Stmt *code, bool isOnDevice) {
  if (!isOnDevice) noteCalls(user, code);
  forEachUse(code, [&](const Decl *used, bool isRead) {
    const auto *function = dyn_cast<FunctionDecl>(used);
    const auto *variable = dyn_cast<VarDecl>(used);
    if (isOnDevice) {
      if (function && isKernel(function)) kernelsUsedOnDevice.insert(function);
      // A lambda, or a function for both sides, may launch from the device too.
      if (function && !isKernel(function) && !isLibrary(function) && reachedOnDevice.insert(function))
        addUses(function, function->getBody(), true);
      return;
    }
    if (!function && (!variable || !variable->hasGlobalStorage())) return;
    users[used].push_back(user);
    if (variable && !isRead) written.insert(variable);
    if (variable && !isLibrary(variable) && !(isConstant(variable) && variable->getType()->isArithmeticType()))
      globalUsers.insert(user);
    function ? addFunction(function) : addGlobal(variable);
  });
}

void Program::noteCalls(const Decl *user, const Stmt *code) {
  if (!code) return;
  for (const Stmt *child : code->children()) noteCalls(user, child);
  if (isa<CUDAKernelCallExpr>(code)) launchers.insert(user);
  const auto *call = dyn_cast<CallExpr>(code);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  if (call && !callee) globalUsers.insert(user);
  if (!callee || !callee->getIdentifier() || call->getNumArgs() == 0) return;
  if (callee->getName().starts_with("cudaLaunch")) launchers.insert(user);
  capturesStreams |= callee->getName().starts_with("cudaStreamBeginCapture");
  if (isLibrary(callee) && isAnyOf(callee->getName(), {"def", "def_static", "impl"}))
    for (const Expr *argument : call->arguments())
      forEachUse(argument, [&](const Decl *used, bool) { exported.insert(used); });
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

bool Program::hasCaller(const Decl *function) const {
  return llvm::any_of(usersOf(function), [&](const Decl *user) {
    return user != function && (!llvm::is_contained(overridersOf(user), function) || hasCaller(user));
  });
}

const std::vector<const VarDecl *> &Program::constantsOf(const FunctionDecl *kernel) {
  const auto [entry, isNew] = kernelConstants.try_emplace(kernel);
  if (!isNew) return entry->second;
  llvm::SetVector<const Decl *> reached;
  reached.insert(kernel);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (const auto *variable = dyn_cast<VarDecl>(reached[next]); variable && isDeviceConstant(variable))
      entry->second.push_back(variable);
    if (isa<FunctionDecl>(reached[next]) && !isLibrary(reached[next]))
      forEachUse(reached[next]->getBody(), [&](const Decl *used, bool) { reached.insert(used); });
  }
  return entry->second;
}

const std::string &Program::symbolOf(const ValueDecl *declaration) {
  std::string &symbol = symbols[declaration];
  if (!symbol.empty()) return symbol;
  if (!mangler->shouldMangleDeclName(declaration)) return symbol = declaration->getNameAsString();
  GlobalDecl global;
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(declaration))
    global = GlobalDecl(constructor, Ctor_Complete);
  else if (const auto *destructor = dyn_cast<CXXDestructorDecl>(declaration))
    global = GlobalDecl(destructor, Dtor_Complete);
  else if (const auto *function = dyn_cast<FunctionDecl>(declaration); function && isKernel(function))
    global = GlobalDecl(function->getMostRecentDecl(), KernelReferenceKind::Kernel);
  else
    global = function ? GlobalDecl(function) : GlobalDecl(cast<VarDecl>(declaration));
  llvm::raw_string_ostream stream(symbol);
  mangler->mangleName(global, stream);
  return symbol;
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
