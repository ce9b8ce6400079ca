#include "kernel_form.h"

#include <algorithm>
#include <utility>

namespace tilecheck::analysis::prover {

using symbolic::Op;

namespace {

/// The distance between two addresses is no address, and the evaluation gives it a value only within one array.
bool isDistance(const KernelForm &form, const Instruction &instruction) {
  const auto isAddress = [&](ValueId operand) { return form[operand].arrays != 0 && !form[operand].isScrambled; };
  return instruction.opcode == Opcode::Compute && instruction.op == Op::Sub &&
         std::ranges::all_of(instruction.operands, isAddress);
}

bool scrambles(const KernelForm &form, const Instruction &instruction) {
  const auto addresses =
      std::ranges::count_if(instruction.operands, [&](ValueId operand) { return form[operand].arrays != 0; });
  if (std::ranges::any_of(instruction.operands, [&](ValueId operand) { return form[operand].isScrambled; }))
    return true;
  if (addresses == 0 || instruction.opcode == Opcode::Phi) return false;
  if (instruction.opcode != Opcode::Compute) return true;
  if (instruction.op == Op::Select || instruction.operands.size() == 1) return false;
  if (instruction.op == Op::Sub) return form[instruction.operands[1]].arrays != 0;
  return addresses > 1 || (instruction.op != Op::Add && instruction.op != Op::And && instruction.op != Op::Or &&
                           instruction.op != Op::Xor);
}

/// False if there was nothing to add.
bool propagateTo(const KernelForm &form, Instruction &instruction) {
  if (instruction.opcode == Opcode::Load || instruction.width == 1 || isDistance(form, instruction)) return false;
  const auto before = std::tuple(instruction.arrays, instruction.isScrambled, instruction.views.size());
  if (instruction.opcode == Opcode::SharedAddress) instruction.arrays = uint64_t{1} << instruction.index;
  if (instruction.madeView != kNone) instruction.views = {instruction.madeView};
  for (const ValueId operand : instruction.operands) {
    instruction.arrays |= form[operand].arrays;
    if (instruction.madeView != kNone || std::ranges::includes(instruction.views, form[operand].views)) continue;
    std::vector<uint32_t> both;
    std::ranges::set_union(instruction.views, form[operand].views, std::back_inserter(both));
    instruction.views = std::move(both);
  }
  instruction.isScrambled |= scrambles(form, instruction);
  return before != std::tuple(instruction.arrays, instruction.isScrambled, instruction.views.size());
}

void propagateArrays(KernelForm &form) {
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (Instruction &instruction : form.instructions) hasChanged |= propagateTo(form, instruction);
  }
}

/// Whether an instruction is still needed.
bool classifyAccess(const KernelForm &form, Instruction &instruction) {
  if (instruction.opcode != Opcode::Access) return true;
  const bool reachesShared = form[instruction.operands[0]].arrays != 0;
  if (instruction.operands.size() > 1 && form[instruction.operands[1]].arrays != 0) {
    instruction.opcode = Opcode::Unmodelled;
    instruction.name = "a shared address that is kept in memory";
  } else if (reachesShared ? instruction.bytes == 0 : instruction.isShared) {
    instruction.opcode = Opcode::Unmodelled;
    if (!reachesShared) instruction.name = "a shared access whose array is not known";
  }
  return reachesShared || instruction.opcode == Opcode::Unmodelled;
}

void markRelevant(KernelForm &form) {
  std::vector<ValueId> pending;
  for (const Block &block : form.blocks) {
    if (block.selector != kNone) pending.push_back(block.selector);
    for (const ValueId value : block.body) {
      const Instruction &effect = form[value];
      if (effect.opcode < Opcode::Access || effect.operands.empty()) continue;
      pending.insert(pending.end(), effect.operands.begin(),
                     effect.opcode == Opcode::Simulated ? effect.operands.end() : effect.operands.begin() + 1);
    }
  }
  while (!pending.empty()) {
    Instruction &instruction = form.instructions[pending.back()];
    pending.pop_back();
    // What is loaded is unknown whatever the address, but only a uniform address gives a uniform value.
    if (!std::exchange(instruction.isRelevant, true))
      pending.insert(pending.end(), instruction.operands.begin(), instruction.operands.end());
  }
}

} // namespace

bool KernelForm::isInside(BlockId block, LoopId loop) const {
  return std::ranges::binary_search(loops[loop].blocks, block);
}

std::set<BlockId> KernelForm::successorsOf(BlockId from) const {
  std::set<BlockId> seen;
  for (std::vector<BlockId> pending{from}; !pending.empty();) {
    const Block &block = blocks[pending.back()];
    pending.pop_back();
    for (const Edge &edge : block.edges)
      if (seen.insert(edge.target).second) pending.push_back(edge.target);
  }
  return seen;
}

bool KernelForm::holds(LoopId loop, Opcode opcode) const {
  return std::ranges::any_of(loops[loop].blocks, [&](BlockId block) {
    return std::ranges::any_of(blocks[block].body, [&](ValueId value) { return instructions[value].opcode == opcode; });
  });
}

void traceSharedAddresses(KernelForm &form) {
  propagateArrays(form);
  for (Block &block : form.blocks)
    std::erase_if(block.body, [&](ValueId value) { return !classifyAccess(form, form.instructions[value]); });
  markRelevant(form);
  form.hasCopies = std::ranges::any_of(form.instructions,
                                       [](const Instruction &one) { return one.access == AccessKind::AsyncWrite; });
}

} // namespace tilecheck::analysis::prover
