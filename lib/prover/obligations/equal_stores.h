#pragma once

#include "thread_trace.h"

namespace tilecheck::analysis::prover {

/// Whether two threads of a block for which `collision` and `guards` hold store one value to one place, as they compute
/// it in one way from one place in global memory. Threads past the end of a matrix often repeat its last row.
bool storeOneValue(const TraceEvent &one, const TraceEvent &other, ProofContext &proofContext,
                   std::span<const Term> collision, std::span<const Term> guards);

} // namespace tilecheck::analysis::prover
