#pragma once

#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// Judges which values of one launch the program really has. `inputs` must outlive it.
class Certainty {
public:
  Certainty(const symbolic::Assignment &launch, const Inputs &inputs) : valueOf(launch), inputs(inputs) {}

  bool isMadeUp(const symbolic::Term &term);
  bool isMadeUp(const frontend::SymbolicDim3 &extent) {
    return isMadeUp(extent[0]) || isMadeUp(extent[1]) || isMadeUp(extent[2]);
  }

private:
  bool judge(const symbolic::Term &term);

  symbolic::Evaluator valueOf;
  const Inputs &inputs;
  symbolic::TermMap<bool> known;
};

/// The launch that a site makes with these values; nothing if it is too large for the executor.
std::optional<TrialLaunch> trialOf(const frontend::LaunchSite &site, const Inputs &inputs, symbolic::Assignment values);

/// "n = 100, rows = 3", without the symbols that have their typical values.
std::string describeChoices(const frontend::LaunchSite &site, const symbolic::Assignment &values);

} // namespace tilecheck::analysis
