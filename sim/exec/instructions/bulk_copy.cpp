// `cp.async.bulk` and `cp.reduce.async.bulk` without a tensor map, their groups, and the fences between proxies.
#include "instructions/bulk_transfer.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"

#include <fmt/format.h>

namespace tilecheck::exec {
namespace {

constexpr unsigned kSize = Transfer::FirstOwnInput;

Pieces piecesFrom(const Transfer &transfer, uint32_t address) {
  const uint64_t bytes = transfer.input(kSize);
  transfer.requireAligned("gives a bulk copy a size that is", bytes, kPieceBytes);
  if (bytes > 1U << kClusterRankShift)
    transfer.refuse(fmt::format("copies {} bytes, more than any shared memory holds", bytes));
  Pieces pieces(bytes / kPieceBytes);
  for (size_t at = 0; at < pieces.size(); ++at) pieces[at] = address + at * kPieceBytes;
  return pieces;
}

uint64_t globalAddress(const Transfer &transfer) {
  const uint64_t address = transfer.input(Transfer::OtherAddress);
  transfer.requireAligned("gives a bulk copy a global address that is", address, kPieceBytes);
  return address;
}

void copyIntoShared(const Transfer &transfer) {
  const Pieces pieces = piecesFrom(transfer, transfer.sharedAddress());
  std::vector<std::byte> data(pieces.size() * kPieceBytes);
  transfer.readGlobal(globalAddress(transfer), data);
  transfer.writeShared(pieces, data);
}

void copyIntoGlobal(const Transfer &transfer) {
  const std::vector<std::byte> data = transfer.readSharedForGroup(piecesFrom(transfer, transfer.sharedAddress()));
  transfer.writeGlobal(globalAddress(transfer), data, std::bit_cast<Reduction>(transfer.op.variant));
}

void copyBetweenBlocks(const Transfer &transfer) {
  const std::vector<std::byte> data =
      transfer.readSharedForSignal(piecesFrom(transfer, transfer.input(Transfer::OtherAddress)));
  transfer.writeShared(piecesFrom(transfer, transfer.sharedAddress()), data);
}

void decodeCopy(Decoder &decoder) {
  constexpr Handler kHandlers[] = {transferEach<copyIntoShared>, transferEach<copyIntoGlobal>,
                                   transferEach<copyBetweenBlocks>};
  const Route route = takeRoute(decoder);
  const Reduction reduction = decoder.take("reduce") ? takeReduction(decoder, &decoder.takeType()) : Reduction{};
  const ptx::Space otherSpace = route == Route::BetweenBlocks ? ptx::Space::Shared : ptx::Space::Global;
  emitTransfer(decoder, kHandlers[size_t(route)], route, otherSpace, 3, reduction, {decoder.source<uint32_t>(2)})
      .dataInputs = otherSpace == ptx::Space::Global ? 1U << Transfer::OtherAddress : 0;
}

/// There are no caches to fill.
void decodePrefetch(Decoder &decoder) {
  decoder.ignore({"L2", "global", "tensor", "tile", "1d", "2d", "3d", "4d", "5d", "L2::cache_hint"});
  decoder.operand(decoder.operandCount() - 1);
}

void decodeBulk(Decoder &decoder) {
  decoder.requireOneOf({"async"});
  decoder.take("bulk");
  if (decoder.take("commit_group")) {
    decoder.emit(commitBulkGroup, {}, {}, Role::Effect);
  } else if (decoder.take("wait_group")) {
    const bool isForReads = decoder.take("read");
    const int64_t latest = decoder.integer(decoder.operand(0));
    Op &wait = decoder.emit(waitForBulkGroups, {}, {}, Role::Effect).op;
    wait.immediate = latest;
    wait.variant = uint32_t(isForReads);
  } else if (decoder.take("prefetch")) {
    decodePrefetch(decoder);
  } else {
    decodeCopy(decoder);
  }
}

void fenceProxies(const Op &, Warp &warp, LaneMask lanes) { warp.cluster->observer.proxyFenced(warp, lanes); }

/// `variant` is 1 for `.acquire`.
void fenceTensorMap(const Op &op, Warp &warp, LaneMask lanes) {
  warp.cluster->observer.tensorMapFenced(warp, lanes, op.variant != 0);
}

void fenceInitialization(const Op &op, Warp &warp, LaneMask lanes) {
  warp.cluster->observer.fenced(op, warp, lanes, {.releases = true});
}

/// All proxies see one memory here, so a fence between them only tells the observer.
void decodeProxyFence(Decoder &decoder) {
  if (decoder.has("mbarrier_init"))
    decoder.emit(fenceInitialization, {}, {}, Role::Effect).op.scope = Scope::Cluster;
  else if (decoder.has("tensormap::generic"))
    decoder.emit(fenceTensorMap, {}, {}, Role::Effect).op.variant = uint32_t(decoder.has("acquire"));
  else if ((decoder.has("async") || decoder.has("async::generic")) && !decoder.has("global"))
    emitOrdering(decoder, fenceProxies);
  takeMemoryOrder(decoder);
  decoder.ignore({"proxy", "mbarrier_init", "alias", "async", "async::generic", "global", "shared::cta",
                  "shared::cluster", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (decoder.take("tensormap::generic") && decoder.operandCount() != 0) decoder.integer(decoder.operand(1));
}

bool isWithoutMap(const Decoder &decoder) {
  return decoder.has("bulk") && (!decoder.has("tensor") || decoder.has("prefetch"));
}
bool isBetweenProxies(const Decoder &decoder) { return decoder.has("proxy") || decoder.has("mbarrier_init"); }

} // namespace

InstructionFamily bulkCopyInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"cp", decodeBulk, isWithoutMap},
                                                  {"fence", decodeProxyFence, isBetweenProxies},
                                                  {"membar", decodeProxyFence, isBetweenProxies}};
  return kEntries;
}

} // namespace tilecheck::exec
