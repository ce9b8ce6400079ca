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
  static constexpr uint32_t kSectorBytes = 32;

  explicit SectorCounter(const exec::Kernel &kernel) : kernel(kernel), ops(kernel.ops.size()) {}

  void count(const exec::WarpAccess &access, const exec::GlobalWindow &window, uint64_t times = 1) {
    // A bulk copy does not pass through the load/store unit.
    if (access.issuer) return;
    if (access.pattern != exec::WarpAccess::Pattern::Contiguous || access.lanes != kAllLanes ||
        access.op->role == exec::Role::Effect)
      return countUnusual(access, window, times);
    const uint32_t ideal = kWarpSize * access.bytes / kSectorBytes;
    add(*access.op, ideal + uint32_t((window.origin + access.lowest) % kSectorBytes != 0), ideal, times);
  }
  void count(const exec::AccessGroup &group, const exec::GlobalWindow &window) {
    static_assert(exec::AccessGroup::Request::kPeriod % kSectorBytes == 0);
    for (const exec::AccessGroup::Request *request : group.requests)
      count(request->access, {window.region, window.origin + request->offset}, request->count);
  }
  /// `sums` is by op, or empty.
  void addTo(std::vector<OpSectors> &sums) const;

private:
  /// What one lane of a `cp.async` reads.
  struct Piece {
    unsigned lane = 0;
    uint64_t sector = 0;
  };

  /// An op mostly repeats its last request at another address, which takes as many sectors.
  struct Shape {
    Lanes<uint32_t> offsets{};
    const exec::Op *op = nullptr;
    LaneMask lanes = 0;
    uint32_t skew = 0, sectors = 0;
  };

  void add(const exec::Op &op, uint32_t sectors, uint32_t ideal, uint64_t times) {
    OpSectors &sums = ops[kernel.indexOf(op)];
    sums = {sums.requests + times, sums.sectors + times * sectors, sums.idealSectors + times * ideal};
  }
  void countUnusual(const exec::WarpAccess &access, const exec::GlobalWindow &window, uint64_t times);
  uint32_t sectorsOf(const exec::WarpAccess &access, uint32_t skew) const;
  bool skipsCache(const exec::Op &copy) const;
  void countPartialCopy(const exec::WarpAccess &access, uint64_t address);

  const exec::Kernel &kernel;
  std::vector<OpSectors> ops;
  Piece latest;
  std::array<Shape, 32> shapes;
};

/// By file and line.
std::vector<LineSectors> sectorsByLine(std::span<const OpSectors> ops, const Names &names);

} // namespace tilecheck::check
