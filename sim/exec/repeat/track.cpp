#include "repeat/track.h"

namespace tilecheck::exec {

void Track::endRun() {
  if (open.empty()) return;
  const auto [run, isNew] = runs.insert(open);
  if (isNew) keptSteps += open.size();
  order.emplace_back(*run);
  open.clear();
}

bool Track::play(Cluster &cluster) const {
  Warp *const warps = cluster.allWarps().data();
  cluster.differs = false;
  for (const std::span<const Step> run : order) {
    for (const Step &step : run) {
      Warp &warp = warps[step.warp];
      warp.step = &step;
      warp.followers = step.followers;
      step.run(*step.op, warp, step.lanes);
      if (warp.followers == 0) continue;
      for (Warp &follower : std::span(&warp + 1, warp.takeFollowers())) {
        follower.step = &step;
        step.run(*step.op, follower, step.lanes);
      }
    }
    if (cluster.differs) return false;
  }
  return true;
}

} // namespace tilecheck::exec
