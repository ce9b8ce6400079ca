#pragma once

#include "value_search.h"

#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// The limits on one site's launches, as terms. The arguments must outlive it.
class LaunchLimits {
public:
  LaunchLimits(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch);

  /// Truth values: no extent is zero, and each of the limits is kept.
  symbolic::Term isNotEmpty, fitsBlock, fitsGrid, fitsBytes;
  /// The most dynamic bytes that a launch may ask for. An opt-in that is not known counts as the largest.
  symbolic::Term allowedBytes;

  /// The finding for the launch with these values, taking only the given parts of it as they are.
  std::optional<Finding> check(const ValueSearch &launch, bool judgesBlock, bool judgesGrid, bool judgesBytes) const;
  /// What must hold of values that the host does not bound. `launches` has the site's conditions.
  std::vector<std::string> assumptions(const ValueSearch &launches, const ValueSearch &example) const;

private:
  const frontend::LaunchSite &site;
  const KernelTraits &kernel;
  const Arch &arch;
  symbolic::Term threads, optIn;
  uint32_t maxThreads;
};

Dim3 valueOf(const ValueSearch &search, const frontend::SymbolicDim3 &extent);

} // namespace tilecheck::analysis
