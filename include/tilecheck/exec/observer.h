#pragma once

#include "tilecheck/core/banks.h"
#include "tilecheck/exec/memory.h"
#include "tilecheck/exec/op.h"
#include "tilecheck/ptx/module.h"

#include <memory>
#include <span>
#include <vector>

namespace tilecheck::exec {

class Cluster;

enum class AccessKind : uint8_t { Read, Write, Atomic, AtomicRead };

/// When an access happens, as the program can know it.
enum class Timing : uint8_t {
  Immediate,
  Issued,    ///< At some time from now until the same lanes report it Completed.
  Completed, ///< The lanes have waited for an access that they Issued.
  Signalled, ///< At some time from now until the current phase of WarpAccess::mbarrier completes.
};

/// One warp's request to shared memory, or to a GlobalWindow.
struct WarpAccess {
  enum class Pattern : uint8_t {
    Scattered,
    Broadcast,  ///< Every lane has the offset `lowest`.
    Contiguous, ///< Lane i points i elements past where lane 0 does, or would if it were active.
  };

  /// Only those of `lanes` and `strayLanes` mean anything. In a cluster, block r's memory starts at
  /// r * Cluster::sharedStride().
  alignas(64) Lanes<uint32_t> offsets;
  const Op *op = nullptr;
  const Warp *warp = nullptr;
  LaneMask lanes = 0;
  /// Lanes whose address is outside the block's shared memory. They read zeros and write nothing.
  LaneMask strayLanes = 0;
  /// Lanes whose address is no multiple of `bytes`; the launch stops after the observers have seen them.
  LaneMask misalignedLanes = 0;
  /// The least and the greatest offset of `lanes`.
  uint32_t lowest = 0, highest = 0;
  /// For each lane: 1, 2, 4, 8 or 16.
  uint32_t bytes = 0;
  AccessKind kind = AccessKind::Read;
  Pattern pattern = Pattern::Scattered;
  Timing timing = Timing::Immediate;
  /// How the banks serve it; nothing for traffic that bypasses the load/store unit.
  std::optional<BankOperation> banks;
  /// The lanes act as one, as in ldmatrix: each has come to the instruction before any accesses memory.
  bool isCollective = false;
  /// A further part of the request before: `cp.async` reads byte by byte where it reads less than it writes.
  bool continuesRequest = false;
  /// For Signalled: it was reported as Issued before, and only its way of completing is new.
  bool wasIssued = false;
  /// Set where one thread asks for a large transfer: the "lanes" are then its pieces, and all belong to this lane.
  /// These are the accesses of the async proxy.
  std::optional<uint8_t> issuer;
  /// For Signalled: the mbarrier's offset.
  uint32_t mbarrier = 0;
  /// For an Immediate write: `bytes` bytes for each lane, one lane after another, which are not in memory yet.
  const std::byte *values = nullptr;
};

/// Where the offsets of a request to global memory count from.
struct GlobalWindow {
  /// The region that holds all of the request.
  const Region &region;
  uint64_t origin = 0;

  std::byte *dataAt(uint64_t address) const { return region.data + (address - region.address); }
};

/// Plain reads, or plain writes, that a cluster is about to make in one region. Offsets count from the lowest byte.
struct AccessGroup {
  /// An access, whose lanes count from `offset`. So many in all are like it, a multiple of `kPeriod` bytes away.
  struct Request {
    static constexpr uint32_t kPeriod = 32;

    WarpAccess access;
    uint64_t offset = 0, count = 0;
  };
  struct Run {
    uint64_t first = 0, end = 0;
  };

  AccessKind kind = AccessKind::Read;
  uint64_t bytes = 0;
  /// None for a bulk transfer.
  std::vector<const Request *> requests;
  /// The bytes of writes, if no two lanes write the same.
  std::vector<Run> runs;
};

/// What the lane's latest Issued write will put at that offset, up to the end of its piece; null if none is under way.
const std::byte *valueInFlight(const Warp &warp, unsigned lane, uint32_t offset);

/// Lanes of one warp.
struct WarpLanes {
  const Warp *warp = nullptr;
  LaneMask lanes = 0;
  /// Where they are.
  const Op *op = nullptr;
};

/// A block or cluster barrier that is complete.
struct Barrier {
  /// True if every thread of the block that has not exited waited at it.
  bool isWholeBlock = false;
  /// True if all threads must come from one instruction: __syncthreads() and its like.
  bool needsOneSite = false;
  std::span<const WarpLanes> waiters;
};

/// Something through which threads order one another: a named barrier, an mbarrier, the target of an atomic.
struct SyncObject {
  enum class Kind : uint8_t { NamedBarrier, ClusterBarrier, Mbarrier, SharedWord, GlobalWord };

  Kind kind = Kind::NamedBarrier;
  uint64_t address = 0;

