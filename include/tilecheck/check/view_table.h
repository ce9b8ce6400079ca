#pragma once

#include "tilecheck/check/traced_access.h"
#include "tilecheck/core/source_views.h"
#include "tilecheck/exec/kernel.h"

#include <algorithm>

namespace tilecheck::check {

/// The bytes from `begin` up to `end`, counted from the first of the block's shared memory.
struct ByteRange {
  int64_t begin = INT64_MAX, end = INT64_MIN;

  bool isEmpty() const { return begin >= end; }
  void include(int64_t offset, int64_t bytes) {
    begin = std::min(begin, offset);
    end = std::max(end, offset + bytes);
  }
};

/// What PTX keeps of a kernel's shared memory: each symbol is an array, and the only view of it.
struct SymbolViews {
  SymbolViews(const exec::Kernel &kernel, const Place &place);

  std::vector<source::SharedArray> arrays;
  std::vector<source::View> views;
};

/// Where each view of a kernel lies in one block, and how to speak of it in the user's names.
class ViewTable {
public:
  struct Placement {
    bool isMade = false;
    /// It was made at more than one address, so it is a moving pointer and no view.
    bool varies = false;
    int32_t base = 0;
    /// Of `base`.
    Taint taint = 0;
    /// The view that it was made from, and the declaration at the end of that line.
    ViewId parent = kNoView, root = kNoView;
    ByteRange accessed;
  };

  /// The spans must outlive it. `views` begin with those of `arrays`.
  ViewTable(std::span<const source::SharedArray> arrays, std::span<const source::View> views,
            const exec::Kernel &kernel, uint64_t dynamicBytes);

  void noteMade(ViewId view, ViewId parent, int32_t base, Taint taint);
  void noteAccess(ViewId view, int32_t offset, uint32_t bytes) { placements[view].accessed.include(offset, bytes); }
  void forgetAccesses();

  size_t size() const { return placements.size(); }
  const Placement &operator[](ViewId view) const { return placements[view]; }
  const source::View &source(ViewId view) const { return views[view]; }
  /// Whether two views may share a byte.
  bool mayOverlap() const;
  /// The second is the one to move: it starts later, or else was made later.
  std::pair<ViewId, ViewId> inOrder(ViewId one, ViewId other) const;
  bool derivesFrom(ViewId view, ViewId ancestor) const;
  /// The declaration that `view` comes from; for no view, the one that holds `offset`. May be kNoView.
  ViewId rootOf(ViewId view, int32_t offset) const;
  /// Of a view that is a declaration.
  const source::SharedArray &array(ViewId root) const { return arrays[root]; }
  ByteRange bytesOf(ViewId root) const;

  /// "'tile'", or "shared memory" for no view.
  std::string nameOf(ViewId view) const;
  /// "tile[2][5]", "count", "byte 40 of 'stage'".
  std::string describeElement(ViewId view, int32_t offset) const;
  /// `offset`, counted from the start of the view.
  int64_t relativeByte(ViewId view, int32_t offset) const;

private:
  std::span<const source::SharedArray> arrays;
  std::span<const source::View> views;
  uint64_t dynamicBytes;
  std::vector<Placement> placements;
};

} // namespace tilecheck::check
