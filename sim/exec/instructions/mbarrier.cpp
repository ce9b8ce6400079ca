// `mbarrier` and `cp.async.mbarrier.arrive`. A barrier's state is kept in its own eight bytes of shared memory.
#include "instructions/mbarrier.h"

#include "instructions/async_copy.h"
#include "instructions/distributed.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"
#include "tilecheck/exec/mbarrier_counts.h"

#include <fmt/format.h>

namespace tilecheck::exec {
namespace {

constexpr int64_t kMaxCount = (1 << 20) - 1;

/// Also the token that an arrival returns: the state just before it.
struct State {
  uint64_t pending : 20 = 0, expected : 20 = 0;
  /// Below zero while bytes that have come are not yet expected.
  int64_t bytes : 22 = 0;
  uint64_t isValid : 1 = 0, parity : 1 = 0;
};

/// Op::variant of the instructions that count.
struct Update {
  enum Bytes : uint8_t { None, Expected, Transferred };
  enum Order : uint8_t { Unordered, Relaxed, Releases };

  bool arrives = false, drops = false;
  Order order = Unordered;
  Bytes bytes = None;
};

/// One barrier, as an op of a warp sees it.
struct Mbarrier {
  const Op &op;
  Warp &warp;
  uint32_t offset;

  State &state() const { return *reinterpret_cast<State *>(warp.cluster->shared() + offset); }
  SyncObject object() const { return {SyncObject::Kind::Mbarrier, offset}; }

  [[noreturn]] void refuse(unsigned lane, std::string_view problem) const {
    warp.cluster->stop(Stop::Cause::Trap, op, warp, lane,
                       fmt::format("uses the mbarrier at byte {} of shared memory, which {}",
                                   offset % warp.cluster->sharedStride(), problem));
  }

  void requireValid(unsigned lane) const {
    if (state().isValid == 0) refuse(lane, "is not initialised");
  }

  /// Other blocks may only arrive and count bytes.
  void requireOwn(unsigned lane) const {
    if (offset - warp.block->sharedOrigin >= warp.cluster->sharedStride()) refuse(lane, "belongs to another block");
  }

  void addBytes(unsigned lane, int64_t bytes) const {
    const int64_t total = state().bytes + bytes;
    if (std::abs(total) > kMaxCount)
      refuse(lane, fmt::format("would count {} bytes, and can count {}", std::abs(total), kMaxCount));
    state().bytes = total;
  }

  void arrive(unsigned lane, uint32_t count, bool drops) const {
    const uint64_t pending = state().pending;
    if (count > pending)
      refuse(lane, fmt::format("gets more arrivals ({}) than its phase still expects ({})", count, pending));
    state().pending -= count;
    if (drops) state().expected -= count;
  }

  bool isDue() const { return state().pending == 0 && state().bytes == 0; }

