#pragma once

#include "kernel_form.h"

namespace tilecheck::analysis::prover {

/// What one statement of inline PTX does.
struct PtxEffect {
  enum class Kind {
    Computes,     ///< Touches no shared memory and waits for no other warp; or is a fence.
    MovesAddress, ///< Copies a value or changes its address space or width.
    ReadsLane,
    AccessesGlobal,
    Accesses, ///< `amount` bytes at the address.
    CommitsCopies,
    AwaitsCopies, ///< Until at most `amount` groups are incomplete.
    Barrier,
    Traps,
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
  /// Set if the amount is this operand of the assembly instead.
  std::optional<unsigned> amountOperand;
  /// The address is this operand of the assembly plus the offset, and plus `offsetOperand` if there is one.
  unsigned operand = 0;
  int64_t offset = 0;
  std::optional<unsigned> offsetOperand;
  /// The operands of the assembly that the statement names anywhere else.
  std::vector<unsigned> otherOperands;
  bool isPredicated = false;
  /// The operands of the assembly that alone decide the predicate, if that is known.
  std::optional<std::vector<unsigned>> deciders;
};

/// Takes the text as LLVM has it, with `$0` for an operand. Only what is listed here is understood.
std::vector<PtxEffect> effectsOf(std::string_view assembly);

/// How a wmma load or store lays its matrix out: as rows or columns that are contiguous.
struct MatrixLayout {
  uint32_t lines = 0, length = 0, elementBytes = 0;
};

/// Takes the name of LLVM's intrinsic. Nothing for elements smaller than a byte.
std::optional<MatrixLayout> matrixLayoutOf(std::string_view intrinsic);

} // namespace tilecheck::analysis::prover
