#include "race_detector.h"

#include "granules.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::AccessKind;
using exec::Timing;
using exec::WarpAccess;
using Pattern = WarpAccess::Pattern;

/// Set in the stamp of a copy engine's access, which no barrier settles.
constexpr uint32_t kSignalled = Ordering::kEndOfTime;
constexpr size_t kMaxLoggedAccesses = 8192;
constexpr uint32_t kWidestGranule = 16;

bool conflict(AccessKind a, AccessKind b) {
  if (a == AccessKind::Write || b == AccessKind::Write) return true;
  return (a == AccessKind::Read && b == AccessKind::Atomic) || (a == AccessKind::Atomic && b == AccessKind::Read);
}

Visit visitOf(const WarpAccess &access, uint32_t time, LaneMask lanes) {
  return {time, access.issuer ? 1U << *access.issuer : lanes, access.op->accessSite, access.warp->index, access.kind};
}

} // namespace

RaceDetector::RaceDetector(const exec::Kernel &kernel, Ordering &ordering, Signals &signals,
                           std::function<void(const Race &)> raceFound)
    : kernel(kernel),
      ordering(ordering),
      signals(signals),
      raceFound(std::move(raceFound)),
      shift(std::countr_zero(std::min(kernel.narrowestAccess, kWidestGranule))),
      isAsyncSite(kernel.accessSites.size()),
      visitors(ordering) {}

void RaceDetector::start(const exec::Cluster &started, bool timeRestarted) {
  cluster = &started;
  hasExcusedStores = false;
  const size_t bytes = started.allBlocks().size() * started.sharedStride(), granules = bytes >> shift;
  regionShift = std::bit_width((std::max<size_t>(bytes, 64) - 1) / 64);
  // The stamps of asynchronous accesses do not age.
  const bool forgetsAll = std::exchange(sawAsync, false) || timeRestarted || writes.times.empty();
  if (forgetsAll) writes.reset(granules);
  visitors.start(granules, forgetsAll);
  inFlight.fill(0);
  whole = 0;
  settle();
}

void RaceDetector::settle() {
  logSize = offsetCount = 0;
  logged = dirty = surveyed = 0;
  visited = inFlight;
  listed = inFlight[0] | inFlight[1] | inFlight[2] | inFlight[3];
}

LaneGranules RaceDetector::granulesOf(Pattern pattern, uint32_t bytes, uint32_t start, const uint32_t *offsets) const {
  const unsigned spread = std::countr_zero(std::max(bytes >> shift, 1U));
  if (pattern == Pattern::Contiguous && bytes >= granuleBytes()) return {nullptr, start >> shift, shift, spread};
  return {offsets, 0, shift, spread};
}

[[gnu::flatten]] LaneMask RaceDetector::check(const WarpAccess &access, Regions regions) {
  if (access.timing != Timing::Immediate) {
    sawAsync = true;
    isAsyncSite[access.op->accessSite] = true;
  }
  if (access.timing == Timing::Completed)
    complete(access);
  else if (access.kind == AccessKind::Write)
    write(access, regions);
  else
    return visit(access, regions);
  return 0;
}

void RaceDetector::findWholeRegions(Regions regions) {
  surveyed |= regions;
  whole |= vectors.inside(writes, regions, regionShift - shift, ordering.origin(), ordering.settled());
}

/// True if every granule of the access was written before all threads last met, or by the thread itself: the common
/// cases of a read.
bool RaceDetector::areWritesSettled(const WarpAccess &access, Regions regions) {
  if (const Regions unknown = regions & ~(whole | dirty | surveyed)) findWholeRegions(unknown);
  if ((regions & (~whole | dirty)) == 0) return true;
  const uint32_t origin = ordering.origin(), settled = ordering.settled();
  const uint32_t first = access.lowest >> shift, count = ((access.highest + access.bytes - 1) >> shift) + 1 - first;
  if (count == 1) return writes.times[first] - origin < settled - origin;
  if (count <= kWarpSize && (vectors.outside(writes, first, origin, settled) << (kWarpSize - count)) == 0) return true;
  // A transfer's lanes are not threads.
  const uint32_t thread = access.issuer ? Author::kAgentMask + 1 : access.warp->thread(0);
  return vectors.foreign(writes, granulesOf(access.pattern, access.bytes, startOf(access), access.offsets.data()),
                         access.lanes, origin, settled, thread) == 0;
}

