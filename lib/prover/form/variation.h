#pragma once

#include "kernel_form.h"

namespace tilecheck::analysis::prover {

/// Finds the values that may differ between two runs of one thread, and the blocks that it may or may not execute.
class Variation {
public:
  /// `isSource` says which values may differ although their operands do not.
  Variation(const KernelForm &form, const std::function<bool(ValueId)> &isSource);

  /// For an effect: whether what decides it does.
  std::vector<bool> values;
  std::vector<bool> blocks;
  /// For each block whose branch may differ, the blocks that depend on it.
  std::map<BlockId, std::vector<BlockId>> regions;

private:
  void mark(ValueId value);
  void update(ValueId value);
  void updateBlock(BlockId id);

  const KernelForm &form;
  bool hasChanged = true;
};

/// Whether it bears on shared memory or on the order of threads.
inline bool isEffect(const Instruction &instruction) {
  return instruction.opcode >= Opcode::Access && instruction.opcode != Opcode::Assume &&
         instruction.opcode != Opcode::Return;
}

} // namespace tilecheck::analysis::prover
