#pragma once

#include "tilecheck/core/report.h"

namespace tilecheck::report {

/// What differs between two reports, for each kernel and line. Neither needs its sources.
std::string compareAsText(const Report &before, const Report &after);
/// The same for a pull request on GitHub.
std::string compareAsMarkdown(const Report &before, const Report &after);

} // namespace tilecheck::report
