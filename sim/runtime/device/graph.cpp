#include "graph.h"

#include "status.h"

#include <algorithm>
#include <set>

namespace tilecheck::cuda {

const std::shared_ptr<Node> &Graph::add(Operation operation, std::span<Node *const> dependencies) {
  static uint64_t lastId = 0;
  for (const Node *dependency : dependencies)
    require(holds(dependency) && std::ranges::count(dependencies, dependency) == 1);
  return members.emplace_back(
      std::make_shared<Node>(++lastId, 0, std::move(operation), std::vector(dependencies.begin(), dependencies.end())));
}

void Graph::remove(const Node &node) {
  for (const auto &member : members) std::erase(member->dependencies, &node);
  std::erase_if(members, [&](const auto &member) { return member.get() == &node; });
}

bool Graph::holds(const Node *node) const {
  // A new node mostly depends on recent ones.
  return std::any_of(members.rbegin(), members.rend(), [&](const auto &member) { return member.get() == node; });
}

bool Graph::ownsMemory() const {
  return std::ranges::any_of(members, [](const auto &member) {
    return member->operation.type == cudaGraphNodeTypeMemAlloc || member->operation.type == cudaGraphNodeTypeMemFree;
  });
}

std::vector<Node *> Graph::exits() const {
  std::set<const Node *> followed;
  for (const auto &member : members) followed.insert(member->dependencies.begin(), member->dependencies.end());
  std::vector<Node *> result;
  for (const auto &member : members)
    if (!followed.contains(member.get())) result.push_back(member.get());
  return result;
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  std::map<const Node *, Node *> copies;
  for (const auto &member : members) {
    copies[member.get()] = copy->add(member->operation, {}).get();
    copies[member.get()]->origin = member->id;
  }
  for (const auto &member : members)
    for (const Node *dependency : member->dependencies)
      copies[member.get()]->dependencies.push_back(copies[dependency]);
  return copy;
}

Node &Graph::copyOf(const Node &original) const {
  const auto found = std::ranges::find(members, original.id, &Node::origin);
  require(found != members.end());
  return **found;
}

// As CUDA does, this pairs the exits in the order of their creation, and from there dependencies in the order of the
// edges.
Graph::Difference Graph::update(const Graph &other) {
  constexpr cudaGraphExecUpdateResult kTopology = cudaGraphExecUpdateErrorTopologyChanged;
  if (members.size() != other.members.size()) return {kTopology};
  const std::vector<Node *> ourExits = exits(), theirExits = other.exits();
  if (theirExits.size() > ourExits.size()) return {kTopology, theirExits.back()};

  std::vector<std::pair<Node *, Node *>> pairs;
  std::map<const Node *, const Node *> partners;
  const auto pair = [&](Node *ours, Node *theirs) {
    if (partners.contains(ours) || partners.contains(theirs)) return partners[ours] == theirs;
    partners[ours] = theirs;
    partners[theirs] = ours;
    pairs.emplace_back(ours, theirs);
    return true;
  };
  for (size_t index = 0; index < theirExits.size(); ++index) pair(ourExits[index], theirExits[index]);
  for (size_t next = 0; next < members.size(); ++next) {
    if (next == pairs.size()) return {kTopology};
    const auto [ours, theirs] = pairs[next];
    if (ours->dependencies.size() != theirs->dependencies.size()) return {kTopology, theirs};
    if (ours->operation.type != theirs->operation.type) return {cudaGraphExecUpdateErrorNodeTypeChanged, theirs};
    for (size_t edge = 0; edge < ours->dependencies.size(); ++edge)
      if (!pair(ours->dependencies[edge], theirs->dependencies[edge]))
        return {kTopology, theirs, theirs->dependencies[edge]};
  }
  for (const auto &[ours, theirs] : pairs) ours->operation = theirs->operation;
  return {};
}

std::vector<const Node *> Graph::schedule() const {
  std::vector<const Node *> order;
  std::set<const Node *> done;
  while (order.size() < members.size()) {
    const size_t before = order.size();
    for (const auto &member : members) {
      const bool isReady =
          std::ranges::all_of(member->dependencies, [&](const Node *node) { return done.contains(node); });
      if (isReady && done.insert(member.get()).second) order.push_back(member.get());
    }
    require(order.size() > before);
  }
  return order;
}

void Graph::run() const {
  for (const Node *node : schedule())
    if (node->isEnabled) node->operation.run();
}

} // namespace tilecheck::cuda
