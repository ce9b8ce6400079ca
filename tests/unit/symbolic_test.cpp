#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/solver.h"

#include <doctest/doctest.h>

#include <random>

using namespace tilecheck::symbolic;

namespace {

/// A random term of two symbols, together with its value worked out without any simplification.
class RandomTerms {
public:
  static constexpr unsigned kWidth = 8;
  const Term x = symbol(kWidth, {"x"}), y = symbol(kWidth, {"y"});
  Assignment values;

  std::pair<Term, uint64_t> next() {
    values = {{x, number()}, {y, number()}};
    return make(4);
  }

private:
  uint64_t number() {
    constexpr uint64_t kEdges[] = {0, 1, 2, 4, 7, 8, 127, 128, 255};
    return random() % 2 == 0 ? kEdges[random() % std::size(kEdges)] : random() % 256;
  }

  std::pair<Term, uint64_t> make(unsigned depth) {
    if (depth == 0 || random() % 5 == 0) {
      const Term leaf = random() % 2 == 0 ? constant(kWidth, number()) : random() % 2 == 0 ? x : y;
      return {leaf, leaf.value() ? *leaf.value() : values[leaf]};
    }
    const auto op = Op(unsigned(Op::Add) + random() % (unsigned(Op::SLess) - unsigned(Op::Add) + 1));
    const auto [left, leftValue] = make(depth - 1);
    const auto [right, rightValue] = make(depth - 1);
    const Term result = apply(op, left, right);
    const uint64_t value = fold(op, kWidth, leftValue, rightValue);
    if (result.width() == kWidth) return {result, value};
    if (random() % 2 == 0) return {resize(~result, kWidth, true), value != 0 ? 0 : 255};
    const auto [other, otherValue] = make(depth - 1);
    return {select(result, other, right), value != 0 ? otherValue : rightValue};
  }

  std::mt19937 random{std::mt19937::default_seed}; // NOLINT(bugprone-random-generator-seed): the test must repeat
};

} // namespace

TEST_CASE("simplifying keeps a term's value") {
  RandomTerms terms;
  for (int round = 0; round < 20000; ++round) {
    const auto [term, value] = terms.next();
    REQUIRE_MESSAGE(Evaluator(terms.values)(term) == value, describe(term));
  }
}

TEST_CASE("Z3 gives a term the same value as evaluating it does") {
  RandomTerms terms;
  Solver solver(1'000'000, UINT64_MAX);
  for (int round = 0; round < 300; ++round) {
    const auto [term, value] = terms.next();
    const Term point[] = {equal(terms.x, terms.values[terms.x]), equal(terms.y, terms.values[terms.y])};
    REQUIRE_MESSAGE(solver.solve(point, ~equal(term, value)).isImpossible(), describe(term));
  }
}

TEST_CASE("counts are compared as integers, which refute nothing that can hold") {
  Solver solver(100'000, UINT64_MAX);
  const Term trip = symbol(32, {"trip"}), other = symbol(32, {"other"});
  const auto count = [](const Term &trips, uint64_t step) { return resize(trips, 64) * step; };
  const Term crosses[] = {less(count(trip, 1'234'567), count(other, 1'234'567)),
                          less(count(other, 7'654'321), count(trip, 7'654'321))};
  REQUIRE(solver.solve(crosses).isImpossible());

  // From here on, the solver tries integers first.
  RandomTerms terms;
  for (int round = 0; round < 1000; ++round) {
    const Term narrow = terms.next().first;
    const Term term = resize(resize(narrow, 12, round % 2 == 0) * round, round % 3 == 0 ? 5 : 16, round % 5 == 0);
    const Term point[] = {equal(terms.x, terms.values[terms.x]), atMost(terms.y, terms.values[terms.y])};
    REQUIRE_MESSAGE(!solver.solve(point, equal(term, Evaluator(terms.values)(term))).isImpossible(), describe(narrow));
  }
}

TEST_CASE("a solver that runs out of effort says so") {
  const Term x = symbol(64, {"x"}), y = symbol(64, {"y"});
  const Term factors[] = {equal(x * y, 1000000007ULL * 998244353ULL), within(x, 2, UINT32_MAX),
                          within(y, 2, UINT32_MAX)};
  CHECK(Solver(1000, 1000).solve(factors).answer == Solution::Answer::Undecided);
}

TEST_CASE("terms of one structure are one term, and symbols of one name are not") {
  const Term n = symbol(32, {"n"});
  CHECK((n + 1) * 4 + 4 == n * 4 + 8);
  CHECK(n != symbol(32, {"n"}));
}
