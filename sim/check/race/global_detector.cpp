#include "global_detector.h"

#include "kept_bytes.h"

#include <algorithm>
#include <ranges>

namespace tilecheck::check {
namespace {

using exec::AccessKind, exec::Scope, exec::WarpAccess;
using Kind = GlobalConflict::Kind;

constexpr uint32_t kLineBytes = GlobalHistory::kLineBytes;
/// About a gibibyte.
constexpr size_t kMaxTouches = 1 << 24;
/// A signal starts further clusters until so many run. More would only spin on one another's locks.
constexpr uint32_t kFewClusters = 4;

__uint128_t bytesBelow(uint64_t end) { return end >= kLineBytes ? ~__uint128_t{0} : (__uint128_t{1} << end) - 1; }
__uint128_t bytesBetween(uint64_t first, uint64_t end) { return bytesBelow(end) & ~bytesBelow(first); }

unsigned firstByte(__uint128_t bytes) {
  return uint64_t(bytes) != 0 ? std::countr_zero(uint64_t(bytes)) : 64 + std::countr_zero(uint64_t(bytes >> 64));
}

bool isAtomic(AccessKind kind) { return kind == AccessKind::Atomic || kind == AccessKind::AtomicRead; }
bool changes(AccessKind kind) { return kind == AccessKind::Write || kind == AccessKind::Atomic; }

/// For an op that counts as atomic. Bulk reductions, and loads that seed a compare-and-swap, name no scope.
Scope scopeOf(const exec::Op &op) { return op.scope == Scope::None ? Scope::Device : op.scope; }

/// Undoes Signals::globalKindOf.
AccessKind asWritten(const exec::Op &op, AccessKind kind) {
  if (op.role == exec::Role::Atomic) return AccessKind::Atomic;
  if (kind == AccessKind::AtomicRead && (op.isVolatile || op.scope == Scope::None)) return AccessKind::Read;
  return kind == AccessKind::Atomic && op.isVolatile ? AccessKind::Write : kind;
}

/// Such a load goes past the cache that the acquiring fence would clear.
bool readsAfresh(const exec::Kernel &kernel, const exec::Op &op) {
  return op.scope != Scope::None || kernel.info[kernel.indexOf(op)].mnemonic.find(".cg") != std::string::npos;
}

} // namespace

GlobalDetector::GlobalDetector(const exec::Kernel &kernel, GlobalHistory &history, Ordering &ordering, Signals &signals,
                               std::function<void(const GlobalConflict &)> conflictFound)
    : kernel(kernel),
      history(history),
      ordering(ordering),
      signals(signals),
      conflictFound(std::move(conflictFound)),
      grid(history, ordering) {
  hasListeners = std::ranges::any_of(kernel.ops, [&](const exec::Op &op) { return listens(op); });
  hasWaits = std::ranges::any_of(kernel.ops,
                                 [&](const exec::Op &op) { return listens(op) && signals.isWait(kernel.indexOf(op)); });
}

/// An update that only takes a ticket comes after the others by luck.
bool GlobalDetector::listens(const exec::Op &op) {
  return op.scope == Scope::Device && op.space != ptx::Space::Shared && op.outputCount != 0 &&
         (op.role == exec::Role::Load || signals.isWait(kernel.indexOf(op)));
}

void GlobalDetector::start(const exec::Cluster &started) {
  grid.start(started);
  ++history.runningClusters;
  blockWarps = started.allBlocks().front().warps.size();
  wideReleases.assign(started.allBlocks().size(), 0);
  wideAcquires = wideReleases;
  storesOfThread.clear();
  copySignals.clear();
  hasFenced.assign(started.allWarps().size(), false);
}

void GlobalDetector::release(const exec::Warp &warp, Scope scope) {
  if (scope >= Scope::Cluster) wideReleases[warp.block->rankInCluster] = ordering.now();
}

void GlobalDetector::acquire(const exec::Warp &warp, Scope scope) {
  if (scope >= Scope::Cluster) wideAcquires[warp.block->rankInCluster] = ordering.now();
}

void GlobalDetector::signalCopies(uint32_t thread, uint32_t mbarrier) {
  copySignals.emplace(thread, ordering.now(), ordering.copyEngineOf(mbarrier));
}

void GlobalDetector::commitStores(const exec::Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) { ++storesOfThread[warp.thread(lane)].committed; });
}

