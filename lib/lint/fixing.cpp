#include "fixing.h"

#include "fixer.h"
#include "kernel_check.h"
#include "kernel_selection.h"

namespace tilecheck::analysis {
namespace {

Analyzer analyzerFor(const LintOptions &options, const Watchdog *watchdog) {
  LintOptions everyKernel = options;
  everyKernel.kernels.emplace_back("*");
  return {.parse =
              [everyKernel, watchdog](const frontend::ParseRequest &request) {
                if (watchdog != nullptr) watchdog->restartClock();
                return parseSelected(request, everyKernel);
              },
          .check =
              [&options, watchdog](const frontend::TranslationUnit &unit, const frontend::ParseRequest &request) {
                if (watchdog != nullptr) watchdog->restartClock();
                FileCheck file{unit, request, options};
                Report report = checkFile(file);
                return Analyzer::Result{std::move(report), std::move(file.repairs)};
              }};
}

/// Runs `fix` for each file that compiles and is the first to report some finding, on just those findings.
template <class Work>
std::vector<Report> fixEach(std::span<const frontend::ParseRequest> files, const std::vector<Report> &reports,
                            const LintOptions &options, unsigned jobs, Work fix) {
  std::set<std::pair<const Rule *, Place>> seen;
  std::vector<frontend::ParseRequest> chosen;
  std::vector<std::pair<const frontend::ParseRequest *, Report>> work;
  for (size_t index = 0; index < files.size(); ++index) {
    Report own;
    for (const Finding &finding : reports[index].findings)
      if (reports[index].errors.empty() && seen.emplace(finding.rule, finding.place).second)
        own.findings.push_back(finding);
    if (own.findings.empty()) continue;
    chosen.push_back(files[index]);
    work.emplace_back(&files[index], std::move(own));
  }
  return Watchdog::runAll(chosen, jobs, options.timeoutSeconds, [&](const auto &request, Watchdog &watchdog) {
    const auto &[file, found] = work[&request - chosen.data()];
    return fix(FixJob{*file, files, options, analyzerFor(options, &watchdog),
                      [&](const Report &soFar) { watchdog.keep(soFar); }},
               found);
  });
}

} // namespace

Report applyFixesTo(std::span<const frontend::ParseRequest> files, const std::vector<Report> &reports,
                    const LintOptions &options) {
  Report done;
  // One at a time, as files may share a header.
  for (Report &part : fixEach(files, reports, options, 1, applyFixes)) done.append(std::move(part));
  return done;
}

void suggestFixesFor(std::span<const frontend::ParseRequest> files, std::vector<Report> &reports,
                     const LintOptions &options) {
  std::map<std::pair<const Rule *, Place>, Fix> fixes;
  const auto suggest = [](const FixJob &job, const Report &found) { return suggestFixes(job, found); };
  for (const Report &part : fixEach(files, reports, options, options.jobs, suggest)) {
    for (const Finding &finding : part.findings)
      if (finding.fix) fixes.try_emplace({finding.rule, finding.place}, *finding.fix);
    // The check itself is whole.
    for (const std::string &error : part.errors) reports.front().addNotice("some fixes are missing, as " + error);
  }
  for (Report &report : reports)
    for (Finding &finding : report.findings)
      if (const auto fix = fixes.find({finding.rule, finding.place}); fix != fixes.end()) finding.fix = fix->second;
}

void suggestFixes(const frontend::ParseRequest &request, const LintOptions &options, Report &report) {
  report = suggestFixes({request, {}, options, analyzerFor(options, nullptr)}, report);
}

} // namespace tilecheck::analysis
