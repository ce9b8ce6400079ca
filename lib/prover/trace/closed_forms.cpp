#include "closed_forms.h"

#include <algorithm>
#include <bit>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxCycle = 16;
/// Most wrong guesses show on one of these, without the solver.
constexpr uint64_t kSampledTrips[] = {2, 3, 100, 100'000};
constexpr uint32_t kMaxCountedTrips = 1 << 24, kMaxSteppedTrips = 64;

bool mentions(const Term &term, const Term &symbol) { return std::ranges::count(symbolsOf(term), symbol) != 0; }

/// What `next` adds to `variable`; empty if it is no such sum.
Term incrementOf(const Term &next, const Term &variable, TermMap<Term> &known) {
  if (next == variable) return constant(next.width(), 0);
  if (const auto found = known.find(next); found != known.end()) return found->second;
  Term increment;
  if (next.op() == Op::Select) {
    const Term ifTrue = incrementOf(next[1], variable, known), ifFalse = incrementOf(next[2], variable, known);
    if (ifTrue && ifFalse) increment = select(next[0], ifTrue, ifFalse);
  } else if (next.op() == Op::Add) {
    const size_t side = mentions(next[0], variable) ? 0 : 1;
    if (const Term rest = incrementOf(next[side], variable, known)) increment = rest + next[1 - side];
  }
  return known[next] = increment;
}

} // namespace

ClosedForms::ClosedForms(const Transition &loop, const std::vector<bool> &isWanted, ProofContext &proofContext)
    : loop(loop), proofContext(proofContext) {
  for (size_t variable = 0; variable < loop.variables.size(); ++variable) {
    forms.push_back(isWanted[variable] ? formOf(variable) : Form{});
    isComplete &= !isWanted[variable] || has(variable);
  }
  findLateSums(isWanted);
  for (size_t variable = 0; variable < forms.size(); ++variable)
    if (isWanted[variable] && !has(variable)) forms[variable] = steadySumOf(variable);
}

// Variables may follow one another, as the head and the tail of a queue do. Each is guessed to go on as on its second
// trip, and the guesses that remain are shown together, by induction.
void ClosedForms::findLateSums(const std::vector<bool> &isWanted) {
  std::vector<size_t> guessed;
  const auto isInvariant = [&](const Term &term) { return proofContext.isOlderThan(term, loop.invariantCount); };
  for (size_t variable = 0; variable < loop.firstClock; ++variable)
    if (isWanted[variable] && !has(variable) && loop.first[variable].width() > 1) guessed.push_back(variable);
  if (guessed.empty()) return;
  const auto advance = [&](const std::vector<Term> &state) {
    TermMap<Term> values;
    for (size_t variable = 0; variable < state.size(); ++variable) values[loop.variables[variable]] = state[variable];
    std::vector<Term> next = loop.next;
    std::ranges::transform(next, next.begin(), Substitution(std::move(values)));
    return next;
  };
  const std::vector<Term> second = advance(loop.first), third = advance(second);
  std::erase_if(guessed,
                [&](size_t variable) { return !isInvariant(second[variable]) || !isInvariant(third[variable]); });
  if (guessed.empty()) return;
  for (const size_t variable : guessed)
    forms[variable] = {.kind = Kind::LateSum, .step = third[variable] - second[variable], .second = second[variable]};

  const Term trip = proofContext.counter(Scope::Block, Source::Trip, INT32_MAX);
  const auto fails = [&](size_t variable) {
    const Term differs = ~equal(after(trip, loop.next[variable]), at(variable, trip + 1));
    const auto showsAt = [&](uint64_t sample) { return Evaluator({{trip, sample}})(differs) != 0; };
    if (std::ranges::none_of(kSampledTrips, showsAt) && proofContext.solve({&differs, 1}).isImpossible()) return false;
    forms[variable] = {};
    return true;
  };
  while (std::erase_if(guessed, fails) != 0) {
  }
}

bool ClosedForms::followsFromTrip(const Term &term) const {
  return std::ranges::all_of(symbolsOf(term), [&](const Term &used) {
    const size_t variable = std::ranges::find(loop.variables, used) - loop.variables.begin();
    return variable == forms.size() ? proofContext.isOlderThan(used, loop.invariantCount)
                                    : has(variable) && forms[variable].kind != Kind::SteadySum;
  });
}

Term ClosedForms::after(const Term &trip, const Term &term) const {
  TermMap<Term> values;
  for (size_t variable = 0; variable < forms.size(); ++variable)
    if (has(variable) && forms[variable].kind != Kind::SteadySum) values[loop.variables[variable]] = at(variable, trip);
  return Substitution(std::move(values))(term);
}

