#include "thread_trace.h"

#include "closed_forms.h"
#include "value_model.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr uint64_t kMaxSteps = 600'000;
constexpr size_t kMaxEvents = 20'000;
/// A loop is unrolled up to this many trips if that is the only way to its values, or if it has barriers and its
/// variables are not plain sums. With barriers and only sums, its general trip says as much at less cost.
constexpr uint32_t kMaxUnrolledTrips = 64, kMaxUnrolledSumTrips = 2;
constexpr uint32_t kMaxUnrolledShifts = 12, kReductionSteps = 5;
constexpr uint32_t kMaxTrips = INT32_MAX;

/// A thread that takes an edge.
struct Arrival {
  BlockId target = 0;
  Position position;
  std::vector<Term> arguments;
};

/// One arrival for all of these, which exclude one another.
Arrival merge(std::vector<Arrival> arrivals) {
  if (arrivals.size() == 1) return std::move(arrivals.front());
  std::vector<Guard> guards;
  guards.reserve(arrivals.size());
  for (const Arrival &arrival : arrivals) guards.push_back(arrival.position.guard);
  const size_t common = commonLength(guards);
  Arrival merged = arrivals.back();
  for (size_t index = arrivals.size() - 1; index-- > 0;) {
    const Arrival &one = arrivals[index];
    const Term isThis = allOf(std::span(guards[index]).subspan(common));
    merged.position.phase = select(isThis, one.position.phase, merged.position.phase);
    merged.position.warpPhase = select(isThis, one.position.warpPhase, merged.position.warpPhase);
    for (size_t phi = 0; phi < merged.arguments.size(); ++phi)
      merged.arguments[phi] = select(isThis, one.arguments[phi], merged.arguments[phi]);
  }
  merged.position.guard = eitherOf(std::move(guards));
  return merged;
}

/// False if the guard can no longer hold.
bool strengthen(Guard &guard, const Term &condition) {
  if (condition.is(0) || std::ranges::find(guard, ~condition) != guard.end()) return false;
  if (!condition.is(1) && std::ranges::find(guard, condition) == guard.end()) guard.push_back(condition);
  return true;
}

void advanceClocks(const Instruction &effect, const Term &operand, std::vector<Term> &clocks) {
  if (effect.opcode == Opcode::CommitCopies) clocks[Committed] = clocks[Committed] + 1;
  if (effect.opcode == Opcode::AwaitCopies) {
    const Term awaited = clocks[Committed] - resize(operand, kClockWidth);
    const bool isBehind = toSigned((awaited - clocks[Complete]).value().value_or(0), kClockWidth) < 0;
    if (!isBehind) clocks[Complete] = awaited;
  }
  if (effect.opcode != Opcode::Barrier) return;
  clocks[Barriers] = clocks[Barriers] + 1;
  clocks[Published] = clocks[Complete];
}

class Tracer {
public:
  Tracer(const KernelForm &form, ProofContext &proofContext, Together together)
      : form(form),
        proofContext(proofContext),
        values(form, proofContext),
        isAlone(together == Together::Nobody),
        heedsWarpBarriers(together != Together::Blocks),
        hasClocks(form.hasCopies && !isAlone) {}

  ThreadTrace run() {
    for (const ValueId value : form.prologue) values.compute(value);
    std::vector<BlockId> all(form.blocks.size());
    std::iota(all.begin(), all.end(), 0);
    const Term start = newPhase();
    arrivals.push_back(
        {0, {{}, start, start}, std::vector(hasClocks ? size_t{ClockCount} : 0, constant(kClockWidth, 0))});
    runBlocks(all, kNone, 0);
    if (!ends.empty()) trace.end = eitherOf(std::move(ends));
    return std::move(trace);
  }

private:
  /// A loop that is being entered.
  struct Entry {
    LoopId loop;
    Arrival arrival;
    /// The threads that go through its trips together.
    Scope together = Scope::Thread;
    /// For each variable.
    std::vector<Scope> scopes;
  };

  /// How much had been recorded at some point.
  struct Mark {
    size_t events, arrivals, facts;
  };

  Term newPhase() { return constant(32, ++phaseCount); }
  Mark mark() const { return {trace.events.size(), arrivals.size(), proofContext.facts.size()}; }

  std::optional<Arrival> takeArrivals(BlockId target, size_t from) {
    const auto taken = std::stable_partition(arrivals.begin() + ptrdiff_t(from), arrivals.end(),
                                             [&](const Arrival &one) { return one.target != target; });
    if (taken == arrivals.end()) return std::nullopt;
    std::vector<Arrival> found(std::make_move_iterator(taken), std::make_move_iterator(arrivals.end()));
    arrivals.erase(taken, arrivals.end());
    return merge(std::move(found));
  }

