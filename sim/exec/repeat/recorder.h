#pragma once

#include "repeat/script.h"

namespace tilecheck::exec {

/// Writes the script of a running cluster. Where that cannot be done, it calls Cluster::stopRecording.
class Recorder {
public:
  explicit Recorder(Script &script) : script(script) {}

  /// Before every op, with the lanes that are at it and those that its guard lets through.
  void reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled);
  /// Before a Converge op runs.
  void converged(const Op &op, const Warp &warp, LaneMask lanes);
  /// For each access to shared memory, after `reached`.
  void located(const WarpAccess &access);
  void blockMet(const WarpLanes &waiter);

private:
  void add(const RepeatPlan &plan, const Warp &warp, const Step &step);

  Script &script;
};

} // namespace tilecheck::exec
