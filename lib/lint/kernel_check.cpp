#include "kernel_check.h"

#include "kernel_selection.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/languages.h"
#include "tilecheck/prover/prover.h"
#include "tilecheck/symbolic/inspect.h"
#include "trial_layout.h"
#include "trial_search.h"
#include "verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace tilecheck::analysis {
namespace {

/// No one instantiation may take more of its file's budget.
constexpr uint64_t kKernelBudget = 6'000'000;
/// Choosing values for a launch whose sizes are not constant takes the solver, so only so many are planned.
constexpr size_t kMaxSolvedSites = 8;
/// Later ones are checked together, for each pattern of constants.
constexpr size_t kMaxGeneralSites = 8;

/// Each value that is constant, and for the others the first place that has the same.
std::vector<std::pair<bool, uint64_t>> constantsOf(const frontend::LaunchSite &site) {
  const std::vector<symbolic::Term> values = site.values();
  std::vector<std::pair<bool, uint64_t>> pattern(values.size());
  std::ranges::transform(values, pattern.begin(), [&](const symbolic::Term &value) {
    return std::pair(value.value().has_value(),
                     value.value().value_or(std::ranges::find(values, value) - values.begin()));
  });
  return pattern;
}

bool isConstant(const frontend::LaunchSite &site) {
  std::vector<symbolic::Term> sizes(site.block.begin(), site.block.end());
  for (const frontend::ArgumentField &argument : site.arguments)
    if (argument.kind == frontend::ArgumentField::Kind::Integer) sizes.push_back(argument.value);
  return site.isVisible && symbolic::symbolsOf(sizes).empty();
}

bool sparesProof(const Finding &finding) {
  return finding.severity == Severity::Note || finding.rule == &rules::OverwrittenTile ||
         finding.rule == &rules::UninitializedRead;
}

/// Checks one kernel that has code: the limits of each of its launches, and then trials of them.
class KernelCheck {
public:
  KernelCheck(const frontend::SourceKernel &kernel, FileCheck &file)
      : kernel(kernel),
        file(file),
        sites(sitesOf(file.unit, kernel, file.options)),
        traits(traitsOf(kernel)),
        chains(file.unit.libraryFolders, kernel.place),
        result{kernel.name, kernel.place} {}

  Report run() {
    if (isInstantiatedByDefault(kernel))
      result.assumptions.push_back("it is instantiated only with its defaults, as " + kernel.fullName);
    if (!kernel.needsChecking) {
      for (frontend::LaunchSite &site : sites)
        if (site.isVisible && !isPlainlyLegal(site, traits, findArch(file.request.target))) plan(site);
      result.verdict = Verdict::Proved;
      result.provedRules = provableRules();
    } else if (file.budget == 0) {
      addOnce(result.reasons, "the file's budget ran out before an instantiation was tried; raise it with --budget");
    } else {
      searchWithinBudget();
    }
    if (std::ranges::count(report.findings, Severity::Error, &Finding::severity) != 0) markFaulty();
    if (kernel.isAlpakas) std::ranges::for_each(report.findings, adaptToAlpaka);
    report.kernels.push_back(std::move(result));
    return std::move(report);
  }

private:
  /// What a kernel reads makes no difference to a proof, so that stands beside such a fault.
  void markFaulty() {
    const bool keepsProof = !result.provedRules.empty() && std::ranges::all_of(report.findings, sparesProof);
    if (!keepsProof) result = {kernel.name, kernel.place};
    result.verdict = Verdict::Faulty;
    result.reasons.clear();
  }

  /// Leaves the site with the conditions that were met, or in its general form if its own was too hard or one too many.
  std::vector<TrialLaunch> plan(frontend::LaunchSite &site) {
    const auto planSite = [&] {
      TrialPlan made = planTrials(site, traits, findArch(file.request.target));
      file.planBudget -= std::min(file.planBudget, made.effort);
      return made;
    };
    const bool isAffordable =
        isConstant(site) || !site.isVisible || (++solvedSites <= kMaxSolvedSites && file.planBudget != 0);
    TrialPlan made = isAffordable ? planSite() : TrialPlan{.isUndecided = true};
    const bool isGeneralized = made.isUndecided;
    if (isGeneralized) {
      if (!kernel.needsChecking) {
        report.addNotice(
            fmt::format("some launches of '{}' with varying sizes were not checked against the limits", kernel.name));
        return {};
      }
      if (!generalPatterns.insert(constantsOf(site)).second) return {};
      if (generalPatterns.size() > kMaxGeneralSites) {
        addOnce(result.reasons,
                fmt::format("it has more than {} kinds of launches with varying sizes", kMaxGeneralSites));
        return {};
      }
      site = generalize(std::move(site));
      made = planSite();
    }
    for (Finding &finding : made.findings) report.add(std::move(finding));
    for (std::string &assumption : made.assumptions) addOnce(result.assumptions, std::move(assumption));
    if (!made.problem.empty() && kernel.needsChecking)
      addOnce(result.reasons, fmt::format("the launch on line {} was not tried: {}", site.place.line, made.problem));
    site.conditions = std::move(made.conditions);
    for (TrialLaunch &launch : made.trials) launch.isUnsure |= isGeneralized;
    return std::move(made.trials);
  }

