#pragma once

#include "tilecheck/core/geometry.h"
#include "tilecheck/ptx/module.h"

#include <cstdint>
#include <span>

namespace tilecheck::exec {

struct Op;
class Warp;

/// Registers are kept in slots of one 32-bit word a lane. A 64-bit register takes two; a predicate is one LaneMask.
inline constexpr uint32_t kSlotBytes = kWarpSize * sizeof(uint32_t);

struct Operand {
  enum class File : uint8_t { Registers, Constants };
  /// Registers of 8 and 16 bits are words whose upper bits mean nothing.
  enum class Width : uint8_t { Predicate, Word, DoubleWord };

  /// In bytes. Until registers are allocated, a register's number.
  uint32_t offset = 0;
  File file = File::Constants;
  Width width = Width::Word;

  bool isRegister() const { return file == File::Registers; }
  bool operator==(const Operand &) const = default;
};

/// Executes `op` for `lanes`, which is not empty.
using Handler = void (*)(const Op &op, Warp &warp, LaneMask lanes);

/// What the scheduler does with an op.
enum class Flow : uint8_t {
  Next,     ///< Runs the handler and goes on.
  Branch,   ///< Goes to `target`.
  Jump,     ///< Each lane goes to the op whose index is its first input.
  Exit,     ///< The threads end.
  Converge, ///< Waits for the lanes named by the last input, then runs the handler.
  Barrier,  ///< Runs the handler, which may leave the lanes waiting.
};

/// How values move through an op: all that a checker needs to follow data without knowing the opcode.
enum class Role : uint8_t {
  Compute,     ///< Every output of a lane depends on all its inputs.
  Copy,        ///< The output is the first input, perhaps in another width or address space.
  Select,      ///< The output is the first input if the third is true, else the second.
  Shuffle,     ///< The first output is the first input of the lane that Warp::shuffleSources names.
  Combine,     ///< Every output depends on all inputs of all lanes: votes, reductions, matrix products.
  Load,        ///< The outputs are the consecutive elements at the first input.
  Store,       ///< The inputs after the first are stored at the first.
  Atomic,      ///< Loads, and stores what it computes from that and, for each element, two further inputs.
  Exchange,    ///< As Atomic, but what it stores does not depend on what it loads.
  Conjunction, ///< Of two predicates: one that is false decides alone.
  Disjunction, ///< Of two predicates: one that is true decides alone.
  Argument,    ///< The output is the kernel's argument bytes at `immediate`.
  Effect,      ///< The inputs decide something that lies outside the registers.
};

/// The threads for which an access is atomic, or for which a fence or an arrival orders memory.
enum class Scope : uint8_t { None, Block, Cluster, Device };

/// A decoded instruction, or a part of one.
struct Op {
  Handler run = nullptr;
  /// The outputs, then the inputs.
  const Operand *operands = nullptr;
  /// An address's offset, or whatever else the handler wants.
  int64_t immediate = 0;
  /// A predicate; a constant for an op without a guard.
  Operand guard;
  LaneMask guardFlip = 0;
  /// Where a branch goes; other ops may keep what they like here.
  uint32_t target = 0;
  /// Numbers the ops that may touch shared memory, from 1.
  uint32_t accessSite = 0;
  /// Modifiers that the handler reads while it runs.
  uint32_t variant = 0;
  uint16_t outputCount = 0, inputCount = 0;
  Flow flow = Flow::Next;
  Role role = Role::Compute;
  /// Of the address, for an op that touches memory.
  ptx::Space space = ptx::Space::Generic;
  Scope scope = Scope::None;
  bool isVolatile = false;
  /// A `tc.mark` or `tc.copy`, whose id is `variant`.
  bool isMarker = false;
  /// How much of its time slice a warp spends on taking this branch backwards.
  uint16_t loopCost = 0;
  /// How many ops, from this one on, have no guard and go on to the next.
  uint16_t plainOps = 0;

  const Operand &output(unsigned index = 0) const { return operands[index]; }
  const Operand &input(unsigned index = 0) const { return operands[outputCount + index]; }
  std::span<const Operand> outputs() const { return {operands, outputCount}; }
  std::span<const Operand> inputs() const { return {operands + outputCount, inputCount}; }
};

} // namespace tilecheck::exec
