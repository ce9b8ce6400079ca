#pragma once

#include "budget.h"
#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// Plans the sites of one kernel, within its budget. The references must outlive it.
class SitePlans {
public:
  SitePlans(const KernelTraits &traits, const Arch &arch, Budget &budget)
      : traits(traits), arch(arch), budget(budget) {}

  /// Leaves the site with the conditions that the trials meet, the kernel's preconditions among them; or in its general
  /// form, if its own was too hard. The plan is empty if an earlier one covers that form.
  TrialPlan make(frontend::LaunchSite &site, std::span<const symbolic::Term> preconditions);

private:
  TrialPlan planWith(frontend::LaunchSite &site, std::span<const symbolic::Term> preconditions);
  TrialPlan plan(const frontend::LaunchSite &site);

  const KernelTraits &traits;
  const Arch &arch;
  Budget &budget;
  std::set<std::vector<std::pair<bool, uint64_t>>> generalPatterns;
};

/// The stand-in for launches that cannot be seen, with the parameters that `site` has.
frontend::LaunchSite unseen(const frontend::LaunchSite &site, Place kernel);

} // namespace tilecheck::analysis
