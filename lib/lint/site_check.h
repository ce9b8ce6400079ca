#pragma once

#include "budget.h"
#include "trial_search.h"
#include "verdict.h"

namespace tilecheck::analysis {

/// What the checks of one kernel's sites share.
struct KernelTools {
  const frontend::MarkedKernel &marked;
  const std::string &target;
  TrialRunner &runner;
  /// Null for a kernel that came as PTX.
  Prover *prover;
  const KernelTraits &traits;
  const Arch &arch;
  const ChainReader &chains;
  Budget &budget;
};

/// Tries the planned launches of one site, proves what it can, and searches on where that is not enough. The arguments
/// must outlive it, and the plan must have a trial.
class SiteCheck {
public:
  SiteCheck(KernelTools tools, const frontend::LaunchSite &site, const TrialPlan &plan);

  /// The errors, warnings and notes, each with the trial that shows it.
  std::vector<JudgedFault> findings;
  SiteEvidence evidence;

  /// The trial whose layout to show: one with an overlap, or else the example.
  const TrialRecord &trialForLayout() const;
  const TrialRecord &example() const { return search.example(); }

private:
  bool hasError();
  bool isProved() const { return evidence.isCoveredByTrial || (evidence.proof && evidence.proof->reasons.empty()); }
  void prove();
  std::optional<Cases> findCases(Prover &prover, const frontend::LaunchSite &launches);
  /// Takes their proof if all their trials are complete and clean.
  void tryCases(Cases cases, const LaunchVariants &launches, TrialSearch &trials, const TrialRunner &runner);
  void proveByCases(const TrialPlan &plan);
  void gather();
  void explainCure(JudgedFault &judged, const Sighting &sighting) const;

  KernelTools tools;
  const frontend::LaunchSite &site;
  const LaunchVariants variants;
  TrialSearch search;
};

} // namespace tilecheck::analysis
