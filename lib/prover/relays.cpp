#include "relays.h"

namespace tilecheck::analysis::prover {

using namespace symbolic;

bool areRelaysSealed(const ThreadTrace &trace, ProofContext &proofContext) {
  const auto forOther = [&](const Term &term) { return proofContext.forOther(term, Scope::Always); };
  Term takes = truth(false);
  for (const TraceEvent &post : trace.events) {
    if (!post.instruction->relays) continue;
    if (post.instruction->opcode == Opcode::Simulated) takes = takes | allOf(post.position.guard);
    if (post.instruction->access != AccessKind::Write) continue;
    for (const TraceEvent &access : trace.events) {
      const Instruction &other = *access.instruction;
      // Such a store leaves a tag whole or leaves none of it.
      const bool replacesWhole = other.access == AccessKind::Write && other.bytes == post.instruction->bytes &&
                                 std::min(other.alignment, post.instruction->alignment) == other.bytes;
      if (other.opcode != Opcode::Access || other.relays || replacesWhole) continue;
      const Range here = proofContext.ranges(post.subject), there = proofContext.ranges(access.subject);
      if (here.high + post.instruction->bytes <= there.low || there.high + other.bytes <= here.low) continue;
      const Term distance = post.subject - forOther(access.subject);
      const Term overlaps = atMost(distance + (post.instruction->bytes - 1), post.instruction->bytes + other.bytes - 2);
      const std::array guards{allOf(post.position.guard), forOther(allOf(access.position.guard))};
      if (!proofContext.solve({&overlaps, 1}, conjunctsOf(guards)).isImpossible()) return false;
    }
  }
  return proofContext.solve(std::array{takes, forOther(takes), ~equal(proofContext.rank, forOther(proofContext.rank))})
      .isImpossible();
}

} // namespace tilecheck::analysis::prover