LaneMask RaceDetector::visit(const WarpAccess &access, Regions regions) {
  const LaneMask unwritten = areWritesSettled(access, regions) ? 0 : checkAgainstWrites(access);
  const AccessKind rival = access.kind == AccessKind::Read ? AccessKind::Atomic : AccessKind::Read;
  if (access.kind != AccessKind::AtomicRead && (visited[size_t(rival)] & regions) != 0) [[unlikely]] {
    if ((logged & regions) != 0) emptyLog(regions);
    // A warp's updates of one counter would each report every read of it.
    std::optional<uint32_t> reported;
    forEachGranule(access, access.lanes, shift, [&](unsigned lane, uint32_t granule) {
      if (granule != reported && checkAgainstVisitors(access, lane, granule) && access.kind == AccessKind::Atomic)
        reported = granule;
    });
  }
  visited[size_t(access.kind)] |= regions;
  if (access.timing != Timing::Immediate) [[unlikely]]
    addVisitsInFlight(access, regions);
  else
    logVisit(access, regions);
  return unwritten;
}

/// No barrier settles these, so they bypass the log. One that completes on an mbarrier is that engine's visit.
void RaceDetector::addVisitsInFlight(const WarpAccess &access, Regions regions) {
  inFlight[size_t(access.kind)] |= regions;
  listed |= regions;
  if (access.timing == Timing::Issued)
    return forEachGranule(access, access.lanes, shift, [&](unsigned lane, uint32_t granule) {
      visitors.add(granule, visitOf(access, kInFlight, 1U << lane));
    });
  const Ordering::Agent engine = startEngine(access);
  const Visit visit{ordering.now() | kSignalled, 1U << engine % kWarpSize, access.op->accessSite, engine / kWarpSize,
                    access.kind};
  forEachGranule(access, access.lanes, shift, [&](unsigned, uint32_t granule) { visitors.add(granule, visit); });
}

Ordering::Agent RaceDetector::startEngine(const WarpAccess &access) {
  const Ordering::Agent engine = ordering.copyEngineOf(access.mbarrier);
  copyIssuers[engine] = threadOf(access, firstLane(access.lanes));
  return engine;
}

uint32_t RaceDetector::threadBehind(Ordering::Agent agent) const {
  return agent < Ordering::kFirstCopyEngine ? agent : copyIssuers.at(agent);
}

LaneMask RaceDetector::checkAgainstWrites(const WarpAccess &access) {
  LaneMask unwritten = 0;
  // Neighbouring granules mostly come from one write.
  std::tuple<uint32_t, uint32_t, uint32_t> passed{0, 0, UINT32_MAX};
  forEachGranule(access, access.lanes, shift, [&](unsigned lane, uint32_t granule) {
    const uint32_t thread = threadOf(access, lane);
    const std::tuple current{writes.times[granule], Author(writes.authors[granule]).agent(), thread};
    if (writes.times[granule] < ordering.origin())
      unwritten |= 1U << lane;
    else if (current == passed || followsLastWrite(granule, thread))
      passed = current;
    else if (!followsRepeatedWrite(granule, thread))
      reportLastWrite(access, lane, granule);
  });
  return unwritten;
}

bool RaceDetector::followsLastWrite(uint32_t granule, uint32_t thread) const {
  const uint32_t time = writes.times[granule];
  return time < ordering.settled() ||
         (time != kInFlight && ordering.precedes(Author(writes.authors[granule]).agent(), time & ~kSignalled, thread));
}

