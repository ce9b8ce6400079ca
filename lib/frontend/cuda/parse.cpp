#include "builtin_headers.h"
#include "device_source.h"
#include "preamble.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/languages.h"
#include "tilecheck/frontend/edit_points.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/Version.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <fmt/ranges.h>

#include <fstream>
#include <llvm/Support/VirtualFileSystem.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;
using toolchain::Path;

/// Exists only in memory.
const std::string kBuiltinFolder = "/tilecheck-builtin";
const std::string kCompatHeader = kBuiltinFolder + "/nvcc_compat.cuh";

class ErrorCollector : public DiagnosticConsumer {
public:
  std::vector<CompileError> errors;
  /// The file and offset of each `__shared__` variable that Clang refused, for its constructor or its `__device__`.
  std::set<std::pair<std::string, size_t>> refusedVariables;

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    if (level < DiagnosticsEngine::Error) return;
    SmallString<200> message;
    diagnostic.FormatDiagnostic(message);
    CompileError error{.text = std::string(message)};
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      error.place = placeOf(diagnostic.getLocation(), diagnostic.getSourceManager());
      error.text = fmt::format("{}:{}:{}: {}", error.place.file, error.place.line, error.place.column, error.text);
      const bool isOnKeyword = diagnostic.getID() == diag::err_cuda_nonstatic_constdev;
      if (isOnKeyword || diagnostic.getID() == diag::err_shared_var_init) {
        const SourceManager &sources = diagnostic.getSourceManager();
        const SourceLocation spelling = isOnKeyword ? sources.getExpansionLoc(diagnostic.getLocation())
                                                    : sources.getSpellingLoc(diagnostic.getLocation());
        refusedVariables.emplace(sources.getFilename(spelling), sources.getFileOffset(spelling));
      }
    }
    errors.push_back(std::move(error));
  }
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

/// Goes on past a header that is not there.
class IncludeWatcher : public PPCallbacks {
public:
  explicit IncludeWatcher(std::vector<std::string> &missing) : missing(missing) {}

  bool FileNotFound(StringRef name) override {
    if (!llvm::is_contained(missing, name)) missing.emplace_back(name);
    return true;
  }
  void InclusionDirective(SourceLocation, const Token &, StringRef name, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind) override {
    if (file && file->getName().starts_with(kBuiltinFolder + "/stand_ins")) FileNotFound(name);
  }

private:
  std::vector<std::string> &missing;
};

class DeviceAction : public ASTFrontendAction {
public:
  DeviceAction(const ParseRequest &request, const Arch &arch, std::vector<CompileError> &errors, TranslationUnit &unit)
      : request(request), arch(arch), errors(errors), unit(unit) {}

  std::vector<std::string> missingHeaders;

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<IncludeWatcher>(missingHeaders));
    return makeDeviceConsumer(compiler, arch, errors, unit);
  }

  void EndSourceFileAction() override {
    if (request.findsEditPoints)
      unit.editPoints = std::make_shared<EditPoints>(findEditPoints(getCompilerInstance().getASTContext(), request));
  }

private:
  const ParseRequest &request;
  const Arch &arch;
  std::vector<CompileError> &errors;
  TranslationUnit &unit;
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

std::vector<std::string> clangArguments(const ParseRequest &request, const toolchain::CompileOptions &options) {
  std::vector<std::string> arguments{
      toolchain::setUpProgram(TILECHECK_CLANG), "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=" + request.target,
      "--cuda-path=" + request.toolkit.root.string(), "-nocudalib", "-std=gnu++17", "-w", "-Wno-everything",
      "-ferror-limit=0", "-fno-spell-checking", "-fno-caret-diagnostics",
      // Its kernel and its launch carry the user's, so they must be read.
      "--no-system-header-prefix=alpaka/", "-include", kCompatHeader};
  for (std::string &argument : options.clangArguments()) arguments.push_back(std::move(argument));
  for (const Path &folder : request.toolkit.includeFolders())
    arguments.insert(arguments.end(), {"-isystem", folder.string()});
  arguments.insert(arguments.end(), {"-idirafter", kBuiltinFolder + "/stand_ins"});
  return arguments;
}

