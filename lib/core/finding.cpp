#include "tilecheck/core/finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace tilecheck {
namespace {

bool shareLine(const Place &one, const Place &other) { return one.line == other.line && one.file == other.file; }

/// Where a comment can silence it.
std::set<std::pair<std::string_view, unsigned>> linesOf(const Finding &finding) {
  std::set<std::pair<std::string_view, unsigned>> lines{{finding.place.file, finding.place.line}};
  for (const Access &access : finding.accesses) lines.emplace(access.place.file, access.place.line);
  return lines;
}

bool areAlike(const Finding &one, const Finding &other) {
  return one.rule == other.rule && shareLine(one.place, other.place) && linesOf(one) == linesOf(other);
}

/// Shows the first of each rule, and folds the others into it.
void unfold(std::vector<Finding> hidden, std::vector<Finding> &shown) {
  const size_t start = shown.size();
  std::ranges::stable_sort(hidden, std::greater(), &Finding::gravity);
  for (Finding &finding : hidden) {
    const auto first = std::ranges::find(shown.begin() + start, shown.end(), finding.rule, &Finding::rule);
    if (first == shown.end())
      shown.push_back(std::move(finding));
    else
      first->fold(std::move(finding));
  }
}

} // namespace

void Finding::fold(Finding other) {
  for (Finding &inner : std::exchange(other.folded, {})) fold(std::move(inner));
  if (areAlike(*this, other)) return;
  const auto isThere = [&](const Place &known) { return shareLine(known, other.place); };
  if (other.rule == rule && !isThere(place) && std::ranges::none_of(related, isThere, &Related::place))
    related.push_back({other.place, "likewise, " + other.message});
  const auto alike = std::ranges::find_if(folded, [&](const Finding &known) { return areAlike(known, other); });
  if (alike == folded.end())
    folded.push_back(std::move(other));
  else if (other.gravity() > alike->gravity())
    *alike = std::move(other);
}

size_t dropFindings(std::vector<Finding> &findings, const std::function<bool(Finding &)> &isDropped) {
  size_t count = 0;
  for (Finding &finding : std::exchange(findings, {})) {
    const bool isKept = !isDropped(finding);
    std::vector<Finding> uncovered;
    for (Finding &inner : std::exchange(finding.folded, {})) {
      if (isDropped(inner)) continue;
      // A project may have made the cause a lesser fault than its symptom.
      (isKept && inner.severity <= finding.severity ? finding.folded : uncovered).push_back(std::move(inner));
    }
    if (isKept) findings.push_back(std::move(finding));
    count += size_t(!isKept);
    unfold(std::move(uncovered), findings);
  }
  return count;
}

std::string describeLine(const Place &place, const Place &reader) {
  if (place.file == reader.file) return fmt::format("line {}", place.line);
  return fmt::format("line {} of {}", place.line, place.file.substr(place.file.rfind('/') + 1));
}

} // namespace tilecheck
