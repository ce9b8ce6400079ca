// The nodes of graphs: making each kind, and changing what it does.
#include "api.h"
#include "kernel_call.h"
#include "transfers.h"

#include <algorithm>

using namespace tilecheck::cuda;

namespace {

/// Makes a node's operation from the arguments of an API call.
using Recipe = std::function<Operation(Device &)>;

cudaError_t addNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                    const Recipe &make) {
  return deviceCall([&](Device &device) {
    require(result != nullptr && (after != nullptr || count == 0));
    std::vector<Node *> dependencies(count);
    std::transform(after, after + count, dependencies.begin(),
                   [&](cudaGraphNode_t node) { return &device.node(node); });
    Graph &owner = device.graphs[graph];
    *result = device.handleOf(owner, owner.add(make(device), dependencies).get());
  });
}

void replace(Node &node, Operation operation) {
  require(node.operation.type == operation.type);
  node.operation = std::move(operation);
}

cudaError_t setNode(cudaGraphNode_t node, const Recipe &make) {
  return deviceCall([&](Device &device) { replace(device.node(node), make(device)); });
}

cudaError_t setNode(cudaGraphExec_t graph, cudaGraphNode_t node, const Recipe &make) {
  return deviceCall(
      [&](Device &device) { replace(device.executableGraphs[graph].copyOf(device.node(node)), make(device)); });
}

Recipe kernel(const cudaKernelNodeParams *given) {
  return [=, origin = captureCallStack()](Device &device) {
    const cudaKernelNodeParams &launch = pointee(given);
    const tilecheck::LaunchShape shape{toExtent(launch.gridDim), toExtent(launch.blockDim), launch.sharedMemBytes};
    return makeKernelCall(device, launch.func, {.shape = shape, .origin = origin}, launch.kernelParams, launch.extra);
  };
}

Recipe copy(const cudaMemcpy3DParms *given) {
  return [=](Device &device) { return makeCopy(device, pointee(given)); };
}

Recipe copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return [=](Device &device) { return makeCopy(device, to, from, bytes, kind); };
}

Recipe fill(const cudaMemsetParams *given) {
  return [=](Device &device) {
    const auto &[target, pitch, value, elementBytes, width, height] = pointee(given);
    return makeFill(device, {target, pitch, width, height}, {width, height, 1}, value, elementBytes);
  };
}

Recipe hostCall(const cudaHostNodeParams *given) {
  return [=](Device &) {
    require(pointee(given).fn != nullptr);
    return Operation{cudaGraphNodeTypeHost, [call = *given] { call.fn(call.userData); }};
  };
}

Operation runGraph(const Graph &graph) {
  require(!graph.ownsMemory(), cudaErrorNotSupported);
  return {cudaGraphNodeTypeGraph, [copy = graph.clone()] { copy->run(); }};
}

} // namespace

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const cudaKernelNodeParams *given) {
  return addNode(result, graph, after, count, kernel(given));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const cudaMemcpy3DParms *given) {
  return addNode(result, graph, after, count, copy(given));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                     size_t count, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return addNode(result, graph, after, count, copy(to, from, bytes, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                           size_t count, const void *symbol, const void *from, size_t bytes,
                                           size_t offset, cudaMemcpyKind kind) {
  return addNode(result, graph, after, count,
                 [&](Device &device) { return makeCopyToSymbol(device, symbol, from, bytes, offset, kind); });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                             size_t count, void *to, const void *symbol, size_t bytes, size_t offset,
                                             cudaMemcpyKind kind) {
  return addNode(result, graph, after, count,
                 [&](Device &device) { return makeCopyFromSymbol(device, to, symbol, bytes, offset, kind); });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const cudaMemsetParams *given) {
  return addNode(result, graph, after, count, fill(given));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                 const cudaHostNodeParams *given) {
  return addNode(result, graph, after, count, hostCall(given));
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                       size_t count, cudaGraph_t child) {
  return addNode(result, graph, after, count, [&](Device &device) { return runGraph(device.graphs[child]); });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                  size_t count) {
  return addNode(result, graph, after, count, [](Device &) { return Operation(); });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                        size_t count, cudaEvent_t event) {
  return addNode(result, graph, after, count,
                 [&](Device &device) { return makeEventRecord(device.events.share(event)); });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *result, cudaGraph_t graph, const cudaGraphNode_t *after,
                                      size_t count, cudaEvent_t event) {
  return addNode(result, graph, after, count, [&](Device &device) {
    device.events.share(event);
    return Operation{cudaGraphNodeTypeWaitEvent};
  });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams *result) {
  return deviceCall([&](Device &device) {
    KernelCall &call = pointee(device.node(node).operation.call.get());
    const tilecheck::LaunchShape &shape = call.request.shape;
    pointee(result) = {const_cast<void *>(call.function->handle), toCuda(shape.grid),           toCuda(shape.block),
                       unsigned(shape.dynamicSharedBytes),        call.argumentPointers.data(), nullptr};
  });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams *given) {
  return setNode(node, kernel(given));
}
cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms *given) {
  return setNode(node, copy(given));
}
cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams *given) {
  return setNode(node, fill(given));
}
cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams *given) {
  return setNode(node, hostCall(given));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from, size_t bytes,
                                           cudaMemcpyKind kind) {
  return setNode(node, copy(to, from, bytes, kind));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaKernelNodeParams *given) {
  return setNode(graph, node, kernel(given));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms *given) {
  return setNode(graph, node, copy(given));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t graph, cudaGraphNode_t node, void *to, const void *from,
                                               size_t bytes, cudaMemcpyKind kind) {
  return setNode(graph, node, copy(to, from, bytes, kind));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemsetParams *given) {
  return setNode(graph, node, fill(given));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                           const cudaHostNodeParams *given) {
  return setNode(graph, node, hostCall(given));
}
