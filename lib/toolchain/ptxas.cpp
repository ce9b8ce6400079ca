#include "tilecheck/toolchain/ptxas.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/process.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::toolchain {
namespace {

/// The options come from a program's own bytes, so none passes that could name a file.
std::vector<std::string> optionsThatCount(const std::string &options) {
  constexpr std::string_view kNumbered[] = {"-maxrregcount",  "--maxrregcount",         "-O",       "--opt-level",
                                            "-regUsageLevel", "--register-usage-level", "-maxntid", "--maxntid",
                                            "-minnctapersm",  "--minnctapersm"};
  const std::vector<std::string> words = splitWords(options);
  std::vector<std::string> kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "-g" || *word == "--device-debug") kept.push_back(*word);
    for (const std::string_view name : kNumbered) {
      if (!word->starts_with(name)) continue;
      std::string value = *word == name && word + 1 != words.end() ? word[1] : word->substr(name.size());
      if (value.starts_with('=')) value.erase(0, 1);
      if (!value.empty() && value.find_first_not_of("0123456789") == std::string::npos)
        kept.insert(kept.end(), {std::string(name), value});
    }
  }
  return kept;
}

/// The number that stands before the first `words` of the text.
std::optional<uint32_t> numberBefore(std::string_view words, std::string_view text) {
  const size_t end = text.find(words);
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  const size_t begin = text.find_last_not_of("0123456789", end - 1) + 1;
  return uint32_t(std::strtoul(std::string(text.substr(begin, end - begin)).c_str(), nullptr, 10));
}

std::optional<ThreadResources> readResources(std::string_view output, const std::string &symbol) {
  const std::string_view own = output.substr(std::min(output.find("Function properties for " + symbol), output.size()));
  const std::optional<uint32_t> registers = numberBefore(" registers", own);
  if (!registers) return std::nullopt;
  return {{*registers, numberBefore(" bytes stack frame", own).value_or(0), numberBefore(" bytes spill stores", own)}};
}

} // namespace

ThreadResources Ptxas::resourcesOf(std::string_view ptx, const std::string &symbol) const {
  std::vector<std::string> words = optionsThatCount(options);
  words.insert(words.begin(), {program, "--verbose", "--gpu-name", target, "--entry", symbol});
  const Path answer =
      cacheFolder("builds") / (digest(fmt::format("{} {} {}", words, stampOf(program), digest(ptx))) + ".ptxas");
  if (std::error_code absent; exists(answer, absent))
    if (const std::optional<ThreadResources> known = readResources(readFile(answer), symbol)) return *known;

  const TemporaryFolder folder;
  writeFile(folder.path() / "kernel.ptx", ptx);
  words.insert(words.end(), {"kernel.ptx", "--output-file", "kernel.cubin"});
  // Under `run`, this process has the simulated libraries preloaded.
  const Ending ending = runCaptured({std::move(words), {{"LD_PRELOAD", ""}}, folder.path()});
  const std::optional<ThreadResources> found = readResources(ending.output, symbol);
  if (ending.status != 0 || !found) throw Error("{}", ending.output.substr(0, ending.output.find('\n')));
  replaceFile(answer, ending.output);
  return *found;
}

std::string ptxasOptionsOf(const CompileOptions &options) {
  constexpr std::string_view kPassed = "--ptxas-options=";
  std::string text = options.isRelocatable ? "--compile-only " : "";
  for (const std::string &flag : options.nvccFlags) {
    if (flag.starts_with(kPassed)) text += flag.substr(kPassed.size()) + ' ';
    if (flag.starts_with("--maxrregcount") || flag == "--device-debug") text += flag + ' ';
  }
  std::ranges::replace(text, ',', ' ');
  return text;
}

} // namespace tilecheck::toolchain
