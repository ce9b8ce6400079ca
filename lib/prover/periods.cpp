#include "periods.h"

#include <algorithm>
#include <numeric>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr uint32_t kMaxPeriod = 16, kMaxHead = 16, kMaxTail = 8, kMaxChoices = 8, kMaxValuesOfChoice = 16;
/// Trips in which to look for a pattern, which the solver then has to confirm.
constexpr uint32_t kSampledTrips = kMaxHead + 3 * kMaxPeriod;

Term atTrip(const TracedLoop &loop, const Term &term, const Term &trip) {
  return Substitution({{loop.trip, trip}})(term);
}

class DependenceSearch {
public:
  DependenceSearch(const ThreadTrace &trace, ProofContext &proofContext) : trace(trace), proofContext(proofContext) {}

  std::optional<Dependence> run() {
    for (const TracedLoop &loop : trace.loops) {
      const Uses uses = usesOf(loop.continues);
      if (!loop.isNested && loop.first != loop.end && uses.launch) found.loops.push_back(loop);
    }
    known.clear();
    for (TracedLoop &loop : found.loops)
      if (usesOf(loop.continues).other || usesOf(loop.continues).loops != usesOf(loop.trip).loops || !narrowEntry(loop))
        return std::nullopt;
    for (const TracedLoop &loop : trace.loops)
      if (loop.first != loop.end && !explain(loop.continues)) return std::nullopt;
    const auto explainAll = [&](std::span<const Term> terms) {
      return std::ranges::all_of(terms, [&](const Term &term) { return explain(term); });
    };
    for (const TraceEvent &event : trace.events) {
      const Opcode opcode = event.instruction->opcode;
      if (opcode == Opcode::Unmodelled || event.isBroken) return std::nullopt;
      if (opcode == Opcode::Assume || opcode == Opcode::Return) continue;
      if (!explainAll(event.position.guard) || !explainAll(event.deciders) ||
          (event.subject && !explain(event.subject)))
        return std::nullopt;
    }
    // The solver is asked only once nothing else stands in the way.
    for (const auto &[loop, term] : cycles)
      if (!confirmCycle(found.loops[loop], term)) return std::nullopt;
    for (const auto &[loop, test] : tests)
      if (!confirmTest(found.loops[loop], test)) return std::nullopt;
    return found;
  }

private:
  struct Uses {
    /// Bit i is for the trip of Dependence::loops[i].
    uint64_t loops = 0;
    bool launch = false, other = false;
  };

  /// How much had been found at some point.
  struct Mark {
    Dependence found;
    size_t cycles, tests, explained;
  };

  Uses usesOf(const Term &term) {
    if (const auto entry = known.find(term); entry != known.end()) return entry->second;
    Uses uses;
    if (term.op() == Op::Symbol) {
      const size_t loop = std::ranges::find(found.loops, term, &TracedLoop::trip) - found.loops.begin();
      uses.loops = loop < std::min<size_t>(found.loops.size(), 64) ? uint64_t{1} << loop : 0;
      uses.launch = !proofContext.isOwn(term) || proofContext.dependsOn({&term, 1}, Source::Block);
      uses.other = uses.loops == 0 && !uses.launch;
    }
    for (const Term &operand : term.operands()) {
      const Uses part = usesOf(operand);
      uses = {uses.loops | part.loops, uses.launch || part.launch, uses.other || part.other};
    }
    return known[term] = uses;
  }

  bool mentionsLaunch(const Term &term) {
    return std::ranges::any_of(symbolsOf(term), [&](const Term &one) {
      const auto derived = proofContext.derivations.find(one);
      return usesOf(one).launch || usesOf(one).loops != 0 ||
             (derived != proofContext.derivations.end() &&
              std::ranges::any_of(derived->second.operands,
                                  [&](const Term &operand) { return mentionsLaunch(operand); }));
    });
  }

  /// Leaves what the launch alone must meet for some thread to enter the loop. False if that cannot be told apart.
  bool narrowEntry(TracedLoop &loop) {
    Guard ofLaunch;
    for (const Term &conjunct : conjunctsOf(loop.entry)) {
      const Uses uses = usesOf(conjunct);
      if (!uses.other && uses.loops == 0)
        ofLaunch.push_back(conjunct);
      else if (mentionsLaunch(conjunct) && !proofContext.solve(std::array{~conjunct}).isImpossible())
        return false;
    }
    loop.entry = std::move(ofLaunch);
    return true;
  }

  /// A pointer that the host passes is a choice between null and an address, which is not.
  bool isAddressOfHost(const Term &term) const {
    return term.op() == Op::Symbol && proofContext.isOwn(term) && proofContext.dependsOn({&term, 1}, Source::Launch);
  }

  bool explainSymbol(const Term &symbol) {
    if (const auto derived = proofContext.derivations.find(symbol); derived != proofContext.derivations.end())
      return derived->second.kind != Derivation::Kind::GlobalLoad &&
             std::ranges::all_of(derived->second.operands, [&](const Term &operand) { return explain(operand); });
    if (const auto loop = std::ranges::find(trace.loops, symbol, &TracedLoop::trip); loop != trace.loops.end())
      return explain(loop->continues);
    return proofContext.dependsOn({&symbol, 1}, Source::Thread) || proofContext.dependsOn({&symbol, 1}, Source::Trip);
  }