void GlobalDetector::awaitStores(const exec::Warp &warp, LaneMask lanes, uint32_t latest) {
  forEachLane(lanes, [&](unsigned lane) {
    auto &[committed, pending] = storesOfThread[warp.thread(lane)];
    for (; !pending.empty() && pending.front().first + latest < committed; pending.pop_front())
      for (Group &group : *pending.front().second)
        for (Touch &touch : group.touches)
          if (touch.landing == Ordering::kEndOfTime && touch.cluster == grid.cluster() && touch.warp == warp.index)
            touch.landing = ordering.now();
  });
}

void GlobalDetector::fence(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) {
  hasFenced[warp.index] = true;
  if (order.releases) release(warp, op.scope);
  if (order.acquires) acquire(warp, op.scope);
  if (op.scope == Scope::Device) grid.fence(warp, lanes, order);
}

void GlobalDetector::accessWord(const exec::Op &op, const exec::Warp &warp, unsigned lane, uint64_t word,
                                exec::WordOrder order) {
  if (op.scope == Scope::Device) grid.accessWord(warp, lane, word, order);
}

void GlobalDetector::orderByVolatile(const WarpAccess &access, const exec::GlobalWindow &window) {
  const exec::WordOrder order{.reads = !changes(access.kind), .writes = changes(access.kind)};
  forEachLane(access.lanes, [&](unsigned lane) {
    const auto word = reinterpret_cast<uintptr_t>(window.dataAt(window.origin + access.offsets[lane]));
    ordering.accessWord(*access.warp, lane, {exec::SyncObject::Kind::GlobalWord, word}, order);
    grid.accessWord(*access.warp, lane, word, order);
  });
}

GlobalDetector::Line *GlobalDetector::lineAt(uint64_t address) {
  if (std::exchange(lastAddress, address) != address)
    lastLine = !history.isWatched || history.isWatched(address) ? &history.lines[address] : nullptr;
  return lastLine;
}

void GlobalDetector::access(const WarpAccess &access, const exec::GlobalWindow &window) {
  const AccessKind kind = signals.globalKindOf(access);
  acquired = seen = heard = std::nullopt;
  history.turn += uint32_t(isAtomic(kind) || access.op->isVolatile);
  if (access.isCollective) ordering.lanesMet(*access.warp, access.warp->live);
  const bool isRun = access.op->scope == Scope::None && !access.issuer &&
                     (access.pattern == WarpAccess::Pattern::Contiguous ||
                      (access.pattern == WarpAccess::Pattern::Broadcast && !changes(kind)));
  forEachLane(isRun ? passTogether(access, window, kind) : access.lanes, [&](unsigned lane) {
    const uint64_t address = window.origin + access.offsets[lane], end = address + access.bytes;
    for (uint64_t first = address - address % kLineBytes; first < end; first += kLineBytes) {
      Line *line = lineAt(first);
      if (line == nullptr) continue;
      const Bytes bytes = bytesBetween(std::max(address, first) - first, end - first);
      const Bytes kept = kind == AccessKind::Atomic ? Bytes{keptBytesOf(access, lane)} << firstByte(bytes) : 0;
      for (const auto &[partKind, part] : {std::pair(kind, bytes & ~kept), std::pair(AccessKind::AtomicRead, kept)}) {
        if (part == 0) continue;
        const Piece piece{access, window, partKind, lane, threadOf(access, lane), address, first, part, *line};
        check(piece);
        record(piece, 1U << piece.thread % kWarpSize);
      }
    }
  });
  if (access.isCollective) ordering.lanesMet(*access.warp, access.warp->live);
  if (hasListeners && listens(*access.op)) grid.listen(access, window.origin);
  if (hasListeners && kind == AccessKind::Atomic && access.op->scope == Scope::Device) grid.tell(access, window.origin);
  if (hasWaits && isAtomic(kind)) letWaitersLook(access, kind);
  if (access.op->isVolatile && kernel.hasFence) orderByVolatile(access, window);
}

