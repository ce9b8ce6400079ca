#pragma once

#include "taints.h"
#include "tilecheck/exec/cluster.h"

#include <unordered_map>

namespace tilecheck::analysis {

/// The view that a value points into, if any, and what made-up things it depends on.
class Label {
public:
  static constexpr size_t kMaxViews = 4000;

  constexpr Label(Taint taint = 0, ViewId view = kNoView) : bits(uint16_t(view + 1) << kTaintBits | taint) {}

  Taint taint() const { return bits & kTaintMask; }
  ViewId view() const { return (bits >> kTaintBits) - 1; }
  Label with(Taint more) const {
    Label tainted = *this;
    tainted.bits |= more;
    return tainted;
  }
  /// Of a value computed from both. Two different views make none.
  Label operator|(Label other) const {
    const uint16_t mine = bits & ~kTaintMask, theirs = other.bits & ~kTaintMask;
    const bool clash = (mine != 0) & (theirs != 0) & (mine != theirs);
    Label both;
    both.bits = (bits | other.bits) & (clash ? kTaintMask : UINT16_MAX);
    return both;
  }

private:
  static constexpr unsigned kTaintBits = 4;
  static constexpr uint16_t kTaintMask = (1 << kTaintBits) - 1;

  uint16_t bits;
};

/// Carries a Label with every value of one cluster through registers, local and shared memory. A branch on a tainted
/// value taints the path until its lanes meet again, and from there on the registers that either arm could have
/// written.
class Provenance {
public:
  /// `argumentTaints` has one entry for each byte of the arguments. `constants` is the global memory that is not made
  /// up.
  Provenance(const exec::Cluster &cluster, std::span<const Taint> argumentTaints,
             std::span<const exec::Region> constants);

  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present) {
    if (!warps[warp.index].regions.empty()) leaveRegions(op, warp, present);
    if (op.guard.isRegister()) enterGuard(op, warp, present);
  }
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes);
  /// For writes that no register feeds, such as those of cp.async.
  void copiedIn(const exec::WarpAccess &access);
  void barrierReleased() { skippableBarriers = 0; }

  Lanes<Label> &labels(const exec::Warp &warp, const exec::Operand &operand) {
    return operand.isRegister() ? warps[warp.index].registers[operand.offset / exec::kSlotBytes] : unlabelled;
  }
  /// Of the branches and the guard that let a lane run `op`.
  Taint control(const exec::Op &op, const exec::Warp &warp, unsigned lane) {
    return warps[warp.index].control[lane] | labels(warp, op.guard)[lane].taint();
  }

  /// Of the branches so far: all of them, those around a write to shared memory, and those around a barrier since the
  /// last one.
  Taint allBranches = 0, skippableWrites = 0, skippableBarriers = 0;

private:
  /// What lies between a branch and the op at which its arms meet.
  struct Arms {
    std::vector<uint32_t> writtenSlots;
    bool writesShared = false, synchronises = false;
  };
  struct Region {
    uint32_t branch = 0, join = 0;
    LaneMask lanes = 0;
    Taint taint = 0;
  };
  struct WarpState {
    std::vector<Lanes<Label>> registers;
    std::vector<Region> regions;
    Lanes<Taint> control{};
    /// One for each word of each lane.
    std::vector<Label> local;
  };

  const Arms &armsOf(uint32_t branch);
  void enterGuard(const exec::Op &op, const exec::Warp &warp, LaneMask present);
  void leaveRegions(const exec::Op &op, const exec::Warp &warp, LaneMask present);
  void assign(const exec::Warp &warp, const exec::Operand &output, LaneMask lanes, const Lanes<Label> &values);
  Lanes<Label> mergeInputs(const exec::Op &op, const exec::Warp &warp);
  /// In shared or local memory.
  Label &cellAt(const exec::Warp &warp, unsigned lane, ptx::Space space, uint64_t address);
  void load(const exec::Warp &warp, LaneMask lanes, ptx::Space space, const Lanes<uint64_t> &addresses, unsigned offset,
            Lanes<Label> &result);

  const exec::Cluster &cluster;
  std::span<const Taint> argumentTaints;
  std::span<const exec::Region> constants;
  std::vector<WarpState> warps;
  /// One for each word.
  std::vector<Label> shared;
  std::unordered_map<uint32_t, Arms> arms;
  Lanes<Label> unlabelled{};
  /// What the current op has loaded, for each output, and for which lanes.
  std::vector<Lanes<Label>> loaded;
  LaneMask loadedLanes = 0;
};

} // namespace tilecheck::analysis
