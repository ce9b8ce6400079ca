#pragma once

#include "racing_loads.h"
#include "trial_arguments.h"
#include "trial_runner.h"

namespace tilecheck::analysis {

/// Runs the blocks of one trial, one after another. Used once.
class TrialRunner::Run {
public:
  /// The arguments must outlive it.
  Run(TrialRunner &runner, const Trial &trial, const TrialSettings &settings, ViewUsage &seen);

  TrialOutcome finish();

private:
  /// False if it has learnt of an assertion to pass or of a tensor map's box, and must start again.
  bool runBlocks();
  bool runBlock(uint64_t rank);
  exec::Outcome execute(uint64_t rank, Pilot &pilot);
  Pilot::Course course() const;
  TrialObserver::Surroundings surroundings(GlobalAccesses *watched);
  bool learnsAssertion(const exec::Stop &stop, const Pilot &pilot);
  /// After a run that followed the values of the faults' loads.
  void excuseUnlessUsed(std::vector<TrialFault> &faults, const RacingLoads::Races &followed,
                        const std::function<const ThreadAccess *(const TrialFault &)> &loadOf);
  /// Moves the races of loads whose values are dropped to the doubtful faults.
  void excuseRacingLoads(std::vector<TrialFault> &faults, std::span<const uint64_t> ranks, RacingLoads::Races races);
  /// Those that race with a copy, which outlasts barriers. No value of such a load may be used at all.
  void excuseDeadLoads(std::vector<TrialFault> &faults, uint64_t rank);
  /// The same for a store that cannot overtake the load, as a shuffle between them waits for its value.
  void excuseShuffledLoads(std::vector<TrialFault> &faults, uint64_t rank);
  void takeSharedFaults(uint64_t rank, Pilot &pilot, const TrialContext &context, const exec::Outcome &ended,
                        const BankSampler &sampler);
  void takeGlobalFaults(Pilot &pilot);
  bool restsOnTensorMap(const TrialFault &fault) const;
  std::string describeStop(const exec::Stop &stop) const;

  TrialRunner &runner;
  const exec::Kernel &kernel;
  const Trial &trial;
  const TrialSettings &settings;
  ViewUsage &seen;
  LaunchShape shape;
  const PackedArguments arguments;
  TensorMaps tensorMaps;
  std::optional<GlobalAccesses> global;
  RacingLoads::Races globalRaces;
  TrialOutcome outcome;
};

} // namespace tilecheck::analysis
