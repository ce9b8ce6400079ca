#include "kept_bytes.h"

namespace tilecheck::check {
namespace {

using exec::AccessKind, exec::Op;

bool has(const exec::Kernel &kernel, const Op &op, std::string_view modifier) {
  return kernel.info[kernel.indexOf(op)].mnemonic.find(modifier) != std::string::npos;
}

/// One element, whose operands are bits.
bool mayKeepBytes(const exec::Kernel &kernel, const Op &op) {
  return op.role == exec::Role::Atomic && op.inputCount == 3 &&
         (has(kernel, op, ".b32") || has(kernel, op, ".b64") || has(kernel, op, ".b16"));
}

bool isAtomicLoad(const Op &op) {
  return op.role == exec::Role::Load && op.scope != exec::Scope::None && !op.isVolatile;
}

} // namespace

uint32_t keptBytesOf(const exec::WarpAccess &access, unsigned lane) {
  const exec::Kernel &kernel = access.warp->cluster->kernel;
  const Op &op = *access.op;
  if (!mayKeepBytes(kernel, op)) return 0;
  uint64_t changed = access.warp->readBits(op.input(1), lane);
  if (has(kernel, op, ".cas")) changed ^= access.warp->readBits(op.input(2), lane);
  if (has(kernel, op, ".and")) changed = ~changed;
  uint32_t kept = 0;
  for (unsigned byte = 0; byte < access.bytes; ++byte) kept |= uint32_t(uint8_t(changed >> 8 * byte) == 0) << byte;
  return kept;
}

bool mayIgnoreNeighbours(const exec::Kernel &kernel, Signals &signals, uint32_t load, uint32_t bytes) {
  return (bytes == 2 && isAtomicLoad(kernel.ops[load])) || signals.seedsCompareAndSwap(load);
}

bool KeptBytes::isNeeded(const exec::Kernel &kernel) {
  return std::ranges::any_of(kernel.ops, [&](const Op &op) {
    if (op.accessSite != 0 && isAtomicLoad(op)) return kernel.narrowestAccess == 1 && has(kernel, op, "16");
    return op.accessSite != 0 && mayKeepBytes(kernel, op) &&
           kernel.narrowestAccess < (has(kernel, op, ".b64") ? 8U : 4U);
  });
}

void KeptBytes::start(const exec::Cluster &started, bool timeRestarted) {
  if (timeRestarted || changes.empty()) changes.assign(started.allBlocks().size() * started.sharedStride(), {});
}

void KeptBytes::note(const exec::WarpAccess &access) {
  widths[access.op->accessSite] = access.bytes;
  if (access.kind != AccessKind::Atomic) return;
  forEachLane(access.lanes, [&](unsigned lane) {
    const uint32_t kept = keptBytesOf(access, lane);
    const uint32_t thread = threadOf(access, lane);
    const auto comesFirst = [&](const Change &change) { return ordering.precedes(change.thread, change.time, thread); };
    for (unsigned byte = 0; byte < access.bytes; ++byte) {
      if ((kept >> byte & 1) != 0) continue;
      auto &[last, rival] = changes[access.offsets[lane] + byte];
      // One of another warp is the less likely to come before what this thread's warp does next.
      if (!comesFirst(last) && (comesFirst(rival) || last.thread / kWarpSize != thread / kWarpSize)) rival = last;
      last = {thread, ordering.now()};
    }
  });
}

bool KeptBytes::excuses(const Race &race) {
  const auto widthOf = [&](const ThreadOp &side) { return widths[kernel.ops[side.op].accessSite]; };
  if (widthOf(race.later) == widthOf(race.earlier)) return false;
  const bool isLater = widthOf(race.later) > widthOf(race.earlier);
  const ThreadOp &wide = isLater ? race.later : race.earlier;
  if (wide.kind != AccessKind::Atomic) return mayIgnoreNeighbours(kernel, signals, wide.op, widthOf(wide));
  // The detector may name one lane of a request for all.
  return std::ranges::all_of(std::span(changes).subspan(race.offset, kernel.narrowestAccess), [&](const auto &both) {
    const auto &[last, rival] = both;
    if (!isLater)
      return ordering.precedes(last.thread, last.time, race.later.thread) &&
             ordering.precedes(rival.thread, rival.time, race.later.thread);
    return last.time != ordering.now() || last.thread / kWarpSize != wide.thread / kWarpSize ||
           last.thread == race.earlier.thread;
  });
}

} // namespace tilecheck::check
