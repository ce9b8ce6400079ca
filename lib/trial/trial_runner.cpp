#include "trial_runner.h"

#include "severity.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/texts.h"
#include "tilecheck/frontend/ptx_input.h"
#include "trial_observer.h"
#include "usage_wording.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::analysis {
namespace {

using Cause = exec::Stop::Cause;
using Misfit = TrialOutcome::Misfit;

/// Warp instructions for the first block of a launch, and for each other, which mostly repeats it.
constexpr uint64_t kFirstBlockBudget = 1'500'000, kLaterBlockBudget = 300'000;
/// What compiling one PTX instruction and starting one block cost, in simulated ones.
constexpr uint64_t kCompileCost = 300, kBlockCost = 2'000;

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

void spend(uint64_t &budget, uint64_t cost) { budget -= std::min(budget, cost); }

Misfit misfitOf(const TrialFault &fault) {
  if ((fault.addressTaint() & kLoaded) != 0) return Misfit::None;
  return (fault.addressTaint() & kArgument) != 0 ? Misfit::Arguments : Misfit::Block;
}

TrialFault describeDeadlock(const TrialContext &context, const exec::Stop &stop, Taint taint) {
  const ThreadAccess waiter{.op = stop.op, .thread = stop.thread, .control = taint};
  TrialFault fault = context.faultAt(rules::DivergentBarrier, waiter, waiter, stop.message);
  for (const auto &[op, standing] : stop.standings)
    context.chains.addNote(fault.finding, context.chainOf(op), standing);
  fault.finding.help = "make every thread that a barrier counts arrive at it";
  return fault;
}

/// Says in `outcome` why a block ended early, unless a fault already does.
void explainStop(const TrialContext &context, const exec::Stop &stop, const TrialObserver &observer,
                 std::vector<TrialFault> &faults, TrialOutcome &outcome) {
  const unsigned line = context.placeOf(stop.op).line;
  const Taint taint = observer.branchTaint() & context.trial.madeUp();
  const bool isLaunchReal = context.trial.isVisible && !context.trial.launch.isBlockMadeUp;
  switch (stop.cause) {
  case Cause::Budget:
    if (!outcome.layout)
      addOnce(outcome.reasons,
              "a trial was cut short by its budget, so the code after its longest loop may be unchecked");
    break;
  case Cause::Deadlock:
    if ((taint & kLoaded) == 0 && isLaunchReal)
      faults.push_back(describeDeadlock(context, stop, taint));
    else
      addOnce(outcome.reasons, fmt::format("a trial on made-up values waits for ever on line {}", line));
    break;
  case Cause::Trap:
  case Cause::Assertion:
    addOnce(outcome.reasons, fmt::format("a trial stopped at the {} on line {}",
                                         stop.cause == Cause::Trap ? "trap" : "assertion", line));
    outcome.misfit = Misfit::Assertion;
    break;
  default:
    if (std::ranges::none_of(faults, [&](const TrialFault &fault) { return fault.access.op == stop.op; }))
      addOnce(outcome.reasons, fmt::format("a trial stopped at {} address on line {}",
                                           stop.cause == Cause::InvalidAddress ? "an invalid" : "a misaligned", line));
  }
}

void record(TrialFault fault, const Trial &trial, TrialOutcome &outcome) {
  const Standing standing = judge(fault, trial);
  if (standing == Standing::Assumed) {
    outcome.isConclusive &= fault.finding.severity == Severity::Note;
    if (!fault.need.empty() && fault.finding.severity != Severity::Note) addOnce(outcome.assumptions, fault.need);
    return;
  }
  if (standing == Standing::Possible) fault.finding.severity = std::min(fault.finding.severity, Severity::Warning);
  if (standing == Standing::Possible && (fault.taint() & kLoaded) != 0 && fault.finding.severity == Severity::Warning)
    fault.finding.related.push_back(
        {fault.finding.place, "this depends on values in global memory, which were made up"});
  outcome.faults.push_back(std::move(fault));
}

} // namespace

TrialRunner::TrialRunner(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains,
                         uint64_t &budget)
    : marked(marked),
      chains(chains),
      budget(budget),
      program(lower(marked, target, chains), memory, findArch(target)),
      kernel(&program.kernel(marked.function == nullptr ? marked.ptxSymbol : program.kernelSymbols().front())),
      usage(marked.views.size()) {
  spend(budget, kCompileCost * kernel->ops.size());
  for (const std::string &symbol : marked.constantSymbols)
    if (const std::optional<exec::Region> region = program.variable(symbol)) constants.push_back(*region);
}

