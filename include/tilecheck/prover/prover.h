#pragma once

#include "tilecheck/frontend/marked_kernel.h"
#include "tilecheck/plan/trial_plan.h"
#include "tilecheck/rules/rules.h"

namespace tilecheck::analysis {

/// Something that a proof needs and that the source does not state.
struct Condition {
  enum class Kind {
    Launch, ///< Of the block and the arguments.
    Bytes,  ///< The launch gives enough dynamic shared memory.
    Data,   ///< Of what the kernel loads.
    Layout, ///< Of where the compiler puts an array.
  };

  Kind kind = Kind::Launch;
  /// Reads well after "assumes".
  std::string text;
  /// For Launch: a truth value over the site's symbols.
  symbolic::Term holds;
};

/// A block of a launch that may show a fault. Only a trial can tell.
struct Counterexample {
  symbolic::Assignment values;
  Dim3 blockIndex{0, 0, 0};
  /// It needs a size that no author would try: a negative or a huge one, or zero.
  bool isOdd = false;
};

/// What holds for every launch from one site that meets the conditions.
struct Proof {
  /// Some of provableRules().
  std::vector<const Rule *> provedRules;
  std::vector<Condition> conditions;
  /// Why the other rules are not proved; empty just if all are.
  std::vector<std::string> reasons;
  std::vector<Counterexample> counterexamples;
  /// It takes the kernel's assertions and `__builtin_assume` to hold.
  bool usesPreconditions = false;

  /// Makes it speak of the launches of `part` too.
  void include(const Proof &part);
};

/// Blocks of launches that between them do all that any block from a site does to shared memory.
struct Cases {
  std::vector<Counterexample> launches;
  /// What holds if a trial of each is complete and clean.
  Proof proof;
  /// Some stand for longer runs of a loop, so each must leave its mbarriers at the start of a phase.
  bool repeats = false;
};

/// The rules that the prover can show a kernel to be free of.
std::vector<const Rule *> provableRules();

/// What trials have shown of a site. It steers the search for conditions, and says which views are aliases.
struct TrialHints {
  /// A launch that suits the kernel. The conditions are chosen so that it meets them.
  const TrialLaunch &example;
  /// The chains of the accesses that loaded data decides, and that some data keeps in range.
  std::set<uint32_t> dataDependentChains;
  /// Whether two of MarkedKernel::views are meant to share their bytes. May be empty.
  std::function<bool(uint32_t, uint32_t)> areDeliberate;
};

namespace prover {
struct KernelForm;
} // namespace prover

/// Proves one kernel free of shared-memory faults. Not thread-safe.
class Prover {
public:
  /// `describeLine` gives "line 5" for an index into MarkedKernel::chains. The references must outlive the prover.
  Prover(const frontend::MarkedKernel &kernel, const KernelTraits &traits, const Arch &arch,
         std::function<std::string(uint32_t)> describeLine);
  ~Prover();
  Prover(const Prover &) = delete;
  Prover &operator=(const Prover &) = delete;

  /// What the kernel asserts of its launch before its first branch.
  std::vector<symbolic::Term> preconditionsOf(const frontend::LaunchSite &site) const;
  /// For KernelTraits::idleArguments.
  std::set<std::string> idleArgumentsOf(const frontend::LaunchSite &site) const;

  /// Whether a trial that ran `blocks` blocks to their end made every shared access and met every barrier that any
  /// block of any launch from the site can, in the same threads and order.
  bool isCoveredBy(const frontend::LaunchSite &site, const TrialLaunch &trial, uint64_t blocks) const;

  /// What a proof by trials needs of the compiler, as a trial has only one way of laying the arrays out.
  std::vector<Condition> layoutConditions() const;

  /// `budget` is in Z3's resource units, so that results do not depend on time.
  Proof prove(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget);
  /// Nothing unless they are few: sizes may decide only some branches, and the counts of loops whose trips repeat.
  std::optional<Cases> casesOf(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget);
  uint64_t spent() const { return effort; }

private:
  template <class Search>
  auto solveTask(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget, Search search);

  std::unique_ptr<const prover::KernelForm> form;
  const KernelTraits &traits;
  const Arch &arch;
  std::function<std::string(uint32_t)> describeLine;
  uint64_t effort = 0;
};

} // namespace tilecheck::analysis
