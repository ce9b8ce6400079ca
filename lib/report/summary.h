#pragma once

#include "tilecheck/core/report.h"

/// What every format says about a report as a whole.
namespace tilecheck::report {

/// "1 error, 2 notes in 3 launches of 1 kernel".
std::string summarize(const Report &report);

/// False if there are errors, or kernels that are left undone.
bool isComplete(const Report &report);

/// "unknown: kernel 'k'", and a line for each of its details.
std::string describeVerdict(const KernelResult &kernel);

/// True if errors are all that there is: no kernel was checked.
bool failedToBegin(const Report &report);

/// "1 launch", "2 launches".
std::string countOf(uint64_t count, std::string_view noun);

} // namespace tilecheck::report
