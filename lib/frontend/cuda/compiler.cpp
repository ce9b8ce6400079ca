#include "compiler.h"

#include "builtin_headers.h"
#include "device_module.h"
#include "nvcc_macros.h"
#include "source_place.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/languages.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/core/names.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>
#include <fmt/ranges.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;
using toolchain::Path;

/// Exists only in memory.
const std::string kBuiltinFolder = "/tilecheck-builtin";
const std::string kCompatHeader = kBuiltinFolder + "/nvcc_compat.cuh";
const std::string kStandIns = kBuiltinFolder + "/stand_ins";

class ErrorCollector : public DiagnosticConsumer {
public:
  explicit ErrorCollector(Reading &reading) : reading(reading) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    if (level < DiagnosticsEngine::Error) return;
    SmallString<200> message;
    diagnostic.FormatDiagnostic(message);
    CompileError error{.text = std::string(message),
                       .id = diagnostic.getID(),
                       .followsMissingHeader = !reading.missingHeaders.empty()};
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      const SourceManager &sources = diagnostic.getSourceManager();
      error.place = placeOf(diagnostic.getLocation(), sources);
      error.text = fmt::format("{}:{}:{}: {}", error.place.file, error.place.line, error.place.column, error.text);
      error.spelling = bytesOf(sources.getSpellingLoc(diagnostic.getLocation()), sources);
      error.expansion = bytesOf(sources.getExpansionLoc(diagnostic.getLocation()), sources);
    }
    reading.errors.push_back(std::move(error));
  }

private:
  Reading &reading;
};

/// Notes each file that is opened or looked for in vain.
class RecordingFileSystem : public llvm::vfs::ProxyFileSystem {
public:
  explicit RecordingFileSystem(std::set<std::string> &paths)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), paths(paths) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const Twine &path) override {
    auto found = ProxyFileSystem::status(path);
    if (!found) paths.insert(path.str());
    return found;
  }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const Twine &path) override {
    paths.insert(path.str());
    return ProxyFileSystem::openFileForRead(path);
  }

private:
  std::set<std::string> &paths;
};

/// Notes what is left out of the program, and goes on past a header that is not there.
class OmissionWatcher : public PPCallbacks {
public:
  OmissionWatcher(const SourceManager &sources, Reading &reading) : sources(sources), reading(reading) {}

  bool FileNotFound(StringRef name) override {
    if (!llvm::is_contained(reading.missingHeaders, name)) reading.missingHeaders.emplace_back(name);
    return true;
  }
  void InclusionDirective(SourceLocation hash, const Token &, StringRef name, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind) override {
    if (file && file->getName().starts_with(kStandIns) && !sources.isInSystemHeader(hash)) FileNotFound(name);
  }
  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    if (!sources.isInSystemHeader(range.getBegin())) reading.skipped.push_back(bytesOf(range, sources));
  }

private:
  const SourceManager &sources;
  Reading &reading;
};

class Pass : public ASTFrontendAction {
public:
  Pass(Compiler::MakeConsumer makeConsumer, bool parses) : makeConsumer(std::move(makeConsumer)), parses(parses) {}

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return makeConsumer(compiler);
  }
  // Clang's own actions for the preprocessor alone load no precompiled header.
  void ExecuteAction() override {
    if (parses) return ASTFrontendAction::ExecuteAction();
    Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }

private:
  Compiler::MakeConsumer makeConsumer;
  bool parses;
};

/// Leaves out the work that a header puts off until the end of the file, and that every file would then repeat: for
/// PyTorch, two seconds of instantiating virtual functions. A file that needs one of them asks for it again.
class Precompilation : public GeneratePCHAction {
  struct Trimmer : SemaConsumer {
    void InitializeSema(Sema &made) override { sema = &made; }
    void HandleTranslationUnit(ASTContext &) override {
      sema->VTableUses.clear();
      sema->DeclsToCheckForDeferredDiags.clear();
    }

    Sema *sema = nullptr;
  };

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef file) override {
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<Trimmer>());
    consumers.push_back(GeneratePCHAction::CreateASTConsumer(compiler, file));
    return consumers.back() ? std::make_unique<MultiplexConsumer>(std::move(consumers)) : nullptr;
  }
};

