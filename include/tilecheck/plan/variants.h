#pragma once

#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// Makes further launches of one site from those that were planned, by changing what was made up. Each meets the site's
/// conditions and keeps the limits that its model kept. No solver is asked, so a change may be refused that one could
/// have made. The arguments must outlive it.
class LaunchVariants {
public:
  LaunchVariants(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch, const TrialPlan &plan);

  /// The symbols that the kernel's paths and shared addresses depend on: counts and lengths, and truth values.
  std::vector<symbolic::Term> sizes, flags;

  /// Sets each of `symbols` that the conditions let go, to `value` or else to a small multiple of it.
  std::optional<TrialLaunch> with(const TrialLaunch &model, std::span<const symbolic::Term> symbols,
                                  uint64_t value) const;
  /// These three need the caller to pick that part of the launch.
  std::optional<TrialLaunch> withBlock(const TrialLaunch &model, Dim3 block) const;
  std::optional<TrialLaunch> withGrid(const TrialLaunch &model, Dim3 grid) const;
  std::optional<TrialLaunch> withMostBytes(const TrialLaunch &model) const;
  /// The one block of the launch in which the symbols have these values.
  std::optional<TrialLaunch> replay(const TrialLaunch &model, const symbolic::Assignment &values,
                                    Dim3 blockIndex) const;

  /// Whether whoever calls the host code chooses it, under no test that was not followed.
  bool isFree(const symbolic::Term &symbol) const { return plan.inputs.free.contains(symbol); }
  /// The blocks that the kernel may have been written for, the likeliest first; none if the host computes the block.
  std::vector<Dim3> likelyBlocks() const;
  /// The lengths that the kernel's tiles suggest.
  std::vector<uint64_t> tileLengths() const;

private:
  bool admits(const TrialLaunch &model, const symbolic::Assignment &values) const;
  bool change(const TrialLaunch &model, symbolic::Assignment &values, std::span<const symbolic::Term> symbols,
              uint64_t value) const;
  std::optional<TrialLaunch> withExtent(const TrialLaunch &model, const frontend::SymbolicDim3 &extent,
                                        Dim3 value) const;
  std::optional<TrialLaunch> finish(const TrialLaunch &model, symbolic::Assignment values) const;

  const frontend::LaunchSite &site;
  const KernelTraits &kernel;
  const Arch &arch;
  const TrialPlan &plan;
  std::vector<symbolic::Term> conditions, limits;
};

} // namespace tilecheck::analysis
