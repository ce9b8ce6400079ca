#include "visitor_table.h"

#include <algorithm>
#include <utility>

namespace tilecheck::check {

void VisitorTable::start(size_t granules, bool forgetsAll) {
  if (forgetsAll) stamps.reset(granules);
  nodes.resize(1);
  freeNodes = 0;
}

uint32_t VisitorTable::push(Visit visit, uint32_t next) {
  visit.next = next;
  if (freeNodes == 0) {
    nodes.push_back(visit);
    return nodes.size() - 1;
  }
  const uint32_t at = std::exchange(freeNodes, nodes[freeNodes].next);
  nodes[at] = visit;
  return at;
}

void VisitorTable::clear(uint32_t granule) {
  // The nodes of an earlier cluster are gone already.
  if (isList(granule) && latestTime(granule) >= ordering.origin())
    for (uint32_t at = stamps.authors[granule]; at != 0;) {
      const uint32_t next = std::exchange(nodes[at].next, freeNodes);
      freeNodes = std::exchange(at, next);
    }
  stamps.times[granule] = 0;
}

void VisitorTable::add(uint32_t granule, const Visit &visit) {
  if (latestTime(granule) < ordering.settled()) clear(granule);
  uint32_t &time = stamps.times[granule], &word = stamps.authors[granule];
  const Author author(visit.warp * kWarpSize + firstLane(visit.lanes), visit.site);
  const bool isOneRead =
      visit.kind == exec::AccessKind::Read && visit.time < kListed && std::has_single_bit(visit.lanes);
  // A thread's later read stands for its earlier one: what follows the later follows both.
  if (isOneRead && (time == 0 || (!isList(granule) && Author(word).agent() == author.agent()))) {
    time = visit.time;
    word = author.word;
    return;
  }
  word = merge(isList(granule) ? word : time == 0 ? 0 : push(onlyVisit(granule), 0), visit);
  // The stamp of an asynchronous visit keeps the list from ever looking old.
  time = visit.time < kListed ? std::max(time | kListed, visit.time | kListed) : kInFlight;
}

uint32_t VisitorTable::merge(uint32_t head, const Visit &visit) {
  bool isAdded = false;
  for (uint32_t *link = &head; *link != 0;) {
    Visit &node = nodes[*link];
    if (node.warp == visit.warp && node.kind == visit.kind) {
      if (node.site == visit.site && node.time == visit.time) {
        node.lanes |= visit.lanes;
        isAdded = true;
      } else if (node.time <= visit.time && node.time != kInFlight) {
        node.lanes &= ~visit.lanes;
      }
    }
    if (node.lanes != 0 && node.time >= ordering.settled()) {
      link = &node.next;
    } else {
      const uint32_t next = std::exchange(node.next, freeNodes);
      freeNodes = std::exchange(*link, next);
    }
  }
  return isAdded ? head : push(visit, head);
}

void VisitorTable::land(uint32_t granule, const Visit &visit) {
  if (!isList(granule) || latestTime(granule) < ordering.origin()) return;
  for (uint32_t at = stamps.authors[granule]; at != 0; at = nodes[at].next)
    if (Visit &node = nodes[at]; node.time == kInFlight && node.warp == visit.warp && node.site == visit.site)
      node.lanes &= ~visit.lanes;
}

} // namespace tilecheck::check
