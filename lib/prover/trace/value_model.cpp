#include "value_model.h"

#include "thread_trace.h"

#include <algorithm>
#include <bit>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr unsigned kMaxTermDepth = 300, kMaxRecentLoads = 2, kMaxFields = 8;

/// A term that agrees with this one in the bits of `mask`. A word that is put together from bit-fields starts out
/// undefined, although none of those bits is left in it.
Term underMask(const Term &term, uint64_t mask, unsigned fields = 0) {
  if (mask == 0) return constant(term.width(), 0);
  if (fields == kMaxFields) return term;
  if (term.op() == Op::And && term[1].value()) return underMask(term[0], mask & *term[1].value(), fields) & term[1];
  return term.op() == Op::Or ? underMask(term[0], mask, fields + 1) | underMask(term[1], mask, fields + 1) : term;
}

} // namespace

void ValueModel::set(ValueId value, const Term &term) {
  values[value] = term.depth() <= kMaxTermDepth ? term : proofContext.unknown(term.width(), proofContext.scopeOf(term));
}

Term ValueModel::narrow(const Term &term) {
  if (term.width() <= 32) return resize(term, 32);
  if (const auto found = narrowed.find(term); found != narrowed.end()) return found->second;
  Term low;
  if (term.op() == Op::Add || term.op() == Op::Sub || term.op() == Op::Mul)
    low = apply(term.op(), narrow(term[0]), narrow(term[1]));
  else if (term.op() == Op::Select)
    low = select(term[0], narrow(term[1]), narrow(term[2]));
  else
    low = resize(term, 32);
  return narrowed[term] = low;
}

Term ValueModel::functionOf(const Instruction &instruction) {
  Scope scope = Scope::Block;
  for (const ValueId operand : instruction.operands) scope = std::max(scope, proofContext.scopeOf(values[operand]));
  Term result = proofContext.unknown(instruction.width, scope);
  const auto isLoaded = [&](ValueId operand) { return proofContext.isLoaded(values[operand]); };
  if (instruction.opcode == Opcode::Load
          ? !instruction.isLocal
          : instruction.isRelevant && instruction.arrays == 0 && std::ranges::any_of(instruction.operands, isLoaded))
    proofContext.markLoaded(result);
  if (instruction.opcode != Opcode::Load)
    determinedBy(instruction, result, Derivation::Kind::Pure);
  else if (!instruction.isLocal && form[instruction.operands[0]].arrays == 0)
    determinedBy(instruction, result, Derivation::Kind::GlobalLoad);
  return result;
}

Term ValueModel::determinedBy(const Instruction &instruction, const Term &symbol, Derivation::Kind kind) {
  Derivation &derivation = proofContext.derivations[symbol] = {kind, &instruction, {}, barriers};
  for (const ValueId operand : instruction.operands) derivation.operands.push_back(values[operand]);
  return symbol;
}

// A race that changes a value between two loads is itself found, with the first of them.
Term ValueModel::load(const Instruction &instruction) {
  Term value = functionOf(instruction);
  if (!instruction.isShared || !instruction.isRelevant || proofContext.scopeOf(value) != Scope::Thread) return value;
  const Term address = narrow(values[instruction.operands[0]]);
  for (const auto &[earlier, loaded] : recentLoads)
    if (loaded.width() == value.width())
      value = select(proofContext.ranges.settle(equal(address, earlier)), loaded, value);
  if (recentLoads.size() < kMaxRecentLoads) recentLoads.emplace_back(address, value);
  return value;
}

bool ValueModel::isWholeWarpHere() {
  const Term isHere = guard != nullptr ? allOf(*guard) : truth(true);
  if (proofContext.scopeOf(isHere) <= Scope::Warp) return true;
  const auto forLane = [&](const Term &term) { return proofContext.forOther(term, Scope::Warp); };
  return proofContext.solve(std::array{isHere, ~forLane(isHere), equal(proofContext.warp, forLane(proofContext.warp))})
      .isImpossible();
}

