#include "trial_fault.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

/// Whether `later` may be no more than a symptom of `first`, whose rule comes earlier.
bool explains(const TrialFault &first, const TrialFault &later) {
  if (first.finding.severity == Severity::Note || later.is(rules::DivergentBarrier)) return false;
  const auto involves = [&](uint32_t op) { return op == first.access.op || op == first.other.op; };
  if (later.is(rules::BankConflict) || later.is(rules::OverwrittenTile))
    return !first.is(rules::MissingBarrier) && first.root == later.root;
  if (later.is(rules::UninitializedRead)) return first.root == later.root || involves(later.access.op);
  if (first.is(rules::ViewOverlap))
    return std::minmax(first.access.view, first.other.view) == std::minmax(later.access.view, later.other.view);
  return involves(later.access.op) || involves(later.other.op);
}

size_t priorityOf(const TrialFault &fault) {
  return std::ranges::find(allRules(), fault.finding.rule) - allRules().begin();
}

bool sharesCause(const TrialFault &first, const TrialFault &second) {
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

void mergeCauses(std::vector<TrialFault> &faults) {
  std::ranges::stable_sort(faults, {}, [](const TrialFault &fault) {
    return std::tuple(priorityOf(fault), -int(fault.finding.severity), -int(fault.finding.gravity().second));
  });
  std::vector<TrialFault> causes;
  for (const TrialFault &fault : faults) {
    const auto isExplainedBy = [&](const TrialFault &first) {
      return priorityOf(first) < priorityOf(fault) && explains(first, fault);
    };
    if (std::ranges::any_of(faults, isExplainedBy)) continue;
    const auto same = std::ranges::find_if(causes, [&](const TrialFault &known) { return sharesCause(known, fault); });
    if (same == causes.end())
      causes.push_back(fault);
    else
      noteRepeat(same->finding, fault.finding);
  }
  faults = std::move(causes);
}

} // namespace tilecheck::analysis
