#include "instructions/table.h"

#include "decode/decoder.h"

namespace tilecheck::exec {
namespace {

std::multimap<std::string_view, InstructionEntry> makeTable() {
  const InstructionFamily families[] = {
      tensorMemoryInstructions(),  // Before the plain `and`.
      asyncCopyInstructions(),     //
      atomicInstructions(),        //
      barrierInstructions(),       //
      bitsInstructions(),          //
      bulkCopyInstructions(),      //
      compareInstructions(),       //
      controlInstructions(),       //
      convertInstructions(),       //
      distributedInstructions(),   //
      fenceInstructions(),         //
      floatingInstructions(),      //
      halfInstructions(),          //
      integerInstructions(),       //
      launchControlInstructions(), //
      loadStoreInstructions(),     //
      markerInstructions(),        //
      matrixMoveInstructions(),    //
      mbarrierInstructions(),      //
      mmaInstructions(),           //
      moveInstructions(),          //
      stackInstructions(),         //
      subwordInstructions(),       //
      tensorCopyInstructions(),    //
      videoInstructions(),         //
      warpInstructions(),          //
      wgmmaInstructions(),         //
      wmmaInstructions(),          //
  };
  std::multimap<std::string_view, InstructionEntry> table;
  for (const InstructionFamily family : families)
    for (const InstructionEntry &entry : family) table.emplace(entry.opcode, entry);
  return table;
}

} // namespace

void decodeInstruction(Decoder &decoder) {
  static const auto kTable = makeTable();
  auto [entry, end] = kTable.equal_range(decoder.instruction.opcode);
  for (; entry != end; ++entry)
    if (entry->second.accepts == nullptr || entry->second.accepts(decoder)) return entry->second.decode(decoder);
  decoder.fail("unknown instruction");
}

} // namespace tilecheck::exec
