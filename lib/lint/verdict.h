#pragma once

#include "tilecheck/core/report.h"
#include "tilecheck/prover/prover.h"

namespace tilecheck::analysis {

/// A fault under a rule that a proof promises, which a trial has shown and which is no error.
struct Sighting {
  const Rule *rule = nullptr;
  /// "line 5".
  std::string line;
  /// The launch's.
  symbolic::Assignment values;
  bool dependsOnData = false, exceedsLaunch = false;
  /// What safety needs. Reads well after "assumes".
  std::string need;
};

/// All that is known of the launches from one site.
struct SiteEvidence {
  /// A trial ran to the kernel's end.
  bool isSearched = false;
  /// One trial that was neither cut short nor steered has done all that any launch from the site can do.
  bool isCoveredByTrial = false;
  std::optional<Proof> proof;
  std::vector<Sighting> sightings;
  /// What keeping the limits takes, and what a complete trial takes for granted.
  std::vector<std::string> plainConditions;
  /// What stands in the way of any proof, and what the trials left undone.
  std::vector<std::string> obstacles, gaps;

  /// Whether the proof leaves the sighting outside what it claims.
  bool excludes(const Sighting &sighting) const;
};

/// All that is known of one kernel, or of one instantiation of a template.
struct Evidence {
  /// Its IR has no shared access, no barrier and no trap.
  bool hasNothingToCheck = false;
  std::vector<SiteEvidence> sites;
  /// What had to be taken for granted to read it: a missing header, a function of another file.
  std::vector<std::string> conditions;
  /// Why it, or some of its launches, could not be checked.
  std::vector<std::string> obstacles;
};

bool isPromised(const Rule &rule);

KernelResult decide(std::string name, Place place, const Evidence &evidence, std::span<const Finding> findings);

/// The result of a kernel that has no code here, or none that can run. It gives way to any other of the same kernel.
enum class Absence { Uninstantiated, NeverLaunched, CompiledOut };
KernelResult absentResult(std::string name, Place place, Absence absence, std::string_view detail = {});
bool isAbsent(const KernelResult &kernel);
bool isUninstantiated(const KernelResult &kernel);

/// One result for all the instantiations of a template in one file, each given with its full name.
KernelResult mergeInstances(std::vector<std::pair<std::string, KernelResult>> instances);

/// Leaves one result for each kernel of the source, which claims only what holds in all files and for all targets.
void mergeVerdicts(std::vector<KernelResult> &kernels);

} // namespace tilecheck::analysis
