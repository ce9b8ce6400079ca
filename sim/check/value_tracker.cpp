#include "tilecheck/check/value_tracker.h"

#include "tilecheck/exec/fragments.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::Op;
using exec::Operand;
using exec::Role;
using exec::Warp;

Label merged(Label a, Label b) { return a.origin != 0 ? a : b; }

Label computed(Label value) {
  value.isComputed = value.origin != 0;
  value.definedBits = 0;
  return value;
}

bool outlivesRegisters(const Op &op) {
  if (op.role == Role::Store || op.role == Role::Atomic || op.role == Role::Exchange)
    return op.space != ptx::Space::Local && op.space != ptx::Space::Shared;
  return op.role == Role::Effect && op.run != nullptr;
}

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
  if (name == "shl" && isKnown(1) && values[1] < bits) return defined[0] << values[1] | below(values[1]);
  if (name == "shr" && isKnown(1)) return extract(values[1], bits);
  if (name == "bfe" && isKnown(1) && isKnown(2)) return extract(values[1] & 0xff, values[2] & 0xff);
  if (name != "bfi" || !isKnown(2) || !isKnown(3) || values[2] >= bits) return 0;
  const uint64_t field = below(values[3] & 0xff) << values[2];
  return (defined[0] << values[2] & field) | (defined[1] & ~field);
}

} // namespace

void ValueTracker::trace(exec::Cluster &cluster) {
  if (isFollowing()) return;
  cluster.startTracing();
  kernel = &cluster.kernel;
  warps.assign(cluster.allWarps().size(), {.registers = std::vector<Lanes<Label>>(kernel->registerSlots)});
  shared.assign(cluster.allBlocks().size() * cluster.sharedStride(), {});
  origins.clear();
  originNumbers.clear();
  masks = {0};
  landed.clear();
  guard = {};
}

const Lanes<Label> &ValueTracker::labels(const Warp &warp, const Operand &operand) const {
  static constexpr Lanes<Label> kNone{};
  return operand.isRegister() ? warps[warp.index].registers[operand.offset / exec::kSlotBytes] : kNone;
}

Label ValueTracker::label(const Warp &warp, const Operand &operand, unsigned lane) const {
  return labels(warp, operand)[lane];
}

void ValueTracker::setLabel(const Warp &warp, const Operand &operand, unsigned lane, Label value) {
  warps[warp.index].registers[operand.offset / exec::kSlotBytes][lane] = value;
}

Label ValueTracker::control(const Warp &warp, unsigned lane) const {
  const WarpLabels &state = warps[warp.index];
  return merged(hasLane(state.controlled, lane) ? state.branch[lane] : Label{}, computed(label(warp, guard, lane)));
}

uint16_t ValueTracker::numberOf(const Hazard &origin) {
  const uint64_t key = uint64_t{origin.culprit.op} << 32 | origin.culprit.thread;
  if (const auto known = originNumbers.find(key); known != originNumbers.end()) return known->second;
  // What Label::origin cannot count shares the last number.
  if (origins.size() < UINT16_MAX) origins.push_back(origin);
  return originNumbers[key] = origins.size();
}

void ValueTracker::markMemory(const Hazard &origin, uint32_t offset, uint32_t bytes, bool mayBePadding) {
  std::fill_n(shared.begin() + offset, bytes, Label{.origin = numberOf(origin), .mayBePadding = mayBePadding});
}

void ValueTracker::markResult(const Hazard &origin) {
  const auto [op, thread, kind, isAsync] = origin.culprit;
  warps[thread / kWarpSize].registers[kernel->ops[op].output().offset / exec::kSlotBytes][thread % kWarpSize] = {
      .origin = numberOf(origin), .isComputed = true};
}

Label ValueTracker::withDefinedBits(Label value, uint64_t defined, unsigned bits) {
  const uint64_t all = UINT64_MAX >> (64 - bits);
  defined &= all;
  if (defined == all) return {};
  auto known = std::ranges::find(masks, defined);
  if (known == masks.end()) known = masks.size() <= UINT8_MAX ? masks.insert(known, defined) : masks.begin();
  value.definedBits = known - masks.begin();
  return value;
}

