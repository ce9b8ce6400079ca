// Decides what the script of a cluster does with each op. Each warp runs the same ops in all clusters that repeat it,
// so a value differs between them only if one of its inputs does.
#include "block_barriers.h"
#include "displacement_plans.h"
#include "repeat/script.h"
#include "vector/transfer.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace tilecheck::exec {
namespace {

bool hasOwnRules(const Op &op) { return op.role == Role::Effect || op.role == Role::Combine; }

bool readsIndexOfCluster(const Op &op) {
  const auto isOf = [&](BlockRegister first) { return uint64_t(op.immediate - int64_t(first)) < 3; };
  return op.run == blockRegisterHandler() && (isOf(BlockRegister::BlockIndex) || isOf(BlockRegister::ClusterIndex));
}

/// Such as a clock, which a script does not keep.
bool readsHiddenState(const DraftOp &draft) {
  return draft.op.role == Role::Compute && draft.inputs.empty() && !draft.outputs.empty() && !draft.isPredictable;
}

/// It does nothing but give its outputs, from the registers and the launch.
bool isPure(const DraftOp &draft) {
  using enum Role;
  const Role role = draft.op.role;
  if (draft.outputs.empty() || role == Load || role == Atomic || role == Exchange || role == Effect ||
      std::ranges::any_of(draft.outputs, [](const Operand &output) { return output.offset < kPinnedRegisters; }))
    return false;
  return role == Combine ? draft.isPredictable : !readsHiddenState(draft);
}

bool isOutsideShared(const Op &op) { return op.space == ptx::Space::Global || op.space == ptx::Space::Local; }

bool steersWith(const DraftOp &draft, size_t input) {
  const Op &op = draft.op;
  if (op.flow == Flow::Converge && input + 1 == draft.inputs.size()) return true;
  if (op.role == Role::Shuffle) return input != 0;
  if (isOutsideShared(op)) return false;
  if (hasOwnRules(op)) return (draft.dataInputs >> std::min<size_t>(input, 63) & 1) == 0;
  return draft.touchesShared && input == 0;
}

bool steersWithGuard(const DraftOp &draft) {
  return draft.op.flow != Flow::Next || draft.touchesShared || hasOwnRules(draft.op);
}

bool isPlainAccess(const Op &op) {
  return op.role == Role::Load || op.role == Role::Store || op.role == Role::Atomic || op.role == Role::Exchange;
}

/// It touches nothing but the warp's registers, and memory for which the order of warps matters only in a race.
bool concernsOnlyItsWarp(const DraftOp &draft) {
  const Op &op = draft.op;
  if (op.role == Role::Load || op.role == Role::Store) return draft.plainBytes != 0;
  if (op.flow == Flow::Branch || op.flow == Flow::Exit) return true;
  if (op.role == Role::Effect) return draft.info.repeat.movers != nullptr;
  return op.role == Role::Combine || isPure(draft);
}

class Planner : RegisterFlow {
public:
  explicit Planner(DraftFunction &function) : function(function), ops(function.ops), sources(ops.size() + 1) {
    causes.resize(function.registers.size());
    readers.resize(causes.size());
    writers.resize(causes.size());
    for (DraftOp &draft : ops) {
      if (draft.op.flow == Flow::Branch && !draft.isCall) sources[draft.op.target].push_back(&draft);
      if (draft.op.guard.isRegister()) readers[draft.op.guard.offset].push_back(&draft);
      for (const Operand &input : draft.inputs)
        if (input.isRegister()) readers[input.offset].push_back(&draft);
      for (const Operand &output : draft.outputs) writers[output.offset].push_back(&draft);
    }
  }

  void run(Kernel &kernel) {
    findCauses();
    findOrderedOps();
    for (DraftOp &draft : ops) {
      planGuardAndInputs(draft);
      draft.info.untapedRepeat = draft.info.repeat;
    }
    planTracks(&OpInfo::untapedRepeat);
    kernel.displacements = planDisplacements(function, *this, kernel);
    planTracks(&OpInfo::repeat);
  }

private:
  Cause causeOfResult(const DraftOp &draft) const {
    if (draft.info.repeat.isInFork || (!isPure(draft) && !draft.isPredictable)) return Cause::Data;
    Cause cause = std::max(causeOf(draft.op.guard), readsIndexOfCluster(draft.op) ? Cause::Index : Cause::Nothing);
    for (const Operand &input : draft.inputs) cause = std::max(cause, causeOf(input));
    return cause;
  }

  /// The ops from a branch up to its join, if they can be a fork; else none.
  std::span<DraftOp> forkFrom(DraftOp &branch) const {
    const size_t first = &branch - ops.data(), end = branch.info.join;
    if (end <= first || end - first > kMaxForkOps) return {};
    const std::span fork(&branch, end - first);
    const auto isInside = [&](const DraftOp *draft) { return size_t(draft - &branch) < fork.size(); };
    const auto fits = [&](const DraftOp &draft) {
      const Op &op = draft.op;
      const size_t at = &draft - ops.data();
      if (draft.isCall || (at != first && !std::ranges::all_of(sources[at], isInside))) return false;
      if (op.flow == Flow::Branch) return op.target > at && op.target <= end;
      return op.flow == Flow::Next && (isPlainAccess(op) || (isPure(draft) && !hasOwnRules(op)));
    };
    return std::ranges::all_of(fork, fits) ? fork : std::span<DraftOp>();
  }

