#include "steered_screen.h"

#include "granules.h"
#include "places.h"

#include <algorithm>

namespace tilecheck::check {
namespace {

using exec::AccessKind, exec::RepeatPlan, exec::WarpAccess;

// A claim is a thread and the kinds of its accesses.
constexpr uint16_t kThreadBits = 0xfff, kSeveral = kThreadBits;
constexpr uint16_t kRead = 1 << 12, kUpdated = 1 << 13, kWritten = kRead | kUpdated, kKindBits = kWritten;
/// No fixed store is sure to have come first.
constexpr uint16_t kBlank = 1 << 15;

/// Copying so many claims takes about as long as checking one request.
constexpr size_t kClaimsPerAccess = 512, kFreeClaims = 1 << 16;
constexpr size_t kMaxKeptClaims = 2 << 20, kMaxSteeredAccesses = 1 << 14;

uint16_t bitsOf(AccessKind kind) {
  if (kind == AccessKind::Write) return kWritten;
  return kind == AccessKind::Atomic ? kUpdated : kRead;
}

/// False if two threads may now have raced.
bool addTo(uint16_t &claim, uint16_t thread, uint16_t kind) {
  if ((claim & kKindBits) != 0 && (claim & kThreadBits) != thread) thread = kSeveral;
  claim = (claim & ~kThreadBits) | kind | thread;
  return thread != kSeveral || (claim & kKindBits) != kWritten;
}

template <class Test> bool hasSteeredOp(const exec::Kernel &kernel, Test test) {
  return std::ranges::any_of(kernel.accessSites.begin() + 1, kernel.accessSites.end(), [&](uint32_t op) {
    return kernel.info[op].repeat.isSteered && test(kernel.ops[op], kernel.info[op].repeat);
  });
}

} // namespace

bool SteeredScreen::start() {
  written.assign(fixed.granules, 0);
  return enter(0);
}

bool SteeredScreen::endEpoch() { return epoch + 1 < fixed.epochs.size() && enter(epoch + 1); }

bool SteeredScreen::enter(size_t next) {
  epoch = next;
  hasClaims = false;
  return std::ranges::all_of(fixed.epochs[epoch].needs, [&](uint32_t granule) { return written[granule] != 0; });
}

/// Deals with the lanes whose granules are their own or nobody's, and returns the others. A Word holds a lane's claims.
template <class Word> LaneMask SteeredScreen::claimUsual(const WarpAccess &access) {
  constexpr auto kEach = Word(0x0001'0001'0001'0001);
  const Word wanted = kEach * (bitsOf(access.kind) | access.warp->thread(0)), anyKind = kEach * kKindBits;
  Lanes<uint32_t> granules;
  for (unsigned lane = 0, shift = fixed.shift; lane < kWarpSize; ++lane) granules[lane] = access.offsets[lane] >> shift;
  LaneMask left = 0;
  exec::visitLanes(access.lanes, [&, table = claims.data()](unsigned lane) {
    const Word own = wanted + kEach * lane;
    Word held;
    std::memcpy(&held, table + granules[lane], sizeof held);
    if (held == (own | anyKind)) return;
    if (held != 0 && (held | anyKind) != (own | anyKind)) [[unlikely]] {
      left |= 1U << lane;
      return;
    }
    held |= own;
    std::memcpy(table + granules[lane], &held, sizeof held);
  });
  return left;
}

bool SteeredScreen::claim(const WarpAccess &access) {
  if (!std::exchange(hasClaims, true)) {
    if (fixed.epochs[epoch].claims == nullptr) return false;
    claims = *fixed.epochs[epoch].claims;
  }
  const uint32_t granules = access.bytes >> fixed.shift;
  const LaneMask left = granules == 1   ? claimUsual<uint16_t>(access)
                        : granules == 2 ? claimUsual<uint32_t>(access)
                        : granules == 4 ? claimUsual<uint64_t>(access)
                                        : access.lanes;
  if (left == 0) return true;
  bool isClean = true;
  forEachGranule(access, left, fixed.shift, [&](unsigned lane, uint32_t granule) {
    if ((claims[granule] & kBlank) != 0) {
      written[granule] |= uint8_t(access.kind == AccessKind::Write);
      isClean &= written[granule] != 0;
      claims[granule] &= ~kBlank;
    }
    isClean &= addTo(claims[granule], access.warp->thread(lane), bitsOf(access.kind));
  });
  return isClean;
}

bool SteeredSurvey::isNeeded(const exec::Kernel &kernel) {
  // Generic addresses that data steers are mostly global.
  return hasSteeredOp(kernel, [](const exec::Op &op, const RepeatPlan &) { return op.space == ptx::Space::Shared; });
}

SteeredSurvey::SteeredSurvey(const exec::Cluster &cluster)
    : fixed{.shift = unsigned(std::countr_zero(cluster.kernel.narrowestAccess)),
            .granules = cluster.sharedStride() / cluster.kernel.narrowestAccess},
      isOpenEnded(hasSteeredOp(cluster.kernel,
                               [](const exec::Op &op, const RepeatPlan &plan) {
                                 return op.space != ptx::Space::Shared || plan.isInFork ||
                                        plan.guard == RepeatPlan::Guard::Read;
                               })),
      isGivenUp(cluster.allBlocks().size() > 1 || cluster.allWarps().size() * kWarpSize >= kSeveral),
      written(fixed.granules),
      claims(fixed.granules, kBlank) {}

void SteeredSurvey::access(const WarpAccess &access, bool isSteered) {
  isGivenUp |= access.timing != exec::Timing::Immediate || access.issuer;
  if (isGivenUp || access.lanes == 0) return;
  ++accessCount;
  kinds.insert(access.kind);
  if (!isSteered) return addFixed(access);
  if (steeredWarps.empty()) epoch.first = epoch.end = access.lowest;
  steeredWarps.insert(access.warp->index);
  // These only tell whether the screen is worth a try.
  if (steered.size() < kMaxSteeredAccesses) steered.emplace_back(fixed.epochs.size(), access);
}

void SteeredSurvey::addFixed(const WarpAccess &access) {
  const bool comesFirst = !isOpenEnded && !steeredWarps.contains(access.warp->index);
  forEachGranule(access, access.lanes, fixed.shift, [&](unsigned lane, uint32_t granule) {
    addTo(claims[granule], access.isCollective ? kSeveral : access.warp->thread(lane), bitsOf(access.kind));
    if (written[granule]) return;
    written[granule] = true;
    if (access.kind != AccessKind::Write) epoch.needs.push_back(granule);
    if (access.kind != AccessKind::Write || comesFirst) claims[granule] &= ~kBlank;
  });
}

void SteeredSurvey::findWrittenRun() {
  const auto isWritten = [&](uint32_t byte) { return (claims[byte >> fixed.shift] & kBlank) == 0; };
  while (epoch.first != 0 && isWritten(epoch.first - 1)) --epoch.first;
  while (epoch.end < fixed.granules << fixed.shift && isWritten(epoch.end)) ++epoch.end;
}

void SteeredSurvey::endEpoch() {
  isGivenUp |= fixed.epochs.size() * fixed.granules > accessCount * kClaimsPerAccess + kFreeClaims ||
               fixed.tables.size() * fixed.granules > kMaxKeptClaims;
  if (isGivenUp) return;
  if (isOpenEnded || !steeredWarps.empty()) epoch.claims = &*fixed.tables.insert(claims).first;
  if (!isOpenEnded && !steeredWarps.empty() && kinds.size() == 1 && !kinds.contains(AccessKind::Write)) {
    epoch.onlyKind = *kinds.begin();
    findWrittenRun();
  }
  fixed.epochs.push_back(std::exchange(epoch, {}));
  for (size_t granule = 0; granule < fixed.granules; ++granule) claims[granule] = written[granule] ? 0 : kBlank;
  kinds.clear();
  steeredWarps.clear();
}

std::optional<SteeredScreen> SteeredSurvey::finish() {
  endEpoch();
  if (isGivenUp) return {};
  const size_t epochs = fixed.epochs.size();
  SteeredScreen screen(std::move(fixed));
  auto next = steered.begin();
  for (size_t at = 0; at < epochs; ++at) {
    if (!(at == 0 ? screen.start() : screen.endEpoch())) return {};
    for (; next != steered.end() && next->first == at; ++next)
      if (!screen.passes(next->second)) return {};
  }
  return screen;
}

} // namespace tilecheck::check
