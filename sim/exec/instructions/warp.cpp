// Instructions by which the lanes of a warp exchange values. By the manual, none of them orders memory.
#include "decode/decoder.h"
#include "instructions/table.h"
#include "places.h"
#include "tilecheck/exec/cluster.h"
#include "vector/shuffles.h"

#include <algorithm>

namespace tilecheck::exec {
namespace {

template <class T> const T *offered(const Warp &warp) { return reinterpret_cast<const T *>(warp.exchanged); }

/// The lanes that `lane` names in its mask and that take part.
LaneMask membersOf(const Op &op, const Warp &warp, unsigned lane) {
  return (warp.read<LaneMask>(op.inputs().back(), lane) | 1U << lane) & warp.participants;
}

DraftOp &emitConverging(Decoder &decoder, Handler handler, std::vector<Operand> outputs, std::vector<Operand> inputs,
                        Role role = Role::Combine) {
  decoder.requireOneOf({"sync"});
  inputs.push_back(decoder.source<uint32_t>(inputs.size() + 1));
  DraftOp &draft = decoder.emit(handler, std::move(outputs), std::move(inputs), role);
  draft.op.flow = Flow::Converge;
  draft.dataInputs = 1;
  draft.isPredictable = true;
  return draft;
}

/// `d|p`, where the predicate may be left out.
std::vector<Operand> resultAndPredicate(Decoder &decoder) {
  const std::vector<ptx::Operand> parts = decoder.parts(decoder.operand(0));
  if (parts.empty() || parts.size() > 2) decoder.fail("expected a register, or a register and a predicate");
  std::vector<Operand> outputs{decoder.destination(parts[0], typeOf<uint32_t>())};
  if (parts.size() == 2) outputs.push_back(decoder.destination(parts[1], typeOf<bool>()));
  return outputs;
}

void decodeShuffle(Decoder &decoder) {
  const Handler handler = shuffleHandler(ShuffleMode(decoder.requireOneOf({"up", "down", "bfly", "idx"})));
  decoder.requireOneOf({"b32"});
  emitConverging(decoder, handler, resultAndPredicate(decoder),
                 {decoder.source<uint32_t>(1), decoder.source<uint32_t>(2), decoder.source<uint32_t>(3)},
                 Role::Shuffle);
}

enum VoteMode : uint8_t { All, Any, Uniform, Ballot };

template <VoteMode Mode> void vote(const Op &op, Warp &warp, LaneMask lanes) {
  const LaneMask votes = *offered<LaneMask>(warp);
  const auto answer = [&](LaneMask asking, LaneMask members) {
    const LaneMask yes = votes & members;
    const bool result = Mode == Any ? yes != 0 : yes == members || (Mode == Uniform && yes == 0);
    if (Mode == Ballot)
      visitLanes(asking, [&, ballots = warp.lanes<LaneMask>(op.output())](unsigned lane) { ballots[lane] = yes; });
    else
      warp.writePredicate(op.output(), asking, result ? kAllLanes : 0);
  };
  if (const Operand &mask = op.inputs().back(); !mask.isRegister() && warp.read<LaneMask>(mask, 0) == kAllLanes)
    return answer(lanes, warp.participants);
  forEachLane(lanes, [&](unsigned lane) { answer(1U << lane, membersOf(op, warp, lane)); });
}

void decodeVote(Decoder &decoder) {
  constexpr Handler kHandlers[] = {vote<All>, vote<Any>, vote<Uniform>, vote<Ballot>};
  const unsigned mode = decoder.requireOneOf({"all", "any", "uni", "ballot"});
  decoder.requireOneOf({mode == Ballot ? "b32" : "pred"});
  emitConverging(decoder, kHandlers[mode],
                 {mode == Ballot ? decoder.destination<uint32_t>(0) : decoder.destination<bool>(0)},
                 {decoder.source<bool>(1)});
}

template <class T, bool NeedsAll> void match(const Op &op, Warp &warp, LaneMask lanes) {
  Lanes<T> values;
  std::copy_n(offered<T>(warp), kWarpSize, values.begin());
  forEachLane(lanes, [&](unsigned lane) {
    const LaneMask members = membersOf(op, warp, lane);
    LaneMask equal = 0;
    forEachLane(members, [&](unsigned other) { equal |= uint32_t(values[other] == values[lane]) << other; });
    warp.write(op.output(), lane, NeedsAll && equal != members ? 0 : equal);
    if (op.outputCount == 2) warp.writePredicate(op.output(1), 1U << lane, equal == members ? kAllLanes : 0);
    // Lanes that match on a shared address elect one to act for all, as those that leave a cuda::pipeline do.
    if (sizeof(T) == sizeof(uint64_t) && values[lane] - kSharedWindow < kWindowBytes && lane == firstLane(equal))
      warp.cluster->observer.warpSynchronized(warp, equal);
  });
}

void decodeMatch(Decoder &decoder) {
  const bool needsAll = decoder.requireOneOf({"any", "all"}) == 1;
  decoder.withType<uint32_t, uint64_t>(decoder.takeType(), [&]<class T>() {
    emitConverging(decoder, needsAll ? match<T, true> : match<T, false>, resultAndPredicate(decoder),
                   {decoder.source<T>(1)})
        .dataInputs = sizeof(T) == sizeof(uint64_t) ? 0 : 1;
  });
}

template <class T, class Combine> void reduce(const Op &op, Warp &warp, LaneMask lanes) {
  Lanes<T> values;
  std::copy_n(offered<T>(warp), kWarpSize, values.begin());
  LaneMask reduced = 0;
  T result = 0;
  forEachLane(lanes, [&](unsigned lane) {
    if (const LaneMask members = membersOf(op, warp, lane); std::exchange(reduced, members) != members) {
      result = values[firstLane(members)];
      forEachLane(members & (members - 1), [&](unsigned other) { result = Combine()(result, values[other]); });
    }
    warp.write(op.output(), lane, result);
  });
}

void decodeReduce(Decoder &decoder) {
  using Min = decltype([](auto a, auto b) { return std::min(a, b); });
  using Max = decltype([](auto a, auto b) { return std::max(a, b); });
  const unsigned operation = decoder.requireOneOf({"min", "max", "add", "and", "or", "xor"});
  decoder.withType<uint32_t, int32_t>(decoder.takeType(), [&]<class T>() {
    constexpr Handler kHandlers[] = {reduce<T, Min>,
                                     reduce<T, Max>,
                                     reduce<uint32_t, std::plus<>>,
                                     reduce<uint32_t, std::bit_and<>>,
                                     reduce<uint32_t, std::bit_or<>>,
                                     reduce<uint32_t, std::bit_xor<>>};
    emitConverging(decoder, kHandlers[operation], {decoder.destination<T>(0)}, {decoder.source<T>(1)});
  });
}

void readActiveMask(const Op &op, Warp &warp, LaneMask lanes) {
  forEachLane(lanes, [&](unsigned lane) { warp.write(op.output(), lane, lanes); });
}

void decodeActiveMask(Decoder &decoder) {
  decoder.requireOneOf({"b32"});
  decoder.emit(readActiveMask, {decoder.destination<uint32_t>(0)}, {}).isPredictable = true;
}

} // namespace

InstructionFamily warpInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"shfl", decodeShuffle},
                                                  {"vote", decodeVote},
                                                  {"match", decodeMatch},
                                                  {"redux", decodeReduce},
                                                  {"activemask", decodeActiveMask}};
  return kEntries;
}

} // namespace tilecheck::exec
