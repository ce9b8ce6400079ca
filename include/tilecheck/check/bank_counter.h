#pragma once

#include "tilecheck/check/names.h"

namespace tilecheck::check {

/// One request, kept as the evidence of a conflict.
struct BankExample {
  Lanes<uint32_t> offsets{};
  LaneMask lanes = 0;
  uint32_t bytes = 0;
  BankOperation operation = BankOperation::Load;
  BankCost cost;
  BankUsers busiest;
  uint64_t clusterRank = 0;
};

/// A note with no advice. `access` is that of the example's first lane.
Fault describeConflict(const BankExample &example, const ThreadAccess &access, const Names &names);

/// The shared-memory traffic of one op.
struct SiteTraffic {
  uint64_t requests = 0, wavefronts = 0, idealWavefronts = 0;
  /// The first request of the highest degree, if any had a conflict.
  std::optional<BankExample> worst;

  void add(const SiteTraffic &other);
};

/// Counts wavefronts for each Op::accessSite.
class BankCounter {
public:
  explicit BankCounter(const exec::Kernel &kernel);

  void count(const exec::WarpAccess &access) {
    const uint32_t bytes = requestBytes[access.op->accessSite].value_or(access.bytes);
    if (bytes == 0) return;
    SiteTraffic &site = sites[access.op->accessSite];
    ++site.requests;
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

  BankCost costOf(const exec::WarpAccess &access, uint32_t bytes);
  void addCost(const exec::WarpAccess &access, uint32_t bytes, SiteTraffic &site);

  std::vector<SiteTraffic> sites;
  /// One place for each op and spread of its lanes, as far as the places go round.
  std::vector<Latest> latest;
  /// OpInfo::requestBytes of each site, kept close.
  std::vector<std::optional<uint8_t>> requestBytes;
};

/// Padding after each row that frees a request of its conflicts.
struct RowPadding {
  uint32_t rowBytes = 0, extraBytes = 0;

  /// The offsets once the array at `origin` is padded.
  Lanes<uint32_t> apply(Lanes<uint32_t> offsets, uint32_t origin) const {
    for (uint32_t &offset : offsets) offset += (offset - origin) / rowBytes * extraBytes;
    return offsets;
  }
};

/// `origin` is the offset of the array. Without `rowBytes`, a row is the distance between the lanes that conflict.
std::optional<RowPadding> findPadding(const BankExample &example, uint32_t origin,
                                      std::optional<uint32_t> rowBytes = {});

} // namespace tilecheck::check
