// Blackwell's `tcgen05`, as far as it touches shared memory. Tensor memory itself is not kept.
//
// A product or a copy reads its matrices from when it is issued. Those reads complete on an mbarrier that stands for
// the thread and is never waited on; each later commit of the thread hands them on to a real one.
#include "instructions/distributed.h"
#include "instructions/made_up.h"
#include "instructions/matrix_descriptor.h"
#include "instructions/mbarrier.h"
#include "instructions/mma.h"
#include "instructions/table.h"
#include "tilecheck/core/error.h"

namespace tilecheck::exec {
namespace {

/// Beyond any shared memory, and beyond the stand-ins of `wgmma`.
constexpr uint32_t kFirstStandIn = 3U << 30;
/// A product takes this much of each row of its matrices.
constexpr unsigned kDepthBytes = 32;

uint32_t bitsAt(uint64_t word, unsigned first, unsigned count) { return word >> first & ((1U << count) - 1); }

/// One thread's product or copy. `immediate` is the number of blocks that take part.
struct Reader {
  const Op &op;
  Warp &warp;
  unsigned lane;

  [[noreturn]] void refuse(std::string_view feature) const {
    throw Error("'{}' has a tcgen05 instruction with {}, which cannot be simulated", warp.cluster->kernel.name,
                feature);
  }

  Descriptor matrixAt(unsigned input) const {
    const auto bits = warp.read<uint64_t>(op.input(input), lane);
    if (bitsAt(bits, 61, 1) != 0) refuse("a swizzle of 32-byte units");
    if (bitsAt(bits, 52, 1) != 0) refuse("an absolute leading dimension");
    return Descriptor(bits);
  }

  /// Both blocks of a pair have their parts at the same addresses.
  void read(Pieces pieces) const {
    MemoryRequest request(op, warp, AccessKind::Read, kPieceBytes);
    request.timing = Timing::Signalled;
    request.mbarrier = kFirstStandIn + warp.thread(lane);
    request.issuer = lane;
    for (uint32_t peer = 0; peer < op.immediate; ++peer) {
      const uint32_t rank = warp.block->rankInCluster ^ peer;
      if (rank >= warp.cluster->allBlocks().size())
        warp.cluster->stop(Stop::Cause::Trap, op, warp, lane, "works on a pair of blocks, and its block has no peer");
      if (peer != 0)
        for (uint32_t &piece : pieces) piece = addressInRank(piece, rank);
      locatePieces(request, pieces, [](size_t, const std::byte *) {});
    }
    warp.cluster->observer.copiesHandedOver(warp, 1U << lane, request.mbarrier);
  }

  void readRows(const Descriptor &matrix, unsigned rows, unsigned rowBytes) const {
    Pieces pieces;
    for (unsigned row = 0; row < rows; ++row)
      for (unsigned half = 0; half < rowBytes / kPieceBytes; ++half) pieces.push_back(matrix.pieceOfRow(row, half));
    read(std::move(pieces));
  }

  void readFactor(unsigned input, unsigned rows, bool isTransposed, unsigned elementBytes) const {
    const Descriptor matrix = matrixAt(input);
    if (!isTransposed) return readRows(matrix, rows, kDepthBytes);
    Pieces pieces;
    for (unsigned block = 0; block * kPieceBytes < rows * elementBytes; ++block)
      for (unsigned k = 0; k < kDepthBytes / elementBytes; ++k) pieces.push_back(matrix.pieceOfRows(block, k));
    read(std::move(pieces));
  }
};

/// The inputs are a dummy address, the word that describes the product, and the descriptors of B and perhaps of A.
/// `variant` is the bytes of an element, and `target` is 1 if two elements share one.
void issueProduct(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    const Reader reader{op, warp, lane};
    const auto form = warp.read<uint32_t>(op.input(1), lane);
    if (bitsAt(form, 31, 1) != 0 && op.target != 0) reader.refuse("a depth of 96");
    const unsigned rows = bitsAt(form, 24, 5) * 16, columns = bitsAt(form, 17, 6) * 8;
    reader.readFactor(2, columns / op.immediate, bitsAt(form, 16, 1) != 0, op.variant);
    if (op.inputCount > 3) reader.readFactor(3, rows / op.immediate, bitsAt(form, 15, 1) != 0, op.variant);
  });
}

/// The inputs are a dummy address and a descriptor. `target` is the rows, and `variant` the bytes of each.
void issueCopy(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    const Reader reader{op, warp, lane};
    reader.readRows(reader.matrixAt(1), op.target, op.variant);
  });
}

/// The inputs are the mbarrier and perhaps a mask of the blocks to arrive in.
void commit(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    const uint32_t address = warp.readBits(op.input(), lane) + op.immediate;
    if (op.inputCount == 1) return arriveAfterHandedWork(op, warp, lane, address);
    forEachLane(warp.readBits(op.input(1), lane) & UINT16_MAX,
                [&](unsigned rank) { arriveAfterHandedWork(op, warp, lane, addressInRank(address, rank)); });
  });
}

/// Stores the address of the first column for every allocation.
void allocate(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const Lanes<uint32_t> addresses{};
  MemoryRequest request(op, warp, AccessKind::Write, sizeof(uint32_t));
  request.isCollective = true;
  request.values = reinterpret_cast<const std::byte *>(addresses.data());
  locate(request, lanes);
  forEachLane(request.lanes, [&](unsigned lane) { std::memset(request.at(lane), 0, request.bytes); });
  warp.cluster->progressed = true;
}