std::shared_ptr<CompilerInvocation> makeInvocation(const std::vector<std::string> &arguments, const std::string &file) {
  std::vector<const char *> words;
  words.reserve(arguments.size() + 1);
  for (const std::string &argument : arguments) words.push_back(argument.c_str());
  words.push_back(file.c_str());
  ErrorCollector collector;
  DiagnosticOptions diagnosticOptions;
  CreateInvocationOptions options{.VFS = makeFileSystem()};
  options.Diags = CompilerInstance::createDiagnostics(*options.VFS, diagnosticOptions, &collector, false);
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(words, options);
  if (!collector.errors.empty()) throw Error("{}", collector.errors.front().text);
  if (!invocation) throw Error("Clang does not take the flags for '{}'", file);

  // For a toolkit newer than it knows, Clang assumes the launch functions of CUDA 9.
  invocation->getTargetOpts().SDKVersion = llvm::VersionTuple(12, 0);
  invocation->getLangOpts().GPURelocatableDeviceCode = true;
  CodeGenOptions &code = invocation->getCodeGenOpts();
  code.setDebugInfo(llvm::codegenoptions::DebugDirectivesOnly);
  code.DebugColumnInfo = true;
  code.DisableO0ImplyOptNone = true;
  return invocation;
}

void runAction(std::shared_ptr<CompilerInvocation> invocation, FrontendAction &action, ErrorCollector &collector,
               std::set<std::string> *inputs = nullptr) {
  CompilerInstance compiler(std::move(invocation));
  compiler.setVirtualFileSystem(makeFileSystem(inputs));
  compiler.createDiagnostics(&collector, false);
  compiler.ExecuteAction(action);
}

/// The headers that every CUDA file includes and the slow ones that `text` starts with, built on first use.
/// Empty if the cache cannot hold them.
std::string precompiledHeader(const ParseRequest &request, std::string_view text, bool withLibrary) {
  const std::vector<std::string> arguments = clangArguments(request, headerOptions(request.options));
  std::string source(withLibrary ? commonStandardIncludes() : "");
  if (request.options.preIncludes.empty()) source += leadingToolkitIncludes(text, request.file.parent_path());
  std::error_code ignored;
  const auto changed = std::filesystem::last_write_time(request.toolkit.root / "include/cuda_runtime.h", ignored);
  std::string key =
      fmt::format("{} {} {} {}", arguments, source, getClangFullVersion(), changed.time_since_epoch().count());
  for (const BuiltinHeader &header : builtinHeaders())
    if (kCompatHeader.ends_with(header.path)) key += header.text;
  Path path;
  try {
    path = toolchain::cacheFolder("headers") / (toolchain::digest(key) + ".pch");
  } catch (const Error &) {
    return {};
  }
  // Clang would crash on a damaged one, so a file beside it is named for how it was left.
  const auto seal = [&] { return fmt::format("{}.{}", path.string(), toolchain::stampOf(path)); };
  if (std::filesystem::exists(seal(), ignored)) return path;
  // Other jobs wait for it, rather than build it too.
  const toolchain::FileLock lock(path.string() + ".lock");
  if (std::filesystem::exists(seal(), ignored)) return path;

  const std::string file = kBuiltinFolder + "/preamble.cuh";
  const std::shared_ptr<CompilerInvocation> invocation = makeInvocation(arguments, kCompatHeader);
  invocation->getFrontendOpts().Inputs = {FrontendInputFile(file, Language::CUDA)};
  invocation->getPreprocessorOpts().addRemappedFile(file, llvm::MemoryBuffer::getMemBufferCopy(source).release());
  invocation->getFrontendOpts().OutputFile = path;
  invocation->getLangOpts().PCHInstantiateTemplates = true;
  ErrorCollector collector;
  GeneratePCHAction action;
  runAction(invocation, action, collector);
  return collector.errors.empty() && std::filesystem::exists(path, ignored) && std::ofstream(seal()) ? path : Path();
}

/// Code that instantiates the requested kernels. Its errors stand in a file named after the flag.
std::string instantiationCode(const std::vector<std::string> &instantiations) {
  std::string code = "\n\n#line 1 \"/--kernel\"\n";
  for (size_t index = 0; index < instantiations.size(); ++index)
    code += fmt::format("[[clang::annotate({2:?})]] void *{0}{1}() {{ return (void *)&{2}; }}\n", kRequestPrefix, index,
                        instantiations[index]);
  return code;
}

void reportErrors(std::vector<CompileError> errors, const std::vector<std::string> &missing, const Path &file,
                  TranslationUnit &unit) {
  std::erase_if(errors, [](const CompileError &error) { return error.place.file == "/--kernel"; });
  const std::string headers = fmt::format("'{}'", fmt::join(missing, "', '"));
  if (!missing.empty()) {
    // Errors outside the kernels are put down to the headers.
    const size_t skipped = std::erase_if(errors, [](const CompileError &error) { return !error.breaksKernel; });

    unit.notices.push_back(fmt::format(
        "{}: went on without {} (not found; add -I){}", file.string(), headers,
        skipped == 0 ? "" : fmt::format(", and skipped the code around {} error(s) outside kernels", skipped)));
  }
  if (errors.empty()) return;
  std::string message = errors.front().text;
  if (errors.size() > 1) message += fmt::format(" (and {} more)", errors.size() - 1);
  if (!missing.empty()) message += fmt::format("; the cause may be that {} was not found", headers);
  unit.errors.push_back(std::move(message));
}

