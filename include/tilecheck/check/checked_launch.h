#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/exec/launch.h"

namespace tilecheck::check {

/// What to write down of one block: a warp's requests, a byte's history, or that warp's part in that history.
struct TraceRequest {
  Dim3 block{0, 0, 0};
  std::optional<uint64_t> warp, byte;
  /// The array from whose start `byte` counts; empty for the block's shared memory.
  std::string array;
};

struct CheckOptions {
  /// Off only to measure what the checks cost.
  bool enabled = true;
  /// Those besides the well-known ones. A finding stands at the first frame outside all libraries.
  std::vector<std::string> libraryFolders;
  TraceRequest trace;
};

struct CheckedLaunch {
  exec::Outcome outcome;
  /// Its findings and its one LaunchResult. A stop is in here too: as a finding if the kernel is at fault for it by
  /// one of the rules, else as an error.
  Report report;
  /// Whole lines.
  std::string trace;
};

/// Runs a launch under every checker. The report is the same for any number of threads. Throws Error.
CheckedLaunch runChecked(const exec::Launch &launch, exec::GlobalMemory &memory, const CheckOptions &options = {});

} // namespace tilecheck::check
