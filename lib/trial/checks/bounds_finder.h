#pragma once

#include "trial_context.h"

#include <set>

namespace tilecheck::analysis {

/// Finds the accesses of one block that leave their dimension, member, array or launch, or that are misaligned.
class BoundsFinder {
public:
  /// `context` must outlive it.
  explicit BoundsFinder(const TrialContext &context) : context(context), hasRunInBounds(context.kernel.ops.size()) {}

  /// An Index, Member or Overrun marker, which bears on the warp's next access.
  void bound(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes, const uint64_t *values);
  /// The fault of this access, if it is the op's first.
  std::optional<TrialFault> access(const TracedAccess &access);
  /// Tells a fault past the launch's bytes how many the kernel went on to need.
  void complete(TrialFault &fault) const;

private:
  struct Breach {
    const frontend::Marker *marker;
    const exec::Warp *warp;
    LaneMask lanes;
    Lanes<int64_t> values;
  };

  std::optional<TrialFault> findFault(const TracedAccess &access);
  TrialFault describeIndex(const TracedAccess &access, unsigned lane, const frontend::Marker &marker,
                           int64_t index) const;
  TrialFault describeMember(const TracedAccess &access, unsigned lane, const frontend::Marker &marker,
                            int64_t byte) const;
  TrialFault describeOverrun(const TracedAccess &access, unsigned lane) const;
  TrialFault describeRange(const TracedAccess &access, unsigned lane) const;
  TrialFault describeAlignment(const TracedAccess &access, unsigned lane) const;

  const TrialContext &context;
  std::vector<Breach> breaches;
  /// For each op and warp, the lanes that have run it in bounds.
  std::vector<std::vector<LaneMask>> hasRunInBounds;
  std::set<uint32_t> faultyOps;
  int64_t dynamicEnd = 0;
};

} // namespace tilecheck::analysis
