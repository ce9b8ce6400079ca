#pragma once

#include "tilecheck/check/names.h"
#include "tilecheck/exec/launch.h"

/// The stops for which a rule holds the kernel at fault. `names` are those of the cluster that stopped.
namespace tilecheck::check {

Fault describeDeadlock(const exec::Stop &stop, const Names &names);
/// The advice and the need of a barrier that some threads do not reach.
void adviseOnDivergence(Fault &fault, const Names &names);
/// For an invalid or misaligned address outside shared memory.
Fault describeBadAddress(const exec::Stop &stop, const Names &names);

/// The thread at which the launch stopped.
inline ThreadAccess threadOf(const exec::Stop &stop, const Names &names) {
  const Dim3 size = names.shape.cluster, index = stop.blockIndex;
  const uint32_t rank = (index.z % size.z * size.y + index.y % size.y) * size.x + index.x % size.x;
  return {.op = stop.op, .thread = stop.thread, .block = uint8_t(rank)};
}

} // namespace tilecheck::check
