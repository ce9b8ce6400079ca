// Allocations, and what can be asked or advised about them.
#include "api.h"
#include "tilecheck/core/error.h"

using namespace tilecheck::cuda;

namespace {

using Kind = Allocations::Kind;

constexpr size_t kPitchAlignment = 512;

cudaError_t allocate(void **result, Kind kind, size_t bytes, unsigned flags = 0) {
  return deviceCall([&](Device &device) {
    pointee(result) = nullptr;
    device.streams.requireNoStrictCapture();
    *result = device.allocations.allocate(kind, bytes, flags);
  });
}

cudaError_t release(void *data, std::initializer_list<Kind> kinds) {
  return deviceCall([&](Device &device) {
    if (data == nullptr) return;
    device.streams.requireNoStrictCapture();
    device.allocations.release(data, kinds);
  });
}

const Allocations::Entry &hostAllocation(const Device &device, const void *address) {
  const Allocations::Entry &entry = pointee(device.allocations.find(address));
  require(entry.kind == Kind::Pinned || entry.kind == Kind::Registered);
  return entry;
}

cudaMemoryType typeOf(Device &device, const void *address) {
  const std::optional<tilecheck::exec::Region> region = device.memory.find(reinterpret_cast<uintptr_t>(address));
  if (!region) return cudaMemoryTypeUnregistered;
  const Allocations::Entry *entry = device.allocations.find(address);
  if (entry == nullptr)
    return device.registry.managedVariable(region->data) ? cudaMemoryTypeManaged : cudaMemoryTypeDevice;
  if (entry->kind == Kind::Pinned || entry->kind == Kind::Registered) return cudaMemoryTypeHost;
  return entry->kind == Kind::Managed ? cudaMemoryTypeManaged : cudaMemoryTypeDevice;
}

void requireManaged(Device &device, const void *start, size_t bytes) {
  require(bytes != 0 && typeOf(device, start) == cudaMemoryTypeManaged);
  device.allocations.requireAccessible(start, bytes, true);
}

void requireLocation(cudaMemLocation location) {
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) requireDevice(location.id);
}

cudaMemPool_t poolOf(Device &device) { return reinterpret_cast<cudaMemPool_t>(&device.allocations); }

size_t product(size_t first, size_t second) {
  size_t result = 0;
  return __builtin_mul_overflow(first, second, &result) ? SIZE_MAX : result;
}

} // namespace