IntrusiveRefCntPtr<llvm::vfs::FileSystem> makeFileSystem(std::set<std::string> *inputs = nullptr) {
  auto builtin = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  for (const BuiltinHeader &header : builtinHeaders())
    builtin->addFile(fmt::format("{}/{}", kBuiltinFolder, header.path), 0,
                     llvm::MemoryBuffer::getMemBufferCopy(header.text));
  auto overlay = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(inputs ? new RecordingFileSystem(*inputs)
                                                                                : llvm::vfs::getRealFileSystem());
  overlay->pushOverlay(builtin);
  return overlay;
}

void execute(std::shared_ptr<CompilerInvocation> invocation, FrontendAction &action, Reading &reading,
             std::set<std::string> *inputs = nullptr) {
  ErrorCollector collector(reading);
  CompilerInstance compiler(std::move(invocation));
  compiler.setVirtualFileSystem(makeFileSystem(inputs));
  compiler.createDiagnostics(&collector, false);
  compiler.ExecuteAction(action);
}

bool holds(const Path &folder, const char *header) {
  std::error_code absent;
  return exists(folder / header, absent);
}

/// Of PyTorch as it is installed, Python or NVIDIA's libraries. Builds name these with -I as often as not.
bool isSystemFolder(const Path &folder) {
  const auto isThere = [&](const char *header) { return holds(folder, header); };
  return (isThere("ATen/ATen.h") && isThere("ATen/Functions.h")) || (isThere("torch/all.h") && isThere("torch/nn.h")) ||
         llvm::any_of(std::array{"Python.h", "pybind11/pybind11.h", "cublas_api.h"}, isThere);
}

/// Flags for the system headers' folders. Takes those out of `options`, and leaves the rest there as ordinary folders.
std::vector<std::string> separateSystemFolders(toolchain::CompileOptions &options, const toolchain::Toolkit &toolkit) {
  std::vector<Path> &own = options.includeFolders;
  std::ranges::move(std::exchange(options.systemIncludeFolders, {}), std::back_inserter(own));
  // A toolkit that the flags name supplies only what the one in use lacks.
  const auto isToolkits = [](const Path &folder) {
    return holds(folder, "cuda_runtime_api.h") ||
           (holds(folder, "../cuda_runtime_api.h") && holds(folder, "cub/cub.cuh"));
  };
  std::vector<Path> system = toolkit.includeFolders(), last;
  std::ranges::copy_if(own, std::back_inserter(last), isToolkits);
  std::erase_if(own, isToolkits);
  std::ranges::copy_if(own, std::back_inserter(system), isSystemFolder);
  std::erase_if(own, isSystemFolder);

  std::vector<std::string> arguments;
  // The C library's folder, which is Debian's toolkit's too, must stay behind the C++ library's.
  for (const Path &folder : system)
    arguments.insert(arguments.end(), {holds(folder, "stdio.h") ? "-idirafter" : "-isystem", folder.string()});
  const auto hasTorch = [](const Path &folder) { return holds(folder, "ATen/ATen.h"); };
  if (llvm::none_of(system, hasTorch) && llvm::none_of(own, hasTorch)) {
    const std::vector<Path> found = toolchain::findPyTorchFolders();
    llvm::append_range(last, found.empty() ? std::vector<Path>{kStandIns + "/pytorch"} : found);
  }
  last.emplace_back(kStandIns + "/cuda");
  for (const Path &folder : last) arguments.insert(arguments.end(), {"-idirafter", folder.string()});
  return arguments;
}