/// Where threads wrote one value, a read that follows any of them sees that value.
bool RaceDetector::hasRepeatedWrite(uint32_t granule) const {
  bool has = false;
  visitors.forEach(granule, [&](const Visit &visit) { has |= visit.kind == AccessKind::Write; });
  return has;
}

bool RaceDetector::followsRepeatedWrite(uint32_t granule, uint32_t thread) const {
  bool follows = false;
  visitors.forEach(granule, [&](const Visit &visit) {
    if (visit.kind != AccessKind::Write) return;
    forEachLane(visit.lanes, [&](unsigned lane) {
      follows |= ordering.precedes(visit.warp * kWarpSize + lane, visit.time & ~kSignalled, thread);
    });
  });
  return follows;
}

bool RaceDetector::checkAgainstVisitors(const WarpAccess &access, unsigned lane, uint32_t granule) {
  bool races = false;
  const uint32_t thread = threadOf(access, lane);
  visitors.forEach(granule, [&](const Visit &visit) {
    if (!conflict(access.kind, visit.kind) || (visit.kind == AccessKind::Write && access.kind != AccessKind::Write))
      return;
    for (LaneMask lanes = visit.lanes; lanes != 0; lanes &= lanes - 1) {
      const uint32_t other = visit.warp * kWarpSize + firstLane(lanes);
      if (visit.time != kInFlight && ordering.precedes(other, visit.time & ~kSignalled, thread)) continue;
      report(access, lane, granule,
             {kernel.accessSites[visit.site], threadBehind(other), visit.kind, isAsyncSite[visit.site]}, other,
             visit.time);
      races = true;
      // Only loads are followed lane by lane.
      if (visit.kind != AccessKind::Read) break;
    }
  });
  return races;
}

void RaceDetector::makeRoom() {
  if (log.size() == kMaxLoggedAccesses) return emptyFullLog();
  log.resize(std::max<size_t>(2 * log.size(), 16));
  loggedOffsets.resize(log.size());
}

/// Only a long loop fills the log, and its trips mostly come back to the same granules. So the trips of one op are
/// gathered first, and the table hears of each granule once.
void RaceDetector::emptyFullLog() {
  const std::span entries = std::span(log).first(logSize);
  const auto originOf = [](const LoggedAccess &entry) { return std::tuple(entry.time, entry.warp, entry.op); };
  if (!std::ranges::is_sorted(entries, {}, originOf)) std::ranges::stable_sort(entries, {}, originOf);
  std::vector<LaneMask> lanesAt(writes.times.size());
  for (auto first = entries.begin(); first != entries.end();) {
    const auto end = std::find_if(first + 1, entries.end(), [&](const LoggedAccess &entry) {
      return originOf(entry) != originOf(*first) || entry.kind != first->kind;
    });
    bool hasGathered = false;
    for (const LoggedAccess &entry : std::span(first, end)) {
      if (entry.pattern != Pattern::Scattered || entry.issuer || size_t(end - first) * kWarpSize < lanesAt.size()) {
        addVisitors(entry);
        continue;
      }
      hasGathered = true;
      const Lanes<uint32_t> &offsets = loggedOffsets[entry.offsets];
      for (uint32_t part = 0; part << shift < entry.bytes; ++part)
        forEachLane(entry.lanes, [&, from = lanesAt.data() + part, shift = shift](unsigned lane) {
          from[offsets[lane] >> shift] |= 1U << lane;
        });
    }
    for (uint32_t granule = 0; hasGathered && granule < lanesAt.size(); ++granule)
      if (const LaneMask lanes = std::exchange(lanesAt[granule], 0))
        visitors.add(granule, {first->time, lanes, first->op->accessSite, first->warp->index, first->kind});
    first = end;
  }
  logSize = offsetCount = 0;
  listed |= std::exchange(logged, 0);
}

