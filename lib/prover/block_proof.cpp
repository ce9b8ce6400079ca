#include "block_proof.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr unsigned kMaxInferredBounds = 3;
constexpr uint64_t kLargestInferredBound = 1 << 20, kLargestInferredLeast = 256;
/// A counterexample with sizes up to this is quick to replay.
constexpr uint64_t kSmallSize = 4096;
/// What a traced event and an evaluation of a footprint cost, against a unit of the solver's.
constexpr uint64_t kEffortPerStep = 3, kEvaluationsPerEffort = 30;

class BlockProof {
public:
  BlockProof(const Task &task, Dim3 block) : task(task), block(block), site(task.site), premises(task.premises) {
    premises.push_back(hasBlock(site, block));
    premises = conjunctsOf(premises);
    // The premises stay as they are, so that the symbols that this replaces keep their values.
    site.forEachValue([settle = knowing(premises)](Term &value) mutable { value = settle(value); });
    site.block = {constant(32, block.x), constant(32, block.y), constant(32, block.z)};
  }

  Proof run() {
    bool heedsWarpBarriers = true;
    for (;;) {
      Universe universe(site, premises, task.solver);
      const ThreadTrace trace = traceThread(task.form, universe, heedsWarpBarriers);
      task.solver.spend(trace.steps * kEffortPerStep);
      if (std::string obstacle = obstacleIn(trace, universe); !obstacle.empty())
        return {.reasons = {std::move(obstacle)}};
      Proving proving{task.form, trace, universe};
      if (heedsWarpBarriers && checkBarriers(proving, Scope::Warp)) {
        heedsWarpBarriers = false;
        continue;
      }
      DynamicNeed need;
      const bool isSizeOpen = !site.isVisible && !site.dynamicBytes.value();
      const std::optional<Doubt> outside = checkBounds(proving, isSizeOpen ? &need : nullptr);
      if (outside && inferredCount++ < kMaxInferredBounds && inferBound(*outside, universe)) continue;
      conclude(proving, outside);
      stateAssumptions(proving, need);
      task.solver.spend(proving.footprints.evaluations() / kEvaluationsPerEffort);
      return std::move(proof);
    }
  }

private:
  unsigned lineOf(const TraceEvent &event) const { return task.lineOf(event.instruction->chain); }

  std::string nameOf(const TraceEvent &event) const {
    const Instruction &instruction = *event.instruction;
    if (instruction.opcode == Opcode::CheckIndex)
      return instruction.name.empty() ? "its array" : "'" + instruction.name + "'";
    return "'" + task.form.arrays[std::countr_zero(task.form[instruction.operands[0]].arrays)].name + "'";
  }

  std::string obstacleIn(const ThreadTrace &trace, Universe &universe) const {
    if (trace.isTooLong) return "its loops are too long for the prover";
    bool assumes = false;
    for (const TraceEvent &event : trace.events) {
      const Opcode opcode = event.instruction->opcode;
      if (opcode == Opcode::Unmodelled)
        return fmt::format("the prover does not model {} (line {})", event.instruction->name, lineOf(event));
      assumes |= opcode == Opcode::Assume;
    }
    if (!trace.end) return "no thread gets to its end";
    if (!assumes) return {};
    // Contradictory preconditions would prove anything.
    std::vector<Term> all = universe.facts;
    all.insert(all.end(), trace.end->begin(), trace.end->end());
    const Solution run = universe.solve(all);
    return run.exists()         ? ""
           : run.isImpossible() ? "every thread traps or fails an assertion"
                                : "it was not shown that its assertions can hold";
  }

  /// Assumes the weakest bound on some arguments that keeps an index in its tile. False if there is none.
  bool inferBound(const Doubt &doubt, Universe &universe) {
    if (!doubt.answer.exists() || universe.dependsOn({&doubt.event->subject, 1}, Source::Block)) return false;
    const std::vector<Term> involved = symbolsOf(doubt.fault);
    std::vector<size_t> candidates;
    for (size_t index = 0; index < site.arguments.size(); ++index) {
      const frontend::ArgumentField &field = site.arguments[index];
      const bool isSize = field.kind == frontend::ArgumentField::Kind::Integer && field.bytes >= 4;
      if (isSize && std::ranges::find_first_of(involved, symbolsOf(field.value)) != involved.end())
        candidates.push_back(index);
    }
    return std::ranges::any_of(candidates, [&](size_t index) { return tryBound({&index, 1}, doubt, universe); }) ||
           (candidates.size() > 1 && tryBound(candidates, doubt, universe)) ||
           std::ranges::any_of(candidates, [&](size_t index) { return tryLeast(index, doubt, universe); });
  }

