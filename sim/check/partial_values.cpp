// The parts of the ValueTracker that find what is defined in a value although an undefined one went into it.
#include "labels.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::Op, exec::Operand, exec::Role, exec::Warp;

constexpr int64_t kWidestSpan = 64;
constexpr uint32_t kLongestDetour = 16;

/// The defined bits of the result of a bitwise op, from the values and the defined bits of its inputs. 0 for any other.
uint64_t definedBitsAfter(std::string_view mnemonic, const std::array<uint64_t, 4> &values,
                          const std::array<uint64_t, 4> &defined, unsigned bits) {
  const auto below = [](uint64_t count) { return count < 64 ? (uint64_t{1} << count) - 1 : UINT64_MAX; };
  const auto isKnown = [&](unsigned input) { return defined[input] == UINT64_MAX; };
  // A field that is moved down is filled with zeros, or with its own highest bit.
  const auto extract = [&](uint64_t first, uint64_t count) {
    if (first >= bits || count == 0) return uint64_t{0};
    count = std::min(count, bits - first);
    const uint64_t field = defined[0] >> first & below(count);
    return field | (mnemonic[4] != 's' || (field >> (count - 1)) != 0 ? ~below(count) : 0);
  };
  const std::string_view name = mnemonic.substr(0, mnemonic.find('.'));
  const uint64_t both = defined[0] & defined[1];
  if (name == "and") return both | (defined[0] & ~values[0]) | (defined[1] & ~values[1]);
  if (name == "or") return both | (defined[0] & values[0]) | (defined[1] & values[1]);
  if (name == "xor") return both;
  if (name == "not") return defined[0];
  if (name == "shl" && isKnown(1)) return values[1] < bits ? defined[0] << values[1] | below(values[1]) : UINT64_MAX;
  if (mnemonic.starts_with("mul.lo.") && ((isKnown(0) && values[0] == 0) || (isKnown(1) && values[1] == 0)))
    return UINT64_MAX;
  if (name == "shr" && isKnown(1)) return extract(values[1], bits);
  if (name == "bfe" && isKnown(1) && isKnown(2)) return extract(values[1] & 0xff, values[2] & 0xff);
  if (name != "bfi" || !isKnown(2) || !isKnown(3) || values[2] >= bits) return 0;
  const uint64_t field = below(values[3] & 0xff) << values[2];
  return (defined[0] << values[2] & field) | (defined[1] & ~field);
}

/// Whether "lt", "eq" or their like holds for all differences from `least` to `most`, or for none. The decoder has
/// swapped the operands of a test for "greater".
bool isSettled(std::string_view test, __int128_t least, __int128_t most) {
  if (test == "lt" || test == "gt" || test == "lo" || test == "hi") return most < 0 || least >= 0;
  if (test == "le" || test == "ge" || test == "ls" || test == "hs") return most <= 0 || least > 0;
  return most < 0 || least > 0;
}

/// The entry's index; 0 if the table is full.
template <class Entry> uint8_t numberIn(std::vector<Entry> &table, const Entry &entry) {
  const size_t index = std::ranges::find(table, entry) - table.begin();
  if (index > UINT8_MAX) return 0;
  if (index == table.size()) table.push_back(entry);
  return index;
}

bool onlySetsRegisters(const Op &op) {
  return op.flow == exec::Flow::Next && op.role != Role::Effect && op.role != Role::Store && op.role != Role::Atomic &&
         op.role != Role::Exchange && op.role != Role::Combine;
}

bool hasZero(uint32_t word, unsigned elementBits) {
  for (unsigned first = 0; first < 32; first += elementBits)
    if ((word >> first & ((1U << elementBits) - 1)) == 0) return true;
  return false;
}

} // namespace

ValueTracker::Value ValueTracker::valueOf(const Warp &warp, const Operand &operand, unsigned lane) const {
  return {warp.readBits(operand, lane), label(warp, operand, lane)};
}

