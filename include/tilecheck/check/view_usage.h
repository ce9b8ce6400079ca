#pragma once

#include "tilecheck/check/traced_access.h"

#include <numeric>

namespace tilecheck::check {

/// How a kernel uses its views: it tells deliberate aliases from accidents.
class ViewUsage {
public:
  explicit ViewUsage(size_t views) : isRead(views), groups(views) { std::iota(groups.begin(), groups.end(), 0); }

  void noteRead(ViewId view) { isRead[view] = true; }
  void noteAlias(ViewId first, ViewId second) { groups[groupOf(first)] = groupOf(second); }
  bool areAliases(ViewId first, ViewId second) const { return groupOf(first) == groupOf(second); }
  /// Whether `reader` losing data to `writer` is a fault.
  bool isAccident(ViewId reader, ViewId writer) const { return isRead[writer] && !areAliases(reader, writer); }

private:
  ViewId groupOf(ViewId view) const {
    while (groups[view] != view) view = groups[view];
    return view;
  }

  std::vector<bool> isRead;
  std::vector<ViewId> groups;
};

} // namespace tilecheck::check
