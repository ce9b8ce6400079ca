#include "tilecheck/core/banks.h"

#include <algorithm>

namespace tilecheck {
namespace {

constexpr unsigned kWavefrontBytes = kBankCount * kBankBytes;

/// Wide accesses are aligned, so two of them meet in all their banks or in none: the first word decides.
uint32_t bankOf(uint32_t offset) { return offset / kBankBytes % kBankCount; }

using BankLoads = std::array<uint8_t, kBankCount>;

/// The turns that each bank needs for one phase.
BankLoads loadsOf(BankOperation operation, LaneMask lanes, const Lanes<uint32_t> &offsets) {
  // A block has fewer words than this, so each has its own entry. Only entries just written are read.
  constexpr uint32_t kWords = 1 << 16;
  std::array<uint8_t, kWords> askedBy;
  const auto lastAsker = [&](unsigned lane) -> uint8_t & { return askedBy[offsets[lane] / kBankBytes % kWords]; };
  const bool eachCounts = operation == BankOperation::Atomic;
  BankLoads loads{};
  const auto ask = [&](unsigned lane) { lastAsker(lane) = lane; };
  const auto count = [&](unsigned lane) {
    loads[bankOf(offsets[lane])] += uint8_t(eachCounts) | uint8_t(lastAsker(lane) == lane);
  };
  if (lanes != kAllLanes) {
    forEachLane(lanes, ask);
    forEachLane(lanes, count);
    return loads;
  }
  // Counted loops unroll.
  for (unsigned lane = 0; lane < kWarpSize; ++lane) ask(lane);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) count(lane);
  return loads;
}

uint8_t fullest(const BankLoads &loads) {
  uint8_t most = 0;
  for (const uint8_t load : loads) most = std::max(most, load);
  return most;
}

bool pairsShareAddresses(LaneMask lanes, const Lanes<uint32_t> &offsets, unsigned distance) {
  bool share = true;
  forEachLane(lanes, [&](unsigned lane) {
    share &= !hasLane(lanes, lane ^ distance) || offsets[lane] == offsets[lane ^ distance];
  });
  return share;
}

unsigned lanesPerPhase(BankOperation operation, unsigned bytes, LaneMask lanes, const Lanes<uint32_t> &offsets) {
  if (bytes <= kBankBytes) return kWarpSize;
  const bool widens = operation == BankOperation::Load &&
                      (pairsShareAddresses(lanes, offsets, 1) || pairsShareAddresses(lanes, offsets, 2));
  return kWavefrontBytes / bytes * (widens ? 2 : 1);
}

/// Calls `use` with the active lanes of each phase.
template <class Use>
void forEachPhase(BankOperation operation, unsigned bytes, LaneMask lanes, const Lanes<uint32_t> &offsets, Use use) {
  const unsigned width = lanesPerPhase(operation, bytes, lanes, offsets);
  for (unsigned start = 0; start < kWarpSize; start += width) use(lanes & (kAllLanes >> (kWarpSize - width) << start));
}

} // namespace

BankCost bankCost(BankOperation operation, unsigned bytes, LaneMask lanes, const Lanes<uint32_t> &offsets) {
  BankCost cost;
  forEachPhase(operation, bytes, lanes, offsets, [&](LaneMask phase) {
    const uint32_t turns = fullest(loadsOf(operation, phase, offsets));
    cost.wavefronts += turns;
    cost.degree = std::max(cost.degree, turns);
  });
  cost.ideal = std::min(cost.wavefronts, (std::popcount(lanes) * bytes + kWavefrontBytes - 1) / kWavefrontBytes);
  return cost;
}

BankUsers busiestBank(BankOperation operation, unsigned bytes, LaneMask lanes, const Lanes<uint32_t> &offsets) {
  BankUsers busiest;
  uint8_t most = 0;
  forEachPhase(operation, bytes, lanes, offsets, [&](LaneMask phase) {
    const BankLoads loads = loadsOf(operation, phase, offsets);
    if (fullest(loads) <= most) return;
    most = fullest(loads);
    busiest = {uint32_t(std::ranges::find(loads, most) - loads.begin())};
    forEachLane(phase,
                [&](unsigned lane) { busiest.lanes |= uint32_t(bankOf(offsets[lane]) == busiest.bank) << lane; });
  });
  return busiest;
}

BankRequest describeRequest(BankOperation operation, unsigned bytes, LaneMask lanes, const Lanes<uint32_t> &offsets) {
  BankRequest request{bankCost(operation, bytes, lanes, offsets).degree, bytes, lanes};
  forEachPhase(operation, bytes, lanes, offsets, [&](LaneMask phase) {
    const BankLoads loads = loadsOf(operation, phase, offsets);
    forEachLane(phase, [&](unsigned lane) { request.crowded |= uint32_t(loads[bankOf(offsets[lane])] > 1) << lane; });
  });
  forEachLane(lanes, [&](unsigned lane) { request.offsets[lane] = offsets[lane]; });
  return request;
}

} // namespace tilecheck
