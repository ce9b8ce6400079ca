#pragma once

#include "arithmetic.h"

#include <map>

namespace tilecheck::frontend::host {

/// Follows integers that are not constant through floating point, as in `ceil(n / 256.0)`. Each such float is a symbol
/// of its own, and the integer that it converts to is exact wherever no rounding can have changed it. Beyond that range
/// the integer is lost. Each function returns an empty term where it cannot say what the result is.
class Floats {
public:
  symbolic::Term convert(const symbolic::Term &value, ScalarType from, ScalarType to);
  /// A result that is not exact is called `name`, and is the same symbol for the same operands.
  symbolic::Term calculate(Operator op, ScalarType type, const symbolic::Term &left, const symbolic::Term &right,
                           const std::string &name);
  /// A function of the C library.
  symbolic::Term call(std::string_view name, ScalarType type, std::span<const symbolic::Term> arguments);

private:
  /// While `holds`, the float is the nearest one to the quotient of two signed 64-bit terms, or to its logarithm.
  struct Exact {
    symbolic::Term numerator, denominator, holds;
    bool isLog2 = false;

    bool isWhole() const { return denominator.is(1) && !isLog2; }
  };

  std::optional<Exact> exactOf(const symbolic::Term &value, ScalarType type) const;
  std::optional<Exact> combine(Operator op, ScalarType type, const symbolic::Term &left,
                               const symbolic::Term &right) const;
  symbolic::Term make(ScalarType type, const Exact &exact);
  /// The one symbol for what has this key.
  symbolic::Term symbolFor(std::vector<symbolic::Term> key, unsigned width, std::string name);

  struct KeyHash {
    size_t operator()(const std::vector<symbolic::Term> &key) const;
  };

  symbolic::TermMap<Exact> exacts;
  std::unordered_map<std::vector<symbolic::Term>, symbolic::Term, KeyHash> symbols;
};

} // namespace tilecheck::frontend::host
