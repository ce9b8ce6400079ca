#include "grid_ordering.h"

#include <algorithm>

namespace tilecheck::check {

void GridOrdering::start(const exec::Cluster &started) {
  current = history.clusters.size();
  history.clusters.push_back({started.rank(), started.allBlocks().front().index, ordering.origin()});
  fenced.clear();
  seen.clear();
  acquired.clear();
  heard.clear();
}

void GridOrdering::add(Timelines &timelines, const exec::Warp &warp, Node node) {
  if (node == ReleaseGraph::kNothing) return;
  timelines.resize(warp.cluster->allWarps().size());
  auto &[steps, parts] = timelines[warp.index];
  if (!parts.insert(node).second) return;
  if (!steps.empty()) node = history.releases.join(steps.back().node, node);
  if (!steps.empty() && steps.back().time == ordering.now()) steps.pop_back();
  steps.push_back({ordering.now(), node});
}

GridOrdering::Node GridOrdering::gather(const Timelines &timelines, const exec::Warp &warp) {
  Node all = ReleaseGraph::kNothing;
  if (timelines.empty()) return all;
  scratch.assign(timelines.size() * kWarpSize, 0);
  ordering.addKnown(scratch, warp, kAllLanes);
  scratch[warp.thread(0)] = Ordering::kEndOfTime;
  for (size_t index = 0; index < timelines.size(); ++index) {
    const std::vector<Step> &steps = timelines[index].steps;
    if (steps.empty()) continue;
    const uint32_t known = std::ranges::max(std::span(scratch).subspan(index * kWarpSize, kWarpSize));
    const auto unknown = std::ranges::lower_bound(steps, known, {}, &Step::time);
    if (unknown != steps.begin()) all = history.releases.join(all, std::prev(unknown)->node);
  }
  return all;
}

GridOrdering::Node GridOrdering::release(const exec::Warp &warp, LaneMask lanes, Node known) {
  scratch.clear();
  ordering.addPast(scratch, warp, lanes);
  return history.releases.release(current, scratch, known);
}

void GridOrdering::fence(const exec::Warp &warp, LaneMask lanes, exec::WordOrder order) {
  if (order.acquires) add(acquired, warp, seenBy(warp));
  if (order.releases) add(fenced, warp, release(warp, lanes, acquiredBy(warp)));
}

void GridOrdering::accessWord(const exec::Warp &warp, unsigned lane, uint64_t word, exec::WordOrder order) {
  if (const auto found = history.words.find(word); order.reads && found != history.words.end()) {
    add(seen, warp, found->second);
    if (order.acquires) add(acquired, warp, found->second);
  }
  if (!order.writes) return;
  const Node node = order.releases ? release(warp, 1U << lane, acquiredBy(warp)) : gather(fenced, warp);
  if (node != ReleaseGraph::kNothing) history.words[word] = history.releases.join(history.words[word], node);
}

void GridOrdering::tell(const exec::WarpAccess &write, uint64_t origin) {
  const Node node = release(*write.warp, write.warp->live, heardBy(*write.warp));
  forEachLane(write.lanes, [&](unsigned lane) {
    Node &word = history.relaxedWords[origin + write.offsets[lane]];
    word = history.releases.join(word, node);
  });
}

void GridOrdering::listen(const exec::WarpAccess &read, uint64_t origin) {
  forEachLane(read.lanes, [&](unsigned lane) {
    if (const auto found = history.relaxedWords.find(origin + read.offsets[lane]); found != history.relaxedWords.end())
      add(heard, *read.warp, found->second);
  });
}

} // namespace tilecheck::check
