#pragma once

#include "tilecheck/core/layout.h"
#include "tilecheck/core/occupancy.h"

namespace tilecheck {

/// From the strongest to the weakest; docs/proofs.md says what each means.
enum class Verdict { Proved, Conditional, Unknown, Unchecked, Faulty };

/// What `lint` concluded about one kernel.
struct KernelResult {
  std::string name;
  Place place;
  Verdict verdict = Verdict::Unknown;
  std::vector<const Rule *> provedRules;
  std::vector<std::string> assumptions;
  /// Why the verdict is neither Proved nor Conditional.
  std::vector<std::string> reasons;
  /// A baseline holds this verdict, so even Unchecked does not fail.
  bool isAccepted = false;
};

/// The shared-memory traffic of one source line in one launch.
struct LineTraffic {
  std::string file;
  unsigned line = 0;
  uint64_t requests = 0, wavefronts = 0, idealWavefronts = 0;

  bool operator==(const LineTraffic &) const = default;
};

/// The global-memory traffic of one source line in one launch, in sectors of 32 bytes.
struct LineSectors {
  std::string file;
  unsigned line = 0;
  uint64_t requests = 0, sectors = 0, idealSectors = 0;

  bool operator==(const LineSectors &) const = default;
};

/// The figures of one simulated launch, and how many consecutive launches had just these.
struct LaunchResult {
  std::string kernel;
  Dim3 grid, block;
  uint64_t wavefronts = 0, idealWavefronts = 0;
  std::vector<LineTraffic> lines;
  uint64_t count = 1;
  /// The kernel's symbol demangled, which tells the instances of a template apart.
  std::string signature;
  uint64_t dynamicBytes = 0;
  std::vector<LineSectors> globalLines;
  /// Where ptxas was asked; `blocksPerSm` is known only then.
  std::optional<ThreadResources> resources;
  uint64_t blocksPerSm = 0;

  bool operator==(const LaunchResult &) const = default;
};

/// One of several runs that share out the files between them. Both count from 1.
struct Shard {
  unsigned index = 1, count = 1;

  bool operator==(const Shard &) const = default;
};

/// Everything that one command found. Not thread-safe.
struct Report {
  std::vector<Finding> findings;
  std::vector<KernelResult> kernels;
  std::vector<LaunchResult> launches;
  /// Work that could not be done. Any entry makes the exit status 2.
  std::vector<std::string> errors;
  /// What was left unchecked on purpose or by design, which the reader should know.
  std::vector<std::string> notices;
  std::vector<KernelLayout> layouts;
  std::optional<Shard> shard;

  /// Keeps one finding for each rule and place: the gravest, and of those the first. The others are folded into it.
  void add(Finding finding);
  /// Counts the launch into the last entry if that has the same figures.
  void add(LaunchResult launch);
  /// Keeps the first for each kernel of the source.
  void add(KernelLayout layout);
  /// These two drop repeats.
  void addError(std::string message);
  void addNotice(std::string message);
  void append(Report other);
};

} // namespace tilecheck