std::shared_ptr<CompilerInvocation> makeInvocation(const std::vector<std::string> &arguments, const std::string &file) {
  std::vector<const char *> words;
  words.reserve(arguments.size() + 1);
  for (const std::string &argument : arguments) words.push_back(argument.c_str());
  words.push_back(file.c_str());
  Reading reading;
  ErrorCollector collector(reading);
  DiagnosticOptions diagnosticOptions;
  CreateInvocationOptions options{.VFS = makeFileSystem()};
  options.Diags = CompilerInstance::createDiagnostics(*options.VFS, diagnosticOptions, &collector, false);
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(words, options);
  if (!reading.errors.empty()) throw Error("{}", reading.errors.front().text);
  if (!invocation) throw Error("Clang does not take the flags for '{}'", file);

  // conda's Clang puts its environment's headers first, where another toolkit's CUB may lie.
  const std::string environment = normalPath(Path(arguments.front()).parent_path() / "../include");
  std::vector<HeaderSearchOptions::Entry> &entries = invocation->getHeaderSearchOpts().UserEntries;
  const auto first = llvm::find_if(entries, [&](const auto &entry) { return normalPath(entry.Path) == environment; });
  if (first != entries.end() && first->Group == clang::frontend::System) {
    first->Group = clang::frontend::After;
    std::rotate(first, first + 1, entries.end());
  }
  // For a toolkit newer than it knows, Clang assumes the launch functions of CUDA 9.
  invocation->getTargetOpts().SDKVersion = llvm::VersionTuple(12, 0);
  invocation->getLangOpts().GPURelocatableDeviceCode = true;
  // The name of a precompiled header already stands for all that it was built from.
  invocation->getPreprocessorOpts().DisablePCHOrModuleValidation = DisableValidationForModuleKind::PCH;
  // The driver would leave each pass's memory for the end of the process.
  invocation->getFrontendOpts().DisableFree = false;
  CodeGenOptions &code = invocation->getCodeGenOpts();
  code.setDebugInfo(llvm::codegenoptions::DebugDirectivesOnly);
  code.DebugColumnInfo = true;
  code.DisableO0ImplyOptNone = true;
  return invocation;
}

} // namespace

ByteRange bytesOf(SourceRange range, const SourceManager &sources) {
  const SourceLocation begin = sources.getExpansionLoc(range.getBegin());
  const StringRef name = begin.isValid() ? sources.getFilename(begin) : "";
  if (name.empty()) return {};
  return {normalPath(name.str()), sources.getFileOffset(begin),
          sources.getFileOffset(sources.getExpansionRange(range.getEnd()).getEnd())};
}

bool configuresLibraries(std::string_view macro) {
  const StringRef name = macro.substr(0, macro.find('='));
  const auto isGuard = [&](StringRef ending) { return name.rtrim('_').ends_with_insensitive(ending); };
  if (name == "TORCH_EXTENSION_NAME" || llvm::any_of(std::array{"_H", "_HPP", "_CUH", "_INCLUDED"}, isGuard))
    return false;
  const auto starts = [&](StringRef prefix) { return name.starts_with(prefix); };
  return llvm::any_of(
      std::array{"_",          "NDEBUG",        "CUDA_API_",     "CUDA_NO_",      "CUDA_ENABLE_", "CUDA_FORCE_",
                 "CUDA_HAS_",  "CCCL_",         "LIBCUDACXX_",   "CUB_",          "THRUST_",      "NVTX_",
                 "TORCH_API_", "TORCH_ASSERT_", "TORCH_STABLE_", "TORCH_TARGET_", "AT_PER_",      "C10_",
                 "USE_CUDA",   "Py_",           "PY_",           "PYBIND11_"},
      starts);
}

