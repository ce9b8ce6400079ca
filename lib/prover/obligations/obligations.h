#pragma once

#include "footprints.h"

namespace tilecheck::analysis::prover {

/// Something that could not be shown.
struct Doubt {
  const TraceEvent *event = nullptr, *other = nullptr;
  /// Truth values that describe the fault, and the solver's answer to them, which is not "unsatisfiable".
  std::vector<Term> fault;
  symbolic::Solution answer;
};

/// What the checks of one trace share.
struct Proving {
  const KernelForm &form;
  const ThreadTrace &trace;
  Universe &universe;
  Footprints footprints{universe};
};

/// What a kernel needs of dynamic shared memory, where no launch says how much it has.
struct DynamicNeed {
  uint64_t bytes = 0;
  bool dependsOnArguments = false;
};

/// Each of these returns the first doubt that it meets, and nothing if the property is proved.
/// With `need`, the end of dynamic shared memory is not checked but noted there.
std::optional<Doubt> checkBounds(Proving &proving, DynamicNeed *need);
/// The threads of each block, or of each warp, pass the same barriers of that kind, or else have returned.
std::optional<Doubt> checkBarriers(Proving &proving, Scope together);
/// Holds only if the barriers were proved, and takes accesses to stay inside their arrays.
std::optional<Doubt> checkRaces(Proving &proving);

} // namespace tilecheck::analysis::prover
