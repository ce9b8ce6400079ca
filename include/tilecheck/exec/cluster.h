#pragma once

#include "tilecheck/exec/launch.h"
#include "tilecheck/exec/observer.h"
#include "tilecheck/exec/prefetcher.h"
#include "tilecheck/exec/warp.h"

#include <utility>

namespace tilecheck::exec {

class Recorder;
class Script;
struct TapedAccess;

/// The special registers that have one value in a whole block. Those named for x are followed by y and z.
enum class BlockRegister : uint8_t {
  BlockSize = 0,
  BlockIndex = 3,
  GridSize = 6,
  ClusterIndex = 9,
  ClusterCount = 12,
  IndexInCluster = 15,
  ClusterSize = 18,
  RankInCluster = 21,
  BlocksInCluster,
  DynamicSharedBytes,
  TotalSharedBytes,
  Count
};

/// One of a block's sixteen barriers.
struct CountingBarrier {
  std::vector<WarpLanes> waiters;
  /// For each warp, the lanes that have arrived while others of it have not.
  std::vector<LaneMask> earlyLanes;
  uint32_t arrivedWarps = 0;
  /// 0 for every warp that has not exited.
  uint32_t expectedWarps = 0;
  bool hasArrivalsThatWentOn = false;
};

struct Block {
  static constexpr unsigned kBarrierCount = 16;

  Dim3 index{0, 0, 0};
  uint32_t rankInCluster = 0;
  /// Where its shared memory starts in the cluster's.
  uint32_t sharedOrigin = 0;
  std::span<Warp> warps;
  uint32_t liveWarps = 0;
  std::array<uint32_t, size_t(BlockRegister::Count)> registers{};
  std::array<CountingBarrier, kBarrierCount> barriers;
  /// Bit i is set while some lane has arrived at barrier i.
  uint32_t barriersInUse = 0;
};

/// The distance between the shared memory of two blocks of a cluster.
uint32_t sharedStrideOf(const Launch &launch);

/// The blocks that run together and can reach one another's shared memory; without clusters, one block. One object
/// runs many clusters of a launch, one after another, on one thread.
class Cluster {
public:
  enum class Status {
    Finished,  ///< Every thread has exited, or `stopped` says why not.
    Polling,   ///< It seems to wait for another cluster. Run it again later.
    GivingWay, ///< As `givesWay` asks. Run it again after the others that have started.
  };

  Cluster(const Launch &launch, GlobalMemory &memory, Observer &observer);
  Cluster(const Cluster &) = delete;
  Cluster &operator=(const Cluster &) = delete;
  ~Cluster();

  /// The recorder, if there is one, must outlive the cluster's run.
  void start(uint64_t clusterRank, Recorder *writingDown = nullptr);
  Status run();
  /// In place of `run`: follows the script to its end, or to a stop.
  void follow(Script &script);
  /// The part of `start` that gives registers their values. The observer is not told.
  void moveTo(uint64_t clusterRank);

  const Launch &launch;
  const Kernel &kernel;
  GlobalMemory &memory;
  Observer &observer;

  uint64_t rank() const { return currentRank; }
  std::span<const Warp> allWarps() const { return warps; }
  std::span<Warp> allWarps() { return warps; }
  std::span<const Block> allBlocks() const { return blocks; }
  /// The bytes that each block may use, and the distance between two blocks' memory.
  uint32_t sharedBytes() const { return blockSharedBytes; }
  uint32_t sharedStride() const { return blockSharedStride; }
  std::byte *shared() const { return sharedMemory.get(); }
  uint32_t localStride() const { return threadLocalStride; }

  bool isTraced() const { return traced; }
  /// Until this cluster finishes.
  void startTracing() { traced = watched = true; }
  bool isRecorded() const { return recorder != nullptr; }
  /// Traced or recorded.
  bool isWatched() const { return watched; }
  /// For an op that does something to shared memory which its inputs do not tell.
  void stopRecording() {
    recorder = nullptr;
    watched = traced;
  }

  /// Ends the launch. An observer may call this too.
  [[noreturn]] void stop(Stop::Cause cause, const Op &op, const Warp &warp, unsigned lane, std::string message) const;

  /// The region that holds `address`, remembered for `op`; null if there is none.
  const Region *findRegion(const Op &op, uint64_t address) {
    Region &cached = recentOf(op).region;
    return cached.holds(address, 1) ? &cached : lookUpRegion(cached, address);
  }

  /// How far `op` has moved since it last asked.
  int64_t strideOf(const Op &op, uint64_t address) {
    return int64_t(address - std::exchange(recentOf(op).address, address));
  }

  /// State that a family of instructions keeps for itself, made anew for each cluster from a `Cluster &`.
  template <class State> State &state() {
    static const size_t kIndex = newStateIndex();
    if (kIndex >= states.size()) states.resize(kIndex + 1);
    if (states[kIndex] == nullptr) states[kIndex] = std::make_shared<State>(*this);
    return *static_cast<State *>(states[kIndex].get());
  }

  /// Called when threads of `warp` have exited, for barriers that now wait for fewer.
  void threadsExited(Warp &warp);
  /// Called after each exit until the cluster finishes, if set.
  void (*exitHook)(Warp &warp) = nullptr;

  Recorder *recorder = nullptr;
  /// While it follows a script: the next access on that script's tape.
  const TapedAccess *tape = nullptr;
  Prefetcher prefetcher;
  std::optional<Stop> stopped;
  std::string output;
  /// Device heap blocks that were freed; they are released when the launch ends, as other threads may know them.
  std::vector<uint64_t> freedRegions;
  uint64_t instructions = 0;
  /// Set by whatever another thread could be waiting for: a store, an arrival, an exit.
  bool progressed = false;
  /// Set when a warp gives up its turn in a loop that polls memory.
  bool polled = false;
  /// An observer may set this, to let other clusters run once each warp has had its turn.
  bool givesWay = false;
  /// Set by the test of a script that the cluster does not repeat.
  bool differs = false;

private:
  struct FreeAligned {
    void operator()(std::byte *bytes) const { ::operator delete(bytes, std::align_val_t{kSlotBytes}); }
  };
  using Storage = std::unique_ptr<std::byte, FreeAligned>;

  struct RecentAccess {
    Region region;
    uint64_t address = 0;
  };

  RecentAccess &recentOf(const Op &op) { return recent[reinterpret_cast<uintptr_t>(&op) / sizeof(Op) % recent.size()]; }
  static Storage allocate(size_t bytes);
  static size_t newStateIndex();
  void placeBlock(Block &block);
  void placeWarps();
  void startBlock(Block &block);
  template <class Run> Status finishAfter(Run run);
  Status runWarps();
  [[noreturn]] void stopStuck(Stop::Cause cause, std::string message) const;
  const Region *lookUpRegion(Region &cached, uint64_t address);

  uint32_t blockSharedBytes, blockSharedStride, threadLocalStride;
  uint64_t currentRank = 0;
  bool traced = false, watched = false;
  std::vector<Warp> warps;
  std::vector<Block> blocks;
  Storage registers, sharedMemory, localMemory;
  std::vector<std::byte> arguments;
  std::array<RecentAccess, 64> recent{};
  std::vector<std::shared_ptr<void>> states;
};

} // namespace tilecheck::exec
