#pragma once

#include "tilecheck/check/hazard.h"

#include <unordered_map>

namespace tilecheck::check {

/// What is known of where one lane's value comes from.
struct Label {
  /// The tracker's number for the op and thread that made it, if it is undefined.
  uint16_t origin = 0;
  /// The tracker's number for the mask of its bits that are defined all the same; 0 for none.
  uint8_t definedBits = 0;
  /// More than a copy of memory that no thread wrote.
  bool isComputed : 1 = false;
  /// That memory looks like padding.
  bool mayBePadding : 1 = false;
  /// An `and` has cleared some of its bits, as the store of a bit-field does.
  bool isMasked : 1 = false;

  bool isEmpty() const { return origin == 0; }
};

/// Follows undefined values through registers, shared and local memory while a cluster is traced, and reports their
/// use. It goes by the roles of the ops, and knows by name only those that move bit-fields.
class ValueTracker {
public:
  explicit ValueTracker(HazardLog &log) : log(log) {}

  /// Clears all labels and starts tracing the cluster, unless this tracker follows it already.
  void trace(exec::Cluster &cluster);
  /// Until the next `trace`. The calls below are only for a tracker that is following a cluster.
  void rest() { kernel = nullptr; }
  bool isFollowing() const { return kernel != nullptr; }

  /// Marks bytes of the cluster's shared memory that `origin.culprit` is about to read. `origin` is logged if the value
  /// is used, as a warning if that is only to copy it.
  void markMemory(const Hazard &origin, uint32_t offset, uint32_t bytes, bool mayBePadding);
  /// The same for the first result that `origin.culprit` has just got.
  void markResult(const Hazard &origin);

  // As in exec::Observer.
  void reached(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask enabled);
  void executed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void addressed(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, ptx::Space space,
                 const Lanes<uint64_t> &addresses, unsigned bytes);
  void sharedAccess(const exec::WarpAccess &access);
  /// For a request of a tensor-core instruction, once its unwritten bytes are marked.
  void matrixAccess(const exec::WarpAccess &access);

private:
  struct WarpLabels {
    std::vector<Lanes<Label>> registers;
    /// Byte b of lane i is at b * 32 + i.
    std::vector<Label> local;
    /// Lanes under a labelled branch, its label, and the op at which that ends.
    LaneMask controlled = 0;
    Lanes<Label> branch{};
    Lanes<uint32_t> join{};
  };

  uint16_t numberOf(const Hazard &origin);
  uint64_t definedBitsOf(Label value) const { return value.isEmpty() ? UINT64_MAX : masks[value.definedBits]; }
  /// Empty if `defined` holds all of the lowest `bits`.
  Label withDefinedBits(Label value, uint64_t defined, unsigned bits);
  Label byteOf(Label value, unsigned byte);
  void followBits(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, Lanes<Label> &result);
  Label label(const exec::Warp &warp, const exec::Operand &operand, unsigned lane) const;
  void setLabel(const exec::Warp &warp, const exec::Operand &operand, unsigned lane, Label value);
  /// Of the branches that the lane is under, and of the guard of the op that it has reached.
  Label control(const exec::Warp &warp, unsigned lane) const;
  const Lanes<Label> &labels(const exec::Warp &warp, const exec::Operand &operand) const;
  void setOutputs(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<Label> &values);
  void propagate(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void followProduct(const exec::Op &op, const exec::Warp &warp);
  void branch(const exec::Op &op, const exec::Warp &warp, LaneMask present);
  bool decidesAnEffect(const exec::Op &branchOp) const;
  void accessElement(const exec::Op &op, const exec::Warp &warp, unsigned lane, ptx::Space space, uint64_t address,
                     unsigned element, unsigned bytes, Label addressLabel);
  Label &memoryLabel(const exec::Warp &warp, unsigned lane, ptx::Space space, uint64_t address);
  void use(Label value, const exec::Op &op, const exec::Warp &warp, unsigned lane);

  HazardLog &log;
  const exec::Kernel *kernel = nullptr;
  std::vector<WarpLabels> warps;
  std::vector<Label> shared;
  std::vector<Hazard> origins;
  std::unordered_map<uint64_t, uint16_t> originNumbers;
  std::vector<uint64_t> masks;
  /// For each output of the tensor-core instruction that runs, what it has from memory; empty for nothing.
  std::vector<Lanes<Label>> landed;
  /// The guard of the op that was reached last.
  exec::Operand guard;
};

} // namespace tilecheck::check