/// Those that wait, or will, must see a word before this cluster releases more through it. Else they would come after
/// its next stretch of work by luck.
void GlobalDetector::letWaitersLook(const WarpAccess &access, AccessKind kind) {
  exec::Cluster &cluster = *access.warp->cluster;
  if (signals.isWait(kernel.indexOf(*access.op))) {
    cluster.givesWay = true;
  } else if (changes(kind) && history.runningClusters < kFewClusters) {
    cluster.givesWay = cluster.polled = true;
    cluster.allWarps()[access.warp->index].stall();
  }
}

/// The usual case of a plain request in one piece, a line at a time: all that was done there comes before the whole
/// warp. Returns the lanes of the other lines.
LaneMask GlobalDetector::passTogether(const WarpAccess &access, const exec::GlobalWindow &window, AccessKind kind) {
  LaneMask left = 0;
  for (LaneMask lanes = access.lanes; lanes != 0;) {
    const unsigned lane = firstLane(lanes);
    const uint64_t address = window.origin + access.offsets[lane], inside = address % kLineBytes;
    const bool isBroadcast = access.pattern == WarpAccess::Pattern::Broadcast;
    const unsigned count =
        std::min<unsigned>(isBroadcast ? 1 : std::countr_one(lanes >> lane), (kLineBytes - inside) / access.bytes);
    if (count == 0) return left | lanes;
    const LaneMask run = isBroadcast ? lanes : kAllLanes >> (kWarpSize - count) << lane;
    lanes &= ~run;
    Line *line = lineAt(address - inside);
    if (line == nullptr) continue;
    const Bytes bytes = bytesBetween(inside, inside + count * access.bytes);
    const Piece piece{access, window, kind, lane, threadOf(access, lane), address, address - inside, bytes, *line};
    const auto isOrdered = [&](const Group &group) {
      return (!changes(kind) && !changes(group.kind)) || std::ranges::all_of(group.touches, [&](const Touch &touch) {
               return (touch.bytes & bytes) == 0 || precedesLanes(touch, piece);
             });
    };
    if (!std::ranges::all_of(*line, isOrdered)) {
      left |= run;
      continue;
    }
    if (kind == AccessKind::Write) {
      for (Group &group : *line) forget(group, bytes);
      std::erase_if(*line, [](const Group &group) { return group.touches.empty(); });
    }
    record(piece, run);
  }
  return left;
}

/// False if it takes a look at each lane to tell.
bool GlobalDetector::precedesLanes(const Touch &touch, const Piece &piece) {
  const exec::Warp &warp = *piece.access.warp;
  if (touch.cluster == grid.cluster()) {
    const bool isOwn = touch.warp == warp.index && piece.access.pattern == WarpAccess::Pattern::Contiguous &&
                       touch.stride == piece.access.bytes &&
                       touch.start + int(piece.lane * touch.stride) == int(piece.address - piece.lineAddress);
    return isOwn || touch.time < ordering.settled();
  }
  if (!acquired) acquired = grid.acquiredBy(warp);
  ReleaseGraph::Moment moment = momentOf(touch, touch.warp * kWarpSize + firstLane(touch.lanes));
  moment.threadCount = std::bit_width(touch.lanes) - firstLane(touch.lanes);
  return history.releases.covers(*acquired, moment);
}

/// Calls `use(thread, its part of the bytes)` until that returns true, and tells whether it did.
template <class Use> bool GlobalDetector::forEachThread(const Touch &touch, Bytes bytes, Use use) const {
  bytes &= touch.bytes;
  const uint32_t first = touch.warp * kWarpSize;
  if (touch.stride == 0) {
    for (LaneMask left = bytes != 0 ? touch.lanes : 0; left != 0; left &= left - 1)
      if (use(first + firstLane(left), bytes)) return true;
    return false;
  }
  while (bytes != 0) {
    const int lane = (int(firstByte(bytes)) - touch.start) / touch.stride;
    const Bytes part = bytes & bytesBelow(touch.start + (lane + 1) * touch.stride);
    if (use(first + lane, part)) return true;
    bytes &= ~part;
  }
  return false;
}

