#pragma once

#include "tilecheck/check/hazard.h"
#include "trial_context.h"

/// What the simulator's checkers find, in the user's names.
namespace tilecheck::analysis {

/// For missing-barrier and async-hazard. `access` and `other` are the hazard's two events.
TrialFault describeRace(const TrialContext &context, const check::Hazard &hazard, const ThreadAccess &access,
                        const ThreadAccess &other);
TrialFault describeUnwritten(const TrialContext &context, const check::Hazard &hazard, const ThreadAccess &load);

} // namespace tilecheck::analysis
