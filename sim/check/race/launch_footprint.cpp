#include "launch_footprint.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::check {
namespace {

using enum exec::AccessKind;

/// A buffer of up to this size is contested as a whole. Where tickets hand out its places, another order of the blocks
/// may move the race.
constexpr uint64_t kSmallBufferBytes = 1 << 20;
constexpr std::array<std::byte, LaunchFootprint::kPageBytes> kZeros{};

uint32_t changedOf(const LaunchFootprint::Masks &masks) { return masks[size_t(Write)] | masks[size_t(Atomic)]; }

/// A line's masks, two in each word. Of two clusters that add at once, one is sure to see what the other did.
class SharedMasks {
public:
  using Masks = LaunchFootprint::Masks;

  Masks load() const { return std::bit_cast<Masks>(Words{words[0].load(), words[1].load()}); }
  /// Returns what it held before.
  Masks add(const Masks &masks) {
    const auto added = std::bit_cast<Words>(masks);
    Words before{};
    for (size_t at = 0; at < words.size(); ++at)
      if (added[at] != 0) before[at] = words[at].fetch_or(added[at]);
    for (size_t at = 0; at < words.size(); ++at)
      if (added[at] == 0) before[at] = words[at].load();
    return std::bit_cast<Masks>(before);
  }

private:
  using Words = std::array<uint64_t, 2>;

  std::array<std::atomic<uint64_t>, 2> words{};
};

template <class T, class... Arguments> T &madeOnce(std::atomic<T *> &slot, Arguments... arguments) {
  T *held = slot.load(std::memory_order_acquire);
  if (held != nullptr) return *held;
  auto made = std::make_unique<T>(arguments...);
  return slot.compare_exchange_strong(held, made.get()) ? *made.release() : *held;
}

} // namespace

struct LaunchFootprint::Buffer::ChunkMasks {
  explicit ChunkMasks(unsigned lineShift) : lines(kChunkBytes >> lineShift) {}

  SharedMasks &of(uint64_t line) { return lines[line & (lines.size() - 1)]; }

  std::vector<SharedMasks> lines;
};

struct LaunchFootprint::Buffer::Chunk {
  /// For saving a page.
  std::mutex mutex;
  /// A bit for each page.
  std::atomic<uint32_t> contested = 0;
  /// Null for a page of zeros.
  std::array<std::unique_ptr<std::array<std::byte, kPageBytes>>, kChunkPages> copies;
};

uint32_t LaunchFootprint::rivalsOf(const Masks &masks, exec::AccessKind kind) {
  uint32_t rivals = masks[size_t(Write)];
  if (kind == Write || kind == Read) rivals |= masks[size_t(Atomic)];
  if (kind == Write || kind == Atomic) rivals |= masks[size_t(Read)];
  return kind == Write ? rivals | masks[size_t(AtomicRead)] : rivals;
}

LaunchFootprint::Buffer::Buffer(const exec::Region &region, unsigned lineShift)
    : region(region),
      lineShift(lineShift),
      chunks(region.bytes / kChunkBytes + 1),
      masks(chunks.size()),
      saved(chunks.size()) {}

LaunchFootprint::Buffer::~Buffer() {
  for (const std::atomic<Chunk *> &chunk : chunks) delete chunk.load(std::memory_order_relaxed);
  for (const std::atomic<ChunkMasks *> &chunk : masks) delete chunk.load(std::memory_order_relaxed);
}

LaunchFootprint::Buffer::Chunk &LaunchFootprint::Buffer::chunkAt(uint64_t offset) {
  return madeOnce(chunks[offset / kChunkBytes]);
}

void LaunchFootprint::Buffer::savePages(uint64_t offset, uint64_t bytes) {
  for (uint64_t first = offset - offset % kPageBytes; first < offset + bytes; first += kPageBytes) {
    if (isSaved(first, first + 1)) continue;
    Chunk &chunk = chunkAt(first);
    const unsigned page = first / kPageBytes % kChunkPages;
    const std::lock_guard lock(chunk.mutex);
    if (isSaved(first, first + 1)) continue;
    if (!isWritten) isWritten = true;
    const uint64_t count = std::min(kPageBytes, region.bytes - first);
    if (std::memcmp(region.data + first, kZeros.data(), count) != 0) {
      chunk.copies[page] = std::make_unique_for_overwrite<std::array<std::byte, kPageBytes>>();
      std::memcpy(chunk.copies[page]->data(), region.data + first, count);
    }
    saved[first / kChunkBytes] |= 1U << page;
  }
}

