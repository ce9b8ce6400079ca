#include "equal_stores.h"
#include "obligations.h"

#include <algorithm>
#include <set>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxPairs = 2'000'000, kMaxDistances = 10;

void addPhases(const Term &phase, TermSet &seen, std::set<uint64_t> &phases) {
  if (!seen.insert(phase).second) return;
  if (phase.value())
    phases.insert(*phase.value());
  else
    for (const Term &arm : phase.operands().subspan(1)) addPhases(arm, seen, phases);
}

std::set<uint64_t> phasesOf(const Term &phase) {
  TermSet seen;
  std::set<uint64_t> phases;
  addPhases(phase, seen, phases);
  return phases;
}

class RaceCheck {
public:
  explicit RaceCheck(Proving &proving) : proving(proving), proofContext(proving.proofContext) {}

  /// `one` writes.
  std::optional<OpenObligation> check(const TraceEvent &one, const TraceEvent &other) {
    const Instruction &first = *one.instruction, &second = *other.instruction;
    if ((arraysOf(one) & arraysOf(other)) == 0 || (one.lookBack != 0 && one.lookBack == other.lookBack))
      return std::nullopt;
    if (first.access == AccessKind::Atomic && second.access == AccessKind::Atomic) return std::nullopt;
    if (areApart(one, other) || (&first == &second && proving.excuses.distinct.contains(first.chain)))
      return std::nullopt;

    const bool ordersWarps =
        one.position.warpPhase != one.position.phase || other.position.warpPhase != other.position.phase;
    const bool isWarpSafe = (&one == &other && first.isCollective) ||
                            (ordersWarps && !shareAny(one.position.warpPhase, other.position.warpPhase));
    const Term isSamePhase = equal(one.position.phase, proofContext.forOther(other.position.phase, Scope::Block));
    if (neverMeet(one, other, Scope::Block, isWarpSafe ? kWarpSize : 1, isSamePhase)) return std::nullopt;
    if (!ordersWarps && !isWarpSafe && !usesValueOfWarp(one) && !usesValueOfWarp(other))
      return refute(one, other, Scope::Block,
                    {~equal(proofContext.rank, proofContext.forOther(proofContext.rank, Scope::Block))});
    if (std::optional<OpenObligation> unproved =
            refute(one, other, Scope::Block,
                   {~equal(proofContext.warp, proofContext.forOther(proofContext.warp, Scope::Block))}))
      return unproved;
    if (isWarpSafe) return std::nullopt;
    const auto forLane = [&](const Term &term) { return proofContext.forOther(term, Scope::Warp); };
    return refute(one, other, Scope::Warp,
                  {equal(proofContext.warp, forLane(proofContext.warp)),
                   ~equal(proofContext.rank, forLane(proofContext.rank)),
                   equal(one.position.warpPhase, forLane(other.position.warpPhase))});
  }

  /// An asynchronous copy may land at any time from its start until its thread has waited for it, and other threads
  /// know that only after the next barrier. So the two events may be on any trips of their loops.
  std::optional<OpenObligation> checkCopy(const TraceEvent &copy, const TraceEvent &other) {

    if ((arraysOf(copy) & arraysOf(other)) == 0 || areApart(copy, other)) return std::nullopt;
    const bool areCopies = other.instruction->access == AccessKind::AsyncWrite;

    const auto forOther = [&](const Term &term) { return proofContext.forOther(term, Scope::Always); };
    const std::vector<Term> &started = copy.position.clocks, &now = other.position.clocks;
    // One thread's counts stand for the other's.
    const auto differs = [&](const Term &clock) { return proofContext.scopeOf(clock) > Scope::Block; };
    if (std::ranges::any_of(started, differs) || std::ranges::any_of(now, differs))
      return OpenObligation{&copy, &other, {}, {Solution::Answer::Satisfiable}};
    const Term isSameThread = equal(proofContext.rank, forOther(proofContext.rank));
    const Term hasStarted = atMost(started[Barriers], forOther(now[Barriers]), true);
    const auto isOpen = [&](Clock done) { return atMost(forOther(now[done]), started[Committed], true); };
    const Term mayBeOpen = hasStarted & (isOpen(Complete) | isOpen(Published));
    const Term isInFlight = hasStarted & select(isSameThread, isOpen(Complete), isOpen(Published));
    if (!neverMeet(copy, other, Scope::Always, areCopies ? 1 : 0, mayBeOpen))
      if (auto unproved = refute(copy, other, Scope::Always, {isInFlight, areCopies ? ~isSameThread : truth(true)}))
        return unproved;
    if (!areCopies) return std::nullopt;

    // Two copies of one thread land in any order too.
    const Term follows = hasStarted & isOpen(Complete) & atMost(started[Committed], forOther(now[Committed]), true) &
                         (&copy == &other ? isOnAnotherTrip(copy) : truth(true));
    if (follows.is(0) || neverMeet(copy, other, Scope::Always, 0, follows)) return std::nullopt;
    return refute(copy, other, Scope::Always, {follows, isSameThread});
  }

