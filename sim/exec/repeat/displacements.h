// An address such as `&a[blockIdx.x * n + i]` is, in every lane and on every trip, what it was in the recorded cluster
// plus one number: its displacement. So a script need not compute such addresses, or guards that compare such values.
//
// Sums and products keep this exactly, as they wrap round. An extension to 64 bits and a comparison keep it only while
// the displacements stay within limits, which follow from the recorded values.
#pragma once

#include "tilecheck/exec/cluster.h"

namespace tilecheck::exec {

/// How one is computed from earlier ones. Number 0 is always zero. One of a word is extended by its sign.
struct Displacement {
  enum class Kind : uint8_t {
    Zero,
    OfValue,    ///< What `value` has gained since the recorded cluster.
    Sum,        ///< Of `left` and `right`.
    Difference, ///< `left` less `right`.
    Product,    ///< Of `left` and `value`, which is the same in every cluster.
    Shift,      ///< Of `left`, by `right` bits.
  };

  Kind kind = Kind::Zero;
  bool isWide = false;
  /// For a Product of words that is wide.
  bool isSigned = false;
  uint32_t left = 0, right = 0;
  /// A constant, or a register of the prologue.
  Operand value;
};

/// What an op asks of the displacements, so that its result is displaced too, or the same.
struct Limit {
  enum class Kind : uint8_t { Extension, Less, LessOrEqual, Equal, NoChange };

  Kind kind = Kind::NoChange;
  bool isSigned = false;
  /// For an Extension, which input is extended.
  uint8_t input = 0;
  /// Those of that input, or of a comparison's two and of their difference; for NoChange, of the op's result.
  uint32_t left = 0, right = 0, difference = 0;
};

struct DisplacementPlan {
  /// Copies of the ops whose result is one for a whole block, with registers of their own.
  std::vector<Op> prologue;
  std::vector<Operand> operands;
  uint32_t registerSlots = 0;
  std::vector<Displacement> displacements;
  std::vector<Limit> limits;
};

/// Runs the prologue, for each block of a cluster.
class Prologue {
public:
  explicit Prologue(const Cluster &cluster);

  /// After Cluster::moveTo. For each block and displacement, its `value`; it holds until the next call.
  std::span<const int64_t> run(Cluster &cluster);

private:
  const DisplacementPlan &plan;
  std::vector<Kernel::Slot> registers;
  std::vector<int64_t> values;
  Warp warp;
};

/// The displacements of each block of a cluster from those of a recorded one.
class Displacements {
public:
  /// With the prologue's values for the recorded cluster.
  Displacements(const Kernel &kernel, std::span<const int64_t> values);

  /// Before the recorded cluster runs an op that has a limit.
  void narrow(uint32_t limit, const Op &op, const Warp &warp, LaneMask lanes);
  /// Takes the prologue's values for another cluster. False if it is beyond a limit.
  bool moveTo(std::span<const int64_t> values);

  uint32_t indexOf(const Block &block, uint32_t displacement) const {
    return block.rankInCluster * plan.displacements.size() + displacement;
  }
  int64_t operator[](uint32_t index) const { return entries[index].now; }

private:
  /// So that the difference of two does not overflow.
  static constexpr int64_t kFarthest = int64_t{1} << 61;

  struct Entry {
    int64_t recorded = 0, now = 0, least = -kFarthest, most = kFarthest;

    void keepBetween(__int128_t low, __int128_t high);
  };

  template <class T> void keepInRange(Entry &entry, const T *values, LaneMask lanes);
  template <class T> void narrowAs(const Limit &limit, const Op &op, const Warp &warp, LaneMask lanes);

  const DisplacementPlan &plan;
  std::vector<Entry> entries;
};

} // namespace tilecheck::exec
