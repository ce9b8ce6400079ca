#pragma once

#include <algorithm>
#include <cstdint>

namespace tilecheck::analysis {

/// The work that one kernel of the source may take over all its instantiations and launches. It is counted in simulated
/// warp instructions and in the solver's units, never in time, so that results are the same on any machine.
struct Budget {
  explicit Budget(uint64_t whole) : whole(whole), trials(whole), proofs(whole), plans(whole / 3), global(whole / 16) {}

  uint64_t forOneBlock() const { return whole / 40 * 3; }
  uint64_t forCures() const { return whole / 8; }
  /// For going further with one site's trials.
  uint64_t forDepth() const { return whole / (hasUnprovedSite ? 32 : 8); }
  uint64_t forGlobalMemory() const { return whole / 32; }
  uint64_t forOneProof() const { return std::min(proofs, whole / (hasUnprovedSite ? 32 : 5)); }

  /// A kernel that is proved for over half of its instantiations gets as much again, once, to finish the proof.
  void renew(size_t proved, size_t all) {
    if (hasUnprovedSite || isRenewed || 2 * proved <= all || std::min(trials, proofs) >= whole / 2) return;
    trials += whole;
    proofs += whole;
    isRenewed = true;
  }

  static void spend(uint64_t &left, uint64_t cost) { left -= std::min(left, cost); }

  uint64_t whole;
  /// What is left.
  uint64_t trials, proofs, plans, global;
  /// The kernel cannot be proved any more, so what is left is better spread over its other instantiations.
  bool hasUnprovedSite = false;
  /// Its cases have proved what two symbolic threads could not, so they go first from now on.
  bool prefersCases = false;
  bool isRenewed = false;
};

} // namespace tilecheck::analysis