/// Another block sees a write only through a release of the cluster's scope.
bool GlobalDetector::isReleasedInCluster(const Piece &piece, const Touch &touch, uint32_t other) const {
  return touch.cluster == grid.cluster() && ordering.precedes(other, touch.time, piece.thread) &&
         (!touch.isPlainWrite || scopeBetween(piece, touch) == Scope::Block ||
          wideReleases[touch.warp / blockWarps] >= touch.time);
}

bool GlobalDetector::follows(const Piece &piece, const Touch &touch, uint32_t other) {
  // It takes an acquire of that scope to clear the block's cache, which bulk copies go past.
  if (isReleasedInCluster(piece, touch, other) &&
      (!touch.isPlainWrite || scopeBetween(piece, touch) == Scope::Block || piece.access.issuer ||
       wideAcquires[piece.access.warp->block->rankInCluster] > touch.time))
    return true;
  if (!acquired) acquired = grid.acquiredBy(*piece.access.warp);
  return history.releases.covers(*acquired, momentOf(touch, other));
}

/// PTX ISA, "Causality Order": an atomic write comes before whatever follows a read that has observed it. So the last
/// to arrive may reset a counter.
bool GlobalDetector::hasObserved(const Piece &piece, const Touch &update, Bytes bytes) {
  for (const Group &group : piece.line) {
    if (kernel.ops[group.op].scope == Scope::None || !kernel.info[group.op].isResultRead) continue;
    for (const Touch &read : std::views::reverse(group.touches))
      if (read.turn >= update.turn &&
          forEachThread(read, bytes, [&](uint32_t reader, Bytes) { return follows(piece, read, reader); }))
        return true;
  }
  return false;
}

Scope GlobalDetector::scopeBetween(const Piece &piece, const Touch &touch) const {
  if (touch.cluster != grid.cluster()) return Scope::Device;
  return touch.warp / blockWarps == piece.access.warp->block->rankInCluster ? Scope::Block : Scope::Cluster;
}

/// Whoever sees a copy's phase of an mbarrier comes after its read, although not after all that its issuer did. A bulk
/// copy names its mbarrier at once; `cp.async` is covered by every later arrival.
bool GlobalDetector::hasAwaitedCopy(const Piece &piece, const Touch &copy, uint32_t issuer, bool isBulk) const {
  if (copy.cluster != grid.cluster()) return false;
  return std::any_of(
      copySignals.lower_bound({issuer, copy.time, 0}),
      copySignals.lower_bound({issuer, isBulk ? copy.time + 1 : UINT32_MAX, 0}),
      [&](const auto &signal) { return ordering.precedes(std::get<2>(signal), std::get<1>(signal), piece.thread); });
}

/// Whether an access leaves a narrower one alone. The bytes that an update keeps count as an atomic read.
bool GlobalDetector::keepsNeighbour(const exec::Op &op, AccessKind kind, uint32_t bytes) {
  return kind == AccessKind::AtomicRead &&
         (op.role == exec::Role::Atomic || mayIgnoreNeighbours(kernel, signals, kernel.indexOf(op), bytes));
}

