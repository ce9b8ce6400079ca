#include "device_source.h"

#include "function_survey.h"
#include "kernel_reach.h"
#include "source_place.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/core/names.h"
#include "tilecheck/frontend/edit_points.h"
#include "tilecheck/frontend/other_files.h"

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

/// CUTLASS's run to thousands of characters.
constexpr size_t kLongestName = 160;

bool runsOnDevice(const FunctionDecl &function) {
  return function.hasAttr<CUDADeviceAttr>() || function.hasAttr<CUDAGlobalAttr>();
}

std::optional<uint32_t> launchBound(const FunctionDecl &kernel) {
  const auto *bounds = kernel.getAttr<CUDALaunchBoundsAttr>();
  if (!bounds || bounds->getMaxThreads()->isValueDependent()) return std::nullopt;
  const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(kernel.getASTContext());
  return threads && threads->isStrictlyPositive() ? std::optional<uint32_t>(threads->getZExtValue()) : std::nullopt;
}

void readHostCode(ASTContext &context, const ParseRequest &request, Parsed &parsed) {
  parsed.functions = outlineOf(context, parsed.reading.errors);
  if (request.otherFiles && request.otherFiles->wantsSummary) {
    parsed.unit.summary = summarizeHostCode(context, findArch(request.target), *request.otherFiles);
    return;
  }
  parsed.unit.launches = findLaunches(context, findArch(request.target), request.otherFiles.get());
  const auto isUsers = [&](const Place &place) { return !isOthersCode(place, request, parsed.unit.libraryFolders); };
  for (LaunchSite &site : parsed.unit.launches) {
    const auto own = llvm::find_if(site.callPath, isUsers);
    if (isUsers(site.place) || own == site.callPath.end()) continue;
    site.place = *own;
    site.callPath.erase(site.callPath.begin(), own + 1);
  }
}

class HostConsumer : public ASTConsumer {
public:
  HostConsumer(const ParseRequest &request, Parsed &parsed) : request(request), parsed(parsed) {}

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    llvm::for_each(group, emptyKernelTemplates);
    return true;
  }
  void HandleTranslationUnit(ASTContext &context) override {
    if (!parsed.startsOver()) readHostCode(context, request, parsed);
  }

private:
  /// Instantiating their bodies would take most of the time.
  static void emptyKernelTemplates(Decl *declaration) {
    if (isa<NamespaceDecl>(declaration))
      llvm::for_each(cast<DeclContext>(declaration)->noload_decls(), emptyKernelTemplates);
    FunctionDecl *kernel = isa<FunctionTemplateDecl>(declaration) ? declaration->getAsFunction() : nullptr;
    if (!kernel || !kernel->hasAttr<CUDAGlobalAttr>() || !kernel->doesThisDeclarationHaveABody()) return;
    const SourceRange braces = kernel->getBody()->getSourceRange();
    kernel->setBody(CompoundStmt::Create(kernel->getASTContext(), {}, {}, braces.getBegin(), braces.getEnd()));
  }

  const ParseRequest &request;
  Parsed &parsed;
};

/// Passes errors on, and has its engine forget them, as the code generator would give up the whole module.
class ForgivingClient : public ForwardingDiagnosticConsumer {
public:
  explicit ForgivingClient(CompilerInstance &compiler)
      : ForwardingDiagnosticConsumer(compiler.getDiagnosticClient()),
        engine(compiler.getDiagnostics().getDiagnosticIDs(), compiler.getDiagnosticOpts(), this, false) {
    engine.setSourceManager(&compiler.getSourceManager());
  }

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    ForwardingDiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    engine.Reset(true);
  }

  DiagnosticsEngine engine;
};

/// Clang generates no code after an error, so this holds back every declaration until the end of the file, and then
/// passes on those that are sound to a generator that has seen no error.
class DeviceConsumer : public ASTConsumer {
public:
  DeviceConsumer(CompilerInstance &compiler, const ParseRequest &request, Parsed &parsed)
      : compiler(compiler), request(request), parsed(parsed), errors(parsed.reading.errors), unit(parsed.unit) {
    unit.device = std::make_shared<DeviceModule>();
    unit.device->libdevice = request.toolkit.libdevice();
    unit.device->capability = findArch(request.target).capability;
    unit.device->isWholeProgram = !request.options.isRelocatable;
    unit.device->facts.libraryFolders = unit.libraryFolders;
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    // Generating code goes on reading functions from the precompiled header.
    if (generator) return generator->HandleTopLevelDecl(group);
    for (Decl *declaration : group) collect(*declaration);
    return true;
  }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override { collect(*variable); }
  void HandleVTable(CXXRecordDecl *record) override { virtualClasses.push_back(record); }