/// Moves the entries that touch `regions` to the visitor table.
void RaceDetector::emptyLog(Regions regions) {
  logged = 0;
  uint32_t kept = 0;
  for (const LoggedAccess &entry : std::span(log).first(logSize)) {
    if ((entry.regions & regions) != 0) {
      listed |= entry.regions;
      addVisitors(entry);
    } else {
      log[kept] = entry;
      log[kept++].earlier = std::exchange(logged, logged | entry.regions);
    }
  }
  logSize = kept;
  if (kept == 0) offsetCount = 0;
}

void RaceDetector::addVisitors(const LoggedAccess &entry) {
  const uint32_t *offsets = entry.pattern == Pattern::Scattered ? loggedOffsets[entry.offsets].data() : nullptr;
  Visit visit{entry.time, entry.lanes, entry.op->accessSite, entry.warp->index, entry.kind};
  LaneMask left = entry.lanes;
  if (entry.kind == AccessKind::Read && entry.pattern != Pattern::Broadcast && !entry.issuer)
    left = vectors.claim(visitors.stamps, granulesOf(entry.pattern, entry.bytes, entry.start, offsets), left,
                         ordering.settled(), visit.time, {visit.warp * kWarpSize, visit.site});
  while (left != 0) {
    const unsigned lane = firstLane(left);
    const LaneMask together = entry.pattern == Pattern::Broadcast ? left : 1U << lane;
    const uint32_t offset = offsets != nullptr
                                ? offsets[lane]
                                : entry.start + (entry.pattern == Pattern::Contiguous ? lane * entry.bytes : 0);
    visit.lanes = entry.issuer ? 1U << *entry.issuer : together;
    for (uint32_t part = 0; part << shift < entry.bytes; ++part) visitors.add((offset >> shift) + part, visit);
    left &= ~together;
  }
}

/// Whether the log surely has no other thread's visit to what a contiguous write touches, as where each thread updates
/// its own elements. It can then stay as it is.
bool RaceDetector::passesLog(const WarpAccess &write, Regions regions) const {
  constexpr uint32_t kMostEntries = 16;
  if (write.pattern != Pattern::Contiguous || write.issuer) return false;
  const auto isHarmless = [&, start = startOf(write)](const LoggedAccess &entry) {
    if (entry.pattern != Pattern::Contiguous || entry.bytes != write.bytes || entry.kind != AccessKind::Read ||
        entry.issuer)
      return false;
    const int32_t lanesAhead = int32_t(entry.start - start) >> std::countr_zero(write.bytes);
    if (std::abs(lanesAhead) >= int32_t(kWarpSize) || (lanesAhead == 0 && entry.warp == write.warp)) return true;
    return ((lanesAhead >= 0 ? entry.lanes << lanesAhead : entry.lanes >> -lanesAhead) & write.lanes) == 0;
  };
  for (uint32_t back = 1; back <= std::min(logSize, kMostEntries); ++back) {
    const LoggedAccess &entry = log[logSize - back];
    if ((entry.regions & regions) != 0 && !isHarmless(entry)) return false;
    if ((entry.earlier & regions) == 0) return true;
  }
  return false;
}

