#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// For Prover::casesOf.
std::optional<Cases> findCases(const Task &task);

} // namespace tilecheck::analysis::prover
