#include "obligations.h"

#include <algorithm>
#include <bit>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

class BoundsCheck {
public:
  BoundsCheck(Proving &proving, DynamicNeed *need) : proving(proving), proofContext(proving.proofContext), need(need) {}

  std::optional<OpenObligation> check(const TraceEvent &event) {
    const Instruction &instruction = *event.instruction;
    if (instruction.opcode == Opcode::CheckIndex) {
      if (staysWithin(event, 0, int64_t(instruction.number) - 1)) return std::nullopt;
      return refute(event, ~less(event.subject, constant(event.subject.width(), instruction.number)));
    }
    const uint64_t arrays = proving.form[instruction.operands[0]].arrays;
    Term isInside = truth(false);
    for (size_t index = 0; index < proving.form.arrays.size() && index < 64; ++index) {
      if ((arrays >> index & 1) == 0) continue;
      const auto start = int64_t(startOfArray(index));
      const std::optional<uint64_t> &fixedBytes = proving.form.arrays[index].bytes;
      if (!fixedBytes && need && std::has_single_bit(arrays)) return noteNeed(event, start);
      const Term bytes = fixedBytes ? constant(64, *fixedBytes) : proofContext.site.dynamicBytes;
      if (staysWithin(event, start, start + proofContext.ranges(bytes).low - instruction.bytes)) return std::nullopt;
      isInside = isInside | atMost(resize(event.subject + -start, 64) + instruction.bytes, bytes);
    }
    return refute(event, ~isInside);
  }

private:
  Range rangeOf(const Term &term, const TraceEvent &event) const {
    Ranges guarded(&proofContext.ranges);
    for (const Term &conjunct : conjunctsOf(event.position.guard)) guarded.assume(conjunct);
    return guarded(term);
  }

  bool staysWithin(const TraceEvent &event, int64_t least, int64_t most) {
    if (proofContext.ranges(event.subject).isWithin(least, most) || rangeOf(event.subject, event).isWithin(least, most))
      return true;
    if (event.instruction->opcode == Opcode::Access) {
      const Range common = rangeOf(proving.footprints.split(event.subject).common, event);
      if (proving.footprints.rangeOfOwnPart(event).isWithin(least - common.low, most - common.high)) return true;
    }
    const Footprint *footprint = proving.footprints.of(event);
    return footprint && (footprint->points.empty() ||
                         (least <= footprint->points.front().value && footprint->points.back().value <= most));
  }

  std::optional<OpenObligation> noteNeed(const TraceEvent &event, int64_t start) {
    const Footprint *footprint = proving.footprints.of(event);
    if (footprint && footprint->points.empty()) return std::nullopt;
    const Range range = footprint ? Range{footprint->points.front().value, footprint->points.back().value}
                                  : rangeOf(event.subject, event);
    const uint64_t last = need->limit - std::min<uint64_t>(need->limit, event.instruction->bytes);
    if (range.isWithin(start, start + int64_t(last)) && !proofContext.dependsOn({&event.subject, 1}, Source::Launch)) {
      need->bytes = std::max<uint64_t>(need->bytes, range.high - start + event.instruction->bytes);
      return std::nullopt;
    }
    // No number of bytes helps an index that is negative, or that is past what a launch can give.
    need->dependsOnArguments = true;
    return refute(event, ~atMost(event.subject + -start, last));
  }

  std::optional<OpenObligation> refute(const TraceEvent &event, const Term &isOutside) {
    std::vector<Term> fault = conjunctsOf(event.position.guard);
    Solution answer = proofContext.solve({&isOutside, 1}, fault);
    if (answer.isImpossible()) return std::nullopt;
    fault.push_back(isOutside);
    return OpenObligation{&event, nullptr, std::move(fault), std::move(answer)};
  }

  Proving &proving;
  ProofContext &proofContext;
  DynamicNeed *need;
};

} // namespace

bool Excuses::keepsInRange(const TraceEvent &event, ProofContext &proofContext) const {
  const Instruction &instruction = *event.instruction;
  return std::ranges::any_of(inRange, [&](const Index &index) {
    return index.chain == instruction.chain &&
           (instruction.opcode == Opcode::Access || index.extent == instruction.number) &&
           index.isLoaded == proofContext.isLoaded(event.subject);
  });
}

std::optional<OpenObligation> checkBounds(Proving &proving, DynamicNeed *need) {
  BoundsCheck bounds(proving, need);
  for (const TraceEvent &event : proving.trace.events) {
    const Opcode opcode = event.instruction->opcode;
    if (event.lookBack != 0 || (opcode != Opcode::Access && opcode != Opcode::CheckIndex)) continue;
    if (proving.excuses.keepsInRange(event, proving.proofContext)) continue;
    if (std::optional<OpenObligation> unproved = bounds.check(event)) return unproved;
  }
  return std::nullopt;
}

} // namespace tilecheck::analysis::prover
