#pragma once

#include "trial_search.h"

namespace tilecheck::analysis {

/// Searches the launches of one site for faults in global memory. No proof speaks of those, so a fault that sizes or
/// data can cure is left unsaid rather than made a condition.
class GlobalSearch {
public:
  /// `variants` must also vary the sizes that only global addresses depend on. It spends about `budget` warp
  /// instructions. The references must outlive it.
  GlobalSearch(TrialRunner &runner, const LaunchVariants &variants, const KernelTraits &kernel, bool isVisible,
               uint64_t budget);

  /// The errors and warnings, which point into this object.
  std::vector<JudgedFault> run(std::span<const TrialLaunch> launches);

private:
  void tryLaunch(TrialLaunch launch);
  void judgeFaultsOf(const TrialRecord &record);
  std::optional<Standing> judge(const TrialFault &fault, const TrialRecord &witness);
  std::optional<Standing> judgeRace(const TrialFault &fault, const TrialRecord &witness);
  size_t sightingsOf(const TrialFault &fault) const;

  TrialLog log;
  CureSearch cures;
  const KernelTraits &kernel;
  const uint64_t limit;
  /// Its blocks may tell one another when data is ready.
  const bool hasSignals;
  std::vector<JudgedFault> found;
};

} // namespace tilecheck::analysis
