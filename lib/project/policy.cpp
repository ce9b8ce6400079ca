#include "tilecheck/project/policy.h"

#include "nolint.h"

#include <fmt/format.h>

#include <algorithm>
#include <fnmatch.h>

namespace tilecheck::project {
namespace {

BankBudget budgetOf(const std::string &kernel, const ProjectFile &project) {
  BankBudget whole;
  for (const BankBudget &budget : project.budgets) {
    if (fnmatch(budget.kernel.c_str(), kernel.c_str(), 0) != 0) continue;
    if (budget.degree) whole.degree = budget.degree;
    if (budget.ratio) whole.ratio = budget.ratio;
  }
  return whole;
}

bool wastesOn(const LaunchResult &launch, const Place &place) {
  return std::ranges::any_of(launch.lines, [&](const LineTraffic &line) {
    return line.line == place.line && line.file == place.file && line.wavefronts > line.idealWavefronts;
  });
}

/// How a bank conflict goes over a budget; nothing if it does not. Several kernels may share its line.
std::optional<std::string> excessOf(const Finding &finding, const ProjectFile &project, const Report &report) {
  if (!finding.conflict) return std::nullopt;
  if (const auto degree = budgetOf(finding.kernel, project).degree; degree && finding.conflict->degree > *degree)
    return fmt::format("the budget allows {}-way conflicts at most", *degree);
  for (const LaunchResult &launch : report.launches) {
    const std::optional<double> ratio = budgetOf(launch.kernel, project).ratio;
    const auto ideal = double(launch.idealWavefronts);
    if (ratio && double(launch.wavefronts) > *ratio * ideal && wastesOn(launch, finding.place))
      return fmt::format("a launch of '{}' takes {:.2f} times its ideal wavefronts, and the budget allows {}",
                         launch.kernel, double(launch.wavefronts) / ideal, *ratio);
  }
  return std::nullopt;
}

/// False if the rule is off.
bool grade(Finding &finding, const ProjectFile &project, const Report &report) {
  if (std::optional<std::string> excess = excessOf(finding, project, report)) {
    finding.severity = Severity::Error;
    finding.related.push_back({finding.place, std::move(*excess)});
    return true;
  }
  const auto chosen = project.severities.find(finding.rule);
  if (chosen == project.severities.end()) return true;
  finding.severity = chosen->second.value_or(finding.severity);
  return chosen->second.has_value();
}

} // namespace

void applyPolicy(const ProjectFile &project, report::Sources &sources, Report &report) {
  NolintComments comments(sources, report);
  dropFindings(report.findings, [&](Finding &finding) {
    return project.isExcluded(finding.place.file) || !grade(finding, project, report);
  });
  const size_t silenced =
      dropFindings(report.findings, [&](const Finding &finding) { return comments.silence(finding); });
  std::erase_if(report.kernels, [&](const KernelResult &kernel) { return project.isExcluded(kernel.place.file); });
  if (silenced != 0)
    report.addNotice(fmt::format("NOLINT comments silence {} finding{}", silenced, silenced == 1 ? "" : "s"));
}

} // namespace tilecheck::project
