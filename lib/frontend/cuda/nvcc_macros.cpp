#include "nvcc_macros.h"

#include "device_module.h"
#include "tilecheck/core/names.h"

#include <clang/Lex/Preprocessor.h>
#include <fmt/ranges.h>
#include <llvm/Support/MemoryBuffer.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

/// Each is a number or a name, or not defined.
using Macros = std::map<std::string, std::optional<std::string>>;

std::optional<std::string> oneIf(bool isDefined) { return isDefined ? std::optional("1") : std::nullopt; }

unsigned numberOf(const std::string &architecture) {
  return 10 * std::strtoul(architecture.c_str() + architecture.find('_') + 1, nullptr, 10);
}

/// Those that tell the passes for device code from one another, and from the host's.
Macros architectureMacros(const std::string &name) {
  const auto numberIf = [&](bool isDefined) {
    return isDefined ? std::optional(std::to_string(numberOf(name))) : std::nullopt;
  };
  Macros macros{{"__CUDA_ARCH__", numberIf(!name.empty())},
                {"__CUDA_ARCH_SPECIFIC__", numberIf(name.ends_with('a'))},
                {"__CUDA_ARCH_FAMILY_SPECIFIC__", numberIf(name.ends_with('a') || name.ends_with('f'))},
                {"CUDA_DOUBLE_MATH_FUNCTIONS", oneIf(!name.empty())}};
  for (const unsigned capability : {90, 100, 101, 103, 110, 120, 121})
    macros[fmt::format("__CUDA_ARCH_FEAT_SM{}_ALL", capability)] = oneIf(name == fmt::format("sm_{}a", capability));
  return macros;
}

std::pair<unsigned, unsigned> versionOf(const toolchain::Toolkit &toolkit) {
  const auto [major, minor] = StringRef(toolkit.version).split('.');
  std::pair<unsigned, unsigned> version;
  major.getAsInteger(10, version.first);
  minor.getAsInteger(10, version.second);
  return version;
}

/// The 88 of "V13.0.88", which only the program itself holds. It is not run, as a build may name any program.
std::string buildNumberOf(const toolchain::Toolkit &toolkit) {
  const auto program = llvm::MemoryBuffer::getFile(toolkit.nvcc.string(), false, false);
  const StringRef bytes = program ? (*program)->getBuffer() : "";
  const std::string start = fmt::format(", V{}.", toolkit.version);
  const size_t at = bytes.find(start);
  const StringRef digits = at == StringRef::npos ? "" : bytes.substr(at + start.size()).take_while(llvm::isDigit);
  return digits.empty() ? "0" : digits.str();
}

Macros compilerMacros(const ParseRequest &request) {
  const toolchain::CompileOptions &options = request.options;
  const auto has = [&](std::string_view flag) { return options.hasNvccFlag(flag); };
  // With no build, these flags may be set out of sight, and they only allow more code.
  const auto mayHave = [&](std::string_view flag) { return !options.compiler || has(flag); };
  Macros macros{{"__NVCC__", "1"},
                {"__NVCC_DIAG_PRAGMA_SUPPORT__", "1"},
                {"__CUDACC_DEVICE_ATOMIC_BUILTINS__", oneIf(versionOf(request.toolkit) >= std::pair(12u, 8u))},
                {"__CUDACC_EXTENDED_LAMBDA__", oneIf(mayHave("--extended-lambda") || has("--expt-extended-lambda"))},
                {"__CUDACC_RELAXED_CONSTEXPR__", oneIf(mayHave("--expt-relaxed-constexpr"))},
                {"__CUDA__", {}},
                {"__NVPTX__", {}},
                {"__PTX__", {}}};
  if (options.isRelocatable) macros["__CUDACC_RDC__"] = "1";
  if (has("--device-debug")) macros["__CUDACC_DEBUG__"] = "1";
  if (has("--extensible-whole-program")) macros["__CUDACC_EWP__"] = "1";
  if (llvm::is_contained(options.nvccFlags, "--default-stream=per-thread"))
    macros["CUDA_API_PER_THREAD_DEFAULT_STREAM"] = "1";
  if (has("--optimize") && !llvm::is_contained(options.nvccFlags, "--optimize=0")) macros["__OPTIMIZE__"] = "1";
  if (!StringRef(options.hostCompiler.filename().native()).contains("clang"))
    macros.insert({{"__clang__", {}}, {"__llvm__", {}}, {"__GNUC__", "_GLIBCXX_RELEASE"}});
  return macros;
}

class MacroSwitch : public PPCallbacks {
public:
  MacroSwitch(Preprocessor &preprocessor, Macros ofArchitecture, Macros ofCompiler,
              std::span<const std::string> clangAwareFolders, bool &usesArchitecture)
      : preprocessor(preprocessor),
        ofArchitecture(std::move(ofArchitecture)),
        ofCompiler(std::move(ofCompiler)),
        clangAwareFolders(clangAwareFolders),
        usesArchitecture(usesArchitecture) {}

