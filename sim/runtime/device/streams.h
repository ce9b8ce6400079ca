#pragma once

#include "graph.h"
#include "status.h"

#include <chrono>
#include <optional>
#include <thread>

namespace tilecheck::cuda {

/// A graph that is being captured from one or more streams.
struct Capture {
  uint64_t id = 0;
  cudaGraph_t handle = nullptr;
  std::shared_ptr<Graph> graph;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  /// The id of the stream that began it.
  uint64_t origin = 0;
  /// Those that came from streams. The program may add others itself.
  std::vector<const Node *> nodes;
  /// True once it holds a stream that the legacy stream would wait for.
  bool blocksLegacy = false;
  bool isActive = true, isInvalidated = false;

  /// Fails the call, and with it the capture.
  [[noreturn]] void invalidate(cudaError_t code);
};

/// A point in a capture: the nodes that later work would depend on.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<Node *> frontier;

  bool isActive() const { return capture && capture->isActive; }
  /// True if it follows every captured node.
  bool isJoined() const;
};

struct Event {
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> time;
  /// Where it was last recorded, if that was in a capture.
  CapturePoint point;
};

Operation makeEventRecord(std::shared_ptr<Event> event);

/// Work is done the moment it is submitted, which is one of the orders that streams and events allow. So a stream holds
/// no queue, and matters only while it is captured. Throws Failure.
struct Stream {
  explicit Stream(unsigned flags = cudaStreamDefault);

  uint64_t id = 0;
  unsigned flags = 0;
  CapturePoint point;
  std::map<cudaLaunchAttributeID, cudaLaunchAttributeValue> attributes;

  /// Runs the operation, or adds it to the capture.
  void submit(Operation operation);
  void record(const std::shared_ptr<Event> &event);
  /// An event that was recorded in a capture draws the stream into it.
  void waitFor(const Event &event);
  void join(std::shared_ptr<Capture> capture);
  /// For calls that wait.
  void requireNoCapture() const;
};

/// A process's streams, and what their captures forbid. Throws Failure.
class Streams {
public:
  /// What the null handle means in the calling thread's current API call.
  static cudaStream_t &nullStream();
  /// As cudaThreadExchangeStreamCaptureMode sets it.
  static cudaStreamCaptureMode &threadMode();

  cudaStream_t add(Stream stream) { return created.add(std::make_shared<Stream>(std::move(stream))); }
  void remove(cudaStream_t handle);
  void clear();

  /// For questions about a stream. Also takes the handles of the default streams.
  Stream &find(cudaStream_t handle);
  /// For work in a stream, which the legacy stream refuses while it would have to wait for a capture.
  Stream &use(cudaStream_t handle);
  bool isLegacy(const Stream &stream) const { return &stream == &legacy; }
  /// The capture that keeps the stream from being used; null if there is none.
  Capture *blockerOf(const Stream &stream) const;

  void beginCapture(Stream &stream, Capture capture);
  void endCapture(Capture &capture);
  /// For calls that a graph would not repeat, such as cudaMalloc.
  void requireNoStrictCapture() const;
  /// For calls that wait for the whole device.
  void requireNoCapture() const;

private:
  Handles<cudaStream_t, Stream> created;
  Stream legacy;
  std::vector<std::shared_ptr<Capture>> captures;
};

} // namespace tilecheck::cuda
