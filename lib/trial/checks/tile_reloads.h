#pragma once

#include "trial_context.h"

#include <map>
#include <optional>
#include <vector>

namespace tilecheck::analysis {

/// Watches what becomes of the values that loops copy into shared memory, in one block.
class ReloadFinder {
public:
  /// The fate of one store's copies.
  struct Copies {
    /// The first write that replaced a copy by the same thread.
    std::optional<ThreadAccess> wasted;
    /// The first read of a copy.
    std::optional<ThreadAccess> used;
    /// The store replaced a copy that had been read, as a working loop's does.
    bool continuedAfterUse = false;
  };

  /// No access is narrower than `granule` bytes.
  explicit ReloadFinder(uint32_t granule) : granule(granule) {}

  void access(const TracedAccess &access, bool isTileCopy);
  /// By the store's op.
  const std::map<uint32_t, Copies> &copies() const { return stores; }

private:
  struct Cell {
    Copies *copy = nullptr;
    uint32_t thread = 0;
    bool isRead = false;
  };

  uint32_t granule;
  std::vector<Cell> cells;
  std::map<uint32_t, Copies> stores;
};

/// For copies that were both wasted and used.
TrialFault describeReload(const TrialContext &context, const ReloadFinder::Copies &copies);

} // namespace tilecheck::analysis
