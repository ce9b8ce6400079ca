#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tilecheck::analysis {

struct WorkerResult {
  std::string output;
  /// How the worker ended, if not by returning: "Segmentation fault".
  std::string failure;
};

/// Calls `work` for each index below `count`, each in a forked process and at most `jobs` at once.
/// Throws Error if a process cannot be started.
std::vector<WorkerResult> runWorkers(size_t count, unsigned jobs, const std::function<std::string(size_t)> &work);

} // namespace tilecheck::analysis