cudaError_t cudaMalloc(void **result, size_t bytes) { return allocate(result, Kind::Device, bytes); }
cudaError_t cudaMallocManaged(void **result, size_t bytes, unsigned flags) {
  if (bytes == 0 || (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost))
    return lastError() = cudaErrorInvalidValue;
  return allocate(result, Kind::Managed, bytes, flags);
}
cudaError_t cudaMallocHost(void **result, size_t bytes) { return allocate(result, Kind::Pinned, bytes); }
cudaError_t cudaHostAlloc(void **result, size_t bytes, unsigned flags) {
  if (flags > (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
    return lastError() = cudaErrorInvalidValue;
  return allocate(result, Kind::Pinned, bytes, flags);
}
cudaError_t cudaFree(void *data) { return release(data, {Kind::Device, Kind::Pooled, Kind::OfGraph, Kind::Managed}); }
cudaError_t cudaFreeHost(void *data) { return release(data, {Kind::Pinned}); }

cudaError_t cudaMallocPitch(void **result, size_t *pitch, size_t width, size_t height) {
  if (pitch == nullptr) return lastError() = cudaErrorInvalidValue;
  *pitch = product(width / kPitchAlignment + (width % kPitchAlignment != 0), kPitchAlignment);
  return cudaMalloc(result, product(*pitch, height));
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *result, cudaExtent extent) {
  if (result == nullptr) return lastError() = cudaErrorInvalidValue;
  *result = {.xsize = extent.width, .ysize = extent.height};
  return cudaMallocPitch(&result->ptr, &result->pitch, extent.width, product(extent.height, extent.depth));
}

cudaError_t cudaMallocAsync(void **result, size_t bytes, cudaStream_t stream) {
  return deviceCall([&](Device &device) {
    Stream &target = device.streams.use(stream);
    pointee(result) = nullptr;
    *result = device.allocations.allocate(target.point.isActive() ? Kind::OfGraph : Kind::Pooled, bytes);
    if (*result != nullptr) target.submit({cudaGraphNodeTypeMemAlloc});
  });
}

cudaError_t cudaFreeAsync(void *data, cudaStream_t stream) {
  return deviceCall([&](Device &device) {
    Stream &target = device.streams.use(stream);
    if (data == nullptr) return;
    if (target.point.isActive()) require(pointee(device.allocations.find(data)).kind == Kind::OfGraph);
    device.allocations.release(data, {Kind::Device, Kind::Pooled, Kind::OfGraph});
    target.submit({cudaGraphNodeTypeMemFree});
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int ordinal) {
  return apiCall([&](Device &device) {
    requireDevice(ordinal);
    pointee(pool) = poolOf(device);
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int ordinal) {
  return cudaDeviceGetDefaultMemPool(pool, ordinal);
}

// The one pool keeps no memory back, so it has nothing to tune or trim.
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
  return deviceCall([&](Device &device) { require(pool == poolOf(device)); });
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void *) { return cudaMemPoolTrimTo(pool, 0); }

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
  return deviceCall([&](Device &device) {
    require(pool == poolOf(device) && value != nullptr);
    require(attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolAttrUsedMemHigh);
    if (attribute < cudaMemPoolAttrReleaseThreshold)
      *static_cast<int *>(value) = 1;
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
      *static_cast<uint64_t *>(value) = 0;
    else
      throw tilecheck::Error("the program asks how much memory a pool uses, which the simulated device does not count");
  });
}

cudaError_t cudaMallocFromPoolAsync(void **result, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return pool == poolOf(Device::instance()) ? cudaMallocAsync(result, bytes, stream)
                                            : lastError() = cudaErrorInvalidValue;
}

cudaError_t cudaHostRegister(void *data, size_t bytes, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(flags <=
            (cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly));
    device.allocations.adopt(data, bytes, flags);
  });
}

cudaError_t cudaHostUnregister(void *data) {
  return deviceCall(
      [&](Device &device) { device.allocations.release(data, {Kind::Registered}, cudaErrorHostMemoryNotRegistered); });
}

cudaError_t cudaHostGetDevicePointer(void **result, void *host, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(flags == 0);
    hostAllocation(device, host);
    pointee(result) = host;
  });
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *host) {
  return deviceCall([&](Device &device) { pointee(flags) = hostAllocation(device, host).flags | cudaHostAllocMapped; });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *result, const void *address) {
  return deviceCall([&](Device &device) {
    auto *pointer = const_cast<void *>(address);
    const cudaMemoryType type = typeOf(device, address);
    if (type == cudaMemoryTypeUnregistered)
      pointee(result) = {type, cudaInvalidDeviceId, nullptr, pointer};
    else
      pointee(result) = {type, 0, pointer, type == cudaMemoryTypeDevice ? nullptr : pointer};
  });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return deviceCall([&](Device &device) {
    if (free != nullptr) *free = device.allocations.freeBytes();
    if (total != nullptr) *total = Allocations::totalBytes();
  });
}

// All memory is in one place, so these three only have their arguments checked.

cudaError_t cudaMemAdvise(const void *start, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location) {
  return deviceCall([&](Device &device) {
    require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
    requireManaged(device, start, bytes);
    if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy) requireLocation(location);
  });
}

cudaError_t cudaMemPrefetchAsync(const void *start, size_t bytes, cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
  return deviceCall([&](Device &device) {
    require(flags == 0);
    requireManaged(device, start, bytes);
    requireLocation(location);
    device.streams.use(stream);
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *start, size_t bytes, unsigned flags) {
  return deviceCall([&](Device &device) {
    const bool isLegacy = device.streams.isLegacy(device.streams.use(stream));
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || (flags == cudaMemAttachSingle && !isLegacy));
    const std::optional<tilecheck::exec::Region> region = device.memory.find(reinterpret_cast<uintptr_t>(start));
    require(region && (bytes == 0 || bytes == region->bytes) && typeOf(device, start) == cudaMemoryTypeManaged);
  });
}

cudaError_t cudaGetSymbolAddress(void **result, const void *symbol) {
  return deviceCall([&](Device &device) { pointee(result) = device.regionOf(device.registry.variable(symbol)).data; });
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
  return deviceCall([&](Device &device) { pointee(bytes) = device.regionOf(device.registry.variable(symbol)).bytes; });
}
