// Contexts. They share the one device's memory, modules and streams.
#include "driver.h"

using namespace tilecheck::cuda;

namespace {

struct Context {
  unsigned flags = 0;
  uint64_t id = 0;
};

constexpr uint64_t kPrimaryId = 1;

/// Those that cuCtxCreate made.
Handles<ContextHandle, Context, cudaErrorDeviceUninitialized> &created() {
  static auto *handles = new Handles<ContextHandle, Context, cudaErrorDeviceUninitialized>;
  return *handles;
}

/// What lies below the current context. Never destroyed, as programs pop contexts in their static destructors.
std::vector<ContextHandle> &pushedContexts() {
  thread_local auto *stack = new std::vector<ContextHandle>;
  return *stack;
}

unsigned primaryRetains = 0;

/// Null stands for the current one.
Context describe(Device &device, ContextHandle handle) {
  if (handle == nullptr) handle = requireContext();
  return handle == &device ? Context{device.flags, kPrimaryId} : created()[handle];
}

CUresult checkContext(CUcontext context) {
  return driverCall([&](Device &device) { describe(device, context); });
}

CUresult onPrimary(CUdevice ordinal, const ApiBody &body) {
  return ordinal == 0 ? driverCall(body) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult create(CUcontext *result, unsigned flags, CUdevice ordinal) {
  static uint64_t lastId = kPrimaryId;
  const CUresult status = onPrimary(ordinal, [&](Device &) {
    require(flags <= CU_CTX_FLAGS_MASK);
    pointee(result) = static_cast<CUcontext>(created().add(std::make_shared<Context>(flags, ++lastId)));
  });
  return status == CUDA_SUCCESS ? cuCtxPushCurrent(*result) : status;
}

} // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext *result, CUdevice ordinal) {
  return onPrimary(ordinal, [&](Device &device) {
    pointee(result) = reinterpret_cast<CUcontext>(&device);
    device.isPrimaryContextActive = true;
    ++primaryRetains;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  return onPrimary(ordinal, [](Device &) {
    require(primaryRetains != 0, cudaErrorDeviceUninitialized);
    --primaryRetains;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice ordinal) {
  return onPrimary(ordinal, [](Device &device) { device.reset(); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *isActive) {
  return onPrimary(ordinal, [&](Device &device) {
    pointee(flags) = device.flags;
    pointee(isActive) = int(device.isPrimaryContextActive);
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice ordinal, unsigned flags) {
  return ordinal == 0 ? via(cudaSetDeviceFlags, flags) : CUDA_ERROR_INVALID_DEVICE;
}

// The parameters only share out a real device's SMs.
CUresult cuCtxCreate(CUcontext *result, CUctxCreateParams *, unsigned flags, CUdevice ordinal) {
  return create(result, flags, ordinal);
}
extern "C" CUresult cuCtxCreate_v3(CUcontext *result, CUexecAffinityParam *, int, unsigned flags, CUdevice ordinal) {
  return create(result, flags, ordinal);
}
extern "C" CUresult cuCtxCreate_v2(CUcontext *result, unsigned flags, CUdevice ordinal) {
  return create(result, flags, ordinal);
}

CUresult cuCtxDestroy(CUcontext context) {
  const CUresult status = driverCall([&](Device &) { created().remove(context); });
  return status == CUDA_SUCCESS && currentContext() == context ? cuCtxPopCurrent(nullptr) : status;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  const CUresult status = context != nullptr ? checkContext(context) : CUDA_ERROR_INVALID_VALUE;
  if (status == CUDA_SUCCESS && currentContext() != nullptr) pushedContexts().push_back(currentContext());
  if (status == CUDA_SUCCESS) currentContext() = context;
  return status;
}

CUresult cuCtxPopCurrent(CUcontext *result) {
  if (currentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (result != nullptr) *result = static_cast<CUcontext>(currentContext());
  std::vector<ContextHandle> &stack = pushedContexts();
  currentContext() = stack.empty() ? nullptr : stack.back();
  if (!stack.empty()) stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (context == nullptr) return currentContext() != nullptr ? cuCtxPopCurrent(nullptr) : CUDA_SUCCESS;
  const CUresult status = checkContext(context);
  if (status == CUDA_SUCCESS) currentContext() = context;
  return status;
}

CUresult cuCtxGetCurrent(CUcontext *result) {
  return driverCall([&](Device &) { pointee(result) = static_cast<CUcontext>(currentContext()); });
}

CUresult cuCtxGetDevice_v2(CUdevice *ordinal, CUcontext context) {
  return driverCall([&](Device &device) {
    describe(device, context);
    pointee(ordinal) = 0;
  });
}
CUresult cuCtxGetDevice(CUdevice *ordinal) { return cuCtxGetDevice_v2(ordinal, nullptr); }

CUresult cuCtxGetFlags(unsigned *flags) {
  return driverCall([&](Device &device) { pointee(flags) = describe(device, nullptr).flags; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  return driverCall([&](Device &device) { pointee(id) = describe(device, context).id; });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
  // What every driver since CUDA 3.2 says.
  constexpr unsigned kVersion = 3020;
  return driverCall([&](Device &device) {
    describe(device, context);
    pointee(version) = kVersion;
  });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  const CUresult status = checkContext(context);
  return status == CUDA_SUCCESS ? via(cudaDeviceSynchronize) : status;
}
CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxSetLimit(CUlimit limit, size_t value) { return via(cudaDeviceSetLimit, limit, value); }
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) { return via(cudaDeviceGetLimit, value, limit); }
CUresult cuCtxSetCacheConfig(CUfunc_cache config) { return via(cudaDeviceSetCacheConfig, config); }
CUresult cuCtxGetCacheConfig(CUfunc_cache *config) { return via(cudaDeviceGetCacheConfig, config); }
CUresult cuCtxResetPersistingL2Cache() { return via(cudaCtxResetPersistingL2Cache); }
CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  return via(cudaDeviceGetStreamPriorityRange, least, greatest);
}
