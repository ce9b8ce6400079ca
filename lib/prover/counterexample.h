#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// A launch that meets the premises and has the fault: as near the example as will do, with small positive
/// sizes if there are such.
std::optional<Counterexample> findCounterexample(const Task &task, std::span<const Term> premises,
                                                 const OpenObligation &unproved, ProofContext &proofContext);

} // namespace tilecheck::analysis::prover
