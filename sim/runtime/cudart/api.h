#pragma once

#include "device.h"

// The API's own declarations give its definitions C linkage.
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

namespace tilecheck::cuda {

/// There is one device.
inline void requireDevice(int ordinal) { require(ordinal == 0, cudaErrorInvalidDevice); }
inline void requireCacheConfig(cudaFuncCache config) { require(unsigned(config) <= cudaFuncCachePreferEqual); }

} // namespace tilecheck::cuda
