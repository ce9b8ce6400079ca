#include "severity.h"

namespace tilecheck::analysis {
namespace {

using enum Standing;

Standing judgeBounds(const TrialFault &fault, const Trial &trial) {
  const TrialLaunch &launch = trial.launch;
  const Taint address = fault.addressTaint() & trial.madeUp(), any = fault.taint() & trial.madeUp();
  if ((address & kLoaded) != 0) return Assumed;
  const bool bytesMatter = fault.exceedsLaunch && launch.areDynamicBytesMadeUp;
  if (any == 0 && !launch.isBlockMadeUp && !bytesMatter) return Certain;
  if (fault.isInevitable) return Possible;
  if (fault.growsWithBlock && (address & kArgument) == 0) return Possible;
  if (bytesMatter)
    return trial.areBytesDerived && ((any & kArgument) != 0 || launch.isBlockMadeUp) ? Possible : Assumed;
  if (launch.isBlockMadeUp || (address & kArgument) != 0) return Assumed;
  // `if (i < n)` with i counted over the grid cannot keep an index in range; `if (threadIdx.x < n)` can.
  const bool guardMayBound = (any & kArgument) != 0 && (fault.taint() & kGrid) == 0;
  return guardMayBound ? Assumed : Possible;
}

} // namespace

Standing judge(const TrialFault &fault, const Trial &trial) {
  if (fault.is(rules::OutOfTile)) return judgeBounds(fault, trial);
  const Taint address = fault.addressTaint() & trial.madeUp(), any = fault.taint() & trial.madeUp();
  const bool isBlockMadeUp = trial.launch.isBlockMadeUp;
  if (any == 0 && !isBlockMadeUp) return Certain;
  if (fault.isInevitable) return Possible;
  if (fault.is(rules::UninitializedRead) && (isBlockMadeUp || !trial.isVisible || (any & kLoaded) != 0)) return Assumed;
  // A scatter by loaded ranks is as ordinary as a loaded index, and its ranks differ.
  const bool needsLoadedValues = fault.isDoubleWrite || !fault.is(rules::MissingBarrier);
  if ((address & kLoaded) != 0 && needsLoadedValues && !fault.is(rules::DivergentBarrier)) return Assumed;
  // Arguments that were made up one by one may not fit together, as the strides and sizes of a real launch do.
  return (address & kArgument) != 0 && !trial.isVisible ? Assumed : Possible;
}

} // namespace tilecheck::analysis