  void searchWithinBudget() {
    const uint64_t allowed = std::min(file.budget, kKernelBudget);
    uint64_t budget = allowed;
    try {
      search(budget);
    } catch (const Error &failure) {
      addOnce(result.reasons, fmt::format("it could not be tried: {}", failure.what()));
      for (frontend::LaunchSite &site : sites) plan(site);
    }
    file.budget -= allowed - budget;
    if (result.verdict != Verdict::Proved && result.reasons.empty())
      result.reasons.emplace_back("none of its launches can happen, or each has an empty grid or block");
  }

  void search(uint64_t &budget) {
    const frontend::MarkedKernel marked = file.unit.mark(kernel);
    traits = traitsOf(kernel, marked);
    callsUnknownCode = !marked.undefinedFunctions.empty();
    for (const std::string &function : marked.undefinedFunctions)
      addOnce(result.assumptions, function + " uses no shared memory and no barrier");
    TrialRunner runner(marked, file.request.target, chains, budget);
    traits.staticSharedBytes = runner.decoded().staticSharedBytes;

    const auto lineOf = [&](uint32_t chain) {
      return chain < marked.chains.size() ? chains.userPlace(marked.chains[chain]).line : kernel.place.line;
    };
    std::optional<Prover> prover;
    if (marked.function != nullptr)
      prover.emplace(marked, traits, findArch(file.request.target), lineOf, file.proofBudget);
    else
      addOnce(result.reasons, "PTX is searched by trials only; a proof needs the source or LLVM IR");
    for (const frontend::LaunchSite &site : sites) checkSite(site, runner, prover);
    runner.dropDeliberate(faults);
    mergeCauses(faults);
    for (TrialFault &fault : faults) {
      if (fault.repair) file.repairs.emplace_back(fault.finding, *fault.repair);
      report.add(std::move(fault.finding));
    }
    conclude();
    if (std::ranges::count(result.provedRules, &rules::OutOfTile) != 0) noteNeedlessChecks(marked);
  }

  void noteNeedlessChecks(const frontend::MarkedKernel &marked) {
    std::set<unsigned> lines;
    for (const frontend::Marker &marker : marked.markers)
      if (marker.kind == frontend::Marker::Kind::Overrun)
        lines.insert(chains.userPlace(marked.chains[marker.chain]).line);
    if (!lines.empty())
      report.addNotice(fmt::format("every shared index of '{}' is in range, under the assumptions of its verdict, so "
                                   "@inbounds is safe on its shared accesses (line{} {}); global ones were not checked",
                                   kernel.name, lines.size() > 1 ? "s" : "", fmt::join(lines, ", ")));
  }

  void checkSite(frontend::LaunchSite site, TrialRunner &runner, std::optional<Prover> &prover) {
    if (prover)
      for (std::string &assumption : prover->addPreconditions(site)) addOnce(result.assumptions, std::move(assumption));
    const std::vector<TrialLaunch> launches = plan(site);
    bool isCovered = false;
    for (const TrialLaunch &launch : launches) {
      TrialOutcome outcome = tryLaunch(runner, site, launch);
      if (&launch != &launches.front()) excuseOddSizes(outcome);
      isCovered |= &launch == &launches.front() && outcome.isConclusive && prover && prover->isCoveredBy(site, launch);
      for (std::string &assumption : outcome.assumptions) addOnce(ofTrials.assumptions, std::move(assumption));
      for (std::string &reason : outcome.reasons) addOnce(ofTrials.reasons, std::move(reason));
      const auto isOverlap = [](const TrialFault &fault) { return fault.is(rules::ViewOverlap); };
      if (outcome.layout && (report.layouts.empty() || std::ranges::any_of(outcome.faults, isOverlap)))
        report.layouts = {layoutOf(kernel, site, launch, runner, outcome)};
      for (TrialFault &fault : outcome.faults) keep(std::move(fault), site, launch);
    }
    if (launches.empty()) return;
    if (!proof) proof = {provableRules()};
    if (isCovered || !prover) return;
    const auto isError = [](const TrialFault &fault) { return fault.finding.severity == Severity::Error; };
    const auto endsProof = [&](const TrialFault &fault) { return isError(fault) && !sparesProof(fault.finding); };
    if (proof->provedRules.empty() || std::ranges::any_of(faults, endsProof)) return proof->provedRules.clear();
    const Proof own = prover->prove(site, launches.front());
    proof->include(own);
    for (TrialLaunch launch : own.counterexamples) {
      launch.isUnsure = launches.front().isUnsure;
      // The solver's values are adversarial, so only what does not rest on made-up ones counts.
      for (TrialFault &fault : tryLaunch(runner, site, launch).faults)
        if (isError(fault) || (fault.finding.severity == Severity::Warning && !launch.hasMadeUpValues()))
          keep(std::move(fault), site, launch);
    }
  }

