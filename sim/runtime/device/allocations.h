#pragma once

#include "tilecheck/exec/memory.h"

#include <driver_types.h>

namespace tilecheck::cuda {

/// The memory that the program got through the API. Throws Failure.
class Allocations {
public:
  /// `Pooled` comes from cudaMallocAsync, and `OfGraph` from the same call in a capture.
  enum class Kind { Device, Pooled, OfGraph, Managed, Pinned, Registered };

  struct Entry {
    Kind kind = Kind::Device;
    uint64_t bytes = 0;
    unsigned flags = 0;
  };

  explicit Allocations(exec::GlobalMemory &memory) : memory(memory) {}

  /// Null for no bytes.
  void *allocate(Kind kind, uint64_t bytes, unsigned flags = 0);
  void adopt(void *data, uint64_t bytes, unsigned flags);
  /// Fails with `code` unless an allocation of one of these kinds starts at `data`. A graph's memory stays, since its
  /// next launch allocates it again at the same address.
  void release(void *data, std::initializer_list<Kind> kinds, cudaError_t code = cudaErrorInvalidValue);
  /// Releases what cudaDeviceReset does: all but pooled memory.
  void reset();

  /// The allocation that holds an address; null if none does.
  const Entry *find(const void *address) const;
  /// Fails if the bytes run out of their allocation or variable, or if they must be the device's and are not.
  void requireAccessible(const void *start, uint64_t bytes, bool mustBeDevice) const;

  static uint64_t totalBytes();
  uint64_t freeBytes() const { return totalBytes() - usedBytes; }

private:
  exec::GlobalMemory &memory;
  std::map<uint64_t, Entry> entries;
  uint64_t usedBytes = 0;
};

} // namespace tilecheck::cuda
