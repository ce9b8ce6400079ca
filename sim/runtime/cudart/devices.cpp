// The device, its properties, and errors.
#include "api.h"
#include "kernel_call.h"
#include "tilecheck/core/error.h"
#include "transfers.h"

#include <bit>
#include <cstring>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

// The simulator has no clocks or caches. These are for programs that print them or divide by them.
constexpr int kClockKilohertz = 1'000'000, kBusBits = 256, kL2Bytes = 32 << 20;
constexpr int kRegisters = 64 * 1024, kConstantBytes = 64 * 1024;
constexpr std::string_view kBusId = "0000:00:00.0";

cudaDeviceProp propertiesOf(Device &device) {
  const Arch &arch = device.arch();
  const bool hasPersistingL2 = arch.capability >= 80;
  cudaDeviceProp properties{
      .uuid = {"tilecheck"},
      .totalGlobalMem = Allocations::totalBytes(),
      .sharedMemPerBlock = kDefaultSharedBytes,
      .regsPerBlock = kRegisters,
      .warpSize = kWarpSize,
      .memPitch = kMaxPitch,
      .maxThreadsPerBlock = kMaxBlockThreads,
      .maxThreadsDim = {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z},
      .maxGridSize = {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z},
      .totalConstMem = kConstantBytes,
      .major = int(device.capability() / 10),
      .minor = int(device.capability() % 10),
      .textureAlignment = 512,
      .texturePitchAlignment = 32,
      .multiProcessorCount = int(arch.smCount),
      .canMapHostMemory = 1,
      .concurrentKernels = 1,
      .asyncEngineCount = 1,
      .unifiedAddressing = 1,
      .memoryBusWidth = kBusBits,
      .l2CacheSize = kL2Bytes,
      .persistingL2CacheMaxSize = hasPersistingL2 ? kL2Bytes / 2 : 0,
      .maxThreadsPerMultiProcessor = int(arch.threadsPerSm),
      .streamPrioritiesSupported = 1,
      .globalL1CacheSupported = 1,
      .localL1CacheSupported = 1,
      .sharedMemPerMultiprocessor = arch.sharedBytesPerSm,
      .regsPerMultiprocessor = kRegisters,
      .managedMemory = 1,
      .concurrentManagedAccess = 1,
      .computePreemptionSupported = 1,
      .canUseHostPointerForRegisteredMem = 1,
      .cooperativeLaunch = 1,
      .sharedMemPerBlockOptin = arch.optInSharedBytes,
      .maxBlocksPerMultiProcessor = int(arch.blocksPerSm),
      .accessPolicyMaxWindowSize = hasPersistingL2 ? 4 * kL2Bytes : 0,
      .reservedSharedMemPerBlock = arch.reservedSharedBytes,
      .hostRegisterSupported = 1,
      .hostRegisterReadOnlySupported = 1,
      .memoryPoolsSupported = 1,
      .clusterLaunch = hasClusters(arch),
  };
  fmt::format_to(properties.name, "tilecheck simulator (sm_{})", device.capability());
  return properties;
}

