#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// Conditions on the kernel's arguments that rule the doubted fault out while its accesses still happen, on as many
/// trips as before. They start from the values of the example, and are widened one by one for as long as they suffice.
/// Empty if none are found.
std::vector<Condition> inferSizeConditions(const Task &task, const Doubt &doubt, Universe &universe);

} // namespace tilecheck::analysis::prover