/// For two accesses that conflict and that nothing orders. Nothing if they are no fault all the same.
std::optional<Kind> GlobalDetector::judge(const Piece &piece, const Group &group, const Touch &touch, uint32_t other) {
  const exec::Op &op = *piece.access.op, &earlier = kernel.ops[group.op];
  if ((piece.access.bytes > group.laneBytes && keepsNeighbour(op, piece.kind, piece.access.bytes)) ||
      (group.laneBytes > piece.access.bytes && keepsNeighbour(earlier, group.kind, group.laneBytes)))
    return {};
  if (isAtomic(piece.kind) && isAtomic(group.kind)) return Kind::NarrowAtomics;
  if (const std::string &name = kernel.info[group.op].mnemonic;
      group.kind == AccessKind::Read && name.starts_with("cp.") &&
      hasAwaitedCopy(piece, touch, other, name.starts_with("cp.async.bulk")))
    return {};
  // A load that has had its value cannot see a later store. CUB's compaction in place counts on that, with no fence.
  if (piece.kind == AccessKind::Write && group.kind == AccessKind::Read) {
    if (!heard) heard = grid.heardBy(*piece.access.warp);
    if (history.releases.covers(*heard, momentOf(touch, other))) return {};
  }
  if (!seen) seen = grid.seenBy(*piece.access.warp);
  const bool isUnfenced =
      isReleasedInCluster(piece, touch, other) || history.releases.covers(*seen, momentOf(touch, other));
  if (!isUnfenced && touch.landing != 0 &&
      history.releases.covers(*seen, {touch.cluster, other, touch.time, touch.firstNode}))
    return Kind::InFlight;
  if (isUnfenced && readsAfresh(kernel, op)) return {};
  if (isUnfenced) return piece.kind == AccessKind::Write ? Kind::UnfencedWrite : Kind::UnfencedRead;
  if (piece.kind == AccessKind::Write || group.kind == AccessKind::Write)
    return op.isVolatile || earlier.isVolatile ? Kind::Volatile : Kind::Unordered;
  const bool readsNow = piece.kind == AccessKind::Read;
  const exec::Op &read = readsNow ? op : earlier, &update = readsNow ? earlier : op;
  if (!read.isVolatile) return update.isVolatile ? Kind::Volatile : Kind::ReadAgainstAtomic;
  // A volatile store after a fence is a flag.
  const bool isFlag = readsNow ? touch.followsFence : bool(hasFenced[piece.access.warp->index]);
  return update.isVolatile && !isFlag ? std::optional(Kind::Volatile) : std::nullopt;
}

void GlobalDetector::report(Kind kind, const Piece &piece, const Group &group, const Touch &touch, uint32_t other,
                            Bytes bytes) {
  const GlobalHistory::Cluster &cluster = history.clusters[touch.cluster];
  // A part of a wide load may be dropped, so each granule that races is told.
  const bool hasLoad = piece.kind == AccessKind::Read || group.kind == AccessKind::Read;
  const uint32_t granule = hasLoad ? kernel.narrowestGlobalWrite : kLineBytes;
  for (; bytes != 0; bytes &= ~bytesBelow((firstByte(bytes) / granule + 1) * granule))
    conflictFound({kind,
                   threadOpOf(piece.access, piece.lane),
                   {group.op, other, asWritten(kernel.ops[group.op], group.kind)},
                   piece.lineAddress + firstByte(bytes),
                   cluster.rank,
                   cluster.firstBlock,
                   touch.time - cluster.origin});
}

void GlobalDetector::check(const Piece &piece) {
  const bool writes = piece.kind == AccessKind::Write;
  const Bytes bytes = piece.bytes & ~(writes ? repeatedBytes(piece) : 0);
  if (bytes == 0) return;
  if (!changes(piece.kind)) checkAgainstWrites(piece, bytes);
  const exec::Op &op = *piece.access.op;
  for (Group &group : piece.line) {
    const exec::Op &earlier = kernel.ops[group.op];
    const bool areAtomic = isAtomic(piece.kind) && isAtomic(group.kind);
    const bool conflicts = !areAtomic || std::min(scopeOf(op), scopeOf(earlier)) != Scope::Device;
    if (conflicts && (changes(piece.kind) || group.kind == AccessKind::Atomic)) checkAgainstGroup(piece, group, bytes);
  }
  // A later access that would race with those races with this one too.
  for (Group &group : piece.line)
    if (writes || (op.isVolatile && changes(piece.kind) && kernel.ops[group.op].isVolatile)) forget(group, bytes);
}

