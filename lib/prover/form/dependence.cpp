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
    for (const ValueId value : block.body)
      if (form[value].opcode >= Opcode::Access && !form[value].operands.empty())
        pending.push_back(form[value].operands[0]);
  }
  while (!pending.empty()) {
    Instruction &instruction = form.instructions[pending.back()];
    pending.pop_back();
    // What is loaded is unknown whatever the address, but only a uniform address gives a uniform value.
    if (!std::exchange(instruction.isRelevant, true))
      pending.insert(pending.end(), instruction.operands.begin(), instruction.operands.end());
  }
}

/// Finds the values that may differ between two runs of one thread, and the blocks that it may or may not execute.
class Variation {
public:
  Variation(const KernelForm &form, const std::function<bool(const Instruction &)> &isFixed)
      : form(form),
        isFixed(isFixed),
        values(form.instructions.size()),
        blocks(form.blocks.size()),
        branches(form.blocks.size()) {
    for (const ValueId value : form.prologue) update(value, false);
    while (std::exchange(hasChanged, false))
      for (BlockId block = 0; block < form.blocks.size(); ++block) updateBlock(block);
  }

  bool reachesAnEffect() const {
    for (BlockId block = 0; block < form.blocks.size(); ++block) {
      for (const ValueId value : form.blocks[block].body) {
        const Instruction &effect = form[value];
        if (effect.opcode < Opcode::Access || effect.opcode == Opcode::Assume || effect.opcode == Opcode::Return)
          continue;
        if (effect.opcode == Opcode::Unmodelled || blocks[block] || values[value]) return true;
      }
    }
    return false;
  }

private:
  void update(ValueId value, bool isForced) {
    const Instruction &instruction = form[value];
    bool varies =
        isForced || std::ranges::any_of(instruction.operands, [&](ValueId operand) { return values[operand]; });
    switch (instruction.opcode) {
    case Opcode::Argument:
    case Opcode::Register: varies = !isFixed(instruction); break;
    case Opcode::Load:
    case Opcode::Uniform:
    case Opcode::Varying: varies = true; break;
    case Opcode::Exchange: varies = varies || !isFixed(instruction); break;
    case Opcode::Access:
      varies = values[instruction.operands[0]] || (instruction.condition != kNone && values[instruction.condition]);
      break;
    default: break;
    }
    if (varies && !values[value]) values[value] = hasChanged = true;
  }

  void updateBlock(BlockId id) {
    const Block &block = form.blocks[id];
    for (const ValueId value : block.phis) update(value, blocks[id]);
    for (const ValueId value : block.body) update(value, blocks[id]);
    if (block.selector == kNone || !values[block.selector] || branches[id]) return;
    branches[id] = hasChanged = true;
    std::vector<bool> seen(form.blocks.size());
    for (std::vector<BlockId> pending{id}; !pending.empty();) {
      const BlockId from = pending.back();
      pending.pop_back();
      for (const Edge &edge : form.blocks[from].edges) {
        if (edge.target == block.join || seen[edge.target]) continue;
        seen[edge.target] = blocks[edge.target] = true;
        pending.push_back(edge.target);
      }
    }
    if (block.join != kNone)
      for (const ValueId phi : form.blocks[block.join].phis) update(phi, true);
  }

  const KernelForm &form;
  const std::function<bool(const Instruction &)> &isFixed;
  std::vector<bool> values, blocks, branches;
  bool hasChanged = true;
};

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

bool behavesAlike(const KernelForm &form, const std::function<bool(const Instruction &)> &isFixed) {
  return !Variation(form, isFixed).reachesAnEffect();
}

} // namespace tilecheck::analysis::prover
