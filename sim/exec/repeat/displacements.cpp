#include "repeat/displacements.h"

#include "places.h"

#include <algorithm>
#include <limits>

namespace tilecheck::exec {

Prologue::Prologue(const Cluster &cluster)
    : plan(*cluster.kernel.displacements),
      registers(plan.registerSlots),
      values(cluster.allBlocks().size() * plan.displacements.size()) {
  warp.files = {reinterpret_cast<std::byte *>(registers.data()), cluster.allWarps().front().files.back()};
}

std::span<const int64_t> Prologue::run(Cluster &cluster) {
  warp.cluster = &cluster;
  auto value = values.begin();
  for (const Block &block : cluster.allBlocks()) {
    warp.block = block.warps.front().block;
    for (const Op &op : plan.prologue) op.run(op, warp, kAllLanes);
    for (const Displacement &each : plan.displacements) {
      if (each.kind == Displacement::Kind::OfValue || each.kind == Displacement::Kind::Product)
        *value = each.isSigned ? warp.read<int32_t>(each.value, 0) : int64_t(warp.readBits(each.value, 0));
      ++value;
    }
  }
  return values;
}

Displacements::Displacements(const Kernel &kernel, std::span<const int64_t> values) : plan(*kernel.displacements) {
  entries.reserve(values.size());
  for (const int64_t value : values) entries.push_back({value});
}

void Displacements::Entry::keepBetween(__int128_t low, __int128_t high) {
  least = int64_t(std::max<__int128_t>(least, low));
  most = int64_t(std::min<__int128_t>(most, high));
}

/// No lane's value may wrap round.
template <class T> void Displacements::keepInRange(Entry &entry, const T *values, LaneMask lanes) {
  using Range = std::numeric_limits<T>;
  T lowest = Range::max(), highest = Range::min();
  visitLanes(lanes, [&](unsigned lane) {
    lowest = std::min(lowest, values[lane]);
    highest = std::max(highest, values[lane]);
  });
  entry.keepBetween(__int128_t{Range::min()} - lowest, __int128_t{Range::max()} - highest);
}

template <class T> void Displacements::narrowAs(const Limit &limit, const Op &op, const Warp &warp, LaneMask lanes) {
  Entry *const own = &entries[indexOf(*warp.block, 0)];
  const T *const left = warp.lanes<T>(op.input(limit.input));
  keepInRange(own[limit.left], left, lanes);
  if (limit.kind == Limit::Kind::Extension) return;
  const T *const right = warp.lanes<T>(op.input(1));
  keepInRange(own[limit.right], right, lanes);

  // Each lane's difference stays on its side of zero. Zero is a side of its own only for a test of equality.
  using Gap = std::conditional_t<sizeof(T) == sizeof(int64_t), __int128_t, int64_t>;
  const Gap lastBelow = limit.kind == Limit::Kind::LessOrEqual ? 0 : -1;
  const Gap firstAbove = limit.kind == Limit::Kind::Less ? 0 : 1;
  Gap least = -kFarthest, most = kFarthest;
  visitLanes(lanes, [&](unsigned lane) {
    const Gap gap = Gap{left[lane]} - right[lane];
    if (gap < firstAbove) most = std::min(most, gap <= lastBelow ? lastBelow - gap : 0);
    if (gap > lastBelow) least = std::max(least, gap >= firstAbove ? firstAbove - gap : 0);
  });
  own[limit.difference].keepBetween(least, most);
}

void Displacements::narrow(uint32_t limit, const Op &op, const Warp &warp, LaneMask lanes) {
  const Limit &asked = plan.limits[limit];
  if (asked.kind == Limit::Kind::NoChange) return entries[indexOf(*warp.block, asked.left)].keepBetween(0, 0);
  if (op.input().width == Operand::Width::Word)
    return asked.isSigned ? narrowAs<int32_t>(asked, op, warp, lanes) : narrowAs<uint32_t>(asked, op, warp, lanes);
  return asked.isSigned ? narrowAs<int64_t>(asked, op, warp, lanes) : narrowAs<uint64_t>(asked, op, warp, lanes);
}

bool Displacements::moveTo(std::span<const int64_t> values) {
  using enum Displacement::Kind;
  const size_t count = plan.displacements.size();
  for (size_t first = 0; first < entries.size(); first += count) {
    const auto at = [&](uint32_t number) { return uint64_t(entries[first + number].now); };
    for (size_t number = 1; number < count; ++number) {
      const Displacement &each = plan.displacements[number];
      Entry &entry = entries[first + number];
      const auto value = uint64_t(values[first + number]);
      const uint64_t bits = each.kind == OfValue      ? value - entry.recorded
                            : each.kind == Sum        ? at(each.left) + at(each.right)
                            : each.kind == Difference ? at(each.left) - at(each.right)
                            : each.kind == Product    ? at(each.left) * value
                                                      : at(each.left) << each.right;
      entry.now = each.isWide ? int64_t(bits) : int32_t(bits);
      if (entry.now < entry.least || entry.now > entry.most) return false;
    }
  }
  return true;
}

} // namespace tilecheck::exec
