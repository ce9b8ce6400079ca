#include "tilecheck/lint/lint.h"

#include "fixing.h"
#include "kernel_check.h"
#include "kernel_selection.h"
#include "linking.h"
#include "result_cache.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/texts.h"
#include "tilecheck/report/formats.h"
#include "verdict.h"
#include "watchdog.h"

#include <fmt/ranges.h>

#include <fstream>

namespace tilecheck::analysis {
namespace {

Report checkUnit(const frontend::TranslationUnit &unit, const frontend::ParseRequest &request,
                 const LintOptions &options, Watchdog *watchdog = nullptr) {
  FileCheck file{unit, request, options, watchdog};
  Report report = checkFile(file);
  requireParameters(unit, options.overrides, report);
  return report;
}

Report lintWithCache(const frontend::ParseRequest &request, const LintOptions &options, Watchdog &watchdog) {
  const CachedResult cached(request, options);
  if (const std::optional<std::string> known = cached.load()) return report::fromJson(*known);
  try {
    const frontend::TranslationUnit unit = parseSelected(request, options);
    Report report = checkUnit(unit, request, options, &watchdog);
    if (watchdog.isFirstWorker()) cached.store(unit.inputs, unit.libraryFolders, report::toJsonLine(report));
    return report;
  } catch (const Error &failure) {
    return {.errors = {failure.what()}};
  }
}

std::vector<Report> lintAll(std::span<const frontend::ParseRequest> files, const LintOptions &options) {
  const auto lintOne = [&](const frontend::ParseRequest &request, Watchdog &watchdog) {
    return lintWithCache(request, options, watchdog);
  };
  return Watchdog::runAll(files, options.jobs, options.timeoutSeconds, lintOne);
}

/// Clang counts a byte-order mark among the first line's columns, where nvcc and editors do not.
void discountByteOrderMarks(Report &report) {
  const auto discount = [](Place &place) {
    constexpr unsigned kBytes = kByteOrderMark.size();
    if (place.line != 1 || place.column <= kBytes) return;
    std::string start(kBytes, ' ');
    std::ifstream(place.file).read(start.data(), kBytes);
    if (start == kByteOrderMark) place.column -= kBytes;
  };
  for (KernelResult &kernel : report.kernels) discount(kernel.place);
  for (Finding &finding : report.findings) {
    discount(finding.place);
    for (Related &related : finding.related) discount(related.place);
  }
}

/// A header offers more templates than one program uses, and nvcc builds no code for the rest. Where the files have no
/// other kernel, those templates are what the user came to check.
void dropUnusedTemplates(std::span<const frontend::ParseRequest> files, Report &report) {
  std::set<std::string> given, unused;
  for (const frontend::ParseRequest &request : files) given.insert(request.file);
  const auto isUnused = [&](const KernelResult &kernel) {
    return isUninstantiated(kernel) && !given.contains(kernel.place.file);
  };
  if (std::ranges::all_of(report.kernels, isUnused)) return;
  for (const KernelResult &kernel : report.kernels)
    if (isUnused(kernel)) unused.insert(kernel.name);
  if (std::erase_if(report.kernels, isUnused) != 0)
    report.addNotice(
        fmt::format("not checked, as these files include but never instantiate them: {}", fmt::join(unused, ", ")));
}

} // namespace

Report lintFile(const frontend::ParseRequest &request, const LintOptions &options) {
  return checkUnit(parseSelected(request, options), request, options);
}

Report lint(std::span<const frontend::ParseRequest> given, const LintOptions &options) {
  Report report;
  std::vector<frontend::ParseRequest> files = link(given, options);
  std::vector<Report> parts = lintAll(files, options);
  if (options.appliesFixes) {
    report = applyFixesTo(files, parts, options);
    if (!report.notices.empty() || !report.errors.empty()) {
      files = link(given, options);
      parts = lintAll(files, options);
    }
  }
  if (options.suggestsFixes) suggestFixesFor(files, parts, options);
  for (Report &part : parts) report.append(std::move(part));
  discountByteOrderMarks(report);
  mergeVerdicts(report.kernels);
  if (options.kernels.empty()) dropUnusedTemplates(files, report);
  if (report.errors.empty()) requireMatches(options.kernels, report);
  if (report.errors.empty() && report.kernels.empty()) report.addNotice("no kernel is defined in these files");
  return report;
}

} // namespace tilecheck::analysis