void LaunchFootprint::Buffer::add(uint64_t line, const Masks &added) {
  const Masks all = madeOnce(masks[(line << lineShift) / kChunkBytes], lineShift).of(line).add(added);
  uint32_t clashes = 0;
  for (size_t kind = 0; kind < added.size(); ++kind) clashes |= added[kind] & rivalsOf(all, exec::AccessKind(kind));
  if (clashes != 0) contest(line);
}

void LaunchFootprint::Buffer::addWholeLines(const LineSet &lines) {
  const std::lock_guard lock(mutex);
  wholeLines.insert(lines, [&](uint64_t line) { contest(line); });
}

void LaunchFootprint::Buffer::contestWholeLines() {
  for (uint64_t index = 0; index < masks.size(); ++index)
    if (ChunkMasks *chunk = masks[index])
      for (uint64_t line = index * chunk->lines.size(); line < (index + 1) * chunk->lines.size(); ++line)
        if (wholeLines.contains(line) && chunk->of(line).load() != Masks{}) contest(line);
}

void LaunchFootprint::Buffer::addUnfollowedReads(uint64_t first, uint64_t end) {
  const std::lock_guard lock(mutex);
  firstUnfollowed = std::min(firstUnfollowed, first);
  endOfUnfollowed = std::max(endOfUnfollowed, end);
}

void LaunchFootprint::Buffer::contest(uint64_t line) {
  const uint64_t offset = line << lineShift;
  const uint32_t page = 1U << (offset / kPageBytes % kChunkPages);
  if (std::atomic<uint32_t> &pages = chunkAt(offset).contested; (pages & page) == 0) pages |= page;
}

template <class Visit> void LaunchFootprint::Buffer::forEachSavedLine(Visit visit) {
  for (uint64_t index = 0; index < chunks.size(); ++index)
    forEachLane(saved[index], [&, chunk = masks[index].load()](unsigned page) {
      const uint64_t first = index * kChunkBytes + page * kPageBytes;
      for (uint64_t line = first >> lineShift; line < (first + kPageBytes) >> lineShift; ++line) {
        Masks all = chunk != nullptr ? chunk->of(line).load() : Masks{};
        if (wholeLines.contains(line)) all[size_t(Write)] = kAllLanes;
        visit(line << lineShift, all);
      }
    });
}

LaunchFootprint::Buffer &LaunchFootprint::bufferOf(const exec::Region &region) {
  const std::lock_guard lock(mutex);
  return buffers.try_emplace(region.address, region, granuleShift + std::countr_zero(kWarpSize)).first->second;
}

LaunchFootprint::Ranges LaunchFootprint::contested() {
  Ranges ranges;
  for (auto &entry : buffers) {
    Buffer &buffer = entry.second;
    if (!buffer.isWritten) continue;
    const uint64_t address = buffer.region.address, bytes = buffer.region.bytes;
    buffer.contestWholeLines();
    if (buffer.endOfUnfollowed != 0)
      buffer.forEachSavedLine([&](uint64_t offset, const Masks &masks) {
        if (changedOf(masks) != 0 && offset < buffer.endOfUnfollowed &&
            offset + (1U << buffer.lineShift) > buffer.firstUnfollowed)
          buffer.contest(offset >> buffer.lineShift);
      });
    for (uint64_t index = 0; index < buffer.chunks.size(); ++index)
      if (const Buffer::Chunk *chunk = buffer.chunks[index])
        forEachLane(chunk->contested, [&](unsigned page) {
          const uint64_t first = index * kChunkBytes + page * kPageBytes;
          if (bytes <= kSmallBufferBytes)
            ranges[address] = address + bytes;
          else if (!ranges.empty() && ranges.rbegin()->second == address + first)
            ranges.rbegin()->second = address + std::min(first + kPageBytes, bytes);
          else
            ranges[address + first] = address + std::min(first + kPageBytes, bytes);
        });
  }
  return ranges;
}

// The host's own threads may have written the rest of a page since.
void LaunchFootprint::undo() {
  for (auto &entry : buffers) {
    Buffer &buffer = entry.second;
    buffer.forEachSavedLine([&](uint64_t offset, const Masks &masks) {
      const auto &copy = buffer.chunkAt(offset).copies[offset / kPageBytes % kChunkPages];
      for (uint32_t left = changedOf(masks); left != 0;) {
        const unsigned granule = std::countr_zero(left), count = std::countr_one(left >> granule);
        const uint64_t first = offset + (granule << granuleShift);
        std::memcpy(buffer.region.data + first, (copy ? *copy : kZeros).data() + first % kPageBytes,
                    std::min<uint64_t>(count << granuleShift, buffer.region.bytes - first));
        left &= ~uint32_t((uint64_t{1} << (granule + count)) - 1);
      }
    });
  }
}

} // namespace tilecheck::check
