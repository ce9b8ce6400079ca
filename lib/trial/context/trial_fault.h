#pragma once

#include "repair.h"
#include "tilecheck/check/fault.h"
#include "trial.h"

namespace tilecheck::analysis {

/// A fault that a trial showed, before it is known whether the program itself can show it. Its finding has the severity
/// that holds if nothing made up bears on it.
struct TrialFault : check::Fault {
  TrialFault(check::Fault fault = {}) : check::Fault(std::move(fault)) {}

  std::optional<Repair> repair;
  /// How many the block had shown before; the most for one that is found after its end.
  size_t number = SIZE_MAX;
  /// It shows only in blocks after the first, at an index that is computed from blockIdx.
  bool growsWithBlock = false;
  /// Both sides are one store, whose threads keep to their own elements within each trip of its loops.
  bool isBetweenTrips = false;
  /// A race in global memory that the first block did not show by itself.
  bool mayBeBetweenBlocks = false;
};

} // namespace tilecheck::analysis
