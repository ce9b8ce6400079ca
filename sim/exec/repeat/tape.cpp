#include "repeat/tape.h"

#include "memory_request.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

using Run = AccessGroup::Run;

/// What the next cluster needs of a tape with no more lines stays in the cache until then. Along a longer one, the
/// fetches run so many lines ahead.
constexpr uint64_t kShortTapeLines = 2048, kLinesAhead = 64;
constexpr uint32_t kLineBytes = 64;
constexpr size_t kMaxRequests = 2048, kMaxAccesses = 2 << 20;

void addRuns(std::vector<Run> &runs, const WarpAccess &access, uint64_t origin) {
  forEachLane(access.lanes, [&](unsigned lane) {
    const uint64_t first = origin + access.offsets[lane];
    if (runs.empty() || runs.back().end != first) runs.push_back({first, first});
    runs.back().end += access.bytes;
  });
}

/// Sorted, joined and counted from `origin`; none if two overlap.
std::vector<Run> tidied(std::vector<Run> runs, uint64_t origin) {
  std::ranges::sort(runs, {}, &Run::first);
  std::vector<Run> joined;
  for (const auto &[first, end] : runs) {
    if (!joined.empty() && first - origin < joined.back().end) return {};
    if (joined.empty() || first - origin > joined.back().end) joined.push_back({first - origin});
    joined.back().end = end - origin;
  }
  return joined;
}

} // namespace

TapedRequest &Tape::addRequest(const WarpAccess &access, const Key &key, TapedGroup &group, uint64_t address) {
  TapedRequest &request = requests[key];
  request.access = access;
  std::copy_n(key.begin(), kWarpSize, request.access.offsets.begin());
  request.access.highest -= std::exchange(request.access.lowest, 0);
  request.offset = address;
  request.group = &group;
  for (const uint32_t offset : request.access.offsets)
    if (std::ranges::none_of(request.lines, [&](uint32_t line) {
          return (address + line) / kLineBytes == (address + offset) / kLineBytes;
        }))
      request.lines.push_back(offset);
  group.requests.push_back(&request);
  group.alignment = std::max(group.alignment, access.bytes);
  return request;
}

TapedAccess Tape::record(const WarpAccess &access, const GlobalWindow &window, uint32_t displacement) {
  const auto [known, isNew] =
      groupNumbers.try_emplace({displacement, window.region.address, access.kind}, groups.size());
  TapedGroup &group = isNew ? groups.emplace_back() : groups[known->second];
  group.kind = access.kind;
  group.displacement = displacement;
  const uint64_t address = window.origin + access.lowest;
  group.first = std::min(group.first, address);
  group.end = std::max(group.end, window.origin + access.highest + access.bytes);
  if (access.kind == AccessKind::Write) {
    runCount -= group.runs.size();
    addRuns(group.runs, access, window.origin);
    runCount += group.runs.size();
  }

  Key key;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) key[lane] = access.offsets[lane] - access.lowest;
  std::ranges::copy(std::array{known->second, access.warp->cluster->kernel.indexOf(*access.op), access.lanes,
                               uint32_t(address % TapedRequest::kPeriod)},
                    key.begin() + kWarpSize);
  const auto found = requests.find(key);
  TapedRequest &request = found != requests.end() ? found->second : addRequest(access, key, group, address);
  ++request.count;
  return {&request, address};
}

bool Tape::isFull() const { return requests.size() == kMaxRequests || accesses.size() + runCount >= kMaxAccesses; }

void Tape::finish() {
  if (accesses.empty()) return;
  uint64_t lines = 0;
  for (auto &[key, request] : requests) {
    request.offset -= request.group->first;
    lines += request.count * request.lines.size();
  }
  const uint32_t lookAhead = lines > kShortTapeLines ? kLinesAhead * accesses.size() / lines : 0;
  accesses.resize(accesses.size() + lookAhead, accesses.back());
  for (TapedGroup &group : groups) {
    group.bytes = group.end - group.first;
    group.runs = tidied(std::move(group.runs), group.first);
    group.lookAhead = lookAhead;
  }
}

bool Tape::moveTo(Cluster &cluster, const Displacements &displacements) {
  return std::ranges::all_of(groups, [&](TapedGroup &group) {
    const int64_t distance = displacements[group.displacement];
    const uint64_t first = group.first + distance;
    if (!group.region.holds(first, group.bytes)) {
      const Region *region = cluster.findRegion(*group.requests.front()->access.op, first);
      if (region == nullptr || !region->holds(first, group.bytes)) return false;
      group.region = *region;
    }
    group.toHost = reinterpret_cast<uintptr_t>(group.region.data) - group.region.address + distance;
    // The next cluster is taken to lie as far from this one as this does from the last.
    group.toComing = group.toHost + (group.lookAhead == 0 ? distance - group.distance : 0);
    group.isFetched =
        distance != group.distance || (group.lookAhead != 0 && group.bytes > kShortTapeLines * kLineBytes);
    group.distance = distance;
    return (distance & (group.alignment - 1)) == 0;
  });
}

void Tape::start(Cluster &cluster) {
  cluster.tape = accesses.data();
  for (TapedGroup &group : groups)
    group.isTaken = group.region.address == kArgumentWindow ||
                    cluster.observer.takesGroup(group, {group.region, group.first + group.distance});
}

void reportTaped(const TapedAccess &access, const Warp &warp, const std::byte *values) {
  const TapedGroup &group = *access.request->group;
  WarpAccess told = access.request->access;
  told.warp = &warp;
  told.values = values;
  warp.cluster->observer.globalAccess(told, {group.region, access.address + group.distance});
}

} // namespace tilecheck::exec
