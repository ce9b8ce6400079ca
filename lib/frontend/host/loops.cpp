#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The steps that may go into unrolling a nest of loops, if it launches kernels and if not.
constexpr uint64_t kLaunchLoopSteps = 100'000, kPlainLoopSteps = 3'000;
constexpr unsigned kMaxLaunchTrips = 32;
/// A loop that doubles a block size up to its limit ends within this many trips whatever its input.
constexpr unsigned kMaxUndecidedTrips = 12;
/// If it has no limit, this many are followed and the rest are summarized.
constexpr unsigned kMaxDoublings = 16;
constexpr size_t kMaxPendingJumps = 40;
/// After this many rounds, a loop is taken to change everything.
constexpr unsigned kMaxWideningRounds = 8;

bool doubles(const Stmt *statement) {
  const auto *assignment = dyn_cast_or_null<CompoundAssignOperator>(statement);
  if (assignment && (assignment->getOpcode() == BO_MulAssign || assignment->getOpcode() == BO_ShlAssign))
    return isa<IntegerLiteral>(assignment->getRHS()->IgnoreParenImpCasts()) && assignment->getType()->isIntegerType();
  return statement && llvm::any_of(statement->children(), doubles);
}

Term with(const Term &term, const Term &symbol, const Term &value) { return Substitution({{symbol, value}})(term); }

/// How far a counter has come when it has this value, without a sign.
Term distanceOf(const Counter &counter, const Term &value) {
  return counter.step > 0 ? value - counter.first : counter.first - value;
}

Term strideOf(const Counter &counter) { return constant(counter.first.width(), std::abs(counter.step)); }

/// The first value of the counter that fails the test, if that compares it with a bound. Else empty.
Term lastValueOf(const Counter &counter, const Term &test, const PathState &head) {
  const bool isNegated = test.op() == Op::Xor && test[1].is(1);
  const Term &comparison = isNegated ? test[0] : test;
  if (comparison.op() != Op::Equal && comparison.op() != Op::ULess && comparison.op() != Op::SLess) return {};
  const auto isCounter = [&](const Term &side) {
    return (side.op() == Op::SignExtend || side.op() == Op::ZeroExtend ? side[0] : side) == counter.current;
  };
  const size_t side = isCounter(comparison[0]) ? 0 : 1;
  if (!isCounter(comparison[side]) || llvm::is_contained(symbolsOf(comparison[1 - side]), counter.current)) return {};
  Term bound = resize(comparison[1 - side], counter.current.width());
  const Term stride = strideOf(counter);
  if (comparison.op() == Op::Equal) return isNegated && stride.is(1) ? bound : Term();
  const bool rises = (side == 0) != isNegated;
  if (rises != (counter.step > 0)) return {};
  if (isNegated) bound = bound + (rises ? 1 : UINT64_MAX);
  if (stride.is(1) && head.decide(with(test, counter.current, counter.first + -counter.step)).is(1)) return bound;
  const Term trips = apply(Op::UDiv, distanceOf(counter, bound) + stride + UINT64_MAX, stride);
  return select(with(test, counter.current, counter.first), stride.is(1) ? bound : counter.first + trips * counter.step,
                counter.first);
}

} // namespace

Interpreter::Trip Interpreter::executeTrip(const Loop &loop, const Term &given) {
  const size_t jumpCount = frame().jumps.size();
  const bool isEndless =
      !loop.condition || isa<CXXBoolLiteralExpr, IntegerLiteral>(loop.condition->IgnoreParenImpCasts());
  Trip trip;
  const auto test = [&] {
    execute(loop.conditionVariable);
    if (!loop.condition) return;
    trip.test = evaluateCondition(loop.condition);
    trip.isDecided = trip.test.value().has_value();
    jump(Jump::Kind::Break, loop.statement, memory.state.split(trip.test));
    if (given) memory.state.assume(given);
  };
  const bool testsLast = isa<DoStmt>(loop.statement);
  const size_t firstDestructor = frame().destructors.size();
  if (!testsLast) test();
  execute(loop.element);
  executeScope(loop.body);
  destroyFrom(firstDestructor);
  frame().destructors.resize(firstDestructor);
  land(Jump::Kind::Continue, loop.statement);
  execute(loop.increment);
  if (testsLast) test();
  // `while (true)` has its real condition at a break.
  if (isEndless) trip.isDecided = frame().jumps.size() == jumpCount;
  return trip;
}

