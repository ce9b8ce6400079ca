#include "repeat/interleaver.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

/// The registers of warps that take turns should stay in the first-level cache.
constexpr uint32_t kTeamBytes = 48 << 10;

/// Makes `next` a follower of the step, if it can be one.
bool join(Step &step, const Step &next) {
  if (next.warp != step.warp + step.followers + 1 || next.run != step.run || next.lanes != step.lanes ||
      next.offsets != step.offsets)
    return false;
  if (step.followers == 0) step.stride = next.value - step.value;
  if (next.value != step.valueFor(next.warp)) return false;
  ++step.followers;
  return true;
}

} // namespace

Interleaver::Interleaver(const Cluster &cluster, Track &track, Tape &tape)
    : track(track),
      tape(tape),
      teamSize(std::bit_floor(std::clamp(kTeamBytes / (cluster.kernel.registerSlots * kSlotBytes), 2U, kMaxTeam))),
      entries(cluster.allWarps().size()) {}

void Interleaver::flush() {
  while (first < end) {
    const uint32_t next = std::min(end, (first / teamSize + 1) * teamSize);
    merge(std::span(entries).subspan(first, next - first));
    first = next;
  }
  first = UINT32_MAX;
  end = count = 0;
}

/// The lowest op goes first, which brings warps together again as it does lanes.
void Interleaver::merge(std::span<std::vector<Entry>> team) {
  std::array<std::span<const Entry>, kMaxTeam> queues;
  const Op *lowest = nullptr;
  const auto consider = [&](std::span<const Entry> queue) {
    if (!queue.empty() && (lowest == nullptr || queue.front().step.op < lowest)) lowest = queue.front().step.op;
  };
  for (size_t at = 0; at < team.size(); ++at) consider(queues[at] = team[at]);
  while (const Op *const op = std::exchange(lowest, nullptr)) {
    Step step;
    for (std::span<const Entry> &queue : std::span(queues).first(team.size())) {
      if (!queue.empty() && queue.front().step.op == op) {
        const Entry &entry = queue.front();
        if (entry.access.request != nullptr) tape.append(entry.access);
        if (!join(step, entry.step)) {
          if (step.op != nullptr) track.add(step);
          step = entry.step;
        }
        queue = queue.subspan(1);
      }
      consider(queue);
    }
    track.add(step);
  }
  for (std::vector<Entry> &done : team) done.clear();
}

} // namespace tilecheck::exec
