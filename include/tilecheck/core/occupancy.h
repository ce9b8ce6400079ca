#pragma once

#include "tilecheck/core/arch.h"

namespace tilecheck {

/// What ptxas gives each thread of a kernel.
struct ThreadResources {
  uint32_t registers = 0, stackBytes = 0;
  /// Of the stores of registers that did not fit. Machine code does not say.
  std::optional<uint32_t> spillBytes;

  bool operator==(const ThreadResources &) const = default;
};

/// How many blocks one SM can hold, by each thing that a block takes of it.
struct Occupancy {
  uint64_t byThreads = 0, bySharedMemory = 0;
  /// Nothing where ptxas was not asked.
  std::optional<uint64_t> byRegisters;

  uint64_t blocks() const;
};

Occupancy occupancyOf(const Arch &arch, uint64_t threads, uint64_t sharedBytes, std::optional<uint32_t> registers);

/// The largest block whose threads can each have that many registers.
uint32_t mostThreadsWith(uint32_t registers);
/// The most registers that a thread can have in a block of that size.
uint32_t mostRegistersFor(uint64_t threads);
inline constexpr uint32_t kMaxThreadRegisters = 255;

/// The launch-limit finding of a block that needs more registers than there are. The caller fills in its kernel and
/// place.
std::optional<Finding> checkRegisters(const LaunchShape &shape, uint32_t registers);

} // namespace tilecheck
