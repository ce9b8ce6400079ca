#include "word_banks.h"

#include "vector/targets.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "word_banks.cpp"
#include <hwy/foreach_target.h>

#include "vector/dispatch.h"
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::check::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr uint32_t kRowBytes = kBankCount * kBankBytes, kFewRows = 8;

/// For up to eight rows, the banks have a byte each, with a bit for each row in which a lane names them. Those bytes
/// stay in the processor's registers.
HWY_INLINE uint32_t mostOfFewRows(const Lanes<uint32_t> &offsets) {
  constexpr uint32_t kBanksInWord = sizeof(uint32_t), kWords = kBankCount / kBanksInWord;
  // Two lanes go at once, side by side.
  const hn::CappedTag<uint32_t, 2 * kWords> tag;
  const hn::Repartition<uint8_t, decltype(tag)> bytes;
  const auto pairAt = [&](const uint32_t *values) HWY_ATTR {
    uint64_t pair = 0;
    std::memcpy(&pair, values, sizeof pair);
    return hn::BitCast(tag, hn::Set(hn::Repartition<uint64_t, decltype(tag)>(), pair));
  };
  alignas(64) Lanes<uint32_t> words, bits;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t bank = offsets[lane] / kBankBytes % kBankCount;
    words[lane] = bank / kBanksInWord;
    bits[lane] = 1U << (bank % kBanksInWord * kFewRows + offsets[lane] / kRowBytes % kFewRows);
  }
  asm volatile("" : : "r"(words.data()), "r"(bits.data()) : "memory");
  auto most = hn::Zero(bytes);
  for (uint32_t first = 0; first < 2 * kWords; first += hn::Lanes(tag)) {
    const auto own = hn::ShiftRight<1>(hn::Iota(tag, first));
    auto used = hn::Zero(tag);
    HWY_UNROLL(16)
    for (unsigned lane = 0; lane < kWarpSize; lane += 2)
      used = hn::Or(used, hn::IfThenElseZero(hn::Eq(own, pairAt(&words[lane])), pairAt(&bits[lane])));
    most = hn::Max(most, hn::PopulationCount(hn::BitCast(bytes, hn::Or(used, hn::Reverse2(tag, used)))));
  }
  return hn::ReduceMax(bytes, most);
}

/// Each bank gets a bit for each row in which a lane names it.
template <class Rows> HWY_INLINE uint32_t mostRowsOfBank(const Lanes<uint32_t> &offsets, const Lanes<uint32_t> &banks) {
  Lanes<Rows> rows;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    rows[lane] = Rows{1} << offsets[lane] / kRowBytes % (8 * sizeof(Rows));
  std::array<Rows, kBankCount> used{};
  // Left to itself, the compiler picks each lane out of a vector register, which takes longer than a load.
  asm volatile("" : : "r"(rows.data()), "r"(banks.data()) : "memory");
  HWY_UNROLL(32)
  for (unsigned lane = 0; lane < kWarpSize; ++lane) used[banks[lane]] |= rows[lane];
  uint32_t most = 0;
  for (const Rows ofBank : used) most = std::max<uint32_t>(most, std::popcount(ofBank));
  return most;
}

/// 0 if the lanes lie too far apart to tell. Idle lanes have the offsets of active ones, which adds no turn.
HWY_FLATTEN uint32_t turnsOf(const exec::WarpAccess &access) {
  const uint32_t span = access.highest / kRowBytes - access.lowest / kRowBytes;
  if (span < kFewRows) return mostOfFewRows(access.offsets);
  Lanes<uint32_t> banks;
  uint32_t named = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    banks[lane] = access.offsets[lane] / kBankBytes % kBankCount;
    named |= 1U << banks[lane];
  }
  if (std::popcount(named) == std::popcount(access.lanes)) return 1;
  if (span < 32) return mostRowsOfBank<uint32_t>(access.offsets, banks);
  return span < 64 ? mostRowsOfBank<uint64_t>(access.offsets, banks) : 0;
}

} // namespace tilecheck::check::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecheck::check {

BankCost quickBankCost(const exec::WarpAccess &access, uint32_t bytes) {
  using exec::bestVectorTarget;
  static const auto kTurnsOf = TILECHECK_BEST_TARGET(turnsOf);
  if (bytes <= kBankBytes && *access.banks != BankOperation::Atomic && access.strayLanes == 0)
    if (const uint32_t turns = kTurnsOf(access)) return {.wavefronts = turns, .ideal = 1, .degree = turns};
  return bankCost(*access.banks, bytes, access.lanes, access.offsets);
}

} // namespace tilecheck::check
#endif
