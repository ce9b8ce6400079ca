#pragma once

#include "tilecheck/check/traced_access.h"
#include "tilecheck/rules/rules.h"

namespace tilecheck::check {

/// A hazard in the user's words, with what it takes to tell its cause from that of others.
struct Fault {
  Finding finding;
  /// The access or barrier at fault, and the other that takes part; the same where there is none.
  ThreadAccess access, other;
  /// The declaration that holds the bytes.
  ViewId root = kNoView;
  /// Faults of one rule with the same text here are one finding.
  std::string cause;
  /// What safety needs, for where the fault is not held against the kernel. Reads well after "assumes".
  std::string need;

  /// No other size of block, and no other argument, would avoid it.
  bool isInevitable = false;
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

/// Folds each finding into that of its cause, under the first rule that shows it. Returns the causes.
std::vector<Fault *> foldIntoCauses(std::vector<Fault *> faults);

/// Leaves one fault for each cause. The others are folded into its finding, so that silencing it does not hide them.
template <std::derived_from<Fault> Kind> void mergeCauses(std::vector<Kind> &faults) {
  std::vector<Fault *> all;
  all.reserve(faults.size());
  for (Kind &fault : faults) all.push_back(&fault);
  std::vector<Kind> causes;
  for (Fault *cause : foldIntoCauses(std::move(all))) causes.push_back(std::move(static_cast<Kind &>(*cause)));
  faults = std::move(causes);
}

} // namespace tilecheck::check
