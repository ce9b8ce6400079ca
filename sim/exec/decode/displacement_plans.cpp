#include "displacement_plans.h"

#include "instructions/algebra.h"
#include "known_values.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace tilecheck::exec {
namespace {

using Kind = Displacement::Kind;
using Width = Operand::Width;

bool isWide(const Operand &operand) { return operand.width == Width::DoubleWord; }
bool hasValue(const Displacement &each) { return each.kind == Kind::OfValue || each.kind == Kind::Product; }
bool hasRight(const Displacement &each) { return each.kind == Kind::Sum || each.kind == Kind::Difference; }

bool combinesPredicates(const DraftOp &draft) {
  return draft.op.flow == Flow::Next && !draft.inputs.empty() &&
         std::ranges::all_of(draft.inputs, [](const Operand &input) { return input.width == Width::Predicate; });
}

class DisplacementPlanner {
public:
  DisplacementPlanner(DraftFunction &function, const RegisterFlow &flow, const Kernel &kernel);

  std::shared_ptr<DisplacementPlan> run();

private:
  static constexpr uint32_t kUnset = UINT32_MAX, kUnknown = kUnset - 1;

  uint32_t numberOf(const Displacement &displacement);
  uint32_t combine(Displacement::Kind kind, bool isWide, uint32_t left, uint32_t right);
  uint32_t ofOperand(const Operand &operand);
  uint32_t ofProduct(const DraftOp &draft, bool isSigned);
  uint32_t ofDisjunction(const DraftOp &draft);
  uint32_t ofResult(const DraftOp &draft);
  std::optional<Limit> limitOfComparison(const DraftOp &draft);
  void setLimit(DraftOp &draft, const Limit &limit);
  void limitExtensions(const Operand &value);
  void findFreeGuards();
  bool limit(const Operand &guard);
  void tape(DraftOp &access);
  void dropUnused();
  void writePrologue();

