#include "device_source.h"

#include "function_survey.h"
#include "tilecheck/core/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <fmt/format.h>
#include <llvm/IR/Module.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

bool runsOnDevice(const FunctionDecl &function) {
  return function.hasAttr<CUDADeviceAttr>() || function.hasAttr<CUDAGlobalAttr>();
}

std::optional<uint32_t> launchBound(const FunctionDecl &kernel) {
  const auto *bounds = kernel.getAttr<CUDALaunchBoundsAttr>();
  if (!bounds || bounds->getMaxThreads()->isValueDependent()) return std::nullopt;
  const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(kernel.getASTContext());
  return threads && threads->isStrictlyPositive() ? std::optional<uint32_t>(threads->getZExtValue()) : std::nullopt;
}

/// Clang generates no code after an error, so this holds back every declaration until the end of the file, and then
/// passes on those that are sound to a generator that has seen no error.
class DeviceConsumer : public ASTConsumer {
public:
  DeviceConsumer(CompilerInstance &compiler, const Arch &arch, std::vector<CompileError> &errors, TranslationUnit &unit)
      : compiler(compiler), arch(arch), errors(errors), unit(unit) {}

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    // Generating code goes on reading functions from the precompiled header.
    if (generator) return generator->HandleTopLevelDecl(group);
    for (Decl *declaration : group) collect(*declaration);
    return true;
  }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override { collect(*variable); }
  void HandleVTable(CXXRecordDecl *record) override { virtualClasses.push_back(record); }

  void HandleTranslationUnit(ASTContext &context) override {
    // Linking separately was on only so that Clang takes an `extern __shared__` that is no array. It changes names.
    compiler.getLangOpts().GPURelocatableDeviceCode = false;
    unit.launches = findLaunches(context, arch);
    for (LaunchSite &site : unit.launches) moveToUsersCall(site);
    const std::vector<Decl *> sound = soundDeclarations();

    DiagnosticsEngine diagnostics(compiler.getDiagnostics().getDiagnosticIDs(), compiler.getDiagnosticOpts(),
                                  &compiler.getDiagnosticClient(), false);
    diagnostics.setSourceManager(&context.getSourceManager());
    generator =
        CreateLLVMCodeGen(diagnostics, "device", compiler.getVirtualFileSystemPtr(), compiler.getHeaderSearchOpts(),
                          compiler.getPreprocessorOpts(), compiler.getCodeGenOpts(), *unit.device->context);
    generator->Initialize(context);
    // This keeps the address of a shared variable from counting as a constant. Otherwise `Views v{pool, pool + 64}`
    // would become a copy of a global, with no assignment to mark.
    context.CUDAConstantEvalCtx.NoWrongSidedVars = true;
    for (Decl *declaration : sound) generator->HandleTopLevelDecl(DeclGroupRef(declaration));
    for (CXXRecordDecl *record : virtualClasses)
      if (!record->isInvalidDecl()) generator->HandleVTable(record);
    for (FunctionDecl *kernel : kernels) describeKernel(*kernel);
    generator->HandleTranslationUnit(context);
    unit.device->module = generator->ReleaseModule();
    generator.reset();
    std::ranges::stable_sort(unit.kernels, {}, &SourceKernel::place);
  }