Term ValueModel::exchange(const Instruction &instruction) {
  const auto operand = [&](size_t index) { return values[instruction.operands[index]]; };
  const auto kind = Exchange(instruction.index);
  const frontend::SymbolicDim3 &block = proofContext.site.block;
  const auto fillsWarps = [](const Term &threads) { return (threads & constant(32, kWarpSize - 1)).is(0); };
  Term result = proofContext.unknown(instruction.width, Scope::Thread);
  if (kind == Exchange::Other || !operand(0).is(kAllLanes) || !fillsWarps(block[0] * block[1] * block[2]))
    return result;
  determinedBy(instruction, result);
  if (kind == Exchange::SameForAll) return determinedBy(instruction, valueOfWarp(instruction.width));
  if (!operand(3).is(kWarpSize - 1) || operand(1).width() != instruction.width) return result;
  if (kind == Exchange::Butterfly) {
    if (const uint64_t bit = operand(2).value().value_or(0); std::has_single_bit(bit) && bit < kWarpSize)
      butterflies[result] = {operand(1), bit};
    return result;
  }
  // What another lane computes from its index alone is known, unless it may offer that of another shuffle.
  const auto isKnown = [&](const Term &used) {
    return proofContext.scopeOf(used) == Scope::Always || std::ranges::count(proofContext.threadIndex, used) != 0;
  };
  if (together != Scope::Thread && fillsWarps(block[0]) && std::ranges::all_of(symbolsOf(operand(1)), isKnown) &&
      isWholeWarpHere()) {
    const Term &own = proofContext.threadIndex[0], lanes = constant(32, kWarpSize - 1);
    return Substitution({{own, (own & ~lanes) + (operand(2) & lanes)}})(operand(1));
  }
  return proofContext.scopeOf(operand(2)) <= Scope::Warp ? determinedBy(instruction, valueOfWarp(instruction.width))
                                                         : result;
}

// If `x` is combined with its own butterfly shuffle, the two lanes get one result.
Term ValueModel::noteReductionStep(const Instruction &instruction, const Term &result) {
  for (const size_t side : {0, 1}) {
    const Term &own = values[instruction.operands[side]];
    const auto partner = butterflies.find(values[instruction.operands[1 - side]]);
    if (partner == butterflies.end() || partner->second.first != own) continue;
    const uint32_t bits = symmetries[own] | partner->second.second;
    if (bits == kWarpSize - 1) return valueOfWarp(instruction.width);
    symmetries[result] = bits;
  }
  return result;
}

Term ValueModel::argument(const Instruction &instruction) {
  Term &value = arguments[{instruction.index, instruction.number, instruction.width}];
  if (value) return value;
  value = proofContext.unknown(instruction.width, Scope::Always, Source::Launch);
  for (const frontend::ArgumentField &field : proofContext.site.arguments) {
    if (field.parameter != instruction.index || field.offset != instruction.number || field.bytes != instruction.bytes)
      continue;
    if (field.kind == frontend::ArgumentField::Kind::Pointer)
      value = select(field.value, value, constant(instruction.width, 0));
    else
      value = resize(field.value, instruction.width);
  }
  return value;
}

Term ValueModel::readRegister(const Instruction &instruction) {
  switch (Register(instruction.index)) {
  case Register::ThreadIndex: return proofContext.threadIndex[instruction.number];
  case Register::BlockSize: return proofContext.site.block[instruction.number];
  case Register::BlockIndex: return proofContext.blockIndex[instruction.number];
  case Register::GridSize: return proofContext.site.grid[instruction.number];
  case Register::DynamicBytes: return resize(proofContext.site.dynamicBytes, 32);
  case Register::Lane: break;
  }
  return proofContext.rank & constant(32, kWarpSize - 1);
}

