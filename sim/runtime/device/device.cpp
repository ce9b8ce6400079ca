#include "device.h"

#include "device_code.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"

#include <driver_types.h>

namespace tilecheck::cuda {
namespace {

/// Recursive, since a host function in a stream may ask for an error's name or the like.
std::recursive_mutex apiMutex;

thread_local unsigned nestedCalls = 0;

cudaError_t statusOf(const ApiBody &body, Device &device) {
  try {
    body(device);
    return cudaSuccess;
  } catch (const Failure &failure) {
    return failure.code;
  } catch (const std::exception &failure) {
    device.reporter.publish({.errors = {failure.what()}});
    return cudaErrorNotSupported;
  }
}

} // namespace

Device &Device::instance() {
  static auto *device = new Device;
  return *device;
}

unsigned Device::capability() {
  if (chosenCapability != 0) return chosenCapability;
  if (!settings().arch.empty()) return chosenCapability = findArch(settings().arch).capability;
  // What an interpreter has loaded so far is its libraries' code, and says nothing about the user's.
  return chosenCapability = host().isAttached ? defaultArch().capability : registry.preferredCapability();
}

std::shared_ptr<LoadedCode> Device::load(const void *image, const std::string &name) {
  DeviceCode code = readDeviceCode(image, name, capability());
  if (!code.notice.empty()) reporter.publish({.notices = {code.notice}});
  return std::make_shared<LoadedCode>(std::move(code.ptx), name.ends_with(".ptx") ? name : name + ".ptx", memory,
                                      arch());
}

exec::Program &Device::programOf(Module &module) {
  if (!module.code) {
    require(module.fatBinary != nullptr, cudaErrorCudartUnloading);
    module.code = load(module.fatBinary, binaryAt(module.fatBinary).filename());
  }
  return module.code->program;
}

exec::Region Device::regionOf(const Symbol &variable) {
  if (const std::optional<exec::Region> region = programOf(*variable.module).variable(variable.name)) return *region;
  throw Error("the program's PTX does not define the variable '{}'", demangle(variable.name));
}

cudaGraphNode_t Device::handleOf(Graph &graph, Node *node) {
  if (node != nullptr) nodeOwners[node] = &graph;
  return reinterpret_cast<cudaGraphNode_t>(node);
}

Node &Device::node(cudaGraphNode_t handle) const {
  auto *node = reinterpret_cast<Node *>(handle);
  require(nodeOwners.contains(node));
  return *node;
}

void Device::destroyGraph(cudaGraph_t handle) {
  for (const auto &node : graphs[handle].nodes()) nodeOwners.erase(node.get());
  graphs.remove(handle);
}

void Device::reset() {
  executableGraphs.clear();
  graphs.clear();
  nodeOwners.clear();
  streams.clear();
  events.clear();
  allocations.reset();
  registry.reset();
  limits.clear();
  memory.resetHeap();
  flags = 0;
  cacheConfig = cudaFuncCachePreferNone;
  stickyError = lastError() = cudaSuccess;
}

cudaError_t apiCall(const ApiBody &body) noexcept {
  if (!runtime::Journal::isWanted() && !host().isAttached)
    giveUp("the simulated CUDA libraries work only under 'tilecheck run -- PROGRAM'");
  std::unique_lock lock(apiMutex);
  Device &device = Device::instance();
  device.settings();
  ++nestedCalls;
  const cudaError_t status = statusOf(body, device);
  const bool hasNews = --nestedCalls == 0 && device.reporter.takeNews();
  lock.unlock();
  if (const auto notify = host().notify.load(); hasNews && notify != nullptr) notify();
  if (status != cudaSuccess) lastError() = status;
  return status;
}

cudaError_t deviceCall(const ApiBody &body) noexcept {
  return apiCall([&](Device &device) {
    require(device.stickyError == cudaSuccess, device.stickyError);
    if (currentContext() == nullptr) currentContext() = &device;
    device.isPrimaryContextActive |= currentContext() == &device;
    body(device);
  });
}

void quietCall(const ApiBody &body) noexcept {
  const std::lock_guard lock(apiMutex);
  statusOf(body, Device::instance());
}

ContextHandle &currentContext() {
  thread_local ContextHandle context = nullptr;
  return context;
}

cudaError_t &lastError() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

} // namespace tilecheck::cuda
