#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <shared_mutex>
#include <string>

namespace tilecheck::exec {

struct TensorMap;

/// Generic addresses of shared and local memory, of functions and of the kernel's arguments. No host memory can lie
/// here.
inline constexpr uint64_t kSharedWindow = 0x8001'0000'0000, kLocalWindow = 0x8002'0000'0000;
inline constexpr uint64_t kFunctionWindow = 0x8003'0000'0000, kArgumentWindow = 0x8004'0000'0000;
inline constexpr uint64_t kWindowBytes = 0x1'0000'0000;
inline constexpr uint64_t kDefaultHeapBytes = 8 << 20;

/// Consecutive global addresses and the host memory behind them.
struct Region {
  uint64_t address = 0, bytes = 0;
  std::byte *data = nullptr;

  bool holds(uint64_t start, uint64_t count) const {
    return start - address <= bytes && count <= bytes - (start - address);
  }
};

/// All the memory that a kernel can reach besides its shared and local memory. A device address is also the host
/// address of the same byte, so managed and pinned memory need no copies. Thread-safe; a region must not be released
/// while a kernel runs.
class GlobalMemory {
public:
  GlobalMemory() = default;
  GlobalMemory(const GlobalMemory &) = delete;
  GlobalMemory &operator=(const GlobalMemory &) = delete;
  virtual ~GlobalMemory();

  /// Zeroed, aligned to 512 bytes, and with a gap on both sides. Nothing if the host has no room.
  /// `name` is for messages: "buffer", "variable 'table'".
  std::optional<Region> allocate(uint64_t bytes, std::string name = "buffer");
  /// Makes the caller's memory reachable, as cudaHostRegister does.
  Region adopt(void *data, uint64_t bytes, std::string name = "registered host buffer");
  /// The device's `malloc`: 0 if the heap is full.
  uint64_t allocateOnHeap(uint64_t bytes);
  /// The device's `free`; the bytes stay reachable until they are released. False if the heap has no such block.
  bool returnToHeap(uint64_t address);
  /// Releases the heap's blocks, and gives it its default limit.
  void resetHeap();
  /// cudaLimitMallocHeapSize.
  std::atomic<uint64_t> heapLimit = kDefaultHeapBytes;
  /// Undoes `allocate` or `adopt`. False if no region starts at `address`.
  bool release(uint64_t address);

  /// The region that holds `address`. A subclass may make up memory here; accesses are aligned and at most 32 bytes
  /// wide, so made-up regions can be pages.
  virtual std::optional<Region> find(uint64_t address);

  /// Takes what lies at `address`, before a copy with `rank` coordinates uses it. A subclass may make up a map here.
  virtual void completeTensorMap(uint64_t /*address*/, unsigned /*rank*/, TensorMap &) {}

  /// "byte 260 of a buffer of 256 bytes": the same in every run, which an address is not.
  std::string describe(uint64_t address) const;

private:
  struct Entry {
    Region region;
    std::string name;
    void *owned = nullptr;
  };

  mutable std::shared_mutex mutex;
  std::map<uint64_t, Entry> entries;
  std::map<uint64_t, uint64_t> heapBlocks;
  std::atomic<uint64_t> heapBytes = 0;
};

} // namespace tilecheck::exec
