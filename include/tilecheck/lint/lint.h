#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/frontend/translation_unit.h"
#include "tilecheck/plan/trial_plan.h"

#include <functional>

namespace tilecheck::analysis {

inline constexpr uint64_t kDefaultKernelBudget = 40'000'000;

struct LintOptions {
  /// Shell patterns for the kernels to check, with or without template arguments; all if empty.
  std::vector<std::string> kernels;
  LaunchOverrides overrides;
  std::vector<GivenLaunch> launches;
  /// Files that are not checked, but whose calls and launches count: those of the other shards.
  std::vector<frontend::ParseRequest> neighbours;
  /// The work allowed for each kernel of the source, in simulated warp instructions.
  uint64_t kernelBudget = kDefaultKernelBudget;
  /// For one parse, and for one kernel. The budget keeps results repeatable; this only ends a hang.
  unsigned timeoutSeconds = 300;
  /// Files to check at once.
  unsigned jobs = 1;
  bool usesCache = true;
  /// First edits the files, wherever a check of the edited text shows a finding gone and no new one.
  bool appliesFixes = false;
  /// Gives each finding the edit that `appliesFixes` would make, if there is one.
  bool suggestsFixes = false;
  /// Drops the findings that are not to be fixed from the report on a request's texts. May be empty.
  std::function<void(Report &, const frontend::ParseRequest &)> dropUnwanted;
};

/// Checks each file in a process of its own, so that a crash inside Clang costs that file alone. The report has one
/// verdict for each kernel of the source, and is the same for any number of jobs. Call it while the process has one
/// thread. Throws Error if no process can be started.
Report lint(std::span<const frontend::ParseRequest> files, const LintOptions &options);

/// Checks one file in this process, without the cache. Throws Error.
Report lintFile(const frontend::ParseRequest &request, const LintOptions &options);

/// Sets Finding::fix in the file's report, for each finding that one edit cures. Writes no file. Throws Error.
void suggestFixes(const frontend::ParseRequest &request, const LintOptions &options, Report &report);

/// The reports of several runs as that of one. It has an error if they are shards and one is missing.
Report merge(std::vector<Report> parts);

} // namespace tilecheck::analysis
