#pragma once

#include "footprints.h"

#include <set>

namespace tilecheck::analysis::prover {

/// Something that could not be shown.
struct OpenObligation {
  const TraceEvent *event = nullptr, *other = nullptr;
  /// Truth values that describe the fault, and the solver's answer to them, which is not "unsatisfiable".
  std::vector<Term> fault;
  symbolic::Solution answer;
};

/// What is left to conditions that are no truth values.
struct Excuses {
  /// An index that data is taken to keep in range: by giving it, or else by deciding whether it is used.
  struct Index {
    uint32_t chain;
    /// 0 for a whole access.
    uint64_t extent;
    bool isLoaded;
  };

  /// Whether an index or an access is one of those. Other subscripts at the same place are not.
  bool keepsInRange(const TraceEvent &event, ProofContext &proofContext) const;

  std::vector<Index> inRange;
  /// By chain: the stores that data is taken to send apart.
  std::set<uint32_t> distinct;
  /// The arrays that are taken to be aligned as their accesses need.
  std::set<size_t> aligned;
};

/// What the checks of one trace share.
struct Proving {
  const KernelForm &form;
  const ThreadTrace &trace;
  ProofContext &proofContext;
  const Excuses &excuses;
  Footprints footprints{proofContext};
};

/// What a kernel needs of dynamic shared memory, where no launch says how much it has.
struct DynamicNeed {
  uint64_t bytes = 0;
  bool dependsOnArguments = false;
  /// The most that a launch can give.
  uint64_t limit = 0;
};

/// Each of these returns the first obligation that stays open, and nothing if the property is proved.
/// With `need`, the end of dynamic shared memory is not checked but noted there.
std::optional<OpenObligation> checkBounds(Proving &proving, DynamicNeed *need);
/// What an array's start is a multiple of, in whatever order the compiler lays the arrays out.
uint64_t alignmentOf(const KernelForm &form, size_t array);
/// An open obligation without a fault is about where the compiler puts the array.
std::optional<OpenObligation> checkAlignment(Proving &proving);
/// The threads of each block, or of each warp, pass the same barriers of that kind, or else have returned.
std::optional<OpenObligation> checkBarriers(Proving &proving, Scope together);
/// No lane waits at a warp barrier for one that waits at a block barrier.
std::optional<OpenObligation> checkWarpDeadlocks(Proving &proving);
/// Holds only if the barriers were proved, and takes accesses to stay inside their arrays.
std::optional<OpenObligation> checkRaces(Proving &proving);

using AccessPair = std::pair<const TraceEvent *, const TraceEvent *>;

/// In no pair can the two reach one byte, in any threads and on any trips.
std::optional<OpenObligation> checkApart(Proving &proving, std::span<const AccessPair> pairs);
/// No view reads bytes of its own that another has overwritten. Holds only if races were ruled out.
std::optional<OpenObligation> checkViews(Proving &proving,
                                         const std::function<bool(uint32_t, uint32_t)> &areDeliberate);

} // namespace tilecheck::analysis::prover