// Arrays are given addresses of our own choosing, so nothing may be concluded that depends on where they are.
bool ValueModel::holdsForAnyLayout(const Instruction &instruction) {
  const Op op = instruction.op;
  if (op == Op::Select || instruction.operands.size() == 1)
    return op == Op::Select || form[instruction.operands[0]].arrays == 0 || instruction.width >= 32;
  const uint64_t left = form[instruction.operands[0]].arrays, right = form[instruction.operands[1]].arrays;
  if ((left | right) == 0) return true;
  if (left != 0 && right != 0)
    return left == right && std::has_single_bit(left) && (op == Op::Sub || instruction.width == 1);
  const Term &other = values[instruction.operands[left != 0 ? 1 : 0]];
  if (op == Op::Add || op == Op::Sub) return op == Op::Add || right == 0;
  if (op == Op::Equal) return other.is(0);
  if (!std::has_single_bit(left | right)) return false;
  const auto alignment = int64_t(form.arrays[std::countr_zero(left | right)].alignment);
  return (op == Op::And || op == Op::Or || op == Op::Xor) &&
         proofContext.ranges(other).isWithin(op == Op::And ? -alignment : 0, op == Op::And ? -1 : alignment - 1);
}

Term ValueModel::calculate(const Instruction &instruction) {
  if (!holdsForAnyLayout(instruction)) return functionOf(instruction);
  const Term &left = values[instruction.operands[0]];
  if (instruction.operands.size() == 1) return resize(left, instruction.width, instruction.op == Op::SignExtend);
  const Term &right = values[instruction.operands[1]];
  Op op = instruction.op;
  if (op == Op::Select) return select(left, right, values[instruction.operands[2]]);
  if (op == Op::SDiv || op == Op::UDiv || op == Op::SRem || op == Op::URem) {
    // The GPU's result for a zero divisor is unspecified.
    if (const Range divisor = proofContext.ranges(right); divisor.low <= 0 && divisor.high >= 0)
      return select(equal(right, 0), functionOf(instruction), apply(op, left, right));
    const bool isQuotient = op == Op::SDiv || op == Op::UDiv;
    if (proofContext.ranges(left).low >= 0 && proofContext.ranges(right).low > 0) op = isQuotient ? Op::UDiv : Op::URem;
    if (const uint64_t bits = right.value().value_or(0);
        std::has_single_bit(bits) && (op == Op::UDiv || op == Op::URem))
      return isQuotient ? apply(Op::LShr, left, constant(left.width(), std::countr_zero(bits)))
                        : left & constant(left.width(), bits - 1);
  }
  Term result = apply(op, op == Op::And && right.value() ? underMask(left, *right.value()) : left, right);
  if (op == Op::Add || op == Op::And || op == Op::Or || op == Op::Xor) result = noteReductionStep(instruction, result);
  return instruction.isRelevant ? proofContext.ranges.settle(result) : result;
}

Term ValueModel::evaluate(const Instruction &instruction) {
  switch (instruction.opcode) {
  case Opcode::Constant: return constant(instruction.width, instruction.number);
  case Opcode::Argument: return argument(instruction);
  case Opcode::Register: return readRegister(instruction);
  case Opcode::SharedAddress: return constant(64, startOfArray(instruction.index));
  case Opcode::Compute: return calculate(instruction);
  case Opcode::Exchange: return exchange(instruction);
  case Opcode::Pure:
    return instruction.commutes ? noteReductionStep(instruction, functionOf(instruction)) : functionOf(instruction);
  // Threads that load one address between the same barriers get one value, unless there is a race.
  case Opcode::Load: return load(instruction);
  case Opcode::Uniform:
  case Opcode::Varying: {
    const Term result =
        proofContext.unknown(instruction.width, instruction.opcode == Opcode::Uniform ? Scope::Block : Scope::Thread);
    if (instruction.isData) proofContext.markLoaded(result);
    return instruction.isRepeatable ? determinedBy(instruction, result) : result;
  }
  case Opcode::AnyBelow:
    return resize(proofContext.counter(Scope::Thread, Source::Trip, instruction.number - 1), instruction.width);
  default: return proofContext.unknown(instruction.width, Scope::Thread);
  }
}

} // namespace tilecheck::analysis::prover
