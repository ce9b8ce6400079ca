#pragma once

#include "launch_footprint.h"
#include "signals.h"
#include "tilecheck/race/ordering.h"

#include <unordered_map>

namespace tilecheck::check {

/// Finds, at little cost, all global memory on which a thread of one cluster may race, and marks it in the launch's
/// footprint. It knows no order but the barriers of a whole block, and keeps too little to name a witness.
///
/// Accesses wait in a log. Most are reads of a buffer that nothing has written by the time it is emptied, and only
/// their range is kept. What a buffer has shown so far lets later accesses take shorter ways, which can only mark more.
class GlobalScreen {
public:
  /// The references must outlive it.
  GlobalScreen(LaunchFootprint &footprint, const Ordering &ordering, Signals &signals)
      : footprint(footprint), ordering(ordering), signals(signals), shift(footprint.granuleShift) {}

  void access(const exec::WarpAccess &access, const exec::GlobalWindow &window) {
    BufferUse *&use = recentUses[reinterpret_cast<uintptr_t>(access.op) / sizeof(exec::Op) % recentUses.size()];
    if (use == nullptr || use->address != window.region.address) [[unlikely]]
      use = &useOf(window.region);
    const uint64_t origin = window.origin - window.region.address;
    if (access.kind != exec::AccessKind::Read || !use->hasOnlyReads()) return logAccess(access, *use, origin);
    use->cover(origin + access.lowest, origin + access.highest + access.bytes);
  }
  /// True if it has dealt with all of the group's accesses.
  bool takes(const exec::AccessGroup &group, const exec::GlobalWindow &window);
  void finishCluster();
  /// Also for a cluster that was given up.
  void finishLaunch();

private:
  using Buffer = LaunchFootprint::Buffer;
  using Masks = LaunchFootprint::Masks;

  struct BufferUse {
    Buffer *buffer = nullptr;
    uint64_t address = 0;
    /// The range of the reads that were not followed.
    uint64_t first = UINT64_MAX, end = 0;
    /// A cluster has finished with it; and one has done more than write each of its granules once.
    bool isKnown = false, isRevisited = false;
    LineSet wholeLines;

    bool hasOnlyReads() const { return end != 0 && !buffer->isWritten.load(std::memory_order_relaxed); }
    bool hasLoneWrites() const { return isKnown && !isRevisited; }
    void cover(uint64_t from, uint64_t to) {
      first = std::min(first, from);
      end = std::max(end, to);
    }
  };
  struct LoggedAccess {
    BufferUse *use = nullptr;
    /// Offsets into the buffer: that of the window, and the range of the access.
    uint64_t origin = 0, first = 0, end = 0;
    uint32_t epoch = 0, bytes = 0;
    LaneMask lanes = 0;
    /// Lane 0's, or the issuer.
    uint16_t thread = 0;
    exec::WarpAccess::Pattern pattern = exec::WarpAccess::Pattern::Scattered;
    exec::AccessKind kind = exec::AccessKind::Read;
    /// Atomic for no other cluster.
    bool isNarrow = false;
  };
  /// Granule i of a line is touched by the thread `(base + i) >> shift`.
  struct Owners {
    int32_t base = 0;
    uint8_t shift = 0;

    static Owners only(uint32_t thread) { return {int32_t(thread * kWarpSize), uint8_t(std::countr_zero(kWarpSize))}; }
    uint16_t of(unsigned granule) const { return (base + int32_t(granule)) >> shift; }
    bool operator==(const Owners &) const = default;
  };
  struct Line {
    BufferUse *use = nullptr;
    uint64_t index = 0;
    /// In the cluster's life, and since all its threads last met.
    Masks all{}, recent{};
    uint32_t epoch = 0;
    /// Who touched the recent granules; unless `table` is 1 + an index into `tables`.
    Owners owners;
    uint32_t table = 0;
  };

  BufferUse &useOf(const exec::Region &region);
  void logAccess(const exec::WarpAccess &access, BufferUse &use, uint64_t origin);
  void emptyLog();
  void follow(const LoggedAccess &entry, const Lanes<uint32_t> *offsets);
  void addLoneWrite(BufferUse &use, uint64_t first, uint64_t end) const;
  void touchRange(const LoggedAccess &entry, uint64_t first, uint64_t end, uint32_t thread, bool isOneThread);
  void touch(const LoggedAccess &entry, uint64_t index, uint32_t granules, Owners owners);
  bool mixOwners(Line &line, uint32_t granules, uint32_t rivals, Owners owners);
  size_t slotOf(const BufferUse *use, uint64_t index) const;
  Line &lineAt(BufferUse *use, uint64_t index);

  LaunchFootprint &footprint;
  const Ordering &ordering;
  Signals &signals;
  const unsigned shift;

  /// By the region's address, and the latest of some ops.
  std::unordered_map<uint64_t, BufferUse> uses;
  std::array<BufferUse *, 64> recentUses{};
  std::vector<LoggedAccess> log;
  /// One for each scattered access of the log.
  std::vector<Lanes<uint32_t>> loggedOffsets;

  std::vector<Line> lines;
  /// A hash table of 1 + an index into `lines`.
  std::vector<uint32_t> slots;
  std::vector<Lanes<uint16_t>> tables;
  uint32_t epochOfTables = 0;
};

} // namespace tilecheck::check
