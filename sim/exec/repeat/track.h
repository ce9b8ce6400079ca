#pragma once

#include "places.h"
#include "tilecheck/exec/cluster.h"

#include <string_view>
#include <unordered_set>

namespace tilecheck::exec {

/// One op for a warp and its followers. The handler finds the rest in Warp::step.
struct Step {
  Handler run = nullptr;
  const Op *op = nullptr;
  /// For a mover: the lanes' offsets from `value`; null for a broadcast, and for a whole warp that is contiguous.
  /// Or RepeatPlan::recordedInputs, in two words each.
  const uint32_t *offsets = nullptr;
  /// For a mover, its lowest offset in the cluster's shared memory. For the test of a guard, the lanes that pass. For a
  /// fork, the count of its ops.
  uint32_t value = 0;
  LaneMask lanes = 0;
  /// What each follower adds to `value`.
  uint32_t stride = 0;
  uint16_t warp = 0, followers = 0;

  uint64_t input(unsigned index) const { return uint64_t{offsets[2 * index + 1]} << 32 | offsets[2 * index]; }
  uint32_t valueFor(uint32_t warpIndex) const { return value + (warpIndex - warp) * stride; }
  bool operator==(const Step &) const = default;
};

/// Where the request of a mover points in shared memory.
inline Places recordedPlaces(const Warp &warp, LaneMask lanes, WarpAccess::Pattern pattern) {
  static constexpr Lanes<uint32_t> kOnePlace{};
  const Step &step = *warp.step;
  return {warp.cluster->shared() + step.valueFor(warp.index),
          pattern == WarpAccess::Pattern::Broadcast ? kOnePlace.data() : step.offsets, 0, lanes, pattern};
}

/// Takes the warp's followers, and calls `run` for it and for each of them.
template <class Run> [[gnu::always_inline]] inline void forEachWarp(Warp &warp, Run run) {
  const Step *const step = warp.step;
  for (Warp &each : std::span(&warp, 1 + warp.takeFollowers())) {
    each.step = step;
    run(each);
  }
}

struct HashOfBytes {
  template <class Range> size_t operator()(const Range &range) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char *>(range.data()), std::span(range).size_bytes()});
  }
};

/// The steps of a cluster, in one order. A run of steps that comes again, as in a loop, is kept once.
class Track {
public:
  void add(const Step &step) {
    if (open.size() >= kShortestRun && (step.op < open.back().op || open.size() == kLongestRun)) endRun();
    open.push_back(step);
  }
  /// After the last step.
  void endRun();

  size_t bytes() const { return keptSteps * sizeof(Step) + order.size() * sizeof(std::span<const Step>); }

  /// Ends early, with false, once a step has set Cluster::differs.
  bool play(Cluster &cluster) const;

private:
  static constexpr size_t kShortestRun = 64, kLongestRun = 4096;

  std::unordered_set<std::vector<Step>, HashOfBytes> runs;
  std::vector<std::span<const Step>> order;
  size_t keptSteps = 0;
  std::vector<Step> open;
};

} // namespace tilecheck::exec
