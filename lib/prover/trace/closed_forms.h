#pragma once

#include "proof_context.h"

namespace tilecheck::analysis::prover {

/// One trip of a loop, as a function of the variables that it carries.
struct Transition {
  /// Symbols for the variables at the start of a trip, their values on the first, and at the start of the next.
  std::vector<Term> variables, first, next;
  /// The trip goes round again.
  Term continues;
  /// The same for a thread that is known to have entered the loop.
  Term staysInside;
  /// Symbols made before this count have one value throughout the loop.
  size_t invariantCount = 0;
  /// The variables from here on are clocks.
  size_t firstClock = 0;
};

/// The variables of a loop as functions of the number of trips completed: sums, shifts, and short cycles.
/// The arguments must outlive it.
class ClosedForms {
public:
  /// `isWanted` says which variables are worth the search.
  ClosedForms(const Transition &loop, const std::vector<bool> &isWanted, ProofContext &proofContext);

  bool has(size_t variable) const { return forms[variable].kind != Kind::None; }
  bool isSum(size_t variable) const { return forms[variable].kind == Kind::Sum; }
  /// `trip` has 32 bits.
  Term at(size_t variable, const Term &trip) const;

  /// A trip that is sure to be the last if it is reached; the first of those that can be found.
  std::optional<uint32_t> lastTrip() const;
  /// Whether every trip before this one is sure to go round again.
  bool runsUntil(uint32_t trip) const;
  /// What follows about `trip` if no counter that the loop tests wraps around before the test ends the loop.
  std::vector<Term> withoutOverflow(const Term &trip) const;

private:
  /// A steady sum has one step on all trips but the first and the last, as the counts of a pipeline do. A late sum
  /// has one on all but the first.
  enum class Kind { None, Sum, SteadySum, LateSum, Shift, Cycle };
  struct Form {
    Kind kind = Kind::None;
    /// What is added, or the constant by which `op` shifts.
    Term step;
    symbolic::Op op = symbolic::Op::Shl;
    std::vector<Term> cycle;
    /// What a steady sum adds on any trip, in terms of the other variables.
    Term increment;
    /// What a late sum is after one trip.
    Term second;
  };

  Term stepOf(const Term &next, const Term &variable) const;
  Form formOf(size_t variable) const;
  Form steadySumOf(size_t variable) const;
  void findLateSums(const std::vector<bool> &isWanted);
  bool followsFromTrip(const Term &term) const;
  /// The term with the variables as they are after `trip` trips, for those whose forms need no others.
  Term after(const Term &trip, const Term &term) const;
  std::vector<Term> cycleOf(size_t variable) const;
  bool endsAt(uint32_t trip) const;
  std::optional<uint32_t> lastTripByStepping() const;

  const Transition &loop;
  ProofContext &proofContext;
  std::vector<Form> forms;
  bool isComplete = true;
};

} // namespace tilecheck::analysis::prover
