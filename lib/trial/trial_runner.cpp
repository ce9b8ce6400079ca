#include "trial_runner.h"

#include "faults.h"
#include "racing_loads.h"
#include "tilecheck/check/stops.h"
#include "tilecheck/core/error.h"
#include "tilecheck/frontend/ptx_input.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::analysis {
namespace {

using Cause = exec::Stop::Cause;

/// A loop may take this part of a block's budget where the launch is the program's own, as a trial that is not cut
/// short can be a proof; and this part in a later block, which mostly repeats the first, or under made-up sizes.
constexpr uint64_t kPartForFixedLoops = 2, kPartForOtherLoops = 10;
/// The buffer in which a grid's barrier counts.
constexpr uint64_t kGridWorkspace = 4096;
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

uint64_t clusterOf(uint64_t block, const LaunchShape &shape) {
  const Dim3 index = shape.grid.positionOf(block), size = shape.cluster;
  return (uint64_t{index.z / size.z} * (shape.grid.y / size.y) + index.y / size.y) * (shape.grid.x / size.x) +
         index.x / size.x;
}

bool mapsToOtherBlocks(const exec::Kernel &kernel) {
  return std::ranges::any_of(kernel.info, [](const auto &info) { return info.mnemonic.starts_with("mapa"); });
}

/// Whether one way out of a branch comes to a trap with nothing that touches shared memory or waits on the way.
bool leadsStraightTo(const exec::Kernel &kernel, const Pilot::Fork &fork, uint32_t trap) {
  uint32_t at = fork.isTaken ? kernel.ops[fork.op].target : fork.op + 1;
  for (size_t steps = 0; at != trap && at < kernel.ops.size() && steps < kernel.ops.size(); ++steps) {
    const exec::Op &op = kernel.ops[at];
    const bool goesOn = op.flow == exec::Flow::Next || op.flow == exec::Flow::Branch;
    if (!goesOn || op.space == ptx::Space::Shared || at == kernel.info[fork.op].join) return false;
    at = op.flow == exec::Flow::Branch ? op.target : at + 1;
  }
  // An instruction that refuses its operands is no assertion.
  const std::string &mnemonic = kernel.info[trap].mnemonic;
  return at == trap && (mnemonic == "trap" || mnemonic.starts_with("call"));
}

std::string describeStop(const exec::Stop &stop, const std::string &mnemonic, const std::string &line) {
  if (stop.cause == Cause::Trap && mnemonic.find(".tensor") != std::string::npos)
    return fmt::format("a trial stopped at the tensor copy on {}, as the contents of its map are not known", line);
  switch (stop.cause) {
  case Cause::Budget: return fmt::format("a trial used up its budget on {}; raise it with --budget", line);
  case Cause::Deadlock: return fmt::format("a trial waits for ever on {}", line);
  case Cause::Trap: return fmt::format("a trial stopped at the trap on {}", line);
  case Cause::Assertion: return fmt::format("a trial stopped at the assertion on {}", line);
  case Cause::InvalidAddress: return fmt::format("a trial stopped at an invalid address on {}", line);
  default: return fmt::format("a trial stopped at a misaligned address on {}", line);
  }
}

} // namespace

