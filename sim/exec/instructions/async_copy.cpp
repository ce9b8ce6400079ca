// `cp.async` and its groups. A copy lands as late as it may: when its thread waits for it.
#include "instructions/async_copy.h"

#include "instructions/distributed.h"
#include "instructions/memory_order.h"
#include "instructions/move.h"
#include "instructions/table.h"
#include "repeat/tape.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

constexpr unsigned kMaxCopyBytes = 16;

struct PendingCopy {
  const Op *op = nullptr;
  LaneMask lanes = 0;
  Lanes<uint32_t> addresses{};
  /// How many groups each lane had committed before.
  Lanes<uint32_t> groups{};
  /// The op's bytes for each lane, one lane after another.
  std::array<std::byte, size_t{kWarpSize} * kMaxCopyBytes> data{};
};

struct WarpCopies {
  Lanes<uint32_t> committed{};
  std::vector<PendingCopy> pending;
  /// Lanes that have waited for a copy, and lanes that have handed one to an mbarrier and not yet waited for it.
  LaneMask haveAwaited = 0, haveHandedOver = 0;
  /// For the latter, the group of the first such copy.
  Lanes<uint32_t> handedGroups{};
};

struct ClusterCopies {
  explicit ClusterCopies(const Cluster &cluster) : warps(cluster.allWarps().size()) {}
  std::vector<WarpCopies> warps;
};

WarpCopies &copiesOf(const Warp &warp) { return warp.cluster->state<ClusterCopies>().warps[warp.index]; }

/// The lanes for which `test` holds. It is asked of all, in a loop that any vector unit can run.
template <class Test> LaneMask lanesWhere(Test test) {
  static constexpr auto kBits = [] {
    Lanes<LaneMask> bits;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = 1U << lane;
    return bits;
  }();
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes |= test(lane) ? kBits[lane] : 0;
  return lanes;
}

/// Writes the op's bytes for each of `lanes`, one lane after another.
void readSource(const Op &op, Warp &warp, LaneMask lanes, std::byte *to) {
  // A lane that reads nothing may point anywhere, and one that reads a part may end at the end of its buffer.
  const uint32_t *sizes = warp.lanes<uint32_t>(op.input(2));
  LaneMask whole = lanes, partial = 0;
  if (op.input(2).width == Operand::Width::Predicate) {
    whole &= ~warp.predicate(op.input(2));
  } else {
    whole &= lanesWhere([&](unsigned lane) { return sizes[lane] >= op.variant; });
    if (whole != lanes) partial = lanes & ~whole & lanesWhere([&](unsigned lane) { return sizes[lane] != 0; });
  }
  if (whole != lanes) std::memset(to, 0, kWarpSize * op.variant);
  MemoryRequest request(op, warp, AccessKind::Read, op.variant);
  while (whole != 0) {
    whole = locate(request, whole, ptx::Space::Global, op.input(1), 0);
    request.read(to);
    request.continuesRequest = true;
  }
  // These stop the launch.
  forEachLane(partial, [&](unsigned lane) {
    if (warp.readBits(op.input(1), lane) % op.variant != 0)
      locate(request, 1U << lane, ptx::Space::Global, op.input(1), 0);
  });
  request.bytes = 1;
  forEachLane(partial, [&](unsigned lane) {
    for (unsigned byte = 0; byte < sizes[lane]; ++byte) {
      locate(request, 1U << lane, ptx::Space::Global, op.input(1), byte);
      to[lane * op.variant + byte] = *request.at(lane);
      request.continuesRequest = true;
    }
  });
}

