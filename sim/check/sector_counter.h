#pragma once

#include "tilecheck/check/names.h"
#include "tilecheck/core/report.h"

namespace tilecheck::check {

/// The global-memory traffic of one op.
struct OpSectors {
  uint64_t requests = 0, sectors = 0, idealSectors = 0;
};

/// Counts the 32-byte sectors that each op's requests touch, by the rule in docs/tuning.md.
class SectorCounter {
public:
  explicit SectorCounter(const exec::Kernel &kernel) : kernel(kernel), ops(kernel.ops.size()) {}

  void count(const exec::WarpAccess &access, const exec::GlobalWindow &window);
  /// `sums` is by op, or empty.
  void addTo(std::vector<OpSectors> &sums) const;

private:
  /// One lane's part of a `cp.async` that reads fewer bytes than it writes.
  struct Piece {
    const exec::Op *op = nullptr;
    const exec::Warp *warp = nullptr;
    unsigned lane = 0;
    uint64_t sector = 0;
  };

  bool skipsCache(const exec::Op &copy) const;
  void countPartialCopy(const exec::WarpAccess &access, uint64_t address);

  const exec::Kernel &kernel;
  std::vector<OpSectors> ops;
  Piece latest;
};

/// By file and line.
std::vector<LineSectors> sectorsByLine(std::span<const OpSectors> ops, const Names &names);

} // namespace tilecheck::check