  void LexedFileChanged(FileID file, LexedFileChangeReason, SrcMgr::CharacteristicKind kind, FileID previous,
                        SourceLocation) override {
    // The main file is entered before Clang's own definitions are read.
    if (previous.isInvalid()) return;
    const OptionalFileEntryRef entry = preprocessor.getSourceManager().getFileEntryRefForID(file);
    const bool isUsers =
        entry && !SrcMgr::isSystem(kind) &&
        (clangAwareFolders.empty() || !isUnderAny(normalPath(entry->getName().str()), clangAwareFolders));
    if (std::exchange(isInUsersFile, isUsers) == isUsers) return;
    if (hidden.empty()) makeDefinitions();
    for (auto &[name, definition] : hidden) {
      MacroInfo *shown = std::exchange(definition, preprocessor.getMacroInfo(name));
      const SourceLocation where = preprocessor.getSourceManager().getLocForStartOfFile(file);
      if (shown)
        preprocessor.appendDefMacroDirective(name, shown, where);
      else if (definition)
        preprocessor.appendMacroDirective(name,
                                          new (preprocessor.getPreprocessorAllocator()) UndefMacroDirective(where));
    }
  }

  // `#define UNROLL #pragma unroll` works as nvcc parses what the preprocessor printed. No pragma bears on a check.
  void MacroDefined(const Token &name, const MacroDirective *directive) override {
    const MacroInfo &macro = *directive->getMacroInfo();
    if (macro.isObjectLike() && macro.getNumTokens() > 1 && macro.getReplacementToken(0).is(tok::hash) &&
        preprocessor.getSpelling(macro.getReplacementToken(1)) == "pragma")
      preprocessor.appendDefMacroDirective(name.getIdentifierInfo(),
                                           preprocessor.AllocateMacroInfo(name.getLocation()));
  }

  void EndOfMainFile() override { usesArchitecture = llvm::any_of(watched, std::mem_fn(&MacroInfo::isUsed)); }

private:
  void makeDefinitions() {
    for (const Macros *macros : {&ofArchitecture, &ofCompiler})
      for (const auto &[name, value] : *macros) {
        hidden.emplace_back(preprocessor.getIdentifierInfo(name), value ? makeDefinition(*value) : nullptr);
        if (value && macros == &ofArchitecture) watched.push_back(hidden.back().second);
      }
  }

  MacroInfo *makeDefinition(const std::string &value) {
    Token token;
    token.startToken();
    token.setKind(llvm::isDigit(value.front()) ? tok::numeric_constant : tok::identifier);
    preprocessor.CreateString(value, token);
    if (token.is(tok::identifier)) token.setIdentifierInfo(preprocessor.getIdentifierInfo(value));
    MacroInfo *definition = preprocessor.AllocateMacroInfo(token.getLocation());
    definition->setTokens(token, preprocessor.getPreprocessorAllocator());
    definition->setDefinitionEndLoc(token.getLocation());
    return definition;
  }

  Preprocessor &preprocessor;
  Macros ofArchitecture, ofCompiler;
  std::span<const std::string> clangAwareFolders;
  bool &usesArchitecture;
  bool isInUsersFile = false;
  /// What each name means on the other side; null if nothing.
  std::vector<std::pair<IdentifierInfo *, MacroInfo *>> hidden;
  std::vector<const MacroInfo *> watched;
};

} // namespace

std::vector<std::string> macrosForLibraries(const ParseRequest &request, const std::string &architecture) {
  std::set<unsigned> all{numberOf(architecture)};
  for (const toolchain::Target &target : request.options.targets)
    if (target.architecture.starts_with("sm_")) all.insert(numberOf(target.architecture));
  const auto [major, minor] = versionOf(request.toolkit);
  Macros macros = architectureMacros(architecture);
  macros.insert({{"__CUDA_ARCH_LIST__", fmt::to_string(fmt::join(all, ","))},
                 {"__CUDACC_VER_MAJOR__", std::to_string(major)},
                 {"__CUDACC_VER_MINOR__", std::to_string(minor)},
                 {"__CUDACC_VER_BUILD__", buildNumberOf(request.toolkit)},
                 {"__CUDA_API_VER_MAJOR__", std::to_string(major)},
                 {"__CUDA_API_VER_MINOR__", std::to_string(minor)},
                 {"_CG_CLUSTER_INTRINSICS_AVAILABLE", "1"}});
  std::vector<std::string> flags;
  for (const auto &[name, value] : macros) flags.push_back(value ? fmt::format("-D{}={}", name, *value) : "-U" + name);
  return flags;
}

void showNvccMacros(Preprocessor &preprocessor, const ParseRequest &request, const std::string &seen,
                    std::span<const std::string> clangAwareFolders, bool &usesArchitecture) {
  // A host compiler's command may stand for a header that only nvcc reads.
  const bool isBuiltByClang = request.options.compiler == toolchain::Dialect::Clang &&
                              (request.options.forcesCuda || !request.options.targets.empty());
  preprocessor.addPPCallbacks(std::make_unique<MacroSwitch>(preprocessor, architectureMacros(seen),
                                                            isBuiltByClang ? Macros() : compilerMacros(request),
                                                            clangAwareFolders, usesArchitecture));
}

} // namespace tilecheck::frontend
