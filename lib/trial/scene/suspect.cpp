#include "suspect.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

/// Whether `later` may be no more than a symptom of `first`, whose rule comes earlier.
bool explains(const Suspect &first, const Suspect &later) {
  if (first.finding.severity == Severity::Note || later.is(rules::DivergentBarrier)) return false;
  const auto involves = [&](uint32_t op) { return op == first.access.op || op == first.other.op; };
  if (later.is(rules::BankConflict) || later.is(rules::OverwrittenTile))
    return !first.is(rules::MissingBarrier) && first.root == later.root;
  if (later.is(rules::UninitializedRead)) return first.root == later.root || involves(later.access.op);
  if (first.is(rules::ViewOverlap))
    return std::minmax(first.access.view, first.other.view) == std::minmax(later.access.view, later.other.view);
  return involves(later.access.op) || involves(later.other.op);
}

size_t priorityOf(const Suspect &suspect) {
  return std::ranges::find(allRules(), suspect.finding.rule) - allRules().begin();
}

bool sharesCause(const Suspect &first, const Suspect &second) {
  if (first.finding.rule != second.finding.rule) return false;
  const auto [low, high] = std::minmax(first.access.op, first.other.op);
  const auto [otherLow, otherHigh] = std::minmax(second.access.op, second.other.op);
  if (low == otherLow && high == otherHigh && !first.is(rules::ViewOverlap) && first.root == second.root) return true;
  // One barrier cures the races that follow the same barrier, if there is a place between the accesses of each.
  return first.cause == second.cause && (!first.is(rules::MissingBarrier) || (low <= otherHigh && otherLow <= high));
}

void noteRepeat(Finding &finding, const Finding &repeat) {
  const auto isThere = [&](const Place &place) {
    return place.file == repeat.place.file && place.line == repeat.place.line;
  };
  if (!isThere(finding.place) && std::ranges::none_of(finding.related, isThere, &Related::place))
    finding.related.push_back({repeat.place, "likewise, " + repeat.message});
}

} // namespace

void mergeCauses(std::vector<Suspect> &suspects) {
  std::ranges::stable_sort(suspects, {}, [](const Suspect &suspect) {
    return std::tuple(priorityOf(suspect), -int(suspect.finding.severity), -int(suspect.finding.gravity().second));
  });
  std::vector<Suspect> causes;
  for (const Suspect &suspect : suspects) {
    const auto isExplainedBy = [&](const Suspect &first) {
      return priorityOf(first) < priorityOf(suspect) && explains(first, suspect);
    };
    if (std::ranges::any_of(suspects, isExplainedBy)) continue;
    const auto same = std::ranges::find_if(causes, [&](const Suspect &known) { return sharesCause(known, suspect); });
    if (same == causes.end())
      causes.push_back(suspect);
    else
      noteRepeat(same->finding, suspect.finding);
  }
  suspects = std::move(causes);
}

} // namespace tilecheck::analysis
