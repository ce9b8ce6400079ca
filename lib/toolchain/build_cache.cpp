#include "build_cache.h"

#include "tilecheck/core/names.h"
#include "tilecheck/toolchain/includes.h"

#include <fmt/format.h>

#include <ranges>

namespace tilecheck::toolchain {
namespace {

using Clock = std::filesystem::file_time_type::clock;

constexpr std::chrono::days kShelfLife{14};

std::string manifestLine(const Path &input) {
  std::error_code absent;
  return fmt::format("{} {}", is_regular_file(input, absent) ? digest(readFile(input, UINT64_MAX)) : "absent",
                     input.string());
}

/// A compiler lists the headers that it read, but not where it looked for them in vain.
std::set<Path> rivalsOf(const std::vector<Path> &inputs, const std::vector<Path> &folders) {
  std::set<Path> rivals;
  for (const Path &input : inputs) {
    if (std::error_code absent; is_regular_file(input, absent)) rivals.merge(headerCandidates(input, folders));
    // For a name that a macro or an option spells.
    std::vector<Path> names{input.filename()};
    for (const Path &folder : folders)
      if (isUnderAny(input, std::array{folder.string()})) names.push_back(input.lexically_relative(folder));
    for (const Path &name : names)
      for (const Path &folder : folders) rivals.insert(folder / name);
  }
  for (const Path &input : inputs) rivals.erase(input);
  return rivals;
}

/// Another process may be at the same job, so failures are ignored.
void removeStale(const Path &folder) {
  std::error_code failure;
  for (const auto &entry : std::filesystem::directory_iterator(folder, failure))
    if (const auto used = entry.last_write_time(failure); !failure && Clock::now() - used > kShelfLife)
      remove_all(entry.path(), failure);
}

} // namespace

CacheEntry::CacheEntry(std::string_view command)
    : home(cacheFolder("builds")), manifest(home / (digest(command) + ".inputs")) {}

// A manifest's first line names the result, and each of the others an input.
std::optional<Path> CacheEntry::find() const {
  if (!exists(manifest)) return {};
  const std::string text = readFile(manifest);
  std::optional<Path> result;
  for (const auto part : std::views::split(text, '\n')) {
    const std::string line(part.begin(), part.end());
    if (!result)
      result = home / line;
    else if (line != manifestLine(line.substr(line.find(' ') + 1)))
      return {};
  }
  if (!result || !is_regular_file(*result)) return {};
  std::error_code readOnly;
  for (const Path &used : {manifest, *result}) last_write_time(used, Clock::now(), readOnly);
  return result;
}

Path CacheEntry::store(const Path &result, const std::vector<Path> &inputs, const std::vector<Path> &folders,
                       std::filesystem::file_time_type started) const {
  removeStale(home);
  // Named by its content, so that no process replaces what another is using.
  Path stored = home / (digest(readFile(result, UINT64_MAX)) + result.extension().string());
  rename(result, stored);

  std::string text = stored.filename();
  const auto isNew = [&](const Path &path) {
    std::error_code absent;
    const auto changed = last_write_time(path, absent);
    return !absent && changed > started && changed <= Clock::now();
  };
  for (const Path &input : inputs) {
    text += '\n' + manifestLine(input);
    if (std::error_code absent; !exists(input, absent) || isNew(input)) return stored;
  }
  for (const Path &rival : rivalsOf(inputs, folders)) {
    text += '\n' + manifestLine(rival);
    if (isNew(rival)) return stored;
  }
  replaceFile(manifest, text);
  return stored;
}

std::vector<Path> parseDependencies(std::string_view rule) {
  std::vector<std::string> words(1);
  for (size_t at = rule.find(": ") + 1; at < rule.size(); ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$")
      words.back() += rule[++at];
    else if (pair == "\\\n" || std::isspace(static_cast<unsigned char>(rule[at])) != 0)
      words.emplace_back();
    else
      words.back() += rule[at];
  }
  std::erase(words, "");
  return {words.begin(), words.end()};
}

} // namespace tilecheck::toolchain