  std::optional<OpenObligation> checkApart(const TraceEvent &one, const TraceEvent &other) {
    if (areApart(one, other) || neverMeet(one, other, Scope::Always, 0, truth(true))) return std::nullopt;
    return refute(one, other, Scope::Always, {});
  }

private:
  /// That the second thread's execution of an event is on other trips than the first's.
  Term isOnAnotherTrip(const TraceEvent &event) {
    Term differs = truth(false);
    for (const Term &trip : event.trips) differs = differs | ~equal(trip, proofContext.forOther(trip, Scope::Always));
    return differs;
  }

  bool usesValueOfWarp(const TraceEvent &access) {
    return std::ranges::any_of(symbolsOf(std::array{access.subject, access.value ? access.value : access.subject}),
                               [&](const Term &one) { return proofContext.scopeOf(one) == Scope::Warp; });
  }

  /// The parts of the event's guard that are the same for the whole block.
  const Term &commonGuardOf(const TraceEvent &event) {
    Term &common = commonGuards[&event];
    if (common) return common;
    std::vector<Term> conjuncts = conjunctsOf(event.position.guard);
    std::erase_if(conjuncts, [&](const Term &conjunct) { return proofContext.scopeOf(conjunct) > Scope::Block; });
    return common = allOf(conjuncts);
  }

  /// All the values that `distance` can have where `context` holds; nothing if they are many.
  const std::optional<std::vector<int64_t>> &valuesOf(const Term &distance, const Term &context) {
    const auto [entry, isNew] = distances[distance].try_emplace(context);
    if (!isNew) return entry->second;
    std::vector<int64_t> found;
    for (std::vector<Term> question = conjunctsOf({&context, 1}); found.size() <= kMaxDistances;) {
      const Solution another = proofContext.solve(question);
      if (another.isImpossible()) return entry->second = found;
      if (!another.exists()) break;
      const uint64_t value = Evaluator(another.values)(distance);
      found.push_back(toSigned(value, 32));
      question.push_back(~equal(distance, value));
    }
    return entry->second;
  }

  /// Tries to part two accesses without asking the solver about threads: it says only how far apart the common parts of
  /// the addresses can be, which is one question for many pairs. `when` must hold for them to conflict.
  bool neverMeet(const TraceEvent &one, const TraceEvent &other, Scope shared, uint32_t groupSize, const Term &when) {
    Footprints &footprints = proving.footprints;
    const uint32_t oneBytes = one.instruction->bytes, otherBytes = other.instruction->bytes;
    const AddressParts &first = footprints.split(one.subject), &second = footprints.split(other.subject);
    const Footprint *own = footprints.of(first.own, one), *foreign = footprints.of(second.own, other);
    const Range here = footprints.rangeOfOwnPart(one), there = footprints.rangeOfOwnPart(other);
    const Range overlapping{there.low - here.high - oneBytes + 1, there.high - here.low + otherBytes - 1};
    if (!overlapping.isWithin(INT32_MIN, INT32_MAX)) return false;
    const auto collidesAt = [&](int64_t shift) {
      return overlapping.low <= shift && shift <= overlapping.high &&
             (!own || !foreign || mayCollide(*own, oneBytes, *foreign, otherBytes, groupSize, shift));
    };
    const Term distance = first.common - proofContext.forOther(second.common, shared);
    if (distance.value() && !collidesAt(toSigned(*distance.value(), 32))) return true;

    const Term context = commonGuardOf(one) & proofContext.forOther(commonGuardOf(other), shared) & when;
    if (const auto &values = valuesOf(distance, context)) return std::ranges::none_of(*values, collidesAt);
    const Term overlaps = atMost(distance + -overlapping.low, overlapping.span());
    return proofContext.solve(conjunctsOf(std::array{context, overlaps})).isImpossible();
  }

