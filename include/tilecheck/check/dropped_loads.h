#pragma once

#include "tilecheck/check/checkers.h"

#include <atomic>
#include <mutex>

namespace tilecheck::check {

/// Finds the races in which no racing load's value is used. nvcc moves a load above the test that guards it, and a
/// pipeline's last prefetch is never looked at. One run of a launch gathers the racing loads, and one more that goes
/// the same way follows their values. That also finds the stores that cannot overtake a load, as they are computed from
/// a shuffle that was given its value. Thread-safe.
class DroppedLoads {
public:
  explicit DroppedLoads(const exec::Kernel &kernel) : kernel(kernel) {}

  /// For the first run.
  void add(const RacingLoad &load);
  bool isWorthFollowing() const;
  /// Adds the checker that follows the values to those of the second run.
  void follow(Checkers &checkers);
  /// After that run.
  std::set<Hazard::Key> harmlessHazards() const;

private:
  class Follower;
  /// A bit for each hazard. More than 64 share them, and one that is used then keeps the others.
  using Marks = uint64_t;

  struct Suspect {
    Marks mark = 0;
    uint32_t loads = 0;
  };
  struct Load {
    uint32_t op = 0, thread = 0, time = 0;
    uint64_t byte = 0;
    Marks mark = 0;

    auto operator<=>(const Load &) const = default;
  };

  const exec::Kernel &kernel;
  std::mutex mutex;
  std::map<Hazard::Key, Suspect> suspects;
  std::map<uint64_t, std::set<Load>> loadsOfCluster;
  /// A hazard is harmless unless it is in both.
  std::atomic<Marks> used = 0, unordered = 0;
};

} // namespace tilecheck::check
