#pragma once

#include "address_parts.h"
#include "thread_trace.h"

#include <map>

namespace tilecheck::analysis::prover {

/// The values that an event's subject takes, and for each the least and the greatest rank of a thread that has it.
struct Footprint {
  struct Point {
    int64_t value;
    uint32_t firstThread, lastThread;
  };

  /// Ascending by value.
  std::vector<Point> points;
};

/// Finds footprints by evaluating a term for every thread and every value of its other symbols, which is far cheaper
/// than asking the solver where those are few. The parts of a guard that need more symbols are left out, so a footprint
/// may be too large but never too small. The context must outlive it.
class Footprints {
public:
  explicit Footprints(ProofContext &proofContext) : split(proofContext), proofContext(proofContext) {}

  AddressSplitter split;

  /// Null if there are too many combinations.
  const Footprint *of(const TraceEvent &event) { return of(event.subject, event); }
  /// The same for a part of the event's subject.
  const Footprint *of(const Term &subject, const TraceEvent &event);
  /// Bounds on the thread's own part of an access's address.
  symbolic::Range rangeOfOwnPart(const TraceEvent &access);
  uint64_t evaluations() const { return evaluated; }

private:
  std::optional<Footprint> enumerate(const Term &subject, const Term &guard, std::span<const Term> symbols,
                                     size_t count);

  ProofContext &proofContext;
  symbolic::TermMap<symbolic::TermMap<std::optional<Footprint>>> known;
  symbolic::TermMap<std::map<const TraceEvent *, const Footprint *>> byEvent;
  uint64_t evaluated = 0;
};

/// Whether threads of two different groups of `groupSize` ranks may touch one byte, once `one` is moved by `shift`.
/// With a size of 0, one thread also collides with itself.
bool mayCollide(const Footprint &one, uint32_t oneBytes, const Footprint &other, uint32_t otherBytes,
                uint32_t groupSize, int64_t shift = 0);

} // namespace tilecheck::analysis::prover
