#include "tilecheck/exec/cluster.h"
#include "tilecheck/core/alignment.h"

#include "block_barriers.h"
#include "decode/draft.h"
#include "repeat/script.h"
#include "standings.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::exec {
namespace {

/// Turns of every warp after which a cluster that polls lets others run, although it keeps busy.
constexpr unsigned kBusyPollingRounds = 1024;
/// The same where the loop that polls holds a barrier, and so never uses up a warp's time slice.
constexpr unsigned kRoundsAtBarriers = 1 << 14;
/// Turns in which every warp only retries a wait inside the cluster, after which none ever will succeed.
constexpr uint64_t kStalledRounds = 100'000;
/// Under a small budget, so many instructions for each, so that a deadlock is still told from a long run.
constexpr uint64_t kBudgetPerStalledRound = 4096, kLeastStalledRounds = 600;

/// Thrown through the handlers to end a cluster.
struct Stopped {
  Stop stop;
};

bool pollsBetweenBarriers(const Kernel &kernel) {
  return std::ranges::any_of(kernel.ops, [&](const Op &latch) {
    if (latch.loopCost != kPollingLoopCost) return false;
    const std::span body(&kernel.ops[latch.target], &latch);
    return std::ranges::count(body, Flow::Barrier, &Op::flow) != 0 && std::ranges::any_of(body, [](const Op &op) {
             return op.scope == Scope::Device && op.space != ptx::Space::Shared && op.outputCount != 0;
           });
  });
}

void setRegisters(Block &block, BlockRegister first, Dim3 value) {
  std::ranges::copy(std::array{value.x, value.y, value.z}, block.registers.begin() + size_t(first));
}

Dim3 registersOf(const Block &block, BlockRegister first) {
  const uint32_t *values = &block.registers[size_t(first)];
  return {values[0], values[1], values[2]};
}

} // namespace

uint32_t sharedStrideOf(const Launch &launch) {
  // Whole swizzle patterns, so that each block sees the same banks and alignment.
  return alignUp(launch.kernel->dynamicSharedOffset + launch.shape.dynamicSharedBytes, 1024);
}

Cluster::Storage Cluster::allocate(size_t bytes) {
  // The slot at the end lets a vector read start at the last byte.
  return Storage(static_cast<std::byte *>(::operator new(bytes + kSlotBytes, std::align_val_t{kSlotBytes})));
}

size_t Cluster::newStateIndex() {
  static std::atomic<size_t> count = 0;
  return count++;
}

Cluster::Cluster(const Launch &launch, GlobalMemory &memory, Observer &observer)
    : launch(launch),
      kernel(*launch.kernel),
      memory(memory),
      observer(observer),
      blockSharedBytes(kernel.dynamicSharedOffset + launch.shape.dynamicSharedBytes),
      blockSharedStride(sharedStrideOf(launch)),
      threadLocalStride(alignUp(kernel.localBytes + kernel.stackBytes, 16)),
      warps(launch.shape.cluster.volume() * alignUp(launch.shape.block.volume(), kWarpSize) / kWarpSize),
      blocks(launch.shape.cluster.volume()),
      registers(allocate(warps.size() * kernel.registerSlots * kSlotBytes)),
      sharedMemory(allocate(blocks.size() * blockSharedStride)),
      localMemory(allocate(warps.size() * kWarpSize * threadLocalStride)),
      arguments(launch.arguments.begin(), launch.arguments.end()) {
  std::memset(registers.get(), 0, warps.size() * kernel.registerSlots * kSlotBytes);
  placeWarps();
}

Cluster::~Cluster() = default;

/// Sets the registers that are the same in every cluster.
void Cluster::placeBlock(Block &block) {
  using enum BlockRegister;
  const auto &[grid, size, dynamicBytes, cluster] = launch.shape;
  setRegisters(block, BlockSize, size);
  setRegisters(block, GridSize, grid);
  setRegisters(block, ClusterCount, {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z});
  setRegisters(block, IndexInCluster, cluster.positionOf(block.rankInCluster));
  setRegisters(block, ClusterSize, cluster);
  block.registers[size_t(RankInCluster)] = block.rankInCluster;
  block.registers[size_t(BlocksInCluster)] = blocks.size();
  block.registers[size_t(DynamicSharedBytes)] = dynamicBytes;
  block.registers[size_t(TotalSharedBytes)] = blockSharedBytes;
}

void Cluster::placeWarps() {
  const size_t warpsPerBlock = warps.size() / blocks.size();
  for (uint32_t rank = 0; rank < blocks.size(); ++rank) {
    blocks[rank].rankInCluster = rank;
    blocks[rank].sharedOrigin = rank * blockSharedStride;
    blocks[rank].warps = std::span(warps).subspan(rank * warpsPerBlock, warpsPerBlock);
    placeBlock(blocks[rank]);
  }
  // Nothing writes to the constants.
  auto *constants = reinterpret_cast<std::byte *>(const_cast<Kernel::Slot *>(kernel.constants.data()));
  for (size_t index = 0; index < warps.size(); ++index) {
    Warp &warp = warps[index];
    warp.files = {registers.get() + index * kernel.registerSlots * kSlotBytes, constants};
    warp.fileStrides = {kernel.registerSlots * kSlotBytes, 0};
    warp.cluster = this;
    warp.block = &blocks[index / warpsPerBlock];
    warp.index = index;
    warp.indexInBlock = index % warpsPerBlock;
    warp.local = localMemory.get() + index * kWarpSize * threadLocalStride;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Dim3 position = launch.shape.block.positionOf(warp.threadInBlock(lane));
      warp.threadIndex[0][lane] = position.x;
      warp.threadIndex[1][lane] = position.y;
      warp.threadIndex[2][lane] = position.z;
    }
  }
}

