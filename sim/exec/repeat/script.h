// Most clusters of a launch take the same branches and use the same shared addresses, on other data. A script is what
// one of them did, less the scheduling and the arithmetic that served only those branches and addresses.
//
// `planRepeats` finds the operands that steer: those on which the order of the ops, a shared access or a
// synchronisation depends. Three kinds may differ between clusters:
// - guards that come from the cluster's index, which a test compares before anything is stored;
// - the guard of a detour, which holds no loop and no synchronisation;
// - the guard and address of a plain access to shared memory, which is then steered: the observer hears of each.
// A cluster that meets any other is not recorded.
#pragma once

#include "places.h"
#include "tilecheck/exec/cluster.h"

#include <string_view>
#include <unordered_set>

namespace tilecheck::exec {

inline constexpr uint32_t kMaxDetourOps = 256;

/// One call of a handler, which finds the rest in Warp::step.
struct Step {
  Handler run = nullptr;
  const Op *op = nullptr;
  /// For a mover: the lanes' offsets from `value`; null for a broadcast, and for a whole warp that is contiguous.
  const uint32_t *offsets = nullptr;
  /// For a mover, its lowest offset in the cluster's shared memory. For the test of a guard, the lanes that pass. For a
  /// detour, the count of its ops.
  uint32_t value = 0;
  LaneMask lanes = 0;

  bool operator==(const Step &) const = default;
};

/// Where the request of a mover points.
inline Places recordedPlaces(const Warp &warp, LaneMask lanes, WarpAccess::Pattern pattern) {
  static constexpr Lanes<uint32_t> kOnePlace{};
  const Step &step = *warp.step;
  return {warp.cluster->shared() + step.value,
          pattern == WarpAccess::Pattern::Broadcast ? kOnePlace.data() : step.offsets, 0, lanes, pattern};
}

struct HashOfBytes {
  template <class Range> size_t operator()(const Range &range) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char *>(range.data()), std::span(range).size_bytes()});
  }
};

/// The steps of a cluster's warps, in one order. A run of steps that comes again, as in a loop, is kept once.
class Track {
public:
  void add(const Warp &warp, const Step &step) {
    if (warp.index != openWarp || open.size() == kLongestTurn) endTurn();
    openWarp = warp.index;
    open.push_back(step);
  }
  Step &latest() { return open.back(); }
  /// Where a loop goes round, so that its trips can share their steps.
  void endTrip() {
    if (open.size() >= kShortestTrip) endTurn();
  }
  /// Also after the last step.
  void endTurn();

  bool isEmpty() const { return turns.empty(); }
  size_t bytes() const { return keptSteps * sizeof(Step) + turns.size() * sizeof(Turn); }

  /// Ends early, with false, once a step has set Cluster::differs.
  bool play(Cluster &cluster) const;

private:
  static constexpr size_t kShortestTrip = 64, kLongestTurn = 4096;

  struct Turn {
    const Step *steps = nullptr;
    uint32_t count = 0, warp = 0;
  };

  std::unordered_set<std::vector<Step>, HashOfBytes> runs;
  std::vector<Turn> turns;
  size_t keptSteps = 0;
  std::vector<Step> open;
  uint32_t openWarp = 0;
};

struct Script {
  /// The test touches only registers. The work is all that the cluster loads, stores and computes from that.
  Track test, work;
  /// Those of Step::offsets.
  std::unordered_set<Lanes<uint32_t>, HashOfBytes> offsets;

  size_t bytes() const { return test.bytes() + work.bytes() + offsets.size() * sizeof(Lanes<uint32_t>); }
};

} // namespace tilecheck::exec