TrialRunner::TrialRunner(const frontend::MarkedKernel &marked, const std::string &target, const ChainReader &chains,
                         uint64_t blockBudget)
    : marked(marked),
      chains(chains),
      blockBudget(blockBudget),
      program(lower(marked, target, chains), memory, findArch(target)),
      kernel(&program.kernel(marked.function == nullptr ? marked.ptxSymbol : program.kernelSymbols().front())),
      names(*kernel, {}, chains, ViewTable(marked.arrays, marked.views, *kernel, 0), marked.chains),
      nest(*kernel),
      usage(marked.views.size()) {
  work += kCompileCost * kernel->ops.size();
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

TrialOutcome TrialRunner::run(const Trial &trial, const TrialSettings &settings) {
  const Arguments arguments = pack(trial.launch);
  std::optional<ViewUsage> scratch = settings.isTentative ? std::optional(usage) : std::nullopt;
  ViewUsage &seen = scratch ? *scratch : usage;
  const ViewUsage before = usage;
  TrialOutcome outcome;
  for (const uint64_t rank : trial.launch.blocks) {
    while (!runBlock(trial, settings, arguments, rank, seen, outcome)) {
    }
    // Other blocks do just the same unless their index matters.
    if (settings.runsOneBlock || !outcome.stop.empty() || ((outcome.influence | outcome.branches) & kGrid) == 0) break;
  }
  const auto missesWrites = [](const TrialFault &fault) {
    return isStray(fault) || fault.is(rules::UninitializedRead);
  };
  if (!settings.isTentative && trial.launch.isBlockMadeUp && std::ranges::any_of(outcome.faults, missesWrites))
    for (size_t one = 0; one < marked.views.size(); ++one)
      for (size_t other = 0; other < marked.views.size(); ++other)
        if (usage.areAliases(one, other) && !before.areAliases(one, other)) doubtfulAliases.emplace(one, other);
  if (firstUncovered(outcome.coverage, false)) outcome.influence |= outcome.branches;
  if (settings.isTentative)
    std::erase_if(outcome.faults, [&](const TrialFault &fault) { return isDeliberate(fault, seen); });
  return outcome;
}

bool TrialRunner::runBlock(const Trial &trial, const TrialSettings &settings, const Arguments &arguments, uint64_t rank,
                           ViewUsage &seen, TrialOutcome &outcome) {
  LaunchShape shape = trial.launch.shape;
  if (kernel->requiredCluster) shape.cluster = *kernel->requiredCluster;
  TrialContext context(marked, *kernel, chains, trial);
  memory.reset(settings.pattern);
  const bool mayProve =
      !outcome.layout && settings == TrialSettings() && !trial.launch.isBlockMadeUp && !trial.launch.hasMadeUpSizes();
  const uint64_t allowance = blockBudget / (mayProve ? kPartForFixedLoops : kPartForOtherLoops);
  const Pilot::Course course{nest, allowance, assertions, settings.passesEveryAssertion};
  Pilot pilot(context, {memory, arguments.taints, constants, seen}, course);
  const exec::Launch launch{.kernel = kernel,
                            .shape = shape,
                            .arguments = arguments.bytes,
                            .instructionBudget = blockBudget,
                            .sample = {clusterOf(rank, shape)},
                            .gridWorkspace = MadeUpMemory::bufferAddress(kGridWorkspace)};
  const exec::Outcome ended = exec::execute(launch, memory, [&]() -> exec::Observer & { return pilot; });
  work += kBlockCost + ended.warpInstructions;

  if (ended.stop && (ended.stop->cause == Cause::Trap || ended.stop->cause == Cause::Assertion)) {
    const Pilot::Fork &fork = pilot.lastFork(ended.stop->thread);
    if (fork.op != LoopNest::kNone && leadsStraightTo(*kernel, fork, ended.stop->op)) {
      const bool isNew = assertions.try_emplace(fork.op, fork.isTaken).second;
      if (isNew && pilot.passes(fork.taint)) return false;
    }
    outcome.failsAssertion = true;
  }

  std::vector<TrialFault> faults = pilot.takeFaults();
  outcome.loadsBytes |= memory.hasMadeUpBytes;
  RacingLoads::Races races;
  for (const TrialFault &fault : faults)
    if (const ThreadAccess *load = RacingLoads::loadOf(fault)) {
      races.loads.insert(load->op);
      races.stores.insert(load == &fault.access ? fault.other.op : fault.access.op);
    }
  // What follows a stop is not known, and may use the value.
  if (!races.loads.empty() && !ended.stop && !settings.isTentative) {
    for (const bool areWritersKnown : {false, true}) {
      races.areWritersKnown = areWritersKnown;
      TrialContext again(marked, *kernel, chains, trial);
      memory.reset(settings.pattern);
      RacingLoads follower(again, {memory, arguments.taints, constants, seen}, course, races);
      work +=
          kBlockCost + exec::execute(launch, memory, [&]() -> exec::Observer & { return follower; }).warpInstructions;
    }
    if (!races.isValueUsed) {
      std::ranges::copy_if(faults, std::back_inserter(outcome.doubtfulFaults), RacingLoads::loadOf);
      std::erase_if(faults, RacingLoads::loadOf);
    }
    outcome.isExhaustive = false;
  }
  if (!outcome.layout && !settings.isTentative) std::ranges::move(pilot.bankConflicts(), std::back_inserter(faults));
  const Taint branches = pilot.branchTaint() & trial.madeUp();
  if (ended.stop && ended.stop->cause == Cause::Deadlock && (branches & kLoaded) == 0 && !trial.launch.isBlockMadeUp)
    faults.emplace_back(check::describeDeadlock(*ended.stop, context)).access.control = branches;
  for (const auto &[op, copies] : pilot.tileCopies()) {
    if (copies.continuedAfterUse && !settings.isTentative) usefulCopies.insert(op);
    if (!copies.continuedAfterUse && copies.wasted && copies.used) faults.push_back(describeReload(context, copies));
  }
  // With no launch to say how large the cluster is, the block that an access misses may well be there.
  const bool lacksCluster = !trial.isVisible && shape.cluster.volume() == 1 && mapsToOtherBlocks(*kernel);
  outcome.isExhaustive &= !lacksCluster;
  for (TrialFault &fault : faults) {
    fault.isBetweenTrips = fault.access.op == fault.other.op && pilot.collidesOnlyBetweenTrips(fault.access.op);
    const bool isDoubtful = pilot.mayHaveCaused(fault) || (lacksCluster && isStray(fault));
    (isDoubtful ? outcome.doubtfulFaults : outcome.faults).push_back(std::move(fault));
  }
  for (size_t view = 0; view < context.views.size() && !settings.isTentative; ++view)
    if (context.views[view].varies) movingViews.insert(view);

  if (ended.stop)
    outcome.stop = describeStop(*ended.stop, kernel->info[ended.stop->op].mnemonic, describeLine(ended.stop->op));
  else
    outcome.finishedBlocks.push_back(rank);
  if (pilot.brokenAssertion) outcome.brokenAssertion = pilot.brokenAssertion;
  outcome.isExhaustive &= !ended.stop && !pilot.hasSteered && !pilot.dependsOnDataOrSchedule();
  outcome.coverage.include(pilot.coverage());
  outcome.influence |= pilot.influence();
  outcome.branches |= pilot.branchTaint();
  if (!outcome.layout) outcome.accessCosts = pilot.accessCosts();
  if (!outcome.layout) outcome.layout = context.views;
  return true;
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
