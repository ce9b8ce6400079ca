#include "trial_runner.h"

#include "faults.h"
#include "tilecheck/core/error.h"
#include "tilecheck/frontend/ptx_input.h"
#include "trial_run.h"

#include <algorithm>

namespace tilecheck::analysis {
namespace {

/// What compiling one PTX instruction costs, in simulated ones.
constexpr uint64_t kCompileCost = 300;

/// Gives each `.loc` the user's own file and line, for the simulator's messages, and its chain's number as the column.
ptx::Module lower(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains) {
  if (marked.views.size() > Label::kMaxViews)
    throw Error("it has more than {} views of shared memory", Label::kMaxViews);
  ptx::Module module = marked.function == nullptr ? frontend::markedPtx(marked)
                                                  : ptx::parse(frontend::lowerToPtx(marked, target), "PTX");
  std::map<std::string, unsigned> fileNumbers;
  for (ptx::SourceLine &source : module.sourceLines) {
    const unsigned number = source.line <= marked.chains.size() ? source.line : 0;
    const Place &place = chains.userPlace(number == 0 ? std::span<const Place>() : marked.chains[number - 1]);
    source = {fileNumbers.try_emplace(place.file, fileNumbers.size() + 1).first->second, place.line, number};
    module.files[source.file] = place.file;
  }
  return module;
}

} // namespace

TrialRunner::TrialRunner(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains,
                         uint64_t blockBudget)
    : marked(marked),
      chains(chains),
      blockBudget(blockBudget),
      program(lower(marked, target, chains), memory, findArch(target), exec::Results::MayBeMadeUp),
      kernel(&program.kernel(program.kernelSymbols().size() == 1 ? program.kernelSymbols().front() : marked.ptxSymbol)),
      names(*kernel, {}, chains, ViewTable(marked.arrays, marked.views, *kernel, 0), marked.chains),
      nest(*kernel),
      usage(marked.views.size()) {
  work += kCompileCost * kernel->ops.size();
  if (marked.function != nullptr && !marked.arrays.empty()) joinability = frontend::findJoinability(marked);
  for (const std::string &symbol : marked.constantSymbols)
    if (const std::optional<exec::Region> region = program.variable(symbol)) constants.push_back(*region);
  for (const std::string &symbol : marked.standInSymbols)
    if (const std::optional<exec::Region> region = program.variable(symbol)) standIns.push_back(*region);
  for (const std::string &symbol : marked.variableSymbols)
    if (const std::optional<exec::Region> region = program.variable(symbol)) memory.restoreOnReset(*region);
}

TrialOutcome TrialRunner::run(const Trial &trial, const TrialSettings &settings) {
  const bool isTentative = settings.isTentative || settings.checksGlobalMemory;
  std::optional<ViewUsage> copy = isTentative || trial.launch.isBlockMadeUp ? std::optional(usage) : std::nullopt;
  TrialOutcome outcome = Run(*this, trial, settings, isTentative ? *copy : usage).finish();
  const auto missesWrites = [](const TrialFault &fault) {
    return isStray(fault) || fault.is(rules::UninitializedRead);
  };
  if (isTentative) {
    std::erase_if(outcome.faults, [&](const TrialFault &fault) { return isDeliberate(fault, *copy); });
  } else if (copy && std::ranges::any_of(outcome.faults, missesWrites)) {
    for (size_t one = 0; one < marked.views.size(); ++one)
      for (size_t other = 0; other < marked.views.size(); ++other)
        if (usage.areAliases(one, other) && !copy->areAliases(one, other)) doubtfulAliases.emplace(one, other);
  }
  if (firstUncovered(outcome.coverage, false)) outcome.influence |= outcome.branches;
  return outcome;
}

std::optional<uint32_t> TrialRunner::firstUncovered(const Coverage &coverage, bool wantsSecondTrip) const {
  for (const exec::Op &op : kernel->ops) {
    const auto found = coverage.ops.find(kernel->indexOf(op));
    if (found == coverage.ops.end()
            ? op.flow == exec::Flow::Barrier || (op.accessSite != 0 && op.space == ptx::Space::Shared)
            : wantsSecondTrip && found->second.repeated != found->second.loops && found->second.taint != 0)
      return kernel->indexOf(op);
  }
  return std::nullopt;
}

bool TrialRunner::areDeliberate(ViewId one, ViewId other) const {
  return (usage.areAliases(one, other) && !doubtfulAliases.contains({one, other})) || movingViews.contains(one) ||
         movingViews.contains(other);
}

bool TrialRunner::isDeliberate(const TrialFault &fault, const ViewUsage &seen) const {
  if (fault.is(rules::OverwrittenTile)) return usefulCopies.contains(fault.access.op);
  return fault.is(rules::ViewOverlap) && !fault.isAlias && !seen.isAccident(fault.access.view, fault.other.view);
}

} // namespace tilecheck::analysis
