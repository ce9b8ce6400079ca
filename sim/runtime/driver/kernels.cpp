// Launches, and the attributes and occupancy of kernels.
#include "driver.h"
#include "kernel_call.h"
#include "tilecheck/exec/tensor_map.h"

#include <fmt/format.h>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

// The two APIs lay out and number a launch's attributes alike.
static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));

cudaLaunchConfig_t runtimeConfigOf(const CUlaunchConfig &config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes,
          config.hStream,
          reinterpret_cast<cudaLaunchAttribute *>(config.attrs),
          config.numAttrs};
}

int64_t attributeOf(const cudaFuncAttributes &all, CUfunction_attribute attribute) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return all.maxThreadsPerBlock;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return all.sharedSizeBytes;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return all.constSizeBytes;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return all.localSizeBytes;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: return all.numRegs;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: return all.ptxVersion;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return all.binaryVersion;
  case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return all.cacheModeCA;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return all.maxDynamicSharedSizeBytes;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return all.preferredShmemCarveout;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return all.clusterDimMustBeSet;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return all.requiredClusterWidth;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return all.requiredClusterHeight;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return all.requiredClusterDepth;
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return all.nonPortableClusterSizeAllowed;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return all.clusterSchedulingPolicyPreference;
  default: throw Failure{cudaErrorInvalidValue};
  }
}

template <class Answer>
CUresult askAboutClusters(Answer answer, int *result, CUfunction function, const CUlaunchConfig *config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t converted = runtimeConfigOf(*config);
  return via(answer, result, function, &converted);
}

/// The driver only says "invalid value"; the report says why.
CUresult tensorMapResult(std::string_view function, const std::optional<std::string> &problem) {
  return driverCall([&](Device &device) {
    if (problem) device.reporter.publish({.notices = {fmt::format("{} failed: {}", function, *problem)}});
    require(!problem);
  });
}

} // namespace

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
  CallStack origin = captureCallStack();
  return asDriverCall([&] {
    return deviceCall([&](Device &device) {
      submitKernelCall(device, function, runtimeConfigOf(pointee(config)), std::move(origin), arguments, extra);
    });
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void **arguments,
                        void **extra) {
  const CUlaunchConfig config{gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                                   unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream,
                                   void **arguments) {
  return via(cudaLaunchCooperativeKernel, function, dim3(gridX, gridY, gridZ), dim3(blockX, blockY, blockZ), arguments,
             sharedBytes, stream);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all;
  if (const CUresult status = via(cudaFuncGetAttributes, &all, function)) return status;
  return driverCall([&](Device &) { pointee(value) = int(attributeOf(all, attribute)); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return via(cudaFuncSetAttribute, function, attribute, value);
}
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  return via(cudaFuncSetCacheConfig, function, config);
}
CUresult cuFuncGetName(const char **name, CUfunction function) { return via(cudaFuncGetName, name, function); }
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  return via(cudaFuncGetParamInfo, function, index, offset, bytes);
}
CUresult cuFuncLoad(CUfunction function) {
  return driverCall([&](Device &device) { device.registry.function(function); });
}
CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function) {
  return driverCall([&](Device &device) {
    device.registry.function(function);
    pointee(state) = CU_FUNCTION_LOADING_STATE_LOADED;
  });
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice ordinal) {
  return ordinal == 0 ? cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel))
                      : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice ordinal) {
  return via(cudaKernelSetAttributeForDevice, kernel, attribute, value, ordinal);
}
CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice ordinal) {
  return ordinal == 0 ? via(cudaFuncSetCacheConfig, kernel, config) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuKernelGetName(const char **name, CUkernel kernel) { return via(cudaFuncGetName, name, kernel); }
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *bytes) {
  return via(cudaFuncGetParamInfo, kernel, index, offset, bytes);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads, size_t bytes) {
  return via(cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, threads, bytes);
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function, int threads,
                                                              size_t bytes, unsigned flags) {
  return via(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, function, threads, bytes, flags);
}
CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks, int threads) {
  return via(cudaOccupancyAvailableDynamicSMemPerBlock, bytes, function, blocks, threads);
}
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function, const CUlaunchConfig *config) {
  return askAboutClusters(cudaOccupancyMaxActiveClusters, clusters, function, config);
}
CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function, const CUlaunchConfig *config) {
  return askAboutClusters(cudaOccupancyMaxPotentialClusterSize, size, function, config);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction function, CUoccupancyB2DSize bytesFor,
                                          size_t bytes, int threadLimit) {
  cudaFuncAttributes kernel;
  if (const CUresult status = via(cudaFuncGetAttributes, &kernel, function)) return status;
  if (blocks == nullptr || threads == nullptr || threadLimit < 0) return CUDA_ERROR_INVALID_VALUE;
  const int most = threadLimit != 0 ? std::min(threadLimit, kernel.maxThreadsPerBlock) : kernel.maxThreadsPerBlock;
  int smCount = 0, bestResident = 0;
  cuDeviceGetAttribute(&smCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
  *threads = 0;
  // The largest block that keeps the most threads resident.
  for (int size = most; size > 0; size = (size - 1) / int(kWarpSize) * int(kWarpSize)) {
    int resident = 0;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, size,
                                                bytesFor != nullptr ? bytesFor(size) : bytes);
    if (resident * size > bestResident * *threads) std::tie(bestResident, *threads) = std::tie(resident, size);
  }
  *blocks = bestResident * smCount;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *blocks, int *threads, CUfunction function,
                                                   CUoccupancyB2DSize bytesFor, size_t bytes, int threadLimit,
                                                   unsigned) {
  return cuOccupancyMaxPotentialBlockSize(blocks, threads, function, bytesFor, bytes, threadLimit);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType element, cuuint32_t rank, void *address,
                                const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill fill) {
  const exec::TiledTensor tensor{element, rank,       address, sizes,       strides, box,
                                 steps,   interleave, swizzle, l2Promotion, fill};
  return tensorMapResult("cuTensorMapEncodeTiled", exec::encodeTensorMap(map, tensor));
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address) {
  return tensorMapResult("cuTensorMapReplaceAddress", exec::replaceTensorAddress(map, address));
}
