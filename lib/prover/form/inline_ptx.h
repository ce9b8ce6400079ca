#pragma once

#include "kernel_form.h"

#include <map>

namespace tilecheck::analysis::prover {

/// What one statement of inline PTX does.
struct PtxEffect {
  enum class Kind {
    Computes,     ///< Touches no shared memory and waits for no other warp; or is a fence.
    MovesAddress, ///< Copies a value or changes its address space or width.
    AccessesGlobal,
    Accesses, ///< `amount` bytes at the address.
    CommitsCopies,
    AwaitsCopies, ///< Until at most `amount` groups are incomplete.
    Barrier,
    Traps,
    Simulated, ///< As Opcode::Simulated.
    Polls,     ///< The same, for an attempt to see an mbarrier's phase complete.
    Branches,
    Unknown,
  };

  Kind kind = Kind::Unknown;
  /// "ld.shared.f32".
  std::string mnemonic;
  AccessKind access = AccessKind::Read;
  bool isShared = false;
  uint32_t amount = 0;
  /// As Instruction::lanes.
  uint32_t lanes = 32;
  /// The address is this operand of the assembly plus the offset.
  unsigned operand = 0;
  int64_t offset = 0;
  /// The special register that it reads, such as "%laneid"; may be empty.
  std::string source;
  /// It turns a shared address into a generic one.
  bool makesGeneric = false;
  /// The operands of the assembly that the statement names anywhere else.
  std::vector<unsigned> otherOperands;
  /// For AwaitsCopies.
  bool commitsFirst = false;
  bool isPredicated = false;
  /// The operands of the assembly that alone decide the predicate, if that is known.
  std::optional<std::vector<unsigned>> deciders;

  /// The operands of the assembly that it reads, less data and global addresses.
  std::vector<unsigned> decisiveOperands;
  /// It names nothing but those and the assembly's own registers, and its results follow from the thread and these.
  bool isRepeatable = false;
  /// They follow from these alone.
  bool isPure = false;
  bool isFence = false;
  /// For a bulk copy: what its tile's address, which is `operand`, must be a multiple of.
  uint32_t alignment = 1;
  /// For Simulated: it waits for other threads; it gives an mbarrier's token; it maps an address to another block.
  bool waits = false, givesToken = false, mapsAddress = false;
};

/// Takes the text as LLVM has it, with `$0` for an operand, and the operands that are constants. Only what is listed
/// here is understood.
std::vector<PtxEffect> effectsOf(std::string_view assembly, const std::map<unsigned, int64_t> &constants = {});

/// How a wmma load or store lays its matrix out: as rows or columns that are contiguous.
struct MatrixLayout {
  uint32_t lines = 0, length = 0, elementBytes = 0;
};

/// Takes the name of LLVM's intrinsic. Nothing for elements smaller than a byte.
std::optional<MatrixLayout> matrixLayoutOf(std::string_view intrinsic);

} // namespace tilecheck::analysis::prover
