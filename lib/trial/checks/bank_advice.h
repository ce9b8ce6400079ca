#pragma once

#include "tilecheck/check/bank_counter.h"
#include "tilecheck/core/layout.h"
#include "trial_context.h"

#include <functional>
#include <map>

namespace tilecheck::analysis {

/// Keeps a sample of each op's requests to the banks, and finds a layout under which they do not conflict.
class BankSampler {
public:
  void access(const TracedAccess &access);
  /// The worst of each op that has one, with a padding or swizzle that the sampled requests were tried on.
  std::vector<TrialFault> conflicts(const TrialContext &context) const;
  /// One for each place in the source and kind of access.
  std::vector<AccessCost> costs(const TrialContext &context) const;

private:
  struct Conflict {
    ThreadAccess access;
    check::BankExample example;
  };
  struct Advice {
    std::string text;
    /// The elements to add to each declared row, if that is the advice.
    int64_t rowPadding = 0;
    /// Where it puts each byte, both counted from the start of the view. Empty if there is no advice.
    std::function<int64_t(int64_t)> move;
  };
  struct Request {
    Lanes<uint32_t> offsets;
    LaneMask lanes = 0;
    uint32_t bytes = 0;
    BankOperation operation = BankOperation::Load;
    ViewId view = kNoView;
  };
  struct Site {
    std::vector<Request> requests;
    std::optional<Conflict> worst;
  };

  Advice advise(const Conflict &conflict, const ViewTable &views) const;
  /// The wavefronts beyond the ideal that the view's requests need once `move` has placed each byte.
  template <class Move> uint64_t excessWith(ViewId view, int64_t base, Move move) const;

  std::map<uint32_t, Site> sites;
};

} // namespace tilecheck::analysis
