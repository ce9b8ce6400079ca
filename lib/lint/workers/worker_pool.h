#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tilecheck::analysis {

/// Passes a line, which holds no line break, from a worker to its parent. It arrives even if the worker dies later.
using SendLine = std::function<void(std::string_view)>;

struct WorkerResult {
  std::vector<std::string> lines;
  /// How the worker ended, if not by returning: "Segmentation fault".
  std::string failure;
};

/// Calls `work` for each index below `count`, each in a forked process and at most `jobs` at once.
/// Throws Error if a process cannot be started.
std::vector<WorkerResult> runWorkers(size_t count, unsigned jobs,
                                     const std::function<void(size_t, const SendLine &)> &work);

} // namespace tilecheck::analysis
