#include "made_up_memory.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using frontend::LoadKind;

constexpr uint64_t kFirstBuffer = 0x9000'0000'0000, kBufferSpacing = 0x100'0000'0000;
/// Where pointers that are loaded from memory point.
constexpr uint64_t kLoadedBuffers = 0x10'0000'0000'0000, kLoadedBufferSpacing = 0x1'0000'0000;

constexpr int64_t kLength = 640;
/// Counters and flags are small, and a table is costly to copy.
constexpr uint64_t kLargestRestored = 4096;

/// The finaliser of SplitMix64.
uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

} // namespace

uint64_t MadeUpMemory::bufferAddress(uint64_t index) { return kFirstBuffer + index * kBufferSpacing; }

void MadeUpMemory::reset(DataPattern next) {
  pattern = next;
  hasMadeUpBytes = false;
  pages.clear();
  for (const auto &[data, bytes] : originals) std::ranges::copy(bytes, data);
  lastPage = nullptr;
}

void MadeUpMemory::restoreOnReset(const exec::Region &variable) {
  if (variable.bytes <= kLargestRestored)
    originals.try_emplace(variable.data, variable.data, variable.data + variable.bytes);
}

MadeUpMemory::Page &MadeUpMemory::pageAt(uint64_t address) {
  if (lastPage == nullptr || address / kPageBytes != lastNumber) {
    lastNumber = address / kPageBytes;
    lastPage = &pages[lastNumber];
  }
  return *lastPage;
}

std::optional<exec::Region> MadeUpMemory::find(uint64_t address) {
  if (address < kFirstBuffer - kBufferSpacing)
    if (const std::optional<exec::Region> variable = GlobalMemory::find(address)) return variable;
  return exec::Region{address - address % kPageBytes, kPageBytes, pageAt(address).bytes.data()};
}

uint64_t MadeUpMemory::makeUp(uint64_t address, unsigned bytes, LoadKind kind) const {
  const uint64_t random = scramble(address + uint64_t(pattern));
  if (kind == LoadKind::Pointer) return kLoadedBuffers + random % 0x100'0000 * kLoadedBufferSpacing;
  const uint64_t index = address % kLoadedBufferSpacing / bytes;
  const auto integer = [&]() -> int64_t {
    switch (pattern) {
    case DataPattern::Bytes: return random % (bytes == 1 ? 256 : 8);
    case DataPattern::Zeros: return 0;
    case DataPattern::Ones: return 1;
    case DataPattern::Lengths: return kLength;
    case DataPattern::Offsets: return index * kLength;
    case DataPattern::Sorted: return index / 2;
    case DataPattern::Steps: return index * 4;
    case DataPattern::Distinct: return index ^ 1;
    case DataPattern::Extreme: return int64_t(random % 2'000'000) - 1'000'000;
    case DataPattern::Indices: return random % 64;
    default: return random % 8;
    }
  };
  if (kind == LoadKind::Integer) return integer();
  const double fraction = double(1 + random % 4095) / 4096;
  const double value = pattern < DataPattern::Wide    ? fraction
                       : pattern == DataPattern::Wide ? 2000 * fraction - 1000
                                                      : double(integer());
  return bytes == sizeof(double) && kind == LoadKind::Double ? std::bit_cast<uint64_t>(value)
                                                             : std::bit_cast<uint32_t>(float(value));
}

void MadeUpMemory::touch(uint64_t address, unsigned bytes, unsigned elementBytes, LoadKind kind) {
  Page &page = pageAt(address);
  const uint64_t first = address % kPageBytes, end = std::min(first + bytes, kPageBytes);
  for (uint64_t offset = first; offset + elementBytes <= end; offset += elementBytes) {
    if (page.touched[offset]) continue;
    hasMadeUpBytes |= elementBytes == 1;
    const uint64_t value = makeUp(address + offset - first, elementBytes, kind);
    for (unsigned byte = 0; byte < elementBytes; ++byte) {
      if (!page.touched[offset + byte]) page.bytes[offset + byte] = std::byte(value >> 8 * byte);
      page.touched[offset + byte] = true;
    }
  }
}

} // namespace tilecheck::analysis
