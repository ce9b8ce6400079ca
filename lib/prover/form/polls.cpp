// A wait for an mbarrier is written as a loop around an attempt that may fail. How often it fails is up to the
// schedule.
#include "variation.h"

#include "tilecheck/symbolic/build.h"

#include <algorithm>

namespace tilecheck::analysis::prover {
namespace {

constexpr size_t kMaxRetrySteps = 500;

bool areSame(const KernelForm &form, ValueId one, ValueId other) {
  if (one == other) return true;
  const Instruction &first = form[one], &second = form[other];
  const auto keyOf = [](const Instruction &each) {
    return std::tie(each.opcode, each.op, each.width, each.number, each.index);
  };
  return (first.opcode <= Opcode::Compute || first.opcode == Opcode::Simulated) && keyOf(first) == keyOf(second) &&
         std::ranges::equal(first.operands, second.operands,
                            [&](ValueId left, ValueId right) { return areSame(form, left, right); });
}

/// The checks of an attempt's subscripts are part of it.
bool isOwnEffect(const Instruction &instruction, const KernelForm &form, std::span<const Poll> polls) {
  const auto isThere = [&](const Poll &poll) { return form[poll.attempt].chain == instruction.chain; };
  return isEffect(instruction) && (instruction.opcode != Opcode::CheckIndex || std::ranges::none_of(polls, isThere));
}

/// Follows every path from a failed attempt, with the values that the failure decides.
class Retry {
public:
  Retry(const KernelForm &form, std::span<const Poll> polls, const Poll &failed)
      : form(form), polls(polls), failed(failed) {}

  /// False unless each path traps or comes to the same attempt, and has no effect before.
  bool isSure(BlockId start) {
    const std::vector<ValueId> &body = form.blocks[start].body;
    return follow(start, std::ranges::find(body, failed.result) - body.begin() + 1, {{failed.result, 0}});
  }

  std::set<BlockId> blocks;

private:
  using Known = std::map<ValueId, uint64_t>;

  std::optional<uint64_t> valueOf(ValueId value, const Known &known) const {
    if (const auto found = known.find(value); found != known.end()) return found->second;
    const bool isPolled = std::ranges::count(polls, value, &Poll::result) != 0;
    return form[value].opcode == Opcode::Constant && !isPolled ? std::optional(form[value].number) : std::nullopt;
  }

  void compute(ValueId value, Known &known) const {
    using namespace symbolic;
    const Instruction &instruction = form[value];
    known.erase(value);
    std::vector<Term> operands;
    for (const ValueId operand : instruction.operands)
      if (const std::optional<uint64_t> bits = valueOf(operand, known))
        operands.push_back(constant(form[operand].width, *bits));
    if (instruction.opcode != Opcode::Compute || operands.size() != instruction.operands.size()) return;
    const Term result = operands.size() == 1 ? resize(operands[0], instruction.width, instruction.op == Op::SignExtend)
                        : operands.size() == 2 ? apply(instruction.op, operands[0], operands[1])
                                               : select(operands[0], operands[1], operands[2]);
    known[value] = result.value().value_or(0);
  }

  bool take(const Edge &edge, const Known &known) {
    Known next = known;
    const std::vector<ValueId> &phis = form.blocks[edge.target].phis;
    for (size_t index = 0; index < phis.size(); ++index) {
      next.erase(phis[index]);
      if (const std::optional<uint64_t> bits = valueOf(edge.arguments[index], known)) next[phis[index]] = *bits;
    }
    return !seen.emplace(edge.target, next).second || follow(edge.target, 0, std::move(next));
  }

  bool follow(BlockId id, size_t first, Known known) {
    const Block &block = form.blocks[id];
    blocks.insert(id);
    for (const ValueId value : std::span(block.body).subspan(first)) {
      const Instruction &instruction = form[value];
      if (isOwnEffect(instruction, form, polls))
        return std::ranges::count(polls, value, &Poll::attempt) != 0 && areSame(form, value, failed.attempt);
      if (instruction.opcode == Opcode::Assume && valueOf(instruction.operands[0], known) == 0U) return true;
      compute(value, known);
    }
    if (block.edges.empty() || seen.size() > kMaxRetrySteps) return false;
    const std::optional<uint64_t> selector = block.selector != kNone ? valueOf(block.selector, known) : std::nullopt;
    if (!selector) return std::ranges::all_of(block.edges, [&](const Edge &edge) { return take(edge, known); });
    return take(*std::ranges::find(block.edges.begin(), block.edges.end() - 1, *selector, &Edge::when), known);
  }

  const KernelForm &form;
  std::span<const Poll> polls;
  const Poll &failed;
  std::set<std::pair<BlockId, Known>> seen;
};

} // namespace

bool pollsOnlyRetry(const KernelForm &form, std::span<const Poll> polls) {
  // The attempts that each block leads back to.
  std::multimap<BlockId, ValueId> retried;
  for (BlockId block = 0; block < form.blocks.size(); ++block)
    for (const ValueId value : form.blocks[block].body) {
      const auto poll = std::ranges::find(polls, value, &Poll::attempt);
      if (poll == polls.end()) continue;
      Retry retry(form, polls, *poll);
      if (!retry.isSure(block)) return false;
      for (const BlockId passed : retry.blocks) retried.emplace(passed, value);
    }

  const Variation schedule(form, [&](ValueId value) { return std::ranges::count(polls, value, &Poll::result) != 0; });
  for (ValueId value = 0; value < form.instructions.size(); ++value)
    if (isEffect(form[value]) && schedule.values[value] &&
        (form[value].opcode != Opcode::Access || form[form[value].operands[0]].arrays != 0))
      return false;
  for (const auto &[branch, region] : schedule.regions) {
    const auto [first, last] = retried.equal_range(branch);
    for (const BlockId block : region)
      for (const ValueId value : form.blocks[block].body)
        if (isOwnEffect(form[value], form, polls) &&
            (std::ranges::count(polls, value, &Poll::attempt) == 0 ||
             std::none_of(first, last, [&](const auto &entry) { return areSame(form, entry.second, value); })))
          return false;
  }
  return true;
}

} // namespace tilecheck::analysis::prover
