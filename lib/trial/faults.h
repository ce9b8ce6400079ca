#pragma once

#include "trial_fault.h"

/// Telling the faults of trials apart.
namespace tilecheck::analysis {

inline bool isStray(const TrialFault &fault) { return fault.is(rules::OutOfTile) || fault.is(rules::MisalignedAccess); }

inline bool isRace(const TrialFault &fault) { return fault.is(rules::MissingBarrier) || fault.is(rules::AsyncHazard); }

inline bool isGlobal(const TrialFault &fault) {
  return fault.is(rules::GlobalRace) || fault.is(rules::InvalidGlobalAccess) || fault.is(rules::IndexOverflow);
}

/// Whether two trials show one fault.
bool isSameFault(const TrialFault &one, const TrialFault &other);

bool shareAnOp(const TrialFault &one, const TrialFault &other);

} // namespace tilecheck::analysis
