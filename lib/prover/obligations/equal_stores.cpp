#include "equal_stores.h"

#include <algorithm>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

class Agreement {
public:
  Agreement(ProofContext &proofContext, std::span<const Term> collision, std::span<const Term> guards)
      : proofContext(proofContext), collision(collision), guards(guards) {}

  /// Whether `own` in the first thread equals `foreign` in the second.
  bool holds(const Term &own, const Term &foreign) {
    if (own == foreign && proofContext.scopeOf(own) <= Scope::Block) return true;
    if (const auto found = known[own].find(foreign); found != known[own].end()) return found->second;
    const bool agree = own.width() == foreign.width() && derive(own, foreign);
    return known[own][foreign] = agree;
  }

private:
  /// The solver knows nothing of loads, and is slow to see that products of equal factors are equal.
  bool isForSolver(const Term &term) {
    bool is = true;
    forEachSubterm({&term, 1}, [&](const Term &part) {
      is &= (part.op() != Op::Mul || part[0].value() || part[1].value()) && !proofContext.derivations.contains(part);
    });
    return is;
  }

  bool derive(const Term &own, const Term &foreign) {
    const auto holdForAll = [&](std::span<const Term> ours, std::span<const Term> theirs) {
      return std::ranges::equal(ours, theirs, [&](const Term &one, const Term &other) { return holds(one, other); });
    };
    const auto &derivations = proofContext.derivations;
    if (derivations.contains(own) && derivations.contains(foreign)) {
      const Derivation &one = derivations.at(own), &other = derivations.at(foreign);
      return one.kind != Derivation::Kind::Repeatable && one.instruction == other.instruction &&
             one.barriers == other.barriers && holdForAll(one.operands, other.operands);
    }
    if (!isForSolver(own) || !isForSolver(foreign))
      return own.op() == foreign.op() && own.op() != Op::Symbol && holdForAll(own.operands(), foreign.operands());
    std::vector<Term> question(collision.begin(), collision.end());
    question.push_back(~equal(own, proofContext.forOther(foreign, Scope::Block)));
    return proofContext.solve(question, guards).isImpossible();
  }

  ProofContext &proofContext;
  std::span<const Term> collision, guards;
  TermMap<TermMap<bool>> known;
};

} // namespace

bool storeOneValue(const TraceEvent &one, const TraceEvent &other, ProofContext &proofContext,
                   std::span<const Term> collision, std::span<const Term> guards) {
  Agreement agreement(proofContext, collision, guards);
  return one.instruction == other.instruction && proofContext.dependsOn({&one.value, 1}, Source::Data) &&
         agreement.holds(one.value, other.value) && agreement.holds(one.subject, other.subject);
}

} // namespace tilecheck::analysis::prover
