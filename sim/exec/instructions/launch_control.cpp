// `clusterlaunchcontrol`. Every cluster of a grid is launched, so a request to cancel one always fails, as it may on a
// GPU.
#include "instructions/bulk_transfer.h"
#include "instructions/table.h"

namespace tilecheck::exec {
namespace {

void refuseToCancel(const Transfer &transfer) {
  constexpr std::array<std::byte, kPieceBytes> kRefusal{};
  transfer.requireAligned("asks for an answer at an address that is", transfer.sharedAddress(), kPieceBytes);
  transfer.writeShared({transfer.sharedAddress()}, kRefusal);
}

void maskAllBlocks(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes,
              [&](unsigned lane) { warp.write(op.output(), lane, (1U << warp.cluster->allBlocks().size()) - 1); });
}

void decodeRequest(Decoder &decoder) {
  decoder.ignore({"async", "shared::cta", "mbarrier::complete_tx::bytes", "b128"});
  const Operand none = decoder.constant(0);
  const Operand blocks = decoder.take("multicast::cluster::all")
                             ? decoder.emit(maskAllBlocks, {decoder.temporary(Operand::Width::Word)}, {}).outputs[0]
                             : none;
  const Operand mbarrier = wholeAddress(decoder, decoder.operand(1), ptx::Space::Shared);
  decoder
      .emitAccess(transferEach<refuseToCancel>, Role::Effect, decoder.address(decoder.operand(0), ptx::Space::Shared),
                  kPieceBytes, {}, {none, mbarrier, blocks, none})
      .op.variant = std::bit_cast<uint32_t>(Reduction{});
}

/// An answer's first word is not 0 if a cluster was cancelled. Reading it keeps the load of the answer in use.
void testAnswer(const Op &op, Warp &warp, LaneMask lanes) {
  LaneMask cancelled = 0;
  forEachLane(lanes, [&](unsigned lane) { cancelled |= uint32_t(warp.readBits(op.input(), lane) != 0) << lane; });
  warp.writePredicate(op.output(), lanes, cancelled);
}

void decodeLaunchControl(Decoder &decoder) {
  if (decoder.requireOneOf({"try_cancel", "query_cancel"}) == 0) return decodeRequest(decoder);
  const Operand answer = decoder.sources(decoder.operand(1), typeOf<uint64_t>(), 2).front();
  decoder.ignore({"pred", "v4", "b32", "b128"});
  if (decoder.requireOneOf(
          {"is_canceled", "get_first_ctaid", "get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"}) == 0) {
    decoder.emit(testAnswer, {decoder.destination<bool>(0)}, {answer});
    return;
  }
  for (const ptx::Operand &part : decoder.parts(decoder.operand(0)))
    decoder.emitCopy(decoder.destination(part, typeOf<uint32_t>()), decoder.constant(0));
}

} // namespace

InstructionFamily launchControlInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"clusterlaunchcontrol", decodeLaunchControl}};
  return kEntries;
}

} // namespace tilecheck::exec