  bool tryBound(std::span<const size_t> fields, const Doubt &doubt, Universe &universe) {
    const auto bounded = [&](uint64_t most) {
      Term all = truth(true);
      for (const size_t index : fields) all = all & within(site.arguments[index].value, 1, most);
      return all;
    };
    const auto suffices = [&](uint64_t most) {
      std::vector<Term> question = doubt.fault;
      question.push_back(bounded(most));
      return universe.solve(question).isImpossible();
    };
    // The bound must admit the values that the program is known to pass.
    uint64_t low = 2, high = kLargestInferredBound;
    for (const size_t index : fields)
      if (const TrialArgument &passed = task.example.arguments[index]; !passed.isMadeUp)
        low = passed.bits == 0 ? UINT64_MAX : std::max(low, passed.bits);
    if (low > high || !suffices(low)) return false;
    if (suffices(high)) low = high;
    while (high - low > 1) {
      const uint64_t middle = std::min(2 * low, (low + high) / 2);
      (suffices(middle) ? low : high) = middle;
    }
    if (!universe.solve(std::array{bounded(low)}).exists()) return false;
    premises.push_back(bounded(low));
    for (const size_t index : fields)
      proof.assumptions.push_back(fmt::format("1 <= {} <= {}", site.arguments[index].name, low));
    return true;
  }

  /// A pipeline may need enough trips to fill its stages.
  bool tryLeast(size_t field, const Doubt &doubt, Universe &universe) {
    const auto bounded = [&](uint64_t least) {
      return within(site.arguments[field].value, least, kLargestInferredBound);
    };
    const auto suffices = [&](uint64_t least) {
      std::vector<Term> question = doubt.fault;
      question.push_back(bounded(least));
      return universe.solve(question).isImpossible();
    };
    if (!task.example.arguments[field].isMadeUp || !suffices(kLargestInferredLeast)) return false;
    uint64_t least = kLargestInferredLeast;
    while (least > 2 && suffices(least / 2)) least /= 2;
    if (!universe.solve(std::array{bounded(least)}).exists()) return false;
    premises.push_back(bounded(least));
    proof.assumptions.push_back(
        fmt::format("{} <= {} <= {}", least, site.arguments[field].name, kLargestInferredBound));
    return true;
  }

  void addCounterexample(const Doubt &doubt, Universe &universe) {
    if (!doubt.answer.exists() || !site.isVisible) return;
    std::vector<Term> small = doubt.fault;
    const std::vector<Term> ofLaunch = symbolsOf(site.values());
    for (const Term &symbol : ofLaunch)
      if (!symbol.info().typical && symbol.width() >= 32 && doubt.answer.values.contains(symbol))
        small.push_back(atMost(symbol, kSmallSize));
    const Solution smaller = small.size() != doubt.fault.size() ? universe.solve(small) : Solution{};
    const Assignment &values = smaller.exists() ? smaller.values : doubt.answer.values;
    std::vector<Term> goals{hasBlock(task.site, block)};
    for (const Term &symbol : ofLaunch)
      if (const auto found = values.find(symbol); found != values.end()) goals.push_back(equal(symbol, found->second));
    Evaluator valueOf(values);
    const Dim3 blockIndex{uint32_t(valueOf(universe.blockIndex[0])), uint32_t(valueOf(universe.blockIndex[1])),
                          uint32_t(valueOf(universe.blockIndex[2]))};
    if (std::optional<TrialLaunch> trial = planReplay(task.site, task.traits, task.arch, goals, blockIndex))
      proof.counterexamples.push_back(std::move(*trial));
  }

