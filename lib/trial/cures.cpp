#include "cures.h"

namespace tilecheck::analysis {
namespace {

constexpr size_t kMaxSingleSizes = 10, kMaxTileLengths = 4;

/// Whether the op still runs, still reaches several elements and what was written, and still comes round again in each
/// loop. A loop whose trips are shared out among the threads does its work with one trip in each, except where the
/// trips race.
bool stillWorks(uint32_t op, const TrialFault &fault, const Coverage &before, const Coverage &after) {
  if (!before.ops.contains(op) || !after.ops.contains(op)) return !before.ops.contains(op);
  const Coverage::Work &old = before.ops.at(op), &now = after.ops.at(op);
  const bool needsEveryTrip = isRace(fault) && fault.access.view == fault.other.view && !fault.isDoubleWrite;
  const uint32_t needed = old.repeated & ~(needsEveryTrip ? 0 : old.spread | now.spread);
  // A tile may have room for one element only.
  const bool keepsElements = isStray(fault) || now.hasSeveralAddresses || !old.hasSeveralAddresses;
  // A loop that was cut never had its last trip, which may be the one that races.
  const bool couldRace = now.isFed && (old.isCut || !now.isCut);
  return (needed & ~now.repeated) == 0 && keepsElements && (couldRace || !isRace(fault));
}

/// Whether the accesses still happen, in as many threads and blocks, and race or stray no more.
bool curesGlobal(const TrialRecord &other, const TrialFault &fault, const TrialRecord &witness) {
  // In a smaller block, only one thread may be the first of its warp.
  const TrialLaunch &failing = witness.trial.launch, &launch = other.trial.launch;
  const bool isOtherBlock =
      launch.shape.block != failing.shape.block && launch.shape.block.volume() > 1 &&
      std::ranges::equal(launch.arguments, failing.arguments, {}, &TrialArgument::bits, &TrialArgument::bits);
  const auto stillWorks = [&](uint32_t op) {
    const auto before = witness.outcome.globalWork.find(op), after = other.outcome.globalWork.find(op);
    if (before == witness.outcome.globalWork.end()) return true;
    if (after == other.outcome.globalWork.end()) return false;
    const GlobalWork &old = before->second, &now = after->second;
    const bool needsTrips = !fault.mayBeBetweenBlocks && (fault.addressTaint() & (kArgument | kLoaded)) == 0;
    return !fault.is(rules::GlobalRace) ||
           ((isOtherBlock || now.hasSeveralThreads >= old.hasSeveralThreads) &&
            (!needsTrips || now.isRepeated >= old.isRepeated) &&
            (!fault.mayBeBetweenBlocks || now.hasSeveralBlocks >= old.hasSeveralBlocks));
  };
  const auto isSame = [&](const TrialFault &left) { return isSameFault(left, fault); };
  return other.arrived() && stillWorks(fault.access.op) && stillWorks(fault.other.op) &&
         std::ranges::none_of(other.outcome.faults, isSame) &&
         std::ranges::none_of(other.outcome.doubtfulFaults, isSame);
}

bool cures(const TrialRecord &other, const TrialFault &fault, const TrialRecord &witness) {
  if (isGlobal(fault)) return curesGlobal(other, fault, witness);
  const uint64_t threads = other.trial.launch.shape.block.volume();
  // A misaligned access ends the trial, and is another matter than one out of range.
  const auto isOtherMatter = [&](const TrialFault &left) {
    return fault.is(rules::OutOfTile) && left.is(rules::MisalignedAccess);
  };
  // More bytes are all that such a fault asks for, whatever else stops the kernel.
  const bool getsMoreBytes =
      fault.exceedsLaunch && witness.trial.launch.areDynamicBytesMadeUp &&
      other.trial.launch.shape.dynamicSharedBytes > witness.trial.launch.shape.dynamicSharedBytes;
  if ((!other.arrived() && !getsMoreBytes && std::ranges::none_of(other.outcome.faults, isOtherMatter)) ||
      threads < std::min<uint64_t>(2, witness.trial.launch.shape.block.volume()))
    return false;
  if (std::ranges::any_of(other.outcome.doubtfulFaults,
                          [&](const TrialFault &left) { return isSameFault(left, fault); }))
    return false;
  for (const uint32_t op : {fault.access.op, fault.other.op})
    if (!stillWorks(op, fault, witness.outcome.coverage, other.outcome.coverage)) return false;
  return std::ranges::none_of(other.outcome.faults, [&](const TrialFault &left) {
    if (left.finding.severity == Severity::Note || isOtherMatter(left)) return false;
    if (isSameFault(left, fault)) return true;
    // A read that races no more, as it now misses the tile or what was written of it, is no better off.
    const bool misses = isStray(left) || (isRace(fault) && left.is(rules::UninitializedRead));
    return misses && shareAnOp(left, fault) && (left.addressTaint() & kLoaded) <= (fault.addressTaint() & kLoaded);
  });
}

} // namespace

std::vector<CureSearch::Candidate> CureSearch::candidatesFor(const TrialRecord &witness, Taint taint,
                                                             bool isBroad) const {
  const TrialLaunch &model = witness.trial.launch;
  std::vector<Candidate> candidates;
  const auto add = [&](std::optional<TrialLaunch> launch) {
    if (launch) candidates.push_back({std::move(*launch), witness.settings.pattern});
  };
  using enum DataPattern;
  if ((taint & kLoaded) != 0)
    for (const DataPattern pattern : {Small, Ones, Distinct, Sorted, Zeros, Lengths, Offsets})
      if (pattern != witness.settings.pattern) candidates.push_back({model, pattern});
  if (model.areDynamicBytesMadeUp && isBroad) add(variants.withMostBytes(model));
  if (const Dim3 grid = model.shape.grid; (taint & kGrid) != 0 && isBroad)
    for (const Dim3 smaller :
         {Dim3{}, Dim3{grid.x, 1, 1}, Dim3{1, grid.y, 1}, Dim3{1, 1, grid.z}, Dim3{grid.x, grid.y, 1}})
      if (smaller == Dim3{} || (smaller != grid && log.checksGlobalMemory)) add(variants.withGrid(model, smaller));
  const std::vector<Dim3> blocks = model.isBlockMadeUp ? variants.likelyBlocks() : std::vector<Dim3>();
  const auto addBlocks = [&] {
    for (const Dim3 block : blocks) add(variants.withBlock(model, block));
  };
  const bool sizesMatter = (taint & (kArgument | kGrid)) != 0;
  if (!sizesMatter) addBlocks();
  if (!sizesMatter && !model.isBlockMadeUp && !model.areDynamicBytesMadeUp) return candidates;

  const Dim3 block = model.shape.block;
  std::vector<uint64_t> forAll{block.volume(), 32, 4, 1024}, forOne{2, 1024};
  if (isBroad) {
    forAll = variants.tileLengths();
    forAll.resize(std::min(forAll.size(), kMaxTileLengths));
    forAll.insert(forAll.end(), {block.volume(), block.x, 32, 16, 8, 4, 2, 1, 128, 256, 1024});
    forOne = {block.volume(), 32, 8, 2, 1, 1024, 16384, 0};
  }
  for (const uint64_t value : forAll) add(variants.with(model, variants.sizes, value));
  if (sizesMatter) addBlocks();
  for (const symbolic::Term &flag : variants.flags)
    add(variants.with(model, {&flag, 1}, symbolic::Evaluator(model.values)(flag) == 0 ? 1 : 0));
  const auto singles = std::span(variants.sizes).first(std::min(variants.sizes.size(), kMaxSingleSizes));
  for (const uint64_t value : forOne)
    for (const symbolic::Term &size : singles) add(variants.with(model, {&size, 1}, value));
  if (!isBroad) return candidates;
  // The size of the problem stays, and those of the tiles shrink.
  for (const uint64_t value : {16, 2})
    for (const symbolic::Term &kept : singles.size() > 2 ? singles : singles.first(0)) {
      std::vector<symbolic::Term> others = variants.sizes;
      std::erase(others, kept);
      add(variants.with(model, others, value));
    }
  for (const Dim3 other : blocks)
    if (const std::optional<TrialLaunch> moved = variants.withBlock(model, other))
      add(variants.with(*moved, variants.sizes, other.x));
  return candidates;
}

const TrialRecord *CureSearch::search(std::span<const Candidate> candidates, bool runsOneBlock,
                                      const std::function<bool(const TrialRecord &)> &isGood) {
  for (const Candidate &candidate : candidates) {
    if (budget == 0) break;
    const uint64_t before = log.runner.spent();
    const TrialRecord &record =
        log.run(candidate.launch, {.pattern = candidate.pattern, .runsOneBlock = runsOneBlock, .isTentative = true});
    budget -= std::min(budget, log.runner.spent() - before);
    if (isGood(record)) return &record;
  }
  return nullptr;
}

const TrialRecord *CureSearch::findCure(const TrialFault &fault, const TrialRecord &witness) {
  const bool isInFirstBlock = fault.finding.witness->blockIndex == Dim3{0, 0, 0};
  const auto isCure = [&](const TrialRecord &other) {
    const TrialLaunch &launch = other.trial.launch;
    if (launch.values == witness.trial.launch.values && other.settings.pattern == witness.settings.pattern)
      return false;
    // A fault is not cured by looking away from its block.
    const bool runsLaterBlocks =
        launch.shape.grid.volume() == 1 || (!other.settings.runsOneBlock && launch.blocks.size() > 1);
    return launch.blocks.front() == 0 && (isInFirstBlock || runsLaterBlocks) && cures(other, fault, witness);
  };
  for (const TrialRecord &known : log.records())
    if (isCure(known)) return &known;
  const Taint madeUp = witness.trial.madeUp();
  const bool isBroad = !isRace(fault) || (fault.addressTaint() & madeUp) != 0 || witness.trial.launch.isBlockMadeUp;
  std::vector<Candidate> candidates = candidatesFor(witness, fault.taint() & madeUp, isBroad);
  if (const TrialLaunch &model = witness.trial.launch; model.isBlockMadeUp && fault.is(rules::UninitializedRead)) {
    // More warps may write what is missing.
    const Dim3 block = model.shape.block;
    for (uint32_t threads = kWarpSize; threads <= kMaxBlockThreads; threads += kWarpSize)
      if (std::optional<TrialLaunch> launch =
              variants.withBlock(model, block.y > 1 ? Dim3{block.x, threads / block.x, 1} : Dim3{threads, 1, 1}))
        candidates.push_back({std::move(*launch), witness.settings.pattern});
  }
  return search(candidates, isInFirstBlock, isCure);
}

bool CureSearch::isCuredBySorting(const TrialFault &fault, const TrialRecord &witness) {
  const Candidate sorted{witness.trial.launch, DataPattern::Sorted};
  return search({&sorted, 1}, false, [&](const TrialRecord &other) { return cures(other, fault, witness); }) != nullptr;
}

const TrialRecord *CureSearch::findBlock(const TrialRecord &model,
                                         const std::function<bool(const TrialRecord &)> &isGood) {
  std::vector<Candidate> candidates;
  for (const Dim3 block : variants.likelyBlocks())
    if (std::optional<TrialLaunch> launch = variants.withBlock(model.trial.launch, block);
        launch && block.volume() >= kWarpSize)
      candidates.push_back({std::move(*launch), model.settings.pattern});
  return search(candidates, true, isGood);
}

const TrialRecord *CureSearch::findFit(const TrialRecord &witness) {
  const auto arrives = [](const TrialRecord &other) { return other.arrived() && !other.outcome.coverage.ops.empty(); };
  return search(candidatesFor(witness, witness.outcome.branches & witness.trial.madeUp(), true), true, arrives);
}

} // namespace tilecheck::analysis
