#pragma once

#include "tilecheck/exec/kernel.h"
#include "tilecheck/exec/observer.h"

#include <map>

namespace tilecheck::check {

/// Tells from a kernel's code where a word of memory serves as a signal between threads.
///
/// PTX makes every volatile access a relaxed atomic, but most are plain data in code that counts on lock step. So only
/// those count that wait for a word, or that store to a word which another thread waits for.
class Signals {
public:
  explicit Signals(const exec::Kernel &kernel);

  /// Whether volatile accesses may order anything, together with the kernel's fences.
  bool mayBeVolatile();
  bool isVolatile(uint32_t op) const;
  /// Whether the op is a volatile or atomic read of one word that a loop repeats until it gets some value.
  bool isWait(uint32_t op);
  /// Whether a thread runs `later` only for some results of `read`.
  bool decides(uint32_t read, uint32_t later);
  /// Whether a load gives the expected value to a compare-and-swap that a loop repeats until it succeeds.
  bool seedsCompareAndSwap(uint32_t load);
  /// What a request to global memory counts as. A volatile store that may be a signal is a relaxed atomic one, and so
  /// is a volatile load that waits, or a plain one that only seeds a compare-and-swap.
  exec::AccessKind globalKindOf(const exec::WarpAccess &access) {
    const exec::Op &op = *access.op;
    if (access.kind == exec::AccessKind::Write && op.isVolatile && maySignalGlobally()) return exec::AccessKind::Atomic;
    if (access.kind != exec::AccessKind::Read || !(op.isVolatile || hasCompareAndSwap)) return access.kind;
    const uint32_t index = kernel.indexOf(op);
    return (op.isVolatile && isWait(index)) || seedsCompareAndSwap(index) ? exec::AccessKind::AtomicRead : access.kind;
  }

private:
  /// The ops from `first` up to `end`.
  struct Stretch {
    uint32_t first = 0, end = 0;
  };

  /// Whether the kernel has a fence, or an atomic or a wait that may reach global memory.
  bool maySignalGlobally();
  bool isStrongRead(uint32_t op) const;
  bool endsLoop(uint32_t read, Stretch loop);
  bool isRetried(uint32_t op);
  bool waitsIn(uint32_t read, Stretch loop);
  bool keepsInputs(uint32_t read, Stretch loop) const;
  const std::vector<uint32_t> &opsGuardedBy(uint32_t read);

  const exec::Kernel &kernel;
  const bool hasCompareAndSwap;
  /// For each op, once one has been asked about.
  std::vector<bool> waits;
  std::optional<bool> signalsGlobally;
  std::map<uint32_t, std::vector<uint32_t>> guardedOps;
  std::map<uint32_t, bool> seeds;
};

} // namespace tilecheck::check
