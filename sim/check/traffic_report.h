#pragma once

#include "tilecheck/check/bank_counter.h"
#include "tilecheck/core/report.h"

namespace tilecheck::check {

/// Adds the wavefronts of each source line to `result`, and a note for each line with bank conflicts to `report`.
void reportTraffic(const std::vector<SiteTraffic> &traffic, const Names &names, LaunchResult &result, Report &report);

} // namespace tilecheck::check
