#pragma once

#include "launch_footprint.h"
#include "sector_counter.h"
#include "tilecheck/check/checked_launch.h"
#include "tilecheck/check/dropped_loads.h"

namespace tilecheck::check {

/// Runs a launch under the checkers, as often as it takes to judge its races.
///
/// The first run only screens global memory, on all threads, and for most kernels it is the last. Where two threads may
/// have raced there, its writes are undone and it runs again on one thread, which watches that memory exactly; so the
/// witness does not depend on the host's schedule. Where a load races, one more run follows its value.
///
/// A run shows the races of one order of the blocks, up to its first bad address. Other schedules show more.
class LaunchRuns {
public:
  struct Result {
    exec::Outcome outcome;
    std::vector<Fault> faults;
    std::vector<SiteTraffic> traffic;
    /// By op; empty with the checks off.
    std::vector<OpSectors> sectors;
    std::string trace;
    std::vector<std::string> notices;
    /// Then nothing else of it can be trusted.
    bool doubtsRepeat = false;
  };

  /// The arguments must outlive it. `trace` may be null.
  LaunchRuns(const exec::Launch &launch, exec::GlobalMemory &memory, const Names &names, const TraceRequest *trace);

  /// Memory is left as one run leaves it. Call it once.
  Result check(bool isEnabled);

private:
  /// Clusters that run together, one such set after another.
  using Schedule = std::vector<std::vector<uint64_t>>;

  /// Either gathers the racing loads, or follows them. An empty schedule stands for the launch as it is.
  Result run(DroppedLoads &loads, bool follows, const Schedule &schedule = {});
  /// Starts from memory as it was before the launch, and may not run to the end.
  std::vector<Fault> racesUnder(const Schedule &schedule);

  const exec::Launch &launch;
  exec::GlobalMemory &memory;
  const Names &names;
  const TraceRequest *trace;
  LaunchFootprint footprint;
  bool mayRepeat = launch.mayRepeat;
  /// What to watch exactly; nothing while a screen will do.
  std::optional<LaunchFootprint::Ranges> contested;
};

} // namespace tilecheck::check
