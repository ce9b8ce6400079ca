#pragma once

#include "grid_ordering.h"
#include "signals.h"
#include "tilecheck/race/thread_op.h"

#include <deque>
#include <set>

namespace tilecheck::check {

/// Two accesses to one byte of global memory that nothing orders.
struct GlobalConflict {
  enum class Kind : uint8_t {
    Unordered,
    UnfencedRead,      ///< The later thread has seen a release that follows the earlier access, but not acquired it.
    UnfencedWrite,     ///< The same, for a later write. GPUs do not store ahead of a branch.
    NarrowAtomics,     ///< Both are atomic, but a scope lacks the other thread.
    ReadAgainstAtomic, ///< The read may be stale, which some algorithms allow for.
    Volatile,          ///< Data that is volatile on one side or both.
    InFlight,          ///< The later access follows the issue of a copy, but not the wait for it.
    CopyAfterCopy,     ///< The same for a bulk store after a bulk copy, which one engine serves.
    AgreesOnZeros,     ///< These two are as an Agreement.
    AgreesOnData,
  };

  Kind kind = Kind::Unordered;
  /// Each thread has its number in its own cluster.
  ThreadOp later, earlier;
  uint64_t address = 0;
  /// Of the earlier access: its cluster, that cluster's first block, and the time since its Ordering::origin().
  uint64_t clusterRank = 0;
  Dim3 firstBlock;
  uint32_t time = 0;
};

/// Checks each access of a cluster to global memory against those in a GlobalHistory, and adds it there.
class GlobalDetector {
public:
  /// The references must outlive it.
  GlobalDetector(const exec::Kernel &kernel, GlobalHistory &history, Ordering &ordering, Signals &signals,
                 std::function<void(const GlobalConflict &)> conflictFound);

  void start(const exec::Cluster &started);
  void finish() { --history.runningClusters; }
  void access(const exec::WarpAccess &access, const exec::GlobalWindow &window);
  /// For an arrival or an atomic that releases, before the Ordering is told.
  void release(const exec::Warp &warp, exec::Scope scope);
  void acquire(const exec::Warp &warp, exec::Scope scope);
  /// The thread's copies so far complete on that mbarrier.
  void signalCopies(uint32_t thread, uint32_t mbarrier);
  // As in exec::Observer.
  void commitStores(const exec::Warp &warp, LaneMask lanes);
  void awaitStores(const exec::Warp &warp, LaneMask lanes, uint32_t latest);
  void fence(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, exec::WordOrder order);
  void accessWord(const exec::Op &op, const exec::Warp &warp, unsigned lane, uint64_t word, exec::WordOrder order);

private:
  using Bytes = GlobalHistory::Bytes;
  using Touch = GlobalHistory::Touch;
  using Group = GlobalHistory::Group;
  using Line = GlobalHistory::Line;

  /// The part of one lane's access that falls into one line.
  struct Piece {
    const exec::WarpAccess &access;
    const exec::GlobalWindow &window;
    exec::AccessKind kind;
    unsigned lane;
    uint32_t thread;
    /// Those of the lane's first byte, and of the line's.
    uint64_t address, lineAddress;
    Bytes bytes;
    Line &line;
  };

  /// One thread's bulk stores that it has not waited for: each one's group, and a line that it writes.
  struct Stores {
    uint32_t committed = 0;
    std::deque<std::pair<uint32_t, Line *>> pending;
  };

  Line *lineAt(uint64_t address);
  template <class Use> bool forEachThread(const Touch &touch, Bytes bytes, Use use) const;
  ReleaseGraph::Moment momentOf(const Touch &touch, uint32_t thread) const {
    return {touch.cluster, thread, std::max(touch.time, touch.landing), touch.firstNode};
  }
  bool follows(const Piece &piece, const Touch &touch, uint32_t other);
  bool isReleasedInCluster(const Piece &piece, const Touch &touch, uint32_t other) const;
  bool hasAwaitedCopy(const Piece &piece, const Touch &copy, uint32_t issuer, bool isBulk) const;
  bool keepsNeighbour(const exec::Op &op, exec::AccessKind kind, uint32_t bytes);
  bool hasObserved(const Piece &piece, const Touch &update, Bytes bytes);
  exec::Scope scopeBetween(const Piece &piece, const Touch &touch) const;
  std::optional<GlobalConflict::Kind> judge(const Piece &piece, const Group &group, const Touch &touch, uint32_t other);
  void report(GlobalConflict::Kind kind, const Piece &piece, const Group &group, const Touch &touch, uint32_t other,
              Bytes bytes);

  LaneMask passTogether(const exec::WarpAccess &access, const exec::GlobalWindow &window, exec::AccessKind kind);
  bool precedesLanes(const Touch &touch, const Piece &piece);
  void check(const Piece &piece);
  Bytes unchangedBytes(const Piece &piece) const;
  bool storeOwnInput(const Piece &piece, const Group &group, const Touch &touch, uint32_t other) const;
  Bytes repeatedBytes(const Piece &piece);
  void checkAgainstWrites(const Piece &piece, Bytes bytes);
  void checkAgainstGroup(const Piece &piece, Group &group, Bytes bytes);
  void forget(Group &group, Bytes bytes);
  /// `lanes` are those of the request that share the piece.
  void record(const Piece &piece, LaneMask lanes);
  bool listens(const exec::Op &op);
  void letWaitersLook(const exec::WarpAccess &access, exec::AccessKind kind);
  void orderByVolatile(const exec::WarpAccess &access, const exec::GlobalWindow &window);

  const exec::Kernel &kernel;
  GlobalHistory &history;
  Ordering &ordering;
  Signals &signals;
  const std::function<void(const GlobalConflict &)> conflictFound;
  GridOrdering grid;
  bool hasListeners = false, hasWaits = false;
  uint32_t blockWarps = 0;
  std::vector<bool> hasFenced;
  /// For each block, when it last released to more than itself, and acquired from more.
  std::vector<uint32_t> wideReleases, wideAcquires;
  std::map<uint32_t, Stores> storesOfThread;
  /// By the issuing thread and the time: the engines on which its copies complete.
  std::set<std::tuple<uint32_t, uint32_t, Ordering::Agent>> copySignals;
  /// What the GridOrdering gives for the present request, once it is needed.
  std::optional<ReleaseGraph::Node> acquired, seen, heard;
  uint64_t lastAddress = 1;
  Line *lastLine = nullptr;
};

} // namespace tilecheck::check
