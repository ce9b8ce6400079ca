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
  /// What may cure the findings so far.
  std::vector<std::pair<Finding, Repair>> repairs;
};

/// Checks every kernel of a file, whose `repairs` are then filled in. Throws Error for an override that does not suit
/// one.
Report checkFile(FileCheck &file);

} // namespace tilecheck::analysis
