#include "allocations.h"

#include "status.h"

#include <algorithm>
#include <unistd.h>
#include <utility>

namespace tilecheck::cuda {
namespace {

uint64_t addressOf(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

} // namespace

uint64_t Allocations::totalBytes() {
  static const uint64_t hostBytes = uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return hostBytes;
}

void *Allocations::allocate(Kind kind, uint64_t bytes, unsigned flags) {
  if (bytes == 0) return nullptr;
  require(bytes <= freeBytes(), cudaErrorMemoryAllocation);
  const std::optional<exec::Region> region = memory.allocate(bytes, kind == Kind::Managed  ? "managed buffer"
                                                                    : kind == Kind::Pinned ? "pinned buffer"
                                                                                           : "buffer");
  require(region.has_value(), cudaErrorMemoryAllocation);
  entries[region->address] = {kind, bytes, flags};
  usedBytes += bytes;
  return region->data;
}

void Allocations::adopt(void *data, uint64_t bytes, unsigned flags) {
  require(data != nullptr && bytes != 0);
  const auto next = entries.lower_bound(addressOf(data));
  require(find(data) == nullptr && (next == entries.end() || next->first - addressOf(data) >= bytes),
          cudaErrorHostMemoryAlreadyRegistered);
  entries[memory.adopt(data, bytes).address] = {Kind::Registered, bytes, flags};
}

void Allocations::release(void *data, std::initializer_list<Kind> kinds, cudaError_t code) {
  const auto entry = entries.find(addressOf(data));
  require(entry != entries.end() && std::ranges::count(kinds, entry->second.kind) != 0, code);
  if (entry->second.kind == Kind::OfGraph) return;
  if (entry->second.kind != Kind::Registered) usedBytes -= entry->second.bytes;
  memory.release(entry->first);
  entries.erase(entry);
}

void Allocations::reset() {
  usedBytes = 0;
  for (const auto &[address, entry] : std::exchange(entries, {})) {
    if (entry.kind == Kind::Pooled) {
      entries[address] = entry;
      usedBytes += entry.bytes;
    } else {
      memory.release(address);
    }
  }
}

const Allocations::Entry *Allocations::find(const void *address) const {
  const auto after = entries.upper_bound(addressOf(address));
  if (after == entries.begin()) return nullptr;
  const auto &[start, entry] = *std::prev(after);
  return addressOf(address) - start < entry.bytes ? &entry : nullptr;
}

void Allocations::requireAccessible(const void *start, uint64_t bytes, bool mustBeDevice) const {
  if (bytes == 0) return;
  const std::optional<exec::Region> region = memory.find(addressOf(start));
  require(region ? region->holds(addressOf(start), bytes) : start != nullptr && !mustBeDevice);
}

} // namespace tilecheck::cuda
