#pragma once

#include "repair.h"
#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// One state of the sources, checked.
struct Checked {
  frontend::ParseRequest request;
  Report report;
  std::vector<std::pair<Finding, Repair>> repairs;
  frontend::EditPoints points;
  std::vector<std::string> libraryFolders;
};

using Checker = Checked (*)(frontend::ParseRequest, const LintOptions &);

/// Edits a file and its headers, keeping each edit only if a new check shows its finding gone and none in its stead.
/// Returns a sentence for each edit. Throws Error if a file cannot be written.
std::vector<std::string> applyFixes(frontend::ParseRequest request, const LintOptions &options, Checker check);

void suggestFixes(const frontend::ParseRequest &request, const LintOptions &options, Checker check, Report &report);

} // namespace tilecheck::analysis
