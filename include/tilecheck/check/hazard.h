#pragma once

#include "tilecheck/check/names.h"
#include "tilecheck/race/thread_op.h"

#include <set>

namespace tilecheck::check {

/// A fault as a checker sees it. It brings its own wording, so whoever runs the checkers needs to know no rule.
struct Hazard {
  /// Gives the fault its message, notes, advice, cause and need. The rest is filled in already.
  using Wording = std::function<void(Fault &fault, const Hazard &hazard, const Names &names)>;

  const Rule *rule = nullptr;
  Wording word;
  Severity severity = Severity::Error;
  /// Where the finding stands.
  ThreadOp culprit;
  /// The earlier access of a race, or the other barrier.
  std::optional<ThreadOp> other;
  /// For an undefined value, which `culprit` made: where it was used.
  std::optional<ThreadOp> use;
  /// As ThreadAccess::offset and ThreadAccess::bytes.
  int32_t offset = 0;
  uint32_t bytes = 0;
  /// Filled in by the log: the op of the last barrier of a whole block.
  std::optional<uint32_t> lastBarrier;

  /// Hazards that agree in this are one.
  using Key = std::tuple<const Rule *, Severity, uint32_t, uint32_t>;
  Key key() const;
  /// `access` and `partner` stand for `culprit` and `other`.
  Fault describe(const ThreadAccess &access, const ThreadAccess &partner, const Names &names) const;
};

/// Keeps the first hazard with each key, in the order in which they were found.
class HazardLog {
public:
  void add(const Hazard &hazard);
  std::span<const Hazard> hazards() const { return kept; }

  /// For the hazards from now on.
  std::optional<uint32_t> lastBarrier;

private:
  std::vector<Hazard> kept;
  std::set<Hazard::Key> keys;
  Hazard::Key latest{};
};

} // namespace tilecheck::check
