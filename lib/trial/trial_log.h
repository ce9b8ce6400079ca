#pragma once

#include "faults.h"
#include "trial_runner.h"

#include <deque>

namespace tilecheck::analysis {

/// A trial that has been run.
struct TrialRecord {
  Trial trial;
  TrialSettings settings;
  TrialOutcome outcome;

  /// Whether nothing made up bears on the fault.
  bool isCertain(const TrialFault &fault) const;
  bool arrived() const { return outcome.stop.empty(); }
};

/// Runs each trial of one site once. The runner must outlive it.
class TrialLog {
public:
  TrialLog(TrialRunner &runner, bool isVisible, bool checksGlobalMemory = false)
      : runner(runner), isVisible(isVisible), checksGlobalMemory(checksGlobalMemory) {}

  /// The record lives as long as the log.
  const TrialRecord &run(const TrialLaunch &launch, TrialSettings settings);

  const std::deque<TrialRecord> &records() const { return all; }

  TrialRunner &runner;
  const bool isVisible, checksGlobalMemory;

private:
  std::deque<TrialRecord> all;
};

} // namespace tilecheck::analysis
