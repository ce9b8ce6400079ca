#include "tilecheck/check/bank_counter.h"

#include "tilecheck/exec/cluster.h"
#include "word_banks.h"

namespace tilecheck::check {
namespace {

bool isWorse(const BankExample &one, const std::optional<BankExample> &other) {
  return !other || std::pair(one.degree, other->clusterRank) > std::pair(other->degree, one.clusterRank);
}

} // namespace

BankSample BankSample::of(const exec::WarpAccess &access, uint32_t bytes) {
  BankSample sample{access.offsets, access.lanes, uint8_t(bytes), uint8_t(access.bytes), *access.banks};
  if (const uint32_t stride = access.warp->cluster->sharedStride(); access.highest >= stride)
    for (uint32_t &offset : sample.offsets) offset %= stride;
  return sample;
}

void SiteTraffic::add(const SiteTraffic &other) {
  requests += other.requests;
  wavefronts += other.wavefronts;
  idealWavefronts += other.idealWavefronts;
  if (other.worst && isWorse(*other.worst, worst)) worst = other.worst;
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  if (!other.copied.isEmpty()) copied.include(other.copied.begin, other.copied.end - other.copied.begin);
  isCopySwizzled |= other.isCopySwizzled;
}

void SiteTraffic::keep(const BankSample &sample, uint64_t dense) {
  samples.push_back(sample);
  // An odd step meets every trip of a loop whose length is a power of two.
  nextSample = requests + (requests / dense | 1);
}

void SiteTraffic::noteCopy(const exec::WarpAccess &access) {
  const exec::Cluster &cluster = *access.warp->cluster;
  // A copy also updates its mbarrier.
  if (!access.issuer || access.kind == exec::AccessKind::Atomic || cluster.rank() != 0 ||
      access.highest >= cluster.sharedStride())
    return;
  copied.include(access.lowest, access.highest + access.bytes - access.lowest);
  for (unsigned lane = 1; lane < kWarpSize; ++lane)
    isCopySwizzled |=
        hasLane(access.lanes & access.lanes << 1, lane) && access.offsets[lane] < access.offsets[lane - 1];
}

BankCounter::BankCounter(const exec::Kernel &kernel)
    : sites(kernel.accessSites.size()), latest(std::bit_ceil(8 * std::min<size_t>(kernel.accessSites.size(), 256))) {
  for (const uint32_t op : kernel.accessSites) requestBytes.emplace_back(kernel.info[op].requestBytes);
}

void BankCounter::keep(const exec::WarpAccess &access, uint32_t bytes, SiteTraffic &site) const {
  // An unrolled kernel has many sites, each with few different requests.
  constexpr uint64_t kDenseInAll = 2048, kFewest = 2, kMost = 32;
  // Which thread runs the other clusters is chance.
  if (access.warp->cluster->rank() != 0)
    site.nextSample = UINT64_MAX;
  else
    site.keep(BankSample::of(access, bytes), std::clamp<uint64_t>(kDenseInAll / sites.size(), kFewest, kMost));
}

BankCost BankCounter::costOf(const exec::WarpAccess &access, uint32_t bytes) {
  const uint32_t site = access.op->accessSite;
  const uint32_t place =
      8 * site + std::bit_width(access.lanes) + 3 * std::bit_width((access.highest - access.lowest) / kBankBytes);
  Latest &known = latest[place & (latest.size() - 1)];
  const uint32_t distance = access.offsets[0] - known.offsets[0];
  uint32_t differences = (access.lanes ^ known.lanes) | (site ^ known.site) | distance % kBankBytes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    differences |= access.offsets[lane] - known.offsets[lane] - distance;
  if (differences != 0) known = {access.offsets, access.lanes, site, quickBankCost(access, bytes)};
  return known.cost;
}

void BankCounter::addCost(const exec::WarpAccess &access, uint32_t bytes, SiteTraffic &site) {
  // Only steered accesses are counted in a script, and those seldom come again.
  const bool isNew = access.warp->step != nullptr && bytes <= kBankBytes && *access.banks != BankOperation::Atomic;
  const BankCost cost = isNew ? quickBankCost(access, bytes) : costOf(access, bytes);
  site.wavefronts += cost.wavefronts;
  site.idealWavefronts += cost.ideal;
  if (site.worst ? cost.degree < site.worst->degree : !isConflict(cost)) return;
  const exec::Warp &warp = *access.warp;
  // Warps take other turns in a cluster that repeats another.
  if (site.worst && cost.degree == site.worst->degree &&
      (warp.cluster->rank() != site.worst->clusterRank || warp.index >= site.worst->warp))
    return;
  if (isConflict(cost)) site.worst = {BankSample::of(access, bytes), cost.degree, warp.cluster->rank(), warp.index};
}

} // namespace tilecheck::check
