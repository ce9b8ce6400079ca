#pragma once

#include "tilecheck/symbolic/term.h"

#include <z3++.h>

namespace tilecheck::symbolic {

/// A weaker question over whole numbers. Sums, and products and quotients with constants, are exact and wrap as they
/// should; any other operation is some function, within its range. Counts of trips and of copies are far easier to
/// compare in this way than by their bits. If it has no solution, neither has the original.
z3::expr asIntegers(z3::context &context, std::span<const Term> truths);

} // namespace tilecheck::symbolic
