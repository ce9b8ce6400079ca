#pragma once

#include "signals.h"
#include "tilecheck/race/thread_op.h"
#include "visitor_table.h"

namespace tilecheck::check {

/// Finds accesses to one byte of shared memory that nothing orders, and reads of bytes that nobody wrote.
///
/// Memory is watched in granules as wide as the kernel's narrowest access. Each has its last write, against which
/// every access is checked at once. Reads and atomics only go into a log, since most are settled by a barrier before
/// anything near them is written; they move to the visitor table when something is.
class RaceDetector {
public:
  /// The references must outlive it.
  RaceDetector(const exec::Kernel &kernel, Ordering &ordering, Signals &signals,
               std::function<void(const Race &)> raceFound);

  void start(const exec::Cluster &started, bool timeRestarted);
  /// Returns the lanes that read a granule that nobody has written.
  [[gnu::always_inline]] LaneMask access(const exec::WarpAccess &access) {
    const Regions regions = regionsOf(access);
    if (access.kind != exec::AccessKind::Read || access.timing != exec::Timing::Immediate ||
        (regions & (~whole | dirty | visited[size_t(exec::AccessKind::Atomic)])) != 0)
      return check(access, regions);
    visited[size_t(exec::AccessKind::Read)] |= regions;
    logVisit(access, regions);
    return 0;
  }
  /// After Ordering::settled() has moved.
  void settle();

  uint32_t granuleBytes() const { return 1U << shift; }
  bool isWritten(uint32_t offset) const { return writes.times[offset >> shift] >= ordering.origin(); }
  /// For an atomic on unwritten bytes, which leaves no stamp of its own.
  void markWritten(uint32_t offset) {
    writes.times[offset >> shift] = std::max(writes.times[offset >> shift], ordering.origin());
  }

  /// Whether two unordered writes of this cluster were no race because their values were equal.
  bool hasExcusedStores = false;

private:
  /// Bit i stands for the i-th 64th of shared memory.
  using Regions = uint64_t;

  struct LoggedAccess {
    /// Its own, and at least those of all earlier entries.
    Regions regions = 0, earlier = 0;
    uint32_t time = 0;
    LaneMask lanes = 0;
    const exec::Op *op = nullptr;
    const exec::Warp *warp = nullptr;
    /// `start` is where lane 0 points or would point, unless the access is scattered.
    uint32_t bytes = 0, start = 0;
    /// An index into `loggedOffsets`, for a scattered access.
    uint32_t offsets = 0;
    exec::WarpAccess::Pattern pattern = exec::WarpAccess::Pattern::Scattered;
    exec::AccessKind kind = exec::AccessKind::Read;
    std::optional<uint8_t> issuer;
  };

  LaneGranules granulesOf(exec::WarpAccess::Pattern pattern, uint32_t bytes, uint32_t start,
                          const uint32_t *offsets) const;
  Regions regionsOf(const exec::WarpAccess &access) const {
    const unsigned first = access.lowest >> regionShift, last = (access.highest + access.bytes - 1) >> regionShift;
    return (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
  }
  static uint32_t startOf(const exec::WarpAccess &access) {
    const bool isContiguous = access.pattern == exec::WarpAccess::Pattern::Contiguous;
    return access.lowest - (isContiguous ? firstLane(access.lanes) * access.bytes : 0);
  }
  LaneMask check(const exec::WarpAccess &access, Regions regions);
  [[gnu::noinline]] void findWholeRegions(Regions regions);
  bool areWritesSettled(const exec::WarpAccess &access, Regions regions);
  LaneMask visit(const exec::WarpAccess &access, Regions regions);
  [[gnu::noinline]] LaneMask checkAgainstWrites(const exec::WarpAccess &access);
  /// True if one of them is unordered.
  [[gnu::noinline]] bool checkAgainstVisitors(const exec::WarpAccess &access, unsigned lane, uint32_t granule);
  [[gnu::noinline]] void addVisitsInFlight(const exec::WarpAccess &access, Regions regions);
  Ordering::Agent startEngine(const exec::WarpAccess &access);
  uint32_t threadBehind(Ordering::Agent agent) const;
  [[gnu::always_inline]] void logVisit(const exec::WarpAccess &access, Regions regions) {
    if (logSize == log.size() || offsetCount == loggedOffsets.size()) [[unlikely]]
      makeRoom();
    log[logSize++] = {regions,      logged,          ordering.now(), access.lanes,   access.op,   access.warp,
                      access.bytes, startOf(access), offsetCount,    access.pattern, access.kind, access.issuer};
    if (access.pattern == exec::WarpAccess::Pattern::Scattered) loggedOffsets[offsetCount++] = access.offsets;
    logged |= regions;
  }
  [[gnu::noinline]] void makeRoom();
  void emptyFullLog();
  [[gnu::noinline]] void emptyLog(Regions regions);
  bool passesLog(const exec::WarpAccess &write, Regions regions) const;
  void addVisitors(const LoggedAccess &logged);
  [[gnu::noinline]] void write(const exec::WarpAccess &access, Regions regions);
  [[gnu::noinline]] void writeContested(const exec::WarpAccess &access, unsigned lane, uint32_t granule);
  bool repeatsLastWrite(const exec::WarpAccess &access, unsigned lane, uint32_t granule) const;
  void reportAgreement(const exec::WarpAccess &access, unsigned lane, uint32_t granule);
  bool repeatsLastCopy(const exec::WarpAccess &access, unsigned lane, uint32_t granule) const;
  [[gnu::noinline]] void complete(const exec::WarpAccess &access);
  bool followsLastWrite(uint32_t granule, uint32_t thread) const;
  bool hasRepeatedWrite(uint32_t granule) const;
  bool followsRepeatedWrite(uint32_t granule, uint32_t thread) const;
  void reportLastWrite(const exec::WarpAccess &access, unsigned lane, uint32_t granule);
  bool isSignalling(const ThreadOp &event, const ThreadOp &other, uint32_t granule);
  bool seedsUpdate(const ThreadOp &read, const ThreadOp &update);
  void report(const exec::WarpAccess &access, unsigned lane, uint32_t granule, const ThreadOp &other,
              Ordering::Agent agent, uint32_t stamp);

  const exec::Kernel &kernel;
  Ordering &ordering;
  Signals &signals;
  const std::function<void(const Race &)> raceFound;
  const exec::Cluster *cluster = nullptr;
  const unsigned shift;
  unsigned regionShift = 0;

  const StampOperations vectors = bestStampOperations();
  Stamps writes;
  /// The thread that last started a copy on each engine, and the sites whose accesses are asynchronous.
  std::map<Ordering::Agent, uint32_t> copyIssuers;
  std::vector<bool> isAsyncSite;

  VisitorTable visitors;
  /// Only the first `logSize` and `offsetCount` entries are in use.
  std::vector<LoggedAccess> log;
  std::vector<Lanes<uint32_t>> loggedOffsets;
  uint32_t logSize = 0, offsetCount = 0;
  /// Where every granule has been written and no copy is under way; and since the last settling, where something was
  /// written and where that has been looked into. A read of whole regions that are not dirty needs no stamp.
  Regions whole = 0, dirty = 0, surveyed = 0;
  /// Where the log has entries, where there may be visitors of each kind, and where some have been in flight.
  Regions logged = 0;
  /// Where the visitor table may hold something that is not settled.
  Regions listed = 0;
  std::array<Regions, 4> visited{}, inFlight{};
  bool sawAsync = false;
};

} // namespace tilecheck::check
