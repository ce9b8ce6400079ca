// A few launches that between them do all that any launch does to shared memory.
//
// Two launches act alike if they make the same choices and their loops make as many trips. Where the trips repeat with
// some period, a long run is a shorter one with whole periods put in, once that is long enough for the threads to have
// settled into step. It has no pair of accesses that is ordered worse than one in the shorter run: of those that one
// thread makes to an address once a period, the first after another thread's access decides for all the later ones.
#include "cases.h"

#include "periods.h"
#include "relays.h"

#include <fmt/format.h>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxCases = 96;
constexpr uint64_t kLargestPlainSize = 1 << 16, kRoundSize = 8, kEffortPerStep = 3;

/// How many trips one thread can be ahead of another for what it has waited for outside the loops. Nothing if that is
/// not known.
std::optional<uint32_t> leadOf(const ThreadTrace &trace, const Dependence &dependence) {
  uint32_t lead = 0;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const auto holdsIt = [&](const TracedLoop &loop) { return loop.first <= index && index < loop.end; };
    if (!trace.events[index].instruction->waits || std::ranges::any_of(dependence.loops, holdsIt)) continue;
    if (std::ranges::any_of(trace.loops, holdsIt)) return std::nullopt;
    ++lead;
  }
  return lead;
}

class CaseSearch {
public:
  CaseSearch(const Task &task, ProofContext &proofContext, Dependence found, uint32_t lead)
      : proofContext(proofContext), dependence(std::move(found)), key(dependence.choices) {
    ofLaunch = task.site.values();
    ofLaunch.insert(ofLaunch.end(), task.premises.begin(), task.premises.end());
    ofLaunch = symbolsOf(ofLaunch);
    // Named, so that each answer has values for their symbols.
    for (const Term &choice : dependence.choices)
      open.push_back(equal(choice, proofContext.unknown(choice.width(), Scope::Always)));
    for (const TracedLoop &loop : dependence.loops) {
      const Term &count = counts.emplace_back(proofContext.counter(Scope::Always, Source::Trip, INT32_MAX));
      std::ranges::copy(endsAfter(loop, count), std::back_inserter(open));
      if (counts.size() > 1) key.push_back(count - counts.front());
      for (const Dependence::EndTest &end : dependence.endTests)
        if (end.trip == loop.trip)
          key.push_back(atMost(constant(32, end.left), count) &
                        Substitution({{loop.trip, count + -uint64_t{end.left}}})(end.test));
    }
    if (counts.empty()) return;
    const uint32_t settled = dependence.head + dependence.tail + 2 * dependence.period + lead;
    const Term &count = counts.front();
    Term isSettled = truth(true);
    for (const Term &each : counts) isSettled = isSettled & atMost(constant(32, settled), each);
    key.push_back(isSettled);
    key.push_back(select(isSettled, apply(Op::URem, count, constant(32, dependence.period)), count));
    longest = settled + dependence.period - 1;
  }

  std::optional<std::vector<Counterexample>> run() {
    std::vector<Term> wishes, round;
    for (const Term &size : symbolsOf(open))
      if (!proofContext.isOwn(size) && size.width() >= 32 && !size.info().typical) {
        wishes.push_back(within(size, 1, kLargestPlainSize));
        // A trial stops at a vector in global memory that an odd pitch has misaligned.
        round.push_back(equal(size & constant(size.width(), kRoundSize - 1), 0));
      }
    // The host may allow only multiples of some count, so the shortest run of a kind may be a longer one.
    for (const uint32_t more : {0, 4, 32}) {
      Term isShort = truth(counts.empty());
      for (const Term &count : counts) isShort = isShort | atMost(count, longest + more);
      if (!collect({isShort, allOf(wishes), allOf(round)}, false) || !collect({isShort, allOf(wishes)}, false) ||
          !collect({isShort}, true))
        break;
      if (proofContext.solve(open).isImpossible()) return std::move(cases);
    }
    return std::nullopt;
  }

private:
  /// The solver may have taken a later trip that ends the loop for the first.
  bool hasCountsOf(const Assignment &values) const {
    for (size_t index = 0; index < counts.size(); ++index) {
      Assignment atTrip = values;
      const uint64_t count = Evaluator(values)(counts[index]);
      if (count > 4 * kMaxCases) return false;
      for (uint64_t &trip = atTrip[dependence.loops[index].trip] = 0; trip < count; ++trip)
        if (Evaluator(atTrip)(dependence.loops[index].continues) == 0) return false;
    }
    return true;
  }

