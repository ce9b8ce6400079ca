#include "site_plans.h"

#include "tilecheck/symbolic/build.h"

#include <fmt/format.h>

namespace tilecheck::analysis {
namespace {

/// Sites that the budget does not reach are checked together, for each pattern of constants.
constexpr size_t kMaxGeneralSites = 8;

/// Each value that is constant, and for the others the first place that has the same.
std::vector<std::pair<bool, uint64_t>> constantsOf(const frontend::LaunchSite &site) {
  const std::vector<symbolic::Term> values = site.values();
  std::vector<std::pair<bool, uint64_t>> pattern(values.size());
  std::ranges::transform(values, pattern.begin(), [&](const symbolic::Term &value) {
    return std::pair(value.value().has_value(),
                     value.value().value_or(std::ranges::find(values, value) - values.begin()));
  });
  return pattern;
}

} // namespace

TrialPlan SitePlans::plan(const frontend::LaunchSite &site) {
  TrialPlan made = planTrials(site, traits, arch);
  Budget::spend(budget.plans, made.effort);
  return made;
}

TrialPlan SitePlans::planWith(frontend::LaunchSite &site, std::span<const symbolic::Term> preconditions) {
  TrialPlan made = plan(site);
  frontend::LaunchSite narrower = site;
  // Where the host states the bounds itself, the two statements must agree, and a trial is to show if they do not.
  std::ranges::copy_if(preconditions, std::back_inserter(narrower.conditions), [&](const symbolic::Term &holds) {
    return !std::ranges::all_of(symbolic::symbolsOf(holds),
                                [&](const symbolic::Term &one) { return made.inputs.bounded.contains(one); });
  });
  if (narrower.conditions.size() == site.conditions.size() || made.trials.empty()) return made;
  TrialPlan narrowed = plan(narrower);
  return narrowed.trials.empty() ? made : narrowed;
}

TrialPlan SitePlans::make(frontend::LaunchSite &site, std::span<const symbolic::Term> preconditions) {
  const bool isAffordable = budget.plans != 0 || !site.isVisible || symbolic::symbolsOf(site.values()).empty();
  TrialPlan made = isAffordable ? planWith(site, preconditions) : TrialPlan{.isUndecided = true};
  if (made.isUndecided) {
    if (!generalPatterns.insert(constantsOf(site)).second) return {};
    if (generalPatterns.size() > kMaxGeneralSites)
      return {.problem = fmt::format("there are more than {} kinds of launches with varying sizes", kMaxGeneralSites)};
    site = generalize(std::move(site));
    made = plan(site);
    for (TrialLaunch &launch : made.trials) launch.isUnsure = true;
  }
  site.conditions = made.conditions;
  return made;
}

frontend::LaunchSite unseen(const frontend::LaunchSite &site, Place kernel) {
  frontend::LaunchSite open = frontend::invisibleSite(site.kernelSymbol, std::move(kernel));
  open.arguments = site.arguments;
  for (frontend::ArgumentField &field : open.arguments)
    field.value = field.kind == frontend::ArgumentField::Kind::Pointer
                      ? symbolic::symbol(1, {.name = field.name, .typical = 1})
                      : symbolic::symbol(field.value.width(), {field.name, symbolic::Origin::Input, true});
  return open;
}

} // namespace tilecheck::analysis
