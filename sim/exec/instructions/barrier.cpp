#include "block_barriers.h"
#include "decode/decoder.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"

namespace tilecheck::exec {
namespace {

void synchronizeWarp(const Op &op, Warp &warp, LaneMask lanes) {
  // Lanes at several instructions meet once: the part with the lowest lane tells the observer.
  if (firstLane(lanes) != firstLane(warp.participants)) return;
  if (!op.input().isRegister() && lanes == warp.participants)
    return warp.cluster->observer.warpSynchronized(warp, lanes);
  // Tiles of one warp pass together, each with its own mask.
  const auto *masks = reinterpret_cast<const LaneMask *>(warp.exchanged);
  for (LaneMask left = warp.participants; left != 0;) {
    const LaneMask tile = (masks[firstLane(left)] | 1U << firstLane(left)) & left;
    warp.cluster->observer.warpSynchronized(warp, tile);
    left &= ~tile;
  }
}

void decodeWarpBarrier(Decoder &decoder) {
  decoder.requireOneOf({"sync"});
  const Operand members = decoder.source<uint32_t>(0);
  emitOrdering(decoder, synchronizeWarp, {members}).op.flow = Flow::Converge;
}

void decodeBarrier(Decoder &decoder) {
  if (decoder.take("warp")) return decodeWarpBarrier(decoder);
  decoder.take("cta");
  BarrierForm form{.isAligned = decoder.take("aligned") || decoder.instruction.opcode == "bar"};
  form.action = BarrierForm::Action(decoder.requireOneOf({"sync", "arrive", "red"}));
  std::vector<Operand> outputs;
  const bool reduces = form.action == BarrierForm::Count;
  if (reduces) {
    form.action = BarrierForm::Action(BarrierForm::Count + decoder.requireOneOf({"popc", "and", "or"}));
    decoder.requireOneOf({form.action == BarrierForm::Count ? "u32" : "pred"});
    outputs.push_back(form.action == BarrierForm::Count ? decoder.destination<uint32_t>(0)
                                                        : decoder.destination<bool>(0));
  }
  const size_t first = outputs.size();
  const bool hasCount = decoder.operandCount() > (reduces ? 3 : 1);
  std::vector<Operand> inputs{decoder.source<uint32_t>(first),
                              hasCount ? decoder.source<uint32_t>(first + 1) : decoder.constant(0)};
  if (reduces) inputs.push_back(decoder.source<bool>(hasCount ? 3 : 2));
  DraftOp &draft =
      decoder.emit(arriveAtBarrier, std::move(outputs), std::move(inputs), reduces ? Role::Combine : Role::Effect);
  draft.op.flow = Flow::Barrier;
  draft.op.variant = std::bit_cast<uint32_t>(form);
}

bool isInsideBlock(const Decoder &decoder) { return !decoder.has("cluster"); }

} // namespace

InstructionFamily barrierInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"bar", decodeBarrier}, {"barrier", decodeBarrier, isInsideBlock}};
  return kEntries;
}

} // namespace tilecheck::exec
