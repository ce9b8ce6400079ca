// `wgmma` writes its sums some time before the wait for its group, though the simulator has them at once. This finds
// their use before that wait, and a product that no `wgmma.fence` separates from other work on its sums.
#include "hazards.h"
#include "tilecheck/check/checkers.h"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

namespace tilecheck::check {
namespace {

using exec::Op, exec::Operand, exec::Role, exec::Warp;

void describeEarlyUse(Fault &fault, const Hazard &, const Names &names) {
  fault.finding.message = fmt::format("{} uses a sum of the wgmma on {}, which may be incomplete",
                                      names.describeThreadOfBlock(fault.access),
                                      describeLine(names.placeOf(fault.other.op), fault.finding.place));
  names.addNote(fault, fault.other.op, "the product starts here");
  fault.finding.help = "put wgmma.commit_group and a wgmma.wait_group that covers the product before the use";
  fault.cause = "sums";
  fault.need = fmt::format("the product on {} is waited for", names.lineOf(fault.other.op));
}

void describeUnfencedProduct(Fault &fault, const Hazard &, const Names &names) {
  fault.finding.message =
      names.describeThreadOfBlock(fault.access) + " starts a wgmma with no wgmma.fence since its registers were set";
  fault.finding.help = "put wgmma.fence before the first product, and after any other write to its sums";
  fault.cause = "wgmma.fence";
  fault.need = "a wgmma.fence comes before " + names.lineOf(fault.access.op);
}

/// nvcc moves plain arithmetic across `wgmma.fence` and copies registers where it likes. So any fence between two
/// products of one sum will do, and a copy is no use.
class ProductChecker final : public Checker {
public:
  explicit ProductChecker(Checkers &checkers)
      : kernel(checkers.names.kernel), log(checkers.log), isTrial(checkers.trial.usage != nullptr) {
    for (const Op &op : kernel.ops) {
      const std::string &mnemonic = kernel.info[kernel.indexOf(op)].mnemonic;
      const bool moves =
          op.role == Role::Copy || op.role == Role::Select || op.isMarker || mnemonic.starts_with("mov.");
      actions.push_back(!mnemonic.starts_with("wgmma.")        ? (moves ? Action::Move : Action::Use)
                        : op.role == Role::Combine             ? Action::Product
                        : op.flow == exec::Flow::Barrier       ? Action::Wait
                        : op.flow != exec::Flow::Converge      ? Action::Move
                        : mnemonic.starts_with("wgmma.commit") ? Action::Commit
                        : mnemonic.starts_with("wgmma.fence")  ? Action::Fence
                                                               : Action::Move);
    }
  }

  /// Following registers is slow, and all clusters of a launch run the same code.
  void clusterStarted(exec::Cluster &cluster) override {
    isFromStart = cluster.rank() == 0 || isTrial;
    if (isFromStart) cluster.startTracing();
    warps.assign(cluster.allWarps().size(), {});
  }

  void reached(const Op &op, const Warp &warp, LaneMask, LaneMask enabled) override {
    const bool mayBeSum = isFromStart && enabled != 0 && !warps[warp.index].slots.empty();
    local = mayBeSum ? localAddressOf(op, warp, firstLane(enabled)) : std::nullopt;
  }

  void executed(const Op &op, const Warp &warp, LaneMask lanes) override {
    WarpState &state = warps[warp.index];
    const Action action = actions[kernel.indexOf(op)];
    if (!isFromStart) return;
    if (action == Action::Fence) ++state.fences;
    if (action == Action::Commit) ++state.committed;
    if (action == Action::Wait) state.awaited = std::max<int64_t>(state.awaited, state.committed - op.immediate);
    if (action == Action::Product) return startProduct(op, warp, lanes);
    if (state.slots.empty()) return;
    Slot carried;
    for (const Operand &input : op.inputs())
      if (input.isRegister() && slotOf(state, input).group > carried.group) carried = slotOf(state, input);
    if (const std::optional<uint64_t> address = std::exchange(local, std::nullopt)) {
      if (op.role == Role::Store) state.spilled[*address] = carried;
      for (const Operand &output : op.outputs()) slotOf(state, output) = state.spilled[*address];
      return;
    }
    if (action == Action::Use && carried.group > state.awaited)
      log.add({.rule = &rules::AsyncHazard,
               .word = describeEarlyUse,
               .culprit = threadOpOf(op, warp, firstLane(lanes)),
               .other = ThreadOp{carried.product, warp.thread(firstLane(lanes))}});
    if (action == Action::Use) carried.group = std::min(carried.group, state.awaited), carried.isChanged = true;
    for (const Operand &output : op.outputs()) slotOf(state, output) = carried;
  }

private:
  enum class Action : uint8_t { Use, Move, Product, Commit, Wait, Fence };

  /// The product that a register's value comes from.
  struct Slot {
    /// Counted from 1; 0 if there is none.
    int64_t group = 0;
    uint32_t product = 0;
    /// How many fences came before that product.
    uint32_t fences = 0;
    bool isChanged = false;
  };
  struct WarpState {
    int64_t committed = 0, awaited = 0;
    uint32_t fences = 0;
    /// Empty before the first product.
    std::vector<Slot> slots;
    /// By local address. In a trial, an array of sums that a loop indexes stays there.
    std::unordered_map<uint64_t, Slot> spilled;
  };

  static Slot &slotOf(WarpState &state, const Operand &operand) {
    return state.slots[operand.offset / exec::kSlotBytes];
  }

  static std::optional<uint64_t> localAddressOf(const Op &op, const Warp &warp, unsigned lane) {
    if (op.role != Role::Store && op.role != Role::Load) return std::nullopt;
    if (op.space != ptx::Space::Local && op.space != ptx::Space::Generic) return std::nullopt;
    const uint64_t address = warp.readBits(op.input(), lane) + op.immediate;
    if (op.space == ptx::Space::Local) return address;
    return address - exec::kLocalWindow < exec::kWindowBytes ? std::optional(address - exec::kLocalWindow)
                                                             : std::nullopt;
  }

  void startProduct(const Op &op, const Warp &warp, LaneMask lanes) {
    WarpState &state = warps[warp.index];
    state.slots.resize(kernel.registerSlots);
    bool isFenced = state.fences != 0;
    for (const Operand &sum : op.outputs()) {
      Slot &slot = slotOf(state, sum);
      isFenced &= slot.group == 0 || !slot.isChanged || slot.fences != state.fences;
      slot = {state.committed + 1, kernel.indexOf(op), state.fences};
    }
    // ptxas mends this, at the cost of speed.
    if (!isFenced)
      log.add({.rule = &rules::MissingFence,
               .word = describeUnfencedProduct,
               .severity = Severity::Warning,
               .culprit = threadOpOf(op, warp, firstLane(lanes))});
  }

  const exec::Kernel &kernel;
  HazardLog &log;
  const bool isTrial;
  /// One for each op.
  std::vector<Action> actions;
  std::vector<WarpState> warps;
  bool isFromStart = false;
  /// Where the op that is being executed loads or stores local memory.
  std::optional<uint64_t> local;
};

} // namespace

void watchProductRegisters(Checkers &checkers) {
  if (hasInstruction(checkers.names.kernel, "wgmma."))
    checkers.add(std::make_unique<ProductChecker>(checkers), {.ops = true});
}

} // namespace tilecheck::check