Label ValueTracker::withDefinedBits(Label value, uint64_t defined, unsigned bits) {
  const uint64_t all = UINT64_MAX >> (64 - bits);
  defined &= all;
  if (defined == all) return {};
  value.hasSpan = false;
  value.detail = numberIn(masks, defined);
  value.isDoubtful |= value.detail == 0 && defined != 0;
  return value;
}

Label ValueTracker::byteOf(Label value, unsigned byte) {
  if (value.detail == 0 || value.hasSpan) return withoutDetail(value);
  // The bits beside a bit-field are padding until they are written.
  if (value.isMasked && !value.isVoted) value = {.origin = value.origin, .detail = value.detail, .mayBePadding = true};
  return withDefinedBits(value, masks[value.detail] >> 8 * byte % 64, 8);
}

/// A bit-field is stored by clearing and setting bits of a word that may hold nothing yet.
Label ValueTracker::followBits(const Op &op, const Warp &warp, unsigned lane, Label result) {
  if (op.outputCount != 1 || op.inputCount > 4) return indirect(result);
  const std::string &mnemonic = mnemonicOf(op);
  if (op.output().width == Operand::Width::Predicate) return mnemonic.ends_with(".pred") ? result : indirect(result);
  const unsigned bits = mnemonic.ends_with("16") ? 16 : op.output().width == Operand::Width::Word ? 32 : 64;
  std::array<uint64_t, 4> values{}, defined{};
  bool hasPartialInput = false;
  for (unsigned at = 0; at < op.inputCount; ++at) {
    const Value input = valueOf(warp, op.input(at), lane);
    values[at] = input.bits;
    defined[at] = definedBitsOf(input.label);
    hasPartialInput |= !input.label.isEmpty() && defined[at] != 0;
  }
  result.isMasked |= mnemonic.starts_with("and.") || mnemonic.starts_with("bfi.");
  if (const uint64_t after = definedBitsAfter(mnemonic, values, defined, bits))
    return withDefinedBits(result, after, bits);
  const bool isSum = op.inputCount <= 2 && (mnemonic.starts_with("add.") || mnemonic.starts_with("cvt."));
  return mnemonic.starts_with("popc.") || (isSum && !hasPartialInput) ? result : indirect(result);
}

std::optional<ValueTracker::Span> ValueTracker::spanOf(Label value) const {
  if (value.isEmpty()) return Span();
  return value.hasSpan ? std::optional(spans[value.detail]) : std::nullopt;
}

Label ValueTracker::withSpan(Label value, Span span) {
  if (span == Span()) return {};
  value.detail = span.below <= kWidestSpan && span.above <= kWidestSpan ? numberIn(spans, span) : 0;
  value.hasSpan = value.detail != 0;
  return value;
}

/// For a register that would hold `other`, had the labelled condition been otherwise.
Label ValueTracker::eitherOf(Value taken, Value other, Operand::Width width, Label condition) {
  const std::optional<Span> own = spanOf(taken.label), rival = spanOf(other.label);
  const uint64_t difference = other.bits - taken.bits;
  const int64_t step = width == Operand::Width::DoubleWord ? int64_t(difference) : int32_t(difference);
  if (!own || !rival || step < -kWidestSpan || step > kWidestSpan)
    return merged(taken.label.hasSpan ? withoutDetail(taken.label) : taken.label, condition);
  return withSpan(merged(taken.label, condition),
                  {std::max(own->below, rival->below - step), std::max(own->above, rival->above + step)});
}