int64_t attributeOf(const cudaDeviceProp &device, cudaDeviceAttr attribute) {
  switch (attribute) {
  case cudaDevAttrMaxThreadsPerBlock: return device.maxThreadsPerBlock;
  case cudaDevAttrMaxBlockDimX: return device.maxThreadsDim[0];
  case cudaDevAttrMaxBlockDimY: return device.maxThreadsDim[1];
  case cudaDevAttrMaxBlockDimZ: return device.maxThreadsDim[2];
  case cudaDevAttrMaxGridDimX: return device.maxGridSize[0];
  case cudaDevAttrMaxGridDimY: return device.maxGridSize[1];
  case cudaDevAttrMaxGridDimZ: return device.maxGridSize[2];
  case cudaDevAttrMaxSharedMemoryPerBlock: return device.sharedMemPerBlock;
  case cudaDevAttrTotalConstantMemory: return device.totalConstMem;
  case cudaDevAttrWarpSize: return device.warpSize;
  case cudaDevAttrMaxPitch: return device.memPitch;
  case cudaDevAttrMaxRegistersPerBlock: return device.regsPerBlock;
  case cudaDevAttrClockRate:
  case cudaDevAttrMemoryClockRate: return kClockKilohertz;
  case cudaDevAttrTextureAlignment: return device.textureAlignment;
  case cudaDevAttrTexturePitchAlignment: return device.texturePitchAlignment;
  case cudaDevAttrMultiProcessorCount: return device.multiProcessorCount;
  case cudaDevAttrCanMapHostMemory: return device.canMapHostMemory;
  case cudaDevAttrConcurrentKernels: return device.concurrentKernels;
  case cudaDevAttrGlobalMemoryBusWidth: return device.memoryBusWidth;
  case cudaDevAttrL2CacheSize: return device.l2CacheSize;
  case cudaDevAttrMaxThreadsPerMultiProcessor: return device.maxThreadsPerMultiProcessor;
  case cudaDevAttrGpuOverlap:
  case cudaDevAttrAsyncEngineCount: return device.asyncEngineCount;
  case cudaDevAttrUnifiedAddressing: return device.unifiedAddressing;
  case cudaDevAttrComputeCapabilityMajor: return device.major;
  case cudaDevAttrComputeCapabilityMinor: return device.minor;
  case cudaDevAttrStreamPrioritiesSupported: return device.streamPrioritiesSupported;
  case cudaDevAttrGlobalL1CacheSupported: return device.globalL1CacheSupported;
  case cudaDevAttrLocalL1CacheSupported: return device.localL1CacheSupported;
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return device.sharedMemPerMultiprocessor;
  case cudaDevAttrMaxRegistersPerMultiprocessor: return device.regsPerMultiprocessor;
  case cudaDevAttrManagedMemory: return device.managedMemory;
  case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
  case cudaDevAttrConcurrentManagedAccess: return device.concurrentManagedAccess;
  case cudaDevAttrComputePreemptionSupported: return device.computePreemptionSupported;
  case cudaDevAttrCanUseHostPointerForRegisteredMem: return device.canUseHostPointerForRegisteredMem;
  case cudaDevAttrCooperativeLaunch: return device.cooperativeLaunch;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: return device.sharedMemPerBlockOptin;
  case cudaDevAttrHostRegisterSupported: return device.hostRegisterSupported;
  case cudaDevAttrHostRegisterReadOnlySupported: return device.hostRegisterReadOnlySupported;
  case cudaDevAttrMaxBlocksPerMultiprocessor: return device.maxBlocksPerMultiProcessor;
  case cudaDevAttrMaxPersistingL2CacheSize: return device.persistingL2CacheMaxSize;
  case cudaDevAttrMaxAccessPolicyWindowSize: return device.accessPolicyMaxWindowSize;
  case cudaDevAttrReservedSharedMemoryPerBlock: return device.reservedSharedMemPerBlock;
  case cudaDevAttrMemoryPoolsSupported: return device.memoryPoolsSupported;
  case cudaDevAttrReserved127: // The driver calls it TENSOR_MAP_ACCESS_SUPPORTED.
  case cudaDevAttrClusterLaunch: return device.clusterLaunch;
  default:
    // The rest describe what this device lacks: textures, peers, NUMA nodes, interoperation.
    require(attribute > 0 && attribute < cudaDevAttrMax);
    return 0;
  }
}

size_t defaultLimit(const Arch &arch, cudaLimit limit) {
  switch (limit) {
  case cudaLimitStackSize: return 1024;
  case cudaLimitPrintfFifoSize: return 1 << 20;
  case cudaLimitMallocHeapSize: return exec::kDefaultHeapBytes;
  case cudaLimitDevRuntimeSyncDepth: require(arch.capability < 90, cudaErrorUnsupportedLimit); return 2;
  case cudaLimitDevRuntimePendingLaunchCount: return 2048;
  case cudaLimitMaxL2FetchGranularity: return 64;
  case cudaLimitPersistingL2CacheSize: return 0;
  default: throw Failure{cudaErrorUnsupportedLimit};
  }
}

