// Launches.
#include "api.h"
#include "kernel_call.h"

#include <utility>

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

/// What stood between <<< and >>>. They nest, as an argument may itself launch a kernel.
struct PendingLaunch {
  dim3 grid, block;
  size_t sharedBytes = 0;
  cudaStream_t stream = nullptr;
  CallStack origin;
};
thread_local std::vector<PendingLaunch> pendingLaunches;
/// The stack at the <<< >>> whose stub is running. The stub's own frames would point at the kernel.
thread_local std::optional<CallStack> stubOrigin;

cudaError_t launch(const void *stub, const cudaLaunchConfig_t &config, void **arguments) {
  std::optional<CallStack> origin = std::exchange(stubOrigin, {});
  if (!origin) origin = captureCallStack();
  return deviceCall([&](Device &device) { submitKernelCall(device, stub, config, std::move(*origin), arguments); });
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream) {
  pendingLaunches.push_back({grid, block, sharedBytes, stream, captureCallStack()});
  return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *sharedBytes, cudaStream_t *stream) {
  if (pendingLaunches.empty()) return lastError() = cudaErrorMissingConfiguration;
  PendingLaunch &pending = pendingLaunches.back();
  std::tie(*grid, *block, *sharedBytes, *stream) =
      std::tie(pending.grid, pending.block, pending.sharedBytes, pending.stream);
  stubOrigin = std::move(pending.origin);
  pendingLaunches.pop_back();
  return cudaSuccess;
}

extern "C" cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) { return cudaGetKernel(kernel, stub); }

extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                          size_t sharedBytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, sharedBytes, stream);
}

// NOLINTEND(bugprone-reserved-identifier)

// A kernel has one handle for all purposes.
cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return apiCall([&](Device &device) {
    pointee(kernel) = static_cast<cudaKernel_t>(const_cast<void *>(device.registry.function(stub).handle));
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t *>(function), stub);
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t sharedBytes,
                             cudaStream_t stream) {
  return launch(stub, {grid, block, sharedBytes, stream}, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t sharedBytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  return launch(stub, {grid, block, sharedBytes, stream, &cooperative, 1}, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub, void **arguments) {
  return config != nullptr ? launch(stub, *config, arguments) : lastError() = cudaErrorInvalidValue;
}
