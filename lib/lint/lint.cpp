#include "tilecheck/lint/lint.h"

#include "fixer.h"
#include "kernel_check.h"
#include "kernel_selection.h"
#include "result_cache.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/characters.h"
#include "tilecheck/report/formats.h"
#include "verdict.h"
#include "watchdog.h"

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

Checked checkForFixes(frontend::ParseRequest request, const LintOptions &options) {
  const frontend::TranslationUnit unit = parseSelected(request, options);
  FileCheck file{unit, request, options};
  Report report = checkFile(file);
  return {std::move(request), std::move(report), std::move(file.repairs), unit.editPoints, unit.libraryFolders};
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
    Report report = lintWithCache(request, options, watchdog);
    if (!options.suggestsFixes || !report.errors.empty()) return report;
    watchdog.keep(report);
    watchdog.restartClock();
    suggestFixes(request, options, report);
    return report;
  };
  return Watchdog::runAll(files, options.jobs, options.timeoutSeconds, lintOne);
}

/// Clang counts a byte-order mark among the first line's columns, where nvcc and editors do not.
void discountByteOrderMarks(Report &report) {
  const auto discount = [](Place &place) {
    constexpr unsigned kBytes = report::kByteOrderMark.size();
    if (place.line != 1 || place.column <= kBytes) return;
    std::string start(kBytes, ' ');
    std::ifstream(place.file).read(start.data(), kBytes);
    if (start == report::kByteOrderMark) place.column -= kBytes;
  };
  for (KernelResult &kernel : report.kernels) discount(kernel.place);
  for (Finding &finding : report.findings) {
    discount(finding.place);
    for (Related &related : finding.related) discount(related.place);
  }
}

} // namespace

void suggestFixes(const frontend::ParseRequest &request, const LintOptions &options, Report &report) {
  suggestFixes(request, options, checkForFixes, report);
}

Report lintFile(const frontend::ParseRequest &request, const LintOptions &options) {
  return checkUnit(parseSelected(request, options), request, options);
}

Report lint(std::span<const frontend::ParseRequest> files, const LintOptions &options) {
  Report report;
  if (options.appliesFixes) {
    // One at a time, as files may share a header.
    const auto fix = [&](const frontend::ParseRequest &request, Watchdog &) {
      return Report{.notices = applyFixes(request, options, checkForFixes)};
    };
    for (Report &part : Watchdog::runAll(files, 1, options.timeoutSeconds, fix)) report.append(std::move(part));
  }
  for (Report &part : lintAll(files, options)) report.append(std::move(part));
  discountByteOrderMarks(report);
  mergeVerdicts(report.kernels);
  if (report.errors.empty()) requireMatches(options.kernels, report);
  if (report.errors.empty() && report.kernels.empty()) report.addNotice("no kernel is defined in these files");
  return report;
}

} // namespace tilecheck::analysis
