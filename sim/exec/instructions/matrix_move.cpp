// `ldmatrix` and `stmatrix`: each of 8, 16 or 32 lanes names one 16-byte row of an 8x8 matrix of 16-bit elements.
#include "instructions/mma.h"
#include "instructions/table.h"
#include "memory_request.h"

namespace tilecheck::exec {
namespace {

constexpr unsigned kSide = 8, kRowBytes = kSide * sizeof(uint16_t);

using Rows = Lanes<std::array<uint16_t, kSide>>;

/// The element that a half of a lane's register holds: four lanes share a row, or a column if transposed.
uint16_t &elementOf(Rows &rows, bool isTransposed, unsigned matrix, unsigned lane, unsigned half) {
  const unsigned major = lane / 4, minor = lane % 4 * 2 + half;
  return isTransposed ? rows[matrix * kSide + minor][major] : rows[matrix * kSide + major][minor];
}

template <class Move> void moveRows(MemoryRequest &request, unsigned matrices, LaneMask lanes, Move move) {
  requireWholeWarp(*request.op, *request.warp, lanes);
  request.banks = BankOperation::Matrix;
  request.isCollective = true;
  for (lanes &= kAllLanes >> (kWarpSize - kSide * matrices); lanes != 0;) {
    lanes = locate(request, lanes);
    forEachLane(request.lanes, move);
  }
}

void loadMatrices(const Op &op, Warp &warp, LaneMask lanes) {
  Rows rows{};
  MemoryRequest request(op, warp, AccessKind::Read, kRowBytes);
  moveRows(request, op.outputCount, lanes,
           [&](unsigned lane) { std::memcpy(rows[lane].data(), request.at(lane), kRowBytes); });
  for (unsigned matrix = 0; matrix < op.outputCount; ++matrix)
    forEachLane(lanes, [&](unsigned lane) {
      const auto half = [&](unsigned which) { return uint32_t{elementOf(rows, op.variant != 0, matrix, lane, which)}; };
      warp.write(op.output(matrix), lane, half(0) | half(1) << 16);
    });
}

void storeMatrices(const Op &op, Warp &warp, LaneMask lanes) {
  const unsigned matrices = op.inputCount - 2;
  Rows rows{};
  for (unsigned matrix = 0; matrix < matrices; ++matrix)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned half = 0; half < 2; ++half)
        elementOf(rows, op.variant != 0, matrix, lane, half) =
            warp.read<uint32_t>(op.input(1 + matrix), lane) >> 16 * half;
  MemoryRequest request(op, warp, AccessKind::Write, kRowBytes);
  request.values = reinterpret_cast<const std::byte *>(rows.data());
  moveRows(request, matrices, lanes,
           [&](unsigned lane) { std::memcpy(request.at(lane), rows[lane].data(), kRowBytes); });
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
