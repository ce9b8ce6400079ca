#include "kernel_check.h"

#include "global_search.h"
#include "kernel_selection.h"
#include "site_check.h"
#include "site_plans.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/texts.h"
#include "trial_layout.h"

#include <fmt/ranges.h>

namespace tilecheck::analysis {
namespace {

/// Checks one kernel that has code: the limits of each of its launches, then trials and proofs of them.
class KernelCheck {
public:
  KernelCheck(const frontend::SourceKernel &kernel, FileCheck &file, Budget &budget)
      : kernel(kernel),
        file(file),
        budget(budget),
        arch(findArch(file.request.target)),
        sites(sitesOf(file.unit, kernel, file.options)),
        traits(traitsOf(kernel)),
        chains(file.unit.libraryFolders, kernel.place),
        plans(traits, arch, budget) {}

  Report run() {
    for (const std::string &header : file.unit.missingHeaders)
      evidence.conditions.push_back(
          fmt::format("'{}', which was not found, changes nothing in the kernel or its launches", header));
    if (isInstantiatedByDefault(kernel))
      evidence.conditions.push_back("it is instantiated only with its defaults, as " + kernel.fullName);
    evidence.hasNothingToCheck = !kernel.needsChecking;
    if (!kernel.needsChecking) {
      checkLimits();
      searchGlobalMemoryAlone();
    } else if (budget.trials == 0) {
      evidence.obstacles.emplace_back(
          "its budget ran out before every instantiation was tried; raise it with --budget");
    } else {
      try {
        search();
      } catch (const Error &failure) {
        evidence = {.obstacles = {fmt::format("it could not be tried: {}", failure.what())}};
        checkLimits();
      }
    }
    const bool isNeverLaunched =
        kernel.needsChecking && evidence.sites.empty() && evidence.obstacles.empty() && report.findings.empty();
    report.kernels.push_back(isNeverLaunched ? absentResult(kernel.name, kernel.place, Absence::NeverLaunched)
                                             : decide(kernel.name, kernel.place, evidence, report.findings));
    if (std::ranges::count(report.kernels.back().provedRules, &rules::OutOfTile) != 0) noteNeedlessChecks();
    return std::move(report);
  }

private:
  /// Leaves the site as it was planned. Nothing if it has no launch to try.
  std::optional<TrialPlan> plan(frontend::LaunchSite &site, std::span<const symbolic::Term> preconditions = {}) {
    TrialPlan made = plans.make(site, preconditions);
    for (Finding &finding : made.findings) report.add(std::move(finding));
    if (!made.problem.empty())
      evidence.sites.push_back({.obstacles = {fmt::format("the launch on {} was not tried: {}",
                                                          chains.describeLine(site.place), made.problem)}});
    return made.trials.empty() ? std::nullopt : std::optional(std::move(made));
  }

  void checkLimits() {
    for (frontend::LaunchSite &site : sites)
      if (site.isVisible && !isPlainlyLegal(site, traits, arch))
        if (const std::optional<TrialPlan> made = plan(site))
          evidence.sites.push_back({.plainConditions = made->assumptions});
  }

  void search() {
    const frontend::MarkedKernel marked = file.unit.mark(kernel);
    traits = traitsOf(kernel, marked);
    for (const std::string &function : marked.undefinedFunctions)
      addOnce(evidence.conditions, function + " uses no shared memory and no barrier");
    for (const frontend::Marker &marker : marked.markers)
      if (marker.kind == frontend::Marker::Kind::Overrun)
        checkedLines.insert(chains.userPlace(marked.chains[marker.chain]).line);
    TrialRunner runner(marked, file.request.target, chains, budget.forOneBlock());
    Budget::spend(budget.trials, runner.spent());
    traits.staticSharedBytes = runner.decoded().staticSharedBytes;
    const auto describeLine = [&](uint32_t chain) {
      return chains.describeLine(chain < marked.chains.size() ? chains.userPlace(marked.chains[chain]) : kernel.place);
    };
    std::optional<Prover> prover;
    if (marked.function != nullptr) prover.emplace(marked, traits, arch, describeLine);
    if (prover && !sites.empty()) traits.idleArguments = prover->idleArgumentsOf(sites.front());

    const KernelTools tools{marked, file.request.target, runner, prover ? &*prover : nullptr, traits, arch, chains,
                            budget};
    for (const frontend::LaunchSite &site : sites) checkSite(site, tools);
    // An instantiation may exist only because a dispatch spells it out. A plain kernel is there to be launched.
    if (evidence.sites.empty() && !sites.empty() && !kernel.fullName.ends_with('>'))
      checkSite(unseen(sites.front(), kernel.place), tools);

    std::erase_if(faults, [&](const TrialFault &fault) { return runner.isDeliberate(fault); });
    reportFaults();
  }

