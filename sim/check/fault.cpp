#include "tilecheck/check/fault.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

size_t priorityOf(const Fault &fault) { return std::ranges::find(allRules(), fault.finding.rule) - allRules().begin(); }

bool involves(const Fault &fault, uint32_t op) { return op == fault.access.op || op == fault.other.op; }

/// Whether `later` may be no more than a symptom of `first`, whose rule comes earlier.
bool explains(const Fault &first, const Fault &later) {
  if (first.finding.severity == Severity::Note || later.is(rules::DivergentBarrier)) return false;
  const bool sharesArray = first.root == later.root && first.root != kNoView;
  if (later.is(rules::BankConflict) || later.is(rules::OverwrittenTile))
    return !first.is(rules::MissingBarrier) && !first.is(rules::MissingFence) && sharesArray;
  // A write that went astray or came too late leaves its bytes unwritten.
  if (later.is(rules::UninitializedRead)) return sharesArray || involves(first, later.access.op);
  // Threads that have their places from spoilt shared memory may pick the same one.
  if (later.is(rules::GlobalRace)) return later.isDoubleWrite && first.root != kNoView;
  if (first.is(rules::ViewOverlap))
    return std::minmax(first.access.view, first.other.view) == std::minmax(later.access.view, later.other.view);
  if (later.is(rules::MissingBarrier) || later.is(rules::AsyncHazard))
    return involves(first, later.access.op) || involves(first, later.other.op);
  return involves(first, later.access.op) && involves(first, later.other.op);
}

/// The same accesses under another name, as which of two rules a pair shows as may depend on which ran first.
bool echoes(const Fault &first, const Fault &later) {
  return (first.finding.severity >= later.finding.severity || later.is(rules::UninitializedRead)) &&
         explains(first, later) && involves(first, later.access.op) && involves(first, later.other.op);
}

/// The compiler copies accesses when it unrolls a loop.
bool isCopyOf(const Fault &first, const Fault &second) {
  const auto placesOf = [](const Finding &finding) {
    const bool hasSides = finding.accesses.size() == 2;
    return std::minmax(hasSides ? finding.accesses[0].place : finding.place,
                       hasSides ? finding.accesses[1].place : finding.place);
  };
  return first.root == second.root && !first.is(rules::ViewOverlap) &&
         (std::minmax(first.access.op, first.other.op) == std::minmax(second.access.op, second.other.op) ||
          placesOf(first.finding) == placesOf(second.finding));
}

/// For races that follow the same barrier: one more barrier cures both if there is a place between the accesses of
/// each, and those inside a warp all come from counting on lock step.
bool shareCure(const Fault &first, const Fault &second) {
  const auto [low, high] = std::minmax(first.access.op, first.other.op);
  const auto [otherLow, otherHigh] = std::minmax(second.access.op, second.other.op);
  return (low <= otherHigh && otherLow <= high) ||
         (first.root == second.root && first.access.sharesWarpWith(first.other) &&
          second.access.sharesWarpWith(second.other));
}

/// An access to another block may come both before that block starts and before it writes, for want of one barrier.
bool isOneSideOf(const Fault &lone, const Fault &race) {
  return lone.is(rules::MissingBarrier) && lone.finding.accesses.empty() && !race.finding.accesses.empty() &&
         involves(race, lone.access.op);
}

bool sharesCause(const Fault &first, const Fault &second) {
  if (first.finding.rule != second.finding.rule) return false;
  return isCopyOf(first, second) || isOneSideOf(first, second) || isOneSideOf(second, first) ||
         (first.cause == second.cause && (!first.is(rules::MissingBarrier) || shareCure(first, second)));
}

} // namespace

std::vector<Fault *> foldIntoCauses(std::vector<Fault *> faults) {
  std::ranges::stable_sort(faults, {}, [](const Fault *fault) {
    return std::tuple(priorityOf(*fault), -int(fault->finding.severity), -int(fault->finding.gravity().second));
  });
  // For each fault so far, the one that is shown for it.
  std::vector<Fault *> causes, shownAs;
  size_t firstOfRule = 0;
  for (Fault *fault : faults) {
    if (faults[firstOfRule]->finding.rule != fault->finding.rule) firstOfRule = shownAs.size();
    Fault *cause = nullptr;
    bool isEcho = false;
    for (size_t at = 0; at < firstOfRule && !isEcho; ++at) {
      isEcho = echoes(*faults[at], *fault);
      // An error must not disappear behind a warning.
      const bool isSymptom = shownAs[at]->finding.severity >= fault->finding.severity && explains(*faults[at], *fault);
      if (isEcho || (cause == nullptr && isSymptom)) cause = shownAs[at];
    }
    for (Fault *known : causes)
      if (cause == nullptr && sharesCause(*known, *fault)) cause = known;
    if (cause == nullptr)
      cause = causes.emplace_back(fault);
    else if (!isEcho)
      cause->finding.fold(fault->finding);
    shownAs.push_back(cause);
  }
  return causes;
}

} // namespace tilecheck::check