/// A merge goes on comparing keys past the end of a list, and so steps an index by chance. But that stays past the end.
Label ValueTracker::followSpans(const Op &op, const Warp &warp, unsigned lane, Label result) {
  if (op.inputCount != 2 || op.outputCount != 1) return result;
  const Value left = valueOf(warp, op.input(0), lane), right = valueOf(warp, op.input(1), lane);
  const std::optional<Span> one = spanOf(left.label), two = spanOf(right.label);
  if (!one || !two) return result;
  const std::string_view mnemonic = mnemonicOf(op), type = mnemonic.substr(mnemonic.rfind('.') + 1);
  if (type.size() != 3 || type[0] == 'f' || !(type.ends_with("32") || type.ends_with("64"))) return result;
  const Span ofDifference{one->below + two->above, one->above + two->below};
  if (mnemonic.starts_with("add.")) return withSpan(result, {one->below + two->below, one->above + two->above});
  if (mnemonic.starts_with("sub.")) return withSpan(result, ofDifference);
  if (!mnemonic.starts_with("setp.") || op.input().width == Operand::Width::Predicate) return result;
  const __int128_t count = __int128_t{1} << (type.ends_with("32") ? 32 : 64), lowest = type[0] == 's' ? -count / 2 : 0;
  const auto numberOf = [&](const Value &value) { return value.bits - (value.bits >= lowest + count ? count : 0); };
  const auto wraps = [&](const Value &value, Span span) {
    return numberOf(value) - span.below < lowest || numberOf(value) + span.above >= lowest + count;
  };
  const __int128_t difference = numberOf(left) - numberOf(right);
  const bool isKnown =
      !wraps(left, *one) && !wraps(right, *two) &&
      isSettled(mnemonic.substr(5, 2), difference - ofDifference.below, difference + ofDifference.above);
  return isKnown ? Label() : result;
}

Label ValueTracker::select(const Op &op, const Warp &warp, unsigned lane) {
  const unsigned side = warp.read<bool>(op.input(2), lane) ? 0 : 1;
  const Label condition = label(warp, op.input(2), lane);
  if (condition.isEmpty()) return label(warp, op.input(side), lane);
  const bool onlyConverts = !op.input(0).isRegister() && !op.input(1).isRegister();
  return eitherOf(valueOf(warp, op.input(side), lane), valueOf(warp, op.input(1 - side), lane), op.output().width,
                  onlyConverts ? computed(condition) : indirect(condition));
}

/// False unless all that the branch skips is a Detour.
bool ValueTracker::startDetour(const Op &branchOp, const Warp &warp, LaneMask lanes) {
  const uint32_t index = kernel->indexOf(branchOp), join = kernel->info[index].join;
  Detour &detour = warps[warp.index].detour;
  if (lanes == 0 || detour.lanes != 0 || branchOp.target != join || join - index - 1 > kLongestDetour) return false;
  const std::span skipped = std::span(kernel->ops).subspan(index + 1, join - index - 1);
  if (!std::ranges::all_of(skipped, onlySetsRegisters)) return false;
  detour = {lanes, join, labels(warp, branchOp.guard)};
  for (const Op &op : skipped)
    for (const Operand &output : op.outputs()) {
      Lanes<Value> &values = detour.before.emplace_back(output, Lanes<Value>()).second;
      forEachLane(lanes, [&](unsigned lane) { values[lane] = valueOf(warp, output, lane); });
    }
  return true;
}

void ValueTracker::endDetour(const Warp &warp) {
  Detour &detour = warps[warp.index].detour;
  forEachLane(std::exchange(detour.lanes, 0), [&](unsigned lane) {
    for (const auto &[output, values] : detour.before)
      setLabel(warp, output, lane,
               eitherOf(valueOf(warp, output, lane), values[lane], output.width, deciding(detour.condition[lane])));
  });
}

/// Before the op runs, as its result may take the register of an input.
void ValueTracker::noteVotes(const Op &op, const Warp &warp, LaneMask lanes) {
  const bool isOfWarp = op.flow == exec::Flow::Converge;
  const Operand &vote = isOfWarp ? op.input() : op.inputs().back();
  Votes &votes = warps[warp.index].votes;
  votes.yes &= ~lanes;
  votes.no &= ~lanes;
  forEachLane(lanes, [&](unsigned lane) {
    votes.labels[lane] = label(warp, vote, lane);
    if (votes.labels[lane].isEmpty()) (warp.read<bool>(vote, lane) ? votes.yes : votes.no) |= 1U << lane;
    if (isOfWarp) votes.members[lane] = warp.read<LaneMask>(op.inputs().back(), lane) | 1U << lane;
  });
}