  /// For a kernel with nothing to prove, whose verdict does not depend on whether it can be tried.
  void searchGlobalMemoryAlone() try {
    if (budget.global == 0) return;
    const frontend::MarkedKernel marked = file.unit.mark(kernel);
    traits = traitsOf(kernel, marked);
    TrialRunner runner(marked, file.request.target, chains, budget.forOneBlock());
    Budget::spend(budget.global, runner.spent());
    for (const frontend::LaunchSite &site : sites) {
      if (&site != sites.data() && (budget.global == 0 || budget.plans == 0)) break;
      const TrialPlan made = planTrials(site, traits, arch);
      Budget::spend(budget.plans, made.effort);
      searchGlobalMemory(runner, site, made, made.trials);
    }
    reportFaults();
  } catch (const Error &failure) {
    report.addNotice(fmt::format("'{}' uses no shared memory, and its global memory was not checked: {}", kernel.name,
                                 failure.what()));
  }

  void searchGlobalMemory(TrialRunner &runner, const frontend::LaunchSite &site, const TrialPlan &made,
                          std::span<const TrialLaunch> launches) {
    KernelTraits busy = traits;
    busy.idleArguments.clear();
    const LaunchVariants variants(site, busy, arch, made);
    const uint64_t before = runner.spent();
    GlobalSearch search(runner, variants, busy, site.isVisible, budget.forGlobalMemory());
    for (JudgedFault &judged : search.run(launches))
      noteLaunch(faults.emplace_back(std::move(judged.fault)).finding, site, judged.witness->trial.launch);
    Budget::spend(budget.global, runner.spent() - before);
  }

  void reportFaults() {
    mergeCauses(faults);
    for (TrialFault &fault : faults) {
      if (fault.repair) file.repairs.emplace_back(fault.finding, *fault.repair);
      report.add(std::move(fault.finding));
    }
  }

  void checkSite(frontend::LaunchSite site, const KernelTools &tools) {
    if (budget.trials == 0 && !evidence.sites.empty())
      return addOnce(evidence.obstacles, "its budget ran out before every launch was tried; raise it with --budget");
    const std::optional<TrialPlan> made =
        plan(site, tools.prover != nullptr ? tools.prover->preconditionsOf(site) : std::vector<symbolic::Term>());
    if (!made) return;
    SiteCheck check(tools, site, *made);
    const TrialRecord &shown = check.trialForLayout();
    const auto isOverlap = [](const JudgedFault &one) { return one.fault.is(rules::ViewOverlap); };
    if (report.layouts.empty() || std::ranges::any_of(check.findings, isOverlap))
      report.layouts = {layoutOf(kernel, site, shown.trial.launch, tools.runner, shown.outcome)};
    for (JudgedFault &judged : check.findings) {
      TrialFault &fault = faults.emplace_back(std::move(judged.fault));
      noteLaunch(fault.finding, site, judged.witness->trial.launch);
      if (fault.repair && fault.repair->kind == Repair::Kind::LaunchBytes) fault.repair->place = site.place;
    }
    evidence.sites.push_back(std::move(check.evidence));
    if (budget.global == 0) return;
    // The planned launches may not suit the kernel, where the example does.
    const TrialLaunch &example = check.example().trial.launch;
    const bool isPlanned = std::ranges::count(made->trials, example.values, &TrialLaunch::values) != 0;
    searchGlobalMemory(tools.runner, site, *made, isPlanned ? std::span(made->trials) : std::span(&example, 1));
  }

  void noteNeedlessChecks() {
    if (!checkedLines.empty())
      report.addNotice(fmt::format("every shared index of '{}' is in range, under the assumptions of its verdict, so "
                                   "@inbounds is safe on its shared accesses (line{} {}); global ones were not checked",
                                   kernel.name, checkedLines.size() > 1 ? "s" : "", fmt::join(checkedLines, ", ")));
  }