  bool areApart(const TraceEvent &one, const TraceEvent &other) {
    const Range here = proofContext.ranges(one.subject), there = proofContext.ranges(other.subject);
    return here.low >= 0 && there.low >= 0 &&
           (here.high + one.instruction->bytes <= there.low || there.high + other.instruction->bytes <= here.low);
  }

  uint64_t arraysOf(const TraceEvent &access) const { return proving.form[access.instruction->operands[0]].arrays; }

  static bool shareAny(const Term &one, const Term &other) {
    const std::set<uint64_t> own = phasesOf(one);
    return std::ranges::any_of(phasesOf(other), [&](uint64_t phase) { return own.contains(phase); });
  }

  /// `core` says how the two threads are related.
  std::optional<OpenObligation> refute(const TraceEvent &one, const TraceEvent &other, Scope shared,
                                       std::vector<Term> core) {
    const Instruction &first = *one.instruction, &second = *other.instruction;
    const Term distance = one.subject - proofContext.forOther(other.subject, shared);
    core.push_back(atMost(distance + (first.bytes - 1), first.bytes + second.bytes - 2));
    if (shared != Scope::Always)
      core.push_back(equal(one.position.phase, proofContext.forOther(other.position.phase, shared)));
    const bool storeAlike = first.access == AccessKind::Write && second.access == AccessKind::Write &&
                            first.bytes == second.bytes && one.value && other.value &&
                            one.value.width() == other.value.width();
    std::vector<Term> context = conjunctsOf(one.position.guard);
    for (const Term &conjunct : conjunctsOf(other.position.guard))
      context.push_back(proofContext.forOther(conjunct, shared));
    const size_t guardCount = context.size();
    if (storeAlike) {
      // Two writes of one value to one place are no race.
      const Term isSame = equal(one.value, proofContext.forOther(other.value, shared));
      (isSame.is(1) ? core : context).push_back(~(isSame & equal(distance, 0)));
    }
    Solution answer = proofContext.solve(core, context);
    if (answer.isImpossible()) return std::nullopt;
    if (storeAlike && shared == Scope::Block && answer.exists() &&
        storeOneValue(one, other, proofContext, core, std::span(context).first(guardCount)))
      return std::nullopt;
    core.insert(core.end(), context.begin(), context.end());
    return OpenObligation{&one, &other, std::move(core), std::move(answer)};
  }

  Proving &proving;
  ProofContext &proofContext;
  std::map<const TraceEvent *, Term> commonGuards;
  TermMap<TermMap<std::optional<std::vector<int64_t>>>> distances;
};

} // namespace

std::optional<OpenObligation> checkApart(Proving &proving, std::span<const AccessPair> pairs) {
  if (pairs.size() > kMaxPairs) return OpenObligation{pairs.front().first, pairs.front().second};
  RaceCheck races(proving);
  for (const auto &[one, other] : pairs)
    if (std::optional<OpenObligation> unproved = races.checkApart(*one, *other)) return unproved;
  return std::nullopt;
}

std::optional<OpenObligation> checkRaces(Proving &proving) {
  std::map<uint64_t, std::vector<const TraceEvent *>> byPhase;
  std::vector<const TraceEvent *> all;
  for (const TraceEvent &event : proving.trace.events) {
    if (event.instruction->opcode != Opcode::Access) continue;
    if (event.lookBack == 0) all.push_back(&event);
    if (event.instruction->access == AccessKind::AsyncWrite) continue;
    for (const uint64_t phase : phasesOf(event.position.phase)) byPhase[phase].push_back(&event);
  }

  RaceCheck races(proving);
  size_t pairs = 0;
  for (const TraceEvent *copy : all) {
    if (copy->instruction->access != AccessKind::AsyncWrite) continue;
    for (const TraceEvent *other : all) {
      if (++pairs > kMaxPairs) return OpenObligation{copy, other};
      if (std::optional<OpenObligation> unproved = races.checkCopy(*copy, *other)) return unproved;
    }
  }
  for (const auto &[phase, accesses] : byPhase) {
    for (const TraceEvent *one : accesses) {
      if (one->instruction->access == AccessKind::Read) continue;
      for (const TraceEvent *other : accesses) {
        if (other < one && other->instruction->access != AccessKind::Read) continue;
        if (++pairs > kMaxPairs) return OpenObligation{one, other};
        if (std::optional<OpenObligation> unproved = races.check(*one, *other)) return unproved;
      }
    }
  }
  return std::nullopt;
}

} // namespace tilecheck::analysis::prover
