#include "tilecheck/core/occupancy.h"

#include "tilecheck/core/alignment.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck {
namespace {

// As in the toolkit's cuda_occupancy.h, from sm_70 on: each quarter of an SM gives its registers to whole warps.
constexpr uint32_t kQuarters = 4, kQuarterRegisters = 16 * 1024, kThreadRegisterUnit = 8;

uint64_t warpsOf(uint64_t threads) { return std::max<uint64_t>(alignUp(threads, kWarpSize) / kWarpSize, 1); }

uint32_t mostWarpsWith(uint32_t registers) {
  return kQuarters * uint32_t(kQuarterRegisters / (kWarpSize * alignUp(std::max(registers, 1U), kThreadRegisterUnit)));
}

} // namespace

uint64_t Occupancy::blocks() const { return std::min({byThreads, bySharedMemory, byRegisters.value_or(byThreads)}); }

Occupancy occupancyOf(const Arch &arch, uint64_t threads, uint64_t sharedBytes, std::optional<uint32_t> registers) {
  const uint64_t most = arch.blocksPerSm, warps = warpsOf(threads);
  const uint64_t taken =
      alignUp(std::max<uint64_t>(sharedBytes + arch.reservedSharedBytes, 1), arch.sharedAllocationUnit);
  return {threads > kMaxBlockThreads ? 0 : std::min(most, arch.threadsPerSm / kWarpSize / warps),
          sharedBytes > arch.optInSharedBytes ? 0 : std::min(most, arch.sharedBytesPerSm / taken),
          registers ? std::optional(std::min(most, mostWarpsWith(*registers) / warps)) : std::nullopt};
}

uint32_t mostThreadsWith(uint32_t registers) {
  return std::min(kMaxBlockThreads, mostWarpsWith(registers) * kWarpSize);
}

uint32_t mostRegistersFor(uint64_t threads) {
  const uint64_t each = kQuarterRegisters / kWarpSize / (alignUp(warpsOf(threads), kQuarters) / kQuarters);
  return std::min(kMaxThreadRegisters, uint32_t(each - each % kThreadRegisterUnit));
}

std::optional<Finding> checkRegisters(const LaunchShape &shape, uint32_t registers) {
  const uint64_t threads = shape.block.volume();
  if (threads <= mostThreadsWith(registers)) return std::nullopt;
  return Finding{
      .rule = &rules::LaunchLimit,
      .message = fmt::format("ptxas gives each thread {} registers, and a block of {} threads has room for {} each",
                             registers, threads, mostRegistersFor(threads)),
      .help = fmt::format("use a block of at most {} threads, or mark the kernel __launch_bounds__({}), so that ptxas "
                          "keeps to {} registers and spills the rest",
                          mostThreadsWith(registers), threads, mostRegistersFor(threads)),
      .witness = Witness{.grid = shape.grid, .block = shape.block}};
}

} // namespace tilecheck
