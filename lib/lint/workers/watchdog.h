#pragma once

#include <map>
#include <optional>
#include <string>

namespace tilecheck::analysis {

/// Ends a worker that spends too long on one step, and tells its parent which kernel a dead worker was at, so that the
/// next can leave that one out. Make it before the fork.
class Watchdog {
public:
  /// Throws Error.
  explicit Watchdog(unsigned seconds);
  Watchdog(const Watchdog &) = delete;
  Watchdog &operator=(const Watchdog &) = delete;
  ~Watchdog();

  /// In the worker. Each restarts the clock.
  void startParsing();
  void startKernel(size_t index);

  /// In the parent, once the worker has died. False if another try would get no further.
  bool blame(const std::string &failure);

  /// How the workers died, by the kernel that they were at.
  std::map<size_t, std::string> failures;

private:
  unsigned seconds;
  /// Shared between the processes.
  std::optional<size_t> *kernel;
};

} // namespace tilecheck::analysis
