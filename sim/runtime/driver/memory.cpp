// Allocations, copies and fills.
#include "driver.h"
#include "transfers.h"

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

exec::Region regionAt(Device &device, CUdeviceptr address, cudaError_t code) {
  const std::optional<exec::Region> region = device.memory.find(address);
  if (!region) throw Failure{code};
  return *region;
}

template <class T> void store(void *result, T value) { *static_cast<T *>(result) = value; }

/// All are zero for memory that CUDA does not know.
void readAttribute(Device &device, const cudaPointerAttributes &pointer, CUpointer_attribute attribute, void *result) {
  const bool isKnown = pointer.type != cudaMemoryTypeUnregistered;
  const exec::Region region = device.memory.find(CUdeviceptr(pointer.devicePointer)).value_or(exec::Region());
  const CUmemorytype type = pointer.type == cudaMemoryTypeHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  require(result != nullptr);
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return store(result, !isKnown ? nullptr : currentContext() != nullptr ? currentContext() : &device);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return store(result, isKnown ? unsigned(type) : 0);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return store(result, pointer.devicePointer);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER: return store(result, pointer.hostPointer);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store(result, unsigned(pointer.type == cudaMemoryTypeManaged));
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store(result, pointer.device);
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store(result, region.address);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store(result, region.bytes);
  case CU_POINTER_ATTRIBUTE_MAPPED: return store(result, isKnown);
  default: throw Failure{cudaErrorInvalidValue};
  }
}

CUresult fill(CUdeviceptr target, size_t pitch, unsigned value, unsigned elementBytes, size_t width, size_t height,
              CUstream stream = nullptr) {
  return asDriverCall([&] {
    return deviceCall([&](Device &device) {
      require(target % elementBytes == 0);
      device.streams.use(stream).submit(
          makeFill(device, {pointerTo(target), pitch, width, height}, {width, height, 1}, value, elementBytes));
    });
  });
}

void *sideOf(CUmemorytype type, const void *host, CUdeviceptr device) {
  return type == CU_MEMORYTYPE_HOST    ? const_cast<void *>(host)
         : type == CU_MEMORYTYPE_ARRAY ? nullptr
                                       : pointerTo(device);
}

/// `Copy` is CUDA_MEMCPY2D or CUDA_MEMCPY3D.
template <class Copy> CUresult copyRows(const Copy *copy, CUstream stream, bool waits) {
  if (copy == nullptr) return CUDA_ERROR_INVALID_VALUE;
  cudaMemcpy3DParms rows{.srcPos = {copy->srcXInBytes, copy->srcY},
                         .srcPtr = {sideOf(copy->srcMemoryType, copy->srcHost, copy->srcDevice), copy->srcPitch},
                         .dstPos = {copy->dstXInBytes, copy->dstY},
                         .dstPtr = {sideOf(copy->dstMemoryType, copy->dstHost, copy->dstDevice), copy->dstPitch},
                         .extent = {copy->WidthInBytes, copy->Height, 1},
                         .kind = cudaMemcpyDefault};
  if constexpr (std::is_same_v<Copy, CUDA_MEMCPY3D>) {
    std::tie(rows.srcPos.z, rows.dstPos.z, rows.extent.depth) = std::tie(copy->srcZ, copy->dstZ, copy->Depth);
    std::tie(rows.srcPtr.ysize, rows.dstPtr.ysize) = std::tie(copy->srcHeight, copy->dstHeight);
  }
  return waits ? via(cudaMemcpy3D, &rows) : via(cudaMemcpy3DAsync, &rows, stream);
}

cudaMemLocation locationOf(CUmemLocation location) { return {cudaMemLocationType(location.type), location.id}; }

} // namespace

CUresult cuMemAlloc(CUdeviceptr *result, size_t bytes) {
  return bytes != 0 ? via(cudaMalloc, result, bytes) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemAllocPitch(CUdeviceptr *result, size_t *pitch, size_t width, size_t height, unsigned) {
  return via(cudaMallocPitch, result, pitch, width, height);
}
CUresult cuMemAllocManaged(CUdeviceptr *result, size_t bytes, unsigned flags) {
  return via(cudaMallocManaged, result, bytes, flags);
}
CUresult cuMemFree(CUdeviceptr address) { return via(cudaFree, address); }
CUresult cuMemGetInfo(size_t *free, size_t *total) { return via(cudaMemGetInfo, free, total); }

CUresult cuMemAllocHost(void **result, size_t bytes) { return via(cudaMallocHost, result, bytes); }
CUresult cuMemHostAlloc(void **result, size_t bytes, unsigned flags) {
  return via(cudaHostAlloc, result, bytes, flags);
}
CUresult cuMemFreeHost(void *data) { return via(cudaFreeHost, data); }
CUresult cuMemHostRegister(void *data, size_t bytes, unsigned flags) {
  return via(cudaHostRegister, data, bytes, flags);
}
CUresult cuMemHostUnregister(void *data) { return via(cudaHostUnregister, data); }
CUresult cuMemHostGetFlags(unsigned *flags, void *data) { return via(cudaHostGetFlags, flags, data); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr *result, void *data, unsigned flags) {
  return via(cudaHostGetDevicePointer, result, data, flags);
}

CUresult cuMemAllocAsync(CUdeviceptr *result, size_t bytes, CUstream stream) {
  return via(cudaMallocAsync, result, bytes, stream);
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *result, size_t bytes, CUmemoryPool pool, CUstream stream) {
  return via(cudaMallocFromPoolAsync, result, bytes, pool, stream);
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) { return via(cudaFreeAsync, address, stream); }
CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice ordinal) { return via(cudaDeviceGetMemPool, pool, ordinal); }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice ordinal) { return cuDeviceGetMemPool(pool, ordinal); }
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) { return via(cudaMemPoolTrimTo, pool, bytes); }
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return via(cudaMemPoolSetAttribute, pool, attribute, value);
}
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return via(cudaMemPoolGetAttribute, pool, attribute, value);
}

