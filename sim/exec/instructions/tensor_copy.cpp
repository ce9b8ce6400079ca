// `cp.async.bulk.tensor` in tile mode, and the instructions that edit a tensor map.
#include "instructions/bulk_transfer.h"
#include "instructions/distributed.h"
#include "instructions/mbarrier.h"
#include "instructions/memory_order.h"
#include "instructions/move.h"
#include "instructions/small_floats.h"
#include "instructions/table.h"
#include "tilecheck/core/error.h"
#include "vector/transfer.h"

#include <fmt/format.h>

namespace tilecheck::exec {
namespace {

using Element = TensorMap::Element;

/// The box that one copy moves, as rows along dimension 0. A buffer holds them with no gaps and no swizzle.
class Box {
public:
  explicit Box(const Transfer &transfer) : transfer(transfer) {
    readMap();
    for (unsigned dimension = 0; dimension < map.rank; ++dimension) {
      corner[dimension] = int32_t(transfer.input(Transfer::FirstOwnInput + dimension));
      taken[dimension] = (map.box[dimension] + map.steps[dimension] - 1) / map.steps[dimension];
      if (dimension > 0) rows *= taken[dimension];
    }
    rowBytes = taken[0] * map.elementBytes();
    if (rows * rowBytes > 1U << kClusterRankShift)
      transfer.refuse("copies a box that is larger than any shared memory");
    transfer.requireAligned("gives a tensor copy a shared address that is", transfer.sharedAddress(), 128);
    transfer.requireAligned("starts the rows of a tensor copy", corner[0] * map.elementBytes(), kPieceBytes);
  }

  size_t bytes() const { return rows * rowBytes; }

  uint32_t sharedPitch() const { return map.swizzle == TensorMap::Swizzle::None ? rowBytes : map.swizzleBytes(); }

  /// The shared addresses of the buffer's pieces.
  Pieces pieces() const {
    const uint32_t span = map.swizzleBytes(), pitch = sharedPitch();
    const uint32_t perRow = rowBytes / kPieceBytes;
    Pieces all(rows * perRow);
    uint32_t start = transfer.sharedAddress();
    // Rows with no gaps between them are one.
    const size_t length = pitch == rowBytes ? all.size() : perRow;
    for (uint32_t *row = all.data(); row != all.data() + all.size(); row += length, start += pitch)
      for (uint32_t at = 0; at < length; ++at) row[at] = swizzled(start + at * kPieceBytes, span);
    return all;
  }

  /// Calls `visit(global address, byte of the buffer, bytes)` for the part of each row that lies inside the tensor.
  template <class Visit> void forEachRowInside(Visit visit) const {
    const int64_t first = std::max<int64_t>(corner[0], 0), end = std::min<int64_t>(corner[0] + taken[0], map.sizes[0]);
    const unsigned elementBytes = map.elementBytes();
    // Along dimension 1, one row is a step from the next.
    const uint32_t count = map.rank > 1 ? taken[1] : 1, step = map.steps[1];
    const uint64_t size = map.rank > 1 ? map.sizes[1] : 1, stride = map.strides[0];
    for (size_t plane = 0; plane < rows / count && first < end; ++plane)
      if (const std::optional<uint64_t> start = addressOfPlane(plane))
        for (uint64_t row = 0, index = corner[1]; row < count; ++row, index += step)
          if (index < size)
            visit(*start + index * stride + first * elementBytes,
                  (plane * count + row) * rowBytes + (first - corner[0]) * elementBytes, (end - first) * elementBytes);
  }

  /// The addresses of its first byte and past its last, if it lies whole inside the tensor.
  std::optional<std::pair<uint64_t, uint64_t>> wholeExtent() const {
    uint64_t first = map.address + corner[0] * map.elementBytes(), last = first;
    bool isWhole = corner[0] >= 0 && uint64_t(corner[0] + taken[0]) <= map.sizes[0];
    for (unsigned dimension = 1; dimension < map.rank; ++dimension) {
      const uint64_t farthest = corner[dimension] + (taken[dimension] - 1) * map.steps[dimension];
      isWhole &= corner[dimension] >= 0 && farthest < map.sizes[dimension];
      first += corner[dimension] * map.strides[dimension - 1];
      last += farthest * map.strides[dimension - 1];
    }
    if (!isWhole) return {};
    return std::pair(first, last + rowBytes);
  }

