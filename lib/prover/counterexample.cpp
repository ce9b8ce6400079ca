#include "counterexample.h"

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

/// Sizes up to these are quick to replay.
constexpr uint64_t kSmallSize = 512, kMiddleSize = 8192, kLargeSize = 1 << 20;

} // namespace

std::optional<Counterexample> findCounterexample(const Task &task, std::span<const Term> premises,
                                                 const OpenObligation &unproved, ProofContext &proofContext) {
  if (!unproved.answer.exists() || unproved.fault.empty()) return std::nullopt;
  std::vector<Term> whole = unproved.fault, sizes, idle;
  whole.insert(whole.end(), premises.begin(), premises.end());
  std::vector<Term> involved = unproved.fault;
  involved.insert(involved.end(), task.site.block.begin(), task.site.block.end());
  std::vector<Term> plain;
  for (size_t axis = 0; axis < 3; ++axis) {
    const Term &index = proofContext.blockIndex[axis];
    if (std::ranges::count(symbolsOf(unproved.fault), index) == 0) {
      whole.push_back(equal(index, 0));
      continue;
    }
    involved.push_back(task.site.grid[axis]);
    plain.push_back(atMost(index, 1));
  }
  involved = symbolsOf(involved);
  Evaluator exampleOf(task.hints.example.values);
  for (const Term &symbol : symbolsOf(task.site.values())) {
    if (std::ranges::count(involved, symbol) == 0 || (symbol.info().typical && symbol.info().origin != Origin::Input))
      idle.push_back(equal(symbol, exampleOf(symbol)));
    else if (symbol.width() >= 16)
      sizes.push_back(symbol);
  }
  const auto solveWithin = [&](uint64_t most, bool keepsIdle) {
    std::vector<Term> small = whole;
    if (keepsIdle) small.insert(small.end(), idle.begin(), idle.end());
    for (const Term &size : sizes) small.push_back(within(size, 1, std::min(most, maskOf(size.width() - 1))));
    return proofContext.solve(small);
  };
  for (const Term &size : sizes) plain.push_back(equal(size & (size + UINT64_MAX), 0));
  whole.insert(whole.end(), plain.begin(), plain.end());
  Solution found = solveWithin(kSmallSize / 2, true);
  whole.resize(whole.size() - plain.size());
  if (found.isImpossible() && !plain.empty()) found = solveWithin(kSmallSize, true);
  for (const uint64_t most : {kMiddleSize, kLargeSize})
    if (found.isImpossible() && !sizes.empty()) found = solveWithin(most, true);
  if (found.isImpossible() && !idle.empty()) found = solveWithin(kLargeSize, false);
  const bool isOdd = found.isImpossible() && task.site.isVisible;
  if (isOdd) found = proofContext.solve(whole);
  if (!found.exists()) return std::nullopt;

  Evaluator valueOf(found.values);
  Counterexample example{.blockIndex = {uint32_t(valueOf(proofContext.blockIndex[0])),
                                        uint32_t(valueOf(proofContext.blockIndex[1])),
                                        uint32_t(valueOf(proofContext.blockIndex[2]))},
                         .isOdd = isOdd};
  std::vector<Term> ofLaunch = task.site.values();
  ofLaunch.insert(ofLaunch.end(), task.premises.begin(), task.premises.end());
  for (const Term &symbol : symbolsOf(ofLaunch))
    if (found.values.contains(symbol)) example.values[symbol] = valueOf(symbol);
  return example;
}

} // namespace tilecheck::analysis::prover
