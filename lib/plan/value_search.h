#pragma once

#include "tilecheck/symbolic/solver.h"

namespace tilecheck::analysis {

/// Values for symbols that meet a growing list of requirements. Most are met by changing one symbol, so the solver
/// is asked last. A copy goes on from the same point; the solver must outlive every copy.
class ValueSearch {
public:
  explicit ValueSearch(symbolic::Solver &solver) : solver(&solver) {}

  /// Adds the requirement if it can be met together with the earlier ones, and otherwise changes nothing.
  symbolic::Solution::Answer require(const symbolic::Term &truth, bool asksSolver = true);
  bool wish(const symbolic::Term &truth) { return require(truth) == symbolic::Solution::Answer::Satisfiable; }
  /// Wishes for each value in turn, until one is granted.
  bool wishOneOf(const symbolic::Term &term, std::span<const uint64_t> candidates);
  /// Whether it could be met; changes nothing.
  symbolic::Solution::Answer probe(const symbolic::Term &truth) const { return ValueSearch(*this).require(truth); }

  const symbolic::Assignment &values() const { return current; }
  uint64_t valueOf(const symbolic::Term &term) const { return symbolic::Evaluator(current)(term); }

private:
  bool repair(const symbolic::Term &truth, std::span<const symbolic::Term> related);

  symbolic::Solver *solver;
  symbolic::Assignment current;
  /// The symbols that have only one value left, and the requirements on the others.
  symbolic::TermMap<symbolic::Term> settled;
  std::vector<symbolic::Term> requirements;
};

} // namespace tilecheck::analysis
