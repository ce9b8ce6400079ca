#pragma once

#include "tilecheck/exec/cluster.h"

#include <algorithm>

namespace tilecheck::check {

/// What one thread did at one op.
struct ThreadOp {
  uint32_t op = 0;
  /// As Warp::thread numbers it.
  uint32_t thread = 0;
  exec::AccessKind kind = exec::AccessKind::Read;
  bool isAsync = false;
};

inline uint32_t threadOf(const exec::WarpAccess &access, unsigned lane) {
  return access.warp->thread(access.issuer ? *access.issuer : lane);
}

inline ThreadOp threadOpOf(const exec::WarpAccess &access, unsigned lane) {
  return {access.warp->cluster->kernel.indexOf(*access.op), threadOf(access, lane), access.kind,
          access.timing != exec::Timing::Immediate};
}

inline ThreadOp threadOpOf(const exec::Op &op, const exec::Warp &warp, unsigned lane) {
  return {warp.cluster->kernel.indexOf(op), warp.thread(lane)};
}

/// Unordered stores of one value are no race. But where each thread has that value from input of its own, zeros show
/// nothing: other data would likely make them differ, unless the same two stores also agree on other values.
enum class Agreement : uint8_t { None, OnZeros, OnData };

inline Agreement agreementOf(const exec::WarpAccess &store, unsigned lane) {
  const std::span value(store.values + lane * store.bytes, store.bytes);
  return std::ranges::all_of(value, [](std::byte each) { return each == std::byte{0}; }) ? Agreement::OnZeros
                                                                                         : Agreement::OnData;
}

/// Two accesses to one byte of shared memory that nothing orders.
struct Race {
  ThreadOp later, earlier;
  /// An offset into the memory of the block that holds it, and the width of the later access.
  uint32_t byte = 0, bytes = 0;
  /// As Ordering::lacksOnlyFence.
  bool lacksOnlyFence = false;
  /// Ordering::now() at the earlier access, and `byte` in the cluster's memory.
  uint32_t earlierTime = 0, offset = 0;
  Agreement agreement = Agreement::None;
};

} // namespace tilecheck::check
