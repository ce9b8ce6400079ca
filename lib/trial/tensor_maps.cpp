#include "tensor_maps.h"

#include "tilecheck/exec/mbarrier_counts.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using exec::TensorMap;

constexpr uint32_t kLeastBox = 16, kLongestSide = 256, kBoxAlignment = 128;

/// A box of that many bytes, as far as the rank allows. Elements of 8 bytes let rows start wherever a real map's can.
TensorMap mapOf(uint32_t bytes, unsigned rank) {
  TensorMap map{.rank = uint8_t(rank), .element = TensorMap::Element::U64};
  uint32_t elements = bytes / map.elementBytes();
  for (unsigned dimension = 0; dimension < rank; ++dimension) {
    uint32_t side = std::min(elements, kLongestSide);
    while (elements % side != 0 || (dimension == 0 && side % 2 != 0)) --side;
    map.box[dimension] = side;
    map.steps[dimension] = 1;
    elements /= side;
  }
  return map;
}

} // namespace

void TensorMaps::complete(uint64_t address, unsigned rank, TensorMap &map) {
  const uint64_t offset = address - exec::kArgumentWindow;
  const bool isGiven = offset < isConstant.size() && offset + sizeof map <= isConstant.size() &&
                       std::ranges::all_of(std::span(isConstant).subspan(offset, sizeof map), std::identity()) &&
                       !map.problem();
  if (!isGiven) {
    const uint32_t bytes = boxBytes[address];
    if (bytes == 0) current = address;
    map = mapOf(std::max(bytes, kLeastBox), rank);
  }
  // No box is clipped, so a store reads all that it may.
  map.address = tensorAddress;
  map.sizes.fill(uint64_t{1} << 32);
}

void TensorMaps::sharedAccess(const exec::WarpAccess &access) {
  if (!current || access.timing != exec::Timing::Signalled || access.lanes == 0) return;
  const uint32_t stride = access.warp->cluster->sharedStride();
  ++phases[access.mbarrier].copies[*current];
  targets[*current].insert(access.lowest % stride);
  starts.insert(access.lowest % stride);
  mbarriers.insert(access.mbarrier % stride);
}

void TensorMaps::countBytes(const exec::Cluster &cluster) {
  current.reset();
  for (auto &[mbarrier, phase] : phases) phase.awaitedBytes = exec::countsOfMbarrier(cluster, mbarrier).awaitedBytes;
}

uint32_t TensorMaps::roomAt(uint32_t start, const exec::Kernel &kernel, const LaunchShape &shape) const {
  auto end = uint32_t(kernel.dynamicSharedOffset + shape.dynamicSharedBytes);
  for (const exec::SharedSymbol &array : kernel.sharedSymbols)
    if (start - array.offset < array.bytes) end = array.offset + array.bytes;
  for (const std::set<uint32_t> *others : {&starts, &mbarriers})
    if (const auto next = others->upper_bound(start); next != others->end()) end = std::min(end, *next);
  return (end - start) / kLeastBox * kLeastBox;
}

// Tiles mostly lie side by side, so each box fills the room before the next. One that no tile follows gets the rest.
bool TensorMaps::shareOut(const Phase &phase, const exec::Kernel &kernel, const LaunchShape &shape) {
  int64_t left = phase.awaitedBytes;
  std::map<uint64_t, int64_t> sizes;
  std::tuple<bool, uint32_t, uint64_t> loosest{};
  for (const auto &[map, copies] : phase.copies) {
    const auto roomOf = [&](uint32_t start) { return roomAt(start, kernel, shape); };
    const uint32_t start = std::ranges::min(targets[map], {}, roomOf);
    sizes[map] = roomOf(start);
    left -= (sizes[map] - kLeastBox) * copies;
    loosest = std::max(loosest, {!starts.contains(start + sizes[map]), start, map});
  }
  const uint64_t last = std::get<2>(loosest);
  sizes[last] += left / phase.copies.at(last);
  if (left % (int64_t{kLeastBox} * phase.copies.at(last)) != 0 || sizes[last] < kLeastBox) {
    // The tiles lie apart, and may well be of one size.
    int64_t count = 0;
    for (const auto &[map, copies] : phase.copies) count += copies;
    if (phase.awaitedBytes % (kLeastBox * count) != 0) return false;
    for (auto &[map, bytes] : sizes) bytes = kLeastBox + phase.awaitedBytes / count;
  }
  hasGuessed |= left != 0 && sizes.size() > 1;
  for (const auto &[map, bytes] : sizes) boxBytes[map] = bytes;
  return true;
}

bool TensorMaps::sizeBoxes(const exec::Kernel &kernel, const LaunchShape &shape) {
  bool hasGrown = false;
  isStuck = false;
  for (const auto &[mbarrier, phase] : std::exchange(phases, {})) {
    const auto lacksBox = [&](const auto &entry) { return boxBytes[entry.first] == 0; };
    if (phase.awaitedBytes <= 0 || !std::ranges::all_of(phase.copies, lacksBox)) continue;
    (shareOut(phase, kernel, shape) ? hasGrown : isStuck) = true;
  }
  current.reset();
  return hasGrown;
}

bool TensorMaps::isSureToWrite(uint32_t offset) const {
  const auto next = starts.upper_bound(offset);
  return next != starts.begin() && offset - *std::prev(next) < kBoxAlignment;
}

} // namespace tilecheck::analysis
