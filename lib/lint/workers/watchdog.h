#pragma once

#include "tilecheck/lint/lint.h"
#include "worker_pool.h"

namespace tilecheck::analysis {

/// Ends a worker that spends too long on one step, and keeps what it had found by then. The worker that follows it
/// starts at the next kernel.
class Watchdog {
public:
  using Job = std::function<Report(const frontend::ParseRequest &, Watchdog &)>;

  /// The report of `job` on each file, from a process of its own and at most `jobs` at once. What a crash or a time-out
  /// left undone is among that report's errors. Throws Error if a process cannot be started.
  static std::vector<Report> runAll(std::span<const frontend::ParseRequest> files, unsigned jobs, unsigned seconds,
                                    const Job &job);

  /// Gives the next step, such as a parse, the whole time.
  void restartClock() const;
  /// The result of `check`, unless an earlier worker has finished this kernel or died at it.
  Report guard(const frontend::SourceKernel &kernel, const std::function<Report()> &check) const;
  /// Makes this the file's report, in case the worker gets no further.
  void keep(const Report &soFar) const;
  /// False if the kernels' results depend on when an earlier worker died.
  bool isFirstWorker() const { return failures.empty(); }

private:
  Watchdog(const frontend::ParseRequest &file, unsigned seconds) : file(&file), seconds(seconds) {}

  /// In the parent. Nothing if another worker would get further.
  std::optional<Report> conclude(const WorkerResult &worker);

  const frontend::ParseRequest *file;
  unsigned seconds;
  SendLine send;
  /// By kernel: the reports that earlier workers made, and how they died.
  std::map<std::string, std::string> finished, failures;
};

} // namespace tilecheck::analysis
