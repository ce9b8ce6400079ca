#include "value_search.h"

#include "tilecheck/symbolic/build.h"

#include <algorithm>

namespace tilecheck::analysis {

using namespace symbolic;

namespace {

constexpr size_t kMaxRepairAttempts = 200;
/// What evaluating one costs, in the solver's units.
constexpr uint64_t kEffortPerCondition = 5;

/// The values at which a truth value is likely to change.
std::vector<uint64_t> candidatesFor(const Term &truth) {
  std::vector<uint64_t> candidates;
  forEachSubterm({&truth, 1}, [&](const Term &part) {
    if (const auto bits = part.value()) candidates.insert(candidates.end(), {*bits, *bits + 1, *bits - 1});
  });
  candidates.insert(candidates.end(), {1, 64, 1024, 4096, 1 << 20});
  return candidates;
}

} // namespace

bool ValueSearch::repair(const Term &truth, std::span<const Term> related) {
  const std::vector<uint64_t> candidates = candidatesFor(truth);
  size_t attempts = 0;
  const auto adopts = [&](std::span<const Term> symbols, uint64_t value) {
    solver->spend(current.size() + kEffortPerCondition * (related.size() + 1));
    Assignment changed = current;
    for (const Term &symbol : symbols) changed[symbol] = value & maskOf(symbol.width());
    Evaluator valueOf(changed);
    if (valueOf(truth) == 0 || !std::ranges::all_of(related, std::ref(valueOf))) return false;
    current = std::move(changed);
    return true;
  };
  std::vector<Term> symbols = symbolsOf(truth);
  for (const Term &symbol : symbols)
    for (const uint64_t candidate : candidates)
      if (++attempts <= kMaxRepairAttempts && adopts({&symbol, 1}, candidate)) return true;

  // Sizes that divide one another, or are checked to be equal, must change together.
  symbols.insert(symbols.end(), related.begin(), related.end());
  symbols = symbolsOf(symbols);
  std::erase_if(symbols, [&](const Term &symbol) {
    return symbol.width() < 32 || symbol.info().typical || (current.contains(symbol) && current[symbol] != 0);
  });
  return adopts(symbols, 256) || adopts(symbols, 1024) || adopts(symbols, 1);
}

Solution::Answer ValueSearch::require(const Term &truth, bool asksSolver) {
  const Term wanted = Substitution(settled)(truth);
  if (wanted.value()) return wanted.is(1) ? Solution::Answer::Satisfiable : Solution::Answer::Unsatisfiable;
  const bool settles = wanted.op() == Op::Equal && wanted[0].op() == Op::Symbol && wanted[1].value();
  std::vector<Term> rest = requirements;
  if (settles) {
    std::ranges::transform(rest, rest.begin(), Substitution({{wanted[0], wanted[1]}}));
    if (std::ranges::any_of(rest, [](const Term &one) { return one.is(0); })) return Solution::Answer::Unsatisfiable;
    std::erase_if(rest, [](const Term &one) { return one.is(1); });
  } else {
    rest.push_back(wanted);
  }

  if (valueOf(wanted) == 0) {
    const std::vector<Term> related = relatedTo({&wanted, 1}, requirements);
    if (!repair(wanted, related)) {
      const Solution solution = asksSolver ? solver->solve(related, wanted) : Solution();
      if (!solution.exists()) return solution.answer;
      for (const auto &[symbol, value] : solution.values) current[symbol] = value;
    }
  }
  if (settles) settled[wanted[0]] = wanted[1];
  requirements = std::move(rest);
  return Solution::Answer::Satisfiable;
}

bool ValueSearch::wishOneOf(const Term &term, std::span<const uint64_t> candidates) {
  return std::ranges::any_of(candidates,
                             [&](uint64_t value) { return value <= maskOf(term.width()) && wish(equal(term, value)); });
}

} // namespace tilecheck::analysis
