// What bulk copies and tensor copies share. A transfer goes through a buffer of the host: it is read whole when it is
// issued, then written whole. The observer hears of it as something that lasts until the program has waited for it.
#pragma once

#include "decode/decoder.h"
#include "memory_request.h"
#include "tilecheck/exec/tensor_map.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::exec {

inline constexpr unsigned kPieceBytes = 16;

/// The shared addresses of 16-byte pieces.
using Pieces = std::vector<uint32_t>;

/// Swaps the pieces within each `span` bytes, by the number of their 128-byte line. A span of 16 changes nothing.
inline uint32_t swizzled(uint32_t address, unsigned span, unsigned firstLine = 0) {
  return address ^ ((address / 128 - firstLine) * kPieceBytes & (span - 1));
}

/// Locates `pieces`, 32 in each request, and calls `visit(index of the first)` after each.
template <class Visit> void locateRequests(MemoryRequest &request, std::span<const uint32_t> pieces, Visit visit) {
  for (size_t first = 0; first < pieces.size(); first += kWarpSize) {
    const size_t count = std::min<size_t>(kWarpSize, pieces.size() - first);
    if (count == kWarpSize)
      std::memcpy(request.offsets.data(), &pieces[first], sizeof request.offsets);
    else
      std::copy_n(&pieces[first], count, request.offsets.begin());
    locateSharedAddresses(request, kAllLanes >> (kWarpSize - count));
    visit(first);
  }
}

/// The same, but calls `visit(index, memory)` for each piece that lies in shared memory.
template <class Visit> void locatePieces(MemoryRequest &request, std::span<const uint32_t> pieces, Visit visit) {
  locateRequests(request, pieces, [&](size_t first) {
    visitLanes(request.lanes, [&](unsigned lane) { visit(first + lane, request.at(lane)); });
  });
}

/// How new values meet those in memory. Fits Op::variant.
struct Reduction {
  enum class Operation : uint8_t { Add, Min, Max, Increment, Decrement, And, Or, Xor, Replace };

  Operation operation = Operation::Replace;
  TensorMap::Element element = TensorMap::Element::U32;
  uint16_t unused = 0;

  bool isLegal() const;
  AccessKind accessKind() const { return operation == Operation::Replace ? AccessKind::Write : AccessKind::Atomic; }
  /// Each element is updated atomically.
  void apply(std::byte *memory, const std::byte *values, size_t bytes) const;
};

/// Without a type, the caller sets the element later.
Reduction takeReduction(Decoder &decoder, const ptx::Type *type);

/// The first part of `[...]`, with its offset added.
Operand wholeAddress(Decoder &decoder, const ptx::Operand &brackets, ptx::Space space);

/// One thread's transfer. Its op's inputs start with the Input values, and its `variant` is the Reduction.
struct Transfer {
  /// The shared address is the target, unless that is global. A mask of 0 means no multicast. PairBit is 1 if the
  /// mbarrier may be in either block of the target's pair.
  enum Input : uint8_t { SharedAddress, OtherAddress, Mbarrier, BlockMask, PairBit, FirstOwnInput };

  const Op &op;
  Warp &warp;
  unsigned lane;

  uint64_t input(unsigned index) const { return warp.readBits(op.input(index), lane); }
  uint32_t sharedAddress() const { return input(SharedAddress) + op.immediate; }
  bool isMulticast() const { return op.input(BlockMask).isRegister() || (input(BlockMask) & UINT16_MAX) != 0; }
  /// Stops the launch. The texts have the thread as their subject.
  [[noreturn]] void refuse(std::string message) const;
  void requireAligned(std::string_view action, uint64_t value, unsigned alignment) const;

  /// For one run of bytes, whose count is still to set.
  MemoryRequest globalRequest(AccessKind kind) const;
  void readGlobal(uint64_t address, std::span<std::byte> to) const;
  void writeGlobal(uint64_t address, std::span<const std::byte> from, Reduction reduction) const;
  /// These two complete on the op's mbarrier; the write goes to every block of a multicast, and counts its bytes.
  std::vector<std::byte> readSharedForSignal(const Pieces &pieces) const;
  void writeShared(const Pieces &pieces, std::span<const std::byte> from) const;
  /// The read lasts until the thread waits for its group.
  std::vector<std::byte> readSharedForGroup(Pieces pieces) const;
};

/// The handler that runs `Copy` for each lane.
template <void (*Copy)(const Transfer &)> void transferEach(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) { Copy({op, warp, lane}); });
  warp.cluster->progressed = true;
}

enum class Route : uint8_t { IntoShared, IntoGlobal, BetweenBlocks };

/// Takes the two state spaces and the way of completing.
Route takeRoute(Decoder &decoder);

/// Emits a transfer whose first two operands are its target and source; `next` is the operand where its mbarrier
/// stands, if it has one. `otherSpace` is that of the address which is not Transfer::SharedAddress.
DraftOp &emitTransfer(Decoder &decoder, Handler handler, Route route, ptx::Space otherSpace, size_t next,
                      Reduction reduction, const std::vector<Operand> &ownInputs);

/// The handlers of `commit_group` and `wait_group`, whose `immediate` is the count of groups that may stay pending.
/// Its `variant` is 1 for `.read`.
void commitBulkGroup(const Op &op, Warp &warp, LaneMask lanes);
void waitForBulkGroups(const Op &op, Warp &warp, LaneMask lanes);

} // namespace tilecheck::exec
