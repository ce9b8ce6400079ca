// Instructions whose results the simulator does not compute. Only a trial can pass them.
#pragma once

#include "decode/decoder.h"
#include "tilecheck/exec/cluster.h"

namespace tilecheck::exec {

/// Fails unless the program may make up results. `feature` is a plural.
inline void requireMadeUpResults(const Decoder &decoder, const std::string &feature) {
  if (decoder.function.owner.program.results() == Results::Exact) decoder.fail(feature + " are not supported");
}

inline void ignoreModifiers(Decoder &decoder) {
  for (const std::string &modifier : decoder.instruction.modifiers) decoder.take(modifier);
}

/// A handler that fills its outputs with floats from 1 to 2, which follow from the inputs and the lane. Were they all
/// equal, unordered stores of them would pass as stores of one value.
inline void makeUpWords(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr uint32_t kOne = 0x3f800000, kOddMultiplier = 0x9e3779b1, kBitsAboveFraction = 9;
  forEachLane(lanes, [&](unsigned lane) {
    uint32_t hash = warp.block->rankInCluster * kWarpSize + lane;
    for (const Operand &input : op.inputs()) hash = std::rotl(hash * kOddMultiplier, 13) + warp.readBits(input, lane);
    for (const Operand &output : op.outputs()) {
      hash = (std::rotl(hash, 13) + 1) * kOddMultiplier;
      warp.write(output, lane, kOne | hash >> kBitsAboveFraction);
    }
  });
}

} // namespace tilecheck::exec
