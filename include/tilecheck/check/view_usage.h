#pragma once

#include "tilecheck/check/traced_access.h"

#include <numeric>
#include <set>

namespace tilecheck::check {

/// How a kernel uses its views: it tells deliberate aliases from accidents.
class ViewUsage {
public:
  explicit ViewUsage(size_t views) : isRead(views), isFillRead(views), groups(views) {
    std::iota(groups.begin(), groups.end(), 0);
  }

  void noteRead(ViewId view) { isRead[view] = true; }
  /// A piece of `whole` read the constant that it was filled with.
  void noteFillRead(ViewId whole) { isFillRead[whole] = true; }
  void noteAlias(ViewId first, ViewId second) { groups[groupOf(first)] = groupOf(second); }
  void notePiece(ViewId piece, ViewId whole) { pieces.emplace(piece, whole); }
  bool areAliases(ViewId first, ViewId second) const { return groupOf(first) == groupOf(second); }
  /// Whether `reader` losing data to `writer` is a fault. It is none if that was written only for `reader` to read.
  bool isAccident(ViewId reader, ViewId writer) const {
    bool hasData = isFillRead[writer] && !pieces.contains({reader, writer});
    for (size_t view = 0; view < groups.size(); ++view) hasData |= isRead[view] && areAliases(view, writer);
    return hasData && !areAliases(reader, writer);
  }

private:
  ViewId groupOf(ViewId view) const {
    while (groups[view] != view) view = groups[view];
    return view;
  }

  std::vector<bool> isRead, isFillRead;
  std::set<std::pair<ViewId, ViewId>> pieces;
  std::vector<ViewId> groups;
};

} // namespace tilecheck::check