  DraftFunction &function;
  const RegisterFlow &flow;
  const KnownValues known;
  std::shared_ptr<DisplacementPlan> plan = std::make_shared<DisplacementPlan>();
  std::map<std::tuple<Displacement::Kind, bool, bool, uint32_t, uint32_t, Operand::File, uint32_t>, uint32_t> numbers;
  /// For each displacement, how many of its low bits are always zero.
  std::vector<int> zeros;
  /// For each register: its displacement; whether the ops that lead to it have their limits; and, for a predicate,
  /// whether no limits can hold it.
  std::vector<uint32_t> displacements;
  std::vector<bool> isLimited, isFree;
};

/// All writers of a register must agree. One in a loop is first taken to agree with those before the loop.
DisplacementPlanner::DisplacementPlanner(DraftFunction &function, const RegisterFlow &flow, const Kernel &kernel)
    : function(function),
      flow(flow),
      known(function, flow, kernel),
      displacements(function.registers.size(), kUnset),
      isLimited(function.registers.size()),
      isFree(function.registers.size()) {
  numberOf({});
  std::vector<const DraftOp *> pending;
  for (auto draft = function.ops.rbegin(); draft != function.ops.rend(); ++draft) pending.push_back(&*draft);
  while (!pending.empty()) {
    const DraftOp &draft = *pending.back();
    pending.pop_back();
    for (const Operand &output : draft.outputs) {
      uint32_t &held = displacements[output.offset];
      if (flow.causeOf(output) != Cause::Index || known.isUniform(output) || held == kUnknown) continue;
      const uint32_t result = known.mayBeUnwritten(output) ? kUnknown : ofResult(draft);
      if (result == kUnset || result == held) continue;
      held = held == kUnset ? result : kUnknown;
      pending.insert(pending.end(), flow.readers[output.offset].begin(), flow.readers[output.offset].end());
    }
  }
}

uint32_t DisplacementPlanner::numberOf(const Displacement &displacement) {
  const auto &[kind, wide, isSigned, left, right, value] = displacement;
  const auto [entry, isNew] =
      numbers.try_emplace({kind, wide, isSigned, left, right, value.file, value.offset}, numbers.size());
  if (!isNew) return entry->second;
  plan->displacements.push_back(displacement);
  const int ofValue = hasValue(displacement) ? std::countr_zero(known.possibleBits(value)) : 0;
  zeros.push_back(std::min(64, kind == Kind::Zero       ? 64
                               : kind == Kind::OfValue  ? ofValue
                               : hasRight(displacement) ? std::min(zeros[left], zeros[right])
                                                        : zeros[left] + ofValue + int(right)));
  return entry->second;
}

uint32_t DisplacementPlanner::combine(Kind kind, bool isWide, uint32_t left, uint32_t right) {
  if (left == kUnknown || right == kUnknown) return kUnknown;
  if (left == kUnset || right == kUnset) return kUnset;
  if (kind == Kind::Sum && left < right) std::swap(left, right);
  if (kind == Kind::Shift ? left == 0 : right == 0) return left;
  return kind == Kind::Difference && left == right ? 0 : numberOf({kind, isWide, false, left, right});
}

uint32_t DisplacementPlanner::ofOperand(const Operand &operand) {
  const Cause cause = flow.causeOf(operand);
  if (cause != Cause::Index) return cause == Cause::Nothing ? 0 : kUnknown;
  if (!known.isUniform(operand)) return displacements[operand.offset];
  return numberOf({.kind = Kind::OfValue, .isWide = isWide(operand), .value = operand});
}

uint32_t DisplacementPlanner::ofProduct(const DraftOp &draft, bool isSigned) {
  const size_t fixed = flow.causeOf(draft.inputs[1]) == Cause::Nothing ? 1 : 0;
  const Operand &factor = draft.inputs[fixed];
  const uint32_t other = ofOperand(draft.inputs[1 - fixed]);
  if (flow.causeOf(factor) != Cause::Nothing) return kUnknown;
  if (other == 0 || other >= kUnknown) return other;
  if (!known.isUniform(factor)) return kUnknown;
  return numberOf({Kind::Product, isWide(draft.outputs[0]), isSigned, other, 0, factor});
}

/// Compilers write `or` for a sum without carries.
uint32_t DisplacementPlanner::ofDisjunction(const DraftOp &draft) {
  const size_t fixed = flow.causeOf(draft.inputs[1]) == Cause::Nothing ? 1 : 0;
  const uint32_t other = ofOperand(draft.inputs[1 - fixed]);
  if (flow.causeOf(draft.inputs[fixed]) != Cause::Nothing) return kUnknown;
  return other >= kUnknown || std::bit_width(known.possibleBits(draft.inputs[fixed])) <= zeros[other] ? other
                                                                                                      : kUnknown;
}

uint32_t DisplacementPlanner::ofResult(const DraftOp &draft) {
  if (flow.causeOf(draft.op.guard) != Cause::Nothing || draft.inputs.empty()) return kUnknown;
  const std::optional<Algebra> algebra = algebraOf(draft.op.run);
  if (!algebra) return kUnknown;
  const bool wide = isWide(draft.outputs[0]);
  const auto input = [&](size_t at) { return at < draft.inputs.size() ? ofOperand(draft.inputs[at]) : 0; };
  switch (algebra->kind) {
  case Algebra::Copy: return isWide(draft.inputs[0]) && !wide ? combine(Kind::Shift, false, input(0), 0) : input(0);
  case Algebra::Sum: return combine(Kind::Sum, wide, input(0), input(1));
  case Algebra::Difference: return combine(Kind::Difference, wide, input(0), input(1));
  case Algebra::Product: return combine(Kind::Sum, wide, ofProduct(draft, algebra->isSigned), input(2));
  case Algebra::ShiftLeft:
    if (const std::optional<uint64_t> count = known.constantOf(draft.inputs[1]); count && *count < 32)
      return combine(Kind::Sum, wide, combine(Kind::Shift, wide, input(0), *count), input(2));
    return kUnknown;
  case Algebra::Or: return ofDisjunction(draft);
  default: return kUnknown;
  }
}

void DisplacementPlanner::setLimit(DraftOp &draft, const Limit &limit) {
  if (draft.info.repeat.limit) return;
  draft.info.repeat.limit = plan->limits.size();
  plan->limits.push_back(limit);
}

void DisplacementPlanner::limitExtensions(const Operand &value) {
  for (std::vector<Operand> pending{value}; !pending.empty();) {
    const Operand next = pending.back();
    pending.pop_back();
    if (flow.causeOf(next) == Cause::Nothing || known.isUniform(next) || isLimited[next.offset]) continue;
    isLimited[next.offset] = true;
    for (DraftOp *writer : flow.writers[next.offset])
      for (size_t at = 0; at < writer->inputs.size(); ++at) {
        const Operand &input = pending.emplace_back(writer->inputs[at]);
        if (const std::optional<Algebra> algebra = algebraOf(writer->op.run);
            algebra && isWide(next) && !isWide(input) && ofOperand(input) != 0)
          setLimit(*writer, {Limit::Kind::Extension, algebra->isSigned, uint8_t(at), ofOperand(input)});
      }
  }
}

void DisplacementPlanner::tape(DraftOp &access) {
  RepeatPlan &own = access.info.repeat;
  if (access.tapedMovers == nullptr || own.isInFork || own.isRefused) return;
  const Operand &address = access.inputs[access.touchesShared ? 1 : 0];
  if (ofOperand(address) >= kUnknown) return;
  if (own.guard == RepeatPlan::Guard::Read) {
    if (!limit(access.op.guard)) return;
    own.guard = RepeatPlan::Guard::Same;
  }
  limitExtensions(address);
  own.displacement = ofOperand(address);
  own.movers = access.tapedMovers;
}

std::optional<Limit> DisplacementPlanner::limitOfComparison(const DraftOp &draft) {
  const std::optional<Algebra> algebra = algebraOf(draft.op.run);
  if (!algebra || algebra->kind < Algebra::Less) return {};
  const uint32_t left = ofOperand(draft.inputs[0]), right = ofOperand(draft.inputs[1]);
  if (left >= kUnknown || right >= kUnknown) return {};
  return Limit{.kind = algebra->kind == Algebra::Equality ? Limit::Kind::Equal
                       : algebra->kind == Algebra::Less   ? Limit::Kind::Less
                                                          : Limit::Kind::LessOrEqual,
               .isSigned = algebra->isSigned,
               .left = left,
               .right = right,
               .difference = combine(Kind::Difference, true, left, right)};
}

void DisplacementPlanner::findFreeGuards() {
  std::vector<Operand> pending;
  for (const DraftOp &draft : function.ops)
    for (const Operand &output : draft.outputs)
      if (output.width == Width::Predicate && flow.causeOf(output) != Cause::Nothing && !known.isUniform(output) &&
          (flow.causeOf(output) == Cause::Data || flow.causeOf(draft.op.guard) != Cause::Nothing ||
           (!combinesPredicates(draft) && !limitOfComparison(draft))))
        pending.push_back(output);
  while (!pending.empty()) {
    const uint32_t number = pending.back().offset;
    pending.pop_back();
    if (isFree[number]) continue;
    isFree[number] = true;
    for (const DraftOp *reader : flow.readers[number])
      if (combinesPredicates(*reader)) pending.insert(pending.end(), reader->outputs.begin(), reader->outputs.end());
  }
}

/// True if limits can keep a guard as it was recorded. Then they do.
bool DisplacementPlanner::limit(const Operand &guard) {
  if (isFree[guard.offset]) return false;
  for (std::vector<Operand> pending{guard}; !pending.empty();) {
    const Operand next = pending.back();
    pending.pop_back();
    if (flow.causeOf(next) == Cause::Nothing || isLimited[next.offset]) continue;
    isLimited[next.offset] = true;
    for (DraftOp *writer : flow.writers[next.offset])
      if (known.isUniform(next)) {
        setLimit(*writer, {.left = ofOperand(next)});
      } else if (const std::optional<Limit> compared = limitOfComparison(*writer)) {
        setLimit(*writer, *compared);
        for (const Operand &input : writer->inputs) limitExtensions(input);
      } else {
        pending.insert(pending.end(), writer->inputs.begin(), writer->inputs.end());
      }
  }
  return true;
}

void DisplacementPlanner::dropUnused() {
  std::vector<uint32_t *> uses;
  for (DraftOp &draft : function.ops)
    if (draft.info.repeat.displacement) uses.push_back(&*draft.info.repeat.displacement);
  for (Limit &each : plan->limits) uses.insert(uses.end(), {&each.left, &each.right, &each.difference});
  std::map<uint32_t, uint32_t> places{{0, 0}};
  for (size_t at = 0; at < uses.size(); ++at) {
    Displacement &used = plan->displacements[*uses[at]];
    if (!places.try_emplace(*uses[at]).second) continue;
    uses.push_back(&used.left);
    if (hasRight(used)) uses.push_back(&used.right);
  }
  for (uint32_t count = 0; auto &[number, place] : places) place = count++;
  for (uint32_t *use : uses) *use = places[*use];
  for (const auto &[number, place] : places) plan->displacements[place] = plan->displacements[number];
  plan->displacements.resize(places.size());
}

void DisplacementPlanner::writePrologue() {
  std::map<uint32_t, uint32_t> offsets;
  const auto place = [&](Operand &operand) {
    if (!operand.isRegister()) return;
    const auto [entry, isNew] = offsets.try_emplace(operand.offset, plan->registerSlots * kSlotBytes);
    if (isNew) plan->registerSlots += isWide(operand) ? 2 : 1;
    operand.offset = entry->second;
  };
  for (Displacement &each : plan->displacements) place(each.value);
  std::vector<size_t> starts;
  for (const DraftOp &draft : std::views::reverse(function.ops)) {
    if (draft.outputs.empty() || !offsets.contains(draft.outputs[0].offset)) continue;
    Op &op = plan->prologue.emplace_back(draft.op);
    op.outputCount = 1;
    op.inputCount = draft.inputs.size();
    starts.push_back(plan->operands.size());
    place(plan->operands.emplace_back(draft.outputs[0]));
    for (const Operand &input : draft.inputs) place(plan->operands.emplace_back(input));
  }
  for (size_t at = 0; at < starts.size(); ++at) plan->prologue[at].operands = &plan->operands[starts[at]];
  std::ranges::reverse(plan->prologue);
}

std::shared_ptr<DisplacementPlan> DisplacementPlanner::run() {
  findFreeGuards();
  for (DraftOp &draft : function.ops) {
    RepeatPlan::Guard &guard = draft.info.repeat.guard;
    if (guard == RepeatPlan::Guard::Tested && limit(draft.op.guard)) guard = RepeatPlan::Guard::Same;
    tape(draft);
  }
  dropUnused();
  writePrologue();
  return std::move(plan);
}

} // namespace

std::shared_ptr<DisplacementPlan> planDisplacements(DraftFunction &function, const RegisterFlow &flow,
                                                    const Kernel &kernel) {
  return DisplacementPlanner(function, flow, kernel).run();
}

} // namespace tilecheck::exec
