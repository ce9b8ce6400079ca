// Clusters: their barrier, addresses in other blocks, and `st.async` and `red.async`.
#include "instructions/distributed.h"

#include "instructions/bulk_transfer.h"
#include "instructions/mbarrier.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

constexpr SyncObject kBarrier{SyncObject::Kind::ClusterBarrier};

struct ClusterBarrier {
  struct OfWarp {
    /// Lanes that have arrived in this phase, that wait for it, and that have yet to wait for the one before.
    LaneMask arrived = 0, waiting = 0, mayPass = 0;
  };

  explicit ClusterBarrier(const Cluster &cluster) : warps(cluster.allWarps().size()) {}
  std::vector<OfWarp> warps;
};

void letPass(Warp &warp, ClusterBarrier::OfWarp &own) {
  const LaneMask passing = own.waiting & own.mayPass;
  if (passing == 0) return;
  warp.cluster->observer.acquired(warp, passing, kBarrier);
  warp.wake(passing);
  own.waiting &= ~passing;
  own.mayPass &= ~passing;
}

LaneMask exitedLanes(const Warp &warp) {
  const uint64_t threads =
      std::min<uint64_t>(kWarpSize, warp.cluster->launch.shape.block.volume() - warp.threadInBlock(0));
  return kAllLanes >> (kWarpSize - threads) & ~warp.live;
}

/// A thread that has exited counts as arrived.
void completeIfAllArrived(Warp &latest) {
  Cluster &cluster = *latest.cluster;
  std::vector<ClusterBarrier::OfWarp> &warps = cluster.state<ClusterBarrier>().warps;
  if (std::ranges::any_of(cluster.allWarps(),
                          [&](const Warp &warp) { return (warp.live & ~warps[warp.index].arrived) != 0; }))
    return;
  cluster.exitHook = nullptr;
  for (const Warp &warp : cluster.allWarps())
    if (const LaneMask exited = exitedLanes(warp) & ~warps[warp.index].arrived)
      cluster.observer.released(warp, exited, kBarrier);
  cluster.observer.published(kBarrier);
  for (Warp &warp : cluster.allWarps()) {
    warps[warp.index].mayPass = std::exchange(warps[warp.index].arrived, 0);
    letPass(warp, warps[warp.index]);
  }
}

/// `variant` is 1 for a relaxed arrival.
void arrive(const Op &op, Warp &warp, LaneMask lanes) {
  Cluster &cluster = *warp.cluster;
  ClusterBarrier::OfWarp &own = cluster.state<ClusterBarrier>().warps[warp.index];
  own.arrived |= lanes;
  own.mayPass &= ~lanes;
  if (op.variant != 0)
    cluster.observer.arrivedRelaxed(warp, lanes, kBarrier);
  else
    cluster.observer.released(warp, lanes, kBarrier);
  cluster.exitHook = completeIfAllArrived;
  cluster.progressed = true;
  completeIfAllArrived(warp);
}

void wait(const Op &, Warp &warp, LaneMask lanes) {
  ClusterBarrier::OfWarp &own = warp.cluster->state<ClusterBarrier>().warps[warp.index];
  own.waiting |= lanes;
  letPass(warp, own);
}

void decodeBarrier(Decoder &decoder) {
  decoder.take("aligned");
  const bool isRelaxed = decoder.has("relaxed");
  takeMemoryOrder(decoder);
  if (decoder.requireOneOf({"arrive", "wait"}) == 0)
    decoder.emit(arrive, {}, {}, Role::Effect).op.variant = uint32_t(isRelaxed);
  else
    decoder.emit(wait, {}, {}, Role::Effect).op.flow = Flow::Barrier;
}

template <class Word> void mapAddress(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    const auto address = warp.read<Word>(op.input(), lane);
    const Word window = address - uint32_t(address);
    warp.write(op.output(), lane, Word(window + addressInRank(address, warp.read<uint32_t>(op.input(1), lane))));
  });
}

void readRank(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    warp.write(op.output(), lane, rankOfAddress(warp, warp.readBits(op.input(), lane)));
  });
}

const ptx::Type &takeAddressType(Decoder &decoder) {
  decoder.take("shared::cluster");
  return decoder.requireOneOf({"u32", "u64"}) == 0 ? typeOf<uint32_t>() : typeOf<uint64_t>();
}