  void keep(TrialFault fault, const frontend::LaunchSite &site, const TrialLaunch &launch) {
    if (launch.isUnsure || callsUnknownCode)
      fault.finding.severity = std::min(fault.finding.severity, Severity::Warning);
    noteLaunch(fault.finding, site, launch);
    if (fault.repair && fault.repair->kind == Repair::Kind::LaunchBytes) fault.repair->place = site.place;
    faults.push_back(std::move(fault));
  }

  /// A proof stands only if every launch was planned and no trial speaks against it.
  void conclude() {
    if (!proof) return;
    if (!result.reasons.empty()) proof->provedRules.clear();
    for (const Finding &finding : report.findings) {
      if (finding.severity == Severity::Note || finding.rule == &rules::OverwrittenTile) continue;
      addOnce(result.reasons,
              fmt::format("a trial shows a possible {} on line {}", finding.rule->id, finding.place.line));
      // It may stand for faults under later rules that have the same cause.
      if (!sparesProof(finding)) proof->provedRules.clear();
    }
    result.provedRules = proof->provedRules;
    if (result.provedRules.size() == provableRules().size() && result.reasons.empty()) result.verdict = Verdict::Proved;
    if (result.provedRules.empty()) proof->assumptions.clear();
    if (result.verdict != Verdict::Proved) proof->include(ofTrials);
    for (const frontend::LaunchSite &site : file.unit.launches)
      for (const GivenLaunch *given : launchesFor(kernel, site, file.options))
        addOnce(result.assumptions, fmt::format("it is launched as {} says", given->origin));
    for (std::string &assumption : proof->assumptions) addOnce(result.assumptions, std::move(assumption));
    for (std::string &reason : proof->reasons) addOnce(result.reasons, std::move(reason));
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
    if (!launch.choices.empty() && finding.severity != Severity::Error) text += ", for " + launch.choices;
    finding.related.push_back({site.place, "launched here, with " + text});
    if (!site.callPath.empty()) finding.related.push_back({site.callPath.front(), "called from here"});
  }

  const frontend::SourceKernel &kernel;
  FileCheck &file;
  std::vector<frontend::LaunchSite> sites;
  size_t solvedSites = 0;
  std::set<std::vector<std::pair<bool, uint64_t>>> generalPatterns;
  KernelTraits traits;
  bool callsUnknownCode = false;
  ChainReader chains;
  std::vector<TrialFault> faults;
  /// For the sites checked so far; and what their trials assumed or left undone, which a whole proof makes moot.
  std::optional<Proof> proof;
  Proof ofTrials;
  KernelResult result;
  Report report;
};

/// One instantiation of every kernel comes before the second of any, so that the budget reaches them all.
std::vector<const frontend::SourceKernel *> inTurns(const std::vector<frontend::SourceKernel> &kernels) {
  std::map<Place, unsigned> counts;
  std::multimap<unsigned, const frontend::SourceKernel *> turns;
  for (const frontend::SourceKernel &kernel : kernels) turns.emplace(counts[kernel.place]++, &kernel);
  std::vector<const frontend::SourceKernel *> ordered;
  ordered.reserve(turns.size());
  for (const auto &[turn, kernel] : turns) ordered.push_back(kernel);
  return ordered;
}

} // namespace

Report checkFile(FileCheck &file) {
  Report report{.errors = file.unit.errors, .notices = file.unit.notices};
  for (const frontend::SourceKernel *kernel : inTurns(file.unit.kernels)) {
    const auto check = [&] { return checkKernel(*kernel, file); };
    report.append(file.watchdog != nullptr ? file.watchdog->guard(*kernel, check) : check());
  }
  mergeVerdicts(report.kernels);
  std::ranges::for_each(report.findings, adaptToLanguage);
  std::ranges::stable_sort(report.findings, {}, &Finding::place);
  return report;
}

Report checkKernel(const frontend::SourceKernel &kernel, FileCheck &file) {
  if (!kernel.error.empty())
    return {
        .kernels = {{.name = kernel.name, .place = kernel.place, .reasons = {"it does not compile: " + kernel.error}}}};
  if (kernel.symbol.empty()) return {.kernels = {uninstantiatedResult(kernel.name, kernel.place)}};
  return KernelCheck(kernel, file).run();
}

} // namespace tilecheck::analysis
