// The capture of streams into graphs.
#include "api.h"

#include <utility>

using namespace tilecheck::cuda;

namespace {

void requireMode(cudaStreamCaptureMode mode) { require(unsigned(mode) <= cudaStreamCaptureModeRelaxed); }

cudaStreamCaptureStatus captureStatusOf(const Stream &stream) {
  if (!stream.point.isActive()) return cudaStreamCaptureStatusNone;
  return stream.point.capture->isInvalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

/// Why a capture that ends at this point gives no graph.
cudaError_t flawOf(const CapturePoint &end) {
  const Capture &capture = *end.capture;
  if (capture.mode != cudaStreamCaptureModeRelaxed && capture.thread != std::this_thread::get_id())
    return cudaErrorStreamCaptureWrongThread;
  if (capture.isInvalidated) return cudaErrorStreamCaptureInvalidated;
  return end.isJoined() ? cudaSuccess : cudaErrorStreamCaptureUnjoined;
}

} // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return deviceCall([&](Device &device) {
    requireMode(mode);
    Stream &target = device.streams.find(stream);
    require(!device.streams.isLegacy(target), cudaErrorStreamCaptureUnsupported);
    require(!target.point.isActive(), cudaErrorIllegalState);
    const auto graph = std::make_shared<Graph>();
    device.streams.beginCapture(target, {.handle = device.graphs.add(graph), .graph = graph, .mode = mode});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *result) {
  return deviceCall([&](Device &device) {
    const Stream &target = device.streams.find(stream);
    require(target.point.isActive(), cudaErrorIllegalState);
    Capture &capture = *target.point.capture;
    pointee(result) = nullptr;
    if (capture.origin != target.id) capture.invalidate(cudaErrorStreamCaptureUnmatched);
    device.streams.endCapture(capture);
    const cudaError_t flaw = flawOf(target.point);
    if (flaw != cudaSuccess) device.destroyGraph(capture.handle);
    require(flaw == cudaSuccess, flaw);
    *result = capture.handle;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status, unsigned long long *id,
                                     cudaGraph_t *graph, const cudaGraphNode_t **frontier,
                                     const cudaGraphEdgeData **edges, size_t *count) {
  return deviceCall([&](Device &device) {
    const Stream &target = device.streams.find(stream);
    require(device.streams.blockerOf(target) == nullptr, cudaErrorStreamCaptureImplicit);
    require(edges == nullptr || frontier != nullptr);
    pointee(status) = captureStatusOf(target);
    if (!target.point.isActive()) return;
    const CapturePoint &point = target.point;
    for (Node *node : point.frontier) device.handleOf(*point.capture->graph, node);
    thread_local std::vector<cudaGraphEdgeData> plainEdges;
    plainEdges.resize(point.frontier.size());
    if (id != nullptr) *id = point.capture->id;
    if (graph != nullptr) *graph = point.capture->handle;
    if (frontier != nullptr) *frontier = reinterpret_cast<const cudaGraphNode_t *>(point.frontier.data());
    if (edges != nullptr) *edges = plainEdges.data();
    if (count != nullptr) *count = point.frontier.size();
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  return apiCall([&](Device &) {
    requireMode(pointee(mode));
    std::swap(*mode, Streams::threadMode());
  });
}