using EditedFiles = decltype(ParseRequest::editedFiles);

std::string &textOf(const std::string &file, EditedFiles &files) {
  const auto edited = files.find(file);
  return edited != files.end() ? edited->second : files[file] = toolchain::readFile(file);
}

/// nvcc takes `__shared__ cuda::barrier<...> b;` and runs no constructor. For Clang, the keyword becomes one of the
/// same length that is turned back once the declaration has been accepted.
void disguiseSharedVariables(const ErrorCollector &collector, EditedFiles &files) {
  constexpr std::string_view kKeyword = "__shared__", kDisguise = "__tcshared", kDevice = "__device__";
  for (const auto &[file, offset] : collector.refusedVariables) {
    std::string &text = textOf(file, files);
    // Nor does nvcc mind `__device__` beside it.
    if (text.compare(offset, kDevice.size(), kDevice) == 0) {
      if (text.find(kKeyword, text.find_last_of(";{}", offset)) < text.find(';', offset))
        text.replace(offset, kDevice.size(), kDevice.size(), ' ');
      continue;
    }
    const size_t keyword = text.rfind(kKeyword, offset), end = text.find(';', offset);
    const bool hasInitializer = text.find('=', offset) < end;
    if (keyword != std::string::npos && text.find(';', keyword) == end && !hasInitializer)
      text.replace(keyword, kKeyword.size(), kDisguise);
  }
}

TranslationUnit parseOnce(const ParseRequest &request, const EditedFiles &files, bool withLibrary,
                          ErrorCollector &collector) {
  const std::string file = normalPath(request.file);
  const std::shared_ptr<CompilerInvocation> invocation = makeInvocation(clangArguments(request, request.options), file);
  PreprocessorOptions &preprocessor = invocation->getPreprocessorOpts();
  for (const auto &[name, text] : files)
    preprocessor.addRemappedFile(name, llvm::MemoryBuffer::getMemBufferCopy(text, name).release());
  preprocessor.ImplicitPCHInclude = precompiledHeader(request, files.at(file), withLibrary);
  // Its name already stands for all that it was built from.
  preprocessor.DisablePCHOrModuleValidation = DisableValidationForModuleKind::PCH;

  const Arch &arch = findArch(request.target);
  TranslationUnit unit{.libraryFolders = {kBuiltinFolder}, .device = std::make_shared<DeviceModule>()};
  unit.device->libdevice = request.toolkit.libdevice();
  unit.device->capability = arch.capability;
  for (const HeaderSearchOptions::Entry &entry : invocation->getHeaderSearchOpts().UserEntries) {
    if (entry.Group >= clang::frontend::System) unit.libraryFolders.push_back(normalPath(entry.Path));
    if (const std::string alpaka = normalPath(entry.Path + "/alpaka"); isAlpakaFolder(alpaka))
      unit.libraryFolders.push_back(alpaka);
  }
  for (const auto &[name, text] : files) unit.inputs.insert(name);

  DeviceAction action(request, arch, collector.errors, unit);
  runAction(invocation, action, collector, &unit.inputs);
  unit.missingHeaders = action.missingHeaders;
  reportErrors(collector.errors, action.missingHeaders, file, unit);
  return unit;
}

} // namespace

std::string keyOf(const ParseRequest &request) {
  const toolchain::CompileOptions &options = request.options;
  std::string key =
      fmt::format("{}", std::tuple(request.file.string(), request.target, request.architecture, options.nvccArguments(),
                                   options.hostCompiler.string(), options.compiler ? int(*options.compiler) : -1,
                                   request.toolkit.root.string(), request.toolkit.version, request.instantiations));
  for (const auto *targets : {&options.targets, &request.otherTargets}) {
    key += '\n';
    for (const toolchain::Target &target : *targets) key += fmt::format(" {}/{}", target.architecture, target.gpu);
  }
  for (const Path &folder : toolchain::findPyTorchFolders()) key += '\n' + folder.string();
  return key;
}

TranslationUnit parse(const ParseRequest &request) {
  EditedFiles files = request.editedFiles;
  std::string &text = textOf(normalPath(request.file), files);
  if (!request.instantiations.empty()) text += instantiationCode(request.instantiations);
  for (bool withLibrary = true, isDisguised = false;;) {
    ErrorCollector collector;
    TranslationUnit unit = parseOnce(request, files, withLibrary, collector);
    if (withLibrary && std::ranges::any_of(collector.errors, mayBeNameClash, &CompileError::text)) {
      withLibrary = false;
    } else if (!isDisguised && !collector.refusedVariables.empty()) {
      disguiseSharedVariables(collector, files);
      isDisguised = true;
    } else {
      return unit;
    }
  }
}

} // namespace tilecheck::frontend
