// Deals the clusters of a launch out to host threads.
#include "decode/draft.h"
#include "repeat/repeater.h"
#include "tilecheck/core/error.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <mutex>
#include <thread>

namespace tilecheck::exec {
namespace {

constexpr uint64_t kMaxThreads = 4096, kMaxSharedBytes = 16 << 20, kMaxClusterBlocks = 16;
/// More threads than any device keeps resident: a kernel that needs more at once would hang there too.
constexpr uint64_t kMaxResidentThreads = 170 * 2048;
constexpr uint64_t kNoRank = UINT64_MAX, kMaxShare = 128;

void checkShape(const Launch &launch) {
  const auto &[grid, block, dynamicBytes, cluster] = launch.shape;
  if (grid.volume() == 0 || block.volume() == 0 || cluster.volume() == 0)
    throw Error("a launch of '{}' has an extent of zero", launch.kernel->name);
  if (block.volume() > kMaxThreads || cluster.volume() > kMaxClusterBlocks ||
      block.volume() * cluster.volume() > kMaxClusterBlocks * kMaxBlockThreads)
    throw Error("blocks of {} threads in clusters of {} are too large to simulate", describeExtent(block),
                describeExtent(cluster));
  if (dynamicBytes > kMaxSharedBytes || launch.kernel->dynamicSharedOffset + dynamicBytes > kMaxSharedBytes)
    throw Error("more than {} bytes of shared memory cannot be simulated", kMaxSharedBytes);
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    throw Error("a grid of {} is not whole clusters of {}", describeExtent(grid), describeExtent(cluster));
  if (launch.arguments.size() < launch.kernel->parameterBytes)
    throw Error("'{}' takes {} bytes of arguments, not {}", launch.kernel->name, launch.kernel->parameterBytes,
                launch.arguments.size());
}

/// The host program may flush denormals or round otherwise.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment &) = delete;
  DefaultFloatEnvironment &operator=(const DefaultFloatEnvironment &) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved{};
};

class GridRun {
public:
  GridRun(const Launch &launch, GlobalMemory &memory, const ObserverFactory &makeObserver)
      : launch(launch),
        memory(memory),
        makeObserver(makeObserver),
        total(launch.sample.empty() ? launch.shape.grid.volume() / launch.shape.cluster.volume()
                                    : launch.sample.size()),
        mayPoll(std::ranges::count(launch.kernel->ops, kPollingLoopCost, &Op::loopCost) != 0) {}

  Outcome run() {
    {
      std::vector<std::jthread> helpers;
      for (uint64_t count = 1; count < std::min<uint64_t>(launch.threads, total); ++count)
        helpers.emplace_back([this] { work(); });
      work();
    }
    for (const uint64_t address : freedRegions) memory.release(address);
    if (failure) std::rethrow_exception(failure);
    for (const auto &[rank, text] : outputs)
      if (rank <= stoppedRank) outcome.output += text;
    return std::move(outcome);
  }

private:
  using Clusters = std::vector<std::unique_ptr<Cluster>>;

  void work() {
    try {
      const DefaultFloatEnvironment floats;
      // Scripts count on the range of %tid.
      if (launch.mayRepeat && !mayPoll && launch.shape.block.volume() <= launch.kernel->maxThreads)
        repeatClusters();
      else
        runClusters();
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
      stoppedRank = 0;
    }
  }

  /// Runs one cluster after another. While all that it holds are polling, it takes on one more, which they may need.
  void runClusters() {
    const uint64_t clusterThreads = std::max<uint64_t>(launch.shape.block.volume(), 64) * launch.shape.cluster.volume();
    Clusters resident, idle;
    Share share;
    uint64_t instructions = 0;
    for (bool anyAdvanced = true;;) {
      const bool wantsMore =
          resident.empty() || (!anyAdvanced && resident.size() * clusterThreads < kMaxResidentThreads);
      if (wantsMore && !startNext(share, resident, idle)) {
        if (resident.empty()) break;
        std::this_thread::yield();
      }
      anyAdvanced = false;
      std::erase_if(resident, [&](std::unique_ptr<Cluster> &cluster) {
        const Cluster::Status status = cluster->run();
        // What a polling cluster waits for may never come once another has stopped.
        if (status == Cluster::Status::Polling) return stoppedRank != kNoRank;
        anyAdvanced = true;
        if (status == Cluster::Status::GivingWay) return false;
        instructions += cluster->instructions;
        collect(*cluster);
        idle.push_back(std::move(cluster));
        return true;
      });
    }
    const std::lock_guard lock(mutex);
    outcome.warpInstructions += instructions;
  }

