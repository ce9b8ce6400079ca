#pragma once

#include "tilecheck/check/checkers.h"
#include "trial_context.h"

namespace tilecheck::analysis {

/// Gives a fault the change that may cure it, if one is known. For after the block has ended.
void addRepair(TrialFault &fault, const check::Checkers &checkers);

} // namespace tilecheck::analysis