  /// Runs those of the blocks that lie directly in `loop`, and the loops that do.
  void runBlocks(std::span<const BlockId> blocks, LoopId loop, size_t firstArrival) {
    for (const BlockId block : blocks) {
      const LoopId own = form.blocks[block].loop;
      const bool startsLoop = own != loop && form.loops[own].header == block && form.loops[own].parent == loop;
      if (own != loop && !startsLoop) continue;
      trace.isTooLong |= trace.steps > kMaxSteps || trace.events.size() > kMaxEvents;
      if (trace.isTooLong) return;
      if (std::optional<Arrival> arrival = takeArrivals(block, firstArrival))
        startsLoop ? runLoop({own, std::move(*arrival)}) : runBlock(std::move(*arrival));
    }
  }

  void record(const Instruction &instruction, BlockId block, const Position &position, Term subject = {},
              Term value = {}) {
    trace.events.push_back({&instruction, position, std::move(subject), std::move(value), lookBack, block});
    if (instruction.access == AccessKind::AsyncWrite) trace.events.back().trips = trips;
    std::vector<Term> &deciders = trace.events.back().deciders;
    if (instruction.condition != kNone) deciders.push_back(values[instruction.condition]);
    if (instruction.opcode == Opcode::Simulated || instruction.opcode == Opcode::WarpBarrier)
      for (const ValueId operand : instruction.operands) deciders.push_back(values[operand]);
  }

  /// Whether an assertion fails in a visible launch whatever its caller chooses.
  bool isBroken(const Term &holds) {
    const std::array fails{~holds};
    const bool isGridOpen = !symbolsOf(proofContext.site.grid).empty();
    if (!proofContext.site.isVisible || proofContext.dependsOn(fails, Source::Launch) ||
        proofContext.dependsOn(fails, Source::Data) || (isGridOpen && proofContext.dependsOn(fails, Source::Block)))
      return false;
    return proofContext.solve(fails).exists();
  }

  void runEffect(const Instruction &effect, BlockId block, Position &position) {
    const Term first = effect.operands.empty() ? Term() : values[effect.operands[0]];
    const bool onlyReads = effect.opcode == Opcode::Access && effect.access == AccessKind::Read;
    if (!onlyReads && effect.opcode != Opcode::CheckIndex) values.forgetLoads();
    if (effect.opcode == Opcode::Barrier || effect.opcode == Opcode::WarpBarrier) ++values.barriers;
    if (effect.opcode == Opcode::WarpBarrier && !heedsWarpBarriers) return;
    if (effect.opcode == Opcode::WarpBarrier && !first.is(kAllLanes))
      return record(effect, block, position, constant(32, phaseCount), first);
    if (effect.opcode == Opcode::Access) {
      record(effect, block, position, values.narrow(first),
             effect.operands.size() > 1 ? values[effect.operands[1]] : Term());
      if (effect.lanes < kWarpSize)
        trace.events.back().position.guard.push_back(
            atMost(proofContext.rank & constant(32, kWarpSize - 1), effect.lanes - 1));
      return;
    }
    if (hasClocks) advanceClocks(effect, first, position.clocks);
    if (effect.opcode == Opcode::Assume) {
      if (first.is(1)) return;
      const Term holds = ~allOf(position.guard) | first;
      const bool fails = isBroken(holds);
      if (!fails) std::ranges::copy(conjunctsOf({&holds, 1}), std::back_inserter(proofContext.facts));
      record(effect, block, position, first);
      trace.events.back().isBroken = fails;
      return;
    }
    const bool isBarrier = effect.opcode == Opcode::Barrier || effect.opcode == Opcode::WarpBarrier;
    record(effect, block, position, isBarrier ? constant(32, phaseCount) : first);
    if (isBarrier) position.warpPhase = newPhase();
    if (effect.opcode == Opcode::Barrier) position.phase = position.warpPhase;
  }