  auto operator<=>(const SyncObject &) const = default;
};

/// What an atomic access does to its word, and the ordering that it asks for itself.
struct WordOrder {
  bool reads = false, writes = false, acquires = false, releases = false;
};

/// Watches one cluster at a time; without clusters, that is one block. Called on the thread that runs it, once a warp.
/// Arguments are valid only during the call.
class Observer {
public:
  virtual ~Observer() = default;

  virtual void clusterStarted(Cluster &) {}
  /// Also after a stop.
  virtual void clusterFinished(const Cluster &) {}

  /// Asked once a cluster that Cluster::isRecorded() has finished. Gives the observer of later clusters that have the
  /// same synchronisation and, but for the steered ones, the same accesses to shared memory, with other values; null if
  /// such clusters must come here. Their warps take other turns between two synchronisations. It is sure to be told
  /// only of clusters, of global and steered accesses, and of the barriers of a whole block, with one waiter each. It
  /// runs while this observer is idle, and does not outlive it.
  virtual std::unique_ptr<Observer> observerOfRepeats() { return std::make_unique<Observer>(); }
  /// Asked of that observer before any of the group's accesses. If it takes them as a whole, it hears no more of them.
  virtual bool takesGroup(const AccessGroup &, const GlobalWindow &) { return true; }

  /// Before the access takes effect.
  virtual void sharedAccess(const WarpAccess &) {}
  /// The same, and after `addressed`. Copies count as Immediate here, and a bulk transfer is one lane of any width.
  virtual void globalAccess(const WarpAccess &, const GlobalWindow &) {}

  virtual void barrierReleased(const Barrier &) {}
  /// __syncwarp.
  virtual void warpSynchronized(const Warp &, LaneMask) {}
  /// After a Converge op, with the member mask that each lane gave; not where all 32 took part under a constant one.
  virtual void converged(const Op &, const Warp &, LaneMask, const Lanes<LaneMask> & /*masks*/) {}
  /// What the lanes did so far comes before whatever follows an `acquired` of the object, once it is `published`.
  virtual void released(const Warp &, LaneMask, SyncObject) {}
  /// A phase of the object is complete.
  virtual void published(SyncObject) {}
  virtual void acquired(const Warp &, LaneMask, SyncObject) {}
  /// A `.relaxed` arrival and wait, in place of those two. They order only together with a fence.
  virtual void arrivedRelaxed(const Warp &, LaneMask, SyncObject) {}
  virtual void passedRelaxed(const Warp &, LaneMask, SyncObject) {}
  /// `fence.proxy.async`, for shared memory.
  virtual void proxyFenced(const Warp &, LaneMask) {}
  /// `fence.proxy.tensormap`, with `.acquire` or with `.release`.
  virtual void tensorMapFenced(const Warp &, LaneMask, bool /*acquires*/) {}
  /// One lane's atomic access, where it or a fence may order other accesses. After the access.
  virtual void wordAccessed(const Op &, const Warp &, unsigned /*lane*/, SyncObject, WordOrder) {}
  virtual void fenced(const Op &, const Warp &, LaneMask, WordOrder) {}
  /// The current phase of the mbarrier at that offset now covers all that the lanes have Issued, also what they have
  /// handed to another before. After the `sharedAccess` of each such write.
  virtual void copiesHandedOver(const Warp &, LaneMask, uint32_t /*mbarrier*/) {}
  /// The lanes have waited for the writes that they had handed over.
  virtual void handedCopiesAwaited(const Warp &, LaneMask) {}
  /// The groups of `cp.async`, or of bulk stores: the lanes close one, or all but their `latest` are done with global
  /// memory. A wait with `.read` is not told.
  virtual void copiesCommitted(const Warp &, LaneMask, bool /*areBulk*/) {}
  virtual void copiesAwaited(const Warp &, LaneMask, bool /*areBulk*/, uint32_t /*latest*/) {}

  /// The rest are called only while Cluster::isTraced(), which an observer can turn on at any time.
  /// `executed` follows each op that has a handler; `reached` comes before every op, with the lanes that are at it
  /// and those of them that its guard lets through.
  virtual void reached(const Op &, const Warp &, LaneMask /*present*/, LaneMask /*enabled*/) {}
  virtual void executed(const Op &, const Warp &, LaneMask) {}
  /// Between the two, for a Load, Store or Atomic: each lane's address in its own space. Shared ones are offsets.
  virtual void addressed(const Op &, const Warp &, LaneMask, ptx::Space, const Lanes<uint64_t> &, unsigned /*bytes*/) {}
  /// `tc.mark id, values...;` does nothing else; `tc.copy.b64 to, from, id, values...;` also copies a register.
  /// The values are the op's inputs, after `from`. Called after `executed`.
  virtual void marker(uint32_t /*id*/, const Op &, const Warp &, LaneMask) {}
};

} // namespace tilecheck::exec
