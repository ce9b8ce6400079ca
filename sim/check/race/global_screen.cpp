#include "global_screen.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::AccessKind, exec::Scope, exec::WarpAccess;
using Pattern = WarpAccess::Pattern;

constexpr size_t kMaxLoggedAccesses = 4096, kFewestSlots = 64;
/// In place of a thread.
constexpr uint16_t kSeveral = UINT16_MAX;

bool changes(AccessKind kind) { return kind == AccessKind::Write || kind == AccessKind::Atomic; }

bool storesOneValue(const WarpAccess &access) {
  const exec::Kernel &kernel = access.warp->cluster->kernel;
  // Values from each thread's own input may be an Agreement.
  bool isSame = access.values != nullptr && !kernel.info[kernel.indexOf(*access.op)].storesInputOfThread;
  forEachLane(isSame ? access.lanes : 0, [&](unsigned lane) {
    isSame &= std::memcmp(access.values + lane * access.bytes, access.values + firstLane(access.lanes) * access.bytes,
                          access.bytes) == 0;
  });
  return isSame;
}

/// Calls `visit(line, its granules)` for those from `low` to `high`.
template <class Visit> void forEachLine(uint64_t low, uint64_t high, Visit visit) {
  for (uint64_t start = low - low % kWarpSize; start <= high; start += kWarpSize)
    visit(start / kWarpSize, (kAllLanes << (std::max(low, start) - start)) &
                                 (kAllLanes >> (kWarpSize - 1 - std::min<uint64_t>(high - start, kWarpSize - 1))));
}

} // namespace

GlobalScreen::BufferUse &GlobalScreen::useOf(const exec::Region &region) {
  BufferUse &use = uses[region.address];
  if (use.buffer == nullptr) use = {&footprint.bufferOf(region), region.address};
  return use;
}

bool GlobalScreen::takes(const exec::AccessGroup &group, const exec::GlobalWindow &window) {
  BufferUse &use = useOf(window.region);
  const uint64_t origin = window.origin - window.region.address;
  if (group.kind == AccessKind::Read) {
    if (!use.hasOnlyReads()) return false;
    use.cover(origin, origin + group.bytes);
    return true;
  }
  if (!use.hasLoneWrites()) return false;
  for (const auto &[first, end] : group.runs) {
    use.buffer->save(origin + first, end - first);
    addLoneWrite(use, origin + first, origin + end);
  }
  return !group.runs.empty();
}

/// Such a write stands for itself: any other access to its granules then counts as a race.
void GlobalScreen::addLoneWrite(BufferUse &use, uint64_t first, uint64_t end) const {
  forEachLine(first >> shift, (end - 1) >> shift, [&](uint64_t index, uint32_t granules) {
    Masks masks{};
    masks[size_t(AccessKind::Write)] = granules;
    if (granules != kAllLanes)
      use.buffer->add(index, masks);
    else if (!use.wholeLines.insert(index))
      use.buffer->contest(index);
  });
}

void GlobalScreen::logAccess(const WarpAccess &access, BufferUse &use, uint64_t origin) {
  const exec::Op &op = *access.op;
  if (log.size() == kMaxLoggedAccesses) [[unlikely]]
    emptyLog();
  LoggedAccess &entry =
      log.emplace_back(&use, origin, origin + access.lowest, origin + access.highest + access.bytes, ordering.settled(),
                       access.bytes, access.lanes, uint16_t(access.warp->thread(access.issuer.value_or(0))),
                       access.pattern, signals.globalKindOf(access));
  if (access.pattern == Pattern::Scattered) loggedOffsets.push_back(access.offsets);
  if (op.scope == Scope::Block || op.scope == Scope::Cluster) [[unlikely]] {
    entry.isNarrow = true;
    if (op.scope == Scope::Block && access.warp->cluster->allBlocks().size() > 1)
      entry.kind = changes(entry.kind) ? AccessKind::Write : AccessKind::Read;
  }
  if (!changes(entry.kind)) return;
  if (access.pattern != Pattern::Scattered)
    use.buffer->save(entry.first, entry.end - entry.first);
  else if (!use.buffer->isSaved(entry.first, entry.end))
    forEachLane(access.lanes, [&](unsigned lane) { use.buffer->save(origin + access.offsets[lane], access.bytes); });
  if (entry.kind == AccessKind::Write && access.pattern == Pattern::Broadcast && !std::has_single_bit(access.lanes) &&
      !storesOneValue(access))
    use.buffer->contest((entry.first >> shift) / kWarpSize);
}

void GlobalScreen::emptyLog() {
  const Lanes<uint32_t> *offsets = loggedOffsets.data();
  for (const LoggedAccess &entry : log) {
    BufferUse &use = *entry.use;
    if (use.buffer->isWritten.load(std::memory_order_relaxed))
      follow(entry, offsets);
    else
      use.cover(entry.first, entry.end);
    if (entry.pattern == Pattern::Scattered) ++offsets;
  }
  log.clear();
  loggedOffsets.clear();
}

