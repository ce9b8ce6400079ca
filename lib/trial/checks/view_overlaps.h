#pragma once

#include "tilecheck/check/ordering.h"
#include "view_table.h"

#include <map>

namespace tilecheck::analysis {

/// A read through one view of bytes whose last write may have been through another.
struct Overlap {
  ThreadAccess read, ownWrite, otherWrite;
  /// False where the reading view never wrote the byte, and the other wrote it as a different type.
  bool destroysData = true;
};

/// How a kernel uses its views, gathered over all its trials: it tells deliberate aliases from accidents.
class ViewUsage {
public:
  explicit ViewUsage(size_t views);

  void noteRead(ViewId view) { isRead[view] = true; }
  void noteAlias(ViewId first, ViewId second) { groups[groupOf(first)] = groupOf(second); }
  bool areAliases(ViewId first, ViewId second) const { return groupOf(first) == groupOf(second); }
  /// Whether `reader` losing data to `writer` is a fault.
  bool isAccident(ViewId reader, ViewId writer) const { return isRead[writer] && groupOf(reader) != groupOf(writer); }

private:
  ViewId groupOf(ViewId view) const;

  std::vector<bool> isRead;
  std::vector<ViewId> groups;
};

/// Keeps, for each byte of one block, the last write through each view.
class OverlapFinder {
public:
  /// All arguments must outlive it. No access is narrower than `granule` bytes.
  OverlapFinder(const ViewTable &views, const check::Ordering &order, ViewUsage &usage, uint32_t granule);

  void access(const TracedAccess &access);
  /// The first for each reading and each writing view.
  const std::map<std::pair<ViewId, ViewId>, Overlap> &overlaps() const { return found; }

private:
  /// More views than this on one byte are phases, and the oldest is forgotten.
  static constexpr unsigned kViewsPerByte = 4;

  struct Write {
    ThreadAccess access;
    uint32_t time = 0, sequence = 0;
    /// Bit i: this write is ordered after the one in slot i.
    uint8_t follows = 0;
    bool isConstantFill = false;
  };
  using Cell = std::array<Write, kViewsPerByte>;

  void write(Cell &cell, const ThreadAccess &access, bool isConstantFill);
  void read(const Cell &cell, const ThreadAccess &access);
  void readForeign(const Cell &cell, const ThreadAccess &access);
  bool mixesTypes(ViewId reader, ViewId writer) const;

  const ViewTable &views;
  const check::Ordering &order;
  ViewUsage &usage;
  uint32_t granule, sequence = 0;
  std::vector<Cell> cells;
  std::map<std::pair<ViewId, ViewId>, Overlap> found;
};

} // namespace tilecheck::analysis
