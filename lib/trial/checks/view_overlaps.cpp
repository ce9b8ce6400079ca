#include "view_overlaps.h"

#include <algorithm>
#include <numeric>

namespace tilecheck::analysis {

ViewUsage::ViewUsage(size_t views) : isRead(views), groups(views) { std::iota(groups.begin(), groups.end(), 0); }

ViewId ViewUsage::groupOf(ViewId view) const {
  while (groups[view] != view) view = groups[view];
  return view;
}

OverlapFinder::OverlapFinder(const ViewTable &views, const check::Ordering &order, ViewUsage &usage, uint32_t granule)
    : views(views), order(order), usage(usage), granule(granule) {}

void OverlapFinder::access(const TracedAccess &traced) {
  const exec::WarpAccess &raw = traced.raw;
  if (raw.lanes == 0 || raw.timing == exec::Timing::Completed) return;
  const bool writes = raw.kind == exec::AccessKind::Write || raw.kind == exec::AccessKind::Atomic;
  cells.resize(std::max<size_t>(cells.size(), (raw.highest + raw.bytes) / granule + 1));
  forEachLane(raw.lanes, [&](unsigned lane) {
    ThreadAccess access = traced.lanes[lane];
    const int32_t end = access.offset + int32_t(raw.bytes);
    for (; access.offset < end; access.offset += granule) {
      Cell &cell = cells[access.offset / granule];
      if (access.view == kNoView) {
        // Whose data this is now cannot be told.
        if (writes) cell = {};
        continue;
      }
      if (raw.kind != exec::AccessKind::Write) read(cell, access);
      if (writes) write(cell, access, traced.isConstantFill);
    }
  });
}

void OverlapFinder::write(Cell &cell, const ThreadAccess &access, bool isConstantFill) {
  auto *slot = std::ranges::find(cell, access.view, [](const Write &known) { return known.access.view; });
  if (slot == cell.end()) slot = std::ranges::min_element(cell, {}, &Write::sequence);
  *slot = {access, order.now(), ++sequence, 0, isConstantFill};
  for (unsigned index = 0; index < kViewsPerByte; ++index) {
    Write &other = cell[index];
    if (&other == slot || other.access.view == kNoView) continue;
    other.follows &= ~(1U << (slot - cell.begin()));
    if (order.precedes(other.access.thread, other.time, access.thread)) slot->follows |= 1U << index;
  }
}

void OverlapFinder::read(const Cell &cell, const ThreadAccess &access) {
  usage.noteRead(access.view);
  const auto *own = std::ranges::find(cell, access.view, [](const Write &known) { return known.access.view; });
  if (own == cell.end()) return readForeign(cell, access);
  for (unsigned index = 0; index < kViewsPerByte; ++index) {
    const Write &other = cell[index];
    if (&other == own || other.access.view == kNoView || (own->follows >> index & 1) != 0) continue;
    if (!order.precedes(other.access.thread, other.time, access.thread)) continue;
    if (own->isConstantFill && views.derivesFrom(other.access.view, access.view)) continue;
    found.try_emplace({access.view, other.access.view}, Overlap{access, own->access, other.access});
  }
}

void OverlapFinder::readForeign(const Cell &cell, const ThreadAccess &access) {
  const Write &last = *std::ranges::max_element(cell, {}, &Write::sequence);
  if (last.access.view == kNoView || !order.precedes(last.access.thread, last.time, access.thread)) return;
  // Clearing a pool and then carving it up does not make the pieces aliases of one another.
  if (last.isConstantFill && views.derivesFrom(access.view, last.access.view)) return;
  usage.noteAlias(access.view, last.access.view);
  if (mixesTypes(access.view, last.access.view))
    found.try_emplace({access.view, last.access.view}, Overlap{access, {}, last.access, false});
}

bool OverlapFinder::mixesTypes(ViewId reader, ViewId writer) const {
  const auto differ = [&](ViewId first, ViewId second) {
    const std::string &one = views.source(first).element.scalar, &other = views.source(second).element.scalar;
    return !one.empty() && !other.empty() && one != other;
  };
  const ViewId readerRoot = views[reader].root, writerRoot = views[writer].root;
  return readerRoot != kNoView && writerRoot != kNoView && differ(readerRoot, writerRoot) && differ(reader, writer) &&
         views.array(readerRoot).isDynamic && views.array(writerRoot).isDynamic;
}

} // namespace tilecheck::analysis
