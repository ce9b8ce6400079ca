#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// A launch that meets the premises and has the doubted fault: as near the example as will do, with small positive
/// sizes if there are such.
std::optional<Counterexample> findCounterexample(const Task &task, std::span<const Term> premises, const Doubt &doubt,
                                                 Universe &universe);

} // namespace tilecheck::analysis::prover
