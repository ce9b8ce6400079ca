#include "global_search.h"

#include <numeric>

namespace tilecheck::analysis {
namespace {

using enum Standing;

/// A grid up to this size is run whole where its blocks signal to one another.
constexpr uint64_t kLargestWholeGrid = 64;
/// So many launches must show a fault under made-up sizes, for it to count as having no cure.
constexpr size_t kLeastSightings = 4;

bool readsSignals(const exec::Kernel &kernel) {
  return std::ranges::any_of(kernel.ops, [&](const exec::Op &op) {
    return (op.isVolatile || op.scope != exec::Scope::None) && op.space != ptx::Space::Shared &&
           kernel.info[kernel.indexOf(op)].isResultRead;
  });
}

bool spansUnreadAxis(Dim3 extent, const std::array<bool, 3> &isRead) {
  return (extent.x > 1 && !isRead[0]) || (extent.y > 1 && !isRead[1]) || (extent.z > 1 && !isRead[2]);
}

/// A store that sends several threads to one element shows sizes that do not belong together.
bool storesCollide(const TrialRecord &record) {
  return std::ranges::any_of(record.outcome.faults,
                             [](const TrialFault &one) { return one.isDoubleWrite && one.access.op == one.other.op; });
}

} // namespace

GlobalSearch::GlobalSearch(TrialRunner &runner, const LaunchVariants &variants, const KernelTraits &kernel,
                           bool isVisible, uint64_t budget)
    : log(runner, isVisible, true),
      cures(log, variants, budget),
      kernel(kernel),
      limit(runner.spent() + budget),
      hasSignals(readsSignals(runner.decoded())) {}

std::vector<JudgedFault> GlobalSearch::run(std::span<const TrialLaunch> launches) {
  for (const TrialLaunch &launch : launches)
    if (log.runner.spent() < limit && !launch.isUnsure) tryLaunch(launch);
  return std::move(found);
}

void GlobalSearch::tryLaunch(TrialLaunch launch) {
  // Neighbours race most.
  const Dim3 grid = launch.shape.grid;
  std::set<uint64_t> ranks(launch.blocks.begin(), launch.blocks.end());
  for (const uint64_t rank : {uint64_t{1}, uint64_t{grid.x}, uint64_t{grid.x} * grid.y})
    if (rank < grid.volume()) ranks.insert(rank);
  launch.blocks.assign(ranks.begin(), ranks.end());
  const TrialRecord &first = log.run(launch, {});
  judgeFaultsOf(first);
  // Small numbers let few threads past a test of an index against loaded data, and give loops over rows few trips.
  if ((first.outcome.branches & kLoaded) != 0 && log.runner.spent() < limit)
    judgeFaultsOf(log.run(launch, {DataPattern::Indices}));
  if (!hasSignals || grid.volume() > kLargestWholeGrid || log.runner.spent() >= limit) return;
  // Counters and flags start at zero, and count every block.
  launch.blocks.resize(grid.volume());
  std::iota(launch.blocks.begin(), launch.blocks.end(), 0);
  judgeFaultsOf(log.run(launch, {DataPattern::Zeros}));
}

void GlobalSearch::judgeFaultsOf(const TrialRecord &record) {
  for (const TrialFault &fault : record.outcome.faults) {
    const auto known =
        std::ranges::find_if(found, [&](const JudgedFault &one) { return isSameFault(one.fault, fault); });
    if (known != found.end() && (known->judgement->standing == Error || !record.isCertain(fault))) continue;
    const std::optional<Standing> standing = judge(fault, record);
    if (!standing) continue;
    JudgedFault judged{fault, &record, Judgement{*standing}};
    if (*standing == Warning) judged.fault.finding.severity = Severity::Warning;
    (known != found.end() ? *known : found.emplace_back()) = std::move(judged);
  }
}

size_t GlobalSearch::sightingsOf(const TrialFault &fault) const {
  return std::ranges::count_if(log.records(), [&](const TrialRecord &record) {
    return std::ranges::any_of(record.outcome.faults, [&](const TrialFault &one) { return isSameFault(one, fault); });
  });
}

std::optional<Standing> GlobalSearch::judge(const TrialFault &fault, const TrialRecord &witness) {
  if (fault.is(rules::GlobalRace)) return judgeRace(fault, witness);
  if (witness.isCertain(fault)) return Error;
  const auto isFree = [&](const auto &entry) {
    return entry.first.info().typical || cures.variants.isFree(entry.first);
  };
  if (fault.is(rules::IndexOverflow) || (fault.taint() & kLoaded) != 0 || witness.trial.launch.isBlockMadeUp ||
      !std::ranges::all_of(witness.trial.launch.values, isFree))
    return std::nullopt;
  // The cure may be a divisor that no search would think of. Only a grid that follows the sizes invites every size.
  return witness.trial.launch.isGridMadeUp ? std::optional(Warning) : std::nullopt;
}

std::optional<Standing> GlobalSearch::judgeRace(const TrialFault &fault, const TrialRecord &witness) {
  const TrialLaunch &launch = witness.trial.launch;
  // A kernel that never asks where it is along an axis was meant for one place there.
  if ((launch.isBlockMadeUp && spansUnreadAxis(launch.shape.block, kernel.readsThreadIndex)) ||
      (fault.mayBeBetweenBlocks && launch.isGridMadeUp && spansUnreadAxis(launch.shape.grid, kernel.readsBlockIndex)))
    return std::nullopt;
  const Taint address = fault.addressTaint() & (kLoaded | kArgument);
  // A made-up flag may say that another block is done, which has not run yet.
  if (hasSignals && fault.mayBeBetweenBlocks) {
    const bool isWhole =
        witness.settings.pattern == DataPattern::Zeros && witness.arrived() && !witness.outcome.wasSteered;
    if (!isWhole || (address & kLoaded) != 0 || storesCollide(witness)) return std::nullopt;
    return address == 0 && !launch.isBlockMadeUp && !launch.isGridMadeUp ? Error : Warning;
  }
  if (witness.isCertain(fault)) return Error;
  if (!isOrdinary(witness.settings.pattern)) return std::nullopt;

  const bool isOneLine = log.runner.placeOf(fault.access.op).line == log.runner.placeOf(fault.other.op).line;
  // Strides that do not suit one another are not the kernel's fault, nor are the indices of a plain scatter.
  if ((address & kLoaded) != 0)
    return fault.isDoubleWrite || cures.isCuredBySorting(fault, witness) ? std::nullopt : std::optional(Warning);
  if (address != 0 && (isOneLine || fault.isDoubleWrite || storesCollide(witness))) return std::nullopt;
  if (const TrialRecord *cure = cures.findCure(fault, witness))
    return cure->trial.launch.values == launch.values && address == 0 ? std::optional(Warning) : std::nullopt;
  const bool isPlain = address == 0 && !launch.isBlockMadeUp && (fault.addressTaint() & witness.trial.madeUp()) == 0;
  if (!isPlain && (cures.isSpent() || sightingsOf(fault) < kLeastSightings)) return std::nullopt;
  // Data may let only one thread through; and between blocks, sizes may be related in a way that was not tried.
  const bool isDoubtful = ((fault.taint() & kLoaded) != 0 && (isOneLine || fault.isDoubleWrite || cures.isSpent())) ||
                          (address != 0 && fault.mayBeBetweenBlocks);
  return isDoubtful || witness.settings.pattern == DataPattern::Indices ? Warning : Error;
}

} // namespace tilecheck::analysis
