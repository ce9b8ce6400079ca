#pragma once

#include "cures.h"

namespace tilecheck::analysis {

/// Data with no order or likeness in it, which is also what makes it poor evidence that no data would do.
inline bool isOrdinary(DataPattern pattern) { return pattern <= DataPattern::Wide || pattern >= DataPattern::Extreme; }

/// What a fault of a trial is held to be. docs/lint.md has the rule.
enum class Standing {
  Condition, ///< The kernel needs other values, which nothing says that its callers fail to give.
  Warning,   ///< It needs other values, and the program as it stands does not see to that.
  Error,     ///< The program's own values show it, or no values avoid it.
};

struct Judgement {
  Standing standing = Standing::Error;
  /// A trial without the fault; null if none was found or looked for.
  const TrialRecord *cure = nullptr;
};

/// Whether one statement sends threads to one element as their data makes them. Distinct indices, or a test that only
/// one thread passes, would cure that.
bool collidesByData(const TrialFault &race, const TrialLog &log);

Judgement judge(const TrialFault &fault, const TrialRecord &witness, const TrialLog &log, CureSearch &cures);

} // namespace tilecheck::analysis
