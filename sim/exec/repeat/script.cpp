#include "repeat/script.h"

namespace tilecheck::exec {

void Track::endTurn() {
  if (open.empty()) return;
  const auto [run, isNew] = runs.insert(open);
  if (isNew) keptSteps += open.size();
  turns.push_back({run->data(), uint32_t(run->size()), openWarp});
  open.clear();
}

bool Track::play(Cluster &cluster) const {
  cluster.differs = false;
  for (const Turn &turn : turns) {
    Warp &warp = cluster.allWarps()[turn.warp];
    for (const Step &step : std::span(turn.steps, turn.count)) {
      warp.step = &step;
      step.run(*step.op, warp, step.lanes);
    }
    if (cluster.differs) return false;
  }
  return true;
}

} // namespace tilecheck::exec
