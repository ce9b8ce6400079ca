#pragma once

#include "line_set.h"
#include "tilecheck/exec/observer.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace tilecheck::check {

/// Which global memory the clusters of a launch have touched in which way, where two threads may have raced, and what
/// the written pages held before. Thread-safe, but for the last three functions, which are for between runs.
///
/// Memory is watched in granules as wide as the kernel's narrowest write, and in lines of 32 granules.
class LaunchFootprint {
public:
  /// For each AccessKind, the granules of a line.
  using Masks = std::array<uint32_t, 4>;
  /// Those of `masks` that an access of that kind would race with.
  static uint32_t rivalsOf(const Masks &masks, exec::AccessKind kind);

  static constexpr uint64_t kPageBytes = 4096, kChunkPages = 16, kChunkBytes = kPageBytes * kChunkPages;

  class Buffer {
  public:
    Buffer(const exec::Region &region, unsigned lineShift);
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;
    ~Buffer();

    /// Call it before the bytes are written. Offsets count from the region's start.
    void save(uint64_t offset, uint64_t bytes) {
      if (!isSaved(offset, offset + bytes)) savePages(offset, bytes);
    }
    /// True only if nothing from `first` up to `end` is left to save.
    bool isSaved(uint64_t first, uint64_t end) const {
      const uint64_t low = first / kPageBytes, high = (end - 1) / kPageBytes;
      if (low / kChunkPages != high / kChunkPages) return false;
      const uint32_t pages = (2U << high % kChunkPages) - (1U << low % kChunkPages);
      return (saved[low / kChunkPages].load(std::memory_order_acquire) & pages) == pages;
    }
    /// Adds what one cluster did to a line, in all its life.
    void add(uint64_t line, const Masks &added);
    /// Adds lines that one write each has filled. A host thread gathers these by itself, as neighbouring lines are
    /// often another thread's.
    void addWholeLines(const LineSet &lines);
    /// For reads that were not followed one by one, as nothing had written to the buffer.
    void addUnfollowedReads(uint64_t first, uint64_t end);
    void contest(uint64_t line);

    const exec::Region region;
    std::atomic<bool> isWritten = false;

  private:
    friend class LaunchFootprint;
    struct Chunk;
    struct ChunkMasks;

    void savePages(uint64_t offset, uint64_t bytes);
    Chunk &chunkAt(uint64_t offset);
    void contestWholeLines();
    /// Calls `visit(offset, masks)` for each line of the pages that were saved.
    template <class Visit> void forEachSavedLine(Visit visit);

    const unsigned lineShift;
    /// By chunk, with a bit for each of its pages that is saved.
    std::vector<std::atomic<Chunk *>> chunks;
    std::vector<std::atomic<ChunkMasks *>> masks;
    std::vector<std::atomic<uint16_t>> saved;
    std::mutex mutex;
    LineSet wholeLines;
    uint64_t firstUnfollowed = UINT64_MAX, endOfUnfollowed = 0;
  };

  /// Addresses from the key up to the value.
  using Ranges = std::map<uint64_t, uint64_t>;

  explicit LaunchFootprint(uint32_t granuleBytes) : granuleShift(std::countr_zero(granuleBytes)) {}

  Buffer &bufferOf(const exec::Region &region);

  /// All memory on which two threads may have raced, and more.
  Ranges contested();
  /// Gives what the launch has written its earlier values.
  void undo();
  /// As if nothing had run.
  void forget() { buffers.clear(); }

  const unsigned granuleShift;

private:
  std::mutex mutex;
  std::map<uint64_t, Buffer> buffers;
};

} // namespace tilecheck::check
