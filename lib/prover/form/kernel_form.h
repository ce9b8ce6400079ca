#pragma once

#include "tilecheck/frontend/marked_kernel.h"
#include "tilecheck/symbolic/term.h"

#include <map>
#include <set>

namespace tilecheck::analysis::prover {

using ValueId = uint32_t;
using BlockId = uint32_t;
using LoopId = uint32_t;
inline constexpr uint32_t kNone = UINT32_MAX;

enum class Opcode : uint8_t {
  // These give a value.
  Constant,      ///< `number`.
  Argument,      ///< `bytes` bytes at offset `number` of parameter `index`.
  Register,      ///< The Register `index`, along axis `number`.
  SharedAddress, ///< The start of array `index`.
  Compute,       ///< `op` of the operands.
  Phi,           ///< Its operands are the arguments of the edges into its block.
  Pure,          ///< Some function of the operands that is not modelled, such as a float's.
  Load,          ///< What is at the address operands[0].
  Exchange,      ///< A function of the operands of several lanes, by the Exchange `index`.
  Uniform,       ///< An unknown value that all threads of the block agree on.
  Varying,       ///< An unknown value of the thread's own.
  AnyBelow,      ///< Stands for every number below `number`.
  // These have an effect.
  Access,     ///< To `bytes` bytes at operands[0]. A write may have the value as operands[1].
  CheckIndex, ///< operands[0] must be below `number`.
  Barrier,
  WarpBarrier,  ///< operands[0] is the mask.
  Assume,       ///< A thread for which operands[0] is false traps.
  Return,       ///< A `return` statement.
  CommitCopies, ///< Closes a group of asynchronous copies.
  AwaitCopies,  ///< Waits until at most operands[0] groups are incomplete.
  /// Only a trial can follow it: an mbarrier, a bulk copy, `wgmma`, a named barrier, another block's memory. Its
  /// operands decide all that it does to shared memory and to the order of threads.
  Simulated,
  Unmodelled,
};

enum class Register : uint8_t { ThreadIndex, BlockSize, BlockIndex, GridSize, Lane, DynamicBytes };
/// The first operand of all but Other is the mask. A shuffle's next are the value, the lane and the clamp.
enum class Exchange : uint8_t { Other, Butterfly, FromLane, SameForAll };

enum class AccessKind : uint8_t { Read, Write, Atomic, AsyncWrite };

struct Instruction {
  Opcode opcode = Opcode::Unmodelled;
  symbolic::Op op = symbolic::Op::Constant;
  AccessKind access = AccessKind::Read;
  /// Of its value: 64 for a pointer, and for anything that is no number of up to 64 bits.
  unsigned width = 64;
  std::vector<ValueId> operands;
  uint64_t number = 0;
  uint32_t index = 0, bytes = 0;
  /// An index into MarkedKernel::chains, or kNone.
  uint32_t chain = kNone;
  /// What it is, for a message. A Simulated fence has none.
  std::string name;
  /// For an Access or a Load: it is known to reach shared memory; the lanes of a warp share its bytes out among them.
  bool isShared = false, isCollective = false;

  /// For an Access: only so many lanes of each warp, the first, give an address.
  uint32_t lanes = 32;
  /// For an Access that may not happen: a value that depends on all that decides it.
  ValueId condition = kNone;
  /// For an Access or a Simulated copy: what operands[0] must be a multiple of.
  uint32_t alignment = 1;
  /// For a Load: it reads the thread's own local memory.
  bool isLocal = false;
  /// For a Compute that only copies an address: the index into KernelForm::views of the view that it makes.
  uint32_t madeView = kNone;
  /// For a Varying or Uniform value: a thread gets the same in every run in which its operands are the same.
  bool isRepeatable = false;
  /// For a Varying value: the caller's data gives it.
  bool isData = false;
  /// In a FreedKernel: an Access that passes a datum on, or the Simulated instruction at which that is taken.
  bool relays = false;
  /// For Simulated: the thread waits here for others.
  bool waits = false;
  /// For a Pure value of two operands.
  bool commutes = false;
  /// Bit i: the value may be an address in array i.
  uint64_t arrays = 0;
  /// It is computed from such addresses and is none itself, as their sum is.
  bool isScrambled = false;
  /// The views that the address may come through, ascending.
  std::vector<uint32_t> views;
  /// A branch or a shared address depends on the value.
  bool isRelevant = false;
};

struct Edge {
  BlockId target = 0;
  /// The selector's value that takes this edge. The last edge is taken for all other values.
  uint64_t when = 0;
  /// One for each phi of the target.
  std::vector<ValueId> arguments;
};

struct Block {
  std::vector<ValueId> phis, body;
  /// Only with several edges.
  ValueId selector = kNone;
  std::vector<Edge> edges;
  /// The innermost.
  LoopId loop = kNone;
  /// The nearest block that every path from here passes.
  BlockId join = kNone;
};

struct Loop {
  BlockId header = 0;
  LoopId parent = kNone;
  /// Ascending, with those of inner loops.
  std::vector<BlockId> blocks;
};

struct Array {
  std::string name;
  /// None for the dynamic one.
  std::optional<uint64_t> bytes;
  uint64_t alignment = 1;
};

struct View {
  std::string name;
  /// As frontend::ElementType::scalar.
  std::string scalar;
};

/// A kernel reduced to what decides its shared addresses and barriers. Blocks are numbered so that only a loop's back
/// edges go down, and a value leaves its loop only through a phi.
struct KernelForm {
  std::vector<Instruction> instructions;
  /// Evaluated before the first block.
  std::vector<ValueId> prologue;
  std::vector<Block> blocks;
  std::vector<Loop> loops;
  std::vector<Array> arrays;
  std::vector<View> views;
  /// It declares dynamic arrays of different types, which all start at one byte.
  bool mixesDynamicArrays = false;
  bool hasCopies = false;

  const Instruction &operator[](ValueId value) const { return instructions[value]; }
  bool isInside(BlockId block, LoopId loop) const;
  /// The blocks that some path leads to from this one.
  std::set<BlockId> successorsOf(BlockId from) const;
  bool holds(LoopId loop, Opcode opcode) const;
};

/// What cannot be expressed becomes an Unmodelled instruction.
KernelForm translate(const frontend::MarkedKernel &kernel);

/// Fills in `arrays`, `views` and `isRelevant`, and drops the accesses that cannot reach shared memory. `translate`
/// ends with it.
void traceSharedAddresses(KernelForm &form);

/// One attempt to see an mbarrier's phase complete: a Simulated instruction, and the Constant that it gives if it does.
struct Poll {
  ValueId attempt = kNone, result = kNone;
};

/// Whether a thread whose attempt fails can only make the same one again, and comes out no different for it. Then each
/// acts as if it waited until it succeeds.
bool pollsOnlyRetry(const KernelForm &form, std::span<const Poll> polls);

/// Whether every block makes the same shared accesses and meets the same barriers whatever the data and the schedule,
/// given which Argument and Register instructions have one value for the whole launch, and which Exchange instructions
/// read only lanes that take part.
bool behavesAlike(const KernelForm &form, const std::function<bool(const Instruction &)> &isFixed);

} // namespace tilecheck::analysis::prover
