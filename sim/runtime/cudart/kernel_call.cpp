#include "kernel_call.h"

#include "tilecheck/core/alignment.h"
#include "tilecheck/core/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace tilecheck::cudart {
namespace {

constexpr uint64_t kPortableClusterBlocks = 8, kMaxClusterBlocks = 16;

void noteLeftOut(Device &device, const Function &function, std::string_view option) {
  device.publish({.notices = {fmt::format("{} left out a launch of '{}', so outputs are incomplete", option,
                                          sourceName(function.name))}});
}

/// Reports a launch that the device refuses, at the launch's own line if that is known.
[[noreturn]] void refuse(Device &device, const KernelCall &call, Finding finding, cudaError_t code) {
  finding.kernel = call.request.kernel->name;
  finding.place = runtime::placeOf(*call.request.kernel);
  if (const std::optional<Place> site = device.locator.locate(call.origin, device.settings())) {
    finding.related.push_back({finding.place, fmt::format("the kernel is '{}'", finding.kernel)});
    finding.place = *site;
  }
  device.publish({.findings = {std::move(finding)}});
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
  const uint64_t limit = arch.smCount * residentBlocks(arch, limitsOf(device, *call.function), shape.block.volume(),
                                                       shape.dynamicSharedBytes);
  if (shape.grid.volume() > limit)
    refuse(device, call,
           limitFinding(shape,
                        fmt::format("a cooperative grid of {} blocks is over the {} that {} SMs can hold at once",
                                    shape.grid.volume(), limit, arch.smCount),
                        "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor"),
           cudaErrorCooperativeLaunchTooLarge);
}

void checkShape(Device &device, const KernelCall &call) {
  const runtime::LaunchRequest &request = call.request;
  if (request.shape.grid.volume() == 0 || request.shape.block.volume() == 0) {
    device.publish(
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
  checkClusters(device, call);
  if (request.isCooperative) checkResidency(device, call);
}

void copyArguments(KernelCall &call, void **arguments) {
  const exec::Kernel &kernel = *call.request.kernel;
  require(arguments != nullptr || kernel.parameters.empty());
  call.request.arguments.resize(kernel.parameterBytes);
  for (const exec::Parameter &parameter : kernel.parameters) {
    call.argumentPointers.push_back(call.request.arguments.data() + parameter.offset);
    std::memcpy(call.argumentPointers.back(), *arguments++, parameter.bytes);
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
  const runtime::Settings &settings = device.settings();
  Function &function = *call.function;
  if (settings.maxLaunches != 0 && device.simulatedLaunches >= settings.maxLaunches)
    return noteLeftOut(device, function, "--max-launches");
  if (settings.maxRepeats != 0 && function.simulatedLaunches >= settings.maxRepeats)
    return noteLeftOut(device, function, "--max-repeats");
  ++device.simulatedLaunches;
  ++function.simulatedLaunches;

  auto [outcome, report, trace] = runtime::simulate(call.request, device.memory, settings);
  std::fwrite(outcome.output.data(), 1, outcome.output.size(), stdout);
  if (outcome.stop) device.stickyError = errorAfter(outcome.stop->cause);
  for (Finding &finding : report.findings)
    if (finding.severity != Severity::Note)
      if (const std::optional<Place> site = device.locator.locate(call.origin, settings))
        finding.related.push_back(
            {*site, fmt::format("launched here, with a grid of {} and blocks of {}",
                                describeExtent(call.request.shape.grid), describeExtent(call.request.shape.block))});
  device.publish(report);
}

} // namespace

Operation makeKernelCall(Device &device, const void *stub, LaunchConfig config, void **arguments) {
  Function &function = device.registry.function(stub);
  if (!isSelected(device, function))
    return {cudaGraphNodeTypeKernel, [&] { noteLeftOut(device, function, "--kernel"); }};

  const exec::Kernel &kernel = device.kernelOf(function);
  const std::optional<Dim3> cluster = chooseCluster(device, function, config.cluster);
  require(cluster || !kernel.needsCluster, cudaErrorInvalidClusterSize);
  config.shape.cluster = cluster.value_or(Dim3());
  const runtime::LaunchRequest request{.program = function.module->program.get(),
                                       .kernel = &kernel,
                                       .ptx = function.module->ptx,
                                       .shape = config.shape,
                                       .optInDynamicBytes = function.attributes.optInDynamicBytes,
                                       .isCooperative = config.isCooperative};
  auto call = std::make_shared<KernelCall>(&function, request, std::move(config.origin));
  checkShape(device, *call);
  copyArguments(*call, arguments);
  return {cudaGraphNodeTypeKernel, [&device, call] { run(device, *call); }, call};
}

void checkOptIn(Device &device, Function &function, uint64_t dynamicBytes) {
  const uint64_t total = limitsOf(device, function).staticSharedBytes + dynamicBytes;
  const Arch &arch = device.arch();
  if (total <= arch.optInSharedBytes) return;
  require(isSelected(device, function));
  // Only a warning: libraries try a large size first and fall back.
  refuse(device, {&function, {.kernel = &device.kernelOf(function)}, captureCallStack()},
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

uint64_t residentBlocks(const Arch &arch, const KernelLimits &kernel, uint64_t threads, uint64_t dynamicBytes) {
  if (threads == 0 || threads > kernel.maxThreads || dynamicBytes > arch.optInSharedBytes) return 0;
  const uint64_t bytes = kernel.staticSharedBytes + dynamicBytes;
  if (kernel.optInDynamicBytes ? dynamicBytes > *kernel.optInDynamicBytes : bytes > kDefaultSharedBytes) return 0;
  const uint64_t footprint =
      std::max<uint64_t>(alignUp(bytes + arch.reservedSharedBytes, arch.sharedAllocationUnit), 1);
  return std::min(
      {uint64_t{arch.blocksPerSm}, arch.threadsPerSm / alignUp(threads, kWarpSize), arch.sharedBytesPerSm / footprint});
}

} // namespace tilecheck::cudart
