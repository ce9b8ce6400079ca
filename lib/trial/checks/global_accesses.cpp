#include "global_accesses.h"

#include "tilecheck/exec/cluster.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using check::Fault, check::Hazard, check::Names;

Hazard::Wording pastBuffer(const GlobalAccesses::Buffer &buffer, uint64_t address, unsigned bytes, bool writes) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message =
        fmt::format("{} {} {} bytes at byte {} of the buffer that '{}' points into, which has {} bytes",
                    names.describeThreadOfBlock(fault.access), writes ? "writes" : "reads", bytes,
                    int64_t(address - buffer.start), buffer.name, *buffer.bytes);
    fault.finding.help = "guard the access, or allocate more";
    fault.cause = buffer.name;
    fault.access.address |= buffer.sizeTaint;
  };
}

Hazard::Wording wrapped(int64_t value, bool isSigned) {
  return [=](Fault &fault, const Hazard &, const Names &names) {
    fault.finding.message =
        fmt::format("{} computes the offset {} in {} 32-bit arithmetic, which makes it {}",
                    names.describeThreadOfBlock(fault.access), value, isSigned ? "signed" : "unsigned",
                    isSigned ? int64_t{int32_t(value)} : int64_t{uint32_t(value)});
    fault.finding.help = "convert one factor to a 64-bit type before it is multiplied";
    fault.cause = names.lineOf(fault.access.op);
  };
}

} // namespace

GlobalAccesses::GlobalAccesses(std::vector<Buffer> given, uint64_t reach, const exec::GlobalMemory &memory,
                               std::span<const exec::Region> unwatched)
    : buffers(std::move(given)), reach(reach) {
  if (!unwatched.empty())
    history.isWatched = [unwatched](uint64_t line) {
      return std::ranges::none_of(unwatched, [&](const exec::Region &region) { return region.holds(line, 1); });
    };
  history.describe = [this, &memory](uint64_t address) -> std::string {
    if (const Buffer *buffer = bufferAt(address))
      return fmt::format("byte {} of '{}'", int64_t(address - buffer->pointer), buffer->name);
    return address < exec::kSharedWindow ? memory.describe(address) : "a byte behind a pointer from memory";
  };
}

const GlobalAccesses::Buffer *GlobalAccesses::bufferAt(uint64_t address) const {
  const auto found =
      std::ranges::find_if(buffers, [&](const Buffer &one) { return address - one.start + reach < 2 * reach; });
  return found != buffers.end() ? &*found : nullptr;
}

void GlobalAccesses::access(const exec::Op &op, const exec::Warp &warp, LaneMask lanes,
                            const Lanes<uint64_t> &addresses, unsigned bytes, const Lanes<ThreadAccess> &taints,
                            check::HazardLog &log) {
  const uint32_t index = warp.cluster->kernel.indexOf(op);
  GlobalWork &done = work[index];
  const FirstThread here{warp.cluster->rank(), warp.thread(firstLane(lanes))};
  const auto [first, isNew] = firstThreads.try_emplace(index, here);
  done.hasSeveralBlocks |= here.cluster != first->second.cluster;
  done.hasSeveralThreads |= !std::has_single_bit(lanes) || here.thread != first->second.thread;
  done.isRepeated |= !isNew && here.cluster == first->second.cluster && here.thread == first->second.thread;
  const Buffer *buffer = bufferAt(addresses[firstLane(lanes)]);
  forEachLane(lanes, [&](unsigned lane) {
    done.address |= taints[lane].address;
    done.control |= taints[lane].control;
    const uint64_t address = addresses[lane];
    if (buffer == nullptr || !buffer->bytes || exec::Region{buffer->start, *buffer->bytes}.holds(address, bytes) ||
        bufferAt(address) != buffer)
      return;
    log.add({.rule = &rules::InvalidGlobalAccess,
             .word = pastBuffer(*buffer, address, bytes, op.role != exec::Role::Load),
             .culprit = check::threadOpOf(op, warp, lane)});
    buffer = nullptr;
  });
}

void GlobalAccesses::checkOffset(const frontend::Marker &marker, const exec::Op &op, const exec::Warp &warp,
                                 LaneMask lanes, check::HazardLog &log) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const auto value = warp.read<int64_t>(op.input(), firstLane(lanes));
    if (marker.isSigned ? value == int32_t(value) : value <= int64_t{UINT32_MAX}) continue;
    return log.add({.rule = &rules::IndexOverflow,
                    .word = wrapped(value, marker.isSigned),
                    .culprit = check::threadOpOf(op, warp, firstLane(lanes))});
  }
}

} // namespace tilecheck::analysis
