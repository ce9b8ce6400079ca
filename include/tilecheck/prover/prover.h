#pragma once

#include "tilecheck/frontend/marked_kernel.h"
#include "tilecheck/plan/trial_plan.h"

namespace tilecheck::analysis {

/// What holds for every launch from one site.
struct Proof {
  /// Some of out-of-tile, missing-barrier and divergent-barrier.
  std::vector<const Rule *> provedRules;
  std::vector<std::string> assumptions;
  /// Why the other rules are not proved; empty just if all three are.
  std::vector<std::string> reasons;
  /// Launches that may show a fault. Only a trial can tell.
  std::vector<TrialLaunch> counterexamples;

  /// Makes it speak of the launches of `part` too.
  void include(const Proof &part);
};

/// The rules that a kernel must be proved free of for its verdict to be "proved".
std::vector<const Rule *> provableRules();

namespace prover {
struct KernelForm;
} // namespace prover

/// Proves one kernel free of races, of indices out of their tiles, and of divergent barriers. Not thread-safe.
class Prover {
public:
  /// `lineOf` gives the user's line for an index into MarkedKernel::chains. `budget` is reduced by all work done, in
  /// Z3's resource units, so that results do not depend on time.
  /// The references must outlive the prover.
  Prover(const frontend::MarkedKernel &kernel, const KernelTraits &traits, const Arch &arch,
         std::function<unsigned(uint32_t)> lineOf, uint64_t &budget);
  ~Prover();
  Prover(const Prover &) = delete;
  Prover &operator=(const Prover &) = delete;

  /// Adds to the site's conditions what the kernel asserts of its launch before its first branch, so that trials meet
  /// it too. Returns the assumptions that this makes.
  std::vector<std::string> addPreconditions(frontend::LaunchSite &site) const;

  /// Whether this trial, if it ran to its end, made every shared access and met every barrier that any block of any
  /// launch from the site can, in the same threads and order.
  bool isCoveredBy(const frontend::LaunchSite &site, const TrialLaunch &trial) const;
  /// `example` is a launch from the site. Where the site leaves the block open, blocks like the example's are assumed.
  Proof prove(const frontend::LaunchSite &site, const TrialLaunch &example);

private:
  std::unique_ptr<const prover::KernelForm> form;
  const KernelTraits &traits;
  const Arch &arch;
  std::function<unsigned(uint32_t)> lineOf;
  uint64_t &budget;
};

} // namespace tilecheck::analysis
