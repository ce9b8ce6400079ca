#include "copy_detector.h"

#include <cstring>

namespace tilecheck::check {
namespace {

using exec::AccessKind, exec::Warp, exec::WarpAccess;
using Kind = GlobalConflict::Kind;

/// A warp's log starts anew when it is full.
constexpr size_t kMaxCopies = 512, kMaxSteps = 4096;
constexpr size_t kMaxSpoilt = 256;

bool changes(AccessKind kind) { return kind == AccessKind::Write || kind == AccessKind::Atomic; }

} // namespace

CopyDetector::CopyDetector(const exec::Kernel &kernel, Ordering &ordering,
                           std::function<void(const GlobalConflict &)> conflictFound,
                           std::function<void()> wantsSharedAccesses)
    : kernel(kernel),
      ordering(ordering),
      conflictFound(std::move(conflictFound)),
      wantsSharedAccesses(std::move(wantsSharedAccesses)) {}

void CopyDetector::start(const exec::Cluster &started) {
  logs.assign(started.allWarps().size(), {});
  regions.clear();
  spoilt.clear();
}

void CopyDetector::addStep(const Warp &warp, const Step &step) {
  Log &log = logs[warp.index];
  if (log.steps.size() == kMaxSteps) log = {};
  if (!log.copies.empty()) log.steps.push_back(step);
}

void CopyDetector::commit(const Warp &warp, LaneMask lanes, bool areBulk) {
  addStep(warp, {Step::Action::Commit, areBulk ? Family::BulkStore : Family::PerThread, lanes});
}

void CopyDetector::await(const Warp &warp, LaneMask lanes, bool areBulk, uint32_t latest) {
  addStep(warp, {Step::Action::Await, areBulk ? Family::BulkStore : Family::PerThread, lanes, ordering.now(), latest});
}

void CopyDetector::handOver(const Warp &warp, LaneMask lanes, uint32_t mbarrier) {
  addStep(warp, {Step::Action::Signal, Family::PerThread, lanes, ordering.now(), ordering.copyEngineOf(mbarrier)});
}

void CopyDetector::sharedAccess(const WarpAccess &access) {
  if (access.timing == exec::Timing::Completed || access.wasIssued) return;
  const Range all{access.lowest, access.highest + access.bytes};
  std::erase_if(spoilt, [&](const Spoilt &one) {
    bool isMet = false;
    forEachLane(all.meets(one.target) ? access.lanes : 0, [&](unsigned lane) {
      isMet |= one.target.meets({access.offsets[lane], access.offsets[lane] + access.bytes});
    });
    if (isMet && access.kind != AccessKind::Write) conflictFound(one.conflict);
    return isMet;
  });
  if (access.timing != exec::Timing::Signalled || !access.issuer || access.kind != AccessKind::Write) return;
  const Step signal{Step::Action::Signal,
                    Family::BulkLoad,
                    1U << *access.issuer,
                    ordering.now(),
                    ordering.copyEngineOf(access.mbarrier),
                    all};
  // The pieces of one transfer are one step.
  auto &[copies, steps] = logs[access.warp->index];
  if (copies.empty() || copies.back().firstStep == steps.size() || steps.back().family != Family::BulkLoad ||
      steps.back().value != signal.value || steps.back().lanes != signal.lanes)
    return addStep(*access.warp, signal);
  steps.back().target = {std::min(steps.back().target.first, all.first), std::max(steps.back().target.end, all.end)};
}

void CopyDetector::globalAccess(const WarpAccess &access, const exec::GlobalWindow &window) {
  const exec::Op &op = *access.op;
  const auto region = regions.find(window.region.address);
  // Strong accesses may watch for a copy's data to come.
  if (region != regions.end() && (region->second || changes(access.kind)) && !op.isVolatile &&
      op.scope == exec::Scope::None)
    for (const Log &log : logs)
      for (const Copy &copy : log.copies) check(access, window, copy);
  if (isCopy(kernel, op)) record(access, window);
}

void CopyDetector::record(const WarpAccess &access, const exec::GlobalWindow &window) {
  const exec::Op &op = *access.op;
  const Warp &warp = *access.warp;
  // A tensor map has fences of its own.
  if (access.issuer && window.origin == warp.readBits(op.input(1), *access.issuer) &&
      kernel.info[kernel.indexOf(op)].mnemonic.find(".tensor") != std::string::npos)
    return;
  regions[window.region.address] |= changes(access.kind);
  Log &log = logs[warp.index];
  if (log.copies.size() == kMaxCopies) log = {};
  const Family family = !access.issuer         ? Family::PerThread
                        : changes(access.kind) ? Family::BulkStore
                                               : Family::BulkLoad;
  Copy &copy = log.copies.emplace_back(access, window.origin, family, ordering.now(), log.steps.size());
  const uint32_t shift = op.immediate - kernel.sharedBase + warp.block->sharedOrigin;
  if (family == Family::PerThread)
    forEachLane(access.lanes, [&](unsigned lane) { copy.targets[lane] = warp.readBits(op.input(), lane) + shift; });
}

void CopyDetector::check(const WarpAccess &access, const exec::GlobalWindow &window, const Copy &copy) {
  const WarpAccess &earlier = copy.request;
  const Range all{copy.origin + earlier.lowest, copy.origin + earlier.highest + earlier.bytes};
  if (!all.meets({window.origin + access.lowest, window.origin + access.highest + access.bytes}) ||
      (access.kind == earlier.kind && access.kind != AccessKind::Write))
    return;
  forEachLane(access.lanes, [&](unsigned lane) {
    const uint64_t address = window.origin + access.offsets[lane];
    forEachLane(earlier.lanes, [&](unsigned other) {
      const uint64_t start = copy.origin + earlier.offsets[other];
      const Range both{std::max(address, start), std::min(address + access.bytes, start + earlier.bytes)};
      if (both.first >= both.end || !isInFlight(copy, threadOf(earlier, other), threadOf(access, lane))) return;
      if (access.values != nullptr && std::memcmp(access.values + lane * access.bytes + (both.first - address),
                                                  window.dataAt(both.first), both.end - both.first) == 0)
        return;
      const exec::Cluster &cluster = *access.warp->cluster;
      const GlobalConflict conflict{access.issuer && earlier.issuer && changes(access.kind) ? Kind::CopyAfterCopy
                                                                                            : Kind::InFlight,
                                    threadOpOf(access, lane),
                                    threadOpOf(earlier, other),
                                    both.first,
                                    cluster.rank(),
                                    cluster.allBlocks().front().index,
                                    copy.time - ordering.origin()};
      if (copy.family == Family::BulkStore) return conflictFound(conflict);
      if (spoilt.size() < kMaxSpoilt) spoilt.push_back({conflict, targetOf(copy, other, both)});
      wantsSharedAccesses();
    });
  });
}

/// A wait counts for its whole warp, and one for a later copy on an mbarrier for this one too.
bool CopyDetector::isInFlight(const Copy &copy, uint32_t owner, uint32_t thread) const {
  if (!ordering.precedes(owner, copy.time, thread)) return false;
  const auto follows = [&](Ordering::Agent agent, uint32_t time) {
    return ordering.precedes(agent, time, thread) || ordering.lacksOnlyFence(agent, time, thread);
  };
  uint32_t groups = 0;
  for (const Step &step : std::span(logs[owner / kWarpSize].steps).subspan(copy.firstStep)) {
    if (step.family != copy.family || !hasLane(step.lanes, owner % kWarpSize)) continue;
    if (step.action == Step::Action::Commit) ++groups;
    if (step.action == Step::Action::Signal && follows(step.value, step.time)) return false;
    if (step.action != Step::Action::Await || groups <= step.value) continue;
    bool isAwaited = owner / kWarpSize == thread / kWarpSize;
    forEachLane(step.lanes, [&](unsigned lane) { isAwaited |= follows(owner - owner % kWarpSize + lane, step.time); });
    if (isAwaited) return false;
  }
  return true;
}

CopyDetector::Range CopyDetector::targetOf(const Copy &copy, unsigned lane, Range source) const {
  const auto partOf = [&, start = copy.origin + copy.request.offsets[lane]](uint64_t target) {
    return Range{target + source.first - start, target + source.end - start};
  };
  if (copy.family == Family::PerThread) return partOf(copy.targets[lane]);
  const std::span steps = std::span(logs[copy.request.warp->index].steps).subspan(copy.firstStep);
  const auto signal = std::ranges::find(steps, Family::BulkLoad, &Step::family);
  if (signal == steps.end()) return {};
  // A swizzle leaves the one row of a box in no order.
  const bool isInOrder = signal->target.end - signal->target.first == copy.request.bytes &&
                         kernel.info[kernel.indexOf(*copy.request.op)].mnemonic.find(".tensor") == std::string::npos;
  return isInOrder ? partOf(signal->target.first) : signal->target;
}

} // namespace tilecheck::check
