#pragma once

#include "guard.h"
#include "kernel_form.h"
#include "proof_context.h"

namespace tilecheck::analysis::prover {

/// What a thread counts in a kernel with asynchronous copies: the barriers that it has passed, the groups that it has
/// committed, at least how many of those are complete, and that number as it was at the last barrier.
enum Clock : uint8_t { Barriers, Committed, Complete, Published, ClockCount };
inline constexpr unsigned kClockWidth = 48;

/// Where a thread stands.
struct Position {
  Guard guard;
  /// Name the last barrier that it passed, and the last barrier of either kind. Each is a choice among constants.
  Term phase, warpPhase;
  /// Empty in a kernel without such copies, and on an edge, where they are the last arguments.
  std::vector<Term> clocks;
};

/// An instruction with an effect, as one symbolic thread executes it.
struct TraceEvent {
  const Instruction *instruction = nullptr;
  Position position;
  /// An access's address, in 32 bits; the index that is checked; the condition that is assumed; for a
  /// barrier, the number of the last phase before it.
  Term subject;
  /// What a write stores, if that is known; the mask of a warp barrier that names only some lanes.
  Term value;
  /// Not 0 in the look back at an earlier trip of a loop. Events of one look back are also among the others.
  uint32_t lookBack = 0;
  BlockId block = 0;
  /// An assertion that a launch of the program's own fails, and that is therefore not assumed.
  bool isBroken = false;
  /// All else that decides what it does.
  std::vector<Term> deciders;
  /// For a copy: the trips of the loops around it that are not unrolled.
  std::vector<Term> trips;
};

/// A loop that is followed for one trip, which stands for any. After the loop, the symbol stands for its last.
struct TracedLoop {
  Term trip;
  /// Where the loop is entered.
  Guard entry;
  /// That trip goes round again.
  Term continues;
  /// What follows about it from its counters not wrapping.
  std::vector<Term> facts;
  /// Its events.
  size_t first = 0, end = 0;
  bool isNested = false;
};

/// All that one thread may do. A loop with barriers is followed for one trip that stands for any, after a look back at
/// the trip before it.
struct ThreadTrace {
  /// With opcodes from Access on. A loop's back edge counts as one more of the barriers in it.
  std::vector<TraceEvent> events;
  /// The guard of the kernel's end; nothing if no thread gets there.
  std::optional<Guard> end;
  /// The parts of guards that say that a thread completed the trip before, as all do that go through a loop together.
  symbolic::TermSet earlierTrips;
  /// Only for Together::Nobody.
  std::vector<TracedLoop> loops;
  uint64_t steps = 0;
  bool isTooLong = false;
};

/// Array i starts at this address, far from any other.
inline uint64_t startOfArray(size_t index) { return (index + 1) << 24; }

/// Which barriers are taken to keep threads on one trip of a loop. With `Nobody`, phases and clocks mean nothing.
enum class Together : uint8_t { Nobody, Blocks, BlocksAndWarps };

ThreadTrace traceThread(const KernelForm &form, ProofContext &proofContext, Together together);

} // namespace tilecheck::analysis::prover
