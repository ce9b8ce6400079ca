#pragma once

#include "tilecheck/symbolic/term.h"

/// Reading and rewriting terms. Each function visits a shared subterm once.
namespace tilecheck::symbolic {

/// Values of symbols.
using Assignment = TermMap<uint64_t>;

/// Evaluates terms under one assignment, in which a missing symbol is 0.
class Evaluator {
public:
  explicit Evaluator(Assignment assignment) : known(std::move(assignment)) {}
  uint64_t operator()(const Term &term);

private:
  TermMap<uint64_t> known;
};

/// Replaces subterms, and simplifies what holds them.
class Substitution {
public:
  Substitution() = default;
  explicit Substitution(TermMap<Term> replacements) : known(std::move(replacements)) {}
  Term operator()(const Term &term);

private:
  TermMap<Term> known;
};

/// Calls `visit` once for each distinct subterm, operands first.
void forEachSubterm(std::span<const Term> terms, const std::function<void(const Term &)> &visit);
/// Whether any part of them is a select.
bool hasChoice(std::span<const Term> terms);
/// In the order in which they first appear.
std::vector<Term> symbolsOf(std::span<const Term> terms);
inline std::vector<Term> symbolsOf(const Term &term) { return symbolsOf({&term, 1}); }

/// Truth values that together say what `truths` do, with conjunctions taken apart and repeats dropped.
std::vector<Term> conjunctsOf(std::span<const Term> truths);
/// What the truth values say outright: each of them is true, and each side of an equality with a constant is that.
Substitution knowing(std::span<const Term> conjuncts);
/// Those of `conjuncts` that share a symbol with `terms`, directly or through one another.
std::vector<Term> relatedTo(std::span<const Term> terms, std::span<const Term> conjuncts);

/// One of the values that a tree of selects can have.
struct Alternative {
  Term condition, value;
};
/// Nothing if there are more than `limit`.
std::optional<std::vector<Alternative>> alternativesOf(const Term &term, size_t limit);

/// As C++ would write it, without conversions; a deep part is shown as "...".
std::string describe(const Term &term);
/// A value of a symbol, with a sign if its type has one.
std::string describeValue(const Term &symbol, uint64_t bits);

} // namespace tilecheck::symbolic
