#pragma once

#include "tilecheck/check/bank_counter.h"
#include "tilecheck/core/layout.h"
#include "tilecheck/frontend/neighbours.h"
#include "trial_context.h"

#include <map>

namespace tilecheck::analysis {

/// Counts the wavefronts of one block of a trial as those of the compiled kernel: a trial makes each access of the
/// source by itself, where the compiler joins neighbours.
class BankSampler {
public:
  /// Both must outlive it. `joinability` is for each chain, or empty for a kernel that came as PTX.
  BankSampler(const TrialContext &context, std::span<const frontend::Joinability> joinability)
      : context(context), joinability(joinability) {}

  void access(const TracedAccess &access);
  /// No access of the warp moves across what it has just done.
  void separate(const exec::Warp &warp);
  /// After the block. `isWhole` tells that its loops made the program's own trips.
  void finish(bool isWhole);

  /// The worst of each op that has one, with its advice.
  std::vector<TrialFault> conflicts() const;
  /// One for each place in the source and kind of access.
  std::vector<AccessCost> costs() const;

private:
  struct Part {
    ThreadAccess access;
    uint32_t modulus = 0;
  };
  /// Requests whose lanes all lie the same distances apart, so that they have one base.
  struct Group {
    check::BankSample first;
    uint32_t stretch = 0;
    ViewId root = kNoView;
    /// By the offset of the first lane.
    std::map<int32_t, Part> parts;
  };
  struct Site {
    check::SiteTraffic traffic;
    /// The first lane of the worst request.
    ThreadAccess witness;
  };
  struct OpState {
    uint32_t requests = 0;
    /// Of the requests that its accesses became part of.
    uint32_t widestJoin = 0;
  };

  void hold(const check::BankSample &sample, const ThreadAccess &first, const frontend::Joinability &known,
            std::vector<Group> &open);
  void close(Group &group);
  void count(const check::BankSample &sample, const ThreadAccess &first);

  const TrialContext &context;
  std::span<const frontend::Joinability> joinability;
  /// For each warp.
  std::vector<std::vector<Group>> groups;
  std::map<uint32_t, OpState> ops;
  /// By op, view and the width of the request.
  std::map<std::tuple<uint32_t, ViewId, uint32_t>, Site> sites;
};

} // namespace tilecheck::analysis
