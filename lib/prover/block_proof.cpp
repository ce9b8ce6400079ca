#include "block_proof.h"

#include "counterexample.h"
#include "layout_conditions.h"
#include "size_conditions.h"

#include <fmt/format.h>

#include <utility>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr unsigned kMaxInferences = 6, kMaxExcuses = 24;
/// What a traced event and an evaluation of a footprint cost, against a unit of the solver's.
constexpr uint64_t kEffortPerStep = 3, kEvaluationsPerEffort = 30;

/// Whether the caller gives the bytes with no relation to anything that the kernel sees.
bool areBytesOpen(const frontend::LaunchSite &site) {
  std::vector<Term> seen(site.block.begin(), site.block.end());
  for (const frontend::ArgumentField &field : site.arguments) seen.push_back(field.value);
  seen = symbolsOf(seen);
  const bool isPassedOn = site.dynamicBytes.op() == Op::Symbol || site.dynamicBytes.depth() == 1;
  return std::ranges::any_of(symbolsOf(site.dynamicBytes), [&](const Term &one) {
    const bool isChosenElsewhere = !site.isVisible || isPassedOn || one.info().origin != Origin::Input;
    return isChosenElsewhere && one.width() > 8 && !one.info().typical && std::ranges::count(seen, one) == 0 &&
           std::ranges::find_first_of(seen, symbolsOf(relatedTo({&one, 1}, site.conditions))) == seen.end();
  });
}

/// Whether the bytes come from a value that the host evaluator lost and that the kernel is not given.
bool areBytesLost(const frontend::LaunchSite &site) {
  std::vector<Term> given;
  given.reserve(site.arguments.size());
  for (const frontend::ArgumentField &field : site.arguments) given.push_back(field.value);
  given = symbolsOf(given);
  return std::ranges::any_of(symbolsOf(site.dynamicBytes), [&](const Term &one) {
    return one.info().origin == Origin::Untracked && one.width() > 8 && std::ranges::count(given, one) == 0;
  });
}

class BlockProof {
public:
  BlockProof(Task &task, const BlockQuestion &question) : task(task), question(question) {}

  BlockAnswer run() {
    while (!attempt()) {
    }
    answer.proof.counterexamples = std::move(counterexamples);
    return std::move(answer);
  }

private:
  void settleSite() {
    premises = task.premises;
    premises.push_back(question.holds);
    const std::vector<Term> ofBlock = conjunctsOf({&question.holds, 1});
    Substitution withBlock = knowing(ofBlock);
    for (const Condition &condition : task.conditions)
      if (condition.holds) premises.push_back(withBlock(condition.holds));
    premises = conjunctsOf(premises);
    // The premises stay as they are, so that the symbols that this replaces keep their values.
    site = task.site;
    site.forEachValue([settle = knowing(premises)](Term &value) mutable { value = settle(value); });
    site.block = question.block;
    if (question.bytes) site.dynamicBytes = question.bytes;
  }

  /// False if it has to be made again, under new conditions or without the warp barriers.
  bool attempt() {
    settleSite();
    ProofContext proofContext(site, premises, *task.solver);
    ThreadTrace trace =
        traceThread(task.form, proofContext, heedsWarpBarriers ? Together::BlocksAndWarps : Together::Blocks);
    task.solver->spend(trace.steps * kEffortPerStep);
    answer = {.need = {.limit = task.arch.optInSharedBytes -
                                std::min<uint64_t>(task.arch.optInSharedBytes, task.traits.staticSharedBytes)}};
    if (isObstructed(trace, proofContext)) return true;
    confine(trace, [&](const TraceEvent &check) { return task.excuses.keepsInRange(check, proofContext); });
    Proving proving{task.form, trace, proofContext, task.excuses};
    const bool isDone = conclude(proving);
    task.solver->spend(proving.footprints.evaluations() / kEvaluationsPerEffort);
    return isDone;
  }

