#pragma once

#include <span>
#include <string_view>

namespace tilecheck::exec {

class Decoder;

/// Several families may have one opcode, as integers and floats both have `add`.
struct InstructionEntry {
  std::string_view opcode;
  void (*decode)(Decoder &decoder) = nullptr;
  /// Whether an instruction is this entry's; without a test, it is. The first entry that accepts it decodes it.
  bool (*accepts)(const Decoder &decoder) = nullptr;
};

using InstructionFamily = std::span<const InstructionEntry>;

// Each is listed in table.cpp.
InstructionFamily asyncCopyInstructions();
InstructionFamily atomicInstructions();
InstructionFamily barrierInstructions();
InstructionFamily bitsInstructions();
InstructionFamily bulkCopyInstructions();
InstructionFamily compareInstructions();
InstructionFamily controlInstructions();
InstructionFamily convertInstructions();
InstructionFamily distributedInstructions();
InstructionFamily fenceInstructions();
InstructionFamily floatingInstructions();
InstructionFamily halfInstructions();
InstructionFamily integerInstructions();
InstructionFamily launchControlInstructions();
InstructionFamily loadStoreInstructions();
InstructionFamily markerInstructions();
InstructionFamily matrixMoveInstructions();
InstructionFamily mbarrierInstructions();
InstructionFamily mmaInstructions();
InstructionFamily moveInstructions();
InstructionFamily stackInstructions();
InstructionFamily subwordInstructions();
InstructionFamily tensorCopyInstructions();
InstructionFamily tensorMemoryInstructions();
InstructionFamily videoInstructions();
InstructionFamily warpInstructions();
InstructionFamily wgmmaInstructions();
InstructionFamily wmmaInstructions();

/// Throws Error if no family has it.
void decodeInstruction(Decoder &decoder);

} // namespace tilecheck::exec
