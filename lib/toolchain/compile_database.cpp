#include "tilecheck/toolchain/compile_database.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/process.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tilecheck::toolchain {
namespace {

bool isLauncher(const Path &program) {
  const Path name = program.filename();
  return name == "ccache" || name == "sccache" || name == "distcc" || name == "icecc";
}

/// Kokkos's script, which has nvcc compile every file as CUDA.
bool isNvccWrapper(const Path &program) { return program.filename() == "nvcc_wrapper"; }

bool forcesCuda(const CompileCommand &command) {
  const std::vector<std::string> &words = command.arguments;
  if (isNvccWrapper(command.program)) return std::ranges::count(words, "--host-only") == 0;
  // An entry whose files of options are not there yet must not stop the check of the others.
  try {
    CompileOptions options;
    options.add(words, command.directory, Dialect::Clang);
    return options.forcesCuda;
  } catch (const Error &) {
    return Path(command.program).filename() == "nvcc";
  }
}

CompileCommand readCommand(const nlohmann::json &entry, const Path &databaseFolder) {
  CompileCommand command;
  command.directory = databaseFolder / entry.at("directory").get<std::string>();
  command.file = weakly_canonical(command.directory / entry.at("file").get<std::string>());
  const auto all = entry.contains("arguments") ? entry["arguments"].get<std::vector<std::string>>()
                                               : splitWords(entry.at("command").get<std::string>());
  std::span<const std::string> words = all;
  while (!words.empty() && isLauncher(words.front())) words = words.subspan(1);
  if (words.empty()) throw Error("the compile command of '{}' is empty", command.file.string());
  // `kokkos_launch_compiler nvcc_wrapper c++ c++ ...` gives the wrapper only the files that depend on Kokkos.
  const bool isRedirected = Path(words.front()).filename() == "kokkos_launch_compiler" && words.size() > 3;
  const bool usesKokkos = isRedirected && std::ranges::count(words, "-DKOKKOS_DEPENDENCE") != 0;
  command.program = words[usesKokkos ? 1 : isRedirected ? 3 : 0];
  command.arguments.assign(words.begin() + (isRedirected ? 4 : 1), words.end());
  command.isCuda = command.file.extension() == ".cu" || forcesCuda(command);
  return command;
}

bool runsNvcc(const CompileCommand &command) {
  return command.program.empty() || Path(command.program).filename().string().starts_with("nvcc");
}

CompileOptions optionsOf(const CompileCommand &command, std::span<const std::string> words) {
  CompileOptions options;
  const bool isWrapped = isNvccWrapper(command.program);
  if (!command.program.empty()) options.compiler = runsNvcc(command) ? Dialect::Nvcc : Dialect::Clang;
  if (options.compiler == Dialect::Nvcc)
    if (const std::optional<Path> nvcc = findProgram(isWrapped ? "nvcc" : command.program))
      options.toolkit = weakly_canonical(command.directory / *nvcc).parent_path().parent_path();
  // The wrapper keeps nvcc from splitting a macro at its commas.
  options.add(words, command.directory, runsNvcc(command) && !isWrapped ? Dialect::Nvcc : Dialect::Clang);
  options.forcesCuda |= isWrapped && command.isCuda;
  return options;
}

ptrdiff_t sharedFolders(const Path &first, const Path &second) {
  return std::distance(first.begin(), std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first);
}

} // namespace

CompileOptions CompileCommand::options() const { return optionsOf(*this, arguments); }

CompileOptions CompileCommand::optionsInEnvironment() const {
  if (!runsNvcc(*this)) return options();
  std::vector<std::string> words = splitWords(environmentVariable("NVCC_PREPEND_FLAGS"));
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::ranges::move(splitWords(environmentVariable("NVCC_APPEND_FLAGS")), std::back_inserter(words));
  return optionsOf(*this, words);
}

CompileDatabase::CompileDatabase(const Path &path) {
  const Path file = is_directory(path) ? path / "compile_commands.json" : path;
  if (is_directory(path) && !exists(file))
    throw Error("'{}' has no compile_commands.json; CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                path.string());
  try {
    const auto document = nlohmann::json::parse(readFile(file));
    if (!document.is_array()) throw Error("'{}' is not a compilation database: it is no list", file.string());
    for (const nlohmann::json &entry : document) entries.push_back(readCommand(entry, absolute(file).parent_path()));
  } catch (const nlohmann::json::exception &failure) {
    throw Error("'{}' is not a compilation database: {}", file.string(), failure.what());
  }
}

const CompileCommand *CompileDatabase::find(const Path &file) const {
  const auto found = std::ranges::find(entries, weakly_canonical(absolute(file)), &CompileCommand::file);
  return found == entries.end() ? nullptr : &*found;
}

std::vector<const CompileCommand *> CompileDatabase::allFor(const Path &file) const {
  const Path whole = weakly_canonical(absolute(file));
  std::vector<const CompileCommand *> found;
  for (const CompileCommand &command : entries)
    if (command.isCuda && command.file == whole) found.push_back(&command);
  if (const CompileCommand *other = found.empty() ? nearest(file) : nullptr) found.push_back(other);
  return found;
}

const CompileCommand *CompileDatabase::nearest(const Path &file) const {
  if (const CompileCommand *own = find(file)) return own;
  const Path whole = weakly_canonical(absolute(file));
  const CompileCommand *best = nullptr;
  for (const CompileCommand &command : entries)
    if (command.isCuda && (best == nullptr || sharedFolders(command.file, whole) > sharedFolders(best->file, whole)))
      best = &command;
  return best;
}

} // namespace tilecheck::toolchain
