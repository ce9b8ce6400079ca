#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// That the compiler aligns the array as its widest access needs; nothing if it is sure to.
std::optional<Condition> layoutConditionOf(const KernelForm &form, size_t array);

} // namespace tilecheck::analysis::prover
