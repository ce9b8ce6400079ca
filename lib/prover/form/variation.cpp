#include "variation.h"

#include <algorithm>
#include <utility>

namespace tilecheck::analysis::prover {

Variation::Variation(const KernelForm &form, const std::function<bool(ValueId)> &isSource)
    : values(form.instructions.size()), blocks(form.blocks.size()), form(form) {
  for (ValueId value = 0; value < values.size(); ++value) values[value] = isSource(value);
  for (const ValueId value : form.prologue) update(value);
  while (std::exchange(hasChanged, false))
    for (BlockId block = 0; block < form.blocks.size(); ++block) updateBlock(block);
}

void Variation::mark(ValueId value) {
  if (!values[value]) values[value] = hasChanged = true;
}

void Variation::update(ValueId value) {
  const Instruction &instruction = form[value];
  const auto varies = [&](ValueId operand) { return operand != kNone && values[operand]; };
  if (instruction.opcode == Opcode::Access ? varies(instruction.operands[0]) || varies(instruction.condition)
                                           : std::ranges::any_of(instruction.operands, varies))
    mark(value);
}

// Only a phi can tell which way a thread came, or how often.
void Variation::updateBlock(BlockId id) {
  const Block &block = form.blocks[id];
  for (const ValueId value : block.phis) blocks[id] ? mark(value) : update(value);
  for (const ValueId value : block.body) update(value);
  if (block.selector == kNone || !values[block.selector] || regions.contains(id)) return;
  hasChanged = true;
  std::vector<BlockId> &region = regions[id];
  std::vector<bool> seen(form.blocks.size());
  for (std::vector<BlockId> pending{id}; !pending.empty();) {
    const BlockId from = pending.back();
    pending.pop_back();
    for (const Edge &edge : form.blocks[from].edges) {
      if (edge.target == block.join || seen[edge.target]) continue;
      seen[edge.target] = blocks[edge.target] = true;
      pending.push_back(region.emplace_back(edge.target));
    }
  }
  if (block.join != kNone)
    for (const ValueId phi : form.blocks[block.join].phis) mark(phi);
}

bool behavesAlike(const KernelForm &form, const std::function<bool(const Instruction &)> &isFixed) {
  const Variation variation(form, [&](ValueId value) {
    switch (form[value].opcode) {
    case Opcode::Argument:
    case Opcode::Register:
    case Opcode::Exchange: return !isFixed(form[value]);
    case Opcode::Varying:
    case Opcode::Uniform: return !form[value].isRepeatable;
    case Opcode::Load:
    case Opcode::Unmodelled: return true;
    default: return false;
    }
  });
  for (BlockId block = 0; block < form.blocks.size(); ++block)
    for (const ValueId value : form.blocks[block].body)
      if (isEffect(form[value]) && (variation.blocks[block] || variation.values[value])) return false;
  return true;
}

} // namespace tilecheck::analysis::prover
