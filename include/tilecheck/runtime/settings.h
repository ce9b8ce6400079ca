#pragma once

#include "tilecheck/check/checked_launch.h"

namespace tilecheck::runtime {

/// How launches are simulated, and which of them. A count of 0 sets no limit.
struct Settings {
  /// Empty for the one that the program was built for.
  std::string arch;
  uint64_t threads = 1;
  uint64_t instructionBudget = exec::kDefaultInstructionBudget;
  /// Only kernels that match one of these are run; all, if there are none.
  std::vector<std::string> kernelGlobs;
  /// For each process: in all, and of each kernel.
  uint64_t maxLaunches = 0, maxRepeats = 0;
  /// How many blocks of each grid are run.
  uint64_t blocks = 0;
  /// The process ends at its first finding of this severity or above.
  std::optional<Severity> stopAt;
  bool skipsChecks = false;
  check::TraceRequest trace;
  /// The program that tells a kernel's registers; empty if there is none.
  std::string ptxas;
  /// It is asked about every kernel, and not only where the answer changes what the program sees.
  bool reportsRegisters = false;
  /// Besides the CUDA Toolkit's and the C++ library's, which are recognised.
  std::vector<std::string> libraryFolders;
  /// If not empty, each launch is recorded in this folder.
  std::string recordingFolder;
};

std::string serialize(const Settings &settings);
Settings deserializeSettings(std::string_view text);

} // namespace tilecheck::runtime
