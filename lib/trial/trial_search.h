#pragma once

#include "severity.h"

namespace tilecheck::analysis {

/// A fault with the trial that shows it best.
struct JudgedFault {
  TrialFault fault;
  const TrialRecord *witness = nullptr;
  std::optional<Judgement> judgement;
};

/// Searches the launches of one site for faults, and judges each.
class TrialSearch {
public:
  /// It spends `budget` warp instructions on cures. The references must outlive it.
  TrialSearch(TrialRunner &runner, const LaunchVariants &variants, bool isVisible, uint64_t budget);

  /// Runs a planned launch and, if it does not suit the kernel, looks for one that does.
  const TrialRecord &tryLaunch(const TrialLaunch &launch);
  /// Tries other data and larger sizes, until every shared access and barrier has run, and on a later trip of each
  /// loop, or `budget` warp instructions are spent.
  void deepen(uint64_t budget);
  /// Where the caller picks the block, and the example's may have passed only because its threads stored equal values:
  /// takes another block that does as much without that. False if there is none.
  bool tryAnotherBlock();
  /// Runs a launch that a solver has chosen. If it is odd, only what the program's own values show counts.
  void replay(const TrialLaunch &launch, bool isOdd);

  /// Runs one of the Cases, and says whether it was complete and clean.
  bool tryCase(const TrialLaunch &launch, bool isOdd, bool mustEndAtRest);

  /// Those that no trial has shown to be deliberate, each with its judgement.
  std::vector<JudgedFault> faults();
  /// The trial that best stands for a launch which the kernel was written for. There must have been one trial.
  const TrialRecord &example() const { return *best; }
  const Coverage &coverage() const { return covered; }
  /// The ops whose addresses or branches come from loaded data, and which some data keeps in range.
  std::set<uint32_t> dataDependentOps() const;

  /// Some block ran to the kernel's end.
  bool hasArrived = false;
  /// The branch of an assertion that the program's own values fail.
  std::optional<uint32_t> brokenAssertion;

private:
  const TrialRecord &adopt(const TrialLaunch &launch, const TrialSettings &settings, bool isOdd = false);
  void note(const TrialFault &fault, const TrialRecord &record);
  const TrialRecord &fit(const TrialRecord &start);
  const TrialFault *firstAvoidableFault(const TrialRecord &record) const;

  TrialLog log;
  const LaunchVariants &variants;
  CureSearch cures;
  std::vector<JudgedFault> found;
  Coverage covered;
  const TrialRecord *best = nullptr;
};

} // namespace tilecheck::analysis