  bool conclude(Proving &proving) {
    ProofContext &proofContext = proving.proofContext;
    if (heedsWarpBarriers) {
      const std::optional<OpenObligation> stuck = checkWarpDeadlocks(proving);
      if (stuck && inferSizes(*stuck, proofContext)) return false;
      if (stuck)
        deadlock = explain(*stuck, proofContext,
                           fmt::format("the lanes that the barrier on {} names all reach it", lineOf(*stuck->event)));
      if (checkBarriers(proving, Scope::Warp)) return heedsWarpBarriers = false;
    }
    const bool isSizeOpen = !question.bytes && (task.leavesBytesOpen || areBytesOpen(task.site));
    std::optional<OpenObligation> outside = checkBounds(proving, isSizeOpen ? &answer.need : nullptr);
    // Bytes that the host cannot give are no condition.
    if (!outside && isSizeOpen && task.site.isVisible && !answer.need.dependsOnArguments &&
        proofContext.solve(std::array{atMost(constant(64, answer.need.bytes), site.dynamicBytes)}).isImpossible())
      outside = checkBounds(proving, nullptr);
    if (outside && (inferSizes(*outside, proofContext) || excuseIndex(*outside, proofContext))) return false;
    if (outside && !isSizeOpen && excuseBytes(proving)) outside.reset();
    const std::optional<OpenObligation> misaligned = checkAlignment(proving);
    if (misaligned && (misaligned->fault.empty() ? excuseLayout(*misaligned) : inferSizes(*misaligned, proofContext)))
      return false;
    const std::optional<OpenObligation> apart = checkBarriers(proving, Scope::Block);
    if (apart && inferSizes(*apart, proofContext)) return false;
    std::optional<OpenObligation> race = apart ? std::nullopt : checkRaces(proving);
    if (race && !outside && (inferSizes(*race, proofContext) || excuseScatter(*race, proofContext))) return false;
    const bool needsDimensions = race && outside && outside->event->instruction->opcode == Opcode::CheckIndex &&
                                 racesOnlyOutsideDimensions(proving);
    if (needsDimensions) race.reset();
    const bool isOrdered = !apart && !race;
    const std::optional<OpenObligation> overlap =
        isOrdered && !outside ? checkViews(proving, task.hints.areDeliberate) : std::nullopt;
    if (overlap && inferSizes(*overlap, proofContext)) return false;

    Proof &proof = answer.proof;
    const auto unproved = [&](const std::optional<OpenObligation> &open, std::string_view claim) {
      if (!open) return;
      const std::string otherLine = open->other != nullptr ? lineOf(*open->other) : "";
      const std::string name = open->event->instruction->opcode == Opcode::Barrier ? "" : nameOf(*open->event);
      proof.reasons.push_back(
          explain(*open, proofContext, fmt::format(fmt::runtime(claim), lineOf(*open->event), name, otherLine)));
    };
    unproved(outside, "the index on {0} stays inside {1}");
    unproved(misaligned, "the access to {1} on {0} is aligned");
    unproved(apart, "all threads reach the barrier on {0} together");
    unproved(race, "the write to {1} on {0} cannot race with the access on {2}");
    unproved(overlap, "the write on {0} leaves alone what another view of {1} reads on {2}");
    if (!deadlock.empty()) proof.reasons.push_back(deadlock);
    const std::pair<const Rule *, bool> results[] = {{&rules::ViewOverlap, isOrdered && !outside && !overlap},
                                                     {&rules::MissingBarrier, isOrdered},
                                                     {&rules::OutOfTile, !outside},
                                                     {&rules::MisalignedAccess, !misaligned},
                                                     {&rules::DivergentBarrier, !apart && deadlock.empty()},
                                                     {&rules::AsyncHazard, isOrdered}};
    for (const auto &[rule, isProved] : results)
      if (isProved) proof.provedRules.push_back(rule);
    if (isOrdered && outside)
      proof.conditions.push_back(
          {Condition::Kind::Data, needsDimensions
                                      ? "each index stays inside its own dimension, and each access inside its array"
                                      : "each access stays inside the array that its address comes from"});
    return true;
  }

  std::string lineOf(const TraceEvent &event) const { return task.describeLine(event.instruction->chain); }

  size_t arrayOf(const TraceEvent &access) const {
    return std::countr_zero(task.form[access.instruction->operands[0]].arrays);
  }

  std::string nameOf(const TraceEvent &event) const {
    const Instruction &instruction = *event.instruction;
    if (instruction.opcode == Opcode::Access) return "'" + task.form.arrays[arrayOf(event)].name + "'";
    if (!instruction.name.empty()) return "'" + instruction.name + "'";
    // The access that a subscript belongs to follows it.
    const TraceEvent *access = &event;
    while (access->instruction->opcode == Opcode::CheckIndex && access != lastEvent) ++access;
    return access->instruction->opcode == Opcode::Access && access->instruction->chain == instruction.chain
               ? nameOf(*access)
               : "its array";
  }

