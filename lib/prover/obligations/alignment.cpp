#include "obligations.h"

#include <algorithm>
#include <numeric>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

/// How many of a term's low bits are zero by its form alone.
class TrailingZeros {
public:
  unsigned operator()(const Term &term) {
    if (const auto bits = term.value()) return std::countr_zero(*bits);
    if (const auto found = known.find(term); found != known.end()) return found->second;
    const unsigned count = derive(term);
    return known[term] = count;
  }

private:
  unsigned derive(const Term &term) {
    TrailingZeros &of = *this;
    switch (term.op()) {
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Xor: return std::min(of(term[0]), of(term[1]));
    case Op::Mul: return std::min(64U, of(term[0]) + of(term[1]));
    case Op::And: return std::max(of(term[0]), of(term[1]));
    case Op::Select: return std::min(of(term[1]), of(term[2]));
    case Op::Shl:
    case Op::ZeroExtend:
    case Op::SignExtend:
    case Op::Truncate: return of(term[0]);
    default: return 0;
    }
  }

  TermMap<unsigned> known;
};

} // namespace

// An array starts at a sum of the others' sizes.
uint64_t alignmentOf(const KernelForm &form, size_t array) {
  uint64_t common = 16;
  for (size_t other = 0; other < form.arrays.size(); ++other)
    if (other != array) common = std::gcd(common, form.arrays[other].bytes.value_or(0));
  return std::max(common, form.arrays[array].alignment);
}

std::optional<OpenObligation> checkAlignment(Proving &proving) {
  TrailingZeros zerosOf;
  for (const TraceEvent &event : proving.trace.events) {
    const uint32_t alignment = event.instruction->alignment;
    if (event.lookBack != 0 || event.instruction->opcode != Opcode::Access || alignment == 1) continue;
    const uint64_t arrays = proving.form[event.instruction->operands[0]].arrays;
    for (size_t array = 0; array < proving.form.arrays.size() && array < 64; ++array)
      if ((arrays >> array & 1) != 0 && alignmentOf(proving.form, array) < alignment &&
          !proving.excuses.aligned.contains(array))
        return OpenObligation{&event};
    if (zerosOf(event.subject) >= unsigned(std::countr_zero(alignment))) continue;
    const Footprint *footprint = proving.footprints.of(event);
    const auto isAligned = [&](const Footprint::Point &point) { return point.value % alignment == 0; };
    if (footprint && std::ranges::all_of(footprint->points, isAligned)) continue;
    const Term isOff = ~equal(event.subject & constant(32, alignment - 1), 0);
    std::vector<Term> fault = conjunctsOf(event.position.guard);
    Solution answer = proving.proofContext.solve({&isOff, 1}, fault);
    fault.push_back(isOff);
    if (!answer.isImpossible()) return OpenObligation{&event, nullptr, std::move(fault), std::move(answer)};
  }
  return std::nullopt;
}

} // namespace tilecheck::analysis::prover