void Cluster::moveTo(uint64_t clusterRank) {
  using enum BlockRegister;
  currentRank = clusterRank;
  if (kernel.needsClearRegisters) std::memset(registers.get(), 0, warps.size() * kernel.registerSlots * kSlotBytes);
  const Dim3 index = registersOf(blocks.front(), ClusterCount).positionOf(clusterRank), size = launch.shape.cluster;
  for (Block &block : blocks) {
    const Dim3 inside = registersOf(block, IndexInCluster);
    block.index = {index.x * size.x + inside.x, index.y * size.y + inside.y, index.z * size.z + inside.z};
    setRegisters(block, BlockIndex, block.index);
    setRegisters(block, ClusterIndex, index);
  }
}

void Cluster::start(uint64_t clusterRank, Recorder *writingDown) {
  moveTo(clusterRank);
  prefetcher.startBlock(clusterRank);
  recorder = writingDown;
  traced = false;
  watched = isRecorded();
  exitHook = nullptr;
  stopped.reset();
  output.clear();
  states.clear();
  instructions = 0;
  // Nothing of an earlier cluster may show, or results would depend on which thread ran which.
  std::memset(sharedMemory.get(), 0, blocks.size() * blockSharedStride);
  if (kernel.localBytes != 0)
    for (size_t thread = 0; thread < warps.size() * kWarpSize; ++thread)
      std::memset(localMemory.get() + thread * threadLocalStride, 0, kernel.localBytes);
  for (Block &block : blocks) startBlock(block);
  observer.clusterStarted(*this);
}

void Cluster::startBlock(Block &block) {
  resetBarriers(block);
  block.liveWarps = block.warps.size();
  for (Warp &warp : block.warps) {
    const uint64_t threads = std::min<uint64_t>(kWarpSize, launch.shape.block.volume() - warp.threadInBlock(0));
    warp.start(kernel.entry, kAllLanes >> (kWarpSize - threads));
  }
}

template <class Run> Cluster::Status Cluster::finishAfter(Run run) {
  try {
    if (const Status status = run(); status != Status::Finished) return status;
  } catch (Stopped &signal) {
    const Stop::Cause cause = signal.stop.cause;
    // The lanes that ran are on none of their warp's paths now.
    if (launch.stallsAtBadAddress && (cause == Stop::Cause::InvalidAddress || cause == Stop::Cause::MisalignedAddress))
      return Status::GivingWay;
    stopped = std::move(signal.stop);
  }
  observer.clusterFinished(*this);
  return Status::Finished;
}

Cluster::Status Cluster::run() {
  return finishAfter([this] { return runWarps(); });
}

void Cluster::follow(Script &script) {
  finishAfter([&] {
    script.play(*this);
    return Status::Finished;
  });
}

Cluster::Status Cluster::runWarps() {
  unsigned rounds = 0, pollingRounds = 0, stalledRounds = 0;
  const uint64_t patience =
      std::clamp(launch.instructionBudget / kBudgetPerStalledRound, kLeastStalledRounds, kStalledRounds);
  while (std::ranges::any_of(blocks, [](const Block &block) { return block.liveWarps != 0; })) {
    progressed = polled = givesWay = false;
    bool ran = false;
    for (Warp &warp : warps) ran |= warp.live != 0 && warp.run();
    stalledRounds = progressed || polled ? 0 : stalledRounds + 1;
    if (!ran || stalledRounds > patience) stopStuck(Stop::Cause::Deadlock, "the block deadlocks");
    if (instructions > launch.instructionBudget)
      stopStuck(Stop::Cause::Budget,
                fmt::format("a block is still running after {} warp instructions", launch.instructionBudget));
    if (polled && (!progressed || ++pollingRounds == kBusyPollingRounds)) return Status::Polling;
    if (++rounds == kRoundsAtBarriers && pollsBetweenBarriers(kernel)) return Status::Polling;
    if (givesWay) return polled ? Status::Polling : Status::GivingWay;
  }
  return Status::Finished;
}

void Cluster::threadsExited(Warp &warp) {
  progressed = true;
  if (warp.live == 0) --warp.block->liveWarps;
  if (warp.block->barriersInUse != 0) recountBarriers(warp);
  if (exitHook != nullptr) exitHook(warp);
}

void Cluster::stop(Stop::Cause cause, const Op &op, const Warp &warp, unsigned lane, std::string message) const {
  throw Stopped{{cause, std::move(message), warp.block->index, warp.threadInBlock(lane), kernel.indexOf(op)}};
}

void Cluster::stopStuck(Stop::Cause cause, std::string message) const {
  const auto warp = std::ranges::find_if(warps, [](const Warp &candidate) { return candidate.live != 0; });
  if (warp == warps.end()) throw Stopped{{cause, std::move(message), blocks[0].index, 0, kernel.entry}};
  auto standings = describeStandings(*this);
  const uint32_t op = standings.empty() ? kernel.entry : standings.front().first;
  throw Stopped{{cause, std::move(message), warp->block->index, warp->threadInBlock(firstLane(warp->live)), op,
                 std::move(standings)}};
}

const Region *Cluster::lookUpRegion(Region &cached, uint64_t address) {
  const Region argumentRegion{kArgumentWindow, arguments.size(), arguments.data()};
  const std::optional<Region> region = argumentRegion.holds(address, 1) ? argumentRegion : memory.find(address);
  if (!region) return nullptr;
  cached = *region;
  return &cached;
}

} // namespace tilecheck::exec
