#pragma once

#include "repair.h"
#include "trial.h"

namespace tilecheck::analysis {

/// A fault that a trial showed, before it is known whether the program itself can show it.
struct TrialFault {
  /// With the severity that it has if nothing made up bears on it.
  Finding finding;
  /// The access or barrier at fault, and the other that takes part; the same where there is none.
  ThreadAccess access, other;
  /// The declaration that holds the bytes.
  ViewId root = kNoView;
  /// Faults of one rule with the same text here are one finding.
  std::string cause;
  /// What safety needs, for where the fault is not held against the kernel. Reads well after "assumes".
  std::string need;
  std::optional<Repair> repair;

  /// No other size of block, and no other argument, would avoid it.
  bool isInevitable = false;
  /// It shows only in blocks after the first, at an index that is computed from blockIdx.
  bool growsWithBlock = false;
  /// It lies past the dynamic bytes of the launch.
  bool exceedsLaunch = false;
  /// Two threads write different values, and neither reads.
  bool isDoubleWrite = false;
  /// One view reads what only the other wrote.
  bool isAlias = false;

  bool is(const Rule &rule) const { return finding.rule == &rule; }
  Taint addressTaint() const { return access.address | other.address; }
  Taint taint() const { return addressTaint() | access.control | other.control; }
};

/// Leaves one fault for each cause, under the first rule that shows it, and notes the others' places on it.
void mergeCauses(std::vector<TrialFault> &faults);

} // namespace tilecheck::analysis