  TensorMap map;
  std::array<int64_t, TensorMap::kMaxRank> corner{};

private:
  void readMap() {
    const uint64_t address = transfer.input(Transfer::OtherAddress);
    if (address - kSharedWindow < kWindowBytes || address - kLocalWindow < kWindowBytes)
      transfer.refuse("uses a tensor map that is not in global or constant memory, nor a __grid_constant__ argument");
    // Only a map among the arguments is sure to be the same for every cluster.
    if (address - kArgumentWindow >= kWindowBytes) transfer.warp.cluster->stopRecording();
    transfer.readGlobal(address, std::as_writable_bytes(std::span(&map, 1)));
    const unsigned coordinates = transfer.op.inputCount - Transfer::FirstOwnInput;
    transfer.warp.cluster->memory.completeTensorMap(address, coordinates, map);
    if (const std::optional<std::string> problem = map.problem())
      transfer.refuse("uses a tensor map that is not valid: " + *problem);
    if (map.rank != coordinates)
      transfer.refuse(fmt::format("gives {} coordinates for a tensor map of rank {}", coordinates, map.rank));
    if (map.interleave != TensorMap::Interleave::None || map.steps[0] != 1)
      throw Error(
          "'{}' uses a tensor map with an interleave or an element stride in dimension 0, which cannot be simulated",
          transfer.warp.cluster->kernel.name);
  }

  std::optional<uint64_t> addressOfPlane(uint32_t plane) const {
    uint64_t address = map.address;
    for (unsigned dimension = 2; dimension < map.rank; plane /= taken[dimension++]) {
      const uint64_t index = corner[dimension] + plane % taken[dimension] * map.steps[dimension];
      if (index >= map.sizes[dimension]) return {};
      address += index * map.strides[dimension - 1];
    }
    return address;
  }