  void repeatClusters() {
    Repeater repeater(launch, memory, newObserver());
    Share share;
    uint64_t instructions = 0;
    while (const std::optional<uint64_t> rank = nextRank(share)) {
      Cluster &cluster = repeater.run(*rank, total - share.next);
      instructions += cluster.instructions;
      collect(cluster);
    }
    const std::lock_guard lock(mutex);
    outcome.warpInstructions += instructions;
    outcome.repeatedClusters += repeater.repeats;
  }

  /// Positions in the launch's order that one thread has taken on.
  struct Share {
    uint64_t next = 0, end = 0;
  };

  /// Neighbours, which the prefetcher can foresee, and fewer towards the end. Blocks that may wait for one another go
  /// out one at a time.
  Share takeShare() {
    const uint64_t left = total - std::min<uint64_t>(total, started);
    const uint64_t count = mayPoll ? 1 : std::clamp<uint64_t>(left / (2 * launch.threads), 1, kMaxShare);
    const uint64_t first = started.fetch_add(count);
    return {first, first + count};
  }

  std::optional<uint64_t> nextRank(Share &share) {
    if (share.next == share.end) share = takeShare();
    const uint64_t position = share.next++;
    if (position >= total) return {};
    const uint64_t rank = launch.sample.empty() ? position : launch.sample[position];
    return rank <= stoppedRank ? std::optional(rank) : std::nullopt;
  }

  Observer &newObserver() {
    const std::lock_guard lock(mutex);
    return makeObserver();
  }

  bool startNext(Share &share, Clusters &resident, Clusters &idle) {
    const std::optional<uint64_t> rank = nextRank(share);
    if (!rank) return false;
    if (idle.empty()) idle.push_back(std::make_unique<Cluster>(launch, memory, newObserver()));
    resident.push_back(std::move(idle.back()));
    idle.pop_back();
    resident.back()->start(*rank);
    return true;
  }

  void collect(Cluster &cluster) {
    if (launch.progress) {
      const uint64_t done = ++finished;
      if (const std::unique_lock lock(progressMutex, std::try_to_lock); lock) launch.progress(done, total);
    }
    if (!cluster.stopped && cluster.output.empty() && cluster.freedRegions.empty()) return;
    const std::lock_guard lock(mutex);
    outputs[cluster.rank()] = std::move(cluster.output);
    freedRegions.insert(freedRegions.end(), cluster.freedRegions.begin(), cluster.freedRegions.end());
    cluster.freedRegions.clear();
    if (cluster.stopped && cluster.rank() < stoppedRank) {
      stoppedRank = cluster.rank();
      outcome.stop = std::move(cluster.stopped);
      outcome.stop->clusterRank = cluster.rank();
    }
  }

  const Launch &launch;
  GlobalMemory &memory;
  const ObserverFactory &makeObserver;
  const uint64_t total;
  const bool mayPoll;
  std::atomic<uint64_t> started = 0, finished = 0, stoppedRank = kNoRank;
  std::mutex mutex, progressMutex;
  Outcome outcome;
  std::map<uint64_t, std::string> outputs;
  std::vector<uint64_t> freedRegions;
  std::exception_ptr failure;
};

} // namespace

Outcome execute(const Launch &launch, GlobalMemory &memory, const ObserverFactory &makeObserver) {
  checkShape(launch);
  return GridRun(launch, memory, makeObserver).run();
}

} // namespace tilecheck::exec