  bool collect(const std::vector<Term> &wishes, bool isOdd) {
    while (cases.size() <= kMaxCases) {
      std::vector<Term> question = wishes;
      question.insert(question.end(), open.begin(), open.end());
      const Solution found = proofContext.solve(question);
      if (!found.exists()) return found.isImpossible();
      if (!hasCountsOf(found.values)) return false;
      Evaluator valueOf(found.values);
      Term isSame = truth(true);
      for (const Term &part : key) isSame = isSame & equal(part, valueOf(part));
      open.push_back(~isSame);
      const auto &index = proofContext.blockIndex;
      Counterexample &launch = cases.emplace_back(Counterexample{
          .blockIndex = {uint32_t(valueOf(index[0])), uint32_t(valueOf(index[1])), uint32_t(valueOf(index[2]))},
          .isOdd = isOdd});
      for (const Term &one : ofLaunch)
        if (found.values.contains(one)) launch.values[one] = valueOf(one);
    }
    return false;
  }

  ProofContext &proofContext;
  const Dependence dependence;
  std::vector<Term> ofLaunch;
  /// Two launches are one case if they agree in each of `key`.
  std::vector<Term> key, counts;
  /// What a launch meets that is of no case so far.
  std::vector<Term> open;
  uint32_t longest = 0;
  std::vector<Counterexample> cases;
};

} // namespace

std::optional<Cases> findCases(const Task &task) {
  frontend::LaunchSite site = task.site;
  if (!symbolsOf(site.cluster).empty()) return std::nullopt;
  Cases cases{.proof = {provableRules()}};
  std::vector<Term> premises = task.premises;
  const Dim3 block = task.hints.example.shape.block;
  const uint32_t lengths[] = {block.x, block.y, block.z};
  for (size_t axis = 0; axis < 3; ++axis) {
    const Term holds = equal(site.block[axis], lengths[axis]);
    if (!holds.is(1) && !task.solver->solve(relatedTo({&holds, 1}, task.premises), ~holds).isImpossible())
      cases.proof.conditions.push_back(
          {Condition::Kind::Launch, fmt::format("blockDim.{} == {}", "xyz"[axis], lengths[axis]), holds});
    premises.push_back(holds);
    site.block[axis] = constant(32, lengths[axis]);
  }
  premises = conjunctsOf(premises);
  site.forEachValue([settle = knowing(premises)](Term &value) mutable { value = settle(value); });
  if (task.traits.usesDynamicShared && !site.dynamicBytes.value()) return std::nullopt;

  ProofContext proofContext(site, premises, *task.solver);
  const ThreadTrace trace = traceThread(task.form, proofContext, Together::Nobody);
  task.solver->spend(trace.steps * kEffortPerStep);
  std::optional<Dependence> dependence =
      trace.isTooLong || !trace.end ? std::nullopt : findDependence(trace, proofContext);
  if (!dependence || !areRelaysSealed(trace, proofContext)) return std::nullopt;
  // A case is one block, but the blocks of a cluster meet, and may be of different cases.
  std::vector<Term> decisive = dependence->choices;
  for (const TracedLoop &loop : dependence->loops) decisive.insert(decisive.end(), {loop.continues, allOf(loop.entry)});
  for (const Dependence::EndTest &end : dependence->endTests) decisive.push_back(end.test);
  if (task.hints.example.shape.cluster.volume() != 1 && proofContext.dependsOn(decisive, Source::Block))
    return std::nullopt;
  const std::optional<uint32_t> lead = dependence->loops.empty() ? 0 : leadOf(trace, *dependence);
  cases.repeats = !dependence->loops.empty();
  std::optional<std::vector<Counterexample>> launches =
      lead ? CaseSearch(task, proofContext, std::move(*dependence), *lead).run() : std::nullopt;
  if (!launches || launches->empty()) return std::nullopt;
  cases.launches = std::move(*launches);
  cases.proof.usesPreconditions = std::ranges::any_of(
      trace.events, [](const TraceEvent &event) { return event.instruction->opcode == Opcode::Assume; });
  return cases;
}

} // namespace tilecheck::analysis::prover
