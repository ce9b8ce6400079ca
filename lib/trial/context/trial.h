#pragma once

#include "taints.h"
#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// One launch, with how much of it is the program's own.
struct Trial {
  TrialLaunch launch;
  /// The host code makes this launch, if perhaps with other sizes.
  bool isVisible = false;

  Taint madeUp() const { return kLoaded | kArgument | (launch.isGridMadeUp ? kGrid : 0); }
};

} // namespace tilecheck::analysis
