#include "tilecheck/symbolic/solver.h"

#include "integers.h"
#include "remainders.h"
#include "tilecheck/symbolic/build.h"

#include <z3++.h>

#include <algorithm>

namespace tilecheck::symbolic {

namespace {

/// Most questions are settled by their bits within the first. One that is not may be about counts.
constexpr unsigned kEffortForEasy = 50'000, kEffortForIntegers = 30'000;
/// Z3 does not count the building of circuits, although a variable of one takes about as long as so many units.
constexpr uint64_t kEffortPerVariable = 8;

} // namespace

class Solver::Z3 {
public:
  Solution solve(std::span<const Term> truths, unsigned effort) {
    z3::solver solver = tactic.mk_solver();
    solver.set("rlimit", effort);
    for (const Term &truth : truths) solver.add(translate(truth));
    const z3::check_result result = solver.check();
    noteEffort(solver.statistics());
    if (result != z3::sat) return {result == z3::unsat ? Solution::Answer::Unsatisfiable : Solution::Answer::Undecided};

    Solution solution{Solution::Answer::Satisfiable};
    const z3::model model = solver.get_model();
    for (const Term &symbol : symbolsOf(truths))
      solution.values[symbol] = model.eval(bitsOf(symbol), true).get_numeral_uint64();
    return solution;
  }

  Solution solveAsIntegers(std::span<const Term> truths, unsigned effort) {
    z3::solver solver = tactic.mk_solver();
    solver.set("rlimit", effort);
    const IntegerQuestion question = asIntegers(context, truths);
    solver.add(question.holds);
    const z3::check_result result = solver.check();
    noteEffort(solver.statistics());
    if (result != z3::sat) return {result == z3::unsat ? Solution::Answer::Unsatisfiable : Solution::Answer::Undecided};

    Solution solution{Solution::Answer::Satisfiable};
    const z3::model model = solver.get_model();
    for (int index = 0; const Term &symbol : symbolsOf(truths)) {
      const z3::expr value = model.eval(question.symbols[index++], true);
      solution.values[symbol] =
          (value.is_bool() ? value.is_true() : value.get_numeral_int64()) & maskOf(symbol.width());
    }
    Evaluator valueOf(solution.values);
    // The question was weaker, so its solution may be none of this one.
    return std::ranges::all_of(truths, std::ref(valueOf)) ? solution : Solution();
  }

  uint64_t spentEffort() const { return spent; }

  /// The questions of one proof are much alike.
  bool hasNeededIntegers = false;

private:
  void noteEffort(const z3::stats &statistics) {
    const uint64_t before = counted;
    uint64_t variables = 0;
    for (unsigned index = 0; index < statistics.size(); ++index) {
      const uint64_t value =
          statistics.is_uint(index) ? statistics.uint_value(index) : uint64_t(statistics.double_value(index));
      if (statistics.key(index) == "rlimit count") counted = value;
      if (statistics.key(index) == "mk bool var") variables = value;
    }
    spent += std::max(counted - before, variables * kEffortPerVariable);
  }

  /// A term of one bit becomes a Boolean, and any other a bit-vector.
  z3::expr translate(const Term &term) {
    if (const auto found = translated.find(term); found != translated.end()) return found->second;
    z3::expr result = translateOperation(term);
    if (term.width() == 1 && !result.is_bool()) result = result == context.bv_val(1, 1);
    return translated.emplace(term, result).first->second;
  }

  z3::expr bitsOf(const Term &term) {
    const z3::expr value = translate(term);
    return value.is_bool() ? z3::ite(value, context.bv_val(1, 1), context.bv_val(0, 1)) : value;
  }

