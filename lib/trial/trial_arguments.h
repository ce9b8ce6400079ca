#pragma once

#include "global_accesses.h"

namespace tilecheck::analysis {

/// A launch's arguments as the kernel takes them, with what is known of each byte.
struct PackedArguments {
  PackedArguments(const exec::Kernel &kernel, const TrialLaunch &launch);

  std::vector<std::byte> bytes;
  std::vector<Taint> taints;
  std::vector<uint8_t> isConstant;
  std::vector<GlobalAccesses::Buffer> buffers;
};

} // namespace tilecheck::analysis
