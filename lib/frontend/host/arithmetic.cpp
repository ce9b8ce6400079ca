#include "arithmetic.h"

#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/inspect.h"

#include <bit>
#include <cmath>
#include <map>

namespace tilecheck::frontend::host {

using namespace symbolic;

namespace {

constexpr size_t kMaxFloatChoices = 8;

double floatOf(uint64_t bits, ScalarType type) {
  return type.bytes == 4 ? std::bit_cast<float>(uint32_t(bits)) : std::bit_cast<double>(bits);
}

/// Applies a function to each constant that the term may be. Empty if it may be anything else, or the function fails.
Term mapConstants(const Term &term, const std::function<Term(uint64_t)> &function) {
  Term result;
  for (const Alternative &one : alternativesOf(term, kMaxFloatChoices).value_or(std::vector<Alternative>{})) {
    const Term mapped = one.value.value() ? function(*one.value.value()) : Term();
    if (!mapped) return {};
    result = result ? select(one.condition, mapped, result) : mapped;
  }
  return result;
}

Term mapFloats(ScalarType type, const Term &left, const Term &right,
               const std::function<Term(double, double)> &function) {
  return mapConstants(left, [&](uint64_t first) {
    return mapConstants(right, [&](uint64_t second) { return function(floatOf(first, type), floatOf(second, type)); });
  });
}

Term calculateFloat(Operator op, ScalarType type, double left, double right) {
  // For these four, rounding the exact double result to float gives the float result.
  switch (op) {
  case Operator::Add: return floatConstant(left + right, type);
  case Operator::Subtract: return floatConstant(left - right, type);
  case Operator::Multiply: return floatConstant(left * right, type);
  case Operator::Divide: return floatConstant(left / right, type);
  case Operator::Equal: return truth(left == right);
  case Operator::Less: return truth(left < right);
  case Operator::LessOrEqual: return truth(left <= right);
  default: return {};
  }
}

Term convertFloat(double value, ScalarType to) {
  if (to.isFloat()) return floatConstant(value, to);
  if (to.kind == ScalarType::Kind::Bool) return constant(8, value != 0 ? 1 : 0);
  const double whole = std::trunc(value), limit = std::ldexp(1, int(to.width()) - (to.isSigned() ? 1 : 0));
  if (std::isnan(whole) || whole >= limit || whole < (to.isSigned() ? -limit : 0)) return {};
  return constant(to.width(), whole < 0 ? uint64_t(int64_t(whole)) : uint64_t(whole));
}

Term calculateMath(std::string_view name, ScalarType type, std::span<const Term> arguments) {
  static const std::map<std::string_view, double (*)(double, double)> functions = {
      {"ceil", [](double x, double) { return std::ceil(x); }},
      {"floor", [](double x, double) { return std::floor(x); }},
      {"round", [](double x, double) { return std::round(x); }},
      {"trunc", [](double x, double) { return std::trunc(x); }},
      {"sqrt", [](double x, double) { return std::sqrt(x); }},
      {"fabs", [](double x, double) { return std::fabs(x); }},
      {"log", [](double x, double) { return std::log(x); }},
      {"log2", [](double x, double) { return std::log2(x); }},
      {"exp2", [](double x, double) { return std::exp2(x); }},
      {"pow", [](double x, double y) { return std::pow(x, y); }},
      {"fmin", [](double x, double y) { return std::fmin(x, y); }},
      {"fmax", [](double x, double y) { return std::fmax(x, y); }},
  };
  if (name.ends_with('f')) name.remove_suffix(1);
  const auto found = functions.find(name);
  if (found == functions.end()) return {};
  return mapFloats(type, arguments.front(), arguments.back(),
                   [&](double x, double y) { return floatConstant(found->second(x, y), type); });
}

Term countBits(std::string_view name, ScalarType type, uint64_t bits, ScalarType result) {
  if (name.starts_with("popcount")) return constant(result.width(), std::popcount(bits));
  if (bits == 0) return {};
  return constant(result.width(),
                  name.starts_with("ctz") ? std::countr_zero(bits) : type.width() - std::bit_width(bits));
}

} // namespace

Term floatConstant(double value, ScalarType type) {
  return constant(type.width(),
                  type.bytes == 4 ? std::bit_cast<uint32_t>(float(value)) : std::bit_cast<uint64_t>(value));
}

Term powersUpTo(const Term &value, unsigned exponents, unsigned width) {
  Term count = constant(width, 0);
  for (unsigned exponent = 0; exponent < exponents; ++exponent)
    count = count + resize(atMost(constant(value.width(), uint64_t{1} << exponent), value), width);
  return count;
}

Term calculate(Operator op, ScalarType type, const Term &left, const Term &right) {
  if (type.isFloat())
    return mapFloats(type, left, right, [&](double x, double y) { return calculateFloat(op, type, x, y); });
  const bool isSigned = type.isSigned();
  switch (op) {
  case Operator::Add: return left + right;
  case Operator::Subtract: return left - right;
  case Operator::Multiply: return left * right;
  case Operator::Divide: return right.is(0) ? Term() : apply(isSigned ? Op::SDiv : Op::UDiv, left, right);
  case Operator::Remainder: return right.is(0) ? Term() : apply(isSigned ? Op::SRem : Op::URem, left, right);
  case Operator::ShiftLeft:
  case Operator::ShiftRight:
    if (right.value().value_or(0) >= left.width()) return {};
    return apply(op == Operator::ShiftLeft ? Op::Shl
                 : isSigned                ? Op::AShr
                                           : Op::LShr,
                 left, resize(right, left.width()));
  case Operator::And: return left & right;
  case Operator::Or: return left | right;
  case Operator::Xor: return apply(Op::Xor, left, right);
  case Operator::Equal: return equal(left, right);
  case Operator::Less: return less(left, right, isSigned);
  case Operator::LessOrEqual: return atMost(left, right, isSigned);
  }
  return {};
}

Term convert(const Term &value, ScalarType from, ScalarType to) {
  if (from.isFloat()) {
    if (to.isFloat() && from.bytes == to.bytes) return value;
    return mapConstants(value, [&](uint64_t bits) { return convertFloat(floatOf(bits, from), to); });
  }
  if (to.isFloat()) {
    return mapConstants(value, [&](uint64_t bits) {
      return floatConstant(from.isSigned() ? double(toSigned(bits, from.width())) : double(bits), to);
    });
  }
  if (to.kind == ScalarType::Kind::Bool) return resize(~equal(value, 0), 8);
  return resize(value, to.width(), from.isSigned());
}

Term calculateFunction(std::string_view name, ScalarType type, std::span<const Term> arguments, ScalarType result) {
  if (name.starts_with("__builtin_")) name.remove_prefix(std::string_view("__builtin_").size());
  const Term &first = arguments.front(), &last = arguments.back();
  if (name.starts_with("clz") || name.starts_with("ctz") || name.starts_with("popcount")) {
    Term counted = mapConstants(first, [&](uint64_t bits) { return countBits(name, type, bits, result); });
    if (counted || !name.starts_with("clz")) return counted;
    return constant(result.width(), type.width()) - powersUpTo(first, type.width(), result.width());
  }
  if (result.kind != type.kind || result.bytes != type.bytes) return {};
  if (name == "expect") return first;
  if (name == "min" || name == "max") {
    const Term isLess = calculate(Operator::Less, type, first, last);
    return !isLess ? Term() : name == "min" ? select(isLess, first, last) : select(isLess, last, first);
  }
  if (type.isFloat()) return calculateMath(name, type, arguments);
  const Term zero = constant(type.width(), 0);
  return name == "abs" || name == "labs" || name == "llabs" ? select(less(first, zero, true), zero - first, first)
                                                            : Term();
}

} // namespace tilecheck::frontend::host
