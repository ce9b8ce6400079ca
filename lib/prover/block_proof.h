#pragma once

#include "obligations.h"

#include "tilecheck/prover/prover.h"

namespace tilecheck::analysis::prover {

/// What the proofs for one site share.
struct Task {
  const KernelForm &form;
  const frontend::LaunchSite &site;
  const TrialLaunch &example;
  const KernelTraits &traits;
  const Arch &arch;
  const std::function<unsigned(uint32_t)> &lineOf;
  /// Its effort also counts the work done without it.
  symbolic::Solver &solver;
  /// The site's conditions, and that the GPU accepts the launch.
  std::vector<Term> premises;
};

/// A truth value that says that the site's block is this one.
Term hasBlock(const frontend::LaunchSite &site, Dim3 block);

/// The proof for those of the site's launches that have the given block.
Proof proveForBlock(const Task &task, Dim3 block);

} // namespace tilecheck::analysis::prover
