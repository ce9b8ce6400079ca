#include "tile_reloads.h"

#include <fmt/format.h>

namespace tilecheck::analysis {

void ReloadFinder::access(const TracedAccess &traced, bool isTileCopy) {
  const exec::WarpAccess &raw = traced.raw;
  if (raw.lanes == 0 || (stores.empty() && !isTileCopy)) return;
  cells.resize(std::max<size_t>(cells.size(), (raw.highest + raw.bytes) / granule + 1));
  Copies *copy = isTileCopy ? &stores[traced.lanes[firstLane(raw.lanes)].op] : nullptr;
  forEachLane(raw.lanes, [&](unsigned lane) {
    const ThreadAccess &access = traced.lanes[lane];
    for (uint32_t offset = access.offset; offset < access.offset + raw.bytes; offset += granule) {
      Cell &cell = cells[offset / granule];
      if (raw.kind != exec::AccessKind::Write) {
        cell.isRead = true;
        if (cell.copy != nullptr && !cell.copy->used) cell.copy->used = access;
        continue;
      }
      if (copy != nullptr && cell.copy != nullptr && cell.isRead) copy->continuedAfterUse = true;
      if (copy != nullptr && cell.copy == copy && cell.thread == access.thread && !copy->wasted) copy->wasted = access;
      cell = {copy, access.thread, false};
    }
  });
}

TrialFault describeReload(const TrialContext &context, const ReloadFinder::Copies &copies) {
  const ThreadAccess &write = *copies.wasted;
  TrialFault fault = context.faultAt(
      rules::OverwrittenTile, write, write,
      fmt::format("each trip of the loop overwrites {} before anything reads it, so only the last tile is used",
                  context.nameOf(write)));
  fault.finding.severity = Severity::Warning;
  context.addNote(fault, copies.used->op, fmt::format("{} is first read here", context.nameOf(write)));
  fault.finding.help = "move the barrier and the computation into the loop, with a second barrier at its end";
  fault.cause = context.lineOf(copies.used->op);
  return fault;
}

} // namespace tilecheck::analysis
