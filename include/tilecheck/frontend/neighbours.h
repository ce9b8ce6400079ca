#pragma once

#include "tilecheck/frontend/marked_kernel.h"

namespace tilecheck::frontend {

/// Stands on the branch back of a loop that the source tells the compiler not to unroll.
inline constexpr const char *kRolledLoop = "tc.rolled";

/// What the compiler can tell of an access to shared memory once it has unrolled the loops around it. It joins
/// neighbouring accesses into one where they stand in one stretch of code and it knows them to be aligned.
struct Joinability {
  /// Numbers the stretches with no branch in them.
  uint32_t stretch = 0;
  /// The address is known modulo this, which is at most 16. It is 0 where there is no such access.
  uint32_t modulus = 0;
};

/// For each of the kernel's chains. It must have IR.
std::vector<Joinability> findJoinability(const MarkedKernel &kernel);

} // namespace tilecheck::frontend
