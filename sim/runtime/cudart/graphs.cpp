// The structure of graphs, and their launch.
#include "api.h"

#include <algorithm>

using namespace tilecheck::cuda;

namespace {

/// The API's way to return a list: its length if `result` is null, else as many as `count` has room for.
void listNodes(Device &device, Graph &graph, const std::vector<Node *> &nodes, cudaGraphNode_t *result, size_t *count,
               cudaGraphEdgeData *edges = nullptr) {
  require(edges == nullptr || result != nullptr);
  const size_t room = result == nullptr ? 0 : pointee(count);
  for (size_t index = 0; index < room; ++index)
    result[index] = index < nodes.size() ? device.handleOf(graph, nodes[index]) : nullptr;
  pointee(count) = result == nullptr ? nodes.size() : std::min(room, nodes.size());
  if (edges != nullptr) std::fill_n(edges, *count, cudaGraphEdgeData{});
}

template <class Keep> std::vector<Node *> nodesWhere(const Graph &graph, Keep keep) {
  std::vector<Node *> nodes;
  for (const auto &node : graph.nodes())
    if (keep(*node)) nodes.push_back(node.get());
  return nodes;
}

template <class Edit>
cudaError_t editEdges(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count,
                      Edit edit) {
  return deviceCall([&](Device &device) {
    const Graph &owner = device.graphs[graph];
    require(count == 0 || (from != nullptr && to != nullptr));
    for (size_t index = 0; index < count; ++index) {
      Node &first = device.node(from[index]), &second = device.node(to[index]);
      require(owner.holds(&first) && owner.holds(&second));
      edit(first, second);
    }
  });
}

bool &switchOf(const Device &device, cudaGraphExec_t graph, cudaGraphNode_t original) {
  Node &node = device.executableGraphs[graph].copyOf(device.node(original));
  const cudaGraphNodeType type = node.operation.type;
  require(type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy || type == cudaGraphNodeTypeMemset);
  return node.isEnabled;
}

} // namespace

cudaError_t cudaGraphCreate(cudaGraph_t *result, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(result != nullptr && flags == 0);
    *result = device.graphs.add(std::make_shared<Graph>());
  });
}

cudaError_t cudaGraphClone(cudaGraph_t *result, cudaGraph_t original) {
  return deviceCall([&](Device &device) {
    require(!device.graphs[original].ownsMemory(), cudaErrorNotSupported);
    pointee(result) = device.graphs.add(device.graphs[original].clone());
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return deviceCall([&](Device &device) { device.destroyGraph(graph); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t handle) {
  return deviceCall([&](Device &device) {
    const Node &node = device.node(handle);
    device.nodeOwners.extract(&node).mapped()->remove(node);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                     const cudaGraphEdgeData *, size_t count) {
  return editEdges(graph, from, to, count, [](Node &first, Node &second) {
    require(&first != &second && std::ranges::count(second.dependencies, &first) == 0);
    second.dependencies.push_back(&first);
  });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                        const cudaGraphEdgeData *, size_t count) {
  return editEdges(graph, from, to, count,
                   [](Node &first, Node &second) { require(std::erase(second.dependencies, &first) == 1); });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
                              size_t *count) {
  return deviceCall([&](Device &device) {
    require((from == nullptr) == (to == nullptr));
    Graph &owner = device.graphs[graph];
    std::vector<Node *> firsts, seconds;
    for (const auto &node : owner.nodes()) {
      firsts.insert(firsts.end(), node->dependencies.begin(), node->dependencies.end());
      seconds.resize(firsts.size(), node.get());
    }
    size_t room = pointee(count);
    listNodes(device, owner, firsts, from, &room);
    listNodes(device, owner, seconds, to, count, edges);
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *result, size_t *count) {
  return deviceCall([&](Device &device) {
    Graph &owner = device.graphs[graph];
    listNodes(device, owner, nodesWhere(owner, [](const Node &) { return true; }), result, count);
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *result, size_t *count) {
  return deviceCall([&](Device &device) {
    Graph &owner = device.graphs[graph];
    listNodes(device, owner, nodesWhere(owner, [](const Node &node) { return node.dependencies.empty(); }), result,
              count);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t handle, cudaGraphNode_t *result, cudaGraphEdgeData *edges,
                                         size_t *count) {
  return deviceCall([&](Device &device) {
    const Node &node = device.node(handle);
    listNodes(device, *device.nodeOwners[&node], node.dependencies, result, count, edges);
  });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t handle, cudaGraphNode_t *result, cudaGraphEdgeData *edges,
                                           size_t *count) {
  return deviceCall([&](Device &device) {
    const Node &node = device.node(handle);
    Graph &owner = *device.nodeOwners[&node];
    const auto follows = [&](const Node &other) { return std::ranges::count(other.dependencies, &node) != 0; };
    listNodes(device, owner, nodesWhere(owner, follows), result, count, edges);
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *result, cudaGraphNode_t original, cudaGraph_t clone) {
  return deviceCall([&](Device &device) {
    Graph &owner = device.graphs[clone];
    pointee(result) = device.handleOf(owner, &owner.copyOf(device.node(original)));
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType *type) {
  return deviceCall([&](Device &device) { pointee(type) = device.node(node).operation.type; });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *result, cudaGraph_t graph, unsigned long long flags) {
  return deviceCall([&](Device &device) {
    constexpr unsigned long long kExclusive =
        cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagDeviceLaunch;
    require((flags & ~(kExclusive | cudaGraphInstantiateFlagUseNodePriority)) == 0 &&
            (flags & kExclusive) != kExclusive);
    const Graph &original = device.graphs[graph];
    original.schedule();
    pointee(result) = device.executableGraphs.add(original.clone());
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *result, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(result, graph, flags);
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node, unsigned isEnabled) {
  return deviceCall([&](Device &device) { switchOf(device, graph, node) = isEnabled != 0; });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node, unsigned *isEnabled) {
  return deviceCall([&](Device &device) { pointee(isEnabled) = switchOf(device, graph, node); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t target, cudaGraph_t source, cudaGraphExecUpdateResultInfo *info) {
  return deviceCall([&](Device &device) {
    pointee(info) = {cudaGraphExecUpdateError};
    Graph &model = device.graphs[source];
    const auto [result, node, dependency] = device.executableGraphs[target].update(model);
    *info = {result, device.handleOf(model, node), device.handleOf(model, dependency)};
    require(result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream) {
  return deviceCall([&](Device &device) {
    device.streams.use(stream);
    device.executableGraphs.share(graph);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return deviceCall([&](Device &device) {
    device.streams.use(stream).requireNoCapture();
    device.executableGraphs[graph].run();
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return deviceCall([&](Device &device) { device.executableGraphs.remove(graph); });
}