TrialRunner::Arguments TrialRunner::pack(const TrialLaunch &launch) const {
  // Bytes that no field describes, such as a union's, are made-up zeros.
  Arguments packed{std::vector<std::byte>(kernel->parameterBytes),
                   std::vector<Taint>(kernel->parameterBytes, kArgument)};
  uint64_t buffers = 0;
  for (const TrialArgument &argument : launch.arguments) {
    if (argument.parameter >= kernel->parameters.size()) continue;
    const exec::Parameter &parameter = kernel->parameters[argument.parameter];
    if (argument.offset + argument.bytes > parameter.bytes || argument.bytes > sizeof argument.bits) continue;
    const bool isBuffer = argument.kind == frontend::ArgumentField::Kind::Pointer && argument.bits != 0;
    const uint64_t bits = isBuffer ? MadeUpMemory::bufferAddress(buffers++) : argument.bits;
    std::memcpy(&packed.bytes[parameter.offset + argument.offset], &bits, argument.bytes);
    std::fill_n(&packed.taints[parameter.offset + argument.offset], argument.bytes, argument.isMadeUp ? kArgument : 0);
  }
  return packed;
}

TrialOutcome TrialRunner::run(const Trial &trial) {
  const Arguments arguments = pack(trial.launch);
  TrialOutcome outcome;
  for (const DataPattern pattern :
       {DataPattern::Small, DataPattern::Ones, DataPattern::Zeros, DataPattern::Wide, DataPattern::Extreme}) {
    bool dataMatters = false;
    for (const uint64_t rank : trial.launch.blocks) {
      if (budget == 0) {
        outcome.isConclusive = false;
        addOnce(outcome.reasons, "the budget ran out before every launch was tried");
        return outcome;
      }
      const Taint influences = runBlock(trial, arguments, rank, pattern, outcome);
      const bool matters = (influences & kLoaded) != 0;
      dataMatters |= matters;
      if (outcome.misfit != Misfit::None && !trial.isVisible && !matters) return outcome;
      // Other blocks do just the same unless their index matters.
      if ((influences & kGrid) == 0 || (pattern != DataPattern::Small && matters)) break;
    }
    if (!dataMatters) break;
  }
  return outcome;
}

Taint TrialRunner::runBlock(const Trial &trial, const Arguments &arguments, uint64_t rank, DataPattern pattern,
                            TrialOutcome &outcome) {
  LaunchShape shape = trial.launch.shape;
  if (kernel->requiredCluster) shape.cluster = *kernel->requiredCluster;
  TrialContext context{marked, *kernel, chains, trial, ViewTable(marked, *kernel, shape.dynamicSharedBytes)};
  memory.reset(pattern);
  const auto endsBlock = [&](const TrialFault &fault) { return judge(fault, trial) == Standing::Assumed; };
  TrialObserver observer(context, {memory, arguments.taints, constants, usage, endsBlock});
  const exec::Launch launch{.kernel = kernel,
                            .shape = shape,
                            .arguments = arguments.bytes,
                            .instructionBudget =
                                std::min(budget, outcome.layout ? kLaterBlockBudget : kFirstBlockBudget),
                            .sample = {rank / shape.cluster.volume()}};
  const exec::Outcome ended = exec::execute(launch, memory, [&]() -> exec::Observer & { return observer; });
  spend(budget, kBlockCost + ended.warpInstructions);

  std::vector<TrialFault> faults = observer.takeFaults();
  if (!outcome.layout) std::ranges::move(observer.bankConflicts(), std::back_inserter(faults));
  if (pattern == DataPattern::Extreme) {
    std::erase_if(faults, [](const TrialFault &fault) {
      return !fault.is(rules::MissingBarrier) || (fault.addressTaint() & kLoaded) != 0;
    });
  } else if (const TrialFault *broken = observer.brokenAssumption()) {
    addOnce(outcome.assumptions, broken->need);
    outcome.misfit = std::max(outcome.misfit, misfitOf(*broken));
  } else if (ended.stop) {
    explainStop(context, *ended.stop, observer, faults, outcome);
  }
  for (const auto &[op, copies] : observer.tileCopies()) {
    if (copies.continuedAfterUse)
      usefulCopies.insert(op);
    else if (copies.wasted && copies.used)
      faults.push_back(describeReload(context, copies));
  }
  for (TrialFault &fault : faults) record(std::move(fault), trial, outcome);
  outcome.isConclusive &= !ended.stop && !observer.dependsOnDataOrSchedule();
  outcome.accessOps.merge(observer.accessOps());
  if (!outcome.layout) outcome.accessCosts = observer.accessCosts();
  if (!outcome.layout) outcome.layout = context.views;
  return observer.influences();
}

void TrialRunner::dropDeliberate(std::vector<TrialFault> &faults) const {
  std::erase_if(faults, [&](const TrialFault &fault) {
    if (fault.is(rules::OverwrittenTile)) return usefulCopies.contains(fault.access.op);
    return fault.is(rules::ViewOverlap) && !fault.isAlias && !usage.isAccident(fault.access.view, fault.other.view);
  });
}

} // namespace tilecheck::analysis
