#include "tilecheck/race/release_graph.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

/// Searches are forgotten after this many steps, which bounds their memory.
constexpr size_t kMaxSearchSteps = 1 << 19;

} // namespace

ReleaseGraph::Node ReleaseGraph::release(uint32_t cluster, const Ordering::Clock &past, Node acquired) {
  const auto firstRun = uint32_t(runs.size());
  for (uint32_t thread = 0; thread < past.size(); ++thread)
    if (thread + 1 == past.size() || past[thread + 1] != past[thread]) runs.push_back({thread + 1, past[thread]});
  nodes.push_back({{acquired, kNothing}, cluster, firstRun, uint32_t(runs.size()) - firstRun});
  return nodes.size() - 1;
}

ReleaseGraph::Node ReleaseGraph::join(Node one, Node other) {
  const Node low = std::min(one, other), high = std::max(one, other);
  if (low == kNothing || low == high || std::ranges::count(nodes[high].parents, low) != 0) return high;
  const auto [known, isNew] = joins.try_emplace(uint64_t{high} << 32 | low, nodes.size());
  if (isNew) nodes.push_back({{low, high}});
  return known->second;
}

bool ReleaseGraph::holds(Node release, const Moment &access) const {
  const auto own = std::span(runs).subspan(nodes[release].firstRun, nodes[release].runCount);
  for (auto run = std::ranges::upper_bound(own, access.thread, {}, &Run::end);
       run != own.end() && access.time < run->time; ++run)
    if (run->end >= access.thread + access.threadCount) return true;
  return false;
}

bool ReleaseGraph::covers(Node from, const Moment &access) {
  if (from < access.firstNode) return false;
  if (searchSteps > kMaxSearchSteps && !searches.contains(from)) {
    searches.clear();
    searchSteps = 0;
  }
  const auto [entry, isNew] = searches.try_emplace(from);
  auto &[frontier, releasesOfCluster] = entry->second;
  if (isNew) frontier.push(from);
  if (const auto known = releasesOfCluster.find(access.cluster); known != releasesOfCluster.end())
    if (std::ranges::any_of(known->second, [&](Node release) { return holds(release, access); })) return true;
  while (!frontier.empty() && frontier.top() >= access.firstNode) {
    const Node node = frontier.top();
    while (!frontier.empty() && frontier.top() == node) frontier.pop();
    ++searchSteps;
    for (const Node parent : nodes[node].parents)
      if (parent != kNothing) frontier.push(parent);
    if (nodes[node].runCount == 0) continue;
    releasesOfCluster[nodes[node].cluster].push_back(node);
    if (nodes[node].cluster == access.cluster && holds(node, access)) return true;
  }
  return false;
}

} // namespace tilecheck::check
