// Copies and fills.
#include "api.h"
#include "transfers.h"

using namespace tilecheck::cuda;

namespace {

template <class Make> cudaError_t submit(cudaStream_t stream, Make make) {
  return deviceCall([&](Device &device) { device.streams.use(stream).submit(make(device)); });
}

/// Work is done at once, so waiting for it matters only in a capture, where it fails.
cudaError_t waitAfter(cudaError_t status) { return status == cudaSuccess ? cudaStreamSynchronize(nullptr) : status; }

} // namespace

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return submit(stream, [&](Device &device) { return makeCopy(device, to, from, bytes, kind); });
}

cudaError_t cudaMemcpyPeerAsync(void *to, int toOrdinal, const void *from, int fromOrdinal, size_t bytes,
                                cudaStream_t stream) {
  if (toOrdinal != 0 || fromOrdinal != 0) return lastError() = cudaErrorInvalidDevice;
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream) {
  return submit(stream, [&](Device &device) { return makeCopy(device, pointee(copy)); });
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  const cudaMemcpy3DParms copy{.srcPtr = {const_cast<void *>(from), fromPitch, width, height},
                               .dstPtr = {to, toPitch, width, height},
                               .extent = {width, height, 1},
                               .kind = kind};
  return cudaMemcpy3DAsync(&copy, stream);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return submit(stream, [&](Device &device) { return makeCopyToSymbol(device, symbol, from, bytes, offset, kind); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return submit(stream, [&](Device &device) { return makeCopyFromSymbol(device, to, symbol, bytes, offset, kind); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr target, int value, cudaExtent extent, cudaStream_t stream) {
  return submit(stream, [&](Device &device) { return makeFill(device, target, extent, value); });
}

cudaError_t cudaMemset2DAsync(void *target, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return cudaMemset3DAsync({target, pitch, width, height}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemsetAsync(void *target, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(target, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return waitAfter(cudaMemcpyAsync(to, from, bytes, kind));
}
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy) { return waitAfter(cudaMemcpy3DAsync(copy)); }
cudaError_t cudaMemset(void *target, int value, size_t bytes) { return cudaMemsetAsync(target, value, bytes); }
cudaError_t cudaMemset3D(cudaPitchedPtr target, int value, cudaExtent extent) {
  return cudaMemset3DAsync(target, value, extent);
}

cudaError_t cudaMemcpyPeer(void *to, int toOrdinal, const void *from, int fromOrdinal, size_t bytes) {
  return cudaMemcpyPeerAsync(to, toOrdinal, from, fromOrdinal, bytes);
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return waitAfter(cudaMemcpy2DAsync(to, toPitch, from, fromPitch, width, height, kind));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return waitAfter(cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return waitAfter(cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind));
}

cudaError_t cudaMemset2D(void *target, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(target, pitch, value, width, height);
}
