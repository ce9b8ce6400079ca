#pragma once

#include "obligations.h"
#include "tilecheck/prover/prover.h"

namespace tilecheck::analysis::prover {

/// What the proofs for one site share.
struct Task {
  const KernelForm &form;
  const frontend::LaunchSite &site;
  const TrialHints &hints;
  const KernelTraits &traits;
  const Arch &arch;
  const std::function<std::string(uint32_t)> &describeLine;
  /// Its effort also counts the work done without it.
  symbolic::Solver *solver;
  /// The site's conditions, and that the GPU accepts the launch.
  std::vector<Term> premises;
  /// What the proofs so far have come to need.
  std::vector<Condition> conditions;
  Excuses excuses;
  /// The host's dynamic bytes could not be shown to suffice, so they are a condition.
  bool leavesBytesOpen = false;
};

} // namespace tilecheck::analysis::prover
