#include "trial_log.h"

namespace tilecheck::analysis {

bool TrialRecord::isCertain(const TrialFault &fault) const {
  const TrialLaunch &launch = trial.launch;
  return (fault.taint() & trial.madeUp()) == 0 && !launch.isBlockMadeUp &&
         !(fault.exceedsLaunch && launch.areDynamicBytesMadeUp);
}

const TrialRecord &TrialLog::run(const TrialLaunch &launch, TrialSettings settings) {
  settings.checksGlobalMemory = checksGlobalMemory;
  for (const TrialRecord &known : all)
    if (known.settings == settings && known.trial.launch.blocks == launch.blocks &&
        known.trial.launch.values == launch.values)
      return known;
  TrialRecord record{{launch, isVisible}, settings};
  record.outcome = runner.run(record.trial, settings);
  return all.emplace_back(std::move(record));
}

} // namespace tilecheck::analysis
