// The one place where a kernel gets its verdict. There are four routes to a proof.
//
// Nothing to check. The kernel's IR, with all that it calls, names no shared memory, waits at no barrier and never
// traps. Of the promised rules only `launch-limit` is left, which the planner decides from the host code for every
// kernel.
//
// A complete trial. The launch's block and bytes are constants, and an analysis of the IR shows that no shared address,
// and no branch around a shared access or a barrier, depends on anything that differs between the trial and the
// program: data, a size that is not constant, a block that did not run. Every block of every launch therefore makes the
// trial's accesses, in the same threads and between the same barriers. The checkers judge those by the ordering that
// the program establishes and not by the schedule that they saw; where a value or a schedule could have hidden a fault
// all the same, or where the trial was steered, it does not count as complete. A wait for an mbarrier counts as one
// step if a failed attempt can only be made again.
//
// Complete trials of all cases. Where sizes decide only a few branches, and the counts of loops whose trips repeat, the
// solver lists launches until it shows that there is no other kind; lib/prover/cases.cpp has the argument for long
// loops. Data may stand in for sizes: the cases are then those of a copy of the kernel that takes it as arguments, and
// that can do all that the kernel can. In lib/prover/form, settled_loads.cpp shows that for a load from global memory
// which gives a block one value, and relayed_data.cpp for a value that one thread hands to the others on each trip.
//
// Two symbolic threads. Each value is a term, or a fresh symbol that can be anything; each loop is unrolled whole or
// followed for a trip that stands for any. An obligation counts only if the solver refutes its fault, and an
// instruction that is not modelled stops the proof. A guessed form of a loop's variable counts once it is shown by
// induction, and a question may be refuted over whole numbers, where it is only weaker. It rests on what the user
// stated, on the conditions that it lists, and on three premises: CUDA accepts a launch of unbounded size, loop
// counters do not wrap, and global memory has no race.
//
// Trials watch the proofs: a fault that a trial shows inside what a proof claims takes that proof away.

#include "verdict.h"

#include "tilecheck/core/conditions.h"
#include "tilecheck/core/texts.h"

#include <fmt/format.h>

#include <map>

