#include "trial_search.h"

namespace tilecheck::analysis {
namespace {

using enum DataPattern;

constexpr unsigned kMaxFittingSteps = 4;
constexpr size_t kMaxGrownSizes = 8;

/// An access that made-up values send astray spoils what follows it, apart from races that they have no part in.
bool isSpoilt(const TrialFault &fault, const TrialRecord &record) {
  if (isStray(fault) || fault.finding.severity == Severity::Note) return false;
  return std::ranges::any_of(record.outcome.faults, [&](const TrialFault &stray) {
    return isStray(stray) && !record.isCertain(stray) &&
           (shareAnOp(stray, fault) || !isRace(fault) || (fault.addressTaint() & record.trial.madeUp()) != 0);
  });
}

/// No index or size looks like the larger patterns, so they are there for the races that they lead to.
bool isTelling(const TrialFault &fault, DataPattern pattern) {
  if (pattern <= Ones) return true;
  return isRace(fault) && (pattern != Extreme || (fault.addressTaint() & kLoaded) == 0);
}

/// Of the trials that show a fault, an author would try first the one with small, round sizes.
bool isPlainer(const TrialRecord &one, const TrialRecord &other) {
  const auto oddness = [](const TrialRecord &record) {
    uint64_t odd = 0, total = 0;
    for (const TrialArgument &argument : record.trial.launch.arguments) {
      if (!argument.isMadeUp || argument.kind != frontend::ArgumentField::Kind::Integer || argument.bytes == 1)
        continue;
      odd += std::has_single_bit(argument.bits) && argument.bits >= 16 ? 0 : 1;
      total += std::min<uint64_t>(argument.bits, UINT32_MAX);
    }
    return std::tuple(odd, total);
  };
  return one.settings.pattern == other.settings.pattern &&
         one.trial.launch.shape.block == other.trial.launch.shape.block && oddness(one) < oddness(other);
}

} // namespace

TrialSearch::TrialSearch(TrialRunner &runner, const LaunchVariants &variants, bool isVisible, uint64_t budget)
    : log(runner, isVisible), variants(variants), cures(log, variants, budget) {}

void TrialSearch::note(const TrialFault &fault, const TrialRecord &record) {
  const auto known = std::ranges::find_if(found, [&](const JudgedFault &one) { return isSameFault(one.fault, fault); });
  if (known == found.end()) return found.push_back({fault, &record});
  const auto weight = [](const TrialFault &one, const TrialRecord &witness) {
    return std::tuple(one.finding.severity != Severity::Note, witness.isCertain(one), one.growsWithBlock,
                      one.finding.gravity(), isOrdinary(witness.settings.pattern));
  };
  if (weight(fault, record) > weight(known->fault, *known->witness)) *known = {fault, &record};
}

const TrialRecord &TrialSearch::adopt(const TrialLaunch &launch, const TrialSettings &settings, bool isOdd) {
  const TrialRecord &record = log.run(launch, settings);
  for (const TrialFault &fault : record.outcome.faults)
    if (isOdd ? record.isCertain(fault) : isTelling(fault, settings.pattern) && !isSpoilt(fault, record))
      note(fault, record);
  covered.include(record.outcome.coverage);
  hasArrived |= !record.outcome.finishedBlocks.empty();
  if (!brokenAssertion) brokenAssertion = record.outcome.brokenAssertion;
  return record;
}

const TrialFault *TrialSearch::firstAvoidableFault(const TrialRecord &record) const {
  const TrialFault *first = nullptr;
  for (const TrialFault &fault : record.outcome.faults) {
    if (fault.finding.severity == Severity::Note || record.isCertain(fault) || log.runner.isDeliberate(fault) ||
        (fault.addressTaint() & kLoaded) != 0 || collidesByData(fault, log) || fault.is(rules::OverwrittenTile) ||
        (fault.is(rules::UninitializedRead) && (fault.taint() & kLoaded) != 0))
      continue;
    if (first == nullptr || (isStray(fault) && !isStray(*first))) first = &fault;
  }
  return first;
}

const TrialRecord &TrialSearch::fit(const TrialRecord &start) {
  const TrialRecord *current = &start;
  for (unsigned step = 0; step < kMaxFittingSteps; ++step) {
    const TrialFault *avoidable = firstAvoidableFault(*current);
    const TrialRecord *better = current->outcome.failsAssertion ? cures.findFit(*current)
                                : avoidable != nullptr          ? cures.findCure(*avoidable, *current)
                                                                : nullptr;
    if (better == nullptr) break;
    current = &adopt(better->trial.launch, {better->settings.pattern});
  }
  if (current->outcome.failsAssertion) adopt(current->trial.launch, {.passesEveryAssertion = true});
  return *current;
}

const TrialRecord &TrialSearch::tryLaunch(const TrialLaunch &launch) {
  const TrialRecord &first = adopt(launch, {});
  const TrialRecord &fitting =
      best == nullptr || firstAvoidableFault(*best) != nullptr || !best->arrived() ? fit(first) : first;
  if (best == nullptr || (fitting.arrived() && firstAvoidableFault(fitting) == nullptr &&
                          (firstAvoidableFault(*best) != nullptr || !best->arrived())))
    best = &fitting;
  if ((fitting.outcome.influence & kLoaded) == 0) return first;
  if (fitting.outcome.loadsBytes) adopt(fitting.trial.launch, {Bytes, true});
  if (std::ranges::any_of(fitting.outcome.faults, isStray) || !fitting.arrived())
    for (const DataPattern pattern : {Ones, Zeros}) adopt(fitting.trial.launch, {pattern, true});
  // Under those, an access that the distance of two loaded values guards does not happen at all.
  const auto isUnexplained = [known = dataDependentOps()](const TrialFault &fault) {
    return isStray(fault) && (fault.addressTaint() & kLoaded) != 0 && !known.contains(fault.access.op);
  };
  if (std::ranges::any_of(fitting.outcome.faults, isUnexplained))
    log.run(fitting.trial.launch, {.pattern = Steps, .runsOneBlock = true, .isTentative = true});
  return first;
}

void TrialSearch::deepen(uint64_t budget) {
  const auto canAfford = [&, limit = log.runner.spent() + budget] { return log.runner.spent() < limit; };
  const TrialRecord *deepest = best;
  Coverage fair = best->outcome.coverage;
  const auto tryData = [&](std::initializer_list<DataPattern> patterns) {
    for (const DataPattern pattern : patterns)
      if (canAfford() && ((deepest->outcome.influence & kLoaded) != 0 || !deepest->outcome.isExhaustive))
        adopt(deepest->trial.launch, {pattern, true});
  };
  const auto grow = [&](const TrialLaunch &model, std::span<const symbolic::Term> symbols, uint64_t value) {
    if (!canAfford() || !log.runner.firstUncovered(fair, true)) return;
    const std::optional<TrialLaunch> launch = variants.with(model, symbols, value);
    if (!launch) return;
    const TrialRecord &record = adopt(*launch, {.runsOneBlock = symbols.size() < variants.sizes.size()});
    const bool isSound = record.arrived() && std::ranges::none_of(record.outcome.faults, isStray);
    if (isSound && fair.include(record.outcome.coverage) &&
        record.outcome.coverage.ops.size() >= deepest->outcome.coverage.ops.size())
      deepest = &record;
  };
  grow(best->trial.launch, variants.sizes, 1024);
  tryData({Lengths, Offsets});
  for (const uint64_t value : {4096, 65536, 1 << 20}) grow(best->trial.launch, variants.sizes, value);
  for (const symbolic::Term &flag : variants.flags)
    grow(deepest->trial.launch, {&flag, 1}, symbolic::Evaluator(deepest->trial.launch.values)(flag) == 0 ? 1 : 0);
  for (const uint64_t value : {4096, 1 << 22})
    for (const symbolic::Term &size : std::span(variants.sizes).first(std::min(variants.sizes.size(), kMaxGrownSizes)))
      grow(deepest->trial.launch, {&size, 1}, value);
  deepest = best;
  tryData({Ones, Zeros, Wide, Extreme});
}

bool TrialSearch::tryAnotherBlock() {
  if (best->outcome.isExhaustive || !best->trial.launch.isBlockMadeUp) return false;
  const TrialRecord *other = cures.findBlock(*best, [&](const TrialRecord &record) {
    return record.outcome.isExhaustive && firstAvoidableFault(record) == nullptr &&
           record.outcome.coverage.ops.size() >= best->outcome.coverage.ops.size();
  });
  if (other != nullptr) best = &adopt(other->trial.launch, {other->settings.pattern});
  return other != nullptr;
}

void TrialSearch::replay(const TrialLaunch &launch, bool isOdd) { adopt(launch, {}, isOdd); }

bool TrialSearch::tryCase(const TrialLaunch &launch, bool isOdd, bool mustEndAtRest) {
  const TrialOutcome &outcome = adopt(launch, {.isCase = true}, isOdd).outcome;
  const auto isHarmless = [&](const TrialFault &fault) {
    return (fault.finding.severity == Severity::Note && !fault.is(rules::MissingFence)) ||
           log.runner.isDeliberate(fault) || fault.is(rules::UninitializedRead) || fault.is(rules::OverwrittenTile) ||
           fault.is(rules::WarpMask);
  };
  return outcome.isExhaustive && (outcome.endsAtRest || !mustEndAtRest) && outcome.doubtfulFaults.empty() &&
         std::ranges::all_of(outcome.faults, isHarmless);
}

std::vector<JudgedFault> TrialSearch::faults() {
  std::vector<JudgedFault> judged;
  for (JudgedFault &known : found) {
    if (log.runner.isDeliberate(known.fault)) continue;
    if (!known.judgement) known.judgement = judge(known.fault, *known.witness, log, cures);
    JudgedFault &shown = judged.emplace_back(known);
    if (known.judgement->standing != Standing::Error || known.witness->isCertain(known.fault)) continue;
    for (const TrialRecord &record : log.records())
      for (const TrialFault &same : record.outcome.faults)
        if (isSameFault(same, known.fault) && !isSpoilt(same, record) && isPlainer(record, *shown.witness))
          shown = {same, &record, known.judgement};
  }
  return judged;
}

std::set<uint32_t> TrialSearch::dataDependentOps() const {
  std::set<uint32_t> ops;
  for (const TrialRecord &record : log.records())
    for (const auto &[op, work] : record.outcome.coverage.ops) {
      const auto strays = [&](const TrialFault &fault) { return isStray(fault) && fault.access.op == op; };
      if ((work.taint & kLoaded) != 0 && record.outcome.stop.empty() &&
          std::ranges::none_of(record.outcome.faults, strays))
        ops.insert(op);
    }
  return ops;
}

} // namespace tilecheck::analysis
