#pragma once

#include "trial_fault.h"

namespace tilecheck::analysis {

enum class Standing {
  Certain,  ///< It has a witness under a launch that the program makes.
  Possible, ///< It depends on something made up, so it is at most a warning.
  Assumed,  ///< The made-up values are to blame: the kernel is taken to need others.
};

Standing judge(const TrialFault &fault, const Trial &trial);

} // namespace tilecheck::analysis
