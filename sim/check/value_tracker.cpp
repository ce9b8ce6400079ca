#include "tilecheck/check/value_tracker.h"

#include "labels.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::Op;
using exec::Operand;
using exec::Role;
using exec::Warp;

bool outlivesRegisters(const Op &op) {
  if (op.role == Role::Store || op.role == Role::Atomic || op.role == Role::Exchange)
    return op.space != ptx::Space::Local && op.space != ptx::Space::Shared;
  return op.role == Role::Effect && op.run != nullptr;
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
  spans = {{}};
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
  return merged(hasLane(state.controlled, lane) ? state.branch[lane] : Label{}, deciding(label(warp, guard, lane)));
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

void ValueTracker::use(Label value, const Op &op, const Warp &warp, unsigned lane) {
  if (value.isEmpty() || (!value.isComputed && value.mayBePadding)) return;
  Hazard &hazard = origins[value.origin - 1];
  // Whoever reads a stored ballot may skip the bits of the lanes past the input.
  const bool isDoubtful = value.isDoubtful || (value.isVoted && !value.isMasked && definedBitsOf(value) != 0);
  hazard.severity = value.isComputed && !isDoubtful ? Severity::Error : Severity::Warning;
  hazard.use = threadOpOf(op, warp, lane);
  hazard.use->kind = value.isComputed ? exec::AccessKind::Read : exec::AccessKind::Write;
  log.add(hazard);
}

void ValueTracker::reached(const Op &op, const Warp &warp, LaneMask present, LaneMask enabled) {
  WarpLabels &state = warps[warp.index];
  const uint32_t index = kernel->indexOf(op);
  forEachLane(state.controlled & present,
              [&](unsigned lane) { state.controlled &= ~(uint32_t(state.join[lane] == index) << lane); });
  if ((state.detour.lanes & present) != 0 && state.detour.join == index) endDetour(warp);
  guard = op.guard;
  if (op.flow == exec::Flow::Branch) {
    if (guard.isRegister()) branch(op, warp, present, enabled);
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

void ValueTracker::branch(const Op &op, const Warp &warp, LaneMask present, LaneMask taken) {
  WarpLabels &state = warps[warp.index];
  LaneMask labelled = 0;
  forEachLane(present, [&](unsigned lane) { labelled |= uint32_t(!label(warp, op.guard, lane).isEmpty()) << lane; });
  if (labelled == 0) return;
  if (startDetour(op, warp, labelled & ~taken & ~state.controlled)) labelled &= ~state.detour.lanes;
  forEachLane(labelled, [&](unsigned lane) {
    if (decidesAnEffect(op)) use(deciding(label(warp, op.guard, lane)), op, warp, lane);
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
  case Role::Copy:
    result = labels(warp, op.input());
    if (op.input().width == op.output().width) break;
    // The upper half is either added or cut off.
    for (Label &value : result)
      if (!value.isEmpty() && definedBitsOf(value) != 0)
        value = withDefinedBits(value, definedBitsOf(value) | UINT64_MAX << 32, 64);
    break;
  case Role::Select: forEachLane(lanes, [&](unsigned lane) { result[lane] = select(op, warp, lane); }); break;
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
    forEachLane(lanes, [&](unsigned lane) {
      if (result[lane].isEmpty()) return;
      if (op.role == Role::Effect) return use(indirect(result[lane]), op, warp, lane);
      result[lane] = followSpans(op, warp, lane, followBits(op, warp, lane, result[lane]));
    });
    break;
  case Role::Combine: return isVote(op, mnemonicOf(op)) ? noteVotes(op, warp, lanes) : noteFactors(op, warp);
  default: return;
  }
  setOutputs(op, warp, lanes, result);
}

void ValueTracker::executed(const Op &op, const Warp &warp, LaneMask lanes) {
  if ((op.role != Role::Shuffle && op.role != Role::Combine) || op.flow == exec::Flow::Barrier) return;
  Lanes<Label> result{};
  if (op.role == Role::Shuffle)
    forEachLane(lanes, [&](unsigned lane) {
      result[lane] =
          merged(label(warp, op.input(), warp.shuffleSources[lane]), indirect(label(warp, op.input(1), lane)));
    });
  else if (isVote(op, mnemonicOf(op)))
    for (LaneMask left = lanes; left != 0;) {
      const LaneMask members = warps[warp.index].votes.members[firstLane(left)] & warp.participants;
      const Label answer = answerOf(op, std::array{exec::WarpLanes{&warp, members}});
      forEachLane(left & members, [&](unsigned lane) { result[lane] = answer; });
      left &= (left - 1) & ~members;
    }
  else if (mnemonicOf(op).starts_with("redux."))
    forEachLane(lanes, [&](unsigned lane) {
      // The result may have taken the mask's register; then only the lane's own value is sure to count.
      const Operand &mask = op.inputs().back();
      const LaneMask members = mask == op.output() ? 1U << lane : warp.read<LaneMask>(mask, lane);
      forEachLane(members & lanes, [&](unsigned other) {
        result[lane] = merged(result[lane], indirect(label(warp, op.input(), other)));
      });
    });
  else
    followProduct(op, warp);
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
  if (product->integerBits != 0) followIntegers(*product, warp);
  for (unsigned at = 0; product->integerBits == 0 && at < product->a.size() + product->b.size(); ++at) {
    const bool isOfA = at < product->a.size();
    const unsigned index = isOfA ? at : at - product->a.size();
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      if (const Label value = label(warp, (isOfA ? product->a : product->b)[index], lane); !value.isEmpty())
        for (const exec::Fragment part : isOfA ? product->sumsOfA(index, lane) : product->sumsOfB(index, lane))
          spoil(part, indirect(value));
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
          inMemory = withoutDetail(label(*access.warp, op.input(part.operand), firstLane(part.lanes)));
          continue;
        }
        landed.resize(op.outputCount);
        const Label value = access.isCollective ? withoutDetail(inMemory) : computed(inMemory);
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
    const Label address = merged(indirect(label(warp, op.input(), lane)), control(warp, lane));
    for (unsigned element = 0; element < elements; ++element)
      accessElement(op, warp, lane, space, addresses[lane] + element * (bytes / elements), element, bytes / elements,
                    address);
  });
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
      defined |= masks[part.detail] << 8 * byte % 64;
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
    if (op.role == Role::Atomic) {
      stored = merged(old, stored);
      stored.isDoubtful |= stored.isVoted && mnemonicOf(op).find(".add") == std::string::npos;
      stored = computed(stored);
    }
    if (isGlobal)
      use(stored.isVoted ? withDefinedBits(stored, definedBitsOf(stored), 8 * bytes) : stored, op, warp, lane);
    else
      for (unsigned byte = 0; byte < bytes; ++byte)
        memoryLabel(warp, lane, space, address + byte) = byteOf(stored, byte);
  }
  if (op.outputCount != 0) setLabel(warp, op.output(element), lane, merged(old, addressLabel));
}

} // namespace tilecheck::check
