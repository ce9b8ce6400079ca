// The functions whose name, parameters or structures differ in CUDA 12. cuda12_NAME is NAME in libcudart.so.12.
#include "api.h"
#include "kernel_call.h"
#include "tilecheck/core/alignment.h"

#include <cstring>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

constexpr int kVersion = 12090;

/// CUDA 12's cudaDeviceProp is CUDA 13's with eight more members, each of which is an attribute, and other padding.
struct Difference {
  /// In CUDA 13's structure: where the member before it ends, and where the one after it starts.
  size_t after, before;
  /// None where only the padding differs.
  std::optional<cudaDeviceAttr> attribute;
  /// That of the members which follow.
  size_t alignment = sizeof(int);
};

#define TILECHECK_BETWEEN(first, second)                                                                               \
  offsetof(cudaDeviceProp, first) + sizeof(cudaDeviceProp::first), offsetof(cudaDeviceProp, second)

constexpr Difference kDifferences[] = {
    {TILECHECK_BETWEEN(maxGridSize, totalConstMem), cudaDevAttrClockRate, sizeof(size_t)},
    {TILECHECK_BETWEEN(texturePitchAlignment, multiProcessorCount), cudaDevAttrGpuOverlap},
    {TILECHECK_BETWEEN(multiProcessorCount, integrated), cudaDevAttrKernelExecTimeout},
    {TILECHECK_BETWEEN(canMapHostMemory, maxTexture1D), cudaDevAttrComputeMode},
    {TILECHECK_BETWEEN(maxTexture1DMipmap, maxTexture2D), cudaDevAttrMaxTexture1DLinearWidth},
    {TILECHECK_BETWEEN(maxSurfaceCubemapLayered, surfaceAlignment), {}, sizeof(size_t)},
    {TILECHECK_BETWEEN(unifiedAddressing, memoryBusWidth), cudaDevAttrMemoryClockRate},
    {TILECHECK_BETWEEN(localL1CacheSupported, sharedMemPerMultiprocessor), {}, sizeof(size_t)},
    {TILECHECK_BETWEEN(hostNativeAtomicSupported, pageableMemoryAccess), cudaDevAttrSingleToDoublePrecisionPerfRatio},
    {TILECHECK_BETWEEN(cooperativeLaunch, sharedMemPerBlockOptin), cudaDevAttrReserved96, sizeof(size_t)},
};

cudaMemLocation locationOf(int ordinal) {
  return {ordinal == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, ordinal};
}

/// CUDA 12 has a code of its own for a grid or a block that no kernel may have.
cudaError_t withConfigurationCode(cudaError_t status, dim3 grid, dim3 block) {
  if (status != cudaErrorInvalidValue) return status;
  const LaunchShape shape{toExtent(grid), toExtent(block)};
  const bool isLegal =
      shape.grid.volume() != 0 && shape.block.volume() != 0 && !checkLaunchLimits(shape, {}, defaultArch());
  return isLegal ? status : lastError() = cudaErrorInvalidConfiguration;
}

} // namespace

extern "C" {

cudaError_t cuda12_cudaRuntimeGetVersion(int *version) {
  return apiCall([&](Device &) { pointee(version) = kVersion; });
}

cudaError_t cuda12_cudaGetDriverEntryPoint(const char *name, void **result, unsigned long long flags,
                                           cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(name, result, kVersion, flags, status);
}

cudaError_t cuda12_cudaGetDeviceProperties_v2(std::byte *result, int ordinal) {
  cudaDeviceProp properties;
  if (const cudaError_t status = cudaGetDeviceProperties(result != nullptr ? &properties : nullptr, ordinal))
    return status;
  const auto *source = reinterpret_cast<const std::byte *>(&properties);
  size_t read = 0, written = 0;
  for (const auto &[after, before, attribute, alignment] : kDifferences) {
    std::memcpy(result + written, source + read, after - read);
    written += after - read;
    if (attribute) {
      cudaDeviceGetAttribute(reinterpret_cast<int *>(result + written), *attribute, ordinal);
      written += sizeof(int);
    }
    written = alignUp(written, alignment);
    read = before;
  }
  std::memcpy(result + written, source + read, sizeof properties - read);
  return cudaSuccess;
}

cudaError_t cuda12_cudaPointerGetAttributes(void *result, const void *address) {
  cudaPointerAttributes whole;
  const cudaError_t status = cudaPointerGetAttributes(result != nullptr ? &whole : nullptr, address);
  if (status == cudaSuccess) std::memcpy(result, &whole, offsetof(cudaPointerAttributes, reserved));
  return status;
}

cudaError_t cuda12_cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t sharedBytes,
                                    cudaStream_t stream) {
  return withConfigurationCode(cudaLaunchKernel(stub, grid, block, arguments, sharedBytes, stream), grid, block);
}

cudaError_t cuda12_cudaMemAdvise(const void *start, size_t bytes, cudaMemoryAdvise advice, int ordinal) {
  return cudaMemAdvise(start, bytes, advice, locationOf(ordinal));
}

cudaError_t cuda12_cudaMemPrefetchAsync(const void *start, size_t bytes, int ordinal, cudaStream_t stream) {
  return cudaMemPrefetchAsync(start, bytes, locationOf(ordinal), 0, stream);
}

cudaError_t cuda12_cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                            unsigned long long *id) {
  return cudaStreamGetCaptureInfo(stream, status, id);
}

cudaError_t cuda12_cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                               unsigned long long *id, cudaGraph_t *graph,
                                               const cudaGraphNode_t **frontier, size_t *count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, frontier, nullptr, count);
}

cudaError_t cuda12_cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                            size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

cudaError_t cuda12_cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                               const cudaGraphNode_t *to, size_t count) {
  return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

cudaError_t cuda12_cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count) {
  return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

cudaError_t cuda12_cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
  return cudaGraphNodeGetDependencies(node, result, nullptr, count);
}

cudaError_t cuda12_cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *result, size_t *count) {
  return cudaGraphNodeGetDependentNodes(node, result, nullptr, count);
}

} // extern "C"
