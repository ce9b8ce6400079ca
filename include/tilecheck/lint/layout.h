#pragma once

#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// One for each kernel that declares shared memory and each of its launches that differs. The file's errors and notices
/// go to `report`. Throws Error.
std::vector<KernelLayout> findLayouts(const frontend::ParseRequest &request, const LintOptions &options,
                                      Report &report);

} // namespace tilecheck::analysis