/// The inputs are the target, the source, and the bytes to read or whether to ignore the source.
void issueCopy(const Op &op, Warp &warp, LaneMask lanes) {
  WarpCopies &copies = copiesOf(warp);
  PendingCopy &copy = copies.pending.emplace_back(&op, lanes);
  copy.groups = copies.committed;
  if (op.input().width == Operand::Width::Word)
    std::copy_n(warp.lanes<uint32_t>(op.input()), kWarpSize, copy.addresses.begin());
  else
    std::copy_n(warp.lanes<uint64_t>(op.input()), kWarpSize, copy.addresses.begin());
  for (const uint32_t offset = op.immediate; uint32_t &address : copy.addresses) address += offset;
  readSource(op, warp, lanes, copy.data.data());
  MemoryRequest request(op, warp, AccessKind::Write, op.variant);
  request.timing = Timing::Issued;
  request.banks = BankOperation::Store;
  locate(request, lanes);
  copy.lanes = request.lanes;
}

/// A mover of a RepeatPlan. Nothing looked at the target while the recorded copy was under way, so this one lands at
/// once.
template <unsigned Bytes, bool IsTaped, WarpAccess::Pattern Spread>
void copyAgain(const Op &op, Warp &warp, LaneMask lanes) {
  const Places target = recordedPlaces(warp, lanes, Spread);
  if constexpr (IsTaped) {
    target.copy<Bytes>(tapedPlaces(warp));
  } else {
    alignas(64) std::array<std::byte, size_t{kWarpSize} * Bytes> data;
    readSource(op, warp, lanes, data.data());
    target.write<Bytes>(data.data());
  }
}

template <bool IsTaped> const Handler *moversOf(unsigned bytes) {
  using enum WarpAccess::Pattern;
  static constexpr Handler kMovers[][3] = {
      {copyAgain<4, IsTaped, Scattered>, copyAgain<4, IsTaped, Broadcast>, copyAgain<4, IsTaped, Contiguous>},
      {copyAgain<8, IsTaped, Scattered>, copyAgain<8, IsTaped, Broadcast>, copyAgain<8, IsTaped, Contiguous>},
      {copyAgain<16, IsTaped, Scattered>, copyAgain<16, IsTaped, Broadcast>, copyAgain<16, IsTaped, Contiguous>}};
  return kMovers[bytes / 8];
}

/// Lands the lanes that `findDue` gives for each copy, and returns them all.
template <class FindDue> LaneMask landCopies(Warp &warp, Timing timing, uint32_t mbarrier, FindDue findDue) {
  std::vector<PendingCopy> &pending = copiesOf(warp).pending;
  LaneMask landed = 0;
  for (PendingCopy &copy : pending) {
    const LaneMask due = findDue(copy);
    if (due == 0) continue;
    MemoryRequest request(*copy.op, warp, AccessKind::Write, copy.op->variant);
    request.timing = timing;
    request.wasIssued = true;
    request.mbarrier = mbarrier;
    request.offsets = copy.addresses;
    locateSharedAddresses(request, due);
    request.write(copy.data.data());
    copy.lanes &= ~due;
    landed |= due;
  }
  std::erase_if(pending, [](const PendingCopy &copy) { return copy.lanes == 0; });
  warp.cluster->progressed = true;
  return landed;
}

void commitGroup(const Op &, Warp &warp, LaneMask lanes) {
  WarpCopies &copies = copiesOf(warp);
  visitLanes(lanes, [&](unsigned lane) { ++copies.committed[lane]; });
  warp.cluster->observer.copiesCommitted(warp, lanes, false);
}

/// Waits for all but the latest `immediate` groups.
void waitForGroups(const Op &op, Warp &warp, LaneMask lanes) {
  WarpCopies &copies = copiesOf(warp);
  const auto awaitedOf = [&, latest = uint32_t(op.immediate)](const Lanes<uint32_t> &groups) {
    return lanes & lanesWhere([&](unsigned lane) { return copies.committed[lane] - groups[lane] > latest; });
  };
  copies.haveAwaited |= landCopies(warp, Timing::Completed, 0,
                                   [&](const PendingCopy &copy) { return copy.lanes & awaitedOf(copy.groups); });
  const LaneMask covering = copies.haveHandedOver != 0 ? copies.haveHandedOver & awaitedOf(copies.handedGroups) : 0;
  if (covering != 0) warp.cluster->observer.handedCopiesAwaited(warp, covering);
  copies.haveHandedOver &= ~covering;
  warp.cluster->observer.copiesAwaited(warp, lanes, false, op.immediate);
}

