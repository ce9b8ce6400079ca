#pragma once

#include "trial_context.h"

namespace tilecheck::analysis {

/// Finds the block barriers that the threads of one block do not all reach, or reach at different places.
class BarrierFinder {
public:
  /// `context` must outlive it.
  explicit BarrierFinder(const TrialContext &context) : context(context) {}

  void returned(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes);
  /// `taint` is that of the branches which decided who came. Nothing if the barrier is sound, or has been accused.
  std::optional<TrialFault> released(const exec::Barrier &barrier, Taint taint);

private:
  std::optional<TrialFault> findOtherSite(const exec::Barrier &barrier, const ThreadAccess &first) const;
  std::optional<TrialFault> findAbsent(const exec::Barrier &barrier, const ThreadAccess &first) const;
  /// The `return` by which a thread left a function that holds the barrier at `op`; null if there is none.
  const frontend::CallChain *returnPast(uint32_t thread, uint32_t op) const;

  const TrialContext &context;
  /// For each thread of the cluster, its last.
  std::vector<const frontend::Marker *> returns;
  std::vector<uint32_t> accused;
};

} // namespace tilecheck::analysis
