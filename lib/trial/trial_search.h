#pragma once

#include "trial_runner.h"

namespace tilecheck::analysis {

/// Runs one planned launch of a site. Where the site is invisible and the launch does not suit the kernel, it looks for
/// one that does, and keeps only the faults that a smaller block does not cure.
TrialOutcome tryLaunch(TrialRunner &runner, const frontend::LaunchSite &site, const TrialLaunch &launch);

/// For a launch with unusual sizes: a race between addresses that are computed from made-up ones becomes an assumption,
/// as kernels often need a power of two without saying so.
void excuseOddSizes(TrialOutcome &outcome);

} // namespace tilecheck::analysis