void decodeCopy(Decoder &decoder) {
  decoder.requireOneOf({"shared", "shared::cta"});
  decoder.requireOneOf({"global"});
  const bool hasSourceSize = decoder.operandCount() > (decoder.has("L2::cache_hint") ? 4 : 3);
  takeCacheHints(decoder);
  const int64_t bytes = decoder.integer(decoder.operand(2));
  if (bytes != 4 && bytes != 8 && bytes != kMaxCopyBytes) decoder.fail("it copies 4, 8 or 16 bytes");
  const Address target = decoder.address(decoder.operand(0), ptx::Space::Shared);
  const Address source = decoder.address(decoder.operand(1), ptx::Space::Global);
  Operand sourceSize = decoder.constant(bytes);
  if (hasSourceSize) {
    const ptx::Operand &given = decoder.operand(3);
    const ptx::Variable *declared = given.kind == ptx::Operand::Kind::Name ? decoder.binding(given).variable : nullptr;
    sourceSize =
        declared != nullptr && *declared->type == "pred" ? decoder.source<bool>(3) : decoder.source<uint32_t>(3);
  }
  const Operand sourceAddress = source.offset == 0 ? source.base : emitOffset(decoder, source.base, source.offset);
  DraftOp &copy = decoder.emitAccess(issueCopy, Role::Effect, target, bytes, {}, {sourceAddress, sourceSize});
  copy.op.variant = bytes;
  copy.dataInputs = UINT64_MAX << 1;
  copy.info.repeat.movers = moversOf<false>(bytes);
  if (sourceSize == decoder.constant(bytes)) copy.tapedMovers = moversOf<true>(bytes);
}

void decodeAsync(Decoder &decoder) {
  decoder.take("async");
  const bool waitsForAll = decoder.take("wait_all");
  if (waitsForAll || decoder.take("commit_group")) {
    emitOrdering(decoder, commitGroup);
    if (waitsForAll) emitOrdering(decoder, waitForGroups);
  } else if (decoder.take("wait_group")) {
    const int64_t latest = decoder.integer(decoder.operand(0));
    emitOrdering(decoder, waitForGroups).op.immediate = latest;
  } else {
    decodeCopy(decoder);
  }
}

bool isPerThreadCopy(const Decoder &decoder) {
  return decoder.has("async") && !decoder.has("bulk") && !decoder.has("mbarrier");
}

} // namespace

void signalPendingCopies(Warp &warp, LaneMask lanes, uint32_t mbarrier) {
  WarpCopies &copies = copiesOf(warp);
  landCopies(warp, Timing::Signalled, mbarrier, [&](const PendingCopy &copy) {
    const LaneMask due = copy.lanes & lanes;
    forEachLane(due & ~copies.haveHandedOver, [&](unsigned lane) { copies.handedGroups[lane] = copy.groups[lane]; });
    copies.haveHandedOver |= due;
    return due;
  });
  Observer &observer = warp.cluster->observer;
  observer.copiesHandedOver(warp, lanes, mbarrier);
  // A copy that its thread has waited for counts as that thread's own write.
  if (const LaneMask awaited = lanes & copies.haveAwaited)
    observer.released(warp, awaited, {SyncObject::Kind::Mbarrier, mbarrier});
}

const std::byte *valueInFlight(const Warp &warp, unsigned lane, uint32_t offset) {
  const uint32_t address = offset - warp.block->sharedOrigin + warp.cluster->kernel.sharedBase;
  const std::byte *latest = nullptr;
  for (const PendingCopy &copy : copiesOf(warp).pending)
    if (const uint32_t inside = address - addressInBlock(copy.addresses[lane]);
        hasLane(copy.lanes, lane) && inside < copy.op->variant)
      latest = &copy.data[lane * copy.op->variant + inside];
  return latest;
}

InstructionFamily asyncCopyInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"cp", decodeAsync, isPerThreadCopy}};
  return kEntries;
}

} // namespace tilecheck::exec
