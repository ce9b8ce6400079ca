#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/runtime/settings.h"

namespace tilecheck::runtime {

/// A call in a host program, by the address that its file gives it.
struct HostCall {
  std::string binary;
  uint64_t address = 0;

  auto operator<=>(const HostCall &) const = default;
};

/// Where the host made a launch.
struct LaunchOrigin {
  /// The innermost first.
  std::vector<HostCall> calls;
  /// The line that an interpreter was running; empty if there is none.
  Place script;
};

/// Finds source lines by asking addr2line, once for each address. Not thread-safe.
class SourceLocator {
public:
  explicit SourceLocator(const Settings &settings) : settings(settings) {}

  /// The innermost call in the user's own code. Empty without debug information or a script.
  Place locate(const LaunchOrigin &origin);

private:
  const Settings &settings;
  /// With the calls that were inlined there.
  std::map<HostCall, std::vector<Place>> known;
};

/// Tells the errors and warnings of one launch where it was made. If it was refused, they move there.
void addLaunchSite(Report &report, const Place &site);

} // namespace tilecheck::runtime
