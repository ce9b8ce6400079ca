#pragma once

#include "device_module.h"

namespace tilecheck::frontend {

/// Adds to a file's device code the definitions that it lacks and the others have, as `nvcc -rdc` would, and takes
/// their facts. Throws Error if they cannot be linked.
void linkDeviceCode(DeviceModule &own, std::span<const std::shared_ptr<DeviceModule>> others);

} // namespace tilecheck::frontend