DraftOp &emitReader(Decoder &decoder, Handler handler, std::vector<Operand> inputs) {
  const unsigned blocks = 1 + decoder.requireOneOf({"cta_group::1", "cta_group::2"});
  ignoreModifiers(decoder);
  const Address anywhere{decoder.constant(0), 0, ptx::Space::Shared};
  DraftOp &draft = decoder.emitAccess(handler, Role::Effect, anywhere, kPieceBytes, {}, std::move(inputs));
  draft.op.immediate = blocks;
  return draft;
}

void decodeProduct(Decoder &decoder) {
  if (decoder.has("sp") || decoder.has("ws")) decoder.fail("sparse and weight-stationary products are not supported");
  enum Kind : uint8_t { Tf32, F16, Bytes, Integers, ScaledBytes, Nibbles, OtherNibbles };
  const unsigned kind = decoder.requireOneOf(
      {"kind::tf32", "kind::f16", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  std::vector<Operand> inputs{decoder.source<uint32_t>(3), decoder.source<uint64_t>(2)};
  if (decoder.operand(1).kind != ptx::Operand::Kind::Address) inputs.push_back(decoder.source<uint64_t>(1));
  Op &op = emitReader(decoder, issueProduct, std::move(inputs)).op;
  op.variant = kind == Tf32 ? 4 : kind == F16 ? 2 : 1;
  op.target = uint32_t(kind >= Nibbles);
}

void decodeCopy(Decoder &decoder) {
  constexpr std::pair<unsigned, unsigned> kShapes[] = {{128, 32}, {4, 32}, {128, 16}, {64, 16}, {32, 16}};
  const auto shape = kShapes[decoder.requireOneOf({"128x256b", "4x256b", "128x128b", "64x128b", "32x128b"})];
  Op &op = emitReader(decoder, issueCopy, {decoder.source<uint64_t>(1)}).op;
  std::tie(op.target, op.variant) = shape;
}

void decodeCommit(Decoder &decoder) {
  std::vector<Operand> blocks;
  if (decoder.take("multicast::cluster")) blocks.push_back(decoder.source<uint16_t>(1));
  // A generic address of shared memory ends in the shared one.
  Address mbarrier = decoder.address(decoder.operand(0), ptx::Space::Shared);
  decoder.emitAccess(commit, Role::Effect, mbarrier, sizeof(uint64_t), {}, std::move(blocks)).op.scope = Scope::Cluster;
}

void decodeAllocation(Decoder &decoder) {
  const Address target = decoder.address(decoder.operand(0), decoder.takeSpace());
  gatherWarp(decoder, decoder.emitAccess(allocate, Role::Effect, target, sizeof(uint32_t), {}, {}));
}

void decodeLoad(Decoder &decoder) {
  const size_t results = decoder.has("red") ? 2 : 1;
  std::vector<Operand> words;
  for (size_t operand = 0; operand < results; ++operand)
    for (const ptx::Operand &part : decoder.parts(decoder.operand(operand)))
      words.push_back(decoder.destination(part, typeOf<uint32_t>()));
  decoder.emit(makeUpWords, std::move(words), {wholeAddress(decoder, decoder.operand(results), ptx::Space::Shared)});
}

void decodeTcgen(Decoder &decoder) {
  requireMadeUpResults(decoder, "instructions on tensor memory");
  enum Action : uint8_t { Product, Copy, Commit, Allocate, Load };
  switch (
      decoder.requireOneOf({"mma", "cp", "commit", "alloc", "ld", "st", "shift", "dealloc", "relinquish_alloc_permit",
                            "wait::ld", "wait::st", "fence::before_thread_sync", "fence::after_thread_sync"})) {
  case Product: decodeProduct(decoder); break;
  case Copy: decodeCopy(decoder); break;
  case Commit: decodeCommit(decoder); break;
  case Allocate: decodeAllocation(decoder); break;
  case Load: decodeLoad(decoder); break;
  default: break; // The rest concern tensor memory alone.
  }
  ignoreModifiers(decoder);
  if (decoder.operandCount() != 0) decoder.operand(decoder.operandCount() - 1);
}

/// On a GPU, bit 24 of a block's own shared addresses tells it from its peer, and clearing that bit is how CUTLASS
/// names the pair's first block. Here a block's own addresses carry no rank, so that mask needs an op of its own.
bool namesFirstOfPair(const Decoder &decoder) {
  const std::vector<ptx::Operand> &operands = decoder.instruction.operands;
  return decoder.has("b32") && operands.size() == 3 && operands[2].kind == ptx::Operand::Kind::Integer &&
         uint32_t(operands[2].value) == ~(1U << kClusterRankShift) &&
         std::ranges::any_of(decoder.function.source.instructions, [](const ptx::Instruction &other) {
           return std::ranges::count(other.modifiers, "cta_group::2") != 0;
         });
}

void mapToFirstOfPair(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    const auto address = warp.read<uint32_t>(op.input(), lane);
    warp.write(op.output(), lane, addressInRank(address, rankOfAddress(warp, address) & ~1U));
  });
}

void decodeFirstOfPair(Decoder &decoder) {
  decoder.take("b32");
  decoder.operand(2);
  decoder.emit(mapToFirstOfPair, {decoder.destination<uint32_t>(0)}, {decoder.source<uint32_t>(1)}).addressInputs = 1;
}

} // namespace

InstructionFamily tensorMemoryInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"tcgen05", decodeTcgen},
                                                  {"and", decodeFirstOfPair, namesFirstOfPair}};
  return kEntries;
}

} // namespace tilecheck::exec
