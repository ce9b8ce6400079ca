#pragma once

#include <algorithm>
#include <cstdint>

namespace tilecheck::analysis {

/// The work that one kernel of the source may take over all its instantiations and launches. It is counted in simulated
/// warp instructions and in the solver's units, never in time, so that results are the same on any machine.
struct Budget {
  explicit Budget(uint64_t whole) : whole(whole), trials(whole), proofs(whole), plans(whole / 3) {}

  uint64_t forOneBlock() const { return whole / 40 * 3; }
  /// For going further with one site's trials, and again for its cures.
  uint64_t forOneSearch() const { return whole / 8; }
  uint64_t forOneProof() const { return std::min(proofs, whole / 5); }

  static void spend(uint64_t &left, uint64_t cost) { left -= std::min(left, cost); }

  uint64_t whole;
  /// What is left.
  uint64_t trials, proofs, plans;
};

} // namespace tilecheck::analysis
