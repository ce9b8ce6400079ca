#pragma once

#include "inline_ptx.h"
#include "tilecheck/ptx/module.h"

#include <algorithm>

/// The statements of inline PTX that only a trial can follow.
namespace tilecheck::analysis::prover {

/// The names that stand for the operands of the assembly begin with this.
inline constexpr std::string_view kOperandPrefix = "%tilecheck_operand_";

inline bool hasModifier(const ptx::Instruction &instruction, std::string_view modifier) {
  return std::ranges::count(instruction.modifiers, modifier) != 0;
}

std::optional<unsigned> assemblyIndexOf(const ptx::Operand &operand);
void addOperandsNamedIn(const ptx::Operand &operand, std::vector<unsigned> &named);

/// Gives the effect its decisive operands and says whether it is repeatable. An Unknown one may become one of the last
/// three kinds.
void describeForTrials(const ptx::Function &assembly, const ptx::Instruction &instruction, PtxEffect &effect);

/// Takes an effect for each statement. A poll in a loop of its own becomes a Simulated wait, and its branches become
/// Computes. One whose only result is 1 for success and 0 for failure stays. Any other, or any other branch, is
/// Unknown.
void resolvePolls(const ptx::Function &assembly, std::span<PtxEffect> effects);

} // namespace tilecheck::analysis::prover