ClosedForms::Form ClosedForms::steadySumOf(size_t variable) const {
  TermMap<Term> known;
  const Term increment = incrementOf(loop.next[variable], loop.variables[variable], known);
  if (!increment || increment.width() == 1 || !followsFromTrip(increment)) return {};
  const Term trip = proofContext.counter(Scope::Block, Source::Trip, INT32_MAX), added = after(trip, increment);
  std::vector<Term> isBetween{~equal(trip, 0)};
  for (const Term &conjunct : conjunctsOf({&loop.continues, 1}))
    if (followsFromTrip(conjunct))
      isBetween.insert(isBetween.end(), {after(trip, conjunct), after(trip + 1, conjunct)});
  const Solution example = proofContext.solve(isBetween);
  const Term step = constant(added.width(), Evaluator(example.values)(added));
  isBetween.push_back(~equal(added, step));
  if (!proofContext.solve(isBetween).isImpossible()) return {};
  return {.kind = Kind::SteadySum, .step = step, .increment = increment};
}

Term ClosedForms::stepOf(const Term &next, const Term &variable) const {
  if (next == variable) return constant(next.width(), 0);
  if (next.op() != Op::Add && next.op() != Op::Sub) return {};
  const bool addsRight = proofContext.isOlderThan(next[1], loop.invariantCount);
  if (!addsRight && (next.op() == Op::Sub || !proofContext.isOlderThan(next[0], loop.invariantCount))) return {};
  const Term rest = stepOf(next[addsRight ? 0 : 1], variable);
  return rest ? apply(next.op(), rest, next[addsRight ? 1 : 0]) : Term();
}

std::vector<Term> ClosedForms::cycleOf(size_t variable) const {
  std::vector<size_t> group{variable};
  for (size_t member = 0; member < group.size(); ++member) {
    for (const Term &used : symbolsOf(loop.next[group[member]])) {
      const size_t other = std::ranges::find(loop.variables, used) - loop.variables.begin();
      if (other == loop.variables.size() && !proofContext.isOlderThan(used, loop.invariantCount)) return {};
      if (other != loop.variables.size() && std::ranges::find(group, other) == group.end()) group.push_back(other);
    }
  }
  std::vector<Term> cycle, state = loop.first;
  while (cycle.size() < kMaxCycle) {
    cycle.push_back(state[variable]);
    TermMap<Term> values;
    for (const size_t member : group) values[loop.variables[member]] = state[member];
    Substitution advance(std::move(values));
    for (const size_t member : group) state[member] = advance(loop.next[member]);
    if (state == loop.first) return cycle;
  }
  return {};
}

ClosedForms::Form ClosedForms::formOf(size_t variable) const {
  const Term &next = loop.next[variable], &self = loop.variables[variable];
  if (Term step = stepOf(next, self); step && self.width() > 1) return {Kind::Sum, std::move(step)};
  if (next.operands().size() == 2 && next[0] == self && next[1].value() && self.width() >= 16) {
    const uint64_t amount = *next[1].value();
    const Term exponent = constant(32, std::countr_zero(amount));
    if ((next.op() == Op::LShr || next.op() == Op::AShr) && amount < self.width())
      return {Kind::Shift, constant(32, amount), next.op()};
    if (std::has_single_bit(amount) && toSigned(amount, self.width()) > 0 &&
        (next.op() == Op::Mul || next.op() == Op::UDiv || next.op() == Op::SDiv))
      return {Kind::Shift, exponent, next.op() == Op::Mul ? Op::Shl : next.op() == Op::UDiv ? Op::LShr : Op::SDiv};
  }
  std::vector<Term> cycle = cycleOf(variable);
  return {.kind = cycle.empty() ? Kind::None : Kind::Cycle, .cycle = std::move(cycle)};
}

