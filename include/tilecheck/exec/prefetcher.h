#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace tilecheck::exec {

/// Kernels walk through buffers in steps too long for the processor to foresee. But each block mostly repeats the
/// accesses of the one before at a fixed distance, so this fetches what the next block is likely to ask for.
class Prefetcher {
public:
  void startBlock(uint64_t rank) {
    const bool follows = rank == lastRank + 1 && position < kMaxAccesses;
    foreseen = learns && follows ? position : 0;
    learns = follows;
    lastRank = rank;
    known = std::max(known, position);
    position = 0;
  }

  /// For each contiguous access of a warp to global memory. False if it was not fetched in the block before.
  [[gnu::always_inline]] bool note(uintptr_t address, uint32_t bytes) {
    if (position == kMaxAccesses) return false;
    const uintptr_t before = position < known ? history[position] : address;
    history[position++] = address;
    if (learns && before != address) fetch<kSecondLevel>(2 * address - before, bytes);
    return position <= foreseen;
  }

  static constexpr int kFirstLevel = 3, kSecondLevel = 2;

  template <int Level> static void fetch(uintptr_t address, uint32_t bytes) {
    constexpr uint32_t kLineBytes = 64;
    for (uint32_t byte = 0; byte < bytes; byte += kLineBytes)
      __builtin_prefetch(reinterpret_cast<void *>(address + byte), 0, Level);
  }

private:
  /// More would not stay in the cache until they are needed.
  static constexpr size_t kMaxAccesses = 1 << 10;

  /// The first `known` entries are set.
  const std::unique_ptr<uintptr_t[]> history = std::make_unique_for_overwrite<uintptr_t[]>(kMaxAccesses);
  size_t known = 0, position = 0, foreseen = 0;
  uint64_t lastRank = UINT64_MAX - 1;
  bool learns = false;
};

} // namespace tilecheck::exec
