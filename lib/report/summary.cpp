#include "summary.h"

#include "tilecheck/report/formats.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tilecheck::report {
namespace {

std::string summarizeFindings(const std::vector<Finding> &findings) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    if (const auto count = std::ranges::count(findings, severity, &Finding::severity))
      parts.push_back(countOf(count, nameOf(severity)));
  return parts.empty() ? "no findings" : fmt::to_string(fmt::join(parts, ", "));
}

std::string summarizeVerdicts(const std::vector<KernelResult> &kernels) {
  std::vector<std::string> parts;
  for (const Verdict verdict :
       {Verdict::Faulty, Verdict::Unchecked, Verdict::Unknown, Verdict::Conditional, Verdict::Proved})
    if (const auto count = std::ranges::count(kernels, verdict, &KernelResult::verdict))
      parts.push_back(fmt::format("{} {}", count, nameOf(verdict)));
  return fmt::format("{} ({})", countOf(kernels.size(), "kernel"), fmt::join(parts, ", "));
}

} // namespace

std::string_view nameOf(Severity severity) {
  constexpr std::string_view kNames[] = {"note", "warning", "error"};
  return kNames[size_t(severity)];
}

std::string_view nameOf(Verdict verdict) {
  constexpr std::string_view kNames[] = {"proved", "conditional", "unknown", "unchecked", "faulty"};
  return kNames[size_t(verdict)];
}

std::vector<std::string> detailsOf(const KernelResult &kernel) {
  std::vector<std::string> lines;
  std::vector<std::string_view> proved(kernel.provedRules.size());
  std::ranges::transform(kernel.provedRules, proved.begin(), &Rule::id);
  const std::string_view promise = kernel.verdict == Verdict::Proved        ? "proved for shared memory; "
                                   : kernel.verdict == Verdict::Conditional ? "under the conditions below, "
                                                                            : "";
  if (!proved.empty()) lines.push_back(fmt::format("{}free of: {}", promise, fmt::join(proved, ", ")));
  for (const std::string &assumption : kernel.assumptions) lines.push_back("assumes: " + assumption);
  for (const std::string &reason : kernel.reasons) lines.push_back("because: " + reason);
  if (kernel.isAccepted && kernel.verdict == Verdict::Unchecked) lines.emplace_back("the baseline accepts this");
  return lines;
}

bool isLeftUndone(const KernelResult &kernel) { return kernel.verdict == Verdict::Unchecked && !kernel.isAccepted; }

bool isComplete(const Report &report) {
  return report.errors.empty() && std::ranges::none_of(report.kernels, isLeftUndone);
}

std::string describeVerdict(const KernelResult &kernel) {
  std::string text = fmt::format("{}: kernel '{}'", nameOf(kernel.verdict), kernel.name);
  for (const std::string &line : detailsOf(kernel)) text += '\n' + line;
  return text;
}

int exitStatus(const Report &report, Severity failOn) {
  if (!isComplete(report)) return 2;
  return std::ranges::any_of(report.findings, [&](const Finding &finding) { return finding.severity >= failOn; });
}

std::string summarize(const Report &report) {
  std::string text = summarizeFindings(report.findings);
  if (!report.kernels.empty()) text += " in " + summarizeVerdicts(report.kernels);
  std::set<std::string_view> kernels;
  uint64_t launches = 0;
  for (const LaunchResult &launch : report.launches) {
    kernels.insert(launch.kernel);
    launches += launch.count;
  }
  if (!kernels.empty())
    text += fmt::format(" in {} of {}", countOf(launches, "launch"), countOf(kernels.size(), "kernel"));
  return isComplete(report) ? text : text + ", but the check is incomplete";
}

bool failedToBegin(const Report &report) {
  return !report.errors.empty() && report.findings.empty() && report.kernels.empty() && report.launches.empty();
}

std::string countOf(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

} // namespace tilecheck::report
