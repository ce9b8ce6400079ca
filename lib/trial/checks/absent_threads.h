#pragma once

#include "tilecheck/check/hazard.h"
#include "trial_context.h"

namespace tilecheck::analysis {

/// Finds the block barriers that some threads never reach. In PTX that looks like an early return.
class AbsentThreadChecker {
public:
  /// The arguments must outlive it.
  AbsentThreadChecker(const TrialContext &context, check::HazardLog &log) : context(context), log(log) {}

  void returned(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes);
  void released(const exec::Barrier &barrier);

private:
  /// The `return` by which a thread left a function that holds the barrier at `op`; null if there is none.
  const frontend::CallChain *returnPast(uint32_t thread, uint32_t op) const;

  const TrialContext &context;
  check::HazardLog &log;
  /// For each thread of the cluster, its last.
  std::vector<const frontend::Marker *> returns;
};

} // namespace tilecheck::analysis
