#pragma once

#include "coverage.h"
#include "global_accesses.h"
#include "loops.h"
#include "made_up_memory.h"
#include "tilecheck/core/layout.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/frontend/neighbours.h"
#include "trial_context.h"

#include <set>

namespace tilecheck::analysis {

/// How one launch is to be run.
struct TrialSettings {
  DataPattern pattern = DataPattern::Small;
  bool runsOneBlock = false;
  /// The launch may be one that the kernel was never meant for, so nothing is learnt from it about views and tiles.
  bool isTentative = false;
  bool passesEveryAssertion = false;
  /// It is one of the Cases, so its loops are let run.
  bool isCase = false;
  /// Its blocks share one memory, and only the faults in that are kept.
  bool checksGlobalMemory = false;

  bool operator==(const TrialSettings &) const = default;
};

/// What the blocks of one launch showed.
struct TrialOutcome {
  /// Each with the severity that it has if the program itself can show it.
  std::vector<TrialFault> faults;
  /// Those that cutting a loop or passing an assertion may have caused. They show neither a fault nor a cure.
  std::vector<TrialFault> doubtfulFaults;
  Coverage coverage;
  /// By op, for TrialSettings::checksGlobalMemory.
  std::map<uint32_t, GlobalWork> globalWork;
  /// The ranks of the blocks that ran to their end.
  std::vector<uint64_t> finishedBlocks;
  /// Why another did not; empty if all did.
  std::string stop;
  /// That was an assertion on made-up sizes.
  bool failsAssertion = false;
  /// The branch of an assertion that the program's own values fail.
  std::optional<uint32_t> brokenAssertion;
  /// Nothing was cut short or passed over, and neither other data nor another schedule could show more with the same
  /// branches and addresses.
  bool isExhaustive = true;
  /// No mbarrier was left in the middle of a phase.
  bool endsAtRest = true;
  /// A loop was cut short, or an assertion passed.
  bool wasSteered = false;
  /// The made-up things that decided the shared accesses and barriers, and those that decided any branch.
  Taint influence = 0, branches = 0;
  bool loadsBytes = false;
  /// Where the views lay in the first block.
  std::optional<ViewTable> layout;
  std::vector<AccessCost> accessCosts;
};

/// Runs trials of one kernel on the simulator. Not thread-safe.
class TrialRunner {
public:
  /// Lowers and decodes the kernel; throws Error if that cannot be done. One block may take `blockBudget` warp
  /// instructions. The references must outlive the runner.
  TrialRunner(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains,
              uint64_t blockBudget);

  const exec::Kernel &decoded() const { return *kernel; }
  TrialOutcome run(const Trial &trial, const TrialSettings &settings = {});

  /// All the work done so far, in warp instructions.
  uint64_t spent() const { return work; }

  /// The first shared access or barrier that did not run, or with `wantsSecondTrip` not on a later trip of each loop.
  std::optional<uint32_t> firstUncovered(const Coverage &coverage, bool wantsSecondTrip) const;
  const Place &placeOf(uint32_t op) const { return names.placeOf(op); }
  std::string describeLine(uint32_t op) const { return names.lineOf(op); }
  /// An index into MarkedKernel::chains; nothing for an op that stands for no source.
  std::optional<uint32_t> chainOf(uint32_t op) const { return names.chainIndexOf(op); }
  /// Whether some trial has shown that the two views are meant to share their bytes, or that one is a moving pointer.
  bool areDeliberate(ViewId one, ViewId other) const;
  /// Whether the trials so far show that it is no fault: an alias, or a loop whose tiles are used.
  bool isDeliberate(const TrialFault &fault) const { return isDeliberate(fault, usage); }

private:
  class Run;

  bool isDeliberate(const TrialFault &fault, const ViewUsage &seen) const;

  const frontend::MarkedKernel &marked;
  const ChainReader &chains;
  const uint64_t blockBudget;
  uint64_t work = 0;
  MadeUpMemory memory;
  exec::Program program;
  const exec::Kernel *kernel;
  /// Of no launch, so only for lines.
  const check::Names names;
  const LoopNest nest;
  std::vector<frontend::Joinability> joinability;
  std::vector<exec::Region> constants, standIns;
  /// As Pilot::Course::assertions.
  std::map<uint32_t, bool> assertions;
  std::set<ViewId> movingViews;
  ViewUsage usage;
  /// Those that showed under a guessed block that does not suit the kernel, so that no proof may rest on them.
  std::set<std::pair<ViewId, ViewId>> doubtfulAliases;
  std::set<uint32_t> usefulCopies;
};

} // namespace tilecheck::analysis
