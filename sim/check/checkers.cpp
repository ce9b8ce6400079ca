#include "tilecheck/check/checkers.h"

#include "bounds.h"
#include "hazards.h"
#include "kept_bytes.h"
#include "race_detector.h"

namespace tilecheck::check {
namespace {

/// Padding is at most this wide, and comes again after at most this many bytes of data.
constexpr uint32_t kMaxPaddingBytes = 32, kMaxRowBytes = 2048;

} // namespace

Checkers::Checkers(Names &names, TrialSetting trial)
    : names(names),
      trial(trial),
      values(log, trial.usage != nullptr),
      banks(names.kernel),
      signals(std::make_unique<Signals>(names.kernel)),
      bounds(std::make_unique<BoundsChecker>(names, log)),
      races(std::make_unique<RaceDetector>(names.kernel, ordering, *signals,
                                           [this](const Race &race) { reportRace(race); })),
      keptBytes(KeptBytes::isNeeded(names.kernel) ? std::make_unique<KeptBytes>(names.kernel, ordering, *signals)
                                                  : nullptr),
      hasVolatileSignals(signals->mayBeVolatile()) {}

Checkers::~Checkers() = default;

void Checkers::add(std::unique_ptr<Checker> checker, Checker::Interests interests) {
  if (interests.accesses) accessWatchers.push_back(checker.get());
  if (interests.views) viewWatchers.push_back(checker.get());
  if (interests.loops) loopWatchers.push_back(checker.get());
  if (interests.globalAccesses) globalWatchers.push_back(checker.get());
  if (interests.ops) opWatchers.push_back(checker.get());
  checkers.push_back(std::move(checker));
}

void Checkers::watchShared(Checker &checker, bool watches) {
  std::erase(accessWatchers, &checker);
  if (watches) accessWatchers.push_back(&checker);
  hasRareChecks |= watches;
}

void Checkers::watchGlobal(Checker &checker, bool watches) {
  std::erase(globalWatchers, &checker);
  if (watches) globalWatchers.push_back(&checker);
}

void Checkers::addAgreement(const Hazard &hazard, Agreement agreement) {
  if (!judgesAgreements) return;
  if (agreement == Agreement::OnZeros)
    log.add(hazard);
  else
    refuted.insert(hazard.key());
}

void Checkers::reportRace(const Race &race) {
  if (race.agreement != Agreement::None) return addAgreement(storesOfZeros(race), race.agreement);
  if (keptBytes && keptBytes->excuses(race)) {
    races->hasExcusedStores = true;
    return;
  }
  // A copy that starts too early has nothing in flight against it: what it lacks is a barrier.
  const Hazard hazard = race.lacksOnlyFence    ? unfencedRelaxation(race)
                        : race.earlier.isAsync ? asyncHazard(race)
                                               : missingBarrier(race, siteOrder.firstOf(race));
  log.add(hazard);
  if (!racingLoadFound) return;
  const bool isLater = race.later.kind == exec::AccessKind::Read;
  const ThreadOp &load = isLater ? race.later : race.earlier;
  if (load.kind == exec::AccessKind::Read && !load.isAsync)
    racingLoadFound({hazard.key(), cluster->rank(), load.op, load.thread,
                     (isLater ? ordering.now() : race.earlierTime) - ordering.origin(), race.offset});
}

void Checkers::enter(exec::Cluster &started) {
  names.shape = started.launch.shape;
  names.blockIndex = started.allBlocks().front().index;
  // Which checkers a launch needs depends on its shape too.
  if (std::exchange(cluster, &started) == nullptr) addCheckersOfRules();
  hasTimeRestarted |= ordering.start(started);
}

void Checkers::repeatStarted(exec::Cluster &started) {
  enter(started);
  // One may stop watching here.
  for (Checker *checker : std::vector(globalWatchers)) checker->clusterStarted(started);
}

void Checkers::repeatFinished(const exec::Cluster &finished) {
  for (Checker *checker : globalWatchers) checker->clusterFinished(finished);
}

void Checkers::clusterStarted(exec::Cluster &started) {
  enter(started);
  log.lastBarrier.reset();
  siteOrder.restart();
  phasesRestOnSchedule = false;
  if (started.kernel.scratchBytes() != 0) tileParities.assign(started.allWarps().size(), 0);
  bounds->start();
  const bool timeRestarted = std::exchange(hasTimeRestarted, false);
  races->start(started, timeRestarted);
  if (keptBytes) keptBytes->start(started, timeRestarted);
  for (const auto &checker : checkers) checker->clusterStarted(started);
  hasRareChecks = !accessWatchers.empty() || !viewWatchers.empty() || hasVolatileSignals || keptBytes ||
                  started.kernel.scratchBytes() != 0;
  values.rest();
}

void Checkers::clusterFinished(const exec::Cluster &finished) {
  for (const auto &checker : checkers) checker->clusterFinished(finished);
}

void Checkers::sharedAccess(const exec::WarpAccess &access) {
  if (!bounds->holds(access) || access.lanes == 0 || access.isCollective || values.isFollowing() || hasRareChecks)
      [[unlikely]]
    return checkUnusual(access);
  banks.count(access);
  if (const LaneMask unwritten = races->access(access)) [[unlikely]]
    markUnwritten(access, unwritten);
  siteOrder.note(access);
}

void Checkers::checkUnusual(const exec::WarpAccess &access) {
  const LaneMask faulty = bounds->check(access);
  // The views of a copy were seen when it was issued.
  if (viewWatchers.empty() || access.wasIssued || access.timing == exec::Timing::Completed)
    return checkOrder(access, faulty);
  checkOrder(trace(access), faulty);
}

TracedAccess Checkers::trace(const exec::WarpAccess &raw) const {
  TracedAccess traced{raw};
  const uint32_t op = names.kernel.indexOf(*raw.op);
  forEachLane(raw.lanes | raw.strayLanes, [&](unsigned lane) {
    traced.lanes[lane] = {.op = op,
                          .thread = raw.warp->threadInBlock(raw.issuer.value_or(lane)),
                          .offset = offsetInBlock(raw, lane),
                          .view = symbolOf(op),
                          .block = uint8_t(raw.warp->block->rankInCluster),
                          .bytes = uint8_t(raw.bytes),
                          .kind = raw.kind,
                          .isAsync = raw.timing != exec::Timing::Immediate};
  });
  return traced;
}

LaneMask Checkers::checkBounds(const TracedAccess &access) { return bounds->check(access); }

void Checkers::checkOrder(const TracedAccess &access, LaneMask faulty) {
  forEachLane(access.raw.lanes | access.raw.strayLanes, [&](unsigned lane) {
    const ThreadAccess &own = access.lanes[lane];
    if (own.view != kNoView) names.views.noteAccess(own.view, own.offset, own.bytes);
  });
  checkOrder(access.raw, faulty);
  for (Checker *checker : viewWatchers) checker->tracedAccess(access);
}

void Checkers::checkOrder(const exec::WarpAccess &access, LaneMask faulty) {
  if (access.lanes == 0) return;
  banks.count(access);
  if (values.isFollowing()) [[unlikely]]
    values.sharedAccess(access);
  if ((faulty | access.strayLanes) == 0) return checkInBounds(access);
  // What a stray index runs into is no second fault.
  exec::WarpAccess rest = access;
  rest.lanes &= ~faulty;
  rest.pattern = exec::WarpAccess::Pattern::Scattered;
  forEachLane(faulty | access.strayLanes, [&](unsigned lane) { rest.offsets[lane] = access.lowest; });
  if (rest.lanes != 0) checkInBounds(rest);
}

void Checkers::checkInBounds(const exec::WarpAccess &access) {
  // Cooperative groups count on the driver to clear their scratch memory, and guard it in ways of their own.
  if (const uint32_t scratch = names.kernel.scratchBytes();
      scratch != 0 && access.highest % cluster->sharedStride() < scratch)
    return;
  if (access.isCollective) ordering.lanesMet(*access.warp, access.warp->live);
  if (keptBytes) keptBytes->note(access);
  if (const LaneMask unwritten = races->access(access)) [[unlikely]]
    markUnwritten(access, unwritten);
  siteOrder.note(access);
  if (values.isFollowing() && access.op->role == exec::Role::Combine) values.matrixAccess(access);
  for (Checker *checker : accessWatchers) checker->sharedAccess(access);
  if (hasVolatileSignals) orderByVolatile(access);
  if (access.isCollective) ordering.lanesMet(*access.warp, access.warp->live);
}

void Checkers::orderByVolatile(const exec::WarpAccess &access) {
  const uint32_t op = names.kernel.indexOf(*access.op);
  const bool writes = access.kind == exec::AccessKind::Write;
  if ((!writes && !signals->isWait(op)) || !signals->isVolatile(op)) return;
  forEachLane(access.lanes, [&](unsigned lane) {
    ordering.accessWord(*access.warp, lane, {exec::SyncObject::Kind::SharedWord, access.offsets[lane]},
                        {.reads = !writes, .writes = writes});
  });
}

void Checkers::wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                            exec::WordOrder order) {
  // Word i of cooperative groups' scratch memory is the barrier of all tiles of 2 << i warps, with a bit for each warp.
  // A tile waits for its own bits alone, so it meets another there only by chance. So does a warp that still waits
  // meet one that has arrived again.
  constexpr uint64_t kTileBarriers = 5;
  if (word.kind == exec::SyncObject::Kind::SharedWord && names.kernel.scratchBytes() != 0)
    if (const uint64_t index = (word.address - warp.block->sharedOrigin) / sizeof(uint32_t); index < kTileBarriers) {
      uint8_t &parities = tileParities[warp.index];
      if (names.kernel.info[names.kernel.indexOf(op)].mnemonic.find(".or.") != std::string::npos)
        parities ^= 1U << index;
      word.address |= uint64_t{warp.indexInBlock / (2U << index) * 2 + (parities >> index & 1)} << 32;
    }
  // What a checker learns from the read is part of what the write releases.
  ordering.accessWord(warp, lane, word, {.reads = order.reads, .acquires = order.acquires});
  for (const auto &checker : checkers) checker->wordAccessed(op, warp, lane, word, order);
  ordering.accessWord(warp, lane, word, {.writes = order.writes, .releases = order.releases});
}

