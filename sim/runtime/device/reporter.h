#pragma once

#include "call_stack.h"
#include "tilecheck/runtime/session.h"

#include <atomic>
#include <set>
#include <utility>

namespace tilecheck::cuda {

/// An interpreter that has attached itself through the C API. Its functions take its own lock, so they are called only
/// while the device's is free.
struct Host {
  std::atomic<bool> isAttached = false;
  std::atomic<const char *(*)(uint64_t *line)> locate = nullptr;
  std::atomic<void (*)()> notify = nullptr;
};
Host &host();

/// Where a process's settings come from and its findings go: the session of `tilecheck run`, the host, or both.
class Reporter {
public:
  /// Joins the session on first use, so that a process which never calls CUDA leaves no trace.
  const runtime::Settings &settings();
  void addLibraryFolder(std::string folder);

  /// Ends the process if --stop-on-first asks for that, or if the report cannot be written.
  void publish(Report report, const CallStack &origin = {});
  /// The same for a report that its caller hands to the host itself.
  void record(const Report &report, const CallStack &origin = {});
  void noteHostOperation(std::string_view library, std::string_view operation);

  /// Counts a launch, unless an option leaves it out; the report then says so.
  bool admits(const std::string &symbol, uint64_t &launchesOfKernel);

  /// What has been published for the host since the last call.
  Report take() { return std::exchange(forHost, {}); }
  /// True once after each new finding or error.
  bool takeNews() { return std::exchange(hasNews, false); }

private:
  std::optional<runtime::Journal> journal;
  std::optional<runtime::Settings> given;
  std::vector<std::string> libraryFolders;
  std::set<std::string> hostOperations;
  uint64_t launches = 0;
  Report forHost;
  bool hasNews = false;
};

/// For when not even a report can be made.
[[noreturn]] void giveUp(const char *reason);

} // namespace tilecheck::cuda
