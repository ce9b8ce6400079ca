#pragma once

#include "tilecheck/check/names.h"

namespace tilecheck::check {

/// What advice must know of a tile to speak of it as its source does.
struct TileShape {
  uint32_t elementBytes = 0;
  /// "floats", "elements".
  std::string noun;
  /// Of the innermost of several dimensions; 0 for a flat array.
  uint32_t rowBytes = 0;
};

/// From the view's type. PTX has no types, so for a symbol it is from the declaration where that is plain to read, and
/// else from `ops`, which access the tile and are not empty.
TileShape shapeOf(ViewId view, std::span<const uint32_t> ops, const Names &names);

} // namespace tilecheck::check
