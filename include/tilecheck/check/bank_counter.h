#pragma once

#include "tilecheck/check/names.h"

namespace tilecheck::check {

/// One request, kept to try other layouts on. Its offsets are those in the block that it reaches.
struct BankSample {
  Lanes<uint32_t> offsets{};
  LaneMask lanes = 0;
  /// For each lane. Where the compiler has joined neighbouring accesses, each of those has `partBytes`.
  uint8_t bytes = 0, partBytes = 0;
  BankOperation operation = BankOperation::Load;

  /// Of an access that the banks serve, joined with its neighbours to `bytes` bytes.
  static BankSample of(const exec::WarpAccess &access, uint32_t bytes);
  BankCost cost() const { return bankCost(operation, bytes, lanes, offsets); }
};

inline bool isConflict(const BankCost &cost) { return cost.degree > 1 && cost.wavefronts > cost.ideal; }

/// One request, kept as the evidence of a conflict.
struct BankExample : BankSample {
  uint32_t degree = 0;
  uint64_t clusterRank = 0;
  uint32_t warp = 0;
};

/// A note with no advice. `access` is that of the example's first lane.
Fault describeConflict(const BankExample &example, const ThreadAccess &access, const Names &names);

/// The shared-memory traffic of one op.
struct SiteTraffic {
  uint64_t requests = 0, wavefronts = 0, idealWavefronts = 0;
  /// The count of requests at which the next is kept.
  uint64_t nextSample = 0;
  /// If any request had a conflict: of those of the highest degree, the first of the lowest warp in the first cluster.
  std::optional<BankExample> worst;
  /// From the first cluster.
  std::vector<BankSample> samples;
  /// The bytes that its bulk copies reach in that cluster, and whether they swizzle them.
  ByteRange copied;
  bool isCopySwizzled = false;

  void add(const SiteTraffic &other);
  /// Keeps each of the first `dense` requests, and ever fewer of the rest.
  void keep(const BankSample &sample, uint64_t dense);
  /// For an access that bypasses the banks.
  void noteCopy(const exec::WarpAccess &access);
};

/// Counts wavefronts for each Op::accessSite.
class BankCounter {
public:
  explicit BankCounter(const exec::Kernel &kernel);

  void count(const exec::WarpAccess &access) {
    SiteTraffic &site = sites[access.op->accessSite];
    if (!access.banks) [[unlikely]]
      return site.noteCopy(access);
    const uint32_t bytes = requestBytes[access.op->accessSite].value_or(access.bytes);
    if (bytes == 0) return;
    if (++site.requests >= site.nextSample) [[unlikely]]
      keep(access, bytes, site);
    const bool fitsOneRow = access.highest / kBankBytes - access.lowest / kBankBytes < kBankCount;
    if (!fitsOneRow || bytes > kBankBytes || *access.banks == BankOperation::Atomic)
      return addCost(access, bytes, site);
    ++site.wavefronts;
    ++site.idealWavefronts;
  }
  const std::vector<SiteTraffic> &traffic() const { return sites; }

private:
  /// An op mostly repeats its last request at another address, which costs the same.
  struct Latest {
    Lanes<uint32_t> offsets{};
    LaneMask lanes = 0;
    uint32_t site = 0;
    BankCost cost;
  };

  void keep(const exec::WarpAccess &access, uint32_t bytes, SiteTraffic &site) const;
  BankCost costOf(const exec::WarpAccess &access, uint32_t bytes);
  void addCost(const exec::WarpAccess &access, uint32_t bytes, SiteTraffic &site);

  std::vector<SiteTraffic> sites;
  /// One place for each op and spread of its lanes, as far as the places go round.
  std::vector<Latest> latest;
  /// OpInfo::requestBytes of each site, kept close.
  std::vector<std::optional<uint8_t>> requestBytes;
};

} // namespace tilecheck::check
