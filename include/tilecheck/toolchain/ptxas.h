#pragma once

#include "tilecheck/core/occupancy.h"
#include "tilecheck/toolchain/compile_options.h"

namespace tilecheck::toolchain {

/// Asks ptxas what kernels need. Its answers live in the user's cache. Thread-safe, also among processes.
struct Ptxas {
  Path program;
  /// "sm_90a".
  std::string target;
  /// As the build gives them to ptxas. Those that do not bear on registers are left out.
  std::string options;

  /// Throws Error, with ptxas's own complaint.
  ThreadResources resourcesOf(std::string_view ptx, const std::string &symbol) const;
};

/// What nvcc would pass on to ptxas.
std::string ptxasOptionsOf(const CompileOptions &options);

} // namespace tilecheck::toolchain
