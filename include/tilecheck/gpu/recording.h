#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/toolchain/files.h"

#include <span>

namespace tilecheck::gpu {

using Bytes = std::vector<std::byte>;

/// Global memory that a launch can reach, as it was before the launch.
struct Buffer {
  /// For messages: "the buffer in argument 2", "variable 'table'".
  std::string description;
  /// The PTX name, if it is a module's variable.
  std::string variable;
  /// Where it lay when it was recorded. Pointers in the recording, also those in its results, refer to this.
  uint64_t address = 0;
  Bytes content;
};

/// What one device made of a launch.
struct Results {
  /// "simulator", or the GPU's name.
  std::string device;
  /// Why the launch did not finish; then there are no buffers.
  std::string failure;
  /// One for each buffer of the recording; empty if the launch left it as it was.
  std::vector<Bytes> buffers;
  /// On a GPU, only if Nsight Compute measured them.
  bool hasWavefronts = false;
  std::vector<LineTraffic> lines;
  /// The same for global memory. Nsight Compute does not count its requests.
  bool hasSectors = false;
  std::vector<LineSectors> globalLines;
};

/// One launch with all that it depends on, and its results on one device.
struct Recording {
  /// One text for each separately compiled module.
  std::vector<std::string> ptx;
  std::vector<std::string> libraryFolders;
  uint64_t capability = 0;
  std::string kernelSymbol;
  LaunchShape shape;
  bool isCooperative = false;
  Bytes arguments;
  std::vector<uint64_t> argumentOffsets;
  std::vector<Buffer> buffers;
  Results results;

  /// What a buffer held after the launch that gave `results`.
  const Bytes &contentAfter(const Results &results, size_t index) const {
    return results.buffers[index].empty() ? buffers[index].content : results.buffers[index];
  }
};

/// Copies the program's variables, and every buffer that a pointer in those or in the arguments leads to. PTX does not
/// mark pointers, so any aligned 64-bit word that holds a buffer's address counts as one.
std::vector<Buffer> captureBuffers(const exec::Program &program, const exec::Kernel &kernel,
                                   std::span<const std::byte> arguments, exec::GlobalMemory &memory);

/// Both throw Error; `load` also for a file of a later format version.
void save(const Recording &recording, const toolchain::Path &path);
Recording load(const toolchain::Path &path);

/// Drops the folders from the paths of source files, which say nothing on another machine.
void removeFolders(Recording &recording);

} // namespace tilecheck::gpu
