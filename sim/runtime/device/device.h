#pragma once

#include "allocations.h"
#include "registry.h"
#include "reporter.h"
#include "streams.h"

namespace tilecheck::cuda {

/// The one simulated device of a process. All access goes through apiCall(), which holds a lock.
class Device {
public:
  /// Made on first use and never destroyed, as programs call the API from their static destructors.
  static Device &instance();

  const runtime::Settings &settings() { return reporter.settings(); }

  unsigned capability();
  const Arch &arch() { return nearestArch(capability()); }
  /// These four throw Error. `name` is for messages.
  std::shared_ptr<LoadedCode> load(const void *image, const std::string &name);
  exec::Program &programOf(Module &module);
  const exec::Kernel &kernelOf(const Function &function) { return programOf(*function.module).kernel(function.name); }
  exec::Region regionOf(const Symbol &variable);

  cudaGraphNode_t handleOf(Graph &graph, Node *node);
  /// Fails for a stale handle.
  Node &node(cudaGraphNode_t handle) const;
  void destroyGraph(cudaGraph_t handle);
  void reset();

  exec::GlobalMemory memory;
  Allocations allocations{memory};
  Registry registry;
  Reporter reporter;
  Streams streams;
  Handles<cudaEvent_t, Event> events;
  Handles<cudaGraph_t, Graph, cudaErrorInvalidValue> graphs;
  Handles<cudaGraphExec_t, Graph, cudaErrorInvalidValue> executableGraphs;
  /// The graph that each node handle belongs to.
  std::map<const Node *, Graph *> nodeOwners;

  /// Set when a kernel stops. As on a GPU, all work fails with it from then on.
  cudaError_t stickyError = cudaSuccess;
  bool isPrimaryContextActive = false;
  unsigned flags = 0;
  cudaFuncCache cacheConfig = cudaFuncCachePreferNone;
  std::map<cudaLimit, size_t> limits;

private:
  Device() = default;

  unsigned chosenCapability = 0;
};

using ApiBody = std::function<void(Device &)>;

/// Runs the body of an API function under the device's lock. A Failure gives its code; an Error goes into the report
/// and gives cudaErrorNotSupported. Either becomes the thread's last error.
cudaError_t apiCall(const ApiBody &body) noexcept;
/// The same for a function that needs a working device: it fails after a kernel has stopped.
cudaError_t deviceCall(const ApiBody &body) noexcept;
/// The same for calls that are no use of CUDA, such as those of a binary that is being loaded. They leave no trace.
void quietCall(const ApiBody &body) noexcept;

cudaError_t &lastError();

/// Every context is a name for the one device. The primary one is the device's address.
using ContextHandle = void *;
/// The calling thread's. If it has none, work on the device makes the primary one current.
ContextHandle &currentContext();

} // namespace tilecheck::cuda
