#include "trial_context.h"

namespace tilecheck::analysis {

TrialContext::TrialContext(const frontend::MarkedKernel &marked, const exec::Kernel &kernel, const ChainReader &chains,
                           const Trial &trial)
    : Names(kernel, trial.launch.shape, chains,
            ViewTable(marked.arrays, marked.views, kernel, trial.launch.shape.dynamicSharedBytes), marked.chains),
      marked(marked),
      trial(trial) {}

} // namespace tilecheck::analysis
