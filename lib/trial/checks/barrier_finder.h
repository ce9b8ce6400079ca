#pragma once

#include "scene.h"

namespace tilecheck::analysis {

/// Finds the block barriers that the threads of one block do not all reach, or reach at different places.
class BarrierFinder {
public:
  /// `scene` must outlive it.
  explicit BarrierFinder(const Scene &scene) : scene(scene) {}

  void returned(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes);
  /// `taint` is that of the branches which decided who came. Nothing if the barrier is sound, or has been accused.
  std::optional<Suspect> released(const exec::Barrier &barrier, Taint taint);

private:
  std::optional<Suspect> findOtherSite(const exec::Barrier &barrier, const ThreadAccess &first) const;
  std::optional<Suspect> findAbsent(const exec::Barrier &barrier, const ThreadAccess &first) const;
  /// The `return` by which a thread left a function that holds the barrier at `op`; null if there is none.
  const frontend::CallChain *returnPast(uint32_t thread, uint32_t op) const;

  const Scene &scene;
  /// For each thread of the cluster, its last.
  std::vector<const frontend::Marker *> returns;
  std::vector<uint32_t> accused;
};

} // namespace tilecheck::analysis
