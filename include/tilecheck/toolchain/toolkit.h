#pragma once

#include "tilecheck/toolchain/files.h"

#include <vector>

namespace tilecheck::toolchain {

/// An installed CUDA Toolkit.
struct Toolkit {
  Path nvcc;
  /// Holds include/: what Clang takes as --cuda-path.
  Path root;
  /// "13.0".
  std::string version;
  /// The C++ compiler that nvcc is to drive; empty for nvcc's own choice.
  Path hostCompiler;

  /// The toolkit's own include folders, CCCL's among them.
  std::vector<Path> includeFolders() const;
  Path libdevice() const;
  /// What nvcc compiles for if it is given no architecture: "sm_75".
  std::string defaultArchitecture() const;
};

/// The first of these that is named: `cudaPath` (from --cuda-path), `buildToolkit` (from the user's build), CUDA_HOME,
/// and the toolkit that tilecheck was set up with. Throws Error if that folder holds none.
Toolkit findToolkit(const Path &cudaPath, const Path &buildToolkit = {});

/// The include folders of the PyTorch in the active Python environment, and Python's own; none if it has no PyTorch.
/// Nothing is run.
std::vector<Path> findPyTorchFolders();

/// The folder that holds this program's bin/, lib/ and share/.
Path installFolder();

/// A program that CMake found, or its namesake in the conda environment that tilecheck is installed in.
Path setUpProgram(const Path &configured);

/// The GCC that tilecheck was set up with, or empty if there is none.
Path setUpHostCompiler();

} // namespace tilecheck::toolchain
