#pragma once

#include "global_detector.h"

#include <unordered_map>

namespace tilecheck::check {

/// Finds the accesses of one cluster to global memory that come after a copy's issue, but not after the wait for it.
/// The GlobalDetector has those that come after neither.
///
/// Copies and waits only go into logs, as few kernels write what they copy from or read what they copy to.
class CopyDetector {
public:
  /// The references must outlive it. `wantsSharedAccesses` is called when it needs those of `cp.async` kernels too.
  CopyDetector(const exec::Kernel &kernel, Ordering &ordering,
               std::function<void(const GlobalConflict &)> conflictFound, std::function<void()> wantsSharedAccesses);

  static bool isCopy(const exec::Kernel &kernel, const exec::Op &op) {
    return op.role == exec::Role::Effect && kernel.info[kernel.indexOf(op)].mnemonic.starts_with("cp.");
  }

  void start(const exec::Cluster &started);
  // As in exec::Observer.
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window);
  void sharedAccess(const exec::WarpAccess &access);
  void commit(const exec::Warp &warp, LaneMask lanes, bool areBulk);
  void await(const exec::Warp &warp, LaneMask lanes, bool areBulk, uint32_t latest);
  void handOver(const exec::Warp &warp, LaneMask lanes, uint32_t mbarrier);

private:
  /// A copy belongs to its thread's groups of `cp.async`, to those of bulk stores, or to an mbarrier alone.
  enum class Family : uint8_t { PerThread, BulkStore, BulkLoad };

  struct Range {
    uint64_t first = 0, end = 0;

    bool meets(const Range &other) const { return first < other.end && other.first < end; }
  };
  struct Copy {
    exec::WarpAccess request;
    uint64_t origin = 0;
    Family family = Family::PerThread;
    uint32_t time = 0, firstStep = 0;
    /// For `cp.async`: each lane's offset into shared memory.
    Lanes<uint32_t> targets{};
  };
  /// What lanes did about their earlier copies.
  struct Step {
    enum class Action : uint8_t { Commit, Await, Signal };

    Action action = Action::Commit;
    Family family = Family::PerThread;
    LaneMask lanes = 0;
    uint32_t time = 0;
    /// The groups that a wait leaves pending, or the engine that signals.
    uint32_t value = 0;
    /// What a bulk load writes.
    Range target;
  };
  struct Log {
    std::vector<Copy> copies;
    std::vector<Step> steps;
  };
  /// A copy whose source was overwritten. A pipeline's last prefetch often is, and nothing reads its target.
  struct Spoilt {
    GlobalConflict conflict;
    Range target;
  };

  void addStep(const exec::Warp &warp, const Step &step);
  void record(const exec::WarpAccess &access, const exec::GlobalWindow &window);
  void check(const exec::WarpAccess &access, const exec::GlobalWindow &window, const Copy &copy);
  bool isInFlight(const Copy &copy, uint32_t owner, uint32_t thread) const;
  /// Where the lane copies `source` to; for a tensor copy, all that it writes.
  Range targetOf(const Copy &copy, unsigned lane, Range source) const;

  const exec::Kernel &kernel;
  Ordering &ordering;
  const std::function<void(const GlobalConflict &)> conflictFound;
  const std::function<void()> wantsSharedAccesses;
  /// One for each warp.
  std::vector<Log> logs;
  /// By the address of a region that copies have touched: whether one has changed it.
  std::unordered_map<uint64_t, bool> regions;
  std::vector<Spoilt> spoilt;
};

} // namespace tilecheck::check
