#pragma once

#include "device.h"
#include "tilecheck/runtime/launcher.h"

namespace tilecheck::cuda {

/// What the program says about a launch, besides the kernel and its arguments.
struct LaunchConfig {
  LaunchShape shape;
  /// Decides the shape's cluster, together with what the kernel requires.
  std::optional<Dim3> cluster;
  bool isCooperative = false;
  CallStack origin;
};

/// A launch that the device accepted.
struct KernelCall {
  Function *function = nullptr;
  runtime::LaunchRequest request;
  CallStack origin;
  /// What the request points into.
  std::shared_ptr<LoadedCode> code;
  /// Into the request's arguments, for cudaGraphKernelNodeGetParams.
  std::vector<void *> argumentPointers;
};

/// Checks a launch as the driver would and copies its arguments. One that is over a limit is reported, and fails.
/// Throws Failure and Error.
/// The arguments are given one by one, or in the driver's list `extra`.
Operation makeKernelCall(Device &device, const void *handle, LaunchConfig config, void **arguments,
                         void **extra = nullptr);
/// Makes the call in a stream, with the attributes that `given` has.
void submitKernelCall(Device &device, const void *handle, const cudaLaunchConfig_t &given, CallStack origin,
                      void **arguments, void **extra = nullptr);

/// Reports, and fails, if the architecture cannot give the kernel that many dynamic bytes.
void checkOptIn(Device &device, Function &function, uint64_t dynamicBytes, const CallStack &origin);

/// False for a kernel that --kernel leaves out. Such a kernel is never decoded, so it may hold anything.
bool isSelected(Device &device, const Function &function);
/// Static shared memory, and the most threads in a block.
KernelLimits limitsOf(Device &device, const Function &function);

inline bool hasClusters(const Arch &arch) { return arch.capability >= 90; }
/// The cluster that a launch's attributes ask for.
std::optional<Dim3> clusterOf(const cudaLaunchConfig_t &config);
/// From the kernel's source or from cudaFuncSetAttribute.
std::optional<Dim3> requiredClusterOf(Device &device, const Function &function);
/// The required cluster or the given one. Fails if they differ, or if an extent is zero.
std::optional<Dim3> chooseCluster(Device &device, const Function &function, std::optional<Dim3> given);
/// In blocks.
uint64_t largestCluster(Device &device, const Function &function);

/// How many blocks one SM can hold.
uint64_t residentBlocks(Device &device, const Function &function, uint64_t threads, uint64_t dynamicBytes);

inline Dim3 toExtent(dim3 value) { return {value.x, value.y, value.z}; }
inline dim3 toCuda(Dim3 value) { return {value.x, value.y, value.z}; }

} // namespace tilecheck::cuda