  void runBlock(Arrival arrival) {
    const Block &block = form.blocks[arrival.target];
    for (size_t phi = 0; phi < block.phis.size(); ++phi) values.set(block.phis[phi], arrival.arguments[phi]);
    arrival.position.clocks.assign(arrival.arguments.begin() + ptrdiff_t(block.phis.size()), arrival.arguments.end());
    trace.steps += block.body.size() + 1;
    values.guard = &arrival.position.guard;
    for (const ValueId value : block.body) {
      if (form[value].opcode < Opcode::Access)
        values.compute(value);
      else
        runEffect(form[value], arrival.target, arrival.position);
      if (form[value].opcode == Opcode::Unmodelled) values.compute(value);
    }
    values.guard = nullptr;
    if (block.edges.empty() && probeDepth == 0) ends.push_back(arrival.position.guard);
    for (const Edge &edge : block.edges) {
      const Term isTaken = &edge == &block.edges.back() ? truth(true) : equal(values[block.selector], edge.when);
      Arrival next{edge.target, arrival.position};
      for (const ValueId argument : edge.arguments) next.arguments.push_back(values[argument]);
      std::ranges::copy(std::exchange(next.position.clocks, {}), std::back_inserter(next.arguments));
      if (strengthen(next.position.guard, isTaken)) arrivals.push_back(std::move(next));
      if (!strengthen(arrival.position.guard, ~isTaken)) break;
    }
  }

  /// Returns the arrival at the next trip, and leaves those at the loop's exits pending.
  std::optional<Arrival> runTrip(LoopId id, Arrival start) {
    const Loop &loop = form.loops[id];
    const size_t firstArrival = arrivals.size();
    values.forgetLoads();
    runBlock(std::move(start));
    runBlocks(std::span(loop.blocks).subspan(1), id, firstArrival);
    values.forgetLoads();
    return takeArrivals(loop.header, firstArrival);
  }

  /// Runs a trip on symbols to see what it does to the variables, and leaves no record of it.
  std::optional<Transition> probe(Entry &entry) {
    const Mark before = mark();
    Transition transition{.first = entry.arrival.arguments,
                          .invariantCount = proofContext.symbolCount(),
                          .firstClock = form.blocks[entry.arrival.target].phis.size()};
    for (size_t phi = 0; phi < entry.scopes.size(); ++phi)
      transition.variables.push_back(proofContext.unknown(transition.first[phi].width(), entry.scopes[phi]));
    Arrival start = entry.arrival;
    start.arguments = transition.variables;
    ++probeDepth;
    const Scope outer = std::exchange(values.together, std::max(values.together, entry.together));
    const std::optional<Arrival> back = runTrip(entry.loop, std::move(start));
    values.together = outer;
    --probeDepth;
    trace.events.resize(before.events);
    arrivals.resize(before.arrivals);
    proofContext.facts.resize(before.facts);
    if (!back) return std::nullopt;

    transition.next = back->arguments;
    const Guard &guard = back->position.guard;
    transition.continues = allOf(guard);
    transition.staysInside =
        allOf(std::span(guard).subspan(commonLength(std::array{guard, entry.arrival.position.guard})));
    bool hasWidened = false;
    for (size_t phi = 0; phi < entry.scopes.size(); ++phi) {
      const Scope scope = std::max(entry.scopes[phi], proofContext.scopeOf(transition.next[phi]));
      hasWidened |= std::exchange(entry.scopes[phi], scope) != scope;
    }
    return hasWidened ? probe(entry) : transition;
  }

  bool hasRelevantResults(LoopId id) const {
    for (const BlockId block : form.loops[id].blocks)
      for (const Edge &edge : form.blocks[block].edges)
        if (!form.isInside(edge.target, id) &&
            std::ranges::any_of(form.blocks[edge.target].phis, [&](ValueId phi) { return form[phi].isRelevant; }))
          return true;
    return false;
  }