namespace tilecheck::analysis {
namespace {

constexpr std::string_view kAbsences[] = {"the template is never instantiated", "none of its launches can happen",
                                          "it is compiled out"};
/// Of one kernel's instantiations, which mostly fail alike.
constexpr size_t kMaxReasons = 6;

void addAll(std::vector<std::string> &texts, const std::vector<std::string> &more) {
  for (const std::string &text : more) addOnce(texts, text);
}

void keepCommon(std::vector<const Rule *> &rules, const std::vector<const Rule *> &others) {
  std::erase_if(rules, [&](const Rule *rule) { return std::ranges::count(others, rule) == 0; });
}

/// Drops each condition that another makes needless. Two that differ only in their lines both stay.
void dropImplied(std::vector<std::string> &conditions) {
  const std::vector<std::string> all = conditions;
  std::erase_if(conditions, [&](const std::string &one) {
    return std::ranges::any_of(all,
                               [&](const std::string &other) { return implies(other, one) && !implies(one, other); });
  });
}

/// Narrows `result` to what holds for one more site.
void include(const SiteEvidence &site, KernelResult &result) {
  addAll(result.reasons, site.obstacles);
  addAll(result.assumptions, site.plainConditions);
  std::vector<const Rule *> proved = site.proof ? site.proof->provedRules : std::vector<const Rule *>();
  if (site.isCoveredByTrial) proved = provableRules();
  if (!site.obstacles.empty()) proved.clear();
  std::vector<std::string> reasons;
  for (const Sighting &sighting : site.sightings) {
    const Rule *promise = isPromised(*sighting.rule) ? sighting.rule : &rules::AsyncHazard;
    if (std::ranges::count(proved, promise) == 0 || site.excludes(sighting)) continue;
    reasons.push_back(
        site.isCoveredByTrial
            ? fmt::format("a trial shows a possible {} on {}", sighting.rule->id, sighting.line)
            : fmt::format("a trial contradicts the proof, with a {} on {}", sighting.rule->id, sighting.line));
    // It may stand for faults under other rules that have the same cause.
    proved.clear();
  }
  const bool isWhole = proved.size() == provableRules().size();
  if (site.proof && !site.isCoveredByTrial) {
    addAll(reasons, site.proof->reasons);
    for (const Condition &condition : proved.empty() ? std::vector<Condition>() : site.proof->conditions)
      addOnce(result.assumptions, condition.text);
  }
  if (!isWhole) {
    addAll(reasons, site.gaps);
    for (const Sighting &sighting : site.sightings)
      if (!sighting.need.empty() && (std::ranges::count(proved, sighting.rule) == 0 || !site.excludes(sighting)))
        addOnce(result.assumptions, sighting.need);
  }
  addAll(result.reasons, reasons);
  proved.push_back(&rules::LaunchLimit);
  keepCommon(result.provedRules, proved);
}

Verdict weakerOf(Verdict one, Verdict other) {
  // A kernel of which some instantiation or target was searched is not unchecked.
  if (one != other && std::max(one, other) == Verdict::Unchecked) return Verdict::Unknown;
  return std::max(one, other);
}

void mergeInto(KernelResult &whole, KernelResult part) {
  if (isAbsent(part)) return;
  if (isAbsent(whole)) {
    whole = std::move(part);
    return;
  }
  // Each shard has held its own part against the baseline.
  const auto needsNoMore = [](const KernelResult &one) { return one.isAccepted || one.verdict == Verdict::Proved; };
  whole.isAccepted = (whole.isAccepted || part.isAccepted) && needsNoMore(whole) && needsNoMore(part);
  whole.verdict = weakerOf(whole.verdict, part.verdict);
  keepCommon(whole.provedRules, part.provedRules);
  addAll(whole.assumptions, part.assumptions);
  addAll(whole.reasons, part.reasons);
  if (whole.verdict == Verdict::Faulty) whole.reasons.clear();
}

} // namespace

bool SiteEvidence::excludes(const Sighting &sighting) const {
  if (!proof || isCoveredByTrial) return false;
  symbolic::Evaluator valueOf(sighting.values);
  return std::ranges::any_of(proof->conditions, [&](const Condition &condition) {
    switch (condition.kind) {
    case Condition::Kind::Launch: return valueOf(condition.holds) == 0;
    case Condition::Kind::Bytes: return sighting.exceedsLaunch;
    case Condition::Kind::Data: return sighting.dependsOnData;
    case Condition::Kind::Layout: return sighting.rule == &rules::MisalignedAccess;
    }
    return false;
  });
}

bool isPromised(const Rule &rule) {
  return &rule == &rules::LaunchLimit || std::ranges::count(provableRules(), &rule) != 0;
}

KernelResult decide(std::string name, Place place, const Evidence &evidence, std::span<const Finding> findings) {
  KernelResult result{.name = std::move(name),
                      .place = std::move(place),
                      .provedRules = provableRules(),
                      .assumptions = evidence.conditions,
                      .reasons = evidence.obstacles};
  result.provedRules.push_back(&rules::LaunchLimit);
  const size_t promised = result.provedRules.size();
  for (const SiteEvidence &site : evidence.sites) {
    if (!evidence.hasNothingToCheck) {
      include(site, result);
      continue;
    }
    addAll(result.assumptions, site.plainConditions);
    addAll(result.reasons, site.obstacles);
    if (!site.obstacles.empty()) std::erase(result.provedRules, &rules::LaunchLimit);
  }
  const bool isObstructed =
      std::ranges::any_of(evidence.sites, [](const SiteEvidence &site) { return !site.obstacles.empty(); });
  if (!evidence.obstacles.empty() || (!evidence.hasNothingToCheck && (evidence.sites.empty() || isObstructed)))
    result.provedRules.clear();
  dropImplied(result.assumptions);

  const auto isError = [](const Finding &finding) { return finding.severity == Severity::Error; };
  const auto breaksPromise = [&](const Finding &finding) { return isError(finding) && isPromised(*finding.rule); };
  if (std::ranges::any_of(findings, breaksPromise)) return {result.name, result.place, Verdict::Faulty};
  if (std::ranges::any_of(findings, isError)) {
    // A fault under another rule makes no difference to the proof, so that stands beside it.
    result.verdict = Verdict::Faulty;
    result.reasons.clear();
  } else if (result.provedRules.size() == promised && result.reasons.empty()) {
    result.verdict = result.assumptions.empty() ? Verdict::Proved : Verdict::Conditional;
  } else {
    const bool isSearched =
        evidence.hasNothingToCheck || std::ranges::any_of(evidence.sites, &SiteEvidence::isSearched);
    result.verdict = isSearched ? Verdict::Unknown : Verdict::Unchecked;
  }
  return result;
}

KernelResult absentResult(std::string name, Place place, Absence absence, std::string_view detail) {
  std::string reason(kAbsences[size_t(absence)]);
  if (absence == Absence::Uninstantiated) reason += fmt::format("; name an instance with --kernel '{}<...>'", name);
  if (!detail.empty()) reason += fmt::format(": {}", detail);
  return {.name = std::move(name),
          .place = std::move(place),
          .verdict = Verdict::Unchecked,
          .reasons = {std::move(reason)}};
}

bool isAbsent(const KernelResult &kernel) {
  return kernel.reasons.size() == 1 && std::ranges::any_of(kAbsences, [&](std::string_view start) {
           return kernel.reasons.front().starts_with(start);
         });
}

bool isUninstantiated(const KernelResult &kernel) {
  return isAbsent(kernel) && kernel.reasons.front().starts_with(kAbsences[size_t(Absence::Uninstantiated)]);
}

KernelResult mergeInstances(std::vector<std::pair<std::string, KernelResult>> instances) {
  KernelResult whole = instances.front().second;
  std::erase_if(instances, [](const auto &instance) { return isAbsent(instance.second); });
  std::map<std::string, std::vector<const std::string *>> holders;
  size_t tried = 0;
  for (const auto &[name, result] : instances) {
    for (const std::string &condition : result.assumptions) holders[condition].push_back(&name);
    tried += result.verdict != Verdict::Unchecked ? 1 : 0;
    mergeInto(whole, result);
  }
  // The conditions of different instantiations may well contradict one another.
  for (std::string &condition : whole.assumptions)
    if (const auto &names = holders[condition]; names.size() != tried && names.size() != instances.size())
      condition += fmt::format(" (for {}{})", *names.front(),
                               names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
  whole.reasons.resize(std::min(whole.reasons.size(), kMaxReasons));
  if (whole.verdict == Verdict::Unknown && tried != instances.size())
    whole.reasons.insert(whole.reasons.begin(),
                         fmt::format("{} of its {} instantiations were tried", tried, instances.size()));
  return whole;
}

void mergeVerdicts(std::vector<KernelResult> &kernels) {
  std::vector<KernelResult> merged;
  std::map<std::pair<Place, std::string>, size_t> indices;
  for (KernelResult &kernel : kernels) {
    const auto [entry, isNew] = indices.try_emplace({kernel.place, kernel.name}, merged.size());
    if (isNew)
      merged.push_back(std::move(kernel));
    else
      mergeInto(merged[entry->second], std::move(kernel));
  }
  kernels = std::move(merged);
}

} // namespace tilecheck::analysis
