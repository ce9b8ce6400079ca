#pragma once

#include "tilecheck/check/checked_launch.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/runtime/settings.h"

namespace tilecheck::runtime {

struct LaunchRequest {
  exec::Program *program = nullptr;
  const exec::Kernel *kernel = nullptr;
  /// The PTX of each module that was linked into the program, for recordings.
  std::span<const std::string> ptx;
  LaunchShape shape;
  std::vector<std::byte> arguments;
  /// From cudaFuncAttributeMaxDynamicSharedMemorySize.
  std::optional<uint64_t> optInDynamicBytes;
  bool isCooperative = false;
  /// For the report, if they are known.
  std::optional<ThreadResources> resources;
};

/// `name` is for messages. Throws Error.
ptx::Module parseAndLink(std::span<const std::string> ptx, const std::string &name);

/// The launch-limit finding of a launch that the device would refuse. It stands at the kernel.
std::optional<Finding> checkLimits(const LaunchRequest &request);

/// False where any count of registers allows the block, or the kernel has told ptxas of it.
bool mayLackRegisters(const exec::Kernel &kernel, uint64_t threads);
/// `ptx` is that of the program, and `options` those of its build. Nothing for relocatable code or without ptxas, nor
/// where that fails, which `report` is told.
std::optional<ThreadResources> askPtxas(const exec::Program &program, std::span<const std::string> ptx,
                                        const std::string &symbol, const std::string &options, const Settings &settings,
                                        Report &report);

/// Runs a legal launch under the checkers: on a sample of its blocks if the settings ask for one, and with progress on
/// a terminal. Throws Error.
check::CheckedLaunch simulate(const LaunchRequest &request, exec::GlobalMemory &memory, const Settings &settings);

/// The symbol of the one kernel that matches a glob, or of the only one if that is empty. Throws Error.
std::string chooseKernel(const exec::Program &program, const std::string &wanted);
/// That of the settings, else the module's own.
const Arch &archFor(const ptx::Module &module, const Settings &settings);
/// False if --kernel leaves it out.
bool isSelected(const std::string &symbol, const Settings &settings);

/// Where the kernel's code starts.
Place placeOf(const exec::Kernel &kernel);

/// True if the glob matches the kernel's plain name, its name with namespaces and template arguments, or its symbol.
bool matchesKernel(const std::string &glob, const std::string &symbol);
/// "ns::product<float, 32>".
std::string qualifiedName(const std::string &symbol);

} // namespace tilecheck::runtime
