#pragma once

#include "tilecheck/lint/lint.h"

/// Each takes the files of a `lint` with their reports, and throws Error if no process can be started.
namespace tilecheck::analysis {

/// Edits the files. The result has a notice for each edit, and an error for each file that could not be finished.
Report applyFixesTo(std::span<const frontend::ParseRequest> files, const std::vector<Report> &reports,
                    const LintOptions &options);

/// Sets Finding::fix wherever an edit cures the finding. Writes no file.
void suggestFixesFor(std::span<const frontend::ParseRequest> files, std::vector<Report> &reports,
                     const LintOptions &options);

} // namespace tilecheck::analysis
