#include "integers.h"

#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/inspect.h"
#include "tilecheck/symbolic/range.h"

#include <fmt/format.h>

#include <bit>

namespace tilecheck::symbolic {
namespace {

__extension__ using Wide = __int128;

/// A term of one bit becomes a Boolean, and any other the number that it is when read as signed.
class Translation {
public:
  Translation(z3::context &context, std::span<const Term> truths) : context(context), all(context), made(context) {
    const std::vector<Term> conjuncts = conjunctsOf(truths);
    for (const Term &conjunct : conjuncts) ranges.assume(conjunct);
    for (const Term &conjunct : conjuncts) all.push_back(of(conjunct));
  }

  IntegerQuestion question(std::span<const Term> symbols) {
    z3::expr_vector values(context);
    for (const Term &one : symbols) values.push_back(of(one));
    return {z3::mk_and(all), values};
  }

private:
  z3::expr number(Wide value) { return context.int_val(fmt::to_string(value).c_str()); }
  z3::expr power(unsigned exponent) { return number(Wide{1} << exponent); }
  z3::expr fresh(const z3::sort &sort) { return context.constant(fmt::format("n{}", freshCount++).c_str(), sort); }

  z3::expr within(Wide low, Wide high) { return bounded(fresh(context.int_sort()), low, high); }

  z3::expr bounded(z3::expr value, Wide low, Wide high) {
    all.push_back(number(low) <= value);
    all.push_back(value <= number(high));
    return value;
  }

  z3::expr anyValueOf(const Term &term) {
    if (term.width() == 1) return fresh(context.bool_sort());
    const Range range = ranges(term);
    if (term.op() == Op::Symbol) return within(range.low, range.high);
    const z3::sort sort = context.int_sort();
    const std::string name = fmt::format("op{}.{}", int(term.op()), term.width());
    return bounded(context.function(name.c_str(), sort, sort, sort)(of(term[0]), of(term[1])), range.low, range.high);
  }

  /// `exact` lies between `one` and `other`.
  z3::expr wrap(const z3::expr &exact, Wide one, Wide other, unsigned width) {
    const Range whole = Range::whole(width);
    const Wide least = (std::min(one, other) - whole.low) >> width, most = (std::max(one, other) - whole.low) >> width;
    if (least == 0 && most == 0) return exact;
    const z3::expr turns = within(least, most);
    z3::expr value = within(whole.low, whole.high);
    all.push_back(value + turns * power(width) == exact);
    return value;
  }

  z3::expr of(const Term &term) {
    if (const auto found = known.find(term); found != known.end()) return found->second;
    // In this order, so that symbols are numbered alike by any compiler.
    for (const Term &operand : term.operands()) of(operand);
    made.push_back(term.width() == 1 ? truthOf(term) : numberOf(term));
    return known.emplace(term, made.back()).first->second;
  }

  z3::expr unsignedOf(const Term &term) {
    const z3::expr value = of(term);
    if (const std::optional<uint64_t> bits = term.value()) return number(*bits);
    return ranges(term).low >= 0 ? value : z3::ite(value < 0, value + power(term.width()), value);
  }

  z3::expr truthOf(const Term &term) {
    switch (term.op()) {
    case Op::Constant: return context.bool_val(term.is(1));
    case Op::And: return of(term[0]) && of(term[1]);
    case Op::Or: return of(term[0]) || of(term[1]);
    case Op::Xor: return of(term[0]) != of(term[1]);
    case Op::Equal: return of(term[0]) == of(term[1]);
    case Op::Select: return z3::ite(of(term[0]), of(term[1]), of(term[2]));
    case Op::ULess: return term[0].width() == 1 ? anyValueOf(term) : unsignedOf(term[0]) < unsignedOf(term[1]);
    case Op::SLess: return term[0].width() == 1 ? anyValueOf(term) : of(term[0]) < of(term[1]);
    default: return anyValueOf(term);
    }
  }

  z3::expr numberOf(const Term &term) {
    const unsigned width = term.width();
    if (const std::optional<uint64_t> bits = term.value()) return number(toSigned(*bits, width));
    if (term.op() == Op::Symbol) return anyValueOf(term);
    const z3::expr first = of(term[0]), last = of(term.operands().back());
    const Range left = ranges(term[0]), right = ranges(term.operands().back());
    switch (term.op()) {
    case Op::Select: return z3::ite(first, of(term[1]), last);
    case Op::ZeroExtend: return first.is_bool() ? z3::ite(first, number(1), number(0)) : unsignedOf(term[0]);
    case Op::SignExtend: return first.is_bool() ? z3::ite(first, number(-1), number(0)) : first;
    case Op::Truncate: return wrap(first, left.low, left.high, width);
    case Op::Add: return wrap(first + last, Wide{left.low} + right.low, Wide{left.high} + right.high, width);
    case Op::Sub: return wrap(first - last, Wide{left.low} - right.high, Wide{left.high} - right.low, width);
    default: return term[1].value() ? withConstant(term, toSigned(*term[1].value(), width)) : anyValueOf(term);
    }
  }

  // Z3 rounds a quotient down if the divisor is positive.
  z3::expr withConstant(const Term &term, int64_t amount) {
    const z3::expr value = of(term[0]), other = number(amount);
    const Range range = ranges(term[0]);
    const Op op = term.op();
    if (op == Op::Mul) return wrap(value * other, Wide{range.low} * amount, Wide{range.high} * amount, term.width());
    if (op == Op::Xor && amount == -1) return other - value;
    if (op == Op::And && amount != 0) {
      const unsigned low = std::countr_zero(uint64_t(amount)), high = low + std::countr_one(uint64_t(amount) >> low);
      if (high < 64 && amount >> high != 0) return anyValueOf(term);
      const z3::expr kept = amount < 0 ? value : z3::mod(value, power(high));
      return low == 0 ? kept : kept - z3::mod(value, power(low));
    }
    if (amount <= 0) return anyValueOf(term);
    if ((op == Op::LShr || op == Op::AShr) && amount < term.width())
      return (op == Op::LShr ? unsignedOf(term[0]) : value) / power(amount);
    if (op == Op::UDiv && amount > 1) return unsignedOf(term[0]) / other;
    if (op == Op::URem) return z3::mod(unsignedOf(term[0]), other);
    if (op != Op::SDiv && op != Op::SRem) return anyValueOf(term);
    const z3::expr quotient = range.low >= 0 ? value / other : z3::ite(value >= 0, value / other, -(-value / other));
    return op == Op::SDiv ? quotient : value - quotient * other;
  }

  z3::context &context;
  z3::expr_vector all;
  /// Frees them in a fixed order, as Z3 reuses their numbers, and those steer its search.
  z3::expr_vector made;
  Ranges ranges;
  TermMap<z3::expr> known;
  unsigned freshCount = 0;
};

} // namespace

IntegerQuestion asIntegers(z3::context &context, std::span<const Term> truths) {
  return Translation(context, truths).question(symbolsOf(truths));
}

} // namespace tilecheck::symbolic
