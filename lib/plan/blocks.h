#pragma once

#include "tilecheck/plan/trial_plan.h"

/// Guesses at the block, where the host code does not give it.
namespace tilecheck::analysis {

/// A block that the kernel's tiles have room for.
Dim3 blockSuiting(const KernelTraits &kernel);

/// Others that it may have been written for, the likeliest first.
std::vector<Dim3> otherBlocksSuiting(const KernelTraits &kernel);

} // namespace tilecheck::analysis
