#pragma once

#include "draft.h"
#include "repair.h"

namespace tilecheck::analysis {

struct Edit {
  Repair::Kind kind;
  /// In one file.
  std::set<frontend::Rewrite> rewrites;
  /// "insert __syncthreads() before line 12".
  std::string description;
  /// The kernels that are defined here, or run code that is, may behave differently.
  frontend::Stretch scope;
  /// It cures no finding of those kernels that lies outside this, so others there can be tried in the same check.
  frontend::Stretch effect;
};

/// The ways to make a finding's repair, the best first. None has been checked. Throws Error.
std::vector<Edit> editsFor(const Finding &finding, const Repair &repair, const frontend::EditPoints &points,
                           Originals &originals);

/// The edit as one replacement, in columns that do not count a byte-order mark.
Fix fixOf(const Edit &edit, Originals &originals);

} // namespace tilecheck::analysis
