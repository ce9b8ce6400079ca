#pragma once

#include "tilecheck/check/hazard.h"
#include "tilecheck/exec/fragments.h"

#include <unordered_map>

namespace tilecheck::check {

/// What is known of where one lane's value comes from.
struct Label {
  /// The tracker's number for the op and thread that made it, if it is undefined.
  uint16_t origin = 0;
  /// The tracker's number for the mask of its bits that are defined all the same, or for its Span; 0 for none.
  uint8_t detail = 0;
  bool hasSpan : 1 = false;
  /// More than a copy of memory that no thread wrote.
  bool isComputed : 1 = false;
  /// That memory looks like padding.
  bool mayBePadding : 1 = false;
  /// An `and` has cleared some of its bits, as the store of a bit-field does.
  bool isMasked : 1 = false;
  /// A branch led to it, whose other arm might have given the same.
  bool isChosen : 1 = false;
  /// It has passed a vote.
  bool isVoted : 1 = false;
  /// It may well be the same for any stale bits, so its use is only a warning.
  bool isDoubtful : 1 = false;

  bool isEmpty() const { return origin == 0; }
};

/// Follows undefined values through registers, shared and local memory while a cluster is traced, and reports their
/// use. It goes by the roles of the ops, and knows by name only those whose result may be defined in part.
class ValueTracker {
public:
  /// Made-up input lacks the zeros that the real one may be padded with.
  ValueTracker(HazardLog &log, bool hasMadeUpInput) : log(log), hasMadeUpInput(hasMadeUpInput) {}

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
  void barrierReleased(const exec::Barrier &barrier);
  /// For a request of a tensor-core instruction, once its unwritten bytes are marked.
  void matrixAccess(const exec::WarpAccess &access);

private:
  /// How far an integer could lie below and above the value that it has.
  struct Span {
    int64_t below = 0, above = 0;

    bool operator==(const Span &) const = default;
  };
  struct Value {
    uint64_t bits = 0;
    Label label;
  };
  /// A few ops that only set registers, which lanes run because of a labelled branch.
  struct Detour {
    LaneMask lanes = 0;
    uint32_t join = 0;
    Lanes<Label> condition{};
    /// What those registers held before.
    std::vector<std::pair<exec::Operand, Lanes<Value>>> before;
  };
  /// What each lane gave to its latest vote.
  struct Votes {
    /// The lanes with a defined answer. Those that were not seen to vote count as both.
    LaneMask yes = kAllLanes, no = kAllLanes;
    Lanes<Label> labels{};
    Lanes<LaneMask> members{};
  };
  struct WarpLabels {
    std::vector<Lanes<Label>> registers;
    /// Byte b of lane i is at b * 32 + i.
    std::vector<Label> local;
    /// Lanes under a labelled branch, its label, and the op at which that ends.
    LaneMask controlled = 0;
    Lanes<Label> branch{};
    Lanes<uint32_t> join{};
    Detour detour;
    Votes votes;
  };

  uint16_t numberOf(const Hazard &origin);
  uint64_t definedBitsOf(Label value) const {
    return value.isEmpty() ? UINT64_MAX : masks[value.hasSpan ? 0 : value.detail];
  }
  /// Empty if `defined` holds all of the lowest `bits`.
  Label withDefinedBits(Label value, uint64_t defined, unsigned bits);
  Label byteOf(Label value, unsigned byte);
  std::optional<Span> spanOf(Label value) const;
  Label withSpan(Label value, Span span);
  Label eitherOf(Value taken, Value other, exec::Operand::Width width, Label condition);
  Value valueOf(const exec::Warp &warp, const exec::Operand &operand, unsigned lane) const;
  Label followBits(const exec::Op &op, const exec::Warp &warp, unsigned lane, Label result);
  Label followSpans(const exec::Op &op, const exec::Warp &warp, unsigned lane, Label result);
  Label select(const exec::Op &op, const exec::Warp &warp, unsigned lane);
  void noteVotes(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  Label answerOf(const exec::Op &vote, std::span<const exec::WarpLanes> voters);
  void noteFactors(const exec::Op &op, const exec::Warp &warp);
  void followIntegers(const exec::Product &product, const exec::Warp &warp);
  bool startDetour(const exec::Op &branchOp, const exec::Warp &warp, LaneMask lanes);
  void endDetour(const exec::Warp &warp);
  const std::string &mnemonicOf(const exec::Op &op) const { return kernel->info[kernel->indexOf(op)].mnemonic; }
  Label label(const exec::Warp &warp, const exec::Operand &operand, unsigned lane) const;
  void setLabel(const exec::Warp &warp, const exec::Operand &operand, unsigned lane, Label value);
  /// Of the branches that the lane is under, and of the guard of the op that it has reached.
  Label control(const exec::Warp &warp, unsigned lane) const;
  const Lanes<Label> &labels(const exec::Warp &warp, const exec::Operand &operand) const;
  void setOutputs(const exec::Op &op, const exec::Warp &warp, LaneMask lanes, const Lanes<Label> &values);
  void propagate(const exec::Op &op, const exec::Warp &warp, LaneMask lanes);
  void followProduct(const exec::Op &op, const exec::Warp &warp);
  void branch(const exec::Op &op, const exec::Warp &warp, LaneMask present, LaneMask taken);
  bool decidesAnEffect(const exec::Op &branchOp) const;
  void accessElement(const exec::Op &op, const exec::Warp &warp, unsigned lane, ptx::Space space, uint64_t address,
                     unsigned element, unsigned bytes, Label addressLabel);
  Label &memoryLabel(const exec::Warp &warp, unsigned lane, ptx::Space space, uint64_t address);
  void use(Label value, const exec::Op &op, const exec::Warp &warp, unsigned lane);

  HazardLog &log;
  const bool hasMadeUpInput;
  const exec::Kernel *kernel = nullptr;
  std::vector<WarpLabels> warps;
  std::vector<Label> shared;
  std::vector<Hazard> origins;
  std::unordered_map<uint64_t, uint16_t> originNumbers;
  std::vector<uint64_t> masks;
  std::vector<Span> spans;
  /// For each register of A, then of B, of the product of integers that runs: the lanes with a zero in it.
  std::vector<LaneMask> zeroFactors;
  /// For each output of the tensor-core instruction that runs, what it has from memory; empty for nothing.
  std::vector<Lanes<Label>> landed;
  /// The guard of the op that was reached last.
  exec::Operand guard;
};

} // namespace tilecheck::check
