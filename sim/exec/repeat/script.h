// Most clusters of a launch take the same branches and use the same shared addresses, on other data. A script is what
// one of them did, less the scheduling and the arithmetic that served only those branches, those addresses and the
// global addresses on its tape.
//
// `planRepeats` finds the operands that steer: those on which the order of the ops, a shared access or a
// synchronisation depends. Three kinds may differ between clusters:
// - guards that come from the cluster's index, which limits or a test compare before anything is stored;
// - the guard of a fork, which holds no loop and no synchronisation;
// - the guard and address of a plain access to shared memory, which is then steered: the observer hears of each.
// A cluster that meets any other is not recorded.
#pragma once

#include "repeat/tape.h"

namespace tilecheck::exec {

inline constexpr uint32_t kMaxForkOps = 256;

class Script {
public:
  /// With the prologue's values for the cluster that it will record.
  Script(const Kernel &kernel, std::span<const int64_t> values) : displacements(kernel, values) {}

  /// Whether a cluster repeats the recorded one. After Cluster::moveTo, and with the prologue's values for it.
  bool fits(Cluster &cluster, std::span<const int64_t> values) {
    return displacements.moveTo(values) && tape.moveTo(cluster, displacements) && test.play(cluster);
  }
  /// For the last cluster that fitted.
  void play(Cluster &cluster) {
    tape.start(cluster);
    work.play(cluster);
  }

private:
  friend class Recorder;

  Displacements displacements;
  Tape tape;
  /// The test touches only registers. The work is all that the cluster loads, stores and computes from that.
  Track test, work;
  /// Those of Step::offsets.
  std::unordered_set<Lanes<uint32_t>, HashOfBytes> offsets;
};

} // namespace tilecheck::exec
