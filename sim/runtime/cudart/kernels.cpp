// The attributes and occupancy of kernels.
#include "api.h"
#include "kernel_call.h"
#include "resources.h"

#include <algorithm>
#include <ranges>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

uint64_t dynamicBytesAllowed(const KernelLimits &limits) {
  return limits.optInDynamicBytes.value_or(kDefaultSharedBytes -
                                           std::min<uint64_t>(limits.staticSharedBytes, kDefaultSharedBytes));
}

void optIn(Device &device, Function &function, int bytes, const CallStack &origin) {
  require(bytes >= 0);
  checkOptIn(device, function, bytes, origin);
  function.attributes.optInDynamicBytes = bytes;
}

void setClusterExtent(Device &device, const Function &function, uint32_t &extent, int value) {
  require(value >= 0);
  require(!isSelected(device, function) || !device.kernelOf(function).requiredCluster, cudaErrorNotPermitted);
  extent = value;
}

} // namespace

cudaError_t cudaFuncSetAttribute(const void *stub, cudaFuncAttribute attribute, int value) {
  const CallStack origin = captureCallStack();
  return deviceCall([&](Device &device) {
    Function &function = device.registry.function(stub);
    FunctionAttributes &set = function.attributes;
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: return optIn(device, function, value, origin);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
      set.carveout = value;
      return;
    case cudaFuncAttributeRequiredClusterWidth: return setClusterExtent(device, function, set.requiredCluster.x, value);
    case cudaFuncAttributeRequiredClusterHeight:
      return setClusterExtent(device, function, set.requiredCluster.y, value);
    case cudaFuncAttributeRequiredClusterDepth: return setClusterExtent(device, function, set.requiredCluster.z, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed: set.allowsLargeClusters = value != 0; return;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      require(unsigned(value) <= cudaClusterSchedulingPolicyLoadBalancing);
      set.clusterPolicy = value;
      return;
    default: throw Failure{cudaErrorInvalidValue};
    }
  });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int ordinal) {
  return ordinal == 0 ? cudaFuncSetAttribute(kernel, attribute, value) : lastError() = cudaErrorInvalidDevice;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *result, const void *stub) {
  return deviceCall([&](Device &device) {
    const Function &function = device.registry.function(stub);
    const KernelLimits limits = limitsOf(device, function);
    const std::string &target = device.programOf(*function.module).module().target;
    const exec::Kernel *kernel = isSelected(device, function) ? &device.kernelOf(function) : nullptr;
    const std::optional<Dim3> required = requiredClusterOf(device, function);
    const Dim3 cluster = required.value_or(kNoCluster);
    // The most registers at which they never limit occupancy.
    constexpr uint32_t kNominalRegisters = 32;
    const ThreadResources resources =
        resourcesOf(device, function)
            .value_or(ThreadResources{kNominalRegisters, kernel != nullptr ? kernel->localBytes : 0});
    pointee(result) = {.sharedSizeBytes = limits.staticSharedBytes,
                       .localSizeBytes = resources.stackBytes,
                       .maxThreadsPerBlock = int(std::min(limits.maxThreads, mostThreadsWith(resources.registers))),
                       .numRegs = int(resources.registers),
                       .ptxVersion = int(std::strtol(target.c_str() + target.find('_') + 1, nullptr, 10)),
                       .binaryVersion = int(device.capability()),
                       .maxDynamicSharedSizeBytes = int(dynamicBytesAllowed(limits)),
                       .preferredShmemCarveout = function.attributes.carveout,
                       .clusterDimMustBeSet = required || (kernel != nullptr && kernel->needsCluster),
                       .requiredClusterWidth = int(cluster.x),
                       .requiredClusterHeight = int(cluster.y),
                       .requiredClusterDepth = int(cluster.z),
                       .clusterSchedulingPolicyPreference = function.attributes.clusterPolicy,
                       .nonPortableClusterSizeAllowed = function.attributes.allowsLargeClusters};
  });
}

cudaError_t cudaFuncSetCacheConfig(const void *stub, cudaFuncCache config) {
  return deviceCall([&](Device &device) {
    requireCacheConfig(config);
    device.registry.function(stub);
  });
}

cudaError_t cudaFuncGetName(const char **name, const void *stub) {
  return apiCall([&](Device &device) { pointee(name) = device.registry.function(stub).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void *stub, size_t index, size_t *offset, size_t *bytes) {
  return apiCall([&](Device &device) {
    const std::vector<exec::Parameter> &parameters = device.kernelOf(device.registry.function(stub)).parameters;
    require(index < parameters.size());
    pointee(offset) = parameters[index].offset;
    if (bytes != nullptr) *bytes = parameters[index].bytes;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub, int threads,
                                                          size_t dynamicBytes) {
  return deviceCall([&](Device &device) {
    require(threads > 0);
    pointee(blocks) = int(residentBlocks(device, device.registry.function(stub), threads, dynamicBytes));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int threads,
                                                                   size_t dynamicBytes, unsigned flags) {
  if (flags > cudaOccupancyDisableCachingOverride) return lastError() = cudaErrorInvalidValue;
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, dynamicBytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicBytes, const void *stub, int blocks, int threads) {
  return deviceCall([&](Device &device) {
    const Function &function = device.registry.function(stub);
    const KernelLimits limits = limitsOf(device, function);
    const auto fits = [&](uint64_t bytes) {
      return residentBlocks(device, function, threads, bytes) >= uint64_t(blocks);
    };
    require(blocks > 0 && threads > 0 && fits(0));
    const auto sizes = std::views::iota(size_t{0}, dynamicBytesAllowed(limits) + 1);
    pointee(dynamicBytes) = *std::ranges::prev(std::ranges::partition_point(sizes, fits));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *stub, const cudaLaunchConfig_t *config) {
  return deviceCall([&](Device &device) {
    const Function &function = device.registry.function(stub);
    const std::optional<Dim3> cluster = chooseCluster(device, function, clusterOf(pointee(config)));
    if (!cluster || cluster->volume() > largestCluster(device, function)) throw Failure{cudaErrorInvalidClusterSize};
    const uint64_t blocks =
        residentBlocks(device, function, toExtent(config->blockDim).volume(), config->dynamicSmemBytes);
    pointee(clusters) = int(blocks * device.arch().smCount / cluster->volume());
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *stub, const cudaLaunchConfig_t *) {
  return deviceCall([&](Device &device) {
    const Function &function = device.registry.function(stub);
    const std::optional<Dim3> required = requiredClusterOf(device, function);
    pointee(size) = int(required ? required->volume() : largestCluster(device, function));
  });
}
