#pragma once

#include "tilecheck/symbolic/term.h"

#include <z3++.h>

namespace tilecheck::symbolic {

struct IntegerQuestion {
  z3::expr holds;
  /// For each of `symbolsOf` the original: a Boolean, or its value read as signed.
  z3::expr_vector symbols;
};

/// A weaker question over whole numbers. Sums, and products and quotients with constants, are exact and wrap as they
/// should; any other operation is some function, within its range. Counts of trips and of copies are far easier to
/// compare in this way than by their bits. If it has no solution, neither has the original.
IntegerQuestion asIntegers(z3::context &context, std::span<const Term> truths);

} // namespace tilecheck::symbolic
