#include "tilecheck/lint/lint.h"

#include "fixer.h"
#include "kernel_check.h"
#include "kernel_selection.h"
#include "result_cache.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/characters.h"
#include "tilecheck/report/formats.h"
#include "verdict.h"
#include "worker_pool.h"

#include <deque>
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

std::string lintToJson(const frontend::ParseRequest &request, const LintOptions &options, Watchdog &watchdog) {
  watchdog.startParsing();
  const CachedResult cached(request, options);
  if (std::optional<std::string> known = cached.load()) return std::move(*known);
  try {
    const frontend::TranslationUnit unit = parseSelected(request, options);
    std::string json = report::toJsonLine(checkUnit(unit, request, options, &watchdog));
    if (watchdog.failures.empty()) cached.store(unit.inputs, unit.libraryFolders, json);
    return json;
  } catch (const Error &failure) {
    return report::toJsonLine({.errors = {failure.what()}});
  }
}

std::string lintWithFixes(const frontend::ParseRequest &request, const LintOptions &options, Watchdog &watchdog) {
  Report report = report::fromJson(lintToJson(request, options, watchdog));
  watchdog.startParsing();
  if (report.errors.empty()) suggestFixes(request, options, report);
  return report::toJsonLine(report);
}

std::vector<WorkerResult> lintAll(std::span<const frontend::ParseRequest> files, const LintOptions &options) {
  const auto lintOne = options.suggestsFixes ? lintWithFixes : lintToJson;
  std::deque<Watchdog> watchdogs;
  while (watchdogs.size() < files.size()) watchdogs.emplace_back(options.timeoutSeconds);
  const auto work = [&](size_t index) { return lintOne(files[index], options, watchdogs[index]); };
  std::vector<WorkerResult> results = runWorkers(files.size(), options.jobs, work);
  for (size_t index = 0; index < files.size(); ++index)
    while (!results[index].failure.empty() && watchdogs[index].blame(results[index].failure))
      results[index] = runWorkers(1, 1, [&](size_t) { return work(index); }).front();
  return results;
}

void addResults(const std::vector<WorkerResult> &results, std::span<const frontend::ParseRequest> files,
                Report &report) {
  for (size_t index = 0; index < files.size(); ++index) {
    if (results[index].failure.empty())
      report.append(report::fromJson(results[index].output));
    else
      report.addError(fmt::format("the check of '{}' failed: {}", files[index].file.string(), results[index].failure));
  }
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
    const auto fix = [&](size_t index) {
      Watchdog(options.timeoutSeconds).startParsing();
      return report::toJsonLine({.notices = applyFixes(files[index], options, checkForFixes)});
    };
    addResults(runWorkers(files.size(), 1, fix), files, report);
  }
  addResults(lintAll(files, options), files, report);
  discountByteOrderMarks(report);
  mergeVerdicts(report.kernels);
  if (report.errors.empty()) requireMatches(options.kernels, report);
  if (report.errors.empty() && report.kernels.empty()) report.addNotice("no kernel is defined in these files");
  return report;
}

} // namespace tilecheck::analysis
