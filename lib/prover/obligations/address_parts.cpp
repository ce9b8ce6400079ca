#include "address_parts.h"

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

/// Terms share subterms, so a sum can be far longer than its term is large.
constexpr unsigned kMaxSteps = 200;

} // namespace

// Only the low 32 bits count, so a conversion between wider types changes nothing.
void AddressSplitter::add(const Term &term, uint32_t factor, Sum &sum, unsigned &stepsLeft) {
  const Op op = term.op();
  if (stepsLeft != 0 && !term.operands().empty() && term[0].width() >= 32 && term.width() >= 32) {
    --stepsLeft;
    if (term.operands().size() == 1) return add(term[0], factor, sum, stepsLeft);
    if (op == Op::Mul && term[1].value()) return add(term[0], factor * uint32_t(*term[1].value()), sum, stepsLeft);
    if (op == Op::Add || op == Op::Sub) {
      add(term[0], factor, sum, stepsLeft);
      return add(term[1], op == Op::Add ? factor : -factor, sum, stepsLeft);
    }
  }
  const Term low = resize(term, 32);
  Summand &summand = sum[order.try_emplace(low, order.size()).first->second];
  summand = {low, summand.factor + factor};
}

const AddressParts &AddressSplitter::operator()(const Term &address) {
  const auto [entry, isNew] = known.try_emplace(address, AddressParts{constant(32, 0), constant(32, 0)});
  if (!isNew) return entry->second;
  Sum sum;
  unsigned stepsLeft = kMaxSteps;
  add(address, 1, sum, stepsLeft);
  for (const auto &[position, summand] : sum) {
    const bool isCommon = !summand.term.value() && proofContext.scopeOf(summand.term) <= Scope::Block;
    Term &part = isCommon ? entry->second.common : entry->second.own;
    part = part + summand.term * summand.factor;
  }
  return entry->second;
}

} // namespace tilecheck::analysis::prover