  void noteLaunch(Finding &finding, const frontend::LaunchSite &site, const TrialLaunch &launch) const {
    finding.kernel = kernel.name;
    if (finding.severity == Severity::Note) return;
    std::string text = fmt::format("grid {} and block {}", describeExtent(finding.witness->grid),
                                   describeExtent(finding.witness->block));
    if (kernel.fullName.ends_with('>')) text = fmt::format("{}, {}", kernel.fullName, text);
    // A description is one launch already, and may be gone by the time that this is read.
    if (finding.severity == Severity::Error && !frontend::isLaunchDescription(file.request.file))
      finding.related.push_back(
          {finding.place, "to see this launch alone: " + replayCommand(file.request, kernel, launch)});
    if (!site.isVisible) {
      const bool isGuess = !site.block[0].value();
      finding.related.push_back(
          {finding.place, fmt::format("no launch is visible; tried with {}{}", text,
                                      isGuess ? " (set the launch with --block, --grid, --shared and --arg)" : "")});
      return;
    }
    if (!launch.choices.empty() && (finding.severity != Severity::Error || launch.hasMadeUpSizes()))
      text += ", for " + launch.choices;
    finding.related.push_back({site.place, "launched here, with " + text});
    if (!site.callPath.empty()) finding.related.push_back({site.callPath.front(), "called from here"});
  }

  const frontend::SourceKernel &kernel;
  FileCheck &file;
  Budget &budget;
  const Arch &arch;
  std::vector<frontend::LaunchSite> sites;
  KernelTraits traits;
  ChainReader chains;
  SitePlans plans;
  std::vector<TrialFault> faults;
  /// Where the language checks an index itself.
  std::set<unsigned> checkedLines;
  Evidence evidence;
  Report report;
};

Report checkKernel(const frontend::SourceKernel &kernel, FileCheck &file, Budget &budget) {
  if (!kernel.error.empty())
    return {
        .kernels = {decide(kernel.name, kernel.place, {.obstacles = {"it does not compile: " + kernel.error}}, {})}};
  if (!kernel.compiledOut.empty())
    return {.kernels = {absentResult(kernel.name, kernel.place, Absence::CompiledOut, kernel.compiledOut)}};
  if (kernel.symbol.empty()) return {.kernels = {absentResult(kernel.name, kernel.place, Absence::Uninstantiated)}};
  return KernelCheck(kernel, file, budget).run();
}

/// Neighbours in a dispatch differ least, so a budget that does not reach them all is spent on ones far apart.
std::vector<const frontend::SourceKernel *> spreadOut(const std::vector<const frontend::SourceKernel *> &instances) {
  std::vector<const frontend::SourceKernel *> ordered{instances.front()};
  for (size_t stride = std::bit_ceil(instances.size()); stride > 1; stride /= 2)
    for (size_t index = stride / 2; index < instances.size(); index += stride) ordered.push_back(instances[index]);
  return ordered;
}

} // namespace

Report checkFile(FileCheck &file) {
  Report report{.errors = file.unit.errors, .notices = file.unit.notices};
  std::vector<std::vector<const frontend::SourceKernel *>> groups;
  std::map<std::pair<Place, std::string>, size_t> groupOf;
  for (const frontend::SourceKernel &kernel : file.unit.kernels) {
    const auto [entry, isNew] = groupOf.try_emplace({kernel.place, kernel.name}, groups.size());
    (isNew ? groups.emplace_back() : groups[entry->second]).push_back(&kernel);
  }
  for (const std::vector<const frontend::SourceKernel *> &instances : groups) {
    Budget budget(file.options.kernelBudget);
    std::vector<std::pair<std::string, KernelResult>> results;
    for (const frontend::SourceKernel *kernel : spreadOut(instances)) {
      budget.renew(results.size(), instances.size());
      const auto check = [&] { return checkKernel(*kernel, file, budget); };
      Report own = file.watchdog != nullptr ? file.watchdog->guard(*kernel, check) : check();
      for (KernelResult &result : std::exchange(own.kernels, {}))
        results.emplace_back(kernel->fullName, std::move(result));
      report.append(std::move(own));
    }
    if (!results.empty()) report.kernels.push_back(mergeInstances(std::move(results)));
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::place);
  return report;
}

} // namespace tilecheck::analysis