Term ClosedForms::at(size_t variable, const Term &trip) const {
  const Form &form = forms[variable];
  const Term &first = loop.first[variable];
  const unsigned width = first.width();
  if (form.kind == Kind::Sum) return first + resize(trip, width) * form.step;
  if (form.kind == Kind::LateSum)
    return select(equal(trip, 0), first, form.second + resize(trip + UINT64_MAX, width) * form.step);
  if (form.kind == Kind::SteadySum) {
    const Term ofFirst = after(constant(32, 0), form.increment), ofLast = after(trip + UINT64_MAX, form.increment);
    return first + select(equal(trip, 0), constant(width, 0),
                          ofFirst + select(equal(trip, 1), constant(width, 0),
                                           resize(trip + -uint64_t{2}, width) * form.step + ofLast));
  }
  if (form.kind == Kind::Cycle) {
    Term value = form.cycle.back();
    const Term position = apply(Op::URem, trip, constant(32, form.cycle.size()));
    for (size_t index = form.cycle.size() - 1; index-- > 0;)
      value = select(equal(position, index), form.cycle[index], value);
    return value;
  }
  const Term widest = constant(32, width);
  const Term amount = resize(proofContext.ranges.settle(select(less(trip, widest), trip, widest)) * form.step, width);
  if (form.op != Op::SDiv) return apply(form.op, first, amount);
  const Term zero = constant(width, 0);
  return select(proofContext.ranges.settle(less(first, zero, true)), zero - apply(Op::LShr, zero - first, amount),
                apply(Op::LShr, first, amount));
}

bool ClosedForms::endsAt(uint32_t trip) const {
  return proofContext.ranges.settle(after(constant(32, trip), loop.continues)).is(0);
}

bool ClosedForms::runsUntil(uint32_t trip) const {
  return trip == 0 ||
         proofContext.ranges.settle(after(proofContext.counter(Scope::Block, Source::Trip, trip - 1), loop.staysInside))
             .is(1);
}

std::optional<uint32_t> ClosedForms::lastTripByStepping() const {
  std::vector<Term> state = loop.first;
  for (uint32_t trip = 0; trip <= kMaxSteppedTrips; ++trip) {
    TermMap<Term> values;
    for (size_t variable = 0; variable < state.size(); ++variable) values[loop.variables[variable]] = state[variable];
    Substitution advance(std::move(values));
    if (proofContext.ranges.settle(advance(loop.continues)).is(0)) return trip;
    // The symbols of one trip's loads would stand for those of the next, so only constants are carried on.
    for (size_t variable = 0; variable < state.size(); ++variable) {
      const Term next = advance(loop.next[variable]);
      state[variable] = next.value() ? next : proofContext.unknown(next.width(), Scope::Thread);
    }
    if (std::ranges::none_of(state, [](const Term &value) { return value.value().has_value(); })) break;
  }
  return std::nullopt;
}

std::optional<uint32_t> ClosedForms::lastTrip() const {
  // A test for equality ends the loop at one trip only, and a shift comes round to 0, so the first few are all tried.
  for (uint32_t trip = 0; trip <= kMaxSteppedTrips; ++trip)
    if (endsAt(trip)) return trip;
  uint32_t low = kMaxSteppedTrips, high = 2 * low;
  for (; high <= kMaxCountedTrips && !endsAt(high); high *= 2) low = high;
  if (high > kMaxCountedTrips) return isComplete ? std::nullopt : lastTripByStepping();
  while (high - low > 1) (endsAt((low + high) / 2) ? high : low) = (low + high) / 2;
  return high;
}

std::vector<Term> ClosedForms::withoutOverflow(const Term &trip) const {
  std::vector<Term> facts;
  for (const Term &conjunct : conjunctsOf({&loop.continues, 1})) {
    const bool isNegated = conjunct.op() == Op::Xor;
    const Term &test = isNegated ? conjunct[0] : conjunct;
    if ((isNegated && !conjunct[1].is(1)) || (test.op() != Op::ULess && test.op() != Op::SLess)) continue;
    for (size_t variable = 0; variable < forms.size(); ++variable) {
      const Term &self = loop.variables[variable], &step = forms[variable].step;
      const auto isCounter = [&](const Term &side) {
        return side == self || (side.op() != Op::Truncate && side.operands().size() == 1 && side[0] == self);
      };
      const bool rises = isCounter(test[isNegated ? 1 : 0]);
      const Term &counter = test[rises == isNegated ? 1 : 0];
      if (!isSum(variable) || self.width() < 32 || !isCounter(counter)) continue;
      const bool isSigned = counter == self ? test.op() == Op::SLess : counter.op() == Op::SignExtend;
      // Counting down through zero is a common way for an unsigned loop to go wrong.
      if (!rises && !isSigned) continue;
      const Term zero = constant(self.width(), 0), stride = rises ? step : zero - step, value = at(variable, trip);
      Term holds =
          rises ? atMost(loop.first[variable], value, isSigned) : atMost(value, loop.first[variable], isSigned);
      if (const uint64_t size = stride.value().value_or(0); size != 0)
        holds = holds & atMost(trip, std::min<uint64_t>(UINT32_MAX, maskOf(self.width()) / size));
      facts.push_back(~less(zero, stride, true) | holds);
    }
  }
  return conjunctsOf(facts);
}

} // namespace tilecheck::analysis::prover
