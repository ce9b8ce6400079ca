#pragma once

#include "tilecheck/core/finding.h"

namespace tilecheck::analysis {

/// A change that may cure a finding.
struct Repair {
  /// In the order in which they are tried, as an earlier fault may cause or hide a later one.
  enum class Kind {
    ViewOffset,  ///< Start the pointer that is declared at `place` after the view that it overlaps.
    LaunchBytes, ///< Give the launch at `place` more dynamic shared memory.
    Barrier,     ///< Put a barrier between `place` and `other`.
    Padding,     ///< Add `amount` elements to each row of the array that is declared at `place`.
  };

  Kind kind = Kind::Barrier;
  Place place, other;
  int64_t amount = 0;
};

} // namespace tilecheck::analysis
