#pragma once

#include "repair.h"
#include "tilecheck/lint/lint.h"
#include "watchdog.h"

namespace tilecheck::analysis {

/// What the checks of one file's kernels share.
struct FileCheck {
  const frontend::TranslationUnit &unit;
  const frontend::ParseRequest &request;
  const LintOptions &options;
  /// May be null.
  Watchdog *watchdog = nullptr;
  /// The warp instructions that are left.
  uint64_t budget = options.fileBudget;
  /// What may cure the findings so far.
  std::vector<std::pair<Finding, Repair>> repairs;
  /// What is left for proofs, in the prover's units.
  uint64_t proofBudget = budget;
  /// And for choosing the values of launches.
  uint64_t planBudget = budget / 3;
};

/// Checks every kernel of a file, whose `repairs` are then filled in. Throws as checkKernel does.
Report checkFile(FileCheck &file);

/// The findings and the one verdict of a kernel or instantiation. Throws Error for an override that does not suit it.
Report checkKernel(const frontend::SourceKernel &kernel, FileCheck &file);

} // namespace tilecheck::analysis
