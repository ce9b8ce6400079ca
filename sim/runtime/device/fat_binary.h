#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tilecheck::cuda {

/// One object file's PTX or machine code for one architecture. It points into the fat binary.
struct CodeImage {
  unsigned capability = 0;
  std::span<const std::byte> payload;
  uint64_t flags = 0, plainBytes = 0;
  /// What the build would have ptxas take.
  std::string_view options;

  /// Both throw Error.
  std::string bytes() const;
  std::string text() const;
};

/// The device code of one object file.
struct DeviceObject {
  std::vector<CodeImage> ptx, machineCode;

  /// The newest that a device can run; null if there is none.
  const CodeImage *machineCodeFor(unsigned capability) const;
};

/// True for a fat binary, and for the wrapper of one that a program passes to __cudaRegisterFatBinary.
bool isFatBinary(const void *image);
/// There is one object, unless the device code is relocatable. Throws Error.
std::vector<DeviceObject> readFatBinary(const void *image);
/// Those that a host object file or an archive embeds. Throws Error.
std::vector<DeviceObject> findFatBinaries(std::string_view file);

} // namespace tilecheck::cuda
