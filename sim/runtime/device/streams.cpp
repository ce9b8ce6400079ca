#include "streams.h"

#include <algorithm>

namespace tilecheck::cuda {

void Capture::invalidate(cudaError_t code) {
  isInvalidated = true;
  throw Failure{code};
}

bool CapturePoint::isJoined() const {
  return std::ranges::all_of(capture->graph->exits(), [&](const Node *node) {
    return std::ranges::count(frontier, node) != 0 || std::ranges::count(capture->nodes, node) == 0;
  });
}

Operation makeEventRecord(std::shared_ptr<Event> event) {
  return {cudaGraphNodeTypeEventRecord,
          [event = std::move(event)] { *event = {event->flags, std::chrono::steady_clock::now()}; }};
}

Stream::Stream(unsigned flags) : flags(flags) {
  static uint64_t lastId = 0;
  id = ++lastId;
  attributes[cudaLaunchAttributeSynchronizationPolicy].syncPolicy = cudaSyncPolicyAuto;
}

void Stream::submit(Operation operation) {
  if (!point.isActive()) return operation.run();
  require(!point.capture->isInvalidated, cudaErrorStreamCaptureInvalidated);
  point.frontier = {point.capture->graph->add(std::move(operation), point.frontier).get()};
  point.capture->nodes.push_back(point.frontier.front());
}

void Stream::record(const std::shared_ptr<Event> &event) {
  if (!point.isActive()) return makeEventRecord(event).run();
  require(!point.capture->isInvalidated, cudaErrorStreamCaptureInvalidated);
  *event = {.flags = event->flags, .point = point};
}

void Stream::waitFor(const Event &event) {
  if (!event.point.isActive()) {
    // What the event follows is already done, but a graph could not repeat it.
    if (point.isActive() && event.time) point.capture->invalidate(cudaErrorStreamCaptureIsolation);
    return;
  }
  if (!point.isActive()) join(event.point.capture);
  if (point.capture != event.point.capture) {
    event.point.capture->isInvalidated = true;
    point.capture->invalidate(cudaErrorStreamCaptureMerge);
  }
  for (Node *node : event.point.frontier)
    if (std::ranges::count(point.frontier, node) == 0) point.frontier.push_back(node);
}

void Stream::join(std::shared_ptr<Capture> capture) {
  capture->blocksLegacy |= flags != cudaStreamNonBlocking;
  point = {std::move(capture)};
}

void Stream::requireNoCapture() const {
  if (point.isActive()) point.capture->invalidate(cudaErrorStreamCaptureUnsupported);
}

cudaStream_t &Streams::nullStream() {
  thread_local cudaStream_t handle = cudaStreamLegacy;
  return handle;
}

cudaStreamCaptureMode &Streams::threadMode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

void Streams::remove(cudaStream_t handle) {
  const Stream &stream = created[handle];
  // No other stream could end it.
  if (stream.point.isActive() && stream.point.capture->origin == stream.id) endCapture(*stream.point.capture);
  created.remove(handle);
}

void Streams::clear() {
  while (!captures.empty()) endCapture(*captures.back());
  created.clear();
}

Stream &Streams::find(cudaStream_t handle) {
  thread_local Stream perThread;
  if (handle == nullptr) handle = nullStream();
  return handle == cudaStreamLegacy ? legacy : handle == cudaStreamPerThread ? perThread : created[handle];
}

Stream &Streams::use(cudaStream_t handle) {
  Stream &stream = find(handle);
  if (Capture *capture = blockerOf(stream)) capture->invalidate(cudaErrorStreamCaptureImplicit);
  return stream;
}

Capture *Streams::blockerOf(const Stream &stream) const {
  const auto found = std::ranges::find(captures, true, &Capture::blocksLegacy);
  return isLegacy(stream) && found != captures.end() ? found->get() : nullptr;
}

void Streams::beginCapture(Stream &stream, Capture capture) {
  static uint64_t lastId = 0;
  capture.id = ++lastId;
  capture.origin = stream.id;
  stream.join(captures.emplace_back(std::make_shared<Capture>(std::move(capture))));
}

void Streams::endCapture(Capture &capture) {
  capture.isActive = false;
  std::erase_if(captures, [](const auto &each) { return !each->isActive; });
}

void Streams::requireNoStrictCapture() const {
  if (threadMode() == cudaStreamCaptureModeRelaxed) return;
  for (const auto &capture : captures) {
    const bool binds = capture->thread == std::this_thread::get_id()
                           ? capture->mode != cudaStreamCaptureModeRelaxed
                           : capture->mode == cudaStreamCaptureModeGlobal && threadMode() == capture->mode;
    if (binds) capture->invalidate(cudaErrorStreamCaptureUnsupported);
  }
}

void Streams::requireNoCapture() const {
  if (!captures.empty()) captures.front()->invalidate(cudaErrorStreamCaptureUnsupported);
}

} // namespace tilecheck::cuda
