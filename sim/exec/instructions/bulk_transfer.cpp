#include "instructions/bulk_transfer.h"

#include "instructions/distributed.h"
#include "instructions/mbarrier.h"
#include "instructions/memory_order.h"
#include "instructions/move.h"

#include <fmt/format.h>

#include <deque>

namespace tilecheck::exec {
namespace {

struct ThreadGroups {
  struct PendingRead {
    const Op *op = nullptr;
    /// How many groups the thread had committed before.
    uint64_t group = 0;
    Pieces pieces;
  };

  uint64_t committed = 0;
  std::deque<PendingRead> pending;
};

struct ClusterGroups {
  explicit ClusterGroups(const Cluster &) {}
  std::map<uint32_t, ThreadGroups> threads;
};

std::map<uint32_t, ThreadGroups> &groupsOf(const Warp &warp) { return warp.cluster->state<ClusterGroups>().threads; }

MemoryRequest requestFor(const Transfer &transfer, AccessKind kind, Timing timing, uint32_t mbarrier = 0) {
  MemoryRequest request(transfer.op, transfer.warp, kind, kPieceBytes);
  request.timing = timing;
  request.issuer = transfer.lane;
  request.mbarrier = mbarrier;
  return request;
}

std::vector<std::byte> readPieces(MemoryRequest request, const Pieces &pieces) {
  std::vector<std::byte> data(pieces.size() * kPieceBytes);
  locateRequests(request, pieces,
                 [&](size_t first) { request.places().read<kPieceBytes>(&data[first * kPieceBytes]); });
  return data;
}

void writePieces(const Transfer &transfer, const Pieces &pieces, std::span<const std::byte> from, uint32_t mbarrier) {
  const auto reduction = std::bit_cast<Reduction>(transfer.op.variant);
  const CompletionSignal signal(transfer.op, transfer.warp, transfer.lane, mbarrier);
  MemoryRequest request = requestFor(transfer, reduction.accessKind(), Timing::Signalled, signal.offset());
  if (reduction.operation == Reduction::Operation::Replace)
    locateRequests(request, pieces,
                   [&](size_t first) { request.places().write<kPieceBytes>(&from[first * kPieceBytes]); });
  else
    locatePieces(request, pieces, [&](size_t index, std::byte *memory) {
      reduction.apply(memory, &from[index * kPieceBytes], kPieceBytes);
    });
  signal.complete(from.size());
}

/// Calls `visit(memory, bytes before, bytes)` for each region that the range crosses. `values` are those of a write.
template <class Visit>
void forEachRegion(const Transfer &transfer, AccessKind kind, uint64_t address, size_t bytes, const std::byte *values,
                   Visit visit) {
  Cluster &cluster = *transfer.warp.cluster;
  const std::string_view verb = kind == AccessKind::Read ? "reads" : "writes";
  MemoryRequest request = transfer.globalRequest(kind);
  for (size_t done = 0; done < bytes;) {
    const Region *region = cluster.findRegion(transfer.op, address + done);
    if (region == nullptr || !region->holds(address + done, 1))
      cluster.stop(Stop::Cause::InvalidAddress, transfer.op, transfer.warp, transfer.lane,
                   fmt::format("{} {} bytes at {}", verb, bytes - done, cluster.memory.describe(address + done)));
    const size_t skipped = address + done - region->address, count = std::min(bytes - done, region->bytes - skipped);
    request.bytes = count;
    request.values = kind == AccessKind::Write ? values + done : nullptr;
    reportGlobalAccess(request, *region, address + done);
    visit(region->data + skipped, done, count);
    done += count;
  }
}

} // namespace

void Transfer::refuse(std::string message) const {
  warp.cluster->stop(Stop::Cause::Trap, op, warp, lane, std::move(message));
}

void Transfer::requireAligned(std::string_view action, uint64_t value, unsigned alignment) const {
  if (value % alignment != 0)
    warp.cluster->stop(Stop::Cause::MisalignedAddress, op, warp, lane,
                       fmt::format("{} {} past a multiple of {} bytes", action, value % alignment, alignment));
}

MemoryRequest Transfer::globalRequest(AccessKind kind) const {
  MemoryRequest request = requestFor(*this, kind, Timing::Immediate);
  request.pattern = WarpAccess::Pattern::Broadcast;
  request.lanes = 1;
  request.offsets[0] = 0;
  return request;
}

void Transfer::readGlobal(uint64_t address, std::span<std::byte> to) const {
  forEachRegion(*this, AccessKind::Read, address, to.size(), nullptr,
                [&](const std::byte *memory, size_t done, size_t bytes) { std::memcpy(&to[done], memory, bytes); });
}

void Transfer::writeGlobal(uint64_t address, std::span<const std::byte> from, Reduction reduction) const {
  forEachRegion(*this, reduction.accessKind(), address, from.size(), from.data(),
                [&](std::byte *memory, size_t done, size_t bytes) { reduction.apply(memory, &from[done], bytes); });
}

std::vector<std::byte> Transfer::readSharedForSignal(const Pieces &pieces) const {
  const CompletionSignal signal(op, warp, lane, input(Mbarrier));
  return readPieces(requestFor(*this, AccessKind::Read, Timing::Signalled, signal.offset()), pieces);
}

void Transfer::writeShared(const Pieces &pieces, std::span<const std::byte> from) const {
  if (!isMulticast()) return writePieces(*this, pieces, from, input(Mbarrier));
  forEachLane(input(BlockMask) & UINT16_MAX, [&](unsigned rank) {
    if (rank >= warp.cluster->allBlocks().size())
      refuse(fmt::format("multicasts to block {}, which the cluster does not have", rank));
    Pieces remote = pieces;
    for (uint32_t &piece : remote) piece = addressInRank(piece, rank);
    const uint32_t signalled = (rank & ~input(PairBit)) | (rankOfAddress(warp, input(Mbarrier)) & input(PairBit));
    writePieces(*this, remote, from, addressInRank(input(Mbarrier), signalled));
  });
}

std::vector<std::byte> Transfer::readSharedForGroup(Pieces pieces) const {
  std::vector<std::byte> data = readPieces(requestFor(*this, AccessKind::Read, Timing::Issued), pieces);
  ThreadGroups &groups = groupsOf(warp)[warp.thread(lane)];
  groups.pending.push_back({&op, groups.committed, std::move(pieces)});
  return data;
}

void commitBulkGroup(const Op &, Warp &warp, LaneMask lanes) {
  auto &threads = groupsOf(warp);
  forEachLane(lanes, [&](unsigned lane) {
    if (const auto found = threads.find(warp.thread(lane)); found != threads.end()) ++found->second.committed;
  });
  warp.cluster->observer.copiesCommitted(warp, lanes, true);
}

void waitForBulkGroups(const Op &op, Warp &warp, LaneMask lanes) {
  auto &threads = groupsOf(warp);
  forEachLane(lanes, [&](unsigned lane) {
    const auto found = threads.find(warp.thread(lane));
    if (found == threads.end()) return;
    auto &[committed, pending] = found->second;
    for (; !pending.empty() && pending.front().group + op.immediate < committed; pending.pop_front()) {
      MemoryRequest request = requestFor({*pending.front().op, warp, lane}, AccessKind::Read, Timing::Completed);
      locatePieces(request, pending.front().pieces, [](size_t, const std::byte *) {});
    }
  });
  if (op.variant == 0) warp.cluster->observer.copiesAwaited(warp, lanes, true, op.immediate);
}

Operand wholeAddress(Decoder &decoder, const ptx::Operand &brackets, ptx::Space space) {
  const Address address = decoder.address(brackets, space);
  return address.offset == 0 ? address.base : emitOffset(decoder, address.base, address.offset);
}

Route takeRoute(Decoder &decoder) {
  const ptx::Space to = decoder.takeSpace(), from = decoder.takeSpace();
  const bool intoGlobal = to == ptx::Space::Global && from == ptx::Space::Shared;
  if (!intoGlobal && (to != ptx::Space::Shared || (from != ptx::Space::Shared && from != ptx::Space::Global)))
    decoder.fail("it copies between shared and global memory, or between blocks");
  decoder.requireOneOf({intoGlobal ? "bulk_group" : "mbarrier::complete_tx::bytes"});
  if (intoGlobal) return Route::IntoGlobal;
  return from == ptx::Space::Global ? Route::IntoShared : Route::BetweenBlocks;
}

DraftOp &emitTransfer(Decoder &decoder, Handler handler, Route route, ptx::Space otherSpace, size_t next,
                      Reduction reduction, const std::vector<Operand> &ownInputs) {
  const bool intoGlobal = route == Route::IntoGlobal;
  Address shared = decoder.address(decoder.operand(intoGlobal ? 1 : 0), ptx::Space::Shared);
  if (route == Route::BetweenBlocks) {
    // The op reaches two arrays and must be held to the bounds of neither: a computed address is traced to none.
    shared.base =
        decoder.emit(copyHandler(shared.base.width), {decoder.temporary(shared.base.width)}, {shared.base}).outputs[0];
    shared.symbol.reset();
  }
  std::vector<Operand> inputs{wholeAddress(decoder, decoder.operand(intoGlobal ? 0 : 1), otherSpace)};
  inputs.push_back(intoGlobal ? decoder.constant(0) : wholeAddress(decoder, decoder.operand(next), ptx::Space::Shared));
  inputs.push_back(route == Route::IntoShared && decoder.take("multicast::cluster") ? decoder.source<uint16_t>(next + 1)
                                                                                    : decoder.constant(0));
  inputs.push_back(decoder.constant(decoder.takeOneOf({"cta_group::1", "cta_group::2"}).value_or(0)));
  inputs.insert(inputs.end(), ownInputs.begin(), ownInputs.end());
  takeCacheHints(decoder);
  DraftOp &draft = decoder.emitAccess(handler, Role::Effect, shared, kPieceBytes, {}, std::move(inputs));
  draft.op.variant = std::bit_cast<uint32_t>(reduction);
  return draft;
}

} // namespace tilecheck::exec
