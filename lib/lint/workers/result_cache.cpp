#include "result_cache.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"
#include "tilecheck/toolchain/includes.h"

#include <fmt/ranges.h>

#include <sstream>

namespace tilecheck::analysis {
namespace {

using toolchain::Path;

/// An entry has the digest of the rest, a line `METHOD STATE PATH` for each input, an empty line, and the report.
constexpr char kByContent = 'c', kByTime = 't';

std::string stateOf(const Path &path, char method) {
  std::error_code failure;
  const auto status = std::filesystem::status(path, failure);
  if (!is_regular_file(status)) return exists(status) ? "present" : "absent";
  if (method == kByContent) return toolchain::digest(toolchain::readFile(path));
  return toolchain::stampOf(path);
}

std::string keyOf(const LaunchOverrides &launch) {
  const auto extent = [](const std::optional<Dim3> &given) { return given ? describeExtent(*given) : ""; };
  return fmt::format("{}", std::tuple(extent(launch.grid), extent(launch.block),
                                      launch.dynamicBytes.value_or(~uint64_t{0}), launch.arguments));
}

std::string keyOf(const frontend::ParseRequest &request, const LintOptions &options) {
  std::string key = fmt::format("{}", std::tuple(stateOf("/proc/self/exe", kByTime), frontend::keyOf(request),
                                                 options.kernels, options.kernelBudget, keyOf(options.overrides)));
  key += toolchain::searchPathVariables();
  for (const GivenLaunch &launch : options.launches)
    key += fmt::format("{}", std::tuple(launch.kernel, keyOf(launch.values), launch.origin, launch.signature));
  return key;
}

} // namespace

CachedResult::CachedResult(const frontend::ParseRequest &request, const LintOptions &options)
    : started(std::filesystem::file_time_type::clock::now()) {
  try {
    if (options.usesCache) entry = toolchain::cacheFolder("lint") / toolchain::digest(keyOf(request, options));
  } catch (const Error &) {
    entry.clear();
  }
}

std::optional<std::string> CachedResult::load() const try {
  if (std::error_code failure; !exists(entry, failure)) return std::nullopt;
  const std::string whole = toolchain::readFile(entry), text = whole.substr(whole.find('\n') + 1);
  if (!whole.starts_with(toolchain::digest(text))) return std::nullopt;
  std::istringstream lines(text);
  std::string line;
  while (std::getline(lines, line) && !line.empty()) {
    const size_t path = line.find(' ', 2);
    if (path == std::string::npos || stateOf(line.substr(path + 1), line[0]) != line.substr(2, path - 2))
      return std::nullopt;
  }
  return std::getline(lines, line) ? std::optional(line) : std::nullopt;
} catch (const Error &) {
  return std::nullopt;
}

void CachedResult::store(const std::set<std::string> &inputs, const std::vector<std::string> &libraryFolders,
                         std::string_view report) const try {
  if (entry.empty()) return;
  std::string text;
  for (const Path path : inputs) {
    const bool isLibrary = path.extension() == ".pch" || isUnderAny(path.lexically_normal(), libraryFolders);
    const char method = isLibrary ? kByTime : kByContent;
    text += fmt::format("{} {} {}\n", method, stateOf(path, method), path.string());
    // The report may be that of an earlier version of a file that was edited meanwhile.
    if (std::error_code failure; !isLibrary && last_write_time(path, failure) >= started) return;
  }
  text += fmt::format("\n{}\n", report);
  toolchain::replaceFile(entry, toolchain::digest(text) + '\n' + text);
} catch (const Error &) {
  return;
}

} // namespace tilecheck::analysis