  void runLoop(Entry entry) {
    if (!isAlone && form.holds(entry.loop, Opcode::Barrier))
      entry.together = Scope::Block;
    else if (!isAlone && heedsWarpBarriers && form.holds(entry.loop, Opcode::WarpBarrier))
      entry.together = Scope::Warp;
    std::vector<bool> isRelevant;
    const std::vector<ValueId> &phis = form.blocks[entry.arrival.target].phis;
    for (const Term &first : entry.arrival.arguments) {
      isRelevant.push_back(isRelevant.size() >= phis.size() || form[phis[isRelevant.size()]].isRelevant);
      entry.scopes.push_back(isRelevant.back() ? std::max(entry.together, proofContext.scopeOf(first)) : Scope::Thread);
    }
    const std::optional<Transition> transition = probe(entry);
    if (!transition) {
      runTrip(entry.loop, std::move(entry.arrival));
      return;
    }
    const ClosedForms forms(*transition, isRelevant, proofContext);
    const std::optional<uint32_t> lastTrip = forms.lastTrip();
    bool wantsUnrolling = hasRelevantResults(entry.loop) || lastTrip <= 1U ||
                          (entry.together != Scope::Thread && lastTrip <= kMaxUnrolledSumTrips);
    wantsUnrolling |= entry.together != Scope::Block && !isAlone &&
                      (form.holds(entry.loop, Opcode::CommitCopies) || form.holds(entry.loop, Opcode::AwaitCopies));
    // Only all the steps of a reduction across a warp show that its lanes agree.
    wantsUnrolling |=
        entry.together == Scope::Thread && lastTrip <= kReductionSteps && form.holds(entry.loop, Opcode::Exchange);
    for (size_t phi = 0; phi < phis.size(); ++phi)
      wantsUnrolling |= isRelevant[phi] && (entry.together == Scope::Thread ? !forms.has(phi) : !forms.isSum(phi));
    // A shift of an unknown value ends within its width, but is better left as a shift.
    const bool isCounted = lastTrip && *lastTrip <= kMaxUnrolledTrips &&
                           (entry.together == Scope::Thread || *lastTrip < kMaxUnrolledShifts ||
                            !proofContext.dependsOn(transition->first, Source::Launch));
    if (wantsUnrolling && isCounted)
      unroll(entry, *lastTrip);
    else
      summarize(entry, forms, lastTrip);
  }

  void unroll(const Entry &entry, uint32_t lastTrip) {
    std::optional<Arrival> next = entry.arrival;
    for (uint32_t trip = 0; next && trip <= lastTrip; ++trip) next = runTrip(entry.loop, std::move(*next));
  }

  /// The variables after `trip` trips; unknown where they have no closed form.
  std::vector<Term> variablesAt(const Entry &entry, const ClosedForms &forms, const Term &trip) {
    std::vector<Term> variables;
    variables.reserve(entry.scopes.size());
    for (size_t phi = 0; phi < entry.scopes.size(); ++phi)
      variables.push_back(forms.has(phi)
                              ? forms.at(phi, trip)
                              : proofContext.unknown(entry.arrival.arguments[phi].width(), entry.scopes[phi]));
    return variables;
  }

  void summarize(const Entry &entry, const ClosedForms &forms, std::optional<uint32_t> lastTrip) {
    const Term trip = proofContext.counter(entry.together, Source::Trip, lastTrip.value_or(kMaxTrips));
    std::vector<Term> facts = lastTrip ? std::vector<Term>() : forms.withoutOverflow(trip);
    proofContext.facts.insert(proofContext.facts.end(), facts.begin(), facts.end());
    facts.push_back(atMost(trip, lastTrip.value_or(kMaxTrips)));
    const size_t firstExit = arrivals.size();
    const Scope outer = std::exchange(values.together, std::max(values.together, entry.together));
    Arrival start = entry.arrival;
    start.arguments = variablesAt(entry, forms, trip);
    if (entry.together != Scope::Thread && probeDepth == 0) continueFromEarlierTrip(entry, forms, trip, start);
    const size_t firstEvent = trace.events.size();
    trips.push_back(trip);
    const std::optional<Arrival> back = runTrip(entry.loop, std::move(start));
    trips.pop_back();
    recordBackEdge(entry, back);
    if (isAlone && probeDepth == 0) {
      const Guard &entered = entry.arrival.position.guard, &again = back ? back->position.guard : entered;
      const Term continues = allOf(std::span(again).subspan(commonLength(std::array{again, entered})));
      trace.loops.push_back(
          {trip, entered, continues & truth(back.has_value()), facts, firstEvent, trace.events.size(), !trips.empty()});
    }
    values.together = outer;
    if (lastTrip && forms.runsUntil(*lastTrip)) {
      Substitution atEnd({{trip, constant(32, *lastTrip)}});
      for (Arrival &exit : std::span(arrivals).subspan(firstExit))
        std::ranges::transform(exit.arguments, exit.arguments.begin(), std::ref(atEnd));
    }
    if (entry.together != Scope::Block || probeDepth != 0) shareOutExits(entry.arrival.position.guard, firstExit);
  }

  void recordBackEdge(const Entry &entry, const std::optional<Arrival> &back) {
    if (!back || entry.together == Scope::Thread) return;
    const Opcode kind = entry.together == Scope::Block ? Opcode::Barrier : Opcode::WarpBarrier;
    for (const BlockId block : form.loops[entry.loop].blocks)
      for (const ValueId value : form.blocks[block].body)
        if (form[value].opcode == kind) return record(form[value], block, back->position, constant(32, phaseCount));
  }

