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
  /// `fitsBlock` or `fitsBytes` in words, with the bound that it sets near the example's values.
  std::string describe(const symbolic::Term &fits, const ValueSearch &example) const;
  /// Whether the launch needs an opt-in that only code which was not followed can have made.
  bool mayLackOptIn(const ValueSearch &launch) const;

private:
  const frontend::LaunchSite &site;
  const KernelTraits &kernel;
  const Arch &arch;
  symbolic::Term threads, optIn;
  uint32_t maxThreads;
};

Dim3 valueOf(const ValueSearch &search, const frontend::SymbolicDim3 &extent);

} // namespace tilecheck::analysis
