#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// Proves a site for each block that it can launch, if those are few. Otherwise it starts from the example's block, and
/// states the widest simple family around that one which it can prove.
Proof proveForBlocks(Task &task);

} // namespace tilecheck::analysis::prover
