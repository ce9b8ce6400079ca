#pragma once

#include "tilecheck/plan/variants.h"
#include "trial_log.h"

namespace tilecheck::analysis {

/// Looks for the precondition that an author may have left unsaid: other sizes, another block, more bytes or other data
/// under which a fault is gone while the kernel still does its work.
class CureSearch {
public:
  /// It stops once it has spent `budget` warp instructions. The references must outlive it.
  CureSearch(TrialLog &log, const LaunchVariants &variants, uint64_t budget)
      : variants(variants), log(log), budget(budget) {}

  /// A trial that cures a fault of `witness`; null if none is found.
  const TrialRecord *findCure(const TrialFault &fault, const TrialRecord &witness);
  /// Whether ascending data cures it, as the starts of rows or sorted keys are.
  bool isCuredBySorting(const TrialFault &fault, const TrialRecord &witness);
  /// A trial that gets past the assertion at which `witness` stopped.
  const TrialRecord *findFit(const TrialRecord &witness);

  /// A good trial that differs from `model` in its block.
  const TrialRecord *findBlock(const TrialRecord &model, const std::function<bool(const TrialRecord &)> &isGood);

  /// Some search was given up, so a cure may have been missed.
  bool isSpent() const { return budget == 0; }

  const LaunchVariants &variants;

private:
  struct Candidate {
    TrialLaunch launch;
    DataPattern pattern;
  };

  /// `isBroad` is for a fault whose addresses, and not only its branches, depend on what was made up.
  std::vector<Candidate> candidatesFor(const TrialRecord &witness, Taint taint, bool isBroad) const;
  const TrialRecord *search(std::span<const Candidate> candidates, bool runsOneBlock,
                            const std::function<bool(const TrialRecord &)> &isGood);

  TrialLog &log;
  uint64_t budget;
};

} // namespace tilecheck::analysis
