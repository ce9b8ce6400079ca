#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tilecheck::cuda {

/// One object file's PTX for one architecture. It points into the fat binary.
struct PtxImage {
  unsigned capability = 0;
  std::span<const std::byte> payload;
  uint64_t flags = 0, plainBytes = 0;

  /// Throws Error.
  std::string text() const;
};

/// The device code of one object file.
struct DeviceObject {
  std::vector<PtxImage> ptx;
  /// The compute capabilities that it has machine code for.
  std::vector<unsigned> machineCode;
};

/// True for a fat binary, and for the wrapper of one that a program passes to __cudaRegisterFatBinary.
bool isFatBinary(const void *image);
/// There is one object, unless the device code is relocatable. Throws Error.
std::vector<DeviceObject> readFatBinary(const void *image);
/// Those that a host object file or an archive embeds. Throws Error.
std::vector<DeviceObject> findFatBinaries(std::string_view file);

} // namespace tilecheck::cuda
