#pragma once

#include "tilecheck/check/hazard.h"
#include "trial_context.h"

namespace tilecheck::analysis {

/// Finds the subscripts that leave their dimension or their struct member, which PTX no longer shows.
class SubscriptChecker {
public:
  /// The arguments must outlive it.
  SubscriptChecker(const TrialContext &context, check::HazardLog &log) : context(context), log(log) {}

  /// An Index, Member or Overrun marker, which bears on the warp's next access.
  void bound(const frontend::Marker &marker, const exec::Warp &warp, LaneMask lanes, const uint64_t *values,
             const std::function<Taint(unsigned lane)> &taintOf);
  /// For before the bounds of the whole array are checked, so that its more exact hazard is the one that is kept.
  /// False if a subscript is out of range.
  bool holds(const TracedAccess &access);

private:
  struct Breach {
    const frontend::Marker *marker;
    const exec::Warp *warp;
    LaneMask lanes;
    Lanes<int64_t> values;
    Taint taint;
  };

  const TrialContext &context;
  check::HazardLog &log;
  std::vector<Breach> breaches;
};

} // namespace tilecheck::analysis