  void HandleTranslationUnit(ASTContext &context) override {
    if (parsed.startsOver()) return;
    // Linking separately was on only so that Clang takes an `extern __shared__` that is no array. It changes names.
    compiler.getLangOpts().GPURelocatableDeviceCode = false;
    readHostCode(context, request, parsed);

    ForgivingClient client(compiler);
    std::unique_ptr<CodeGenerator> made =
        CreateLLVMCodeGen(client.engine, "device", compiler.getVirtualFileSystemPtr(), compiler.getHeaderSearchOpts(),
                          compiler.getPreprocessorOpts(), compiler.getCodeGenOpts(), *unit.device->context);
    made->Initialize(context);
    kernels.remove_if([&](FunctionDecl *kernel) { return isOnlyLibrarys(*kernel, *made); });
    const std::vector<Decl *> sound = soundDeclarations();
    generator = std::move(made);
    generateCode(context, sound);

    ReachFinder finder(*generator->GetModule());
    for (FunctionDecl *kernel : kernels) describeKernel(*kernel, finder);
    listSharedVariables();
    unit.device->module = generator->ReleaseModule();
    generator.reset();
    // This inlines, so it comes after every kernel's IR has been read.
    std::erase_if(parsed.omissions,
                  [&](auto &entry) { return !lacksItsWork(unit.kernels[entry.first], entry.second); });
    if (request.findsEditPoints) unit.editPoints = std::make_shared<EditPoints>(findEditPoints(context, request));
  }

private:
  Place place(SourceLocation location) const { return placeOf(location, compiler.getSourceManager()); }

  bool isInLibrary(const Place &where) const { return isOthersCode(where, request, unit.libraryFolders); }

  static GlobalDecl onDevice(FunctionDecl &kernel) { return GlobalDecl(&kernel, KernelReferenceKind::Kernel); }

  /// Whether it is a library's, and no code of the user's leads to it.
  bool isOnlyLibrarys(FunctionDecl &kernel, CodeGenerator &mangler) const {
    if (!isInLibrary(place(kernel.getLocation()))) return false;
    if (kernel.isTemplated() || !kernel.isUsed()) return true;
    const StringRef symbol = mangler.GetMangledName(onDevice(kernel));
    return llvm::none_of(unit.launches, [&](const LaunchSite &site) {
      return site.kernelSymbol == symbol && (!site.isVisible || !isInLibrary(site.place));
    });
  }

  void generateCode(ASTContext &context, const std::vector<Decl *> &sound) {
    // This keeps the address of a shared variable from counting as a constant. Otherwise `Views v{pool, pool + 64}`
    // would become a copy of a global, with no assignment to mark.
    context.CUDAConstantEvalCtx.NoWrongSidedVars = true;
    for (Decl *declaration : sound) {
      generator->HandleTopLevelDecl(DeclGroupRef(declaration));
      // A static kernel that nothing launches has no code otherwise.
      if (auto *kernel = dyn_cast<FunctionDecl>(declaration); kernel && kernels.contains(kernel))
        generator->GetAddrOfGlobal(onDevice(*kernel), false);
    }
    for (CXXRecordDecl *record : virtualClasses)
      if (!record->isInvalidDecl()) generator->HandleVTable(record);
    generator->HandleTranslationUnit(context);
  }

  void listSharedVariables() {
    for (const llvm::GlobalVariable &global : generator->GetModule()->globals()) {
      const auto *variable = dyn_cast_or_null<VarDecl>(generator->GetDeclForMangledName(global.getName()));
      if (variable && variable->hasAttr<CUDASharedAttr>())
        unit.device->facts.arrays.emplace_back(describeSharedVariable(*variable)).symbol = global.getName();
    }
  }

