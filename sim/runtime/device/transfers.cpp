#include "transfers.h"

#include <cstring>

namespace tilecheck::cuda {
namespace {

/// Rows of bytes in a pitched buffer.
struct Box {
  std::byte *start = nullptr;
  size_t pitch = 0, slicePitch = 0;

  std::byte *row(size_t y, size_t z) const { return start + y * pitch + z * slicePitch; }
};

Box checkedBox(const Device &device, const cudaPitchedPtr &buffer, cudaPos position, cudaExtent extent,
               bool mustBeDevice, cudaError_t badPitch = cudaErrorInvalidPitchValue) {
  Box box{static_cast<std::byte *>(buffer.ptr), buffer.pitch, buffer.pitch * buffer.ysize};
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return box;
  require(buffer.ptr != nullptr);
  if (extent.height > 1 || extent.depth > 1) {
    require(extent.width <= buffer.pitch && buffer.pitch <= kMaxPitch, badPitch);
    require(position.x <= buffer.pitch - extent.width);
  }
  if (extent.depth > 1) require(extent.height <= buffer.ysize && position.y <= buffer.ysize - extent.height);
  box.start = box.row(position.y, position.z) + position.x;
  device.allocations.requireAccessible(
      box.start, box.row(extent.height - 1, extent.depth - 1) - box.start + extent.width, mustBeDevice);
  return box;
}

template <class Visit> void forEachRow(cudaExtent extent, Visit visit) {
  if (extent.width == 0) return;
  for (size_t z = 0; z < extent.depth; ++z)
    for (size_t y = 0; y < extent.height; ++y) visit(y, z);
}

std::byte *bytesOfSymbol(Device &device, const void *symbol, size_t bytes, size_t offset) {
  const exec::Region region = device.regionOf(device.registry.variable(symbol));
  require(region.holds(region.address + offset, bytes));
  return region.data + offset;
}

} // namespace

Operation makeCopy(Device &device, const cudaMemcpy3DParms &copy) {
  const cudaMemcpyKind kind = copy.kind;
  require(unsigned(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  require(copy.srcArray == nullptr && copy.dstArray == nullptr);
  const bool isOnDevice = kind == cudaMemcpyDeviceToDevice;
  const Box from =
      checkedBox(device, copy.srcPtr, copy.srcPos, copy.extent, isOnDevice || kind == cudaMemcpyDeviceToHost);
  const Box to =
      checkedBox(device, copy.dstPtr, copy.dstPos, copy.extent, isOnDevice || kind == cudaMemcpyHostToDevice);
  return {cudaGraphNodeTypeMemcpy, [from, to, extent = copy.extent] {
            forEachRow(extent, [&](size_t y, size_t z) { std::memmove(to.row(y, z), from.row(y, z), extent.width); });
          }};
}

Operation makeCopy(Device &device, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return makeCopy(device,
                  {.srcPtr = {const_cast<void *>(from)}, .dstPtr = {to}, .extent = {bytes, 1, 1}, .kind = kind});
}

Operation makeCopyToSymbol(Device &device, const void *symbol, const void *from, size_t bytes, size_t offset,
                           cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
  return makeCopy(device, bytesOfSymbol(device, symbol, bytes, offset), from, bytes, kind);
}

Operation makeCopyFromSymbol(Device &device, void *to, const void *symbol, size_t bytes, size_t offset,
                             cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
  return makeCopy(device, to, bytesOfSymbol(device, symbol, bytes, offset), bytes, kind);
}

Operation makeFill(Device &device, cudaPitchedPtr target, cudaExtent extent, unsigned value, unsigned elementBytes) {
  require(elementBytes == 1 || elementBytes == 2 || elementBytes == 4);
  extent.width *= elementBytes;
  const Box box = checkedBox(device, target, {}, extent, true, cudaErrorInvalidValue);
  return {cudaGraphNodeTypeMemset, [=] {
            forEachRow(extent, [&](size_t y, size_t z) {
              if (elementBytes == 1)
                std::memset(box.row(y, z), int(value), extent.width);
              else
                for (size_t x = 0; x < extent.width; x += elementBytes)
                  std::memcpy(box.row(y, z) + x, &value, elementBytes);
            });
          }};
}

} // namespace tilecheck::cuda
