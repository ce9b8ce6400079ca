#pragma once

#include "tilecheck/lint/lint.h"
#include "trial_runner.h"

namespace tilecheck::analysis {

/// The shared memory as the first block of a trial used it. `outcome` must have a layout.
KernelLayout layoutOf(const frontend::SourceKernel &kernel, const frontend::LaunchSite &site, const TrialLaunch &launch,
                      const TrialRunner &runner, const TrialOutcome &outcome);

} // namespace tilecheck::analysis