CUresult cuMemAdvise(CUdeviceptr start, size_t bytes, CUmem_advise advice, CUmemLocation location) {
  return via(cudaMemAdvise, start, bytes, advice, locationOf(location));
}
CUresult cuMemPrefetchAsync(CUdeviceptr start, size_t bytes, CUmemLocation location, unsigned flags, CUstream stream) {
  return via(cudaMemPrefetchAsync, start, bytes, locationOf(location), flags, stream);
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  return driverCall([&](Device &device) {
    const exec::Region region = regionAt(device, address, cudaErrorSymbolNotFound);
    if (start != nullptr) *start = region.address;
    if (bytes != nullptr) *bytes = region.bytes;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **results, CUdeviceptr address) {
  cudaPointerAttributes pointer;
  if (const CUresult status = via(cudaPointerGetAttributes, &pointer, address)) return status;
  return driverCall([&](Device &device) {
    require(attributes != nullptr && results != nullptr);
    for (unsigned index = 0; index < count; ++index) readAttribute(device, pointer, attributes[index], results[index]);
  });
}

CUresult cuPointerGetAttribute(void *result, CUpointer_attribute attribute, CUdeviceptr address) {
  const CUresult status = driverCall([&](Device &device) { regionAt(device, address, cudaErrorInvalidValue); });
  return status == CUDA_SUCCESS ? cuPointerGetAttributes(1, &attribute, &result, address) : status;
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return via(cudaMemcpy, to, from, bytes, cudaMemcpyDefault);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return via(cudaMemcpy, to, from, bytes, cudaMemcpyHostToDevice);
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return via(cudaMemcpy, to, from, bytes, cudaMemcpyDeviceToHost);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return via(cudaMemcpy, to, from, bytes, cudaMemcpyDeviceToDevice);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return via(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, stream);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return via(cudaMemcpyAsync, to, from, bytes, cudaMemcpyHostToDevice, stream);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return via(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return via(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy) { return copyRows(copy, nullptr, true); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy) { return copyRows(copy, nullptr, true); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D *copy) { return copyRows(copy, nullptr, true); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) { return copyRows(copy, stream, false); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream) { return copyRows(copy, stream, false); }

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t count) {
  return fill(target, 0, value, 1, count, 1);
}
CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream) {
  return fill(target, 0, value, 1, count, 1, stream);
}
CUresult cuMemsetD2D8(CUdeviceptr target, size_t pitch, unsigned char value, size_t width, size_t height) {
  return fill(target, pitch, value, 1, width, height);
}
CUresult cuMemsetD2D8Async(CUdeviceptr target, size_t pitch, unsigned char value, size_t width, size_t height,
                           CUstream stream) {
  return fill(target, pitch, value, 1, width, height, stream);
}
CUresult cuMemsetD16(CUdeviceptr target, unsigned short value, size_t count) {
  return fill(target, 0, value, 2, count, 1);
}
CUresult cuMemsetD16Async(CUdeviceptr target, unsigned short value, size_t count, CUstream stream) {
  return fill(target, 0, value, 2, count, 1, stream);
}
CUresult cuMemsetD2D16(CUdeviceptr target, size_t pitch, unsigned short value, size_t width, size_t height) {
  return fill(target, pitch, value, 2, width, height);
}
CUresult cuMemsetD2D16Async(CUdeviceptr target, size_t pitch, unsigned short value, size_t width, size_t height,
                            CUstream stream) {
  return fill(target, pitch, value, 2, width, height, stream);
}
CUresult cuMemsetD32(CUdeviceptr target, unsigned value, size_t count) { return fill(target, 0, value, 4, count, 1); }
CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  return fill(target, 0, value, 4, count, 1, stream);
}
CUresult cuMemsetD2D32(CUdeviceptr target, size_t pitch, unsigned value, size_t width, size_t height) {
  return fill(target, pitch, value, 4, width, height);
}
CUresult cuMemsetD2D32Async(CUdeviceptr target, size_t pitch, unsigned value, size_t width, size_t height,
                            CUstream stream) {
  return fill(target, pitch, value, 4, width, height, stream);
}