void setFlags(Device &device, unsigned flags) {
  require(flags <= cudaDeviceMask && std::popcount(flags & cudaDeviceScheduleMask) <= 1);
  device.flags = flags;
}

cudaError_t doNothing() {
  return deviceCall([](Device &) {});
}

} // namespace

cudaError_t cudaGetLastError() { return std::exchange(lastError(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return lastError(); }

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaRuntimeGetVersion(int *version) {
  return apiCall([&](Device &) { pointee(version) = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int *count) {
  return apiCall([&](Device &) { pointee(count) = 1; });
}

cudaError_t cudaGetDevice(int *ordinal) {
  return apiCall([&](Device &) { pointee(ordinal) = 0; });
}

cudaError_t cudaChooseDevice(int *ordinal, const cudaDeviceProp *wanted) {
  return wanted != nullptr ? cudaGetDevice(ordinal) : lastError() = cudaErrorInvalidValue;
}

cudaError_t cudaSetDevice(int ordinal) {
  return apiCall([&](Device &device) {
    requireDevice(ordinal);
    currentContext() = &device;
    device.isPrimaryContextActive = true;
  });
}

cudaError_t cudaInitDevice(int ordinal, unsigned deviceFlags, unsigned flags) {
  return apiCall([&](Device &device) {
    requireDevice(ordinal);
    require(flags <= cudaInitDeviceFlagsAreValid);
    if (flags == cudaInitDeviceFlagsAreValid) setFlags(device, deviceFlags);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccess, int ordinal, int peer) {
  return apiCall([&](Device &) {
    requireDevice(ordinal | peer);
    pointee(canAccess) = 0;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal) {
  return apiCall([&](Device &device) {
    requireDevice(ordinal);
    pointee(properties) = propertiesOf(device);
  });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int ordinal) {
  return apiCall([&](Device &device) {
    requireDevice(ordinal);
    pointee(value) = int(attributeOf(propertiesOf(device), attribute));
  });
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int capacity, int ordinal) {
  return apiCall([&](Device &) {
    requireDevice(ordinal);
    require(text != nullptr && capacity > 0);
    *fmt::format_to_n(text, capacity - 1, "{}", kBusId).out = '\0';
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int *ordinal, const char *text) {
  return apiCall([&](Device &) {
    require(&pointee(text) == kBusId, cudaErrorInvalidDevice);
    pointee(ordinal) = 0;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return apiCall([&](Device &device) { setFlags(device, flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return apiCall([&](Device &device) { pointee(flags) = device.flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return deviceCall([&](Device &device) {
    defaultLimit(device.arch(), limit);
    device.limits[limit] = value;
    if (limit == cudaLimitMallocHeapSize) device.memory.heapLimit = value;
  });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return deviceCall([&](Device &device) {
    pointee(value) = device.limits.try_emplace(limit, defaultLimit(device.arch(), limit)).first->second;
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return deviceCall([&](Device &device) {
    requireCacheConfig(config);
    device.cacheConfig = config;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *config) {
  return deviceCall([&](Device &device) { pointee(config) = device.cacheConfig; });
}

cudaError_t cudaDeviceSynchronize() {
  return deviceCall([](Device &device) { device.streams.requireNoCapture(); });
}

cudaError_t cudaDeviceReset() {
  return apiCall([](Device &device) { device.reset(); });
}

// There is no cache to reset, bank width to choose, or profiler to start.
cudaError_t cudaCtxResetPersistingL2Cache() { return doNothing(); }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return doNothing(); }
cudaError_t cudaFuncSetSharedMemConfig(const void *, cudaSharedMemConfig) { return doNothing(); }
cudaError_t cudaProfilerStart() { return doNothing(); }
cudaError_t cudaProfilerStop() { return doNothing(); }

/// What every function of the runtime API that has no definition here calls.
extern "C" cudaError_t refuseRuntimeFunction(const char *name) {
  return apiCall([&](Device &) {
    throw Error("the program calls {}, which the simulated runtime does not have; 'tilecheck lint' and 'tilecheck sim' "
                "check its kernels without running it",
                name);
  });
}