/// The bytes of a store that have their values already, a word at a time.
GlobalDetector::Bytes GlobalDetector::unchangedBytes(const Piece &piece) const {
  const WarpAccess &access = piece.access;
  if (access.values == nullptr) return 0;
  const std::byte *own = access.values + piece.lane * access.bytes, *present = piece.window.dataAt(piece.address);
  // A lower lane of this request has not stored its value yet.
  if (access.pattern != WarpAccess::Pattern::Contiguous)
    forEachLane(access.lanes & ((1U << piece.lane) - 1), [&](unsigned lane) {
      if (access.offsets[lane] == access.offsets[piece.lane]) present = access.values + lane * access.bytes;
    });
  Bytes unchanged = 0;
  for (Bytes left = piece.bytes; left != 0;) {
    const unsigned first = firstByte(left), inside = piece.lineAddress + first - piece.address;
    const unsigned count = std::min<unsigned>(4 - first % 4, access.bytes - inside);
    if (std::memcmp(own + inside, present + inside, count) == 0) unchanged |= bytesBetween(first, first + count);
    left &= ~bytesBelow(first + count);
  }
  return unchanged;
}

bool GlobalDetector::storeOwnInput(const Piece &piece, const Group &group, const Touch &touch, uint32_t other) const {
  const exec::OpInfo &own = kernel.info[kernel.indexOf(*piece.access.op)], &earlier = kernel.info[group.op];
  const uint32_t blockThreads = blockWarps * kWarpSize;
  return (own.storesInputOfThread && earlier.storesInputOfThread &&
          other % blockThreads != piece.thread % blockThreads) ||
         (own.storesInputOfBlock && earlier.storesInputOfBlock && scopeBetween(piece, touch) != Scope::Block);
}

/// The bytes to which a store gives the value that an unordered one has given them.
GlobalDetector::Bytes GlobalDetector::repeatedBytes(const Piece &piece) {
  std::optional<Bytes> unchanged;
  Bytes repeated = 0;
  for (const Group &group : piece.line) {
    if (group.kind != AccessKind::Write) continue;
    for (const Touch &touch : std::views::reverse(group.touches)) {
      if ((touch.bytes & piece.bytes) == 0) continue;
      if (!unchanged) unchanged = unchangedBytes(piece);
      if (*unchanged == repeated) return repeated;
      forEachThread(touch, *unchanged & ~repeated, [&](uint32_t other, Bytes part) {
        if (follows(piece, touch, other)) return false;
        if (storeOwnInput(piece, group, touch, other))
          report(agreementOf(piece.access, piece.lane) == Agreement::OnZeros ? Kind::AgreesOnZeros : Kind::AgreesOnData,
                 piece, group, touch, other, part);
        repeated |= part;
        return *unchanged == repeated;
      });
    }
  }
  return repeated;
}

/// The writes that are left all stored one value, so a read sees that value if it follows any of them.
void GlobalDetector::checkAgainstWrites(const Piece &piece, Bytes bytes) {
  Bytes unordered = 0;
  for (const Group &group : piece.line) {
    if (group.kind != AccessKind::Write) continue;
    for (const Touch &touch : std::views::reverse(group.touches)) {
      const bool isDone = forEachThread(touch, bytes, [&](uint32_t other, Bytes part) {
        if (follows(piece, touch, other))
          bytes &= ~part;
        else
          unordered |= part;
        return bytes == 0;
      });
      if (isDone) return;
    }
  }
  if ((bytes & unordered) == 0) return;
  for (Group &group : piece.line)
    if (group.kind == AccessKind::Write) checkAgainstGroup(piece, group, bytes);
}