  void completePhase() const {
    state().parity ^= 1;
    state().pending = state().expected;
    warp.cluster->observer.published(object());
  }
};

[[noreturn]] void stopOutside(const Op &op, const Warp &warp, unsigned lane) {
  warp.cluster->stop(Stop::Cause::Trap, op, warp, lane,
                     "names an mbarrier that is not in 8 aligned bytes of shared memory");
}

/// Calls `visit(barrier, lanes)` for each barrier that the op's first input names.
template <class Visit> void forEachBarrier(MemoryRequest &request, Warp &warp, LaneMask lanes, Visit visit) {
  const Op &op = *request.op;
  locate(request, lanes);
  if (request.space != ptx::Space::Shared) stopOutside(op, warp, firstLane(request.lanes));
  if (request.lanes != lanes) stopOutside(op, warp, firstLane(lanes & ~request.lanes));
  while (lanes != 0) {
    const uint32_t offset = request.offsets[firstLane(lanes)];
    LaneMask same = request.pattern == WarpAccess::Pattern::Broadcast ? lanes : 0;
    forEachLane(lanes & ~same, [&](unsigned lane) { same |= uint32_t(request.offsets[lane] == offset) << lane; });
    visit(Mbarrier{op, warp, offset}, same);
    lanes &= ~same;
  }
}

/// The second input is the count of arrivals. Without it, the barrier is invalidated.
void initialize(const Op &op, Warp &warp, LaneMask lanes) {
  const auto countOf = [&](unsigned lane) { return op.inputCount > 1 ? warp.read<uint32_t>(op.input(1), lane) : 0; };
  Lanes<State> states;
  forEachLane(lanes,
              [&](unsigned lane) { states[lane] = {countOf(lane), countOf(lane), 0, uint64_t(op.inputCount > 1)}; });
  MemoryRequest request(op, warp, AccessKind::Write, sizeof(State));
  request.values = reinterpret_cast<const std::byte *>(states.data());
  forEachBarrier(request, warp, lanes, [&](const Mbarrier &barrier, LaneMask same) {
    const unsigned lane = firstLane(same);
    barrier.requireOwn(lane);
    if (op.inputCount > 1 && (countOf(lane) == 0 || countOf(lane) > kMaxCount))
      barrier.refuse(lane, fmt::format("cannot expect {} arrivals; 1 to {} are possible", countOf(lane), kMaxCount));
    barrier.state() = states[lane];
  });
  warp.cluster->progressed = true;
}

/// The second input is the count of bytes, if there is one, and otherwise that of arrivals.
void count(const Mbarrier &barrier, LaneMask lanes) {
  const Op &op = barrier.op;
  Warp &warp = barrier.warp;
  const auto form = std::bit_cast<Update>(op.variant);
  LaneMask arrived = 0;
  const auto release = [&] {
    Observer &observer = warp.cluster->observer;
    if (arrived != 0 && form.order == Update::Releases) observer.released(warp, arrived, barrier.object());
    if (arrived != 0 && form.order == Update::Relaxed) observer.arrivedRelaxed(warp, arrived, barrier.object());
    arrived = 0;
  };
  // Single arrivals that leave the phase open, but for the last of them, go together.
  if (form.arrives && form.bytes == Update::None && !form.drops && !op.input(1).isRegister() &&
      warp.read<uint32_t>(op.input(1), 0) == 1 && barrier.state().pending >= uint64_t(std::popcount(lanes))) {
    const auto one = std::bit_cast<uint64_t>(State{.pending = 1});
    auto state = std::bit_cast<uint64_t>(barrier.state());
    Lanes<uint64_t> unused;
    uint64_t *const tokens = op.outputCount != 0 ? warp.lanes<uint64_t>(op.output()) : unused.data();
    visitLanes(lanes, [&](unsigned lane) { tokens[lane] = std::exchange(state, state - one); });
    barrier.state() = std::bit_cast<State>(state);
    arrived = lanes;
    release();
    if (barrier.isDue()) barrier.completePhase();
    return;
  }
  forEachLane(lanes, [&](unsigned lane) {
    const auto amount = warp.read<uint32_t>(op.input(1), lane);
    if (op.outputCount != 0) warp.write(op.output(), lane, std::bit_cast<uint64_t>(barrier.state()));
    if (form.bytes != Update::None) barrier.addBytes(lane, form.bytes == Update::Expected ? amount : -int64_t{amount});
    if (form.arrives) barrier.arrive(lane, form.bytes == Update::None ? amount : 1, form.drops);
    arrived |= 1U << lane;
    if (!barrier.isDue()) return;
    release();
    barrier.completePhase();
  });
  release();
}

template <bool AfterCopies> void update(const Op &op, Warp &warp, LaneMask lanes) {
  MemoryRequest request(op, warp, AccessKind::Atomic, sizeof(State));
  forEachBarrier(request, warp, lanes, [&](const Mbarrier &barrier, LaneMask same) {
    barrier.requireValid(firstLane(same));
    if constexpr (AfterCopies) signalPendingCopies(warp, same, barrier.offset);
    count(barrier, same);
  });
  warp.cluster->progressed = true;
}

/// The second input is a token or a parity. `variant` is 1 for a relaxed wait.
void testPhase(const Op &op, Warp &warp, LaneMask lanes) {
  const Operand &phase = op.input(1);
  const auto parityOf = [&](unsigned lane) -> uint64_t {
    if (phase.width == Operand::Width::Word) return warp.read<uint32_t>(phase, lane) & 1;
    return std::bit_cast<State>(warp.read<uint64_t>(phase, lane)).parity;
  };
  LaneMask complete = 0;
  MemoryRequest request(op, warp, AccessKind::AtomicRead, sizeof(State));
  forEachBarrier(request, warp, lanes, [&](const Mbarrier &barrier, LaneMask same) {
    barrier.requireOwn(firstLane(same));
    barrier.requireValid(firstLane(same));
    const uint64_t current = barrier.state().parity;
    forEachLane(same, [&](unsigned lane) { complete |= uint32_t(parityOf(lane) != current) << lane; });
    // A test whose answer nothing looks at succeeds only by luck.
    const Kernel &kernel = warp.cluster->kernel;
    if ((complete & same) == 0 || !kernel.info[kernel.indexOf(op)].isResultRead) return;
    if (op.variant != 0)
      warp.cluster->observer.passedRelaxed(warp, complete & same, barrier.object());
    else
      warp.cluster->observer.acquired(warp, complete & same, barrier.object());
  });
  warp.writePredicate(op.output(), lanes, complete);
  if (complete != lanes) warp.stall();
}

void readPendingCount(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    warp.write(op.output(), lane, uint32_t(std::bit_cast<State>(warp.read<uint64_t>(op.input(), lane)).pending));
  });
}

