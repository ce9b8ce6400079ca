#include "nolint.h"

#include "tilecheck/rules/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <fnmatch.h>
#include <ranges>

namespace tilecheck::project {
namespace {

struct Directive {
  /// What follows NOLINT: "", "NEXTLINE", "BEGIN", "END", or some other word.
  std::string kind, globs;
};

std::vector<Directive> directivesIn(std::string_view line) {
  constexpr std::string_view kWord = "NOLINT";
  std::vector<Directive> found;
  for (size_t at = line.find(kWord); at != std::string_view::npos; at = line.find(kWord)) {
    line.remove_prefix(at + kWord.size());
    const auto end = std::ranges::find_if_not(line, [](unsigned char letter) { return std::isalnum(letter) != 0; });
    Directive directive{{line.begin(), end}, "*"};
    line.remove_prefix(directive.kind.size());
    if (const size_t close = line.find(')'); line.starts_with('(') && close != std::string_view::npos)
      directive.globs = line.substr(1, close - 1);
    std::erase_if(directive.globs, [](unsigned char letter) { return std::isspace(letter) != 0; });
    found.push_back(std::move(directive));
  }
  return found;
}

/// The last glob that matches decides, and one that starts with a minus excepts.
bool covers(const std::string &globs, const Rule &rule) {
  const std::string bare(rule.id), prefixed = "tilecheck-" + bare;
  bool isCovered = false;
  for (const auto part : std::views::split(globs, ',')) {
    const std::string glob(part.begin(), part.end());
    const char *pattern = glob.c_str() + int(glob.starts_with('-'));
    if (fnmatch(pattern, bare.c_str(), 0) == 0 || fnmatch(pattern, prefixed.c_str(), 0) == 0)
      isCovered = !glob.starts_with('-');
  }
  return isCovered;
}

} // namespace

const std::vector<NolintComments::Span> &NolintComments::spansOf(const std::string &file) {
  const auto [entry, isNew] = files.try_emplace(file);
  std::vector<Span> &spans = entry->second;
  if (!isNew) return spans;
  const auto complain = [&](unsigned line, const std::string &globs, std::string_view what) {
    // One that names only another tool's checks is that tool's concern.
    if (std::ranges::any_of(allRules(), [&](const Rule *rule) { return covers(globs, *rule); }))
      report.addError(fmt::format("{}:{}: {} with the same rules", file, line, what));
  };
  std::vector<Span> open;
  unsigned number = 0;
  for (const std::string &line : sources.linesOf(file)) {
    ++number;
    for (const auto &[kind, globs] : directivesIn(line)) {
      if (kind.empty()) spans.push_back({number, number, globs});
      if (kind == "NEXTLINE") spans.push_back({number + 1, number + 1, globs});
      if (kind == "BEGIN") open.push_back({number, number, globs});
      if (kind != "END") continue;
      if (open.empty() || open.back().globs != globs) {
        complain(number, globs, "NOLINTEND has no NOLINTBEGIN");
        continue;
      }
      spans.push_back({open.back().first, number, globs});
      open.pop_back();
    }
  }
  for (const Span &span : open) complain(span.first, span.globs, "NOLINTBEGIN has no NOLINTEND");
  return spans;
}

bool NolintComments::silence(const Finding &finding) {
  const auto isSilenced = [&](const Place &place) {
    return std::ranges::any_of(spansOf(place.file), [&](const Span &span) {
      return span.first <= place.line && place.line <= span.last && covers(span.globs, *finding.rule);
    });
  };
  return isSilenced(finding.place) || std::ranges::any_of(finding.accesses, isSilenced, &Access::place);
}

} // namespace tilecheck::project
