#pragma once

#include "tilecheck/core/arch.h"
#include "tilecheck/exec/memory.h"
#include "tilecheck/exec/op.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tilecheck::exec {

struct DisplacementPlan;

struct Parameter {
  std::string name;
  /// The PTX type of its elements: "u64", "f32", or "b8" for a struct.
  std::string type;
  uint32_t offset = 0, bytes = 0;
};

/// A `__shared__` declaration. Offsets into shared memory count from the block's first byte, after the reserved ones.
struct SharedSymbol {
  /// As in the source.
  std::string name;
  /// As in the PTX.
  std::string symbol;
  uint32_t offset = 0;
  /// 0 for a dynamic array, which has the launch's bytes.
  uint32_t bytes = 0;
  bool isDynamic = false;
};

/// What becomes of an op in a cluster that repeats another: see sim/exec/repeat/script.h.
struct RepeatPlan {
  /// A guard is the same in every cluster, is tested before the cluster runs, or is read when the op runs.
  enum class Guard : uint8_t { Same, Tested, Read };

  Guard guard = Guard::Same;
  /// A cluster that executes the op cannot be repeated.
  bool isRefused = false;
  bool isInTest = false, isInWork = false;
  /// A load, store or atomic that may reach shared memory, and whose lanes or addresses differ between clusters.
  bool isSteered = false;
  /// It neither passes nor is passed by a step of another warp.
  bool keepsOrder = false;
  /// A fork is a branch that data decides, with the ops up to where its lanes meet again. It is one step.
  bool isInFork = false;
  /// On that branch: the count of them all.
  uint16_t forkOps = 0;
  /// Indices into the DisplacementPlan: that of a global address which is on the tape, and what the op limits.
  std::optional<uint32_t> displacement, limit;
  /// For an access that is not steered: by WarpAccess::Pattern, the handlers that take their places in shared memory
  /// from the Step, and those in global memory from the tape.
  const Handler *movers = nullptr;
  /// For a Converge op that finds its own addresses: its one mover takes so many inputs from the Step, as the first
  /// lane had them.
  uint8_t recordedInputs = 0;
};

/// What is known of an op beyond what running it needs.
struct OpInfo {
  /// "ld.shared.f32".
  std::string mnemonic;
  unsigned ptxLine = 0;
  /// An index into Kernel::callChains.
  uint32_t callChain = 0;
  /// The shared symbol that its address comes from, where that is certain.
  std::optional<uint32_t> symbol;
  /// Where ptxas joins neighbouring accesses: the bytes of the whole on the lowest of them, and 0 on the others.
  std::optional<uint32_t> requestBytes;
  /// For a branch: the op at which the lanes that part here meet again; UINT32_MAX if they may never.
  uint32_t join = 0;
  /// Whether some op reads one of its outputs.
  bool isResultRead = false;
  /// For a store: whether the value comes from data that each thread, or each block, loads from a place of its own.
  bool storesInputOfThread = false, storesInputOfBlock = false;
  /// The second has no tape and no limits, for launches that those do not suit.
  RepeatPlan repeat, untapedRepeat;
};

/// A kernel, decoded together with every function that it may call. Immutable, so threads can share it.
struct Kernel {
  Kernel() = default;
  // Ops point into `operands`.
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;

  /// As in the PTX.
  std::string symbol;
  /// As in the source, without parameters or template arguments.
  std::string name;
  /// The module's name, for messages with PTX lines.
  std::string moduleName;
  std::vector<Parameter> parameters;
  uint32_t parameterBytes = 0;

  std::vector<SharedSymbol> sharedSymbols;
  uint32_t staticSharedBytes = 0;
  /// Past the static bytes, and past the scratch memory of cooperative groups if the kernel uses that.
  uint32_t dynamicSharedOffset = 0;
  /// The shared address of offset 0.
  uint32_t sharedBase = 0;
  /// The bytes of the narrowest access that may reach shared memory.
  uint32_t narrowestAccess = 16;
  /// The same for the stores and atomics that may reach global memory.
  uint32_t narrowestGlobalWrite = 16;
  uint32_t maxThreads = kMaxBlockThreads;
  std::optional<Dim3> requiredBlock, requiredCluster;
  std::optional<uint32_t> maxClusterBlocks;
  /// A launch must give the size of its clusters, unless `requiredCluster` does.
  bool needsCluster = false;
  /// The module's `.const` variables.
  std::vector<Region> constantMemory;
  /// For each thread.
  uint32_t localBytes = 0;
  /// Further local memory, if a function is recursive or uses `alloca`.
  uint32_t stackBytes = 0;

  std::vector<Op> ops;
  /// One for each op.
  std::vector<OpInfo> info;
  std::vector<Operand> operands;
  uint32_t entry = 0;
  std::shared_ptr<const DisplacementPlan> displacements;
  /// The first op of each function that can be called through a pointer, by its address.
  std::map<uint64_t, uint32_t> functionEntries;
  uint32_t registerSlots = 0;
  /// True if some register may be read before it is written.
  bool needsClearRegisters = false;
  /// Without a fence, relaxed atomics order nothing.
  bool hasFence = false;
  /// It calls the device's `malloc` or `free`.
  bool usesHeap = false;
  struct alignas(64) Slot {
    Lanes<uint32_t> words;
  };
  std::vector<Slot> constants;
  /// The op of each Op::accessSite.
  std::vector<uint32_t> accessSites;
  /// Source places, the innermost frame first. Without line information, the PTX line itself.
  std::vector<std::vector<Place>> callChains;

  /// What stands before the arrays for cooperative groups, and counts against no limit.
  uint32_t scratchBytes() const { return dynamicSharedOffset - staticSharedBytes; }
  uint32_t indexOf(const Op &op) const { return uint32_t(&op - ops.data()); }
  const std::vector<Place> &callChainOf(uint32_t op) const { return callChains[info[op].callChain]; }
};

} // namespace tilecheck::exec
