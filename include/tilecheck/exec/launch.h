#pragma once

#include "tilecheck/exec/kernel.h"
#include "tilecheck/exec/memory.h"

#include <functional>
#include <memory>
#include <span>

namespace tilecheck::exec {

class Observer;

/// Warp instructions that one block may execute before it counts as endless.
inline constexpr uint64_t kDefaultInstructionBudget = 2'000'000'000;

struct Launch {
  const Kernel *kernel = nullptr;
  /// The executor takes any block of up to 4,096 threads and up to 16 MiB of shared memory, so that an illegal launch
  /// can still be searched for other faults.
  LaunchShape shape;
  /// Kernel::parameterBytes bytes, each argument at its Parameter::offset.
  std::span<const std::byte> arguments;
  /// Host threads to use. Results do not depend on it, unless the kernel's own do on the order of its blocks,
  /// or its warps race and the observer lets that pass.
  unsigned threads = 1;
  uint64_t instructionBudget = kDefaultInstructionBudget;
  /// The ranks of the clusters to run, in the order in which they start; all if empty. Without clusters, each block is
  /// one.
  std::vector<uint64_t> sample;
  /// For a cooperative launch: the address of the zeroed global memory in which the grid's barrier counts.
  uint64_t gridWorkspace = 0;
  /// Clusters that do to shared memory just what an earlier one did may go to Observer::observerOfRepeats.
  bool mayRepeat = false;
  /// Lanes at an instruction with a bad address stand there for ever, and the cluster goes on until it is stuck.
  bool stallsAtBadAddress = false;
  /// Called now and then with the number of clusters finished, from any one thread at a time.
  std::function<void(uint64_t done, uint64_t total)> progress;
};

/// Why a launch ended early.
struct Stop {
  enum class Cause { Trap, Assertion, InvalidAddress, MisalignedAddress, MisalignedSharedAddress, Deadlock, Budget };

  Cause cause = Cause::Trap;
  /// The evidence. For a bad address, what the thread does: "reads 4 bytes at ...". For Assertion, the line that CUDA
  /// prints.
  std::string message;
  Dim3 blockIndex{0, 0, 0};
  /// The rank of a thread in that block, and its op.
  uint32_t thread = 0, op = 0;
  /// For Deadlock and Budget: where the warps stand, as an op and a phrase such as "warps 0-3 wait at barrier 0".
  std::vector<std::pair<uint32_t, std::string>> standings;
  uint64_t clusterRank = 0;
};

struct Outcome {
  /// That of the first block, by rank, that stopped. Later blocks may not have run.
  std::optional<Stop> stop;
  /// What the kernel printed, block by block.
  std::string output;
  /// Of the clusters that repeated no other.
  uint64_t warpInstructions = 0;
  /// It depends on the number of threads.
  uint64_t repeatedClusters = 0;
};

/// Makes the observer of one resident cluster. It is used again for later clusters, by one thread at a time.
/// Calls are serialised. The caller keeps the observers alive until `execute` returns.
using ObserverFactory = std::function<Observer &()>;

/// Runs a launch to its end. Throws Error for what the simulator cannot do.
Outcome execute(const Launch &launch, GlobalMemory &memory, const ObserverFactory &makeObserver);

} // namespace tilecheck::exec
