#include "instructions/table.h"

#include "decode/decoder.h"
#include "instructions/algebra.h"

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

std::optional<Algebra> algebraOf(Handler handler) {
  static const auto kByHandler = [] {
    std::unordered_map<Handler, Algebra> all;
    for (const auto family : {bitsAlgebra, compareAlgebra, integerAlgebra, moveAlgebra})
      for (const Algebra &algebra : family()) all[algebra.handler] = algebra;
    return all;
  }();
  const auto found = kByHandler.find(handler);
  return found == kByHandler.end() ? std::nullopt : std::optional(found->second);
}

void decodeInstruction(Decoder &decoder) {
  static const auto kTable = makeTable();
  auto [entry, end] = kTable.equal_range(decoder.instruction.opcode);
  for (; entry != end; ++entry)
    if (entry->second.accepts == nullptr || entry->second.accepts(decoder)) return entry->second.decode(decoder);
  decoder.fail("unknown instruction");
}

} // namespace tilecheck::exec
