#include "tilecheck/toolchain/nvcc.h"

#include "build_cache.h"
#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/includes.h"
#include "tilecheck/toolchain/process.h"

#include <algorithm>

namespace tilecheck::toolchain {
namespace {

void append(std::vector<std::string> &words, const std::vector<std::string> &more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// Changes when the program is upgraded, without reading all of it.
std::string identityOf(const Path &program) {
  const Path path = findProgram(program).value_or(program);
  std::error_code absent;
  return fmt::format("{} {} {}", path.string(), file_size(path, absent),
                     last_write_time(path, absent).time_since_epoch().count());
}

std::string cacheKey(const Toolkit &toolkit, const std::vector<std::string> &arguments) {
  std::string key = identityOf(toolkit.nvcc) + identityOf(toolkit.hostCompiler.empty() ? "g++" : toolkit.hostCompiler);
  for (const char *name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"})
    key += environmentVariable(name) + '\0';
  key += searchPathVariables();
  for (const std::string &argument : arguments) key += argument + '\0';
  return key;
}

std::vector<Path> searchFoldersOf(const std::vector<std::string> &command) {
  CompileOptions options;
  options.add(std::span(command).subspan(1), std::filesystem::current_path());
  for (const char *name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    options.add(splitWords(environmentVariable(name)), std::filesystem::current_path());
  return searchFolders(options);
}

void run(std::vector<std::string> arguments, std::string_view job) {
  Ending ending = runCaptured({std::move(arguments)});
  if (ending.status == 0) return;
  ending.output.erase(ending.output.find_last_not_of('\n') + 1);
  throw Error("nvcc could not {}:\n{}", job, ending.output);
}

std::vector<std::string> compileArguments(const CompileOptions &options) {
  std::vector<std::string> words = options.nvccArguments();
  // -G has line information of its own, and nvcc objects to both.
  if (std::ranges::count(options.nvccFlags, "--device-debug") == 0) words.emplace_back("-lineinfo");
  // They only allow more code, and most builds that need them set them out of sight.
  append(words, {"--extended-lambda", "--expt-relaxed-constexpr"});
  return words;
}

} // namespace

Nvcc::Nvcc(Toolkit toolkit, const std::string &target)
    : toolkit(std::move(toolkit)), virtualArch("compute" + target.substr(target.find('_'))) {}

std::vector<std::string> Nvcc::commonArguments() const {
  std::vector<std::string> words{toolkit.nvcc, fmt::format("-gencode=arch={0},code={0}", virtualArch)};
  if (!toolkit.hostCompiler.empty()) append(words, {"-ccbin", toolkit.hostCompiler});
  return words;
}

Path Nvcc::compileToPtx(const Path &source, const CompileOptions &options) const {
  std::vector<std::string> words = compileArguments(options);
  append(words, {"-x", "cu", "-ptx"});
  return compile(source, std::move(words), ".ptx");
}

Path Nvcc::compileToObject(const Path &source, const CompileOptions &options) const {
  std::vector<std::string> words = compileArguments(options);
  // Enough for a CPU reference to be quick, and too little to merge the calls of two launches.
  const auto setsLevel = [](const std::string &word) { return word.starts_with("--optimize"); };
  if (std::ranges::none_of(words, setsLevel)) words.emplace_back("-O1");
  if (options.forcesCuda) append(words, {"-x", "cu"});
  append(words, {"-Xcompiler=-g1", "-c"});
  return compile(source, std::move(words), ".o");
}

Path Nvcc::compile(const Path &source, std::vector<std::string> arguments, const char *extension) const {
  requireFile(source);
  std::vector<std::string> words = commonArguments();
  arguments.push_back(absolute(source));
  append(words, arguments);

  const CacheEntry entry(cacheKey(toolkit, words));
  if (std::optional<Path> cached = entry.find()) return *cached;
  const std::vector<Path> folders = searchFoldersOf(words);
  const TemporaryFolder scratch(entry.folder());
  const Path result = scratch.path() / fmt::format("result{}", extension), rule = scratch.path() / "inputs.d";
  append(words, {"-o", result, "-MD", "-MT", "result", "-MF", rule});
  const auto started = std::filesystem::file_time_type::clock::now();
  run(std::move(words), fmt::format("compile '{}'", source.string()));
  return entry.store(result, parseDependencies(readFile(rule)), folders, started);
}

Path Nvcc::link(std::span<const Path> inputs, const CompileOptions &options, const Path &folder,
                const std::string &name) const {
  Path program = folder / name;
  std::vector<std::string> words = commonArguments();
  words.emplace_back("-cudadevrt=none");
  words.insert(words.end(), inputs.begin(), inputs.end());
  if (options.isRelocatable) {
    // A step of its own, which nvcc does not allow together with -cudart=none.
    const Path registration = folder / "device_link.o";
    std::vector<std::string> deviceLink = words;
    append(deviceLink, {"--device-link", "-o", registration});
    run(std::move(deviceLink), "link the device code");
    words.push_back(registration);
  }
  append(words, {"-cudart=none", "--no-device-link", "-o", program});
  // Flags such as -fopenmp and -pthread bring libraries.
  for (const std::string &word : options.nvccArguments())
    if (word.starts_with("-Xcompiler")) words.push_back(word);
  append(words, options.linkFlags);
  append(words, {"-lpthread", "-ldl", "-lrt"});
  run(std::move(words), "link the program");
  return program;
}

} // namespace tilecheck::toolchain
