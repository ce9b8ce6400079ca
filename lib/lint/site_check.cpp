#include "site_check.h"

#include "tilecheck/prover/freed_kernel.h"

#include <fmt/ranges.h>

namespace tilecheck::analysis {

SiteCheck::SiteCheck(KernelTools tools, const frontend::LaunchSite &site, const TrialPlan &plan)
    : tools(tools),
      site(site),
      variants(site, tools.traits, tools.arch, plan),
      search(tools.runner, variants, site.isVisible, tools.budget.forCures()) {
  const uint64_t before = tools.runner.spent();
  evidence.plainConditions = plan.assumptions;
  for (const TrialLaunch &launch : plan.trials) {
    const TrialOutcome &outcome = search.tryLaunch(launch).outcome;
    evidence.isCoveredByTrial |= outcome.isExhaustive && tools.prover != nullptr &&
                                 tools.prover->isCoveredBy(site, launch, outcome.finishedBlocks.size());
  }
  for (const Condition &condition :
       evidence.isCoveredByTrial ? tools.prover->layoutConditions() : std::vector<Condition>())
    evidence.plainConditions.push_back(condition.text);
  const auto isOpen = [&] { return !isProved() && !hasError(); };
  const bool startsWithCases = tools.budget.prefersCases;
  if (startsWithCases && isOpen()) proveByCases(plan);
  if (isOpen()) prove();
  if (evidence.proof && isOpen() && search.tryAnotherBlock()) prove();
  if (!startsWithCases && isOpen()) proveByCases(plan);
  // Even beside an error, as that one may have been accepted.
  if (!isProved()) search.deepen(tools.budget.forDepth());
  tools.budget.hasUnprovedSite |= !isProved();
  gather();
  Budget::spend(tools.budget.trials, tools.runner.spent() - before);
}

bool SiteCheck::hasError() {
  return std::ranges::any_of(search.faults(), [](const JudgedFault &one) {
    return one.judgement->standing == Standing::Error && one.fault.finding.severity == Severity::Error &&
           isPromised(*one.fault.finding.rule);
  });
}

void SiteCheck::prove() {
  if (tools.prover == nullptr || tools.budget.proofs == 0) {
    evidence.gaps.emplace_back(tools.prover == nullptr
                                   ? "PTX is searched by trials only; a proof needs the source or LLVM IR"
                                   : "the kernel's budget for proofs ran out; raise it with --budget");
    return;
  }
  TrialHints hints{search.example().trial.launch};
  for (const uint32_t op : search.dataDependentOps())
    if (const std::optional<uint32_t> chain = tools.runner.chainOf(op)) hints.dataDependentChains.insert(*chain);
  hints.areDeliberate = [&](uint32_t one, uint32_t other) { return tools.runner.areDeliberate(one, other); };
  const uint64_t before = tools.prover->spent();
  evidence.proof = tools.prover->prove(site, hints, tools.budget.forOneProof());
  Budget::spend(tools.budget.proofs, tools.prover->spent() - before);
  for (const Counterexample &example : evidence.proof->counterexamples)
    if (const std::optional<TrialLaunch> launch = variants.replay(hints.example, example.values, example.blockIndex))
      search.replay(*launch, example.isOdd);
}

std::optional<Cases> SiteCheck::findCases(Prover &prover, const frontend::LaunchSite &launches) {
  const uint64_t before = prover.spent();
  std::optional<Cases> cases = prover.casesOf(launches, {search.example().trial.launch}, tools.budget.forOneProof());
  Budget::spend(tools.budget.proofs, prover.spent() - before);
  return cases;
}

void SiteCheck::tryCases(Cases cases, const LaunchVariants &launches, TrialSearch &trials, const TrialRunner &runner) {
  const uint64_t limit = runner.spent() + tools.budget.trials;
  const auto holds = [&](const Counterexample &one) {
    const std::optional<TrialLaunch> launch =
        launches.replay(search.example().trial.launch, one.values, one.blockIndex);
    return launch && runner.spent() < limit && trials.tryCase(*launch, one.isOdd, cases.repeats);
  };
  if (!std::ranges::all_of(cases.launches, holds)) return;
  evidence.proof = std::move(cases.proof);
  evidence.proof->include({provableRules(), tools.prover->layoutConditions()});
  tools.budget.prefersCases = true;
}

void SiteCheck::proveByCases(const TrialPlan &plan) {
  // The cases are many, so they are not run for a kernel that cannot be proved anyway.
  if (tools.prover == nullptr || tools.budget.hasUnprovedSite) return;
  if (std::optional<Cases> cases = findCases(*tools.prover, site))
    return tryCases(std::move(*cases), variants, search, tools.runner);

  if (search.example().trial.launch.shape.cluster.volume() != 1 || tools.runner.decoded().requiredCluster) return;
  const std::optional<FreedKernel> freed = freeData(tools.marked);
  if (!freed) return;
  frontend::LaunchSite wider = site;
  wider.arguments.insert(wider.arguments.end(), freed->arguments.begin(), freed->arguments.end());
  Prover prover(freed->kernel, tools.traits, tools.arch, {});
  std::optional<Cases> cases = findCases(prover, wider);
  if (!cases) return;
  // No data may give these launches, so their faults are not reported.
  TrialRunner runner(freed->kernel, tools.target, tools.chains, tools.budget.forOneBlock());
  const LaunchVariants launches(wider, tools.traits, tools.arch, plan);
  TrialSearch trials(runner, launches, site.isVisible, 0);
  tryCases(std::move(*cases), launches, trials, runner);
  Budget::spend(tools.budget.trials, runner.spent());
}

void SiteCheck::explainCure(JudgedFault &judged, const Sighting &sighting) const {
  Finding &finding = judged.fault.finding;
  std::vector<std::string> unmet;
  symbolic::Evaluator valueOf(sighting.values);
  for (const Condition &condition : evidence.proof ? evidence.proof->conditions : std::vector<Condition>())
    if (condition.holds && valueOf(condition.holds) == 0) unmet.push_back(condition.text);
  const TrialRecord *cure = judged.judgement->cure;
  if (!unmet.empty())
    finding.related.push_back(
        {finding.place, fmt::format("this is safe while {}, which nothing checks", fmt::join(unmet, " and "))});
  else if (cure != nullptr && cure->trial.launch.values != sighting.values && site.isVisible)
    finding.related.push_back({finding.place, fmt::format("it does not happen for {}, but nothing checks the sizes",
                                                          cure->trial.launch.choices)});
  else if (sighting.dependsOnData)
    finding.related.push_back({finding.place, "this depends on values in global memory, which were made up"});
}

void SiteCheck::gather() {
  for (JudgedFault &judged : search.faults()) {
    TrialFault &fault = judged.fault;
    const Standing standing = judged.judgement->standing;
    if (standing != Standing::Error) fault.finding.severity = std::min(fault.finding.severity, Severity::Warning);
    const Sighting sighting{fault.finding.rule,
                            tools.chains.describeLine(fault.finding.place),
                            judged.witness->trial.launch.values,
                            (fault.taint() & kLoaded) != 0,
                            fault.exceedsLaunch,
                            fault.need};
    // Trials do not know what the kernel takes for granted after its first branch.
    if (standing != Standing::Error && evidence.proof && isProved() && evidence.proof->usesPreconditions &&
        isPromised(*sighting.rule) && !evidence.excludes(sighting) && !judged.witness->isCertain(fault))
      continue;
    // A copy that lacks its fence may be an `async-hazard`.
    if (fault.is(rules::MissingFence) ? fault.finding.severity != Severity::Error
                                      : fault.finding.severity == Severity::Warning && isPromised(*sighting.rule))
      evidence.sightings.push_back(sighting);
    if (standing == Standing::Warning) explainCure(judged, sighting);
    if (standing != Standing::Condition) findings.push_back(std::move(judged));
  }
  evidence.isSearched = search.hasArrived;
  if (search.brokenAssertion) {
    evidence.obstacles.push_back("a launch fails the assertion on " +
                                 tools.runner.describeLine(*search.brokenAssertion));
    evidence.isSearched = false;
  }
  if (!search.hasArrived)
    evidence.gaps.push_back(search.example().outcome.stop);
  else if (const std::optional<uint32_t> op = tools.runner.firstUncovered(search.coverage(), false))
    evidence.gaps.push_back("no trial reached " + tools.runner.describeLine(*op));
}

const TrialRecord &SiteCheck::trialForLayout() const {
  const auto overlap =
      std::ranges::find_if(findings, [](const JudgedFault &one) { return one.fault.is(rules::ViewOverlap); });
  return overlap != findings.end() ? *overlap->witness : search.example();
}

} // namespace tilecheck::analysis
