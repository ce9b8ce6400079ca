#pragma once

#include "tilecheck/core/report.h"

#include <map>

/// A report's figures, added up for each kernel and line.
namespace tilecheck::report {

/// Wavefronts of shared memory, or sectors of global memory.
struct Traffic {
  uint64_t requests = 0, actual = 0, ideal = 0;

  void add(const Traffic &other, uint64_t times = 1);
  uint64_t excess() const { return actual - std::min(actual, ideal); }
  /// "4.0"; empty with no requests.
  std::string perRequest(uint64_t count) const;
  bool operator==(const Traffic &) const = default;
};

struct LineCost {
  Traffic shared, global;
  /// Of its worst bank conflict; 0 if the report has none there.
  uint32_t degree = 0;
};

struct KernelCost {
  std::string kernel;
  uint64_t launches = 0;
  Traffic shared, global;
  /// By places with no column.
  std::map<Place, LineCost> lines;
  /// Of the launch of which an SM holds the fewest blocks.
  std::optional<ThreadResources> resources;
  uint64_t blocksPerSm = 0;
};

/// In the order of first launch.
std::vector<KernelCost> costsOfLaunches(const Report &report);
/// What `lint` saw: one request for each access in the source, its costliest.
std::vector<KernelCost> costsOfLayouts(const Report &report);

/// "40 registers a thread, 6 blocks an SM"; empty if they are not known.
std::string describeResources(const KernelCost &kernel);
/// "a.cu:12", without the folders.
std::string shortPlace(const Place &place);

} // namespace tilecheck::report
