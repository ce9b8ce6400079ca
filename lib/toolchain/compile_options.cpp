#include "tilecheck/toolchain/compile_options.h"

#include "option_table.h"
#include "tilecheck/core/arch.h"
#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/process.h"

#include <algorithm>
#include <regex>
#include <utility>

namespace tilecheck::toolchain {
namespace {

constexpr unsigned kMaxNesting = 16;

/// As nvcc splits a list: at commas that are neither escaped nor between double quotes.
std::vector<std::string> splitList(std::string_view text) {
  std::vector<std::string> items(1);
  bool isQuoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') isQuoted = !isQuoted;
    if (text.substr(at).starts_with("\\,"))
      items.back() += text[++at];
    else if (text[at] == ',' && !isQuoted)
      items.emplace_back();
    else
      items.back() += text[at];
  }
  std::erase(items, "");
  return items;
}

/// The inverse, for one item.
std::string escapeCommas(std::string_view text) {
  std::string escaped;
  bool isQuoted = false;
  for (const char letter : text) {
    if (letter == '"') isQuoted = !isQuoted;
    if (letter == ',' && !isQuoted) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// "sm_80" and "sm_86" for "[compute_80,sm_86]", and so for every way in which nvcc's manual quotes such a list.
std::vector<std::string> architecturesIn(const std::string &text) {
  static const std::regex name("(?:sm|compute|lto)_([0-9]+[af]?)");
  std::vector<std::string> names;
  for (std::sregex_iterator match(text.begin(), text.end(), name); match != std::sregex_iterator(); ++match)
    names.push_back("sm_" + match->str(1));
  return names;
}

/// The parts of one command line whose effect does not follow their order on it.
struct Deferred {
  /// nvcc gives -Xcompiler's options to the preprocessor before its own, and GCC gives it those of -Wp last.
  std::vector<std::string> hostWords, preprocessorWords;
  /// The last -arch, and every -code.
  std::string architecture;
  std::vector<std::string> gpus;
};

void addTarget(CompileOptions &options, Target target) {
  if (std::ranges::count(options.targets, target) == 0) options.targets.push_back(std::move(target));
}

class Reader {
public:
  Reader(CompileOptions &options, Deferred &deferred, const Path &directory, Dialect dialect, unsigned depth = 0)
      : options(options), deferred(deferred), directory(directory), dialect(dialect), depth(depth) {}

  void read(std::span<const std::string> words) {
    while (!words.empty()) words = words.subspan(readOne(words));
  }

private:
  /// Returns the number of words used.
  size_t readOne(std::span<const std::string> words) {
    const std::string &word = words.front();
    if (word.starts_with('@'))
      readFrom(word.substr(1));
    else if (!word.starts_with('-'))
      options.inputs.push_back(resolve(word));
    else if (word.starts_with("-Wp,"))
      std::ranges::move(splitList(word.substr(word.find(','))), std::back_inserter(deferred.preprocessorWords));
    else if (const std::optional<OptionMatch> match = matchOption(word); !match)
      options.hostFlags.push_back(word);
    else if (match->value || !takesNextWord(*match->spec, words))
      applyAll(*match->spec, match->value.value_or(""));
    else if (words.size() < 2)
      throw Error("the compiler option '{}' needs a value", word);
    else {
      applyAll(*match->spec, words[1]);
      return 2;
    }
    return 1;
  }

  bool takesNextWord(const OptionSpec &spec, std::span<const std::string> words) const {
    // These two have a value for nvcc and none for GCC.
    if (spec.shortName == "-Werror" || spec.shortName == "-O")
      return dialect == Dialect::Nvcc && words.size() > 1 && !words[1].starts_with('-');
    return spec.arity != Arity::None;
  }

  void applyAll(const OptionSpec &spec, std::string_view value) {
    if (spec.arity == Arity::List && dialect == Dialect::Nvcc)
      for (const std::string &item : splitList(value)) apply(spec, item);
    else
      apply(spec, std::string(value));
  }

  void apply(const OptionSpec &spec, const std::string &value) {
    switch (spec.meaning) {
    case Meaning::Ignored: break;
    case Meaning::Define: options.macros.push_back({value, false}); break;
    case Meaning::Undefine: options.macros.push_back({value, true}); break;
    case Meaning::Include: options.includeFolders.push_back(resolve(value)); break;
    case Meaning::SystemInclude: options.systemIncludeFolders.push_back(resolve(value)); break;
    case Meaning::PreInclude: options.preIncludes.push_back(resolveIfThere(value)); break;
    case Meaning::Standard: options.standard = value; break;
    case Meaning::Language: options.forcesCuda = value == "cu" || value == "cuda"; break;
    case Meaning::Architecture: deferred.architecture = value; break;
    case Meaning::Code: std::ranges::move(architecturesIn(value), std::back_inserter(deferred.gpus)); break;
    case Meaning::GenerateCode: generateCode(value); break;
    case Meaning::OffloadArchitecture:
      for (const std::string &name : architecturesIn(value)) addTarget(options, {name, name});
      break;
    case Meaning::HostCompiler: options.hostCompiler = resolveIfThere(value); break;
    case Meaning::Toolkit: options.toolkit = resolve(value); break;
    case Meaning::Relocatable: options.isRelocatable = value != "false"; break;
    case Meaning::OptionsFile: readFrom(value); break;
    case Meaning::HostOptions: std::ranges::move(splitWords(value), std::back_inserter(deferred.hostWords)); break;
    case Meaning::NvccFlag: addNvccFlag(spec, value); break;
    case Meaning::HostFlag:
      options.hostFlags.emplace_back(spec.longName.empty() ? spec.shortName : spec.longName);
      options.hostFlags.push_back(value);
      break;
    case Meaning::LinkFlag:
      options.linkFlags.push_back(
          fmt::format("{}={}", spec.longName, spec.shortName == "-L" ? resolve(value).string() : value));
      break;
    }
  }

  void addNvccFlag(const OptionSpec &spec, const std::string &value) {
    if (spec.shortName == "-O" && (value.size() != 1 || std::isdigit(value.front()) == 0))
      options.hostFlags.push_back("-O" + value);
    else
      options.nvccFlags.push_back(fmt::format("{}{}{}", spec.longName, value.empty() ? "" : "=", value));
  }

  /// Takes "arch=compute_80,code=[sm_80,sm_86]".
  void generateCode(const std::string &value) {
    std::vector<std::string> gpus = architecturesIn(value);
    const std::vector<std::string> named = architecturesIn(value.substr(std::min(value.find("arch="), value.size())));
    if (named.empty()) return;
    if (gpus.size() > 1) gpus.erase(gpus.end() - std::ssize(named));
    for (const std::string &gpu : gpus) addTarget(options, {named.front(), gpu});
  }

  void readFrom(const std::string &file) {
    if (depth >= kMaxNesting) throw Error("the options file '{}' includes itself", file);
    // A pipe or a terminal would never end.
    if (std::error_code absent; is_other(status(resolve(file), absent)))
      throw Error("the options file '{}' is no regular file", file);
    // CMake names a map of C++20 modules for each file, and writes it only during the build.
    if (std::error_code absent; file.ends_with(".modmap") && !exists(resolve(file), absent)) return;
    Reader(options, deferred, directory, dialect, depth + 1).read(splitWords(readFile(resolve(file))));
  }

  Path resolve(const Path &path) const { return (directory / path).lexically_normal(); }
  /// For names that a search path may supply.
  Path resolveIfThere(const Path &path) const {
    std::error_code unreadable;
    return exists(resolve(path), unreadable) ? resolve(path) : path;
  }

  CompileOptions &options;
  Deferred &deferred;
  const Path &directory;
  Dialect dialect;
  unsigned depth;
};

} // namespace

void CompileOptions::add(std::span<const std::string> arguments, const Path &directory, Dialect dialect) {
  const auto ownMacros = std::ssize(macros), ownFolders = std::ssize(includeFolders);
  Deferred deferred;
  Reader(*this, deferred, directory, dialect).read(arguments);

  // nvcc preprocesses device code with the host compiler, so macros and include paths given to it count for both.
  const auto hostMacros = std::ssize(macros), hostFolders = std::ssize(includeFolders);
  Reader(*this, deferred, directory, Dialect::Clang).read(std::exchange(deferred.hostWords, {}));
  std::rotate(macros.begin() + ownMacros, macros.begin() + hostMacros, macros.end());
  std::rotate(includeFolders.begin() + ownFolders, includeFolders.begin() + hostFolders, includeFolders.end());
  // The rest of -Wp asks for files of dependencies, and the like.
  CompileOptions preprocessor;
  Reader(preprocessor, deferred, directory, Dialect::Clang).read(std::exchange(deferred.preprocessorWords, {}));
  std::ranges::move(preprocessor.macros, std::back_inserter(macros));
  std::ranges::move(preprocessor.includeFolders, std::back_inserter(includeFolders));

  if (deferred.architecture.starts_with("all")) addTarget(*this, {deferred.architecture, deferred.architecture});
  for (const std::string &name : architecturesIn(deferred.architecture))
    for (const std::string &gpu : deferred.gpus.empty() ? std::vector{name} : deferred.gpus)
      addTarget(*this, {name, gpu});
  // The GPU of whoever builds is not known here, so the default one stands for it.
  if (deferred.architecture == "native") addTarget(*this, {defaultArch().name(), defaultArch().name()});
}

bool CompileOptions::hasNvccFlag(std::string_view flag) const {
  return std::ranges::any_of(nvccFlags, [&](std::string_view word) { return word.substr(0, word.find('=')) == flag; });
}

std::vector<std::string> CompileOptions::clangArguments() const {
  std::vector<std::string> words;
  words.reserve(macros.size() + includeFolders.size());
  for (const Macro &macro : macros) words.push_back((macro.isUndefined ? "-U" : "-D") + macro.text);
  for (const Path &folder : includeFolders) words.push_back("-I" + folder.string());
  for (const Path &folder : systemIncludeFolders) words.insert(words.end(), {"-isystem", folder.string()});
  for (const Path &file : preIncludes) words.insert(words.end(), {"-include", file.string()});
  if (!standard.empty()) words.push_back("-std=" + standard);
  return words;
}

std::vector<std::string> CompileOptions::nvccArguments() const {
  std::vector<std::string> words = clangArguments();
  for (std::string &word : words) {
    word = escapeCommas(word);
    if (word.starts_with("-std=gnu++")) word.replace(0, std::string_view("-std=gnu").size(), "-std=c");
  }
  if (isRelocatable) words.emplace_back("-rdc=true");
  words.insert(words.end(), nvccFlags.begin(), nvccFlags.end());
  for (const std::string &flag : hostFlags) words.push_back("-Xcompiler=" + escapeCommas(flag));
  return words;
}

} // namespace tilecheck::toolchain
