#pragma once

#include "thread_trace.h"

namespace tilecheck::analysis::prover {

/// How all that decides a kernel's shared accesses and barriers depends on its launch, where that is in few ways.
struct Dependence {
  /// The outermost loops whose trip counts the launch decides. Their entries speak only of the launch.
  std::vector<TracedLoop> loops;
  /// Terms of the launch and the block alone, each with few values.
  std::vector<Term> choices;
  /// A comparison of a trip with the launch that may come out either way when so many trips are left.
  struct EndTest {
    Term trip, test;
    uint32_t left = 0;
  };
  std::vector<EndTest> endTests;
  /// Apart from those, a trip acts as the one `period` before it, unless that is one of the first `head`, or it is one
  /// of the last `tail`.
  uint32_t period = 1, head = 0, tail = 0;
};

/// Takes a trace with Together::Nobody. Nothing if something else decides an event: data, or a size in another way.
std::optional<Dependence> findDependence(const ThreadTrace &trace, ProofContext &proofContext);

/// Truth values that hold if `count` trips of the loop go round again, and then one does not; or it is not
/// entered, and the count is 0.
std::vector<Term> endsAfter(const TracedLoop &loop, const Term &count);

} // namespace tilecheck::analysis::prover
