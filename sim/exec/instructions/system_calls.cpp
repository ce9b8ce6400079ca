// The functions that the driver supplies to device code.
#include "instructions/calls.h"
#include "instructions/device_printf.h"
#include "tilecheck/core/error.h"
#include "tilecheck/exec/cluster.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::exec {
namespace {

using Width = Operand::Width;

/// What one cluster may print; the GPU's buffer is smaller still, and drops the rest too.
constexpr size_t kMaxOutputBytes = 64 << 20;

ByteReader readerFor(const Op &op, const Warp &warp, unsigned lane) {
  return [&op, &warp, lane](uint64_t address) {
    Cluster &cluster = *warp.cluster;
    const uint64_t shared = address - kSharedWindow - cluster.kernel.sharedBase, local = address - kLocalWindow;
    if (shared < cluster.sharedBytes()) return uint8_t(cluster.shared()[warp.block->sharedOrigin + shared]);
    if (local < cluster.localStride()) return uint8_t(warp.local[lane * cluster.localStride() + local]);
    const Region *region = cluster.findRegion(op, address);
    if (region == nullptr)
      cluster.stop(Stop::Cause::InvalidAddress, op, warp, lane, "prints text from " + cluster.memory.describe(address));
    return uint8_t(region->data[address - region->address]);
  };
}

void print(const Op &op, Warp &warp, LaneMask lanes) {
  std::string &output = warp.cluster->output;
  forEachLane(lanes, [&](unsigned lane) {
    warp.write(op.output(), lane,
               formatLikePrintf(readerFor(op, warp, lane), warp.read<uint64_t>(op.input(0), lane),
                                warp.read<uint64_t>(op.input(1), lane), output));
  });
  if (output.size() > kMaxOutputBytes) output.resize(kMaxOutputBytes);
}

void failAssertion(const Op &op, Warp &warp, LaneMask lanes) {
  const unsigned lane = firstLane(lanes);
  const auto text = [&](unsigned index) {
    return readString(readerFor(op, warp, lane), warp.read<uint64_t>(op.input(index), lane));
  };
  const Dim3 block = warp.block->index;
  warp.cluster->stop(Stop::Cause::Assertion, op, warp, lane,
                     fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.", text(1),
                                 warp.read<uint32_t>(op.input(2), lane), text(3), block.x, block.y, block.z,
                                 warp.threadIndex[0][lane], warp.threadIndex[1][lane], warp.threadIndex[2][lane],
                                 text(0)));
}

void allocate(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    warp.write(op.output(), lane, warp.cluster->memory.allocateOnHeap(warp.read<uint64_t>(op.input(), lane)));
  });
}

void allocateAligned(const Op &op, Warp &warp, LaneMask lanes) {
  constexpr uint64_t kHeapAlignment = 512;
  forEachLane(lanes, [&](unsigned lane) {
    if (const auto alignment = warp.read<uint64_t>(op.input(1), lane); alignment > kHeapAlignment)
      throw Error("'{}' asks for a heap block aligned to {} bytes, and the simulator's limit is {}",
                  warp.cluster->kernel.name, alignment, kHeapAlignment);
  });
  allocate(op, warp, lanes);
}

void release(const Op &op, Warp &warp, LaneMask lanes) {
  Cluster &cluster = *warp.cluster;
  forEachLane(lanes, [&](unsigned lane) {
    const auto address = warp.read<uint64_t>(op.input(), lane);
    if (address == 0) return;
    if (!cluster.memory.returnToHeap(address))
      cluster.stop(Stop::Cause::InvalidAddress, op, warp, lane,
                   "frees a pointer that malloc did not give, or frees it twice");
    cluster.freedRegions.push_back(address);
  });
}

struct SystemFunction {
  std::string_view name;
  Handler run;
  std::optional<Width> result;
  std::vector<Width> parameters;
};

} // namespace

std::optional<Operand> emitSystemCall(Decoder &decoder, const std::string &name, std::vector<Operand> arguments) {
  constexpr Width kPointer = Width::DoubleWord;
  static const SystemFunction kFunctions[] = {
      {"vprintf", print, Width::Word, {kPointer, kPointer}},
      {"__assertfail", failAssertion, {}, {kPointer, kPointer, Width::Word, kPointer, kPointer}},
      {"malloc", allocate, kPointer, {kPointer}},
      {"__cuda_syscall_aligned_malloc", allocateAligned, kPointer, {kPointer, kPointer}},
      {"free", release, {}, {kPointer}},
  };
  const auto *function = std::ranges::find(kFunctions, name, &SystemFunction::name);
  if (function == std::end(kFunctions)) decoder.fail(fmt::format("the function '{}' has no body in the PTX", name));
  if (arguments.size() != function->parameters.size())
    decoder.fail(fmt::format("'{}' takes {} arguments", name, function->parameters.size()));
  for (size_t at = 0; at < arguments.size(); ++at)
    arguments[at] = decoder.resized(arguments[at], function->parameters[at]);
  decoder.kernel.usesHeap |= function->run != print && function->run != failAssertion;
  std::vector<Operand> outputs;
  if (function->result) outputs.push_back(decoder.temporary(*function->result));
  decoder.emit(function->run, outputs, std::move(arguments), Role::Effect);
  return outputs.empty() ? std::nullopt : std::optional(outputs[0]);
}

} // namespace tilecheck::exec
