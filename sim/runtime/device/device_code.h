#pragma once

#include "fat_binary.h"

/// Finds the PTX in whatever a program hands to CUDA as device code. Everything here throws Error.
namespace tilecheck::cuda {

struct DeviceCode {
  /// Modules to be linked.
  std::vector<std::string> ptx;
  /// Not empty if a GPU would run code that was compiled differently.
  std::string notice;
};

/// `image` is PTX, a fat binary, the result of `joinPtx`, or a cubin whose PTX was remembered. `name` is for messages.
DeviceCode readDeviceCode(const void *image, const std::string &name, unsigned capability);
/// For a host object file or an archive that is given to the driver's linker.
DeviceCode readEmbeddedDeviceCode(std::string_view file, const std::string &name, unsigned capability);

/// What the driver's linker gives in place of a cubin. One module stays as it is.
std::string joinPtx(std::span<const std::string> modules);

/// Thread-safe.
void rememberPtx(const void *cubin, std::string ptx);

} // namespace tilecheck::cuda