  /// Sorts the largest parts of a term that have nothing of the thread's own. False if one is of no sort.
  bool explain(const Term &term) {
    if (term.value() || !explained.insert(term).second) return true;
    order.push_back(term);
    if (!isComparison(term)) return explainParts(term);
    const Mark before{found, cycles.size(), tests.size(), order.size()};
    if (explainParts(term)) return true;
    // Its parts may count on for ever, as the head and the tail of a queue do, and yet always compare alike.
    if (proofContext.dependsOn({&term, 1}, Source::Data) || !isSettled(term)) return false;
    found = before.found;
    cycles.resize(before.cycles);
    tests.resize(before.tests);
    for (; order.size() > before.explained; order.pop_back()) explained.erase(order.back());
    return true;
  }

  bool explainParts(const Term &term) {
    const Uses uses = usesOf(term);
    if (term.op() == Op::Equal && term[1].is(0)) {
      if (isAddressOfHost(term[0])) return true;
      if (term[0].op() == Op::Select && isAddressOfHost(term[0][1]) && term[0][2].is(0)) return explain(term[0][0]);
    }
    if (uses.other && term.op() == Op::Symbol) return explainSymbol(term);
    if (!uses.other && uses.loops == 0) {
      found.choices.push_back(term);
      return found.choices.size() <= kMaxChoices && proofContext.ranges(term).span() < kMaxValuesOfChoice;
    }
    if (!uses.other && std::has_single_bit(uses.loops)) {
      const size_t loop = std::countr_zero(uses.loops);
      if (!uses.launch) return cycles.emplace_back(loop, term), sampleCycle(found.loops[loop], term);
      if (isComparison(term)) return tests.emplace_back(loop, term), true;
    }
    // A guard against a ragged last block, where the host has ruled that out.
    if (uses.launch && isComparison(term) && !proofContext.dependsOn({&term, 1}, Source::Data) && isSettled(term))
      return true;
    return std::ranges::all_of(term.operands(), [&](const Term &operand) { return explain(operand); });
  }

  static bool isComparison(const Term &term) {
    return (term.op() == Op::Equal || term.op() == Op::ULess || term.op() == Op::SLess) && term[0].width() != 1;
  }

  bool isSettled(const Term &truth) {
    return proofContext.solve({&truth, 1}).isImpossible() || proofContext.solve(std::array{~truth}).isImpossible();
  }

  bool sampleCycle(const TracedLoop &loop, const Term &term) {
    std::vector<uint64_t> values(kSampledTrips);
    for (uint32_t trip = 0; trip < kSampledTrips; ++trip) values[trip] = Evaluator({{loop.trip, trip}})(term);
    for (uint32_t period = 1; period <= kMaxPeriod; ++period) {
      uint32_t head = kSampledTrips - period;
      while (head > 0 && values[head - 1] == values[head - 1 + period]) --head;
      if (head > kMaxHead) continue;
      shapes[term] = {period, head};
      found.period = std::lcm(found.period, period);
      found.head = std::max(found.head, head);
      return found.period <= kMaxPeriod;
    }
    return false;
  }

  bool confirmCycle(const TracedLoop &loop, const Term &term) {
    const auto [period, head] = shapes[term];
    const Term differs = ~equal(term, atTrip(loop, term, loop.trip + -uint64_t{period}));
    if (differs.is(0)) return true;
    std::vector<Term> question{differs, atMost(constant(32, head + period), loop.trip)};
    if (proofContext.solve(question).isImpossible()) return true;
    question.push_back(atTrip(loop, loop.continues, loop.trip + UINT64_MAX));
    return proofContext.solve(question).isImpossible();
  }

  /// Whether the test says no more than how near the loop's end is.
  bool confirmTest(const TracedLoop &loop, const Term &test) {
    if (loop.continues == test || loop.continues == ~test) return true;
    const Term count = proofContext.counter(Scope::Always, Source::Trip, INT32_MAX), left = count - loop.trip;
    std::vector<Term> question = endsAfter(loop, count);
    question.insert(question.end(), {allOf(loop.entry), atMost(loop.trip, count)});
    const auto isFixedWhere = [&](const Term &where) {
      return std::ranges::any_of(std::array{test, ~test}, [&](const Term &outcome) {
        std::vector<Term> whole = question;
        whole.insert(whole.end(), {where, outcome});
        return proofContext.solve(whole).isImpossible();
      });
    };
    for (uint32_t tail = 0; tail <= kMaxTail; ++tail) {
      if (isFixedWhere(atMost(constant(32, tail), left))) return found.tail = std::max(found.tail, tail), true;
      if (isFixedWhere(equal(left, tail))) continue;
      // It tells a ragged end from an even one, which the cases must then tell apart too.
      found.endTests.push_back({loop.trip, test, tail});
    }
    return false;
  }

  const ThreadTrace &trace;
  ProofContext &proofContext;
  Dependence found;
  TermMap<Uses> known;
  TermSet explained;
  /// The same terms, as they came.
  std::vector<Term> order;
  /// With the indices of their loops: the terms of a trip alone, and the comparisons of a trip with the launch.
  std::vector<std::pair<size_t, Term>> cycles, tests;
  /// The period and the head of each of `cycles`.
  TermMap<std::pair<uint32_t, uint32_t>> shapes;
};

} // namespace

std::vector<Term> endsAfter(const TracedLoop &loop, const Term &count) {
  std::vector<Term> truths{~atTrip(loop, loop.continues, count),
                           equal(count, 0) | atTrip(loop, loop.continues, count + UINT64_MAX)};
  for (const Term &fact : loop.facts) truths.push_back(atTrip(loop, fact, count));
  // A loop that is not entered need not be one that would end.
  const Term isEntered = allOf(loop.entry);
  return isEntered.is(1) ? truths : std::vector{select(isEntered, allOf(truths), equal(count, 0))};
}

std::optional<Dependence> findDependence(const ThreadTrace &trace, ProofContext &proofContext) {
  return DependenceSearch(trace, proofContext).run();
}

} // namespace tilecheck::analysis::prover