/// Padding lies just behind written data, and is part of a struct or comes again after the next row.
bool Checkers::mayBePadding(const exec::WarpAccess &access, unsigned lane, uint32_t byte) const {
  const int64_t step = races->granuleBytes(), origin = byte - byte % cluster->sharedStride();
  const ViewId root = names.views.rootOf(kNoView, int32_t(byte - origin));
  if (root == kNoView) return false;
  const ByteRange array = names.views.bytesOf(root);
  // Moves `at` over bytes that are written, or that are not, and tells how many. It gives up once they are too many.
  const auto skip = [&](int64_t &at, int64_t by, bool written) {
    int64_t count = 0;
    const int64_t most = written ? kMaxRowBytes : kMaxPaddingBytes;
    for (; count <= most && at >= array.begin && at < array.end && races->isWritten(origin + at) == written; at += by)
      count += step;
    return count;
  };
  int64_t before = byte - origin, after = before;
  if (skip(before, -step, false) > kMaxPaddingBytes || before < array.begin) return false;
  const source::ElementType &element = names.views.array(root).element;
  if (origin + before >= access.offsets[lane] || (element.bytes != 0 && element.scalar.empty())) return true;
  const int64_t row = skip(before, -step, true);
  const auto hasLikeRow = [&](int64_t at, int64_t by) {
    return skip(at, by, false) <= kMaxPaddingBytes && skip(at, by, true) == row;
  };
  return hasLikeRow(before, -step) || hasLikeRow(after, step);
}

