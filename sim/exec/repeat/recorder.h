#pragma once

#include "repeat/interleaver.h"
#include "repeat/script.h"

namespace tilecheck::exec {

/// Writes the script of a running cluster. Where that cannot be done, it calls Cluster::stopRecording.
class Recorder {
public:
  Recorder(const Cluster &cluster, Script &script, bool usesTape)
      : script(script),
        plans(usesTape ? &OpInfo::repeat : &OpInfo::untapedRepeat),
        test(cluster, script.test, script.tape),
        work(cluster, script.work, script.tape) {}

  /// Before every op, with the lanes that are at it and those that its guard lets through.
  void reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled);
  /// Before a Converge op runs.
  void converged(const Op &op, const Warp &warp, LaneMask lanes);
  /// For each access to shared memory and to global memory, after those two.
  void located(const WarpAccess &access);
  void located(const WarpAccess &access, const GlobalWindow &window);
  void blockMet(const WarpLanes &waiter);
  /// Before lanes go on from a barrier.
  void woken() { work.flush(); }
  /// After the cluster's end.
  void finish();

  /// It stopped for the tape's sake alone.
  bool isTapeUnfit = false;

private:
  const RepeatPlan &planOf(const Op &op, const Warp &warp) const {
    const Kernel &kernel = warp.cluster->kernel;
    return kernel.info[kernel.indexOf(op)].*plans;
  }
  void add(const RepeatPlan &plan, const Warp &warp, Handler run, const Op &op, LaneMask lanes);
  bool isTooLong() const;

  Script &script;
  RepeatPlan OpInfo::*const plans;
  Interleaver test, work;
  /// That of the running op, until it has its mover.
  Interleaver::Entry *open = nullptr;
};

} // namespace tilecheck::exec