void GlobalScreen::follow(const LoggedAccess &entry, const Lanes<uint32_t> *offsets) {
  const unsigned lowest = firstLane(entry.lanes);
  if (entry.pattern == Pattern::Broadcast)
    return touchRange(entry, entry.first, entry.end,
                      std::has_single_bit(entry.lanes) ? entry.thread + lowest : kSeveral, true);
  const bool hasGaps = std::popcount(entry.lanes) != std::countr_one(entry.lanes >> lowest);
  if (entry.pattern == Pattern::Contiguous && !hasGaps &&
      (entry.bytes >> shift != 0 || entry.kind != AccessKind::Write)) {
    const bool sharesGranules = entry.bytes >> shift == 0;
    return touchRange(entry, entry.first, entry.end, sharesGranules ? kSeveral : entry.thread + lowest, sharesGranules);
  }
  const auto placeOf = [&](unsigned lane) {
    return entry.pattern == Pattern::Scattered ? entry.origin + (*offsets)[lane]
                                               : entry.first + (lane - lowest) * entry.bytes;
  };
  // Neighbours along a row of a tile go together.
  for (LaneMask left = entry.lanes; left != 0;) {
    const unsigned lane = firstLane(left);
    const uint64_t first = placeOf(lane);
    uint64_t end = first;
    for (unsigned next = lane; left != 0 && firstLane(left) == next && placeOf(next) == end; ++next) {
      end += entry.bytes;
      left &= left - 1;
      if (entry.bytes >> shift == 0) break;
    }
    touchRange(entry, first, end, entry.thread + lane, end - first == entry.bytes);
  }
}

/// Unless `isOneThread`, each element after the first is the next thread's.
void GlobalScreen::touchRange(const LoggedAccess &entry, uint64_t first, uint64_t end, uint32_t thread,
                              bool isOneThread) {
  const uint64_t low = first >> shift;
  if (entry.use->hasLoneWrites() && entry.kind == AccessKind::Write) return addLoneWrite(*entry.use, first, end);
  const auto width = uint8_t(std::countr_zero(entry.bytes) - shift);
  forEachLine(low, (end - 1) >> shift, [&](uint64_t index, uint32_t granules) {
    touch(entry, index, granules,
          isOneThread ? Owners::only(thread) : Owners{int32_t((thread << width) + index * kWarpSize - low), width});
  });
}

void GlobalScreen::touch(const LoggedAccess &entry, uint64_t index, uint32_t granules, Owners owners) {
  if (std::exchange(epochOfTables, entry.epoch) != entry.epoch) tables.clear();
  Line &line = lineAt(entry.use, index);
  entry.use->isRevisited |= entry.kind != AccessKind::Write || (line.all[size_t(entry.kind)] & granules) != 0;
  const AccessKind forOthers = !entry.isNarrow       ? entry.kind
                               : changes(entry.kind) ? AccessKind::Write
                                                     : AccessKind::Read;
  line.all[size_t(forOthers)] |= granules;
  if (line.epoch != entry.epoch) {
    line.epoch = entry.epoch;
    line.recent = {};
    line.owners = owners;
    line.table = 0;
  } else {
    const uint32_t rivals = granules & LaunchFootprint::rivalsOf(line.recent, entry.kind);
    const bool isSame = line.table == 0 && line.owners == owners;
    if (isSame ? rivals != 0 && owners == Owners::only(kSeveral) : mixOwners(line, granules, rivals, owners))
      line.use->buffer->contest(index);
  }
  line.recent[size_t(entry.kind)] |= granules;
}

/// True if another thread has touched one of `rivals`.
bool GlobalScreen::mixOwners(Line &line, uint32_t granules, uint32_t rivals, Owners owners) {
  if (line.table == 0) {
    Lanes<uint16_t> &made = tables.emplace_back();
    for (unsigned granule = 0; granule < kWarpSize; ++granule) made[granule] = line.owners.of(granule);
    line.table = tables.size();
  }
  Lanes<uint16_t> &table = tables[line.table - 1];
  const uint32_t touched = line.recent[0] | line.recent[1] | line.recent[2] | line.recent[3];
  uint32_t mixed = 0;
  forEachLane(granules, [&](unsigned granule) {
    const uint16_t thread = owners.of(granule);
    table[granule] = hasLane(touched, granule) && table[granule] != thread ? kSeveral : thread;
    mixed |= uint32_t(table[granule] == kSeveral) << granule;
  });
  return (mixed & rivals) != 0;
}

/// The slot that has the line, or the free one for it.
size_t GlobalScreen::slotOf(const BufferUse *use, uint64_t index) const {
  constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  size_t slot = (index + reinterpret_cast<uintptr_t>(use)) * kGoldenRatio >> std::countl_zero(slots.size() - 1);
  while (slots[slot] != 0 && (lines[slots[slot] - 1].index != index || lines[slots[slot] - 1].use != use))
    slot = (slot + 1) & (slots.size() - 1);
  return slot;
}

GlobalScreen::Line &GlobalScreen::lineAt(BufferUse *use, uint64_t index) {
  if (!lines.empty() && lines.back().index == index && lines.back().use == use) return lines.back();
  if (2 * lines.size() >= slots.size()) [[unlikely]] {
    slots.assign(std::max(2 * slots.size(), kFewestSlots), 0);
    for (uint32_t at = 0; at < lines.size(); ++at) slots[slotOf(lines[at].use, lines[at].index)] = at + 1;
  }
  uint32_t &slot = slots[slotOf(use, index)];
  if (slot == 0) {
    lines.push_back({.use = use, .index = index});
    slot = lines.size();
  }
  return lines[slot - 1];
}

void GlobalScreen::finishCluster() {
  emptyLog();
  if (lines.empty()) return;
  for (const Line &line : lines) {
    line.use->buffer->add(line.index, line.all);
    line.use->isKnown = true;
  }
  // The next cluster most likely needs as many.
  slots.assign(std::max(std::bit_ceil(2 * lines.size() + 1), kFewestSlots), 0);
  lines.clear();
  tables.clear();
}

void GlobalScreen::finishLaunch() {
  finishCluster();
  for (const auto &[address, use] : uses) {
    if (use.end != 0) use.buffer->addUnfollowedReads(use.first, use.end);
    use.buffer->addWholeLines(use.wholeLines);
  }
}

} // namespace tilecheck::check