void RaceDetector::write(const WarpAccess &access, Regions regions) {
  if ((logged & regions) != 0 && !passesLog(access, regions)) emptyLog(regions);
  dirty |= regions;
  if (access.timing != Timing::Immediate) whole &= ~regions;
  const uint32_t settled = ordering.settled(), site = access.op->accessSite, firstThread = access.warp->thread(0);
  uint32_t time = access.timing == Timing::Issued ? kInFlight : ordering.now();
  std::optional<Ordering::Agent> engine;
  if (access.timing == Timing::Signalled) {
    engine = startEngine(access);
    time |= kSignalled;
  }

  LaneMask contested = access.lanes;
  if (!engine && !access.issuer) {
    const LaneGranules granules = granulesOf(access.pattern, access.bytes, startOf(access), access.offsets.data());
    contested =
        (listed & regions) != 0 ? vectors.foreign(visitors.stamps, granules, access.lanes, 0, settled, firstThread) : 0;
    contested |= vectors.claim(writes, granules, access.lanes & ~contested, settled, time, {firstThread, site});
  }
  if (contested == 0) return;
  if ((logged & regions) != 0) emptyLog(regions);
  for (uint32_t part = 0; part << shift < access.bytes; ++part)
    forEachLane(contested, [&](unsigned lane) {
      const uint32_t granule = (access.offsets[lane] >> shift) + part;
      writeContested(access, lane, granule);
      writes.times[granule] = time;
      writes.authors[granule] = Author(engine.value_or(threadOf(access, lane)), site).word;
    });
}

/// Whether a store gives the granule the value that it has, from a write that the thread may not follow.
bool RaceDetector::repeatsLastWrite(const WarpAccess &access, unsigned lane, uint32_t granule) const {
  const uint32_t thread = threadOf(access, lane), time = writes.times[granule];
  if (time < ordering.settled() || time >= kSignalled || access.values == nullptr) return false;
  const uint32_t author = Author(writes.authors[granule]).agent(), inside = (granule << shift) - access.offsets[lane];
  // Another lane of this request has not stored its value yet.
  const std::byte *present = cluster->shared() + (granule << shift);
  const unsigned otherLane = author % kWarpSize;
  if (author / kWarpSize == access.warp->index && otherLane != lane && hasLane(access.lanes, otherLane) &&
      access.offsets[otherLane] == access.offsets[lane])
    present = access.values + otherLane * access.bytes + inside;
  return std::memcmp(present, access.values + lane * access.bytes + inside, granuleBytes()) == 0 &&
         (!followsLastWrite(granule, thread) || hasRepeatedWrite(granule));
}

void RaceDetector::reportAgreement(const WarpAccess &access, unsigned lane, uint32_t granule) {
  const Author author(writes.authors[granule]);
  const ThreadOp event = threadOpOf(access, lane),
                 other{kernel.accessSites[author.site()], author.agent(), AccessKind::Write};
  if (!kernel.info[event.op].storesInputOfThread || !kernel.info[other.op].storesInputOfThread ||
      followsLastWrite(granule, event.thread))
    return;
  raceFound({.later = event,
             .earlier = other,
             .byte = (granule << shift) % cluster->sharedStride(),
             .bytes = access.bytes,
             .agreement = agreementOf(access, lane)});
}

/// The same for a copy that is being issued: at one instruction, threads may copy the same data to one place.
bool RaceDetector::repeatsLastCopy(const WarpAccess &access, unsigned lane, uint32_t granule) const {
  const uint32_t thread = threadOf(access, lane), offset = granule << shift;
  const Author author(writes.authors[granule]);
  if (author.agent() == thread || author.site() != access.op->accessSite || followsLastWrite(granule, thread))
    return false;
  const std::byte *own = exec::valueInFlight(*access.warp, lane, offset), *present = cluster->shared() + offset;
  if (writes.times[granule] == kInFlight)
    present = exec::valueInFlight(cluster->allWarps()[author.agent() / kWarpSize], author.agent() % kWarpSize, offset);
  return own != nullptr && present != nullptr && std::memcmp(present, own, granuleBytes()) == 0;
}

