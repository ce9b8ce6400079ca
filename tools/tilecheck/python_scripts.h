#pragma once

#include "tilecheck/toolchain/process.h"
#include "tilecheck/toolchain/toolkit.h"

#include <span>

namespace tilecheck::cli {

/// Has any Python that the process starts adapt PyTorch, Triton, CuPy and Numba to the simulated device.
void attachToPython(toolchain::Process &process);

/// Runs a script with the `python` on PATH, and has it write a launch description into `folder` for each kernel that it
/// launches. Its output goes to standard error. Returns why the script failed; empty if it did not. Throws Error.
std::string describeLaunchesOf(const toolchain::Path &script, std::span<const std::string> arguments,
                               const std::string &target, const toolchain::Path &folder);

} // namespace tilecheck::cli