  /// `claim` is what could not be shown.
  void addReason(const Doubt &doubt, Universe &universe, const std::string &claim) {
    std::vector<Term> subjects =
        doubt.event->instruction->opcode == Opcode::Barrier ? doubt.fault : std::vector{doubt.event->subject};
    if (doubt.other) subjects.push_back(doubt.other->subject);
    const char *cause = !doubt.answer.exists() ? ": the prover's budget ran out"
                        : universe.dependsOn(subjects, Source::Data)
                            ? ": it depends on data, or on values that the prover does not follow"
                            : "";
    proof.reasons.push_back(fmt::format("it was not shown that {}{}", claim, cause));
    addCounterexample(doubt, universe);
  }

  static bool racesOnlyOutsideDimensions(const Proving &proving) {
    ThreadTrace trace = proving.trace;
    std::vector<const TraceEvent *> checks;
    for (TraceEvent &event : trace.events) {
      if (event.instruction->opcode == Opcode::CheckIndex) {
        checks.push_back(&event);
        continue;
      }
      for (const TraceEvent *check : std::exchange(checks, {}))
        if (event.instruction->opcode == Opcode::Access && check->block == event.block &&
            check->instruction->chain == event.instruction->chain)
          event.position.guard.push_back(
              less(check->subject, constant(check->subject.width(), check->instruction->number)));
    }
    Proving within{proving.form, trace, proving.universe};
    return !checkRaces(within);
  }

  void conclude(Proving &proving, const std::optional<Doubt> &outside) {
    Universe &universe = proving.universe;
    if (outside)
      addReason(*outside, universe,
                fmt::format("the index on line {} stays inside {}", lineOf(*outside->event), nameOf(*outside->event)));
    else
      proof.provedRules.push_back(&rules::OutOfTile);
    if (const std::optional<Doubt> apart = checkBarriers(proving, Scope::Block))
      return addReason(*apart, universe,
                       fmt::format("all threads reach the barrier on line {} together", lineOf(*apart->event)));
    const std::optional<Doubt> race = checkRaces(proving);
    const bool mayNeedIndices = race && outside && outside->event->instruction->opcode == Opcode::CheckIndex;
    if (mayNeedIndices && racesOnlyOutsideDimensions(proving)) {
      proof.provedRules.push_back(&rules::MissingBarrier);
      proof.assumptions.emplace_back("each index stays inside its own dimension, and each access inside its array");
    } else if (race) {
      addReason(*race, universe,
                fmt::format("the write to {} on line {} cannot race with the access on line {}", nameOf(*race->event),
                            lineOf(*race->event), lineOf(*race->other)));
    } else {
      proof.provedRules.push_back(&rules::MissingBarrier);
      if (outside) proof.assumptions.emplace_back("each access stays inside the array that its address comes from");
    }
    proof.provedRules.push_back(&rules::DivergentBarrier);
  }

  void stateAssumptions(const Proving &proving, const DynamicNeed &need) {
    if (proof.provedRules.empty()) return;
    for (const TraceEvent &event : proving.trace.events)
      if (event.instruction->opcode == Opcode::Assume)
        proof.assumptions.push_back(fmt::format("the precondition on line {} holds", lineOf(event)));
    if (proving.trace.assumesNoOverflow) proof.assumptions.emplace_back("no loop's counter overflows");
    if (need.dependsOnArguments || (need.bytes != 0 && block != task.example.shape.block))
      proof.assumptions.emplace_back("the launch gives enough dynamic shared memory for every index");
    else if (need.bytes != 0)
      proof.assumptions.push_back(fmt::format("a block of {} has at least {} bytes of dynamic shared memory",
                                              describeExtent(block), need.bytes));
  }

  const Task &task;
  const Dim3 block;
  frontend::LaunchSite site;
  std::vector<Term> premises;
  unsigned inferredCount = 0;
  Proof proof;
};

} // namespace

Term hasBlock(const frontend::LaunchSite &site, Dim3 block) {
  return equal(site.block[0], block.x) & equal(site.block[1], block.y) & equal(site.block[2], block.z);
}

Proof proveForBlock(const Task &task, Dim3 block) { return BlockProof(task, block).run(); }

} // namespace tilecheck::analysis::prover
