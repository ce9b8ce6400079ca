#pragma once

#include "device.h"

#include <climits>

/// Copies and fills, checked as the driver checks them. All throw Failure.
namespace tilecheck::cuda {

inline constexpr size_t kMaxPitch = INT_MAX;

Operation makeCopy(Device &device, const cudaMemcpy3DParms &copy);
Operation makeCopy(Device &device, void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
Operation makeCopyToSymbol(Device &device, const void *symbol, const void *from, size_t bytes, size_t offset,
                           cudaMemcpyKind kind);
Operation makeCopyFromSymbol(Device &device, void *to, const void *symbol, size_t bytes, size_t offset,
                             cudaMemcpyKind kind);

/// `extent.width` counts elements of `elementBytes` bytes.
Operation makeFill(Device &device, cudaPitchedPtr target, cudaExtent extent, unsigned value, unsigned elementBytes = 1);

} // namespace tilecheck::cuda
