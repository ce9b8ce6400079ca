#pragma once

#include "stamps.h"
#include "tilecheck/race/ordering.h"

namespace tilecheck::check {

/// The stamp of an asynchronous access that has not completed. It comes before nothing.
inline constexpr uint32_t kInFlight = UINT32_MAX;

/// Accesses of some lanes of one warp, at one op and time, that a later write must be ordered after.
struct Visit {
  uint32_t time = 0;
  LaneMask lanes = 0;
  uint32_t site : 17 = 0;
  uint32_t warp : 13 = 0;
  /// Write stands for a write that another thread repeated with the same value.
  exec::AccessKind kind : 2 = exec::AccessKind::Read;
  uint32_t next = 0;
};

/// For each granule of shared memory, every thread that has read it or used it atomically since it was written: the
/// last reader alone would lose "A reads, B reads, B writes". One reader is kept in place, and more in a list.
class VisitorTable {
public:
  explicit VisitorTable(const Ordering &ordering) : ordering(ordering) {}

  /// For the next cluster. Unless `forgetsAll`, old visits are told by their stamps.
  void start(size_t granules, bool forgetsAll);

  void add(uint32_t granule, const Visit &visit);
  /// Takes back the lanes of a visit that was added in flight.
  void land(uint32_t granule, const Visit &visit);
  void clear(uint32_t granule);

  template <class Use> void forEach(uint32_t granule, Use use) const {
    if (latestTime(granule) < ordering.settled()) return;
    if (!isList(granule)) return use(onlyVisit(granule));
    for (uint32_t at = stamps.authors[granule]; at != 0; at = nodes[at].next) use(nodes[at]);
  }

  /// A plain stamp is the only reader's. Any other holds the time of the latest visit and the first node of a list.
  Stamps stamps;

private:
  static constexpr uint32_t kListed = Ordering::kEndOfTime;

  bool isList(uint32_t granule) const { return stamps.times[granule] >= kListed; }
  uint32_t latestTime(uint32_t granule) const { return stamps.times[granule] & ~kListed; }
  Visit onlyVisit(uint32_t granule) const {
    const Author author(stamps.authors[granule]);
    return {stamps.times[granule], 1U << author.agent() % kWarpSize, author.site(), author.agent() / kWarpSize};
  }
  /// Merges `visit` into the list, drops what it makes needless, and returns the new first node.
  uint32_t merge(uint32_t head, const Visit &visit);
  uint32_t push(Visit visit, uint32_t next);

  const Ordering &ordering;
  /// Node 0 ends a list.
  std::vector<Visit> nodes;
  uint32_t freeNodes = 0;
};

} // namespace tilecheck::check