  bool isObstructed(const ThreadTrace &trace, ProofContext &proofContext) {
    std::vector<std::string> &reasons = answer.proof.reasons;
    if (trace.isTooLong) return reasons = {"its loops are too long for the prover"}, true;
    for (const TraceEvent &event : trace.events) {
      lastEvent = &event;
      const Opcode opcode = event.instruction->opcode;
      if (opcode == Opcode::Unmodelled || (opcode == Opcode::Simulated && !event.instruction->name.empty()))
        return reasons = {fmt::format("the prover does not model {} ({})", event.instruction->name, lineOf(event))},
               true;
      if (event.isBroken && event.lookBack == 0) {
        std::vector<Term> fault = event.position.guard;
        fault.push_back(~event.subject);
        const OpenObligation broken{&event, nullptr, fault, proofContext.solve(fault)};
        return reasons = {explain(broken, proofContext,
                                  fmt::format("the launch meets the precondition on {}", lineOf(event)))},
               true;
      }
      answer.proof.usesPreconditions |= opcode == Opcode::Assume;
    }
    if (!trace.end) return reasons = {"no thread gets to its end"}, true;
    if (!answer.proof.usesPreconditions || (!question.infers && !task.site.isVisible)) return false;
    // Contradictory preconditions would prove anything.
    std::vector<Term> all = proofContext.facts;
    all.insert(all.end(), trace.end->begin(), trace.end->end());
    Solution run = proofContext.solve(all);
    if (!run.exists() && !run.isImpossible()) {
      // One launch is enough to show it, and the example's is easier to find.
      for (const Term &one : symbolsOf(all))
        if (const auto tried = task.hints.example.values.find(one); tried != task.hints.example.values.end())
          all.push_back(equal(one, tried->second));
      if (Solution example = proofContext.solve(all); example.exists()) run = std::move(example);
    }
    if (!run.exists())
      reasons = {run.isImpossible() ? "every thread traps or fails an assertion"
                                    : "it was not shown that its assertions can hold"};
    return !run.exists();
  }

  bool inferSizes(const OpenObligation &unproved, ProofContext &proofContext) {
    if (!question.infers || unproved.fault.empty() || inferences++ >= kMaxInferences) return false;
    std::vector<Condition> found = inferSizeConditions(task, unproved, proofContext);
    if (found.empty()) return false;
    // A trial says whether the program itself breaks them.
    addCounterexample(unproved, proofContext);
    std::ranges::move(found, std::back_inserter(task.conditions));
    return true;
  }

  bool mayExcuse(const TraceEvent &event) {
    return question.infers && task.hints.dataDependentChains.contains(event.instruction->chain) &&
           excuses++ < kMaxExcuses;
  }

  /// What the prover merely cannot follow is no condition: the caller's data must be what decides.
  bool excuseIndex(const OpenObligation &unproved, ProofContext &proofContext) {
    const TraceEvent &event = *unproved.event;
    const bool isGuardedByData = !proofContext.dependsOn({&event.subject, 1}, Source::Data) &&
                                 proofContext.isLoaded(allOf(event.position.guard));
    if (!unproved.answer.exists() || !(proofContext.isLoaded(event.subject) || isGuardedByData) || !mayExcuse(event))
      return false;
    std::string extent;
    if (event.instruction->opcode == Opcode::CheckIndex) extent = fmt::format(", below {}", event.instruction->number);
    task.excuses.inRange.push_back({event.instruction->chain, extent.empty() ? 0 : event.instruction->number,
                                    proofContext.isLoaded(event.subject)});
    task.conditions.push_back({Condition::Kind::Data, fmt::format("loaded data keeps the index on {} inside {}{}",
                                                                  lineOf(event), nameOf(event), extent)});
    return true;
  }

  /// Whether two threads of a scatter load their indices from one place, so that no data can send them apart.
  bool shareOneIndex(const OpenObligation &race, ProofContext &proofContext) const {
    std::vector<Term> question = race.fault;
    const auto agreeOn = [&](const Term &term) {
      question.push_back(equal(term, proofContext.forOther(term, Scope::Block)));
    };
    for (const Term &index : symbolsOf(race.event->subject)) {
      if (!proofContext.isLoaded(index)) continue;
      const auto load = proofContext.derivations.find(index);
      if (load == proofContext.derivations.end() || load->second.kind != Derivation::Kind::GlobalLoad ||
          proofContext.dependsOn(load->second.operands, Source::Data))
        return false;
      agreeOn(index);
      agreeOn(load->second.operands.front());
      for (const Term &part : symbolsOf(load->second.operands)) {
        if (proofContext.dependsOn({&part, 1}, Source::Trip)) agreeOn(part);
        if (const auto tried = task.hints.example.values.find(part); tried != task.hints.example.values.end())
          question.push_back(equal(part, tried->second));
      }
    }
    return proofContext.solve(question).exists();
  }

