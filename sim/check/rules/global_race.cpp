#include "copy_detector.h"
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::rules {

const Rule GlobalRace{
    .id = "global-race",
    .summary = "Two threads of one launch touch one byte of global memory, one of them writing, with nothing of wide "
               "enough scope to order them.",
    .why = "The result depends on which thread runs first, and on what its cache holds. Between blocks, only a release "
           "and an acquire of the device's scope order memory.",
    .bad = "out[threadIdx.x] = in[threadIdx.x] + threadIdx.x;\n"
           "out[64 + threadIdx.x] = out[63 - threadIdx.x];",
    .good = "out[threadIdx.x] = in[threadIdx.x] + threadIdx.x;\n"
            "__syncthreads();\n"
            "out[64 + threadIdx.x] = out[63 - threadIdx.x];",
    .limits =
        "A plain read against atomics is a warning, and so is volatile data. Stores of one value do not race, nor "
        "does the first read of a compare-and-swap loop, nor a byte that an atomic on its word keeps. Races between "
        "launches, or with the host, are not checked.",
};

} // namespace tilecheck::rules

namespace tilecheck::check {
namespace {

using exec::AccessKind;
using Kind = GlobalConflict::Kind;

bool hasNarrowOrder(const exec::Kernel &kernel) {
  return std::ranges::any_of(
      kernel.ops, [](const exec::Op &op) { return op.scope == exec::Scope::Block && op.space != ptx::Space::Shared; });
}

std::string_view gapOf(Kind kind) {
  switch (kind) {
  case Kind::UnfencedRead:
  case Kind::UnfencedWrite: return "with no fence after the atomic that waits for it";
  case Kind::NarrowAtomics: return "with a scope that does not hold both threads";
  case Kind::InFlight:
  case Kind::CopyAfterCopy: return "by a copy that may still be in flight";
  case Kind::AgreesOnZeros: return "with nothing to order them; they agree only because their input is zero";
  default: return "with nothing to order them";
  }
}

std::string advise(Kind kind, const Fault &fault, bool isOneBlock, const Names &names) {
  const ThreadAccess &access = fault.access, &other = fault.other;
  if (kind == Kind::UnfencedRead || kind == Kind::UnfencedWrite)
    return "put __threadfence() after the atomic or flag that shows the data to be ready, or read that with .acquire";
  if (kind == Kind::InFlight || kind == Kind::CopyAfterCopy)
    return other.kind == AccessKind::Read ? "wait for the copy before its source is written"
                                          : "wait for the store first, by a cp.async.bulk.wait_group without .read";
  if (kind == Kind::NarrowAtomics) return "give both atomics the device's scope";
  if (kind == Kind::ReadAgainstAtomic) return "read it atomically too, or use the value that the atomic returns";
  const Place &one = names.placeOf(access.op), &two = names.placeOf(other.op);
  if (fault.isDoubleWrite || (one.file == two.file && one.line == two.line))
    return "give each thread its own element, or use an atomic";
  if (isOneBlock) return fmt::format("put {} between the two accesses", names.languageAt(access.op).blockBarrier);
  if (hasNarrowOrder(names.kernel))
    return "release and acquire at the device's scope: a fence or atomic of a block's scope reaches no other block";
  return "split the kernel in two; or signal with an atomic, and put __threadfence() before it and after the wait";
}

void describeConflict(Fault &fault, const GlobalConflict &conflict, const std::string &byte, const Names &names) {
  const ThreadAccess &access = fault.access, &other = fault.other;
  Names theirs = names;
  theirs.blockIndex = conflict.firstBlock;
  const bool isOneCluster = theirs.blockIndex == names.blockIndex;
  const auto threadOf = [&](const Names &own, const ThreadAccess &side) {
    if (isOneCluster || names.shape.cluster.volume() != 1) return own.describeThreadOfBlock(side);
    return fmt::format("{} of block {}", own.describeThread(side), describePosition(own.blockIndex, names.shape.grid));
  };
  const std::string thread = threadOf(names, access), rival = threadOf(theirs, other);
  fault.finding.message =
      fmt::format("{} {} {}, which {} {} on {} {}", thread, verbOf(access), byte, rival, verbOf(other),
                  describeLine(names.placeOf(other.op), fault.finding.place), gapOf(conflict.kind));
  names.addNote(fault, other.op, fmt::format("{} {} it here", rival, verbOf(other)));
  fault.finding.accesses = {{names.placeOf(other.op), rival, fmt::format("{} {}", verbOf(other), byte)},
                            {names.placeOf(access.op), thread, fmt::format("{} {}", verbOf(access), byte)}};
  fault.isDoubleWrite = access.kind == AccessKind::Write && other.kind == AccessKind::Write;
  fault.finding.help = advise(conflict.kind, fault, isOneCluster && access.block == other.block, names);
  const bool writesNow = access.kind == AccessKind::Write || access.kind == AccessKind::Atomic;
  fault.cause = names.lineOf(writesNow ? access.op : other.op);
  fault.need =
      fmt::format("threads that nothing orders use different elements of global memory on {}", names.lineOf(access.op));
}

class ConflictChecker : public Checker {
protected:
  explicit ConflictChecker(Checkers &checkers) : checkers(checkers) {}