void Interpreter::unroll(const Loop &loop) {
  const size_t jumpCount = frame().jumps.size();
  // The first trip is always followed: it has exact values, and `do { } while (0)` has no other.
  bool isDecided = executeTrip(loop).isDecided;
  if (!memory.state.isReachable) return;
  const bool launches = program.reachesLaunch(loop.statement);
  const uint64_t outerLimit = unrollLimit;
  unrollLimit = std::min({outerLimit, stepLimit, steps + (launches ? kLaunchLoopSteps : kPlainLoopSteps)});
  const auto mayContinue = [&] {
    return memory.state.isReachable && steps < unrollLimit && frame().jumps.size() < jumpCount + kMaxPendingJumps;
  };
  for (unsigned trip = 1; isDecided && mayContinue() && (!launches || trip < kMaxLaunchTrips); ++trip)
    isDecided = executeTrip(loop).isDecided;

  if (!isDecided && !launches && mayContinue() &&
      !containsAny<ArraySubscriptExpr, CXXOperatorCallExpr, CXXMemberCallExpr>(loop.statement)) {
    const bool isDoubling = doubles(loop.increment) || doubles(loop.body);
    PathState before = memory.state;
    const size_t earlierJumps = frame().jumps.size();
    for (unsigned trip = 0; trip < (isDoubling ? kMaxDoublings : kMaxUndecidedTrips) && mayContinue(); ++trip)
      executeTrip(loop);
    if (memory.state.isReachable && !isDoubling) {
      memory.state = std::move(before);
      frame().jumps.resize(std::min(earlierJumps, frame().jumps.size()));
    }
  }
  unrollLimit = outerLimit;
}

void Interpreter::summarize(const Loop &loop) {
  const size_t jumpCount = frame().jumps.size(), siteCount = found.sites.size();
  const PathState start = memory.state;
  PathState head = start;
  LoopEffects effects;
  const auto restart = [&] {
    frame().jumps.resize(std::min(jumpCount, frame().jumps.size()));
    found.sites.resize(siteCount);
    memory.state = head;
  };
  // Only the trip that starts from the final, widest head counts.
  Term firstTest, test;
  for (unsigned round = 0;; ++round) {
    if (isOutOfSteps() || round == kMaxWideningRounds) return skip(loop.statement);
    effects.objectCount = memory.objectCount();
    test = executeTrip(loop).test;
    if (round == 0) firstTest = test;
    if (!memory.widen(head, effects)) break;
    restart();
  }

  // A symbol of the first round's test is the same on every trip.
  std::vector<Term> varying = test && firstTest ? symbolsOf(test) : std::vector<Term>();
  std::erase_if(varying, [&](const Term &symbol) { return llvm::is_contained(symbolsOf(firstTest), symbol); });
  if (varying.size() == 1 && varying[0].width() >= 32 && !isa<DoStmt>(loop.statement)) {
    std::vector<Counter> counters = memory.countersOf(start, head, effects);
    const auto tested = std::ranges::find(counters, varying[0], &Counter::current);
    if (tested != counters.end()) {
      std::iter_swap(counters.begin(), tested);
      // A check of a status does not end an ordinary run.
      const bool isExact =
          llvm::all_of(llvm::drop_begin(memory.state.conditions, head.conditions.size()), [&](const Term &condition) {
            return condition == test || llvm::all_of(symbolsOf(condition), [](const Term &symbol) {
                     return symbol.info().typical.has_value();
                   });
          });
      restart();
      executeCountedTrip(loop, counters, test, isExact);
    }
  }
  memory.state.take();
}

void Interpreter::executeCountedTrip(const Loop &loop, std::span<const Counter> counters, const Term &test,
                                     bool isExact) {
  const Counter &tested = counters.front();
  const unsigned width = tested.current.width();
  const Term closedForm = lastValueOf(tested, test, memory.state);
  const bool takesEveryValue = isExact && closedForm;
  const Term index =
      symbol(width, {tested.label->name, takesEveryValue ? Origin::Input : Origin::Untracked, tested.label->isSigned});
  const Term trips = apply(Op::UDiv, distanceOf(tested, index), strideOf(tested));
  memory.store(tested.address, index, *tested.label);
  for (const Counter &other : counters.subspan(1))
    memory.store(other.address, other.first + resize(trips, other.first.width()) * other.step, *other.label);

  // That a counter does not wrap is a premise of every proof.
  const bool isSigned = tested.label->isSigned;
  const Term isReached =
      (tested.step > 0 ? atMost(tested.first, index, isSigned) : atMost(index, tested.first, isSigned)) &
      equal(apply(Op::URem, distanceOf(tested, index), strideOf(tested)), 0);
  const size_t jumpCount = frame().jumps.size(), conditionCount = memory.state.conditions.size();
  const Term ownTest = executeTrip(loop, isReached).test;
  if (!closedForm || ownTest.value() || frame().jumps.size() == jumpCount) return;
  PathState &exit = frame().jumps[jumpCount].paths;
  exit.replace(index, closedForm);
  if (isExact && frame().jumps.size() == jumpCount + 1) exit.conditions.resize(conditionCount);
}

void Interpreter::executeLoop(const Loop &loop) {
  frame().breakTargets.push_back({loop.statement, frame().destructors.size()});
  unroll(loop);
  if (memory.state.isReachable) summarize(loop);
  frame().breakTargets.pop_back();
  land(Jump::Kind::Break, loop.statement);
}

} // namespace tilecheck::frontend::host
