#pragma once

#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// One for each kernel that declares shared memory and each of its launches that differs. The file's errors and notices
/// go to `report`. Throws Error.
std::vector<KernelLayout> findLayouts(const frontend::ParseRequest &request, const LintOptions &options,
                                      Report &report);

/// How many blocks fit on one SM by their shared memory and by their threads. Registers may allow fewer.
struct Residency {
  uint64_t bySharedMemory = 0, byThreads = 0;
};
Residency residencyOf(uint64_t sharedBytes, uint64_t threads, const Arch &arch);

} // namespace tilecheck::analysis