  void findCauses() {
    std::fill_n(causes.begin(), kPinnedRegisters, Cause::Data);
    std::vector<DraftOp *> pending;
    for (auto draft = ops.rbegin(); draft != ops.rend(); ++draft) pending.push_back(&*draft);
    while (!pending.empty()) {
      DraftOp &draft = *pending.back();
      pending.pop_back();
      RepeatPlan &plan = draft.info.repeat;
      if (draft.op.flow == Flow::Branch && causeOf(draft.op.guard) == Cause::Data && plan.forkOps == 0) {
        const std::span<DraftOp> fork = forkFrom(draft);
        plan.forkOps = fork.size();
        for (DraftOp &inside : fork | std::views::drop(1))
          if (!std::exchange(inside.info.repeat.isInFork, true)) pending.push_back(&inside);
      }
      const Cause cause = causeOfResult(draft);
      for (const Operand &output : draft.outputs) {
        if (cause <= causes[output.offset]) continue;
        causes[output.offset] = cause;
        pending.insert(pending.end(), readers[output.offset].begin(), readers[output.offset].end());
      }
    }
  }

  void findOrderedOps() {
    std::set<Handler> commuting;
    for (const DraftOp &draft : ops)
      if (draft.commutes) commuting.insert(draft.op.run);
    for (DraftOp &draft : ops)
      draft.info.repeat.keepsOrder = draft.commutes ? commuting.size() > 1 : !concernsOnlyItsWarp(draft);
    for (DraftOp &draft : ops)
      for (const DraftOp &inside : std::span(&draft, draft.info.repeat.forkOps))
        draft.info.repeat.keepsOrder |= inside.info.repeat.keepsOrder;
  }

  void planGuardAndInputs(DraftOp &draft) const {
    using enum RepeatPlan::Guard;
    RepeatPlan &plan = draft.info.repeat;
    if (const Cause cause = causeOf(draft.op.guard); cause != Cause::Nothing)
      plan.guard = cause == Cause::Index && steersWithGuard(draft) ? Tested : Read;
    if (plan.isInFork) plan.guard = Read;
    bool differs = plan.guard == Read && steersWithGuard(draft);
    for (size_t at = 0; at < draft.inputs.size(); ++at)
      differs |= steersWith(draft, at) && causeOf(draft.inputs[at]) != Cause::Nothing;
    plan.isSteered = differs && isPlainAccess(draft.op) && draft.touchesShared;
    if (plan.isSteered) plan.movers = nullptr;
    plan.isRefused = differs && !plan.isSteered && !plan.isInFork && plan.forkOps == 0;
  }

  void planTracks(RepeatPlan OpInfo::*which) {
    std::vector<Operand> tested, worked;
    for (DraftOp &draft : ops) {
      RepeatPlan &plan = draft.info.*which;
      if (plan.guard == RepeatPlan::Guard::Tested) tested.push_back(draft.op.guard);
      const bool isBarrier = draft.op.run == arriveAtBarrier;
      const bool onlySchedules = draft.op.flow == Flow::Branch || isBarrier || draft.onlyOrders;
      plan.isRefused |= draft.isCall || readsHiddenState(draft) || (isBarrier && !draft.outputs.empty());
      plan.isInWork = plan.isInFork || plan.forkOps != 0 || (!onlySchedules && !isPure(draft));
      if (plan.isInWork) addNeeds(draft, plan, worked);
    }
    addWriters(std::move(worked), which, &RepeatPlan::isInWork);
    addWriters(std::move(tested), which, &RepeatPlan::isInTest);
    for (DraftOp &draft : ops) (draft.info.*which).isRefused |= (draft.info.*which).isInTest && !isPure(draft);
  }

  static void addNeeds(const DraftOp &draft, const RepeatPlan &plan, std::vector<Operand> &needs) {
    if (plan.guard == RepeatPlan::Guard::Read) needs.push_back(draft.op.guard);
    const int addresses = int(plan.movers != nullptr && draft.touchesShared) + int(plan.displacement.has_value());
    const int recorded = std::max<int>(addresses, plan.recordedInputs);
    needs.insert(needs.end(), draft.inputs.begin() + recorded, draft.inputs.end());
  }

  /// Puts into a track the ops from which `needs` get their values.
  void addWriters(std::vector<Operand> needs, RepeatPlan OpInfo::*which, bool RepeatPlan::*isInTrack) {
    std::vector<bool> isDone(writers.size());
    while (!needs.empty()) {
      const Operand needed = needs.back();
      needs.pop_back();
      if (!needed.isRegister() || isDone[needed.offset]) continue;
      isDone[needed.offset] = true;
      for (DraftOp *writer : writers[needed.offset])
        if (RepeatPlan &plan = writer->info.*which; !std::exchange(plan.*isInTrack, true))
          addNeeds(*writer, plan, needs);
    }
  }

  DraftFunction &function;
  std::vector<DraftOp> &ops;
  /// For each op, the branches to it.
  std::vector<std::vector<const DraftOp *>> sources;
};

} // namespace

void planRepeats(DraftFunction &function, Kernel &kernel) { Planner(function).run(kernel); }

} // namespace tilecheck::exec