void decodeMapa(Decoder &decoder) {
  const ptx::Type &type = takeAddressType(decoder);
  const Operand address = decoder.source(decoder.operand(1), type), rank = decoder.source<uint32_t>(2);
  decoder
      .emit(type.bits == 32 ? mapAddress<uint32_t> : mapAddress<uint64_t>,
            {decoder.destination(decoder.operand(0), type)}, {address, rank})
      .addressInputs = 1;
}

void decodeGetRank(Decoder &decoder) {
  const Operand address = decoder.source(decoder.operand(1), takeAddressType(decoder));
  decoder.emit(readRank, {decoder.destination<uint32_t>(0)}, {address});
}

void testOwnShared(const Op &op, Warp &warp, LaneMask lanes) {
  LaneMask own = 0;
  forEachLane(lanes, [&](unsigned lane) {
    const uint64_t address = warp.read<uint64_t>(op.input(), lane) - kSharedWindow;
    own |= uint32_t(address < kWindowBytes && rankOfAddress(warp, address) == warp.block->rankInCluster) << lane;
  });
  warp.writePredicate(op.output(), lanes, own);
}

void decodeIsOwnShared(Decoder &decoder) {
  decoder.takeSpace();
  decoder.emit(testOwnShared, {decoder.destination<bool>(0)}, {decoder.source<uint64_t>(1)});
}

/// The inputs are the target, the mbarrier and the values; `variant` is the Reduction.
void send(const Op &op, Warp &warp, LaneMask lanes) {
  const auto reduction = std::bit_cast<Reduction>(op.variant);
  const std::span<const Operand> values = op.inputs().subspan(2);
  const unsigned valueBytes = values[0].width == Operand::Width::Word ? 4 : 8;
  MemoryRequest request(op, warp, reduction.accessKind(), valueBytes * values.size());
  request.timing = Timing::Signalled;
  forEachLane(lanes, [&](unsigned lane) {
    const CompletionSignal signal(op, warp, lane, warp.readBits(op.input(1), lane));
    signal.requireBeside(warp.readBits(op.input(), lane) + op.immediate);
    request.mbarrier = signal.offset();
    locate(request, 1U << lane);
    for (size_t at = 0; at < values.size() && request.lanes != 0; ++at)
      reduction.apply(request.at(lane) + at * valueBytes, warp.lanes<std::byte>(values[at]) + lane * valueBytes,
                      valueBytes);
    signal.complete(request.bytes);
  });
}

void decodeSend(Decoder &decoder) {
  decoder.take("async");
  decoder.requireOneOf({"mbarrier::complete_tx::bytes"});
  takeMemoryOrder(decoder);
  const ptx::Space space = decoder.takeSpace();
  const unsigned count = decoder.takeVectorLength();
  const ptx::Type &type = decoder.takeType();
  if ((type.bits != 32 && type.bits != 64) || type.bytes() * count > kPieceBytes) decoder.failOnType(type);
  const Reduction reduction = decoder.instruction.opcode == "red" ? takeReduction(decoder, &type) : Reduction{};
  const Address target = decoder.address(decoder.operand(0), space);
  std::vector<Operand> inputs = decoder.sources(decoder.operand(1), type, count);
  inputs.insert(inputs.begin(), wholeAddress(decoder, decoder.operand(2), space));
  decoder.emitAccess(send, Role::Effect, target, type.bytes() * count, {}, std::move(inputs)).op.variant =
      std::bit_cast<uint32_t>(reduction);
}

bool isOfCluster(const Decoder &decoder) { return decoder.has("cluster"); }
bool isOfOwnBlock(const Decoder &decoder) { return decoder.has("shared") || decoder.has("shared::cta"); }
bool isAsynchronous(const Decoder &decoder) { return decoder.has("async"); }

} // namespace

InstructionFamily distributedInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"barrier", decodeBarrier, isOfCluster},
                                                  {"mapa", decodeMapa},
                                                  {"isspacep", decodeIsOwnShared, isOfOwnBlock},
                                                  {"getctarank", decodeGetRank},
                                                  {"st", decodeSend, isAsynchronous},
                                                  {"red", decodeSend, isAsynchronous}};
  return kEntries;
}

} // namespace tilecheck::exec
