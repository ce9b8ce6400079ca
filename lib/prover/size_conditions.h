#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// Conditions on the kernel's arguments that rule the fault out while its accesses still happen, on as many
/// trips as before. They start from the values of the example, and are widened one by one for as long as they suffice.
/// Empty if none are found.
std::vector<Condition> inferSizeConditions(const Task &task, const OpenObligation &unproved,
                                           ProofContext &proofContext);

} // namespace tilecheck::analysis::prover