Compiler::Compiler(const ParseRequest &request, std::string name)
    : request(request), architecture(std::move(name)), file(normalPath(request.file)), texts(request.editedFiles) {
  // Clang knows each family's instructions only under the name of a member.
  std::string processor = architecture;
  if (processor.ends_with('f')) processor.back() = 'a';
  headerArguments = {toolchain::setUpProgram(TILECHECK_CLANG),
                     "-xcuda",
                     "--cuda-device-only",
                     "--cuda-gpu-arch=" + processor,
                     "--cuda-path=" + request.toolkit.root.string(),
                     "--cuda-feature=+ptx90",
                     "--no-cuda-version-check",
                     "-nocudalib",
                     "-std=gnu++17",
                     "-w",
                     "-Wno-everything",
                     "-ferror-limit=0",
                     "-fno-spell-checking",
                     "-fno-caret-diagnostics",
                     "-include",
                     kCompatHeader};
  toolchain::CompileOptions own = request.options;
  if (llvm::is_contained(own.hostFlags, "-funsigned-char")) headerArguments.emplace_back("-funsigned-char");
  if (own.hasNvccFlag("--extended-lambda") || own.hasNvccFlag("--expt-extended-lambda"))
    headerArguments.insert(headerArguments.end(), {"-include", "functional"});
  llvm::append_range(headerArguments, macrosForLibraries(request, architecture));
  llvm::append_range(headerArguments, separateSystemFolders(own, request.toolkit));

  std::vector<std::string> arguments = headerArguments;
  llvm::append_range(arguments, own.clangArguments());
  invocation = makeInvocation(arguments, file);
  toolchain::CompileOptions forHeaders{.standard = own.standard};
  llvm::copy_if(own.macros, std::back_inserter(forHeaders.macros),
                [](const auto &macro) { return configuresLibraries(macro.text); });
  llvm::append_range(headerArguments, forHeaders.clangArguments());

  libraryFolders = {kBuiltinFolder};
  for (const Path &folder : request.options.systemIncludeFolders) libraryFolders.push_back(normalPath(folder));
  for (const HeaderSearchOptions::Entry &entry : invocation->getHeaderSearchOpts().UserEntries) {
    if (entry.Group >= clang::frontend::System) libraryFolders.push_back(normalPath(entry.Path));
    for (const SourceLanguage &language : allLanguages())
      if (const Path folder = Path(entry.Path) / language.headerFolder; holdsHeadersOf(language, folder))
        clangAwareFolders.push_back(normalPath(folder.string()));
  }
  llvm::append_range(libraryFolders, clangAwareFolders);
  for (const auto &[path, text] : texts) inputs.insert(path);
  // Clang would read a file of any size.
  textOf(file);
}

std::string &Compiler::textOf(const std::string &path) {
  inputs.insert(path);
  const auto edited = texts.find(path);
  return edited != texts.end() ? edited->second : texts[path] = toolchain::readFile(path);
}

std::string Compiler::peekAt(const std::string &path) const {
  const auto edited = texts.find(path);
  return edited != texts.end() ? edited->second : toolchain::readFile(path);
}

void Compiler::run(const std::string &seen, Reading &reading, const MakeConsumer &makeConsumer, bool parses) {
  const auto own = std::make_shared<CompilerInvocation>(*invocation);
  PreprocessorOptions &options = own->getPreprocessorOpts();
  for (const auto &[path, text] : texts)
    options.addRemappedFile(path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
  options.ImplicitPCHInclude = precompiled;
  Pass pass(
      [&](CompilerInstance &compiler) {
        Preprocessor &preprocessor = compiler.getPreprocessor();
        preprocessor.addPPCallbacks(std::make_unique<OmissionWatcher>(compiler.getSourceManager(), reading));
        showNvccMacros(preprocessor, request, seen, clangAwareFolders, reading.usesArchitecture);
        return makeConsumer(compiler);
      },
      parses);
  execute(own, pass, reading, &inputs);
}

void Compiler::parse(const std::string &seen, Reading &reading, const MakeConsumer &makeConsumer) {
  run(seen, reading, makeConsumer, true);
}

void Compiler::preprocess(const std::string &seen, const std::function<void(Preprocessor &)> &watch) {
  Reading ignored;
  const auto makeConsumer = [&](CompilerInstance &compiler) {
    watch(compiler.getPreprocessor());
    return std::make_unique<ASTConsumer>();
  };
  run(seen, ignored, makeConsumer, false);
}

bool Compiler::precompile(const std::string &source, const Path &output) const {
  const std::string name = fmt::format("{}/{}.cuh", kBuiltinFolder, output.stem().string());
  const std::shared_ptr<CompilerInvocation> own = makeInvocation(headerArguments, kCompatHeader);
  own->getFrontendOpts().Inputs = {FrontendInputFile(name, Language::CUDA, true)};
  own->getPreprocessorOpts().addRemappedFile(name, llvm::MemoryBuffer::getMemBufferCopy(source).release());
  own->getPreprocessorOpts().ImplicitPCHInclude = precompiled;
  own->getFrontendOpts().OutputFile = output;
  own->getLangOpts().PCHInstantiateTemplates = true;
  Reading reading;
  Precompilation action;
  execute(own, action, reading);
  return reading.errors.empty();
}

} // namespace tilecheck::frontend
