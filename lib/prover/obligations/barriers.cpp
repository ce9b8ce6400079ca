#include "obligations.h"

#include <algorithm>
#include <set>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

class BarrierCheck {
public:
  BarrierCheck(Proving &proving, Scope together)
      : proving(proving), proofContext(proving.proofContext), together(together) {
    for (const TraceEvent &event : proving.trace.events)
      if (event.instruction->opcode == Opcode::Return && event.lookBack == 0 && isFinal(event.block))
        returns.push_back(&event);
  }

  /// Can one thread be at the barrier while another never comes to it?
  std::optional<OpenObligation> check(const TraceEvent &barrier) {
    std::vector<Term> context = conjunctsOf(barrier.position.guard);
    Term otherComes = truth(true);
    for (const Term &conjunct : barrier.position.guard) {
      if (proofContext.scopeOf(conjunct) <= together) continue;
      if (proving.trace.earlierTrips.contains(conjunct))
        context.push_back(forOther(conjunct));
      else
        otherComes = otherComes & forOther(conjunct);
    }
    if (otherComes.is(1)) return std::nullopt;
    std::vector<Term> core{~otherComes};
    if (together == Scope::Warp) core.push_back(equal(proofContext.warp, forOther(proofContext.warp)));
    if (barrier.value) {
      const Term lane = forOther(proofContext.rank) & constant(32, kWarpSize - 1);
      core.push_back(resize(apply(Op::LShr, barrier.value, lane), 1));
    }
    Solution answer = proofContext.solve(core, context);
    if (answer.isImpossible()) return std::nullopt;

    // Phases are numbered in the order of the trace, so this says that the other returns without a later barrier.
    const size_t withoutReturns = core.size();
    for (const TraceEvent *exit : returns) {
      const Term hasReturned = allOf(exit->position.guard) & atMost(phaseOf(*exit), barrier.subject);
      if (!hasReturned.is(0) && leavesNothingBehind(*exit)) core.push_back(~forOther(hasReturned));
    }
    if (core.size() != withoutReturns) answer = proofContext.solve(core, context);
    if (answer.isImpossible()) return std::nullopt;
    core.insert(core.end(), context.begin(), context.end());
    return OpenObligation{&barrier, nullptr, std::move(core), std::move(answer)};
  }

private:
  Term forOther(const Term &term) { return proofContext.forOther(term, together); }
  const Term &phaseOf(const TraceEvent &event) const {
    return together == Scope::Block ? event.position.phase : event.position.warpPhase;
  }

  /// Whether no barrier and no shared access can follow the block, so that a `return` in it ends the thread's part.
  bool isFinal(BlockId from) const {
    const auto hasEffect = [&](ValueId value) {
      const Opcode opcode = proving.form[value].opcode;
      return opcode == Opcode::Barrier || opcode == Opcode::WarpBarrier || opcode == Opcode::Access;
    };
    return std::ranges::none_of(proving.form.successorsOf(from), [&](BlockId block) {
      return std::ranges::any_of(proving.form.blocks[block].body, hasEffect);
    });
  }

  /// A barrier orders nothing for a thread that has returned, so it must have no access since its last one.
  bool leavesNothingBehind(const TraceEvent &exit) {
    const auto [entry, isNew] = cleanExits.try_emplace(&exit, true);
    if (!isNew) return entry->second;
    for (const TraceEvent &access : proving.trace.events) {
      if (access.instruction->opcode != Opcode::Access) continue;
      // A copy outlasts barriers.
      const Term isSamePhase =
          access.instruction->access == AccessKind::AsyncWrite ? truth(true) : equal(phaseOf(access), phaseOf(exit));
      if (isSamePhase.is(0)) continue;
      std::vector<Term> both = conjunctsOf(exit.position.guard);
      // In a loop, the access may be on an earlier trip than the return.
      for (const Term &conjunct : conjunctsOf(access.position.guard))
        if (!proofContext.dependsOn({&conjunct, 1}, Source::Trip) &&
            !proofContext.dependsOn({&conjunct, 1}, Source::Data))
          both.push_back(conjunct);
      if (!proofContext.solve({&isSamePhase, 1}, both).isImpossible()) return entry->second = false;
    }
    return true;
  }

  Proving &proving;
  ProofContext &proofContext;
  const Scope together;
  std::vector<const TraceEvent *> returns;
  std::map<const TraceEvent *, bool> cleanExits;
};

bool leadsToBlockBarrier(const KernelForm &form, const TraceEvent &from) {
  const auto isBarrier = [&](ValueId value) { return form[value].opcode == Opcode::Barrier; };
  const std::vector<ValueId> &body = form.blocks[from.block].body;
  if (std::any_of(std::ranges::find(body, from.instruction - form.instructions.data()), body.end(), isBarrier))
    return true;
  return std::ranges::any_of(form.successorsOf(from.block),
                             [&](BlockId block) { return std::ranges::any_of(form.blocks[block].body, isBarrier); });
}

} // namespace

std::optional<OpenObligation> checkWarpDeadlocks(Proving &proving) {
  BarrierCheck barriers(proving, Scope::Warp);
  ProofContext &proofContext = proving.proofContext;
  for (const TraceEvent &event : proving.trace.events) {
    if (event.lookBack != 0 || event.instruction->opcode != Opcode::WarpBarrier ||
        !leadsToBlockBarrier(proving.form, event))
      continue;
    // The mask of `__activemask` or of a vote names lanes that are there.
    const std::array mask{event.value};
    if (event.value && proofContext.dependsOn(mask, Source::Data) && !proofContext.isLoaded(event.value)) continue;
    if (std::optional<OpenObligation> unproved = barriers.check(event)) return unproved;
  }
  return std::nullopt;
}

std::optional<OpenObligation> checkBarriers(Proving &proving, Scope together) {
  BarrierCheck barriers(proving, together);
  for (const TraceEvent &event : proving.trace.events) {
    if (event.lookBack != 0 || event.value ||
        event.instruction->opcode != (together == Scope::Block ? Opcode::Barrier : Opcode::WarpBarrier))
      continue;
    if (std::optional<OpenObligation> unproved = barriers.check(event)) return unproved;
  }
  return std::nullopt;
}

} // namespace tilecheck::analysis::prover
