#include "severity.h"

namespace tilecheck::analysis {
namespace {

using enum Standing;

/// So many launches or kinds of data must show a fault whose addresses were made up, for it to count as having no cure;
/// and so many if the search was given up.
constexpr size_t kLeastSightings = 3, kLeastSightingsWhenSpent = 10;

/// A launch that the kernel was plainly not written for is no evidence against it.
bool isFair(const TrialRecord &record, const TrialFault &fault, const TrialLog &log) {
  const bool isMadeUp = record.trial.launch.isBlockMadeUp || record.trial.launch.isUnsure ||
                        (fault.addressTaint() & record.trial.madeUp()) != 0;
  if ((fault.taint() & kLoaded) != 0 && isOrdinary(record.settings.pattern)) return false;
  return isStray(fault) || std::ranges::none_of(record.outcome.faults, [&](const TrialFault &other) {
           if (isSameFault(other, fault) || record.isCertain(other)) return false;
           if (isStray(other)) return isMadeUp || shareAnOp(other, fault);
           const bool writersCollide = isRace(other) && other.access.op == other.other.op;
           return other.root == fault.root && fault.access.op != fault.other.op &&
                  ((isMadeUp && writersCollide) || collidesByData(other, log));
         });
}

bool hasEnoughEvidence(const TrialFault &fault, const TrialRecord &witness, const TrialLog &log,
                       const CureSearch &cures) {
  size_t sightings = 0, fairSightings = 0;
  for (const TrialRecord &record : log.records()) {
    const auto same =
        std::ranges::find_if(record.outcome.faults, [&](const TrialFault &one) { return isSameFault(one, fault); });
    sightings += same != record.outcome.faults.end() ? 1 : 0;
    fairSightings += same != record.outcome.faults.end() && isFair(record, *same, log) ? 1 : 0;
  }
  const TrialLaunch &launch = witness.trial.launch;
  // Conditions that were too hard to meet may be what rules this launch out; but no launch excuses a plain race.
  if (launch.isUnsure && !isRace(fault)) return false;
  // Sizes that belong together, such as a width and its logarithm, may be what sends the threads of a store apart.
  if (isRace(fault) && fault.access.op == fault.other.op &&
      ((launch.isUnsure ? fault.taint() : fault.addressTaint()) & witness.trial.madeUp() & kArgument) != 0)
    return false;
  // Other blocks are tried late.
  if (launch.isBlockMadeUp && cures.isSpent() && !isRace(fault) && !fault.isInevitable) return false;
  // A tile may be filled by exactly one block, of all that there are.
  if (launch.isBlockMadeUp && fault.is(rules::UninitializedRead) && !fault.isInevitable) return false;
  const bool isPlain = (isRace(fault) || fault.isInevitable) && (fault.addressTaint() & witness.trial.madeUp()) == 0 &&
                       !launch.isBlockMadeUp;
  return fairSightings != 0 && (isPlain || sightings >= (cures.isSpent() ? kLeastSightingsWhenSpent : kLeastSightings));
}

/// Whether the cure sets only values that a caller of the host code is free to choose.
bool changesOnlyInputs(const TrialLaunch &failing, const TrialLaunch &cured, const LaunchVariants &variants) {
  symbolic::Evaluator before(failing.values);
  return std::ranges::all_of(cured.values, [&](const auto &entry) {
    return entry.second == before(entry.first) || variants.isFree(entry.first);
  });
}

Standing standingOfCured(const TrialFault &fault, const TrialRecord &witness, const TrialRecord &cure,
                         const LaunchVariants &variants) {
  const TrialLaunch &failing = witness.trial.launch, &cured = cure.trial.launch;
  if (fault.growsWithBlock && (fault.addressTaint() & kArgument) == 0) return Warning;
  if (failing.values == cured.values)
    return isOrdinary(witness.settings.pattern) && !fault.is(rules::OutOfTile) ? Warning : Condition;
  // Whoever passes the block or the bytes themselves knows that they matter.
  const auto bitsOf = [](const TrialArgument &argument) { return argument.bits; };
  const bool onlyShapeDiffers = std::ranges::equal(failing.arguments, cured.arguments, {}, bitsOf, bitsOf);
  const bool isDataOdd = (fault.taint() & kLoaded) != 0 && !isOrdinary(witness.settings.pattern);
  return witness.trial.isVisible && !failing.isUnsure && !onlyShapeDiffers && !isDataOdd &&
                 changesOnlyInputs(failing, cured, variants)
             ? Warning
             : Condition;
}

} // namespace

bool collidesByData(const TrialFault &race, const TrialLog &log) {
  if (!isRace(race)) return false;
  const bool bothIndexed = (race.access.address & race.other.address & kLoaded) != 0;
  if (bothIndexed && race.isDoubleWrite) return true;
  if (bothIndexed) return log.runner.placeOf(race.access.op).line == log.runner.placeOf(race.other.op).line;
  return race.access.op == race.other.op && (race.taint() & kLoaded) != 0 && !race.isBetweenTrips;
}

Judgement judge(const TrialFault &fault, const TrialRecord &witness, const TrialLog &log, CureSearch &cures) {
  if (fault.finding.severity == Severity::Note) return {Error};
  if (witness.isCertain(fault)) return {witness.trial.launch.isUnsure && !isRace(fault) ? Warning : Error};
  const DataPattern pattern = witness.settings.pattern;
  if (collidesByData(fault, log)) {
    const bool isScatter = fault.isDoubleWrite && (fault.addressTaint() & kLoaded) != 0;
    return {isOrdinary(pattern) && !isScatter ? Warning : Condition};
  }
  // An index that comes from memory is the caller's to keep in range, unless its own type lets it out.
  const bool failsForAnyIndex = fault.is(rules::UninitializedRead) && fault.isInevitable;
  if (!isRace(fault) && !failsForAnyIndex && (fault.addressTaint() & kLoaded) != 0)
    return {pattern == DataPattern::Bytes && fault.is(rules::OutOfTile) ? Warning : Condition};
  if (fault.is(rules::UninitializedRead) && (fault.taint() & kLoaded) != 0 && !failsForAnyIndex) return {Condition};

  if (const TrialRecord *cure = cures.findCure(fault, witness))
    return {standingOfCured(fault, witness, *cure, cures.variants), cure};
  if (hasEnoughEvidence(fault, witness, log, cures)) return {Error};
  const bool isShownFairly = isOrdinary(pattern) && (witness.trial.isVisible || isFair(witness, fault, log));
  return {isShownFairly ? Warning : Condition};
}

} // namespace tilecheck::analysis
