#include "block_family.h"

#include "block_proof.h"

#include <fmt/format.h>

#include <utility>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxListedBlocks = 32, kMaxCounterexamples = 3;
/// For all the blocks beyond the example's, and for the one proof that leaves a block's length a symbol.
constexpr uint64_t kEffortForMoreBlocks = 500'000, kEffortForAnyLength = 150'000;

/// Every block that the site can launch; nothing if there are many.
std::optional<std::vector<Dim3>> listBlocks(const Task &task) {
  const frontend::SymbolicDim3 &extent = task.site.block;
  std::vector<Dim3> blocks{task.hints.example.shape.block};
  if (symbolsOf(extent).empty()) return blocks;
  std::vector<Term> question = relatedTo(extent, task.premises);
  const bool isPassedOn = std::ranges::any_of(extent, [&](const Term &length) {
    return length.op() == Op::Symbol && relatedTo({&length, 1}, task.site.conditions).empty();
  });
  while (!isPassedOn && blocks.size() <= kMaxListedBlocks) {
    question.push_back(~questionFor(task.site, blocks.back(), false).holds);
    const Solution another = task.solver->solve(question);
    if (!another.exists()) return another.isImpossible() ? std::optional(blocks) : std::nullopt;
    Evaluator valueOf(another.values);
    blocks.push_back({uint32_t(valueOf(extent[0])), uint32_t(valueOf(extent[1])), uint32_t(valueOf(extent[2]))});
  }
  return std::nullopt;
}

uint32_t &lengthOf(Dim3 &block, size_t axis) { return axis == 0 ? block.x : axis == 1 ? block.y : block.z; }

/// The dynamic bytes that the kernel needs, as a function of the block's length along one axis.
class NeededBytes {
public:
  void add(uint32_t length, const DynamicNeed &need) {
    isKnown &= !need.dependsOnArguments;
    bytes[length] = need.bytes;
  }

  /// Per unit of length and in addition: the line through the two longest blocks, if it is enough for all.
  std::optional<std::pair<uint64_t, uint64_t>> line() const {
    if (!isKnown) return std::nullopt;
    const auto [length, most] = *bytes.rbegin();
    const auto [shorter, fewer] = bytes.size() > 1 ? *std::next(bytes.rbegin()) : *bytes.rbegin();
    const uint64_t slope =
        most > fewer && (most - fewer) % (length - shorter) == 0 ? (most - fewer) / (length - shorter) : 0;
    if (slope * length > most) return std::nullopt;
    const uint64_t rest = most - slope * length;
    const bool isEnough =
        std::ranges::all_of(bytes, [&](const auto &one) { return one.second <= slope * one.first + rest; });
    return isEnough ? std::optional(std::pair(slope, rest)) : std::nullopt;
  }

  void state(size_t axis, Proof &proof) const {
    const auto known = line();
    if (known == std::pair<uint64_t, uint64_t>()) return;
    std::string amount = known && known->first != 0 ? fmt::format("{} * blockDim.{}", known->first, "xyz"[axis]) : "";
    if (known && known->second != 0) amount += fmt::format("{}{}", amount.empty() ? "" : " + ", known->second);
    proof.conditions.push_back({Condition::Kind::Bytes,
                                known ? fmt::format("the launch has at least {} bytes of dynamic shared memory", amount)
                                      : "the launch gives enough dynamic shared memory for every index"});
  }

  bool isKnown = true;

private:
  std::map<uint32_t, uint64_t> bytes;
};

/// The blocks that differ from the example's only in their length along one axis.
class BlockFamily {
public:
  explicit BlockFamily(Task &task)
      : task(task),
        seed(task.hints.example.shape.block),
        axis(seed.y > 1 && seed.z == 1 && !task.site.block[1].value() ? 1 : 0),
        length(task.site.block[axis]),
        related(relatedTo(task.site.block, task.premises)),
        longest(task.traits.maxThreads.value_or(kMaxBlockThreads) / (seed.volume() / lengthOf(seed, axis))),
        least(lengthOf(seed, axis)),
        most(least) {}

  Proof run() {
    BlockAnswer first = proveForBlock(task, questionFor(task.site, seed, true));
    proof = std::move(first.proof);
    needed.add(least, first.need);
    results[least] = true;
    effortLimit = task.solver->spentEffort() + kEffortForMoreBlocks;
    if (proof.reasons.empty() && !length.value()) widen();
    if (!proof.provedRules.empty()) state();
    return std::move(proof);
  }

private:
  enum class Shape { Any, Multiples, PowersOfTwo };

  bool holdsAt(uint32_t value) {
    if (const auto known = results.find(value); known != results.end()) return known->second;
    if (value == 0 || value > longest || task.solver->spentEffort() > effortLimit) return false;
    Dim3 block = seed;
    lengthOf(block, axis) = value;
    const BlockQuestion question = questionFor(task.site, block, false);
    if (task.site.isVisible && task.solver->solve(related, question.holds).isImpossible()) return results[value] = true;
    BlockAnswer answer = proveForBlock(task, question);
    if (answer.proof.reasons.empty()) needed.add(value, answer.need);
    if (task.site.isVisible && proof.counterexamples.size() < kMaxCounterexamples)
      std::ranges::move(answer.proof.counterexamples, std::back_inserter(proof.counterexamples));
    return results[value] = answer.proof.reasons.empty();
  }

