#pragma once

#include "device.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace tilecheck::cuda {

/// Runs a call of the Runtime API for the Driver API, which has no last error and makes no context current.
template <class Call> CUresult asDriverCall(Call call) {
  const cudaError_t error = lastError();
  auto *const context = currentContext();
  const cudaError_t status = call();
  lastError() = error;
  currentContext() = context;
  // The two APIs number their other errors alike.
  switch (status) {
  case cudaErrorInvalidDeviceFunction: return CUDA_ERROR_INVALID_HANDLE;
  case cudaErrorInvalidPitchValue:
  case cudaErrorInvalidMemcpyDirection: return CUDA_ERROR_INVALID_VALUE;
  default: return CUresult(status);
  }
}

inline CUresult driverCall(const ApiBody &body) {
  return asDriverCall([&] { return apiCall(body); });
}

/// For a function that differs from the runtime's only in the names of its types.
template <class... Parameters, class... Arguments>
CUresult via(cudaError_t (*function)(Parameters...), Arguments... arguments) {
  return asDriverCall([&] { return function(Parameters(arguments)...); });
}

inline void *pointerTo(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

/// Puts as much of the text as fits into the caller's buffer. Throws Failure.
inline void copyText(std::string_view text, char *buffer, size_t capacity) {
  require(buffer != nullptr && capacity > 0);
  buffer[text.copy(buffer, capacity - 1)] = '\0';
}

/// The calling thread's. Throws Failure if it has none.
inline CUcontext requireContext() {
  require(currentContext() != nullptr, cudaErrorDeviceUninitialized);
  return static_cast<CUcontext>(currentContext());
}

/// Empties the logs among the options of a load or a link, as nothing is compiled.
void clearLogs(unsigned count, const CUjit_option *options, void **values);

} // namespace tilecheck::cuda