void Checkers::markUnwritten(const exec::WarpAccess &access, LaneMask lanes) {
  const uint32_t step = races->granuleBytes();
  const exec::Role role = access.op->role;
  const bool isFollowed = role != exec::Role::Effect;
  if (isFollowed) values.trace(*cluster);
  forEachLane(lanes, [&](unsigned lane) {
    for (uint32_t byte = access.offsets[lane]; byte < access.offsets[lane] + access.bytes; byte += step) {
      if (races->isWritten(byte)) continue;
      if (isFollowed)
        values.markMemory(unwrittenRead(threadOpOf(access, lane), byte % cluster->sharedStride(), step), byte, step,
                          mayBePadding(access, lane, byte));
      if (access.kind == exec::AccessKind::Atomic) races->markWritten(byte);
    }
  });
}

void Checkers::barrierReleased(const exec::Barrier &barrier) {
  for (const auto &checker : checkers) checker->barrierReleased(barrier);
  if (values.isFollowing()) values.barrierReleased(barrier);
  if (!barrier.isWholeBlock) return;
  log.lastBarrier = names.kernel.indexOf(*barrier.waiters.front().op);
  siteOrder.restart();
  ordering.blockMet(*barrier.waiters.front().warp->block);
  if (ordering.settled() == ordering.now()) races->settle();
}

void Checkers::converged(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<LaneMask> &masks) {
  for (const auto &checker : checkers) checker->converged(op, warp, lanes, masks);
}

void Checkers::released(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  for (const auto &checker : checkers) checker->released(warp, lanes, object);
  ordering.release(warp, lanes, object);
}

void Checkers::published(exec::SyncObject object) {
  for (const auto &checker : checkers) checker->published(object);
  ordering.publish(object);
}

void Checkers::acquired(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  for (const auto &checker : checkers) checker->acquired(warp, lanes, object);
  ordering.acquire(warp, lanes, object);
}

void Checkers::arrivedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  for (const auto &checker : checkers) checker->arrivedRelaxed(warp, lanes, object);
  ordering.arriveRelaxed(warp, lanes, object);
}

void Checkers::passedRelaxed(const exec::Warp &warp, LaneMask lanes, exec::SyncObject object) {
  for (const auto &checker : checkers) checker->passedRelaxed(warp, lanes, object);
  ordering.passRelaxed(warp, lanes, object);
}

void Checkers::fenced(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) {
  for (const auto &checker : checkers) checker->fenced(op, warp, lanes, order);
  ordering.fence(warp, lanes, order);
}

void Checkers::tensorMapFenced(const exec::Warp &warp, LaneMask lanes, bool acquires) {
  for (const auto &checker : checkers) checker->tensorMapFenced(warp, lanes, acquires);
}

void Checkers::proxyFenced(const exec::Warp &warp, LaneMask lanes) {
  for (const auto &checker : checkers) checker->proxyFenced(warp, lanes);
}

ThreadAccess Checkers::accessOf(const ThreadOp &thread, const Hazard &hazard) const {
  const exec::Warp &warp = cluster->allWarps()[thread.thread / kWarpSize];
  return {.op = thread.op,
          .thread = warp.threadInBlock(thread.thread % kWarpSize),
          .offset = hazard.offset,
          .block = uint8_t(warp.block->rankInCluster),
          .bytes = uint8_t(hazard.bytes),
          .kind = thread.kind,
          .isAsync = thread.isAsync};
}

bool Checkers::hasExcusedStores() const { return races->hasExcusedStores; }

int64_t Checkers::adviseOnLaunch(Fault &fault) const { return bounds->adviseOnLaunch(fault); }

} // namespace tilecheck::check
