#pragma once

#include "tilecheck/exec/kernel.h"

#include <utility>

namespace tilecheck::exec {

/// A warp's turn, in loop trips. A loop that polls memory uses it up sooner, since it may be waiting for other threads.
inline constexpr int32_t kTimeSlice = 1 << 16;
inline constexpr uint16_t kPollingLoopCost = kTimeSlice / 128;

/// An op before it has its place and its registers.
struct DraftOp {
  Op op;
  OpInfo info;
  std::vector<Operand> outputs, inputs;
  /// For a branch, the number of its label.
  uint32_t label = 0;
  /// A call is a Branch to `callee`, or a Jump, after which the function goes on.
  bool isCall = false;
  const ptx::Function *callee = nullptr;
  bool isGuarded = false;
  /// Its result can change without this thread doing anything.
  bool polls = false;
  /// Its first input is an address, perhaps of shared memory.
  bool touchesShared = false;
  /// For a load or store that is neither volatile nor ordered: its bytes.
  uint32_t plainBytes = 0;
  /// The output is the address of this shared symbol.
  std::optional<uint32_t> definesSymbol;
  /// Bit i: if input i is an address, the output is one into the same array.
  uint8_t addressInputs = 0;
  /// The output is the first input less the second.
  bool subtracts = false;
  /// The output is just the input; or the sum of the two, wrapping round.
  bool isPlainCopy = false, isPlainSum = false;
  /// For an op of two inputs: the handler that also adds a third to the result.
  Handler withAddend = nullptr;
  /// For Role::Effect and Role::Combine. Bit i: no shared address and no synchronisation depends on input i. The last
  /// bit stands for all further inputs.
  uint64_t dataInputs = 0;
  /// For those roles, and for an op without inputs: the outputs follow from the inputs and from what is the same in
  /// every cluster that repeats another, such as the lanes that run and the state of an mbarrier.
  bool isPredictable = false;
  /// For Role::Effect: it only orders what a script does in order anyway.
  bool onlyOrders = false;
  /// For an atomic: it gives no result, and two of its kind may change places.
  bool commutes = false;
  /// Its RepeatPlan::movers where its global address is on the tape. That is the input after any shared address.
  const Handler *tapedMovers = nullptr;
};

struct DraftRegister {
  Operand::Width width = Operand::Width::Word;
  /// Lives inside one instruction, so a write under a guard needs no earlier value.
  bool isTemporary = false;
};

/// Registers 0 and 1 of every function are the same two words, and keep their slots.
inline constexpr Operand kLinkRegister{0, Operand::File::Registers}, kStackRegister{1, Operand::File::Registers};
inline constexpr uint32_t kPinnedRegisters = 2;

struct DraftFunction {
  std::vector<DraftOp> ops;
  std::vector<DraftRegister> registers{kPinnedRegisters};
  /// The op at each label. Label 0 is the entry.
  std::vector<uint32_t> labels{0};
};

/// Ops [begin, end) of a function, entered only at the first.
struct BasicBlock {
  uint32_t begin = 0, end = 0;
  std::vector<uint32_t> successors, predecessors;
};

/// In the order of the ops. The last op must not fall through.
std::vector<BasicBlock> findBasicBlocks(const DraftFunction &function);

/// Drops what cannot be reached and orders the rest: a loop is in one piece, and every other block comes after all
/// that lead to it. Sets each branch's `target`, `loopCost` and `join`, counting ops from the function's first.
void layOut(DraftFunction &function, const Operand &alwaysTrue);

/// Sets OpInfo::symbol.
void traceSharedSymbols(DraftFunction &function);

/// Sets OpInfo::isResultRead, and what it says of a store's value.
void traceValues(DraftFunction &function);

/// Sets OpInfo::requestBytes.
void findMergedAccesses(DraftFunction &function, const Kernel &kernel);

/// Drops copies that need not be made, and joins products and shifts to the sums that use them. For after the passes
/// above, which read the ops as PTX has them.
void takeShortcuts(DraftFunction &function);

/// For each register, whether it may be read before it is written.
std::vector<bool> findLiveAtEntry(const DraftFunction &function);

/// Sets the RepeatPlans and Kernel::displacements. No script holds a call, so only those of the entry count.
void planRepeats(DraftFunction &function, Kernel &kernel);

/// Replaces register numbers by offsets into slots that it adds to the kernel. Registers share a slot where their
/// lives do not overlap, which keeps a block's registers in the processor's cache.
void allocateRegisters(DraftFunction &function, Kernel &kernel);

} // namespace tilecheck::exec