/// A bit-field is stored by clearing and setting bits of a word that may hold nothing yet.
void ValueTracker::followBits(const Op &op, const Warp &warp, LaneMask lanes, Lanes<Label> &result) {
  if (op.outputCount != 1 || op.inputCount > 4 || op.output().width == Operand::Width::Predicate) return;
  forEachLane(lanes, [&](unsigned lane) {
    if (result[lane].isEmpty()) return;
    const std::string &mnemonic = kernel->info[kernel->indexOf(op)].mnemonic;
    const unsigned bits = mnemonic.ends_with("16") ? 16 : op.output().width == Operand::Width::Word ? 32 : 64;
    std::array<uint64_t, 4> values{}, defined{};
    for (unsigned at = 0; at < op.inputCount; ++at) {
      values[at] = warp.readBits(op.input(at), lane);
      defined[at] = definedBitsOf(label(warp, op.input(at), lane));
    }
    result[lane].isMasked |= mnemonic.starts_with("and.") || mnemonic.starts_with("bfi.");
    if (const uint64_t after = definedBitsAfter(mnemonic, values, defined, bits))
      result[lane] = withDefinedBits(result[lane], after, bits);
  });
}

void ValueTracker::use(Label value, const Op &op, const Warp &warp, unsigned lane) {
  if (value.isEmpty() || (!value.isComputed && value.mayBePadding)) return;
  Hazard &hazard = origins[value.origin - 1];
  hazard.severity = value.isComputed ? Severity::Error : Severity::Warning;
  hazard.use = threadOpOf(op, warp, lane);
  log.add(hazard);
}

void ValueTracker::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  WarpLabels &state = warps[warp.index];
  const uint32_t index = kernel->indexOf(op);
  forEachLane(state.controlled & present,
              [&](unsigned lane) { state.controlled &= ~(uint32_t(state.join[lane] == index) << lane); });
  guard = op.guard;
  if (op.flow == exec::Flow::Branch) {
    if (guard.isRegister()) branch(op, warp, present);
  } else if (enabled != 0) {
    propagate(op, warp, enabled);
  }
}

/// A branch on an unwritten value does no harm if all that it decides is a value that is then thrown away.
bool ValueTracker::decidesAnEffect(const Op &branchOp) const {
  const uint32_t index = kernel->indexOf(branchOp);
  const size_t end = std::min<size_t>(kernel->info[index].join, kernel->ops.size());
  return end <= index || std::any_of(kernel->ops.begin() + std::min(index, branchOp.target), kernel->ops.begin() + end,
                                     outlivesRegisters);
}

void ValueTracker::branch(const Op &op, const Warp &warp, LaneMask present) {
  WarpLabels &state = warps[warp.index];
  forEachLane(present, [&](unsigned lane) {
    const Label condition = computed(label(warp, op.guard, lane));
    if (condition.isEmpty()) return;
    if (condition.origin != 0 && decidesAnEffect(op)) use(condition, op, warp, lane);
    // An inner branch ends no later than the one around it.
    if (!hasLane(state.controlled, lane)) state.join[lane] = kernel->info[kernel->indexOf(op)].join;
    state.branch[lane] = control(warp, lane);
    state.controlled |= 1U << lane;
  });
}

void ValueTracker::setOutputs(const Op &op, const Warp &warp, LaneMask lanes, const Lanes<Label> &values) {
  const bool isControlled = guard.isRegister() || (warps[warp.index].controlled & lanes) != 0;
  for (const Operand &output : op.outputs()) {
    Lanes<Label> &result = warps[warp.index].registers[output.offset / exec::kSlotBytes];
    if (lanes == kAllLanes && !isControlled)
      result = values;
    else
      forEachLane(lanes, [&](unsigned lane) {
        result[lane] = isControlled ? merged(values[lane], control(warp, lane)) : values[lane];
      });
  }
}

