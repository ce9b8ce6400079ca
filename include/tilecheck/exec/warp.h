#pragma once

#include "tilecheck/exec/op.h"

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace tilecheck::exec {

class Cluster;
struct Block;
struct Step;

/// How a register keeps one lane's value of type T.
template <class T> using Stored = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// Integers are extended by their own sign; other types keep their bits.
template <class T> Stored<T> toStored(T value) {
  if constexpr (std::is_integral_v<T>)
    return Stored<T>(value);
  else if constexpr (sizeof(T) == 2)
    return std::bit_cast<uint16_t>(value);
  else
    return std::bit_cast<Stored<T>>(value);
}

template <class T> T fromStored(Stored<T> stored) {
  if constexpr (std::is_integral_v<T>)
    return T(stored);
  else if constexpr (sizeof(T) == 2)
    return std::bit_cast<T>(uint16_t(stored));
  else
    return std::bit_cast<T>(stored);
}

/// Lanes of a warp that stand at one op.
struct Path {
  enum class State : uint8_t {
    Ready,
    Yielded,   ///< Ready again in the warp's next turn.
    Gathering, ///< At a Converge op, waiting for other lanes.
    Waiting,   ///< Just past a Barrier op, until Warp::wake.
  };

  uint32_t op = 0;
  LaneMask lanes = 0;
  State state = State::Ready;
};

/// The registers of 32 threads and where each stands. Owned by its cluster.
class Warp {
public:
  /// An operand's value in every lane. T is uint32_t or uint64_t, or another type of the operand's width.
  template <class T> T *lanes(const Operand &operand) const {
    return reinterpret_cast<T *>(files[size_t(operand.file)] + operand.offset);
  }
  LaneMask &predicate(const Operand &operand) const { return *lanes<LaneMask>(operand); }

  template <class T> T read(const Operand &operand, unsigned lane) const {
    if constexpr (std::is_same_v<T, bool>)
      return hasLane(predicate(operand), lane);
    else
      return fromStored<T>(lanes<Stored<T>>(operand)[lane]);
  }
  /// An operand of any width, extended with zeros.
  uint64_t readBits(const Operand &operand, unsigned lane) const {
    if (operand.width == Operand::Width::Predicate) return uint64_t(read<bool>(operand, lane));
    return operand.width == Operand::Width::Word ? read<uint32_t>(operand, lane) : read<uint64_t>(operand, lane);
  }
  template <class T> void write(const Operand &operand, unsigned lane, T value) {
    lanes<Stored<T>>(operand)[lane] = toStored(value);
  }
  void writePredicate(const Operand &operand, LaneMask written, LaneMask values) {
    predicate(operand) = (predicate(operand) & ~written) | (values & written);
  }

  /// A thread's number in its cluster. Each block starts at a multiple of 32.
  uint32_t thread(unsigned lane) const { return index * kWarpSize + lane; }
  uint32_t threadInBlock(unsigned lane) const { return indexInBlock * kWarpSize + lane; }
  std::span<const Path> paths() const { return {pathList.data(), pathCount}; }

  /// Puts `threads` at the kernel's first op.
  void start(uint32_t entry, LaneMask threads);
  /// Runs until every lane has exited, waits, or has yielded. False if no lane could run.
  bool run();
  /// Lets lanes go on that wait at a barrier.
  void wake(LaneMask woken);
  /// Ends the time slice at the next backward branch: the lanes wait for something that only other threads can do.
  void stall() { slice = kStalled; }

  /// A step of a script may be for the next warps too. A handler that calls this runs it for so many of them; otherwise
  /// it is called again for each.
  uint32_t takeFollowers() { return std::exchange(followers, 0); }
  /// From an operand of this warp to that of the next, in bytes.
  size_t strideOf(const Operand &operand) const { return fileStrides[size_t(operand.file)]; }

  /// The first byte of each Operand::File, and its distance from that of the next warp.
  std::array<std::byte *, 2> files{};
  std::array<uint32_t, 2> fileStrides{};
  Cluster *cluster = nullptr;
  Block *block = nullptr;
  uint32_t index = 0, indexInBlock = 0;
  /// The lanes that have a thread which has not exited.
  LaneMask live = 0;
  /// Lane i's local memory starts at i * Cluster::localStride().
  std::byte *local = nullptr;

  /// During a Converge op: the lanes that take part, and the first input of each. Some may stand at another op.
  LaneMask participants = 0;
  const std::byte *exchanged = nullptr;
  /// After a Shuffle op: the lane that each read from.
  Lanes<uint8_t> shuffleSources{};
  /// While the warp follows a script: the step whose handler runs.
  const Step *step = nullptr;
  uint32_t followers = 0;
  /// %tid.x, %tid.y and %tid.z.
  alignas(64) std::array<Lanes<uint32_t>, 3> threadIndex{};

private:
  static constexpr int32_t kStalled = INT32_MIN / 2;

  void park(uint32_t op, LaneMask parked, Path::State state = Path::State::Ready);
  template <class Matches> LaneMask takePaths(Matches matches);
  void runPath(uint32_t start, LaneMask active, uint32_t meeting);
  void runOneOfTwoPaths();
  uint32_t lowestReadyOp() const;
  LaneMask reach(const Op &op, LaneMask active);
  void execute(const Op &op, LaneMask enabled);
  void executeTogether(const Op &op, LaneMask enabled);
  void reportExecuted(const Op &op, LaneMask enabled);
  void endSlice(uint32_t target, LaneMask taken, const Op &branch);
  void leavePath(const Op &op, LaneMask active, LaneMask enabled);
  void converge(const Op &model, LaneMask arrived);
  bool joinGatheringPaths();
  LaneMask membersNamedBy(const Op &op, LaneMask lanesAtOp) const;

  Lanes<Path> pathList{};
  uint32_t pathCount = 0;
  int32_t slice = 0;
};

} // namespace tilecheck::exec