  void report(const GlobalConflict &conflict) {
    const Kind kind = conflict.kind;
    const bool isError =
        kind == Kind::Unordered || kind == Kind::UnfencedRead || kind == Kind::NarrowAtomics || kind == Kind::InFlight;
    Hazard hazard{.rule = &rules::GlobalRace,
                  .severity = isError ? Severity::Error : Severity::Warning,
                  .culprit = conflict.later,
                  .other = conflict.earlier};
    if (kind == Kind::AgreesOnData) return checkers.addAgreement(hazard, Agreement::OnData);
    if (reported.insert(hazard.key()).second) {
      const GlobalHistory *history = checkers.globalHistory;
      std::string byte = history != nullptr && history->describe ? history->describe(conflict.address)
                                                                 : cluster->memory.describe(conflict.address);
      hazard.word = [conflict, byte = std::move(byte)](Fault &fault, const Hazard &, const Names &names) {
        describeConflict(fault, conflict, byte, names);
      };
      if (kind == Kind::AgreesOnZeros) return checkers.addAgreement(hazard, Agreement::OnZeros);
      checkers.log.add(hazard);
    }
    if (!checkers.racingLoadFound) return;
    if (conflict.later.kind == AccessKind::Read)
      checkers.racingLoadFound({hazard.key(), cluster->rank(), conflict.later.op, conflict.later.thread,
                                checkers.ordering.now() - checkers.ordering.origin(), conflict.address});
    else if (conflict.earlier.kind == AccessKind::Read)
      checkers.racingLoadFound({hazard.key(), conflict.clusterRank, conflict.earlier.op, conflict.earlier.thread,
                                conflict.time, conflict.address});
  }

  Checkers &checkers;
  const exec::Cluster *cluster = nullptr;

private:
  std::set<Hazard::Key> reported;
};

/// Watches a launch's first cluster only, so that the others lose no speed.
class CopyChecker final : public ConflictChecker {
public:
  explicit CopyChecker(Checkers &checkers)
      : ConflictChecker(checkers),
        detector(
            checkers.names.kernel, checkers.ordering, [this](const GlobalConflict &conflict) { report(conflict); },
            [this] { this->checkers.watchShared(*this, true); }),
        hasBulkCopies(usesAsyncProxy(checkers.names.kernel)) {}