/// For the roles whose result is known before the op runs.
void ValueTracker::propagate(const Op &op, const Warp &warp, LaneMask lanes) {
  Lanes<Label> result{};
  const auto input = [&](unsigned index, unsigned lane) { return label(warp, op.input(index), lane); };
  switch (op.role) {
  case Role::Copy: result = labels(warp, op.input()); break;
  case Role::Select:
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] = merged(input(warp.read<bool>(op.input(2), lane) ? 0 : 1, lane), computed(input(2, lane)));
    });
    break;
  case Role::Argument: break;
  case Role::Conjunction:
  case Role::Disjunction:
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] = merged(input(0, lane), input(1, lane));
      for (unsigned side = 0; side < 2; ++side)
        if (input(side, lane).origin == 0 && warp.read<bool>(op.input(side), lane) == (op.role == Role::Disjunction))
          result[lane] = input(side, lane);
    });
    break;
  case Role::Compute:
  case Role::Effect:
    for (const Operand &operand : op.inputs()) {
      if (!operand.isRegister()) continue;
      const Lanes<Label> &values = labels(warp, operand);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) result[lane] = merged(result[lane], computed(values[lane]));
    }
    if (op.role == Role::Effect)
      forEachLane(lanes, [&](unsigned lane) { use(result[lane], op, warp, lane); });
    else
      followBits(op, warp, lanes, result);
    break;
  default: return;
  }
  setOutputs(op, warp, lanes, result);
}

void ValueTracker::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  if (op.role != Role::Shuffle && op.role != Role::Combine) return;
  Lanes<Label> result{};
  if (op.role == Role::Shuffle)
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] =
          merged(label(warp, op.input(), warp.shuffleSources[lane]), computed(label(warp, op.input(1), lane)));
    });
  else if (kernel->info[kernel->indexOf(op)].mnemonic.starts_with("redux."))
    forEachLane(lanes, [&](unsigned lane) {
      // The result may have taken the mask's register; then only the lane's own value is sure to count.
      const Operand &mask = op.inputs().back();
      const LaneMask members = mask == op.output() ? 1U << lane : warp.read<LaneMask>(mask, lane);
      forEachLane(members & lanes, [&](unsigned other) {
        result[lane] = merged(result[lane], computed(label(warp, op.input(), other)));
      });
    });
  else
    followProduct(op, warp);
  // Nothing passes a vote: lanes past the input often take part, and are masked out of the result.
  setOutputs(op, warp, lanes, result);
  for (unsigned output = 0; output < landed.size(); ++output)
    forEachLane(lanes, [&](unsigned lane) {
      setLabel(warp, op.output(output), lane, merged(landed[output][lane], label(warp, op.output(output), lane)));
    });
  landed.clear();
}

/// An undefined factor spoils one row or one column. A product of padded tiles has such rows, and never stores them.
void ValueTracker::followProduct(const Op &op, const Warp &warp) {
  const std::optional<exec::Product> product = exec::productOf(op, warp);
  if (!product) return;
  landed.resize(op.outputCount);
  const auto spoil = [&](exec::Fragment part, Label value) {
    forEachLane(part.lanes,
                [&](unsigned lane) { landed[part.operand][lane] = merged(landed[part.operand][lane], value); });
  };
  for (unsigned at = 0; at < product->a.size() + product->b.size(); ++at) {
    const bool isOfA = at < product->a.size();
    const unsigned index = isOfA ? at : at - product->a.size();
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      if (const Label value = label(warp, (isOfA ? product->a : product->b)[index], lane); !value.isEmpty())
        for (const exec::Fragment part : isOfA ? product->sumsOfA(index, lane) : product->sumsOfB(index, lane))
          spoil(part, computed(value));
  }
  for (unsigned output = 0; output < op.outputCount && !product->c.empty(); ++output) {
    const Lanes<Label> &addends = labels(warp, product->c[output * product->c.size() / op.outputCount]);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) spoil({output, 1U << lane}, computed(addends[lane]));
  }
}

void ValueTracker::matrixAccess(const exec::WarpAccess &access) {
  const Op &op = *access.op;
  const bool stores = access.kind == exec::AccessKind::Write;
  const auto holdsLabel = [&](const Operand &input) {
    return !std::ranges::all_of(labels(*access.warp, input), &Label::isEmpty);
  };
  if (stores && std::ranges::none_of(op.inputs(), holdsLabel)) return;
  forEachLane(access.lanes, [&](unsigned lane) {
    for (unsigned byte = 0; byte < access.bytes; ++byte) {
      Label &inMemory = shared[access.offsets[lane] + byte];
      if (!stores && inMemory.isEmpty()) continue;
      for (const exec::Fragment part : exec::fragmentsOf(access, lane, byte)) {
        if (stores) {
          inMemory = label(*access.warp, op.input(part.operand), firstLane(part.lanes));
          inMemory.definedBits = 0;
          continue;
        }
        landed.resize(op.outputCount);
        Label value = access.isCollective ? inMemory : computed(inMemory);
        value.definedBits = 0;
        forEachLane(part.lanes, [&](unsigned holder) { landed[part.operand][holder] = value; });
      }
    }
  });
}

