#pragma once

#include "device.h"

/// The registers of a program's kernels. Each function here gives nothing where they cannot be found.
namespace tilecheck::cuda {

/// As a GPU would have them: from the machine code that the program brings, or else from ptxas with the program's
/// options. Nothing for code that the program loaded itself, whose options are not known.
std::optional<ThreadResources> resourcesOf(Device &device, const Function &function);

/// For a launch of that many threads. Unless the settings ask for more, ptxas runs only where they may not fit. For
/// code that the program loaded itself, it runs with no options.
std::optional<ThreadResources> resourcesForLaunch(Device &device, const Function &function, uint64_t threads);

inline bool areOptionsKnown(const Function &function) { return function.module->fatBinary != nullptr; }

} // namespace tilecheck::cuda
