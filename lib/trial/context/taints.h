#pragma once

#include "tilecheck/check/traced_access.h"

namespace tilecheck::analysis {

using check::kNoView, check::Taint, check::ThreadAccess, check::TracedAccess, check::ViewId;

// The bits of a Taint: what a value or a path depends on that the program may never produce.
inline constexpr Taint kLoaded = 1;   ///< Made-up global memory.
inline constexpr Taint kArgument = 2; ///< A made-up argument.
inline constexpr Taint kGrid = 4;     ///< blockIdx or gridDim, which are made up only in some trials.
inline constexpr Taint kRacing = 8;   ///< A load that races. Only the run that follows such loads sets it.

} // namespace tilecheck::analysis