Label ValueTracker::answerOf(const Op &vote, std::span<const exec::WarpLanes> voters) {
  Label answer;
  LaneMask undefined = 0;
  bool hasYes = false, hasNo = false;
  for (const exec::WarpLanes &some : voters) {
    const Votes &votes = warps[some.warp->index].votes;
    hasYes |= (votes.yes & some.lanes) != 0;
    hasNo |= (votes.no & some.lanes) != 0;
    undefined = some.lanes & ~votes.yes & ~votes.no;
    forEachLane(undefined, [&](unsigned lane) {
      Label own = indirect(votes.labels[lane]);
      own.isDoubtful |= own.isChosen;
      answer = merged(answer, own);
    });
  }
  if (answer.isEmpty()) return {};
  const auto is = [&](std::string_view mode) { return mnemonicOf(vote).find(mode) != std::string::npos; };
  if ((hasYes && (is(".any") || is(".or"))) || (hasNo && (is(".all") || is(".and"))) || (hasYes && hasNo && is(".uni")))
    return {};
  answer.isVoted = true;
  answer.isMasked = false;
  // A warp that lies wholly past the input has no defined bit by which `use` could know its ballot.
  answer.isDoubtful |= is(".ballot") && undefined == kAllLanes;
  return is(".ballot") ? withDefinedBits(answer, ~undefined, kWarpSize) : answer;
}

void ValueTracker::barrierReleased(const exec::Barrier &barrier) {
  std::optional<Label> answer;
  for (const auto &[warp, lanes, op] : barrier.waiters) {
    if (op->outputCount == 0) continue;
    if (!answer) answer = answerOf(*op, barrier.waiters);
    forEachLane(lanes, [&](unsigned lane) { setLabel(*warp, op->output(), lane, *answer); });
  }
}

/// The same for the factors of a product. The warp's last lanes to come see them all.
void ValueTracker::noteFactors(const Op &op, const Warp &warp) {
  const std::optional<exec::Product> product = exec::productOf(op, warp);
  if (!product || product->integerBits == 0) return;
  zeroFactors.clear();
  for (const std::span<const Operand> factor : {product->a, product->b})
    for (const Operand &part : factor) {
      LaneMask &lanes = zeroFactors.emplace_back();
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        if (const Value value = valueOf(warp, part, lane); value.label.isEmpty())
          lanes |= uint32_t(hasZero(value.bits, product->integerBits)) << lane;
    }
}

/// A zero cancels any integer. A label does not tell which element of a register is undefined, so any zero among those
/// that it meets will do.
void ValueTracker::followIntegers(const exec::Product &product, const Warp &warp) {
  constexpr unsigned kSide = 8, kQuad = 4;
  for (unsigned a = 0; a < product.a.size(); ++a)
    for (unsigned columns = 0; columns < product.columnBlocks; ++columns) {
      const unsigned b = columns * product.depthBlocks + a / product.rowBlocks;
      const unsigned sums = 2 * (columns * product.rowBlocks + a % product.rowBlocks);
      for (unsigned ofA = 0; ofA < kWarpSize; ++ofA)
        for (unsigned column = 0; column < kSide; ++column) {
          const unsigned ofB = column * kQuad + ofA % kQuad;
          Label term = merged(label(warp, product.a[a], ofA), label(warp, product.b[b], ofB));
          if (term.isEmpty() || hasLane(zeroFactors[a], ofA) || hasLane(zeroFactors[product.a.size() + b], ofB))
            continue;
          // Code that repacks bytes spreads a label to those of other rows.
          term.isDoubtful |= term.isComputed || hasMadeUpInput;
          Label &sum = landed[sums + column % 2][ofA - ofA % kQuad + column / 2];
          sum = merged(sum, computed(term));
        }
    }
}

} // namespace tilecheck::check