  bool excuseScatter(const OpenObligation &unproved, ProofContext &proofContext) {
    const TraceEvent &store = *unproved.event;
    if (store.instruction != unproved.other->instruction || store.instruction->access != AccessKind::Write ||
        !unproved.answer.exists())
      return false;
    // Where a texel comes from is not followed, so all threads may get the same one.
    if (std::ranges::any_of(task.form.instructions, &Instruction::isData)) return false;
    const auto isOwnIndex = [&](const Term &one) {
      return proofContext.isLoaded(one) && proofContext.scopeOf(one) == Scope::Thread;
    };
    const uint64_t elements = proofContext.ranges(store.subject).span() / store.instruction->bytes + 1;
    if (std::ranges::none_of(symbolsOf(store.subject), isOwnIndex) ||
        elements < task.hints.example.shape.block.volume() || shareOneIndex(unproved, proofContext) ||
        !mayExcuse(store))
      return false;
    task.excuses.distinct.insert(store.instruction->chain);
    task.conditions.push_back(
        {Condition::Kind::Data,
         fmt::format("loaded data sends the threads on {} to distinct elements of {}", lineOf(store), nameOf(store))});
    return true;
  }

  /// The host must be able to give them.
  bool excuseBytes(Proving &proving) {
    DynamicNeed need = answer.need;
    if (!question.infers || !areBytesLost(task.site) || checkBounds(proving, &need) || need.dependsOnArguments ||
        !proving.proofContext.solve(std::array{atMost(constant(64, need.bytes), site.dynamicBytes)}).exists())
      return false;
    answer.need = need;
    return task.leavesBytesOpen = true;
  }

  bool excuseLayout(const OpenObligation &unproved) {
    const uint64_t arrays = task.form[unproved.event->instruction->operands[0]].arrays;
    if (!question.infers || !std::has_single_bit(arrays)) return false;
    task.excuses.aligned.insert(arrayOf(*unproved.event));
    task.conditions.push_back(layoutConditionOf(task.form, arrayOf(*unproved.event)).value());
    return true;
  }

  /// Takes the chosen subscripts to be in range.
  static void confine(ThreadTrace &trace, const std::function<bool(const TraceEvent &)> &isChosen) {
    std::vector<const TraceEvent *> checks;
    for (TraceEvent &event : trace.events) {
      if (event.instruction->opcode == Opcode::CheckIndex) {
        if (isChosen(event)) checks.push_back(&event);
        continue;
      }
      for (const TraceEvent *check : std::exchange(checks, {}))
        if (event.instruction->opcode == Opcode::Access && check->block == event.block &&
            check->instruction->chain == event.instruction->chain)
          event.position.guard.push_back(
              less(check->subject, constant(check->subject.width(), check->instruction->number)));
    }
  }

  static bool racesOnlyOutsideDimensions(const Proving &proving) {
    ThreadTrace trace = proving.trace;
    confine(trace, [](const TraceEvent &) { return true; });
    Proving within{proving.form, trace, proving.proofContext, proving.excuses};
    return !checkRaces(within);
  }

  void addCounterexample(const OpenObligation &unproved, ProofContext &proofContext) {
    if (std::optional<Counterexample> found = findCounterexample(task, premises, unproved, proofContext))
      counterexamples.push_back(std::move(*found));
  }

  /// `claim` is what could not be shown.
  std::string explain(const OpenObligation &unproved, ProofContext &proofContext, const std::string &claim) {
    const Opcode opcode = unproved.event->instruction->opcode;
    std::vector<Term> subjects = opcode == Opcode::Barrier || opcode == Opcode::WarpBarrier
                                     ? unproved.fault
                                     : std::vector{unproved.event->subject};
    if (unproved.other) subjects.push_back(unproved.other->subject);
    const char *cause = !unproved.answer.exists() ? ": the prover's budget ran out"
                        : proofContext.dependsOn(subjects, Source::Data)
                            ? ": it depends on data, or on values that the prover does not follow"
                            : "";
    addCounterexample(unproved, proofContext);
    return fmt::format("it was not shown that {}{}", claim, cause);
  }

  Task &task;
  const BlockQuestion &question;
  frontend::LaunchSite site;
  std::vector<Term> premises;
  const TraceEvent *lastEvent = nullptr;
  bool heedsWarpBarriers = true;
  std::string deadlock;
  unsigned inferences = 0, excuses = 0;
  std::vector<Counterexample> counterexamples;
  BlockAnswer answer;
};

} // namespace

BlockQuestion questionFor(const frontend::LaunchSite &site, Dim3 block, bool infers) {
  return {{constant(32, block.x), constant(32, block.y), constant(32, block.z)},
          equal(site.block[0], block.x) & equal(site.block[1], block.y) & equal(site.block[2], block.z),
          {},
          infers};
}

BlockAnswer proveForBlock(Task &task, const BlockQuestion &question) { return BlockProof(task, question).run(); }

} // namespace tilecheck::analysis::prover