/// Reports one race of two writes. Each racing byte of a read is reported, as its value may be dropped, but only once.
void GlobalDetector::checkAgainstGroup(const Piece &piece, Group &group, Bytes bytes) {
  const bool areAtomic = isAtomic(piece.kind) && isAtomic(group.kind);
  const Scope scope = std::min(scopeOf(*piece.access.op), scopeOf(kernel.ops[group.op]));
  // A volatile load is how CUDA C++ reads an atomic word.
  if (piece.kind == AccessKind::Read && piece.access.op->isVolatile && group.kind == AccessKind::Atomic &&
      !kernel.ops[group.op].isVolatile)
    return;
  const bool isUpdate = group.kind == AccessKind::Atomic || kernel.ops[group.op].role == exec::Role::Atomic;
  // Once one update has been observed, so have all before it.
  std::optional<uint32_t> observed;
  bool hasEmptied = false;
  for (Touch &touch : std::views::reverse(group.touches)) {
    if ((touch.bytes & bytes) == 0 || (areAtomic && scopeBetween(piece, touch) <= scope)) continue;
    if (observed && touch.turn <= *observed) continue;
    Bytes raced = 0;
    const bool isDone = forEachThread(touch, bytes, [&](uint32_t other, Bytes part) {
      if (follows(piece, touch, other)) return false;
      const std::optional<Kind> kind = judge(piece, group, touch, other);
      if (kind && isUpdate && !areAtomic && (observed == touch.turn || hasObserved(piece, touch, part))) {
        observed = touch.turn;
        return false;
      }
      if (kind) report(*kind, piece, group, touch, other, part);
      if (kind || kernel.ops[group.op].isVolatile) raced |= part;
      if (!kind || !changes(group.kind)) return false;
      bytes &= ~part;
      return changes(piece.kind) || bytes == 0;
    });
    if (isDone) return;
    if (!changes(group.kind)) touch.bytes &= ~raced;
    hasEmptied |= touch.bytes == 0;
  }
  if (hasEmptied) forget(group, 0);
}

void GlobalDetector::forget(Group &group, Bytes bytes) {
  for (Touch &touch : group.touches) touch.bytes &= ~bytes;
  history.touchCount -= std::erase_if(group.touches, [](const Touch &touch) { return touch.bytes == 0; });
}

void GlobalDetector::record(const Piece &piece, LaneMask lanes) {
  const WarpAccess &access = piece.access;
  const uint32_t op = kernel.indexOf(*access.op), lane = piece.thread % kWarpSize;
  auto group =
      std::ranges::find_if(piece.line, [&](const Group &each) { return each.op == op && each.kind == piece.kind; });
  if (group == piece.line.end()) group = piece.line.insert(group, {op, access.bytes, piece.kind});
  const uint32_t stride = access.pattern == WarpAccess::Pattern::Contiguous ? access.bytes : 0;
  const bool isBulkStore = access.issuer && changes(piece.kind) && kernel.info[op].mnemonic.starts_with("cp.");
  if (isBulkStore) {
    Stores &stores = storesOfThread[piece.thread];
    stores.pending.emplace_back(stores.committed, &piece.line);
  }
  const Touch own{.bytes = piece.bytes,
                  .cluster = grid.cluster(),
                  .time = ordering.now(),
                  .firstNode = history.releases.nextNode(),
                  .turn = history.turn,
                  .landing = isBulkStore ? Ordering::kEndOfTime : 0,
                  .lanes = lanes,
                  .warp = uint16_t(access.warp->index),
                  .start =
                      int16_t(int(std::max(piece.address, piece.lineAddress) - piece.lineAddress) - int(lane * stride)),
                  .stride = uint8_t(stride),
                  .followsFence = hasFenced[access.warp->index],
                  .isPlainWrite = piece.kind == AccessKind::Write};
  // The lanes of a request share a touch, and a loop that comes back to a place replaces that of its last trip.
  const LaneMask again = access.pattern == WarpAccess::Pattern::Scattered || access.issuer ? own.lanes : access.lanes;
  for (Touch &touch : std::views::reverse(group->touches) | std::views::take(kWarpSize)) {
    if (touch.cluster != own.cluster || touch.warp != own.warp || touch.start != own.start || touch.stride != stride)
      continue;
    if (touch.time == own.time && (stride != 0 || touch.bytes == own.bytes)) {
      touch.bytes |= own.bytes;
      touch.lanes |= own.lanes;
      touch.turn = own.turn;
      return;
    }
    if (touch.time != own.time && (touch.lanes & ~again) == 0 && !access.issuer && piece.kind != AccessKind::Write) {
      touch = own;
      return;
    }
  }
  if (history.touchCount >= kMaxTouches && !changes(piece.kind)) {
    history.hasLostReads = true;
    return;
  }
  ++history.touchCount;
  group->touches.push_back(own);
}

} // namespace tilecheck::check
