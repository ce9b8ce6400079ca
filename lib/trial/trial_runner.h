#pragma once

#include "made_up_memory.h"
#include "tilecheck/core/layout.h"
#include "tilecheck/exec/program.h"
#include "trial_context.h"
#include "view_overlaps.h"

#include <set>

namespace tilecheck::analysis {

/// What the blocks of one launch showed, over all the data that they were given.
struct TrialOutcome {
  /// With their severities as judged, and none that is Standing::Assumed.
  std::vector<TrialFault> faults;
  std::vector<std::string> assumptions;
  /// Why some blocks were not followed to their end.
  std::vector<std::string> reasons;
  /// Every block ran to its end, and no fault was excused by what was made up.
  bool isConclusive = true;
  /// The ops that touched shared memory.
  std::set<uint32_t> accessOps;
  /// What has to change for the launch to get further, if it broke an assumption or an assertion.
  enum class Misfit { None, Block, Arguments, Assertion } misfit = Misfit::None;
  /// Where the views lay in the first block.
  std::optional<ViewTable> layout;
  std::vector<AccessCost> accessCosts;
};

/// Runs trials of one kernel on the simulator. Not thread-safe.
class TrialRunner {
public:
  /// Lowers and decodes the kernel; throws Error if that cannot be done. `budget` is in warp instructions, and is
  /// reduced by all the work done. The references must outlive the runner.
  TrialRunner(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains,
              uint64_t &budget);

  const exec::Kernel &decoded() const { return *kernel; }
  TrialOutcome run(const Trial &trial);
  /// Drops the faults that some trial has shown to be deliberate: aliases, and loops whose tiles are used.
  void dropDeliberate(std::vector<TrialFault> &faults) const;

private:
  struct Arguments {
    std::vector<std::byte> bytes;
    std::vector<Taint> taints;
  };

  Arguments pack(const TrialLaunch &launch) const;
  /// Returns what the paths and the shared addresses depended on.
  Taint runBlock(const Trial &trial, const Arguments &arguments, uint64_t rank, DataPattern pattern,
                 TrialOutcome &outcome);

  const frontend::MarkedKernel &marked;
  const ChainReader &chains;
  uint64_t &budget;
  MadeUpMemory memory;
  exec::Program program;
  const exec::Kernel *kernel;
  std::vector<exec::Region> constants;
  ViewUsage usage;
  std::set<uint32_t> usefulCopies;
};

} // namespace tilecheck::analysis