  /// A library's kernel that calls the user's function object goes by that object's name.
  void nameAfterFunctor(FunctionDecl &function, SourceKernel &kernel) {
    if (!isInLibrary(kernel.place)) return;
    for (const FunctionDecl *callee : surveyOf(function).callees) {
      const auto *method = dyn_cast<CXXMethodDecl>(callee);
      if (!method || method->getOverloadedOperator() != OO_Call || isInLibrary(place(method->getLocation()))) continue;
      kernel.name = kernel.fullName =
          method->getParent()->isLambda() ? "lambda" : method->getParent()->getNameAsString();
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
    if (auto *variable = dyn_cast<VarDecl>(&declaration)) restoreShared(*variable);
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
    const ByteRange text = textOf(function);
    for (CompileError &error : errors) {
      if (!text.contains(error.expansion)) continue;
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

  /// A function and all that it may call.
  llvm::SetVector<FunctionDecl *> callTreeOf(FunctionDecl &root) {
    llvm::SetVector<FunctionDecl *> functions;
    functions.insert(&root);
    for (size_t next = 0; next < functions.size(); ++next) functions.insert_range(surveyOf(*functions[next]).callees);
    return functions;
  }

  std::string errorUnder(FunctionDecl &root) {
    for (FunctionDecl *function : callTreeOf(root))
      if (std::string error = errorIn(*function, surveyOf(*function)); !error.empty()) return error;
    return {};
  }

  ByteRange textOf(const FunctionDecl &function) const {
    const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
    return bytesOf((pattern ? pattern : &function)->getSourceRange(), compiler.getSourceManager());
  }

  std::vector<ByteRange> omissionsUnder(FunctionDecl &root) {
    std::vector<ByteRange> all;
    if (parsed.reading.skipped.empty()) return all;
    for (FunctionDecl *function : callTreeOf(root)) {
      const auto [entry, isNew] = omissions.try_emplace(function);
      if (isNew && !compiler.getSourceManager().isInSystemHeader(function->getLocation()))
        llvm::copy_if(parsed.reading.skipped, std::back_inserter(entry->second),
                      [text = textOf(*function)](const ByteRange &skipped) { return text.contains(skipped); });
      llvm::append_range(all, entry->second);
    }
    return all;
  }

  /// Whether it does nothing at all, or has lost all its shared memory. In that case, keeps only what declares that.
  bool lacksItsWork(const SourceKernel &kernel, std::vector<ByteRange> &omitted) {
    llvm::Function &code = *unit.device->module->getFunction(kernel.symbol);
    unit.device->flatten(code);
    if (!doesWork(code)) return true;
    std::erase_if(omitted, [&](const ByteRange &range) {
      const OptionalFileEntryRef file = compiler.getFileManager().getOptionalFileRef(range.file);
      const auto text = file ? compiler.getSourceManager().getMemoryBufferForFileOrNone(*file) : std::nullopt;
      return !text || !text->getBuffer().slice(range.begin, range.end).contains("__shared__");
    });
    return kernel.arrays.empty() && !omitted.empty();
  }

  bool isSound(Decl &declaration) {
    if (declaration.isInvalidDecl() || declaration.isTemplated()) return false;
    if (const auto *variable = dyn_cast<VarDecl>(&declaration))
      return !variable->getInit() || !variable->getInit()->containsErrors();
    auto *function = dyn_cast<FunctionDecl>(&declaration);
    if (!function) return isa<CXXRecordDecl>(declaration);
    if (!runsOnDevice(*function) || !function->isThisDeclarationADefinition()) return false;
    if (function->hasAttr<CUDAGlobalAttr>()) return kernels.contains(function) && errorUnder(*function).empty();
    // Code is generated for the others only if a sound function calls them.
    return !function->getASTContext().DeclMustBeEmitted(function) || errorUnder(*function).empty();
  }

  std::vector<Decl *> soundDeclarations() {
    std::vector<Decl *> sound;
    // A survey reads more declarations from the precompiled header.
    size_t next = 0;
    while (next < declarations.size())
      if (Decl *declaration = declarations[next++]; isSound(*declaration)) sound.push_back(declaration);
    return sound;
  }

  void describeKernel(FunctionDecl &function, ReachFinder &finder) {
    SourceKernel kernel{.name = function.getNameAsString(), .place = place(function.getLocation())};
    llvm::raw_string_ostream fullName(kernel.fullName);
    function.getNameForDiagnostic(fullName, function.getASTContext().getPrintingPolicy(), true);
    if (function.isTemplated()) {
      const auto isInstance = [&](const FunctionDecl *other) {
        return other->getTemplateInstantiationPattern() == &function;
      };
      const FunctionTemplateDecl *pattern = function.getDescribedFunctionTemplate();
      // Clang passes on no instantiation whose body it gave up on.
      const bool hasLostInstance = pattern && llvm::any_of(pattern->specializations(), [&](FunctionDecl *one) {
                                     return one->isInvalidDecl() && one->isUsed() && !kernels.contains(one);
                                   });
      if (!hasLostInstance && llvm::any_of(kernels, isInstance)) return;
      kernel.error = errorIn(function, {.hasInvalidCode = function.isInvalidDecl()});
      if (hasLostInstance && kernel.error.empty()) kernel.error = "Clang refuses one of its instantiations";
      kernel.hasDefaults = pattern && pattern->getTemplateParameters()->getMinRequiredArguments() == 0;
    } else {
      describeInstance(function, kernel, finder);
    }
    unit.kernels.push_back(std::move(kernel));
  }

  void describeInstance(FunctionDecl &function, SourceKernel &kernel, ReachFinder &finder) {
    if (const FunctionDecl *pattern = function.getTemplateInstantiationPattern()) {
      kernel.place = place(pattern->getLocation());
      const unsigned number = ++instanceCounts[function.getQualifiedNameAsString()];
      if (kernel.fullName.size() > kLongestName)
        kernel.fullName = fmt::format("{}<#{}>", function.getQualifiedNameAsString(), number);
    }
    nameAfterFunctor(function, kernel);
    for (FunctionDecl *request : requests)
      if (llvm::is_contained(surveyOf(*request).callees, &function))
        kernel.requestedAs.emplace_back(request->getAttr<AnnotateAttr>()->getAnnotation());
    kernel.error = errorUnder(function);
    if (!kernel.error.empty()) return;
    kernel.maxThreads = launchBound(function);
    kernel.symbol = generator->GetMangledName(onDevice(function));
    llvm::Function *code = generator->GetModule()->getFunction(kernel.symbol);
    if (!code || code->isDeclaration()) return;

    const KernelReach reach = finder.reachOf(*code);
    kernel.needsChecking = reach.needsChecking;
    for (const llvm::GlobalVariable *global : reach.variables) {
      const auto *variable = dyn_cast_or_null<VarDecl>(generator->GetDeclForMangledName(global->getName()));
      if (!variable) continue;
      if (variable->hasAttr<CUDASharedAttr>()) {
        kernel.arrays.push_back(describeSharedVariable(*variable));
        kernel.arrays.back().symbol = global->getName();
      } else if (isDisguisedShared(*variable)) {
        kernel.error = fmt::format("the shared variable '{}' has a constructor", variable->getNameAsString());
      }
    }
    if (std::vector<ByteRange> omitted = omissionsUnder(function); !reach.hasBarrier && !omitted.empty())
      parsed.omissions[unit.kernels.size()] = std::move(omitted);
  }

  CompilerInstance &compiler;
  const ParseRequest &request;
  Parsed &parsed;
  std::vector<CompileError> &errors;
  TranslationUnit &unit;
  std::vector<Decl *> declarations;
  std::vector<CXXRecordDecl *> virtualClasses;
  llvm::SetVector<FunctionDecl *> kernels;
  std::vector<FunctionDecl *> requests;
  std::map<FunctionDecl *, FunctionSurvey> surveys;
  std::map<FunctionDecl *, std::vector<ByteRange>> omissions;
  std::map<std::string, unsigned> instanceCounts;
  std::unique_ptr<CodeGenerator> generator;
};

} // namespace

bool isOthersCode(const Place &place, const ParseRequest &request, std::span<const std::string> statedFolders) {
  return isUnderAny(place.file, statedFolders) ||
         (libraryFolderOf(place.file) && libraryFolderOf(place.file) != libraryFolderOf(request.file));
}

std::unique_ptr<ASTConsumer> makeDeviceConsumer(CompilerInstance &compiler, const ParseRequest &request,
                                                Parsed &parsed) {
  return std::make_unique<DeviceConsumer>(compiler, request, parsed);
}

std::unique_ptr<ASTConsumer> makeHostConsumer(const ParseRequest &request, Parsed &parsed) {
  return std::make_unique<HostConsumer>(request, parsed);
}

} // namespace tilecheck::frontend
