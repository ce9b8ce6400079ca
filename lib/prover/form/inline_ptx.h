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
  bool isPredicated = false;
  /// The operands of the assembly that alone decide the predicate, if that is known.
  std::optional<std::vector<unsigned>> deciders;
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
