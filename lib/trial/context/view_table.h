#pragma once

#include "tilecheck/exec/kernel.h"
#include "tilecheck/frontend/marked_kernel.h"
#include "traced_access.h"

#include <algorithm>

namespace tilecheck::analysis {

/// The bytes from `begin` up to `end`, counted from the first of the block's shared memory.
struct ByteRange {
  int64_t begin = INT64_MAX, end = INT64_MIN;

  bool isEmpty() const { return begin >= end; }
  void include(int64_t offset, int64_t bytes) {
    begin = std::min(begin, offset);
    end = std::max(end, offset + bytes);
  }
};

/// Where each view of a kernel lies in one block of one trial, and how to speak of it in the user's names.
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

  ViewTable(const frontend::MarkedKernel &marked, const exec::Kernel &kernel, uint64_t dynamicBytes);

  void noteMade(ViewId view, ViewId parent, int32_t base, Taint taint);
  void noteAccess(ViewId view, int32_t offset, uint32_t bytes) { placements[view].accessed.include(offset, bytes); }

  size_t size() const { return placements.size(); }
  const Placement &operator[](ViewId view) const { return placements[view]; }
  const frontend::View &source(ViewId view) const { return marked->views[view]; }
  bool derivesFrom(ViewId view, ViewId ancestor) const;
  /// The declaration that `view` comes from; for no view, the one that holds `offset`. May be kNoView.
  ViewId rootOf(ViewId view, int32_t offset) const;
  /// Of a view that is a declaration.
  const frontend::SharedArray &array(ViewId root) const { return marked->arrays[root]; }
  ByteRange bytesOf(ViewId root) const;

  /// "'tile'", or "shared memory" for no view.
  std::string nameOf(ViewId view) const;
  /// "tile[2][5]", "count", "byte 40 of 'stage'".
  std::string describeElement(ViewId view, int32_t offset) const;
  /// `offset`, counted from the start of the view.
  int64_t relativeByte(ViewId view, int32_t offset) const;

private:
  const frontend::MarkedKernel *marked;
  uint64_t dynamicBytes;
  std::vector<Placement> placements;
};

} // namespace tilecheck::analysis
