// Finds the results that nothing reads, and the stores whose values come from each thread's or block's own input.
#include "draft.h"
#include "tilecheck/exec/cluster.h"
#include "vector/transfer.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

/// What a value differs with: the index of the thread or of the block, or data at an address that does.
using Sources = uint8_t;
constexpr Sources kThread = 1, kBlock = 2, kInputOfThread = 4, kInputOfBlock = 8;
/// It has a part from other lanes. A reduction over the warp gives all its lanes one value.
constexpr Sources kExchanged = 16;

Sources sourcesOf(std::span<const Operand> operands, const std::vector<Sources> &registers) {
  Sources all = 0;
  for (const Operand &operand : operands) all |= operand.isRegister() ? registers[operand.offset] : 0;
  return all;
}

Sources sourcesOfResult(const DraftOp &draft, const std::vector<Sources> &registers) {
  const Op &op = draft.op;
  if (op.run == threadIndexHandler()) return kThread;
  if (op.run == blockRegisterHandler())
    return uint64_t(op.immediate - int64_t(BlockRegister::BlockIndex)) < 3 ? kBlock : 0;
  const Sources inputs = sourcesOf(draft.inputs, registers);
  if (op.role == Role::Shuffle || op.role == Role::Combine) return inputs | kExchanged;
  if (op.role != Role::Load || op.space == ptx::Space::Local) return inputs;
  return ((inputs & (kThread | kInputOfThread)) != 0 ? kInputOfThread : 0) |
         ((inputs & (kBlock | kInputOfBlock)) != 0 ? kInputOfBlock : 0);
}

/// For each register, whether an op that `counts` reads it.
template <class Counts> std::vector<bool> findReads(const DraftFunction &function, Counts counts) {
  std::vector<bool> isRead(function.registers.size());
  for (const DraftOp &draft : function.ops) {
    if (!counts(draft)) continue;
    if (draft.op.guard.isRegister()) isRead[draft.op.guard.offset] = true;
    for (const Operand &input : draft.inputs)
      if (input.isRegister()) isRead[input.offset] = true;
  }
  return isRead;
}

bool hasResultIn(const std::vector<bool> &registers, const DraftOp &draft) {
  return std::ranges::any_of(draft.outputs, [&](const Operand &each) { return registers[each.offset]; });
}

} // namespace

void traceValues(DraftFunction &function) {
  std::vector<Sources> registers(function.registers.size());
  for (bool changed = true; std::exchange(changed, false);)
    for (const DraftOp &draft : function.ops) {
      const Sources result = draft.outputs.empty() ? 0 : sourcesOfResult(draft, registers);
      for (const Operand &output : draft.outputs) {
        changed |= (result & ~registers[output.offset]) != 0;
        registers[output.offset] |= result;
      }
    }
  const std::vector<bool> isRead = findReads(function, [](const DraftOp &) { return true; });
  // Inline assembly hands a wait's answer out with a `selp`, which stays when the caller ignores it.
  const std::vector<bool> isHeeded = findReads(
      function, [&](const DraftOp &draft) { return draft.op.role != Role::Select || hasResultIn(isRead, draft); });
  for (DraftOp &draft : function.ops) {
    draft.info.isResultRead = hasResultIn(draft.op.role == Role::Effect ? isHeeded : isRead, draft);
    if (draft.op.role != Role::Store) continue;
    const Sources value = sourcesOf(std::span(draft.inputs).subspan(1), registers);
    draft.info.storesInputOfThread = (value & (kInputOfThread | kExchanged)) == kInputOfThread;
    draft.info.storesInputOfBlock = (value & kInputOfBlock) != 0;
  }
}

} // namespace tilecheck::exec
