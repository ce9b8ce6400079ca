#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/project/project_file.h"
#include "tilecheck/report/sources.h"

/// Which findings a team wants to see. Verdicts are left as they are: a silenced fault is still no proof.
namespace tilecheck::project {

/// Applies the project's budgets, severities and excludes, and then the NOLINT comments of the sources.
void applyPolicy(const ProjectFile &project, report::Sources &sources, Report &report);

/// Drops the findings that a baseline holds, and marks the kernels whose verdicts it accepts. Returns a `lost-proof`
/// error for each of the others that it knows. Throws Error if it cannot be read.
std::vector<Finding> applyBaseline(const Path &file, report::Sources &sources, Report &report);

/// Makes a baseline hold the report's findings and verdicts. What it held about kernels that were not checked is kept.
/// Throws Error, also if the file is there and is no baseline.
void writeBaseline(const Path &file, report::Sources &sources, const Report &report);

} // namespace tilecheck::project