void RaceDetector::writeContested(const WarpAccess &access, unsigned lane, uint32_t granule) {
  if (access.wasIssued) return;
  const uint32_t thread = threadOf(access, lane), time = writes.times[granule];
  if (access.timing == Timing::Issued ? repeatsLastCopy(access, lane, granule)
                                      : repeatsLastWrite(access, lane, granule)) {
    hasExcusedStores = true;
    // A copy in flight becomes a visitor when it completes.
    if (time == kInFlight) return;
    if (access.timing == Timing::Immediate) reportAgreement(access, lane, granule);
    const Author author(writes.authors[granule]);
    visitors.add(granule, {time, 1U << author.agent() % kWarpSize, author.site(), author.agent() / kWarpSize,
                           AccessKind::Write});
    listed |= regionsOf(access);
    return;
  }
  if (!followsLastWrite(granule, thread)) reportLastWrite(access, lane, granule);
  checkAgainstVisitors(access, lane, granule);
  visitors.clear(granule);
}

void RaceDetector::complete(const WarpAccess &access) {
  forEachGranule(access, access.lanes, shift, [&](unsigned lane, uint32_t granule) {
    if (access.kind != AccessKind::Write) {
      const Visit visit = visitOf(access, ordering.now(), 1U << lane);
      visitors.land(granule, visit);
      visitors.add(granule, visit);
    } else if (writes.times[granule] == kInFlight &&
               writes.authors[granule] == Author(threadOf(access, lane), access.op->accessSite).word) {
      writes.times[granule] = ordering.now();
    } else {
      // Another thread has repeated the copy since.
      visitors.add(granule, visitOf(access, ordering.now(), 1U << lane));
      listed |= regionsOf(access);
    }
  });
}

void RaceDetector::reportLastWrite(const WarpAccess &access, unsigned lane, uint32_t granule) {
  const Author author(writes.authors[granule]);
  const uint32_t thread = threadBehind(author.agent());
  report(access, lane, granule,
         {kernel.accessSites[author.site()], thread, AccessKind::Write, isAsyncSite[author.site()]}, author.agent(),
         writes.times[granule]);
}

/// Whether two unordered accesses are no race all the same, as one thread waits for the other's write or has seen it.
bool RaceDetector::isSignalling(const ThreadOp &event, const ThreadOp &other, uint32_t granule) {
  const auto isStrongWrite = [&](const ThreadOp &one) {
    return !one.isAsync &&
           (one.kind == AccessKind::Atomic || (one.kind == AccessKind::Write && signals.isVolatile(one.op)));
  };
  if (signals.isWait(other.op) && isStrongWrite(event)) return true;
  if (!isStrongWrite(other)) return false;
  // PTX ISA, "Causality Order": a write comes before whatever follows a read that has observed it.
  bool hasSeen = signals.isWait(event.op);
  visitors.forEach(granule, [&](const Visit &visit) {
    const uint32_t read = kernel.accessSites[visit.site];
    if (visit.warp == event.thread / kWarpSize && hasLane(visit.lanes, event.thread % kWarpSize))
      hasSeen = hasSeen || signals.isWait(read) || signals.decides(read, event.op);
  });
  return hasSeen;
}

/// A stale first guess costs a compare-and-swap loop one more trip, and nothing else.
bool RaceDetector::seedsUpdate(const ThreadOp &read, const ThreadOp &update) {
  return read.kind == AccessKind::Read && update.kind == AccessKind::Atomic && !update.isAsync &&
         signals.seedsCompareAndSwap(read.op);
}

void RaceDetector::report(const WarpAccess &access, unsigned lane, uint32_t granule, const ThreadOp &other,
                          Ordering::Agent agent, uint32_t stamp) {
  const ThreadOp event = threadOpOf(access, lane);
  // A caller that is going through the visitors has done this already.
  if (const Regions regions = regionsOf(access); (logged & regions) != 0) emptyLog(regions);
  if (isSignalling(event, other, granule) || seedsUpdate(event, other) || seedsUpdate(other, event)) return;
  raceFound({event, other, (granule << shift) % cluster->sharedStride(), access.bytes,
             stamp != kInFlight && ordering.lacksOnlyFence(agent, stamp & ~kSignalled, event.thread), stamp,
             granule << shift});
}

} // namespace tilecheck::check
