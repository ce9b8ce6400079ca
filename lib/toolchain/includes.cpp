#include "tilecheck/toolchain/includes.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/process.h"

#include <algorithm>
#include <ranges>

namespace tilecheck::toolchain {
namespace {

constexpr const char *kSearchPathVariables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};

std::vector<Path> foldersIn(const char *variable) {
  const std::string list = environmentVariable(variable);
  std::vector<Path> folders;
  // An empty entry is the working folder.
  for (const auto part : std::views::split(list, ':'))
    folders.push_back(std::filesystem::current_path() / std::string(part.begin(), part.end()));
  return folders;
}

/// Each with the `"` or `<` before it.
std::vector<std::string_view> headerNamesIn(std::string_view text) {
  constexpr std::string_view kWord = "include", kNext = "_next";
  std::vector<std::string_view> names;
  for (size_t at = text.find(kWord); at != std::string_view::npos; at = text.find(kWord, at + 1)) {
    std::string_view rest = text.substr(at + kWord.size());
    if (rest.starts_with(kNext)) rest.remove_prefix(kNext.size());
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
    if (!rest.starts_with('"') && !rest.starts_with('<')) continue;
    rest = rest.substr(0, rest.find_first_of("\r\n"));
    if (const size_t end = rest.find_first_of("\">", 1); end != std::string_view::npos && end > 1)
      names.push_back(rest.substr(0, end));
  }
  return names;
}

} // namespace

std::string searchPathVariables() {
  std::string text;
  for (const char *variable : kSearchPathVariables)
    for (const Path &folder : foldersIn(variable)) text += fmt::format("{}={}\n", variable, folder.string());
  return text;
}

std::vector<Path> searchFolders(const CompileOptions &options) {
  std::vector<Path> folders = options.includeFolders;
  std::ranges::copy(options.systemIncludeFolders, std::back_inserter(folders));
  for (const char *variable : kSearchPathVariables) std::ranges::move(foldersIn(variable), std::back_inserter(folders));
  return folders;
}

std::set<Path> headerCandidates(const Path &file, std::span<const Path> folders) {
  const std::string text = readFile(file);
  std::set<Path> candidates;
  for (const std::string_view name : headerNamesIn(text)) {
    if (name.starts_with('"')) candidates.insert(file.parent_path() / name.substr(1));
    for (const Path &folder : folders) candidates.insert(folder / name.substr(1));
  }
  return candidates;
}

std::set<Path> includedFiles(const Path &source, const CompileOptions &options) {
  const std::vector<Path> folders = searchFolders(options);
  std::set<Path> tried, found;
  std::vector<Path> pending = options.preIncludes;
  for (pending.push_back(absolute(source)); !pending.empty();) {
    const Path file = std::move(pending.back());
    pending.pop_back();
    std::error_code absent;
    if (!tried.insert(file).second || !is_regular_file(file, absent) || !found.insert(canonical(file)).second) continue;
    try {
      std::ranges::copy(headerCandidates(file, folders), std::back_inserter(pending));
    } catch (const Error &) {
      // The compiler reports a file that cannot be read, if it needs it.
      continue;
    }
  }
  return found;
}

} // namespace tilecheck::toolchain
