// `ldmatrix` and `stmatrix`: each of 8, 16 or 32 lanes names one 16-byte row of an 8x8 matrix of 16-bit elements.
#include "instructions/mma.h"
#include "instructions/table.h"
#include "memory_request.h"
#include "repeat/track.h"

namespace tilecheck::exec {
namespace {

constexpr unsigned kSide = 8, kRowBytes = kSide * sizeof(uint16_t);

/// The rows that lanes name, one after another: four lanes of a register share a row.
using Matrices = std::array<Lanes<uint32_t>, kWarpSize / kSide>;

void copyMatrix(const Op &op, const uint32_t *from, uint32_t *to) {
  if (op.variant != 0)
    transposeHalves(from, to);
  else
    std::memcpy(to, from, kSlotBytes);
}

LaneMask lanesWithRows(unsigned matrices) { return kAllLanes >> (kWarpSize - kSide * matrices); }

/// Calls `move()` for each piece of memory that the request is located in.
template <class Move> void moveRows(MemoryRequest &request, unsigned matrices, LaneMask lanes, Move move) {
  requireWholeWarp(*request.op, *request.warp, lanes);
  request.banks = BankOperation::Matrix;
  request.isCollective = true;
  for (lanes &= lanesWithRows(matrices); lanes != 0; move()) lanes = locate(request, lanes);
}

void loadMatrices(const Op &op, Warp &warp, LaneMask lanes) {
  Matrices rows{};
  MemoryRequest request(op, warp, AccessKind::Read, kRowBytes);
  moveRows(request, op.outputCount, lanes,
           [&] { request.places().read<kRowBytes>(reinterpret_cast<std::byte *>(rows.data())); });
  for (unsigned at = 0; at < op.outputCount; ++at) copyMatrix(op, rows[at].data(), warp.lanes<uint32_t>(op.output(at)));
}

/// A mover of a RepeatPlan.
template <WarpAccess::Pattern Spread> void loadMatricesAgain(const Op &op, Warp &warp, LaneMask lanes) {
  Matrices rows;
  if (lanes != kAllLanes) rows = {};
  recordedPlaces(warp, lanes & lanesWithRows(op.outputCount), Spread)
      .template read<kRowBytes>(reinterpret_cast<std::byte *>(rows.data()));
  for (unsigned at = 0; at < op.outputCount; ++at) copyMatrix(op, rows[at].data(), warp.lanes<uint32_t>(op.output(at)));
}

void storeMatrices(const Op &op, Warp &warp, LaneMask lanes) {
  const unsigned matrices = op.inputCount - 2;
  Matrices rows{};
  for (unsigned at = 0; at < matrices; ++at) copyMatrix(op, warp.lanes<uint32_t>(op.input(1 + at)), rows[at].data());
  MemoryRequest request(op, warp, AccessKind::Write, kRowBytes);
  request.values = reinterpret_cast<const std::byte *>(rows.data());
  moveRows(request, matrices, lanes, [&] { request.write(request.values); });
  warp.cluster->progressed = true;
}

void decodeMatrixMove(Decoder &decoder) {
  const bool isLoad = decoder.instruction.opcode == "ldmatrix";
  decoder.ignore({"sync", "aligned"});
  decoder.requireOneOf({"m8n8"});
  decoder.requireOneOf({"b16"});
  const unsigned matrices = 1U << decoder.requireOneOf({"x1", "x2", "x4"});
  const Address address = decoder.address(decoder.operand(isLoad ? 1 : 0), decoder.takeSpace());
  std::vector<Operand> outputs, inputs;
  if (isLoad)
    outputs = decoder.destinations(decoder.operand(0), typeOf<uint32_t>(), matrices);
  else
    inputs = decoder.sources(decoder.operand(1), typeOf<uint32_t>(), matrices);
  inputs.push_back(decoder.constant(kAllLanes));
  DraftOp &draft = decoder.emitAccess(isLoad ? loadMatrices : storeMatrices, Role::Combine, address, kRowBytes,
                                      std::move(outputs), std::move(inputs));
  draft.op.flow = Flow::Converge;
  draft.dataInputs = UINT64_MAX << 1;
  using enum WarpAccess::Pattern;
  static constexpr Handler kMovers[] = {loadMatricesAgain<Scattered>, loadMatricesAgain<Broadcast>,
                                        loadMatricesAgain<Contiguous>};
  if (isLoad && address.space == ptx::Space::Shared) draft.info.repeat.movers = kMovers;
  draft.op.variant = uint32_t(decoder.take("trans"));
}

} // namespace

std::vector<Fragment> matrixMoveFragments(const WarpAccess &access, unsigned lane, unsigned byte) {
  const Op &op = *access.op;
  if (op.run != loadMatrices && op.run != storeMatrices) return {};
  const unsigned row = lane % kSide, column = byte / sizeof(uint16_t);
  const unsigned holder = op.variant != 0 ? column * 4 + row / 2 : row * 4 + column / 2;
  return {{lane / kSide + unsigned(op.run == storeMatrices), 1U << holder}};
}

InstructionFamily matrixMoveInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"ldmatrix", decodeMatrixMove}, {"stmatrix", decodeMatrixMove}};
  return kEntries;
}

} // namespace tilecheck::exec