private:
  /// A function together with all that it may call.
  struct Reach {
    std::vector<const VarDecl *> sharedVariables;
    bool needsChecking = false;
    std::string error;
  };

  Place place(SourceLocation location) const { return placeOf(location, compiler.getSourceManager()); }

  bool isInLibrary(const Place &where) const { return isUnderAny(where.file, unit.libraryFolders); }

  void moveToUsersCall(LaunchSite &site) const {
    const auto own = llvm::find_if(site.callPath, [&](const Place &call) { return !isInLibrary(call); });
    if (!isInLibrary(site.place) || own == site.callPath.end()) return;
    site.place = *own;
    site.callPath.erase(site.callPath.begin(), own + 1);
  }

  /// A library's kernel that calls the user's function object goes by that object's name.
  void nameAfterFunctor(FunctionDecl &function, SourceKernel &kernel) {
    if (!isInLibrary(kernel.place)) return;
    for (const FunctionDecl *callee : surveyOf(function).callees) {
      const auto *method = dyn_cast<CXXMethodDecl>(callee);
      if (!method || method->getOverloadedOperator() != OO_Call || isInLibrary(place(method->getLocation()))) continue;
      kernel.name = kernel.fullName =
          method->getParent()->isLambda() ? "lambda" : method->getParent()->getNameAsString();
      kernel.isAlpakas = function.getQualifiedNameAsString().starts_with("alpaka::");
      kernel.place = place(method->getLocation());
      return;
    }
  }

  void collect(Decl &declaration) {
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
      for (Decl *member : cast<DeclContext>(declaration).noload_decls()) collect(*member);
      return;
    }
    declarations.push_back(&declaration);
    FunctionDecl *function = declaration.getAsFunction();
    if (function && function->getIdentifier() && function->getName().starts_with(kRequestPrefix) &&
        function->hasAttr<AnnotateAttr>())
      requests.push_back(function);
    if (function && function->hasAttr<CUDAGlobalAttr>() && function->isThisDeclarationADefinition() &&
        !compiler.getSourceManager().isInSystemHeader(function->getLocation()))
      kernels.insert(function);
  }

  std::string errorIn(const FunctionDecl &function, const FunctionSurvey &survey) {
    if (errors.empty()) return {};
    const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
    const SourceRange range = (pattern ? pattern : &function)->getSourceRange();
    const Place begin = place(range.getBegin()), end = place(range.getEnd());
    for (CompileError &error : errors) {
      if (error.place < begin || end < error.place || begin.file != end.file) continue;
      error.breaksKernel = true;
      return error.text;
    }
    if (!survey.hasInvalidCode) return {};
    return fmt::format("'{}' uses a declaration that did not compile; the first error is {}",
                       function.getNameAsString(), errors.front().text);
  }

  const FunctionSurvey &surveyOf(FunctionDecl &function) {
    const auto [entry, isNew] = surveys.try_emplace(&function);
    if (isNew) entry->second = surveyFunction(function, unit.device->facts);
    return entry->second;
  }

  Reach reachOf(FunctionDecl &root) {
    Reach reach;
    llvm::SetVector<FunctionDecl *> functions;
    llvm::SetVector<const VarDecl *> variables;
    functions.insert(&root);
    for (size_t next = 0; next < functions.size() && reach.error.empty(); ++next) {
      FunctionDecl &function = *functions[next];
      const FunctionSurvey &survey = surveyOf(function);
      functions.insert_range(survey.callees);
      variables.insert_range(survey.sharedVariables);
      reach.needsChecking |= survey.needsChecking || !survey.sharedVariables.empty();
      reach.error = errorIn(function, survey);
    }
    reach.sharedVariables.assign(variables.begin(), variables.end());
    return reach;
  }

  bool isSound(Decl &declaration) {
    if (declaration.isInvalidDecl() || declaration.isTemplated()) return false;
    if (const auto *variable = dyn_cast<VarDecl>(&declaration))
      return !variable->getInit() || !variable->getInit()->containsErrors();
    auto *function = dyn_cast<FunctionDecl>(&declaration);
    if (!function) return isa<CXXRecordDecl>(declaration);
    if (!runsOnDevice(*function) || !function->isThisDeclarationADefinition()) return false;
    if (function->hasAttr<CUDAGlobalAttr>()) {
      if (!kernels.contains(function)) return false;
      const Reach reach = reachOf(*function);
      return reach.error.empty() && reach.needsChecking;
    }
    // Code is generated for the others only if a sound function calls them.
    return !function->getASTContext().DeclMustBeEmitted(function) || reachOf(*function).error.empty();
  }

  std::vector<Decl *> soundDeclarations() {
    std::vector<Decl *> sound;
    // A survey reads more declarations from the precompiled header.
    size_t next = 0;
    while (next < declarations.size())
      if (Decl *declaration = declarations[next++]; isSound(*declaration)) sound.push_back(declaration);
    return sound;
  }

  void describeKernel(FunctionDecl &function) {
    SourceKernel kernel{.name = function.getNameAsString(), .place = place(function.getLocation())};
    llvm::raw_string_ostream fullName(kernel.fullName);
    function.getNameForDiagnostic(fullName, function.getASTContext().getPrintingPolicy(), true);
    if (function.isTemplated()) {
      const auto isInstance = [&](const FunctionDecl *other) {
        return other->getTemplateInstantiationPattern() == &function;
      };
      if (llvm::any_of(kernels, isInstance) || isInLibrary(kernel.place)) return;
      kernel.error = errorIn(function, {.hasInvalidCode = function.isInvalidDecl()});
      const FunctionTemplateDecl *pattern = function.getDescribedFunctionTemplate();
      kernel.hasDefaults = pattern && pattern->getTemplateParameters()->getMinRequiredArguments() == 0;
    } else {
      describeInstance(function, kernel);
    }
    unit.kernels.push_back(std::move(kernel));
  }

  void describeInstance(FunctionDecl &function, SourceKernel &kernel) {
    if (const FunctionDecl *pattern = function.getTemplateInstantiationPattern())
      kernel.place = place(pattern->getLocation());
    nameAfterFunctor(function, kernel);
    for (FunctionDecl *request : requests)
      if (llvm::is_contained(surveyOf(*request).callees, &function))
        kernel.requestedAs.emplace_back(request->getAttr<AnnotateAttr>()->getAnnotation());
    const Reach reach = reachOf(function);
    kernel.error = reach.error;
    if (!kernel.error.empty()) return;
    kernel.needsChecking = reach.needsChecking;
    kernel.maxThreads = launchBound(function);
    kernel.symbol = generator->GetMangledName(GlobalDecl(&function, KernelReferenceKind::Kernel));
    for (const VarDecl *variable : reach.sharedVariables) {
      kernel.arrays.push_back(describeSharedVariable(*variable));
      kernel.arrays.back().symbol = generator->GetMangledName(variable);
    }
    // A static kernel that nothing launches has no code otherwise.
    if (kernel.needsChecking) generator->GetAddrOfGlobal(GlobalDecl(&function, KernelReferenceKind::Kernel), false);
  }

  CompilerInstance &compiler;
  const Arch &arch;
  std::vector<CompileError> &errors;
  TranslationUnit &unit;
  std::vector<Decl *> declarations;
  std::vector<CXXRecordDecl *> virtualClasses;
  llvm::SetVector<FunctionDecl *> kernels;
  std::vector<FunctionDecl *> requests;
  std::map<FunctionDecl *, FunctionSurvey> surveys;
  std::unique_ptr<CodeGenerator> generator;
};

} // namespace

std::unique_ptr<ASTConsumer> makeDeviceConsumer(CompilerInstance &compiler, const Arch &arch,
                                                std::vector<CompileError> &errors, TranslationUnit &unit) {
  return std::make_unique<DeviceConsumer>(compiler, arch, errors, unit);
}

} // namespace tilecheck::frontend