DraftOp &emitOnBarrier(Decoder &decoder, Handler handler, size_t operand, std::vector<Operand> outputs,
                       std::vector<Operand> values) {
  const Scope scope = takeScope(decoder, Scope::Block);
  takeMemoryOrder(decoder);
  const ptx::Operand &brackets = decoder.operand(operand);
  ptx::Space space = decoder.takeSpace();
  // libcu++ gives the generic form a shared address of 32 bits, which can mean nothing else.
  if (space == ptx::Space::Generic && brackets.kind == ptx::Operand::Kind::Address && !brackets.elements.empty() &&
      brackets.elements[0].kind == ptx::Operand::Kind::Name)
    if (const ptx::Variable *base = decoder.binding(brackets.elements[0]).variable;
        base != nullptr && base->space == ptx::Space::Register && base->type->bits == 32)
      space = ptx::Space::Shared;
  const Address address = decoder.address(brackets, space);
  DraftOp &draft =
      decoder.emitAccess(handler, Role::Effect, address, sizeof(State), std::move(outputs), std::move(values));
  draft.op.scope = scope;
  draft.isPredictable = true;
  return draft;
}

void decodeArrival(Decoder &decoder, bool drops, bool isRelaxed) {
  decoder.take("noComplete");
  const Update form{true, drops, isRelaxed ? Update::Relaxed : Update::Releases,
                    decoder.take("expect_tx") ? Update::Expected : Update::None};
  const Operand amount =
      decoder.operandCount() > 2 || form.bytes != Update::None ? decoder.source<uint32_t>(2) : decoder.constant(1);
  emitOnBarrier(decoder, update<false>, 1, {decoder.destination<uint64_t>(0)}, {amount}).op.variant =
      std::bit_cast<uint32_t>(form);
}

void decodeWait(Decoder &decoder, bool mayHaveTimeLimit, bool isRelaxed) {
  const Operand phase = decoder.take("parity") ? decoder.source<uint32_t>(2) : decoder.source<uint64_t>(2);
  if (mayHaveTimeLimit && decoder.operandCount() > 3) decoder.operand(3);
  DraftOp &wait = emitOnBarrier(decoder, testPhase, 1, {decoder.destination<bool>(0)}, {phase});
  wait.op.variant = uint32_t(isRelaxed);
  // What completes the phase keeps its place in a script.
  wait.onlyOrders = true;
}

