#include "floats.h"

#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/inspect.h"
#include "tilecheck/symbolic/range.h"

#include <bit>
#include <cmath>

namespace tilecheck::frontend::host {

using namespace symbolic;

namespace {

/// A constant with more binary places than this is not taken for a fraction.
constexpr int kMaxFractionBits = 10;
constexpr size_t kMaxNameLength = 40;

/// A quotient of integers up to this power of two is never rounded to or past an integer.
unsigned exactBitsOf(ScalarType type) { return type.bytes == 4 ? 23 : 52; }
/// The same for the logarithm of an integer.
unsigned exactLogOf(ScalarType type) { return type.bytes == 4 ? 16 : 31; }

Term wide(int64_t value) { return constant(64, value); }

Term between(const Term &value, int64_t low, int64_t high) {
  const Range range = Ranges()(value);
  return (range.low >= low ? truth(true) : atMost(wide(low), value, true)) &
         (range.high <= high ? truth(true) : atMost(value, wide(high), true));
}

Term fits(const Term &value, unsigned bits) { return between(value, -(int64_t{1} << bits), int64_t{1} << bits); }

/// In 32 bits where the operands are no wider, which the solver finds far easier.
Term divide(Op op, const Term &left, const Term &right) {
  const auto isNarrow = [](const Term &term) { return Ranges()(term).isWithin(INT32_MIN, INT32_MAX); };
  return isNarrow(left) && isNarrow(right) ? apply(op, resize(left, 32), resize(right, 32)) : apply(op, left, right);
}

Term roundQuotient(std::string_view rounding, const Term &numerator, const Term &denominator) {
  const Term quotient = divide(Op::SDiv, numerator, denominator), rest = divide(Op::SRem, numerator, denominator);
  const Term zero = constant(rest.width(), 0);
  const Term rounded = rounding == "ceil"    ? quotient + resize(less(zero, rest, true), rest.width())
                       : rounding == "floor" ? quotient - resize(less(rest, zero, true), rest.width())
                                             : quotient;
  return resize(rounded, 64, true);
}

Term roundLog2(std::string_view rounding, const Term &value, ScalarType type) {
  const unsigned exponents = exactLogOf(type);
  return resize(rounding == "ceil" ? powersUpTo(value + UINT64_MAX, exponents, 32)
                                   : powersUpTo(value, exponents + 1, 32) + UINT64_MAX,
                64, true);
}

} // namespace

size_t Floats::KeyHash::operator()(const std::vector<Term> &key) const {
  size_t hash = 0;
  for (const Term &term : key) hash = hash * 31 + Term::Hash()(term);
  return hash;
}

Term Floats::symbolFor(std::vector<Term> key, unsigned width, std::string name) {
  key.push_back(wide(width));
  Term &known = symbols[std::move(key)];
  if (!known) known = symbol(width, {std::move(name), Origin::Untracked, true});
  return known;
}

Term Floats::make(ScalarType type, const Exact &exact) {
  std::string name = describe(divide(Op::SDiv, exact.numerator, exact.denominator));
  if (name.size() > kMaxNameLength) name = "a rounded number";
  Term value = symbolFor({exact.numerator, exact.denominator, exact.holds, truth(exact.isLog2)}, type.width(),
                         exact.isLog2 ? "log2(" + name + ")" : name);
  exacts.try_emplace(value, exact);
  return value;
}

std::optional<Floats::Exact> Floats::exactOf(const Term &value, ScalarType type) const {
  if (const auto known = exacts.find(value); known != exacts.end()) return known->second;
  if (!value.value()) return std::nullopt;
  const double number =
      type.bytes == 4 ? std::bit_cast<float>(uint32_t(*value.value())) : std::bit_cast<double>(*value.value());
  for (int places = 0; places <= kMaxFractionBits; ++places) {
    const double scaled = std::ldexp(number, places);
    if (scaled == std::trunc(scaled) && std::abs(scaled) <= std::ldexp(1, int(exactBitsOf(type))))
      return Exact{wide(int64_t(scaled)), wide(int64_t{1} << places), truth(true)};
  }
  return std::nullopt;
}

Term Floats::convert(const Term &value, ScalarType from, ScalarType to) {
  if (!from.isFloat()) {
    if (!to.isFloat()) return {};
    const Term whole = resize(value, 64, from.isSigned());
    const int64_t most = int64_t{1} << exactBitsOf(to);
    return make(to, {whole, wide(1), between(whole, from.isSigned() ? -most : 0, most)});
  }
  std::optional<Exact> exact = exactOf(value, from);
  if (to.isFloat() && !exact) return symbolFor({value}, to.width(), describe(value));
  if (!exact || to.kind == ScalarType::Kind::Bool) return {};
  if (to.isFloat()) {
    exact->holds = exact->holds & fits(exact->numerator, exact->isLog2 ? exactLogOf(to) : exactBitsOf(to)) &
                   fits(exact->denominator, exactBitsOf(to));
    return make(to, *exact);
  }
  const Term whole = exact->isLog2 ? roundLog2("floor", exact->numerator, from)
                                   : roundQuotient("trunc", exact->numerator, exact->denominator);
  return select(exact->holds, resize(whole, to.width()),
                symbolFor({value, truth(to.isSigned())}, to.width(), describe(value)));
}

std::optional<Floats::Exact> Floats::combine(Operator op, ScalarType type, const Term &left, const Term &right) const {
  const std::optional<Exact> first = exactOf(left, type), second = exactOf(right, type);
  if (!first || !second) return std::nullopt;
  Exact result{{}, wide(1), first->holds & second->holds};
  const bool areWhole = first->isWhole() && second->isWhole();
  if (op == Operator::Multiply && (first->isWhole() || left.value()) && (second->isWhole() || right.value())) {
    result.numerator = first->numerator * second->numerator;
    result.denominator = first->denominator * second->denominator;
    // The product must not wrap.
    result.holds = result.holds & fits(first->numerator, 31) & fits(second->numerator, 31);
  } else if (op == Operator::Divide && areWhole) {
    return Exact{first->numerator, second->numerator, result.holds & between(second->numerator, 1, INT64_MAX)};
  } else if ((op == Operator::Add || op == Operator::Subtract) && areWhole) {
    result.numerator = apply(op == Operator::Add ? Op::Add : Op::Sub, first->numerator, second->numerator);
  } else {
    return std::nullopt;
  }
  result.holds = result.holds & fits(result.numerator, exactBitsOf(type));
  return result;
}

Term Floats::calculate(Operator op, ScalarType type, const Term &left, const Term &right, const std::string &name) {
  if (const std::optional<Exact> exact = combine(op, type, left, right)) return make(type, *exact);
  const bool compares = op == Operator::Equal || op == Operator::Less || op == Operator::LessOrEqual;
  Term lost = symbolFor({left, right, wide(int64_t(op))}, compares ? 1 : type.width(), name);
  const std::optional<Exact> first = exactOf(left, type), second = exactOf(right, type);
  if (!compares || !first || !second || !first->isWhole() || !second->isWhole()) return lost;
  return select(first->holds & second->holds,
                host::calculate(op, {ScalarType::Kind::Signed, 8}, first->numerator, second->numerator), lost);
}

Term Floats::call(std::string_view name, ScalarType type, std::span<const Term> arguments) {
  if (name.starts_with("__builtin_")) name.remove_prefix(std::string_view("__builtin_").size());
  if (name.ends_with('f')) name.remove_suffix(1);
  const std::optional<Exact> first = exactOf(arguments.front(), type), last = exactOf(arguments.back(), type);
  if (!first || !last) return {};
  const Term &number = last->numerator, holds = first->holds & last->holds;
  if (name == "ceil" || name == "floor" || name == "trunc")
    return make(type, {last->isLog2 ? roundLog2(name, number, type) : roundQuotient(name, number, last->denominator),
                       wide(1), holds});
  if (!first->isWhole() || !last->isWhole()) return {};
  if (name == "log2")
    return make(type, {number, wide(1), holds & between(number, 1, int64_t{1} << exactLogOf(type)), true});
  if (name == "exp2" || (name == "pow" && first->numerator.is(2)))
    return make(type, {apply(Op::Shl, wide(1), number), wide(1), holds & between(number, 0, exactBitsOf(type))});
  const bool isLeast = name == "fmin" || name == "min";
  if (!isLeast && name != "fmax" && name != "max") return {};
  const Term isLess = less(first->numerator, number, true);
  return make(type, {select(isLeast ? isLess : ~isLess, first->numerator, number), wide(1), holds});
}

} // namespace tilecheck::frontend::host