  bool holdsForAnyLength(uint32_t low, uint32_t high) {
    Solver own(kEffortForAnyLength, kEffortForAnyLength);
    Solver *const outer = std::exchange(task.solver, &own);
    BlockQuestion question = questionFor(task.site, seed, false);
    question.block[axis] = length;
    question.holds = within(length, low, high);
    for (size_t other = 0; other < 3; ++other)
      if (other != axis) question.holds = question.holds & equal(task.site.block[other], question.block[other]);
    if (const auto line = needed.line(); line && line != std::pair<uint64_t, uint64_t>())
      question.bytes = resize(length, 64) * line->first + line->second;
    const BlockAnswer answer = proveForBlock(task, question);
    task.solver = outer;
    task.solver->spend(own.spentEffort());
    if (answer.proof.reasons.empty() && (answer.need.bytes != 0 || answer.need.dependsOnArguments))
      needed.isKnown = false;
    return answer.proof.reasons.empty();
  }

  void widen() {
    const uint32_t start = least, step = seed.volume() == start && start % kWarpSize == 0 ? kWarpSize : 1;
    if (std::has_single_bit(start)) {
      shape = Shape::PowersOfTwo;
      while (holdsAt(2 * most)) most *= 2;
      while (holdsAt(least / 2)) least /= 2;
    }
    if (step != 1 && (least == 1 || !std::has_single_bit(start)) && holdsAt(most - 1)) {
      uint32_t high = most;
      for (uint32_t tooHigh = holdsAt(most + 1) ? std::min(2 * most, longest + 1) : most; tooHigh > high + 1;)
        (holdsAt((high + tooHigh) / 2) ? high : tooHigh) = (high + tooHigh) / 2;
      if (holdsForAnyLength(1, high)) return void(std::tie(shape, least, most) = std::tuple(Shape::Any, 1, high));
    }
    uint32_t low = start, high = start;
    while (holdsAt(low - step)) low -= step;
    while (low <= std::max(least, step) && holdsAt(high + step)) high += step;
    const bool isWider =
        low <= std::max(least, step) && high >= most && (high - low >= 2 * step || shape == Shape::Any);
    if (isWider) std::tie(shape, least, most) = std::tuple(step == 1 ? Shape::Any : Shape::Multiples, low, high);
  }

  void state() {
    std::vector<Condition> conditions;
    const auto add = [&](size_t along, const std::string &relation, const Term &holds) {
      if (!task.solver->solve(related, ~holds).isImpossible())
        conditions.push_back({Condition::Kind::Launch, fmt::format("blockDim.{} {}", "xyz"[along], relation), holds});
    };
    for (size_t along = 0; along < 3; ++along) {
      if (const uint32_t value = lengthOf(seed, along); along != axis || least == most) {
        add(along, fmt::format("== {}", value), equal(task.site.block[along], value));
        continue;
      }
      if (shape == Shape::Multiples)
        add(axis, fmt::format("is a multiple of {}", kWarpSize), equal(length & constant(32, kWarpSize - 1), 0));
      if (shape == Shape::PowersOfTwo) add(axis, "is a power of two", equal(length & (length + UINT64_MAX), 0));
      if (least > (shape == Shape::Multiples ? kWarpSize : 1))
        add(axis, fmt::format(">= {}", least), atMost(constant(32, least), length));
      if (most < longest) add(axis, fmt::format("<= {}", most), atMost(length, most));
    }
    proof.conditions.insert(proof.conditions.begin(), conditions.begin(), conditions.end());
    needed.state(axis, proof);
  }

  Task &task;
  Dim3 seed;
  const size_t axis;
  const Term length;
  const std::vector<Term> related;
  const uint32_t longest;
  Shape shape = Shape::Any;
  uint32_t least, most;
  std::map<uint32_t, bool> results;
  NeededBytes needed;
  uint64_t effortLimit = 0;
  Proof proof;
};

/// Nothing if some block is not proved, where a family of the others may be.
std::optional<Proof> proveForEach(Task &task, std::span<const Dim3> blocks,
                                  std::vector<Counterexample> &counterexamples) {
  Proof proof{provableRules()};
  DynamicNeed most;
  for (const Dim3 &block : blocks) {
    const BlockAnswer answer = proveForBlock(task, questionFor(task.site, block, true));
    proof.include(answer.proof);
    most = {std::max(most.bytes, answer.need.bytes), most.dependsOnArguments || answer.need.dependsOnArguments};
    if (proof.reasons.empty() || blocks.size() == 1) continue;
    counterexamples = std::move(proof.counterexamples);
    return std::nullopt;
  }
  NeededBytes needed;
  needed.add(1, most);
  if (!proof.provedRules.empty()) needed.state(0, proof);
  return proof;
}

} // namespace

Proof proveForBlocks(Task &task) {
  std::vector<Counterexample> counterexamples;
  std::optional<Proof> proof;
  if (const std::optional<std::vector<Dim3>> blocks = listBlocks(task))
    proof = proveForEach(task, *blocks, counterexamples);
  if (!proof) {
    task.conditions.clear();
    task.excuses = {};
    proof = BlockFamily(task).run();
  }
  std::ranges::move(counterexamples, std::back_inserter(proof->counterexamples));
  if (!proof->provedRules.empty()) proof->include({provableRules(), task.conditions});
  return std::move(*proof);
}

} // namespace tilecheck::analysis::prover
