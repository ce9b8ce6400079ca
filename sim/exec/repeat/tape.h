#pragma once

#include "repeat/displacements.h"
#include "repeat/track.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace tilecheck::exec {

/// The accesses of one kind that share a region and a displacement.
struct TapedGroup : AccessGroup {
  /// For the running cluster: from a recorded address to the host's memory, and to what is best fetched ahead.
  uintptr_t toHost = 0, toComing = 0;
  /// How far along the tape that is.
  uint32_t lookAhead = 0;
  /// The observer has taken it as a whole.
  bool isTaken = false;
  /// Its memory is not in the cache already.
  bool isFetched = false;
  int64_t distance = 0;
  Region region;

  /// An index into Displacements.
  uint32_t displacement = 0;
  /// As recorded.
  uint64_t first = UINT64_MAX, end = 0;
  /// The bytes of its widest lane.
  uint32_t alignment = 1;
};

struct TapedRequest : AccessGroup::Request {
  TapedGroup *group = nullptr;
  /// An offset in each of the host's cache lines that it touches.
  std::vector<uint32_t> lines;
};

struct TapedAccess {
  const TapedRequest *request = nullptr;
  /// The lowest, as recorded.
  uint64_t address = 0;
};

/// The global accesses of a script whose addresses are displaced, in the order in which its steps make them.
class Tape {
public:
  TapedAccess record(const WarpAccess &access, const GlobalWindow &window, uint32_t displacement);
  void append(TapedAccess access) { accesses.push_back(access); }
  /// After the last access.
  void finish();
  /// A longer one, or one with more kinds of request, would be slower than finding each address.
  bool isFull() const;

  /// Finds the groups' memory for another cluster. False if an access would be invalid or misaligned.
  bool moveTo(Cluster &cluster, const Displacements &displacements);
  /// Once that cluster has started.
  void start(Cluster &cluster);

private:
  /// The lanes' offsets, and all else that makes two requests differ.
  using Key = std::array<uint32_t, kWarpSize + 4>;

  TapedRequest &addRequest(const WarpAccess &access, const Key &key, TapedGroup &group, uint64_t address);

  std::map<std::tuple<uint32_t, uint64_t, AccessKind>, uint32_t> groupNumbers;
  std::deque<TapedGroup> groups;
  std::unordered_map<Key, TapedRequest, HashOfBytes> requests;
  std::vector<TapedAccess> accesses;
  size_t runCount = 0;
};

/// Tells the observer of an access whose group it has not taken. `values` is as in WarpAccess.
void reportTaped(const TapedAccess &access, const Warp &warp, const std::byte *values);

/// Takes the next access from the tape.
[[gnu::always_inline]] inline Places tapedPlaces(const Warp &warp, const std::byte *values = nullptr) {
  const TapedAccess *const access = warp.cluster->tape++;
  const TapedRequest &request = *access->request;
  const TapedGroup &group = *request.group;
  const TapedAccess &coming = access[group.lookAhead];
  if (const TapedGroup &next = *coming.request->group; next.isFetched)
    for (const uint32_t line : coming.request->lines)
      Prefetcher::fetch<Prefetcher::kSecondLevel>(coming.address + next.toComing + line, 1);
  if (!group.isTaken) reportTaped(*access, warp, values);
  return {reinterpret_cast<std::byte *>(access->address + group.toHost), request.access.offsets.data(), 0,
          request.access.lanes, request.access.pattern};
}

} // namespace tilecheck::exec
