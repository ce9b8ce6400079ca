#pragma once

#include "thread_trace.h"

namespace tilecheck::analysis::prover {

/// For a FreedKernel: whether one thread alone takes the datum that is relayed, and only the loads that expect its tags
/// can read them, and no store changes part of one.
bool areRelaysSealed(const ThreadTrace &trace, ProofContext &proofContext);

} // namespace tilecheck::analysis::prover