void decodeMbarrier(Decoder &decoder) {
  enum Action : uint8_t { Init, Inval, Arrive, ArriveDrop, ExpectTx, CompleteTx, TestWait, TryWait, PendingCount };
  const auto action = Action(decoder.requireOneOf({"init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx",
                                                   "test_wait", "try_wait", "pending_count"}));
  decoder.requireOneOf({"b64"});
  const bool isRelaxed = decoder.has("relaxed");
  switch (action) {
  case Init: emitOnBarrier(decoder, initialize, 0, {}, {decoder.source<uint32_t>(1)}); break;
  case Inval: emitOnBarrier(decoder, initialize, 0, {}, {}); break;
  case Arrive:
  case ArriveDrop: decodeArrival(decoder, action == ArriveDrop, isRelaxed); break;
  case ExpectTx:
  case CompleteTx:
    emitOnBarrier(decoder, update<false>, 0, {}, {decoder.source<uint32_t>(1)}).op.variant =
        std::bit_cast<uint32_t>(Update{.bytes = action == ExpectTx ? Update::Expected : Update::Transferred});
    break;
  case TestWait:
  case TryWait: decodeWait(decoder, action == TryWait, isRelaxed); break;
  case PendingCount: decoder.emit(readPendingCount, {decoder.destination<uint32_t>(0)}, {decoder.source<uint64_t>(1)});
  }
}

/// The copies land at once. Without `.noinc`, the arrival that they make cancels the one that they add.
void decodeArrivalAfterCopies(Decoder &decoder) {
  for (const std::string_view modifier : {"async", "mbarrier", "arrive", "b64"}) decoder.requireOneOf({modifier});
  const Update form{.arrives = decoder.take("noinc")};
  emitOnBarrier(decoder, update<true>, 0, {}, {decoder.constant(1)}).op.variant = std::bit_cast<uint32_t>(form);
}

bool namesMbarrier(const Decoder &decoder) { return decoder.has("mbarrier"); }

} // namespace

CompletionSignal::CompletionSignal(const Op &op, Warp &warp, unsigned lane, uint32_t address)
    : op(op), warp(warp), lane(lane) {
  const Cluster &cluster = *warp.cluster;
  const uint32_t rank = rankOfAddress(warp, address), inBlock = addressInBlock(address) - cluster.kernel.sharedBase;
  if (rank >= cluster.allBlocks().size() || uint64_t{inBlock} + sizeof(State) > cluster.sharedBytes() ||
      inBlock % sizeof(State) != 0)
    stopOutside(op, warp, lane);
  place = cluster.allBlocks()[rank].sharedOrigin + inBlock;
  Mbarrier{op, warp, place}.requireValid(lane);
}

void CompletionSignal::requireBeside(uint32_t target, uint32_t freeBits) const {
  // An address in no block is the bounds check's to report.
  const uint32_t rank = rankOfAddress(warp, target);
  if (rank < warp.cluster->allBlocks().size() && (rank | freeBits) != (place / warp.cluster->sharedStride() | freeBits))
    Mbarrier{op, warp, place}.refuse(lane, "is not in the block that gets the data");
}

void CompletionSignal::complete(uint32_t bytes) const {
  const Mbarrier barrier{op, warp, place};
  barrier.addBytes(lane, -int64_t{bytes});
  if (barrier.isDue()) barrier.completePhase();
  warp.cluster->progressed = true;
}

void arriveAfterHandedWork(const Op &op, Warp &warp, unsigned lane, uint32_t address) {
  const Mbarrier barrier{op, warp, CompletionSignal(op, warp, lane, address).offset()};
  MemoryRequest request(op, warp, AccessKind::Atomic, sizeof(State));
  request.offsets.fill(address);
  locateSharedAddresses(request, 1U << lane);
  warp.cluster->observer.copiesHandedOver(warp, 1U << lane, barrier.offset);
  barrier.arrive(lane, 1, false);
  warp.cluster->observer.released(warp, 1U << lane, barrier.object());
  if (barrier.isDue()) barrier.completePhase();
  warp.cluster->progressed = true;
}

MbarrierCounts countsOfMbarrier(const Cluster &cluster, uint32_t offset) {
  const State &state = *reinterpret_cast<const State *>(cluster.shared() + offset);
  return {uint32_t(state.expected - state.pending), state.bytes};
}

InstructionFamily mbarrierInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"mbarrier", decodeMbarrier},
                                                  {"cp", decodeArrivalAfterCopies, namesMbarrier}};
  return kEntries;
}

} // namespace tilecheck::exec