  /// Every thread that enters a loop leaves it by one of its exits, on a trip of its own.
  void shareOutExits(const Guard &entered, size_t firstExit) {
    Guard remaining = entered;
    for (size_t index = firstExit; index < arrivals.size(); ++index) {
      Guard &guard = arrivals[index].position.guard;
      const Term isTaken = index + 1 < arrivals.size()
                               ? allOf(std::span(guard).subspan(std::min(entered.size(), guard.size())))
                               : truth(true);
      guard = remaining;
      if (!isTaken.is(1)) guard.push_back(isTaken);
      remaining.push_back(~isTaken);
    }
  }

  /// Looks back at a trip before `trip`, from the given position. Its exits are not taken.
  std::optional<Arrival> lookBackAt(const Entry &entry, const ClosedForms &forms, const Term &earlier,
                                    Position position) {
    const size_t firstExit = arrivals.size();
    const uint32_t outer = lookBack;
    if (lookBack == 0) lookBack = ++lookBackCount;
    std::optional<Arrival> back =
        runTrip(entry.loop, {entry.arrival.target, std::move(position), variablesAt(entry, forms, earlier)});
    lookBack = outer;
    arrivals.resize(firstExit);
    return back;
  }

  bool maySkipBarriers(const Entry &entry, const Position &end, const Term &startPhase) {
    const Term isSame = equal(entry.together == Scope::Block ? end.phase : end.warpPhase, startPhase);
    return !isSame.is(0) && !proofContext.solve({&isSame, 1}, conjunctsOf(end.guard)).isImpossible();
  }

  /// Makes `start` that of the first trip, or of one that follows an earlier trip with no barrier between them.
  void continueFromEarlierTrip(const Entry &entry, const ClosedForms &forms, const Term &trip, Arrival &start) {
    const Position &entered = entry.arrival.position;
    const Term isFirst = equal(trip, 0), unrelated = newPhase();
    Position position{entered.guard, entry.together == Scope::Block ? unrelated : entered.phase, unrelated};
    position.guard.push_back(~isFirst);
    const Mark before = mark();
    Term isNext = truth(true);
    std::optional<Arrival> back = lookBackAt(entry, forms, trip + UINT64_MAX, position);
    if (back && maySkipBarriers(entry, back->position, unrelated)) {
      // Then the earlier trip may be any, and may itself follow the code before the loop with no barrier between.
      trace.events.resize(before.events);
      proofContext.facts.resize(before.facts);
      const Term earlier = proofContext.counter(entry.together, Source::Trip, proofContext.ranges(trip).high);
      const Term followsEntry = proofContext.unknown(1, entry.together, Source::Trip);
      position.guard.push_back(less(earlier, trip));
      position.phase = select(followsEntry, entered.phase, position.phase);
      position.warpPhase = select(followsEntry, entered.warpPhase, unrelated);
      isNext = equal(earlier + 1, trip);
      back = lookBackAt(entry, forms, earlier, position);
    } else if (entry.together == Scope::Block) {
      const auto first = trace.events.begin() + ptrdiff_t(before.events);
      trace.events.erase(std::remove_if(first, trace.events.end(),
                                        [&](const TraceEvent &event) {
                                          return event.instruction->opcode == Opcode::Access &&
                                                 event.position.phase == unrelated;
                                        }),
                         trace.events.end());
    }

    start.position.guard.push_back(back ? isFirst | allOf(std::span(back->position.guard).subspan(entered.guard.size()))
                                        : isFirst);
    if (!back) return;
    trace.earlierTrips.insert(start.position.guard.back());
    start.position.phase = select(isFirst, entered.phase, back->position.phase);
    start.position.warpPhase = select(isFirst, entered.warpPhase, back->position.warpPhase);
    for (size_t phi = 0; phi < start.arguments.size(); ++phi)
      if (!forms.has(phi))
        start.arguments[phi] =
            select(isFirst, entry.arrival.arguments[phi], select(isNext, back->arguments[phi], start.arguments[phi]));
  }

  const KernelForm &form;
  ProofContext &proofContext;
  ValueModel values;
  const bool isAlone, heedsWarpBarriers, hasClocks;
  ThreadTrace trace;
  std::vector<Arrival> arrivals;
  std::vector<Guard> ends;
  /// Of the loops around the thread that are followed for one trip.
  std::vector<Term> trips;

  uint32_t phaseCount = 0, lookBack = 0, lookBackCount = 0, probeDepth = 0;
};

} // namespace

ThreadTrace traceThread(const KernelForm &form, ProofContext &proofContext, Together together) {
  return Tracer(form, proofContext, together).run();
}

} // namespace tilecheck::analysis::prover
