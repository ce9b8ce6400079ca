// The device, errors, and what is said of the functions that are not simulated.
#include "call_stack.h"
#include "driver.h"
#include "tilecheck/core/error.h"

#include <cudaProfiler.h>

#include <algorithm>
#include <cstring>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

const char *nameOf(CUresult error) {
  switch (error) {
#include "error_names.inc"
  default: return nullptr;
  }
}

template <class Read> CUresult readProperties(CUdevice ordinal, Read read) {
  cudaDeviceProp properties;
  if (const CUresult status = via(cudaGetDeviceProperties, &properties, ordinal)) return status;
  return driverCall([&](Device &) { read(properties); });
}

bool isLibrary(const std::string &file, std::initializer_list<std::string_view> prefixes) {
  return file.find(".so") != std::string::npos &&
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

/// Why a binary called a driver function that is not simulated, and what to do about it.
Error explainRefusal(std::string_view function, const std::string &caller) {
  const std::string_view elsewhere = "'tilecheck lint' and 'tilecheck sim' check kernels without running the program";
  if (isLibrary(caller, {"libcudart"}))
    return Error("the program uses {}, and the simulator stands in for CUDA 12 and 13; build it with one of those",
                 caller);
  if (isLibrary(caller, {"libcublas", "libcudnn", "libcudss", "libcufft", "libcufile", "libcurand", "libcusolver",
                         "libcusparse", "libcutensor", "libnccl", "libnpp", "libnv"}))
    return Error("the program calls {}, whose machine code cannot be simulated; replace those calls with host code, or "
                 "note that {}",
                 caller, elsewhere);
  // Only a private copy of the runtime asks for this.
  if (function == "cuGetExportTable")
    return Error("'{}' has a static CUDA runtime that is stripped or older than CUDA 12, so the simulator cannot take "
                 "its place; do not strip it, or link it with '-cudart shared' (in CMake, "
                 "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)",
                 caller);
  return Error("'{}' calls {}, which the simulated driver does not have; {}", caller, function, elsewhere);
}

} // namespace

/// What every function of the Driver API that has no definition here calls.
extern "C" CUresult refuseDriverFunction(const char *name) {
  const std::string caller = binaryAt(captureFrames().front()).filename();
  // The compilers only look for the driver's cache, and do without.
  if (isLibrary(caller, {"libnvrtc", "libnvJitLink", "libnvvm"})) return CUDA_ERROR_NOT_SUPPORTED;
  return driverCall([&](Device &) { throw explainRefusal(name, caller); });
}

CUresult cuInit(unsigned flags) {
  return driverCall([&](Device &) { require(flags == 0); });
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = nameOf(error);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  const CUresult status = cuGetErrorName(error, text);
  if (status == CUDA_SUCCESS) *text = cudaGetErrorString(cudaError_t(error));
  return status;
}

CUresult cuDriverGetVersion(int *version) { return via(cudaDriverGetVersion, version); }
CUresult cuDeviceGetCount(int *count) { return via(cudaGetDeviceCount, count); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return ordinal == 0 ? via(cudaGetDevice, device) : CUDA_ERROR_INVALID_DEVICE;
}

// The two APIs number the device's attributes alike.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return via(cudaDeviceGetAttribute, value, attribute, device);
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
  return readProperties(device, [&](const cudaDeviceProp &all) { copyText(all.name, name, std::max(capacity, 0)); });
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return readProperties(device, [&](const cudaDeviceProp &all) { pointee(uuid) = all.uuid; });
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return readProperties(device, [&](const cudaDeviceProp &all) { pointee(bytes) = all.totalGlobalMem; });
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  return readProperties(device, [&](const cudaDeviceProp &all) {
    pointee(major) = all.major;
    pointee(minor) = all.minor;
  });
}

CUresult cuDeviceGetPCIBusId(char *text, int capacity, CUdevice device) {
  return via(cudaDeviceGetPCIBusId, text, capacity, device);
}
CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *text) {
  return via(cudaDeviceGetByPCIBusId, device, text);
}
CUresult cuDeviceCanAccessPeer(int *canAccess, CUdevice device, CUdevice peer) {
  return via(cudaDeviceCanAccessPeer, canAccess, device, peer);
}

// There is no profiler.
CUresult cuProfilerStart() { return cuInit(0); }
CUresult cuProfilerStop() { return cuInit(0); }

#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }
