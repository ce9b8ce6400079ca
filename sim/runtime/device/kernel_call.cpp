#include "kernel_call.h"

#include "resources.h"

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace tilecheck::cuda {
namespace {

constexpr uint64_t kPortableClusterBlocks = 8, kMaxClusterBlocks = 16;

void report(Device &device, const KernelCall &call, Finding finding) {
  finding.kernel = call.request.kernel->name;
  finding.place = runtime::placeOf(*call.request.kernel);
  device.reporter.publish({.findings = {std::move(finding)}}, call.origin);
}

/// Reports a launch that the device refuses.
[[noreturn]] void refuse(Device &device, const KernelCall &call, Finding finding, cudaError_t code) {
  report(device, call, std::move(finding));
  throw Failure{code};
}

Finding limitFinding(const LaunchShape &shape, std::string message, std::string help) {
  return {.rule = &rules::LaunchLimit,
          .message = std::move(message),
          .help = std::move(help),
          .witness = Witness{.grid = shape.grid, .block = shape.block}};
}

void checkClusters(Device &device, const KernelCall &call) {
  const LaunchShape &shape = call.request.shape;
  const Dim3 grid = shape.grid, cluster = shape.cluster;
  const uint64_t limit = largestCluster(device, *call.function);
  if (cluster.volume() > limit)
    refuse(device, call,
           limitFinding(shape, fmt::format("a cluster of {} blocks is over the limit of {}", cluster.volume(), limit),
                        "use smaller clusters"),
           cudaErrorInvalidClusterSize);
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    refuse(device, call,
           limitFinding(shape,
                        fmt::format("a grid of {} does not divide into clusters of {}", describeExtent(grid),
                                    describeExtent(cluster)),
                        "round the grid up to whole clusters"),
           cudaErrorInvalidClusterSize);
}

void checkResidency(Device &device, const KernelCall &call) {
  const LaunchShape &shape = call.request.shape;
  const Arch &arch = device.arch();
  const uint64_t limit =
      arch.smCount * residentBlocks(device, *call.function, shape.block.volume(), shape.dynamicSharedBytes);
  if (shape.grid.volume() > limit)
    refuse(device, call,
           limitFinding(shape,
                        fmt::format("a cooperative grid of {} blocks is over the {} that {} SMs can hold at once",
                                    shape.grid.volume(), limit, arch.smCount),
                        "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor"),
           cudaErrorCooperativeLaunchTooLarge);
}

void countRegisters(Device &device, KernelCall &call) {
  runtime::LaunchRequest &request = call.request;
  request.resources = resourcesForLaunch(device, *call.function, request.shape.block.volume());
  std::optional<Finding> finding =
      request.resources ? checkRegisters(request.shape, request.resources->registers) : std::nullopt;
  if (!finding) return;
  if (areOptionsKnown(*call.function)) refuse(device, call, std::move(*finding), cudaErrorLaunchOutOfResources);
  finding->severity = Severity::Warning;
  finding->message += ", unless the program compiles it with a limit on registers";
  request.resources.reset();
  report(device, call, std::move(*finding));
}

void checkShape(Device &device, KernelCall &call) {
  const runtime::LaunchRequest &request = call.request;
  if (request.shape.grid.volume() == 0 || request.shape.block.volume() == 0) {
    device.reporter.publish(
        {.notices = {fmt::format("a launch of '{}' had an extent of zero, which CUDA refuses", request.kernel->name)}});
    throw Failure{cudaErrorInvalidValue};
  }
  if (std::optional<Finding> finding = runtime::checkLimits(request))
    refuse(device, call, std::move(*finding), cudaErrorInvalidValue);
  if (const std::optional<Dim3> required = request.kernel->requiredBlock; required && *required != request.shape.block)
    refuse(device, call,
           limitFinding(request.shape,
                        fmt::format("a block of {} is not the {} that the kernel requires",
                                    describeExtent(request.shape.block), describeExtent(*required)),
                        "launch it with the block that it was compiled for"),
           cudaErrorInvalidValue);
  countRegisters(device, call);
  checkClusters(device, call);
  if (request.isCooperative) checkResidency(device, call);
}

/// The arguments as one block, laid out as the kernel takes them.
std::span<const std::byte> packedArguments(void **extra) {
  const std::byte *data = nullptr;
  size_t bytes = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    require(key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT || key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
      data = static_cast<const std::byte *>(extra[1]);
    else
      bytes = pointee(static_cast<const size_t *>(extra[1]));
  }
  return {data, data == nullptr ? 0 : bytes};
}

void copyArguments(KernelCall &call, void **arguments, void **extra) {
  const exec::Kernel &kernel = *call.request.kernel;
  require(kernel.parameters.empty() || (arguments == nullptr) != (extra == nullptr));
  const std::span<const std::byte> packed = extra != nullptr ? packedArguments(extra) : std::span<const std::byte>();
  call.request.arguments.resize(kernel.parameterBytes);
  for (const exec::Parameter &parameter : kernel.parameters) {
    require(extra == nullptr || parameter.offset + parameter.bytes <= packed.size());
    call.argumentPointers.push_back(call.request.arguments.data() + parameter.offset);
    std::memcpy(call.argumentPointers.back(), extra != nullptr ? &packed[parameter.offset] : *arguments++,
                parameter.bytes);
  }
}

cudaError_t errorAfter(exec::Stop::Cause cause) {
  switch (cause) {
  case exec::Stop::Cause::Assertion: return cudaErrorAssert;
  case exec::Stop::Cause::InvalidAddress: return cudaErrorIllegalAddress;
  case exec::Stop::Cause::MisalignedSharedAddress:
  case exec::Stop::Cause::MisalignedAddress: return cudaErrorMisalignedAddress;
  case exec::Stop::Cause::Deadlock:
  case exec::Stop::Cause::Budget: return cudaErrorLaunchTimeout;
  default: return cudaErrorLaunchFailure;
  }
}

void run(Device &device, const KernelCall &call) {
  // A graph goes on after one of its kernels has stopped.
  if (device.stickyError != cudaSuccess) return;
  if (!device.reporter.admits(call.function->name, call.function->simulatedLaunches)) return;
  auto [outcome, report, trace] = runtime::simulate(call.request, device.memory, device.settings());
  std::fwrite(outcome.output.data(), 1, outcome.output.size(), stdout);
  // An interpreter has buffers of its own, and does not flush C's.
  if (host().isAttached) std::fflush(stdout);
  device.reporter.publish(std::move(report), call.origin);
  if (!outcome.stop) return;
  // An interpreter goes on to its next test or cell, and PyTorch aborts if it cannot free a tensor. So there the launch
  // itself fails, and nothing after it.
  require(!host().isAttached, errorAfter(outcome.stop->cause));
  device.stickyError = errorAfter(outcome.stop->cause);
}

} // namespace

Operation makeKernelCall(Device &device, const void *handle, LaunchConfig config, void **arguments, void **extra) {
  Function &function = device.registry.function(handle);
  if (!isSelected(device, function))
    return {cudaGraphNodeTypeKernel, [&] { device.reporter.admits(function.name, function.simulatedLaunches); }};

  const exec::Kernel &kernel = device.kernelOf(function);
  const std::optional<Dim3> cluster = chooseCluster(device, function, config.cluster);
  require(cluster || !kernel.needsCluster, cudaErrorInvalidClusterSize);
  config.shape.cluster = cluster.value_or(Dim3());
  const runtime::LaunchRequest request{.program = &function.module->code->program,
                                       .kernel = &kernel,
                                       .ptx = function.module->code->ptx,
                                       .shape = config.shape,
                                       .optInDynamicBytes = function.attributes.optInDynamicBytes,
                                       .isCooperative = config.isCooperative};
  auto call = std::make_shared<KernelCall>(&function, request, std::move(config.origin), function.module->code);
  checkShape(device, *call);
  copyArguments(*call, arguments, extra);
  return {cudaGraphNodeTypeKernel, [&device, call] { run(device, *call); }, call};
}

void submitKernelCall(Device &device, const void *handle, const cudaLaunchConfig_t &given, CallStack origin,
                      void **arguments, void **extra) {
  LaunchConfig config{.shape = {toExtent(given.gridDim), toExtent(given.blockDim), given.dynamicSmemBytes},
                      .cluster = clusterOf(given),
                      .origin = std::move(origin)};
  std::vector<std::shared_ptr<Event>> events;
  // The other attributes only bear on scheduling and caches.
  for (const auto &[id, padding, value] : std::span(given.attrs, given.numAttrs)) {
    if (id == cudaLaunchAttributeCooperative) config.isCooperative = value.cooperative != 0;
    if (id == cudaLaunchAttributeProgrammaticEvent)
      events.push_back(device.events.share(value.programmaticEvent.event));
    if (id == cudaLaunchAttributeLaunchCompletionEvent)
      events.push_back(device.events.share(value.launchCompletionEvent.event));
  }
  Stream &target = device.streams.use(given.stream);
  target.submit(makeKernelCall(device, handle, std::move(config), arguments, extra));
  for (const auto &event : events) target.record(event);
}

void checkOptIn(Device &device, Function &function, uint64_t dynamicBytes, const CallStack &origin) {
  const uint64_t total = limitsOf(device, function).staticSharedBytes + dynamicBytes;
  const Arch &arch = device.arch();
  if (total <= arch.optInSharedBytes) return;
  require(isSelected(device, function));
  // Only a warning: libraries try a large size first and fall back.
  refuse(device, {&function, {.kernel = &device.kernelOf(function)}, origin},
         {.rule = &rules::LaunchLimit,
          .severity = Severity::Warning,
          .message = fmt::format("opting in to {} bytes of shared memory fails, as {}'s limit is {}", total,
                                 arch.name(), arch.optInSharedBytes),
          .help = "use a smaller tile"},
         cudaErrorInvalidValue);
}

bool isSelected(Device &device, const Function &function) {
  return runtime::isSelected(function.name, device.settings());
}

KernelLimits limitsOf(Device &device, const Function &function) {
  if (!isSelected(device, function)) return {.optInDynamicBytes = function.attributes.optInDynamicBytes};
  const exec::Kernel &kernel = device.kernelOf(function);
  return {kernel.staticSharedBytes, kernel.maxThreads, function.attributes.optInDynamicBytes};
}

std::optional<Dim3> clusterOf(const cudaLaunchConfig_t &config) {
  Dim3 cluster = kNoCluster;
  for (const auto &[id, padding, value] : std::span(config.attrs, config.numAttrs))
    if (id == cudaLaunchAttributeClusterDimension)
      cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  return cluster == kNoCluster ? std::nullopt : std::optional(cluster);
}

std::optional<Dim3> requiredClusterOf(Device &device, const Function &function) {
  if (function.attributes.requiredCluster != kNoCluster) return function.attributes.requiredCluster;
  return isSelected(device, function) ? device.kernelOf(function).requiredCluster : std::nullopt;
}

std::optional<Dim3> chooseCluster(Device &device, const Function &function, std::optional<Dim3> given) {
  const std::optional<Dim3> required = requiredClusterOf(device, function), chosen = required ? required : given;
  require(!given || given == Dim3() || given == chosen, cudaErrorInvalidClusterSize);
  require(!chosen || chosen->volume() != 0, cudaErrorInvalidClusterSize);
  return chosen;
}

uint64_t largestCluster(Device &device, const Function &function) {
  if (!hasClusters(device.arch())) return 1;
  const uint64_t limit = function.attributes.allowsLargeClusters ? kMaxClusterBlocks : kPortableClusterBlocks;
  if (!isSelected(device, function)) return limit;
  return std::min<uint64_t>(limit, device.kernelOf(function).maxClusterBlocks.value_or(limit));
}

uint64_t residentBlocks(Device &device, const Function &function, uint64_t threads, uint64_t dynamicBytes) {
  const KernelLimits kernel = limitsOf(device, function);
  if (threads == 0 || threads > kernel.maxThreads || dynamicBytes > device.arch().optInSharedBytes) return 0;
  const uint64_t bytes = kernel.staticSharedBytes + dynamicBytes;
  if (kernel.optInDynamicBytes ? dynamicBytes > *kernel.optInDynamicBytes : bytes > kDefaultSharedBytes) return 0;
  const std::optional<ThreadResources> resources = resourcesOf(device, function);
  return occupancyOf(device.arch(), threads, bytes, resources ? std::optional(resources->registers) : std::nullopt)
      .blocks();
}

} // namespace tilecheck::cuda
