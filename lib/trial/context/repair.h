#pragma once

#include "tilecheck/core/finding.h"

namespace tilecheck::analysis {

/// A change that may cure a finding.
struct Repair {
  enum class Kind {
    Barrier,     ///< Put a barrier between `place` and `other`.
    LaunchBytes, ///< Give the launch at `place` `amount` bytes.
    ViewOffset,  ///< Move the pointer that is assigned at `place` on by `amount` elements.
    Padding,     ///< Add `amount` elements to each row of the array that is declared at `place`.
  };

  Kind kind = Kind::Barrier;
  Place place, other;
  int64_t amount = 0;

  bool holdsOneSize() const { return kind == Kind::LaunchBytes || kind == Kind::ViewOffset; }
};

} // namespace tilecheck::analysis
