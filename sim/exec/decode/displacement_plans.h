#pragma once

#include "register_flow.h"
#include "repeat/displacements.h"

namespace tilecheck::exec {

/// Finds the registers that are displaced, as repeat/displacements.h explains. In OpInfo::repeat, it puts displaced
/// global addresses on the tape, and has limits keep the guards that they can as those were recorded.
std::shared_ptr<DisplacementPlan> planDisplacements(DraftFunction &function, const RegisterFlow &flow,
                                                    const Kernel &kernel);

} // namespace tilecheck::exec