  z3::expr translateOperation(const Term &term) {
    const unsigned width = term.width();
    switch (term.op()) {
    case Op::Constant: return width == 1 ? context.bool_val(term.is(1)) : context.bv_val(*term.value(), width);
    case Op::Symbol:
      return context.constant(context.int_symbol(symbolCount++),
                              width == 1 ? context.bool_sort() : context.bv_sort(width));
    case Op::ZeroExtend: return z3::zext(bitsOf(term[0]), width - term[0].width());
    case Op::SignExtend: return z3::sext(bitsOf(term[0]), width - term[0].width());
    case Op::Truncate: return bitsOf(term[0]).extract(width - 1, 0);
    case Op::Select: {
      // One at a time: the order in which symbols are numbered must not be the compiler's choice.
      const z3::expr condition = translate(term[0]), ifTrue = translate(term[1]), ifFalse = translate(term[2]);
      return z3::ite(condition, ifTrue, ifFalse);
    }
    default: {
      const bool keepsBooleans =
          term.op() == Op::And || term.op() == Op::Or || term.op() == Op::Xor || term.op() == Op::Equal;
      const z3::expr left = keepsBooleans ? translate(term[0]) : bitsOf(term[0]);
      const z3::expr right = keepsBooleans ? translate(term[1]) : bitsOf(term[1]);
      return combine(term.op(), left, right);
    }
    }
  }

  static z3::expr combine(Op op, const z3::expr &left, const z3::expr &right) {
    switch (op) {
    case Op::Add: return left + right;
    case Op::Sub: return left - right;
    case Op::Mul: return left * right;
    case Op::UDiv: return z3::udiv(left, right);
    case Op::SDiv: return left / right;
    case Op::URem: return z3::urem(left, right);
    case Op::SRem: return z3::srem(left, right);
    case Op::And: return left & right;
    case Op::Or: return left | right;
    case Op::Xor: return left ^ right;
    case Op::Shl: return z3::shl(left, right);
    case Op::LShr: return z3::lshr(left, right);
    case Op::AShr: return z3::ashr(left, right);
    case Op::ULess: return z3::ult(left, right);
    case Op::SLess: return z3::slt(left, right);
    default: return left == right;
    }
  }

  z3::context context;
  /// Z3's own strategy for bit-vectors spends longer on setting itself up than these questions take.
  z3::tactic tactic = z3::tactic(context, "simplify") & z3::tactic(context, "propagate-values") &
                      z3::tactic(context, "solve-eqs") & z3::tactic(context, "simplify") & z3::tactic(context, "smt");
  TermMap<z3::expr> translated;
  int symbolCount = 0;
  /// By Z3 over all questions, and with the circuits.
  uint64_t counted = 0, spent = 0;
};

Solver::Solver(uint64_t effortPerQuestion, uint64_t totalEffort)
    : effortPerQuestion(effortPerQuestion), totalEffort(totalEffort) {}

Solver::~Solver() = default;

uint64_t Solver::spentEffort() const { return otherEffort + (z3 ? z3->spentEffort() : 0); }

Solution Solver::solve(std::span<const Term> truths) {
  if (std::ranges::any_of(truths, [](const Term &truth) { return truth.is(0); }))
    return {Solution::Answer::Unsatisfiable};
  if (std::ranges::all_of(truths, [](const Term &truth) { return truth.is(1); }))
    return {Solution::Answer::Satisfiable};
  if (spentEffort() >= totalEffort) return {};
  if (!z3) z3 = std::make_unique<Z3>();
  const auto effort = unsigned(std::min(effortPerQuestion, totalEffort - spentEffort()));
  std::vector<Term> looser = withLooseRemainders(truths);
  try {
    if (effort >= 2 * kEffortForEasy) {
      if (!z3->hasNeededIntegers) {
        Solution answer = z3->solve(looser.empty() ? truths : looser, std::min(kEffortForEasy, effort / 4));
        if (answer.isImpossible() || (answer.exists() && looser.empty())) return answer;
        if (answer.exists()) looser.clear();
      }
      Solution answer = z3->solveAsIntegers(truths, std::max(kEffortForIntegers, effort / 16));
      z3->hasNeededIntegers |= answer.answer != Solution::Answer::Undecided;
      if (answer.answer != Solution::Answer::Undecided) return answer;
    }
    if (!looser.empty())
      if (Solution answer = z3->solve(looser, effort); answer.isImpossible()) return answer;
    return z3->solve(truths, effort);
  } catch (const z3::exception &) {
    // Some of Z3's steps throw when the effort runs out.
    return {};
  }
}

Solution Solver::solve(std::span<const Term> truths, const Term &another) {
  std::vector<Term> all(truths.begin(), truths.end());
  all.push_back(another);
  return solve(all);
}

} // namespace tilecheck::symbolic