  void clusterStarted(exec::Cluster &started) override {
    const bool isFirst = started.rank() == 0;
    if (!isFirst && cluster == nullptr) return;
    cluster = isFirst ? &started : nullptr;
    checkers.watchGlobal(*this, isFirst);
    checkers.watchShared(*this, isFirst && hasBulkCopies);
    detector.start(started);
  }
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    detector.globalAccess(access, window);
  }
  void sharedAccess(const exec::WarpAccess &access) override { detector.sharedAccess(access); }
  void copiesCommitted(const exec::Warp &warp, LaneMask lanes, bool areBulk) override {
    detector.commit(warp, lanes, areBulk);
  }
  void copiesAwaited(const exec::Warp &warp, LaneMask lanes, bool areBulk, uint32_t latest) override {
    detector.await(warp, lanes, areBulk, latest);
  }
  void copiesHandedOver(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier) override {
    detector.handOver(warp, lanes, mbarrier);
  }

private:
  CopyDetector detector;
  const bool hasBulkCopies;
};

class GlobalRaceChecker final : public ConflictChecker {
public:
  explicit GlobalRaceChecker(Checkers &checkers)
      : ConflictChecker(checkers),
        detector(checkers.names.kernel, *checkers.globalHistory, checkers.ordering, *checkers.signals,
                 [this](const GlobalConflict &conflict) { report(conflict); }) {}

  void clusterStarted(exec::Cluster &started) override {
    cluster = &started;
    detector.start(started);
  }
  void clusterFinished(const exec::Cluster &) override { detector.finish(); }
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    detector.access(access, window);
  }
  void sharedAccess(const exec::WarpAccess &access) override {
    if (access.op->role != exec::Role::Effect) return;
    if (access.timing == exec::Timing::Signalled && access.issuer)
      detector.signalCopies(access.warp->thread(*access.issuer), access.mbarrier);
    if (access.kind == AccessKind::Atomic) detector.release(*access.warp, access.op->scope);
    if (access.kind == AccessKind::AtomicRead) detector.acquire(*access.warp, access.op->scope);
  }
  void copiesHandedOver(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier) override {
    forEachLane(lanes, [&](unsigned lane) { detector.signalCopies(warp.thread(lane), mbarrier); });
  }
  void acquired(const exec::Warp &warp, LaneMask, exec::SyncObject object) override {
    if (object.kind == exec::SyncObject::Kind::ClusterBarrier) detector.acquire(warp, exec::Scope::Cluster);
  }
  void copiesCommitted(const exec::Warp &warp, LaneMask lanes, bool areBulk) override {
    if (areBulk) detector.commitStores(warp, lanes);
  }
  void copiesAwaited(const exec::Warp &warp, LaneMask lanes, bool areBulk, uint32_t latest) override {
    if (areBulk) detector.awaitStores(warp, lanes, latest);
  }
  void released(const exec::Warp &warp, LaneMask, exec::SyncObject object) override {
    if (object.kind == exec::SyncObject::Kind::ClusterBarrier) detector.release(warp, exec::Scope::Cluster);
  }
  void fenced(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) override {
    detector.fence(op, warp, lanes, order);
  }
  void wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                    exec::WordOrder order) override {
    if (order.releases) detector.release(warp, op.scope);
    if (order.acquires) detector.acquire(warp, op.scope);
    if (word.kind == exec::SyncObject::Kind::GlobalWord) detector.accessWord(op, warp, lane, word.address, order);
  }

private:
  GlobalDetector detector;
};

} // namespace

void watchGlobalMemory(Checkers &checkers) {
  // A trial without a history does not search global memory.
  if ((checkers.globalHistory != nullptr || checkers.trial.usage == nullptr) &&
      hasInstruction(checkers.names.kernel, "cp."))
    checkers.add(std::make_unique<CopyChecker>(checkers));
  if (checkers.globalHistory != nullptr)
    checkers.add(std::make_unique<GlobalRaceChecker>(checkers),
                 {.accesses = checkers.names.shape.cluster.volume() > 1 || usesAsyncProxy(checkers.names.kernel),
                  .globalAccesses = true});
}

} // namespace tilecheck::check
