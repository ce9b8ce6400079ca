#pragma once

#include "tilecheck/check/names.h"
#include "tilecheck/check/view_usage.h"
#include "tilecheck/frontend/marked_kernel.h"
#include "trial_fault.h"

namespace tilecheck::analysis {

using check::ByteRange, check::ChainReader, check::ViewTable, check::ViewUsage;

/// One block of one trial, with the source's names for what happens in it. The arguments must outlive it.
struct TrialContext : check::Names {
  TrialContext(const frontend::MarkedKernel &marked, const exec::Kernel &kernel, const ChainReader &chains,
               const Trial &trial);

  const frontend::MarkedKernel &marked;
  const Trial &trial;
};

} // namespace tilecheck::analysis