/// Asynchronous and collective accesses, whose data does not pass through one lane's registers.
void ValueTracker::sharedAccess(const exec::WarpAccess &access) {
  const Op &op = *access.op;
  if (op.role != Role::Effect && op.role != Role::Combine) return;
  if (access.kind != exec::AccessKind::Write) return;
  forEachLane(access.lanes,
              [&](unsigned lane) { std::fill_n(shared.begin() + access.offsets[lane], access.bytes, Label{}); });
}

Label &ValueTracker::memoryLabel(const Warp &warp, unsigned lane, ptx::Space space, uint64_t address) {
  if (space == ptx::Space::Shared) return shared[address];
  std::vector<Label> &local = warps[warp.index].local;
  if (local.size() < (address + 1) * kWarpSize) local.resize(2 * (address + 1) * kWarpSize);
  return local[address * kWarpSize + lane];
}

void ValueTracker::addressed(const Op &op, const Warp &warp, LaneMask lanes, ptx::Space space,
                             const Lanes<uint64_t> &addresses, unsigned bytes) {
  if (op.inputCount == 0) return;
  const bool movesRegisters =
      op.role == Role::Load || op.role == Role::Store || op.role == Role::Atomic || op.role == Role::Exchange;
  if (op.role == Role::Combine && op.outputCount == 0 && space == ptx::Space::Global)
    for (const Operand &input : op.inputs())
      forEachLane(lanes, [&](unsigned lane) { use(label(warp, input, lane), op, warp, lane); });
  if (!movesRegisters) return;
  const unsigned elements = op.role == Role::Load    ? op.outputCount
                            : op.role == Role::Store ? op.inputCount - 1
                                                     : op.inputCount / 2;
  forEachLane(lanes, [&](unsigned lane) {
    const Label address = merged(computed(label(warp, op.input(), lane)), control(warp, lane));
    for (unsigned element = 0; element < elements; ++element)
      accessElement(op, warp, lane, space, addresses[lane] + element * (bytes / elements), element, bytes / elements,
                    address);
  });
}

Label ValueTracker::byteOf(Label value, unsigned byte) {
  if (value.definedBits == 0) return value;
  // The bits beside a bit-field are padding until they are written.
  if (value.isMasked) value = {.origin = value.origin, .definedBits = value.definedBits, .mayBePadding = true};
  return withDefinedBits(value, masks[value.definedBits] >> 8 * byte % 64, 8);
}

void ValueTracker::accessElement(const Op &op, const Warp &warp, unsigned lane, ptx::Space space, uint64_t address,
                                 unsigned element, unsigned bytes, Label addressLabel) {
  const bool isGlobal = space == ptx::Space::Global;
  Label old;
  if (op.role != Role::Store && !isGlobal) {
    // The compiler widens loads, so an element counts as unwritten only if all its bytes are.
    bool isAllUnwritten = true;
    uint64_t defined = 0;
    for (unsigned byte = 0; byte < bytes; ++byte) {
      const Label part = memoryLabel(warp, lane, space, address + byte);
      isAllUnwritten &= part.origin != 0;
      defined |= masks[part.definedBits] << 8 * byte % 64;
      old = merged(old, part);
    }
    if (!isAllUnwritten)
      old = {};
    else if (defined != 0)
      old = bytes < 4 ? withDefinedBits(old, defined | UINT64_MAX << 8 * bytes, 32)
                      : withDefinedBits(old, defined, 8 * bytes);
  }
  if (op.role != Role::Load) {
    Label stored =
        merged(label(warp, op.input(op.role == Role::Store ? 1 + element : 1 + 2 * element), lane), addressLabel);
    if (op.role == Role::Atomic) stored = computed(merged(old, stored));
    if (isGlobal)
      use(stored, op, warp, lane);
    else
      for (unsigned byte = 0; byte < bytes; ++byte)
        memoryLabel(warp, lane, space, address + byte) = byteOf(stored, byte);
  }
  if (op.outputCount != 0) setLabel(warp, op.output(element), lane, merged(old, addressLabel));
}

} // namespace tilecheck::check
