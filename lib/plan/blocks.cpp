#include "blocks.h"

#include <numeric>

namespace tilecheck::analysis {
namespace {

/// Code that reads all three indices mostly wants a thread's rank, so there the tiles say more.
size_t rankOfBlock(const KernelTraits &kernel) {
  if (!kernel.readsThreadIndex[2]) return kernel.readsThreadIndex[1] ? 2 : 1;
  size_t rank = 1;
  for (const std::vector<uint64_t> &shape : kernel.tileShapes) rank = std::max(rank, std::min<size_t>(shape.size(), 3));
  return rank;
}

} // namespace

Dim3 blockSuiting(const KernelTraits &kernel) {
  const uint64_t most = std::min(kernel.maxThreads.value_or(kMaxBlockThreads), kMaxBlockThreads);
  const size_t rank = rankOfBlock(kernel);
  if (rank == 1) {
    uint64_t threads = kernel.maxThreads ? most : 256;
    for (const std::vector<uint64_t> &shape : kernel.tileShapes) {
      const uint64_t elements = std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
      // A smaller array holds a value for each warp, or a table.
      if (!kernel.maxThreads && elements > kWarpSize) threads = std::min(threads, std::bit_floor(elements));
    }
    return {uint32_t(threads)};
  }
  uint64_t side = 0;
  for (const std::vector<uint64_t> &shape : kernel.tileShapes) {
    if (shape.size() < rank) continue;
    const uint64_t shortest = std::bit_floor(*std::min_element(shape.end() - ptrdiff_t(rank), shape.end()));
    side = std::min(side == 0 ? kWarpSize : side, shortest);
  }
  // Where a square block does not make up its bounds, a kernel mostly counts warps in y.
  if (rank == 2 && kernel.maxThreads && most % kWarpSize == 0 && side * side != most)
    return {kWarpSize, uint32_t(most / kWarpSize)};
  const auto hasRowsOfWarps = [&](const std::vector<uint64_t> &shape) {
    return shape.size() == 2 && shape[0] == side && shape[1] >= kWarpSize;
  };
  if (rank == 2 && side < 8 && side * kWarpSize <= most && std::ranges::any_of(kernel.tileShapes, hasRowsOfWarps))
    return {kWarpSize, uint32_t(side)};
  // So short a side is a count of stages or of columns, and not of threads.
  if (side < (rank == 3 ? 1 : 4)) side = rank == 3 ? 4 : 16;
  const uint64_t x = std::min(side, most), y = std::min(side, most / x);
  return {uint32_t(x), uint32_t(y), uint32_t(rank == 3 ? std::min(side, most / x / y) : 1)};
}

std::vector<Dim3> otherBlocksSuiting(const KernelTraits &kernel) {
  std::vector<Dim3> blocks;
  const auto add = [&](uint64_t x, uint64_t y = 1, uint64_t z = 1) {
    const Dim3 block{uint32_t(x), uint32_t(y), uint32_t(z)};
    if (x * y * z > 1 && x * y * z <= kernel.maxThreads.value_or(kMaxBlockThreads) &&
        std::ranges::count(blocks, block) == 0)
      blocks.push_back(block);
  };
  const bool hasRows = kernel.readsThreadIndex[1] || kernel.readsThreadIndex[2];
  for (const std::vector<uint64_t> &shape : kernel.tileShapes) {
    if (hasRows && shape.size() > 1) {
      const uint64_t rows = shape[shape.size() - 2], columns = shape.back();
      if (kernel.readsThreadIndex[2] && shape.size() > 2) add(columns, rows, shape[shape.size() - 3]);
      add(columns, rows);
      add(std::bit_floor(columns), std::bit_floor(rows));
      add(std::bit_floor(rows), std::bit_floor(columns));
    }
    if (shape.back() >= kWarpSize) add(shape.back());
    // One slot or one row for each warp.
    hasRows ? add(kWarpSize, shape.front()) : add(kWarpSize * shape.front());
  }
  if (hasRows) {
    for (const uint32_t rows : {8, 4, 16, 32, 2}) add(kWarpSize, rows);
    for (const uint32_t side : {16, 8, 4}) add(side, side);
    for (const uint32_t side : {8, 4})
      if (kernel.readsThreadIndex[2]) add(side, side, side);
    for (const uint32_t rows : {8, 4, 2}) add(128 / rows, rows), add(512 / rows, rows);
  }
  for (const uint32_t threads : {256, 128, 64, 32, 512, 1024, 16, 8, 4, 2}) add(threads);
  return blocks;
}

} // namespace tilecheck::analysis
