#include "sector_counter.h"

#include <map>
#include <utility>

namespace tilecheck::check {
namespace {

using Pattern = exec::WarpAccess::Pattern;

constexpr uint32_t kSectorBytes = SectorCounter::kSectorBytes;

/// Accesses are aligned and no wider than a sector, so each lane touches one. Idle lanes point where an active one
/// does.
uint32_t countScattered(const Lanes<uint32_t> &offsets, uint32_t skew) {
  Lanes<int32_t> sectors;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) sectors[lane] = int32_t((offsets[lane] + skew) / kSectorBytes);
  uint32_t rises = 0, falls = 0;
  for (unsigned lane = 1; lane < kWarpSize; ++lane) {
    rises += uint32_t(sectors[lane] > sectors[lane - 1]);
    falls += uint32_t(sectors[lane] < sectors[lane - 1]);
  }
  if (rises == 0 || falls == 0) return 1 + rises + falls;
  // A table of twice the size finds the repeats in a few probes.
  std::array<int32_t, 2 * kWarpSize> seen;
  seen.fill(-1);
  uint32_t count = 0;
  for (const int32_t sector : sectors) {
    uint32_t slot = uint32_t(sector) * 0x9e3779b1U >> 26;
    while (seen[slot] != -1 && seen[slot] != sector) slot = (slot + 1) % seen.size();
    count += uint32_t(std::exchange(seen[slot], sector) == -1);
  }
  return count;
}

/// Past the first-level cache, only the lanes 2i and 2i + 1 share a sector.
uint32_t countByPairs(const exec::WarpAccess &access, uint32_t skew) {
  uint32_t count = 0;
  forEachLane(access.lanes, [&](unsigned lane) {
    const auto sectorOf = [&](unsigned which) { return (access.offsets[which] + skew) / kSectorBytes; };
    count += uint32_t(lane % 2 == 0 || !hasLane(access.lanes, lane - 1) || sectorOf(lane) != sectorOf(lane - 1));
  });
  return count;
}

} // namespace

bool SectorCounter::skipsCache(const exec::Op &copy) const {
  return kernel.info[kernel.indexOf(copy)].mnemonic.starts_with("cp.async.cg");
}

/// The executor reads these byte by byte, one lane after another.
void SectorCounter::countPartialCopy(const exec::WarpAccess &access, uint64_t address) {
  if (address % access.op->variant != 0) return;
  const Piece piece{firstLane(access.lanes), address / kSectorBytes};
  const bool isNew = !access.continuesRequest || piece.sector != latest.sector ||
                     (skipsCache(*access.op) && piece.lane / 2 != latest.lane / 2);
  OpSectors &op = ops[kernel.indexOf(*access.op)];
  op.requests += uint64_t(!access.continuesRequest);
  op.sectors += uint64_t(isNew);
  op.idealSectors += uint64_t(isNew);
  latest = piece;
}

uint32_t SectorCounter::sectorsOf(const exec::WarpAccess &access, uint32_t skew) const {
  if (access.op->role == exec::Role::Effect && skipsCache(*access.op)) return countByPairs(access, skew);
  const LaneMask run = access.lanes >> firstLane(access.lanes);
  const bool hasNoGaps = access.pattern == Pattern::Contiguous && (run & (run + 1)) == 0;
  const uint32_t spanned = (access.highest + skew) / kSectorBytes - (access.lowest + skew) / kSectorBytes + 1;
  return hasNoGaps || spanned <= 2 ? spanned : countScattered(access.offsets, skew);
}

void SectorCounter::countUnusual(const exec::WarpAccess &access, const exec::GlobalWindow &window, uint64_t times) {
  const exec::Op &op = *access.op;
  if (op.role == exec::Role::Effect && access.bytes == 1)
    return countPartialCopy(access, window.origin + access.lowest);
  if (op.role != exec::Role::Effect && access.pattern == Pattern::Broadcast) return add(op, 1, 1, times);
  const unsigned last = std::bit_width(access.lanes) - 1;
  latest = {last, (window.origin + access.offsets[last]) / kSectorBytes};
  Shape &known = shapes[kernel.indexOf(op) % shapes.size()];
  const uint32_t skew = window.origin % kSectorBytes, distance = access.offsets[0] - known.offsets[0];
  uint32_t differences = (access.lanes ^ known.lanes) | (distance + skew - known.skew) % kSectorBytes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    differences |= access.offsets[lane] - known.offsets[lane] - distance;
  if (differences != 0 || known.op != &op) known = {access.offsets, &op, access.lanes, skew, sectorsOf(access, skew)};
  const uint32_t bytes = (access.lanes == kAllLanes ? kWarpSize : std::popcount(access.lanes)) * access.bytes;
  add(op, known.sectors, std::min(known.sectors, (bytes + kSectorBytes - 1) / kSectorBytes), times);
}

void SectorCounter::addTo(std::vector<OpSectors> &sums) const {
  sums.resize(ops.size());
  for (size_t op = 0; op < ops.size(); ++op) {
    sums[op].requests += ops[op].requests;
    sums[op].sectors += ops[op].sectors;
    sums[op].idealSectors += ops[op].idealSectors;
  }
}

std::vector<LineSectors> sectorsByLine(std::span<const OpSectors> ops, const Names &names) {
  std::map<std::pair<std::string, unsigned>, OpSectors> sums;
  for (size_t op = 0; op < ops.size(); ++op) {
    // Constants and parameters have a cache of their own.
    const std::string &mnemonic = names.kernel.info[op].mnemonic;
    if (ops[op].requests == 0 || mnemonic.starts_with("ld.const") || mnemonic.starts_with("ld.param")) continue;
    const Place &place = names.placeOf(op);
    OpSectors &sum = sums[{place.file, place.line}];
    sum = {sum.requests + ops[op].requests, sum.sectors + ops[op].sectors, sum.idealSectors + ops[op].idealSectors};
  }
  std::vector<LineSectors> lines;
  lines.reserve(sums.size());
  for (const auto &[place, sum] : sums)
    lines.push_back({place.first, place.second, sum.requests, sum.sectors, sum.idealSectors});
  return lines;
}

} // namespace tilecheck::check