  const Transfer &transfer;
  std::array<uint32_t, TensorMap::kMaxRank> taken{};
  size_t rows = 1, rowBytes = 0;
};

void roundToTf32(std::span<std::byte> data) {
  for (float &value : std::span(reinterpret_cast<float *>(data.data()), data.size() / sizeof(float)))
    value = std::bit_cast<float>(uint32_t(encodeFloat(kTf32Format, value) << kTf32UnusedBits));
}

/// In a cluster that repeats another, a box that lies whole in a region, from `first` up to `end`, needs no buffer on
/// its way to one block.
void loadBoxAgain(const Transfer &transfer, const Box &box, const Region &region, uint64_t first, uint64_t end) {
  Cluster &cluster = *transfer.warp.cluster;
  MemoryRequest request = transfer.globalRequest(AccessKind::Read);
  const bool isTaken = cluster.observer.takesGroup({.bytes = end - first}, {region, first});
  // The op's next box is taken to lie as far ahead as its last lay behind.
  const int64_t ahead = cluster.strideOf(transfer.op, first);
  std::byte *const shared =
      cluster.shared() + cluster.allBlocks()[rankOfAddress(transfer.warp, transfer.sharedAddress())].sharedOrigin;
  box.forEachRowInside(
      [&, span = box.map.swizzleBytes(), pitch = box.sharedPitch(), base = cluster.kernel.sharedBase,
       row = addressInBlock(transfer.sharedAddress())](uint64_t address, size_t, size_t bytes) mutable {
        if (!isTaken) {
          request.bytes = bytes;
          reportGlobalAccess(request, region, address);
        }
        Prefetcher::fetch<Prefetcher::kSecondLevel>(address + ahead, bytes);
        const std::byte *const from = region.data + (address - region.address);
        // A swizzled row lies in one line.
        const uint32_t start = std::exchange(row, row + pitch), flip = swizzled(start, span) ^ start;
        std::byte *const to = shared + (start - base);
#pragma GCC unroll 4
        for (size_t at = 0; at < bytes; at += kPieceBytes) std::memcpy(to + (at ^ flip), from + at, kPieceBytes);
      });
  CompletionSignal(transfer.op, transfer.warp, transfer.lane, transfer.input(Transfer::Mbarrier)).complete(box.bytes());
}

void loadBox(const Transfer &transfer) {
  // A NaN in every floating-point type.
  constexpr uint16_t kFillNan = 0x7ff7;
  const Box box(transfer);
  const bool rounds = box.map.element == Element::Tf32 || box.map.element == Element::Tf32Ftz;
  const auto extent = box.wholeExtent();
  if (isRepeating(transfer.warp) && extent && !rounds && !transfer.isMulticast()) {
    const auto [first, end] = *extent;
    const Region *region = transfer.warp.cluster->findRegion(transfer.op, first);
    if (region != nullptr && first < end && region->holds(first, end - first))
      return loadBoxAgain(transfer, box, *region, first, end);
  }

  const size_t count = box.bytes() / sizeof(uint16_t);
  const auto buffer = std::make_unique_for_overwrite<uint16_t[]>(count);
  const std::span<std::byte> data = std::as_writable_bytes(std::span(buffer.get(), count));
  if (!extent) std::fill_n(buffer.get(), count, box.map.fill == TensorMap::Fill::Zero ? 0 : kFillNan);
  box.forEachRowInside([&](uint64_t address, size_t at, size_t bytes) {
    transfer.readGlobal(address, data.subspan(at, bytes));
    if (rounds) roundToTf32(data.subspan(at, bytes));
  });
  if (transfer.input(Transfer::BlockMask) == 0)
    CompletionSignal(transfer.op, transfer.warp, transfer.lane, transfer.input(Transfer::Mbarrier))
        .requireBeside(transfer.sharedAddress(), transfer.input(Transfer::PairBit));
  transfer.writeShared(box.pieces(), data);
}

void storeBox(const Transfer &transfer) {
  const Box box(transfer);
  if (std::ranges::min(box.corner) < 0)
    transfer.refuse("starts a tensor copy into global memory at a negative coordinate");
  auto reduction = std::bit_cast<Reduction>(transfer.op.variant);
  reduction.element = box.map.element;
  if (!reduction.isLegal()) transfer.refuse("asks for a reduction that the tensor map's element type does not have");
  const Pieces all = box.pieces();
  Pieces pieces;
  box.forEachRowInside([&](uint64_t, size_t first, size_t bytes) {
    pieces.insert(pieces.end(), all.begin() + first / kPieceBytes,
                  all.begin() + (first + bytes + kPieceBytes - 1) / kPieceBytes);
  });
  // A cluster that repeats this one may read less, but not more.
  if (pieces.size() != all.size()) transfer.warp.cluster->stopRecording();
  const std::vector<std::byte> data = transfer.readSharedForGroup(std::move(pieces));
  size_t next = 0;
  box.forEachRowInside([&](uint64_t address, size_t, size_t bytes) {
    // An H100 stores whole pieces, also where a row ends inside one. Past the buffer lies only the allocator's slack.
    const size_t whole = (bytes + kPieceBytes - 1) / kPieceBytes * kPieceBytes;
    if (const Region *region = transfer.warp.cluster->findRegion(transfer.op, address))
      bytes = std::clamp<size_t>(region->address + region->bytes - address, bytes, whole);
    transfer.writeGlobal(address, std::span(data).subspan(next, bytes), reduction);
    next += whole;
  });
}

void decodeCopy(Decoder &decoder) {
  if (decoder.has("im2col") || decoder.has("im2col_no_offs")) decoder.fail("the im2col mode is not supported");
  decoder.ignore({"async", "bulk", "tensor", "tile"});
  const unsigned rank = 1 + decoder.requireOneOf({"1d", "2d", "3d", "4d", "5d"});
  const Route route = takeRoute(decoder);
  if (route == Route::BetweenBlocks) decoder.fail("a tensor is in global memory");
  const bool isStore = route == Route::IntoGlobal;
  const Reduction reduction = isStore && decoder.take("reduce") ? takeReduction(decoder, nullptr) : Reduction{};
  const ptx::Operand &tensor = decoder.operand(isStore ? 0 : 1);
  if (tensor.elements.size() != 2) decoder.fail("expected [map, {coordinates}]");
  emitTransfer(decoder, isStore ? transferEach<storeBox> : transferEach<loadBox>, route, ptx::Space::Generic, 2,
               reduction, decoder.sources(tensor.elements[1], typeOf<int32_t>(), rank))
      .dataInputs = UINT64_MAX << Transfer::FirstOwnInput;
}

/// PTX numbers the element types in another order than the driver does.
Operand elementCode(Decoder &decoder, const ptx::Operand &given) {
  using enum TensorMap::Element;
  constexpr std::array kElements{U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz};
  const uint64_t code = decoder.integer(given);
  if (code >= kElements.size()) decoder.fail("the element type is not one of sm_90's");
  return decoder.constant(uint8_t(kElements[code]));
}

/// A store to one of TensorMap's members.
void decodeReplace(Decoder &decoder) {
  struct Field {
    size_t offset;
    /// 0 dimensions for a field that the map has once.
    unsigned bytes, dimensions;
  };
  constexpr Field kFields[] = {{offsetof(TensorMap, address), 8, 0}, {offsetof(TensorMap, rank), 1, 0},
                               {offsetof(TensorMap, box), 2, 5},     {offsetof(TensorMap, sizes), 8, 5},
                               {offsetof(TensorMap, strides), 8, 4}, {offsetof(TensorMap, steps), 1, 5},
                               {offsetof(TensorMap, element), 1, 0}, {offsetof(TensorMap, interleave), 1, 0},
                               {offsetof(TensorMap, swizzle), 1, 0}, {offsetof(TensorMap, fill), 1, 0}};
  const Field field =
      kFields[decoder.requireOneOf({"global_address", "rank", "box_dim", "global_dim", "global_stride",
                                    "element_stride", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"})];
  decoder.ignore({"tile", "b1024"});
  Address address = decoder.address(decoder.operand(0), decoder.takeSpace());
  const uint64_t dimension = field.dimensions != 0 ? decoder.integer(decoder.operand(1)) : 0;
  if (dimension != 0 && dimension >= field.dimensions) decoder.fail("a tensor map has no such dimension");
  address.offset += int64_t(field.offset + dimension * field.bytes);

  const ptx::Operand &given = decoder.operand(field.dimensions != 0 ? 2 : 1);
  Operand value = decoder.source(given, decoder.takeType());
  if (field.offset == offsetof(TensorMap, rank)) value = emitOffset(decoder, value, 1);
  if (field.offset == offsetof(TensorMap, element)) value = elementCode(decoder, given);
  value = decoder.resized(value, field.bytes == 8 ? Operand::Width::DoubleWord : Operand::Width::Word);
  decoder.emitAccess(storeHandler(field.bytes), Role::Store, address, field.bytes, {}, {value});
}

/// One lane copies for the warp.
void publishMap(const Op &op, Warp &warp, LaneMask lanes) {
  const Transfer transfer{op, warp, firstLane(lanes)};
  Pieces pieces;
  for (uint32_t at = 0; at < sizeof(TensorMap); at += kPieceBytes) pieces.push_back(transfer.sharedAddress() + at);
  std::array<std::byte, sizeof(TensorMap)> map{};
  MemoryRequest request(op, warp, AccessKind::Read, kPieceBytes);
  request.issuer = transfer.lane;
  locatePieces(request, pieces, [&](size_t index, const std::byte *memory) {
    std::memcpy(&map[index * kPieceBytes], memory, kPieceBytes);
  });
  transfer.writeGlobal(transfer.input(Transfer::OtherAddress), map, {});
}

void decodeTensorMap(Decoder &decoder) {
  if (decoder.requireOneOf({"replace", "cp_fenceproxy"}) == 0) return decodeReplace(decoder);
  decoder.ignore({"global", "shared::cta", "tensormap::generic", "sync", "aligned"});
  takeMemoryOrder(decoder);
  if (decoder.integer(decoder.operand(2)) != sizeof(TensorMap)) decoder.fail("a tensor map has 128 bytes");
  const Operand to = wholeAddress(decoder, decoder.operand(0), ptx::Space::Global);
  decoder.emitAccess(publishMap, Role::Effect, decoder.address(decoder.operand(1), ptx::Space::Shared), kPieceBytes, {},
                     {to});
}

bool usesMap(const Decoder &decoder) { return decoder.has("tensor") && !decoder.has("prefetch"); }

} // namespace

InstructionFamily tensorCopyInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"cp", decodeCopy, usesMap}, {"tensormap", decodeTensorMap}};
  return kEntries;
}

} // namespace tilecheck::exec
