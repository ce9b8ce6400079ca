#include "trial_run.h"

#include "faults.h"
#include "tilecheck/check/dropped_loads.h"
#include "tilecheck/check/stops.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using Cause = exec::Stop::Cause;

/// A loop may take this part of a block's budget where a trial that is not cut short can be a proof; this part in a
/// later block, which mostly repeats the first, or under made-up sizes; and this where only global memory is checked.
constexpr uint64_t kPartForProofs = 2, kPartForOtherLoops = 10, kPartForGlobalMemory = 64;
/// The buffers in which a grid's barrier counts, and in which all tensors lie.
constexpr uint64_t kGridWorkspace = 4096, kTensors = 4097;
/// What starting one block costs, in simulated instructions.
constexpr uint64_t kBlockCost = 2'000;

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

} // namespace

TrialRunner::Run::Run(TrialRunner &runner, const Trial &trial, const TrialSettings &settings, ViewUsage &seen)
    : runner(runner),
      kernel(*runner.kernel),
      trial(trial),
      settings(settings),
      seen(seen),
      shape(trial.launch.shape),
      arguments(kernel, trial.launch),
      tensorMaps(arguments.isConstant, MadeUpMemory::bufferAddress(kTensors)) {
  if (kernel.requiredCluster) shape.cluster = *kernel.requiredCluster;
  runner.memory.tensorMaps = &tensorMaps;
}

TrialOutcome TrialRunner::Run::finish() {
  while (!runBlocks()) outcome = {};
  if (global) {
    outcome.globalWork = global->work;
    if (outcome.stop.empty()) excuseRacingLoads(outcome.faults, outcome.finishedBlocks, std::move(globalRaces));
  }
  runner.memory.tensorMaps = nullptr;
  return std::move(outcome);
}

bool TrialRunner::Run::runBlocks() {
  if (settings.checksGlobalMemory) {
    global.emplace(arguments.buffers, (MadeUpMemory::bufferAddress(1) - MadeUpMemory::bufferAddress(0)) / 2,
                   runner.memory, runner.standIns);
    globalRaces = {};
  }
  std::set<uint64_t> clusters;
  for (const uint64_t rank : trial.launch.blocks) {
    if (!global || clusters.empty()) runner.memory.reset(settings.pattern);
    if (!clusters.insert(clusterOf(rank, shape)).second) {
      outcome.finishedBlocks.push_back(rank);
      continue;
    }
    if (!runBlock(rank)) return false;
    // Other blocks do just the same to their shared memory unless their index matters.
    const bool doesIndexMatter = global || ((outcome.influence | outcome.branches) & kGrid) != 0;
    if (settings.runsOneBlock || !outcome.stop.empty() || !doesIndexMatter) break;
  }
  return true;
}

Pilot::Course TrialRunner::Run::course() const {
  const bool isProgramsOwn =
      !outcome.layout && settings == TrialSettings() && !trial.launch.isBlockMadeUp && !trial.launch.hasMadeUpSizes();
  const uint64_t part = global                             ? kPartForGlobalMemory
                        : isProgramsOwn || settings.isCase ? kPartForProofs
                                                           : kPartForOtherLoops;
  return {runner.nest, runner.blockBudget / part, runner.assertions, settings.passesEveryAssertion};
}

TrialObserver::Surroundings TrialRunner::Run::surroundings(GlobalAccesses *watched) {
  return {runner.memory, arguments.taints, runner.constants, seen, watched};
}

exec::Outcome TrialRunner::Run::execute(uint64_t rank, Pilot &pilot) {
  const exec::Launch launch{.kernel = &kernel,
                            .shape = shape,
                            .arguments = arguments.bytes,
                            .instructionBudget = runner.blockBudget,
                            .sample = {clusterOf(rank, shape)},
                            .gridWorkspace = MadeUpMemory::bufferAddress(kGridWorkspace)};
  exec::Outcome ended = exec::execute(launch, runner.memory, [&]() -> exec::Observer & { return pilot; });
  runner.work += kBlockCost + ended.warpInstructions;
  if (!ended.stop || ended.stop->cause != Cause::Deadlock) return ended;
  // A warp that waits stands anywhere in its loop.
  const auto moveToWait = [&](uint32_t &op) {
    const uint32_t loop = runner.nest.loopOf[op];
    if (loop != LoopNest::kNone && runner.nest.loops[loop].pollsMbarrier) op = runner.nest.loops[loop].poll;
  };
  moveToWait(ended.stop->op);
  for (auto &[op, phrase] : ended.stop->standings) moveToWait(op);
  return ended;
}

bool TrialRunner::Run::learnsAssertion(const exec::Stop &stop, const Pilot &pilot) {
  if (stop.cause != Cause::Trap && stop.cause != Cause::Assertion) return false;
  outcome.failsAssertion = true;
  const Pilot::Fork &fork = pilot.lastFork(stop.thread);
  return fork.op != LoopNest::kNone && leadsStraightTo(kernel, fork, stop.op) &&
         runner.assertions.try_emplace(fork.op, fork.isTaken).second && pilot.passes(fork.taint);
}

bool TrialRunner::Run::runBlock(uint64_t rank) {
  TrialContext context(runner.marked, kernel, runner.chains, trial);
  BankSampler sampler(context, runner.joinability);
  TrialObserver::Surroundings around = surroundings(global ? &*global : nullptr);
  if (!global && !outcome.layout && !settings.isTentative) around.sampler = &sampler;
  Pilot pilot(context, around, course());
  if (global)
    pilot.racingLoadFound = [&](const check::RacingLoad &load) {
      globalRaces.globalLoads.emplace(load.clusterRank, load.thread, load.op, load.byte);
    };
  const exec::Outcome ended = execute(rank, pilot);
  if (tensorMaps.sizeBoxes(kernel, shape) || (ended.stop && learnsAssertion(*ended.stop, pilot))) return false;

  outcome.loadsBytes |= runner.memory.hasMadeUpBytes;
  outcome.wasSteered |= pilot.hasSteered;
  sampler.finish(!pilot.hasSteered && !ended.stop && !trial.launch.hasMadeUpSizes());
  global ? takeGlobalFaults(pilot) : takeSharedFaults(rank, pilot, context, ended, sampler);
  if (ended.stop)
    outcome.stop = describeStop(*ended.stop);
  else
    outcome.finishedBlocks.push_back(rank);
  if (pilot.brokenAssertion) outcome.brokenAssertion = pilot.brokenAssertion;
  outcome.isExhaustive &=
      !ended.stop && !pilot.hasSteered && !pilot.dependsOnDataOrSchedule() && !tensorMaps.hasMadeUp();
  outcome.endsAtRest &= pilot.endsAtRest;
  outcome.coverage.include(pilot.coverage());
  outcome.influence |= pilot.influence();
  outcome.branches |= pilot.branchTaint();
  if (!outcome.layout) outcome.accessCosts = sampler.costs();
  if (!outcome.layout) outcome.layout = context.views;
  return true;
}

void TrialRunner::Run::excuseUnlessUsed(std::vector<TrialFault> &faults, const RacingLoads::Races &followed,
                                        const std::function<const ThreadAccess *(const TrialFault &)> &loadOf) {
  outcome.isExhaustive = false;
  if (followed.isValueUsed) return;
  std::ranges::copy_if(faults, std::back_inserter(outcome.doubtfulFaults), loadOf);
  std::erase_if(faults, loadOf);
}

void TrialRunner::Run::excuseRacingLoads(std::vector<TrialFault> &faults, std::span<const uint64_t> ranks,
                                         RacingLoads::Races races) {
  for (const TrialFault &fault : faults)
    if (const ThreadAccess *load = RacingLoads::loadOf(fault)) {
      races.loads.insert(load->op);
      races.stores.insert(load == &fault.access ? fault.other.op : fault.access.op);
    }
  if (races.loads.empty() || settings.isTentative) return;
  for (const bool areWritersKnown : {false, true}) {
    if (global && !areWritersKnown) continue;
    races.areWritersKnown = areWritersKnown;
    runner.memory.reset(settings.pattern);
    for (const uint64_t rank : ranks) {
      TrialContext context(runner.marked, kernel, runner.chains, trial);
      RacingLoads follower(context, surroundings(nullptr), course(), races);
      if (!races.isValueUsed) execute(rank, follower);
    }
  }
  excuseUnlessUsed(faults, races, RacingLoads::loadOf);
}

void TrialRunner::Run::excuseDeadLoads(std::vector<TrialFault> &faults, uint64_t rank) {
  const auto loadOf = [&](const TrialFault &fault) -> const ThreadAccess * {
    if ((!fault.is(rules::AsyncHazard) && !fault.is(rules::MissingBarrier)) || fault.finding.accesses.empty() ||
        fault.access.isAsync == fault.other.isAsync)
      return nullptr;
    const ThreadAccess &plain = fault.access.isAsync ? fault.other : fault.access;
    return kernel.ops[plain.op].role == exec::Role::Load ? &plain : nullptr;
  };
  RacingLoads::Races races{.areWritersKnown = true, .alwaysRace = true};
  for (const TrialFault &fault : faults)
    if (const ThreadAccess *load = loadOf(fault)) races.loads.insert(load->op);
  if (races.loads.empty() || settings.isTentative) return;
  runner.memory.reset(settings.pattern);
  TrialContext context(runner.marked, kernel, runner.chains, trial);
  RacingLoads follower(context, surroundings(nullptr), course(), races);
  // It takes no longer than the trial did, and must not leave a faulty kernel with fewer launches to try.
  const uint64_t work = runner.work;
  execute(rank, follower);
  runner.work = work;
  excuseUnlessUsed(faults, races, loadOf);
}

void TrialRunner::Run::excuseShuffledLoads(std::vector<TrialFault> &faults, uint64_t rank) {
  const auto mayBeOrdered = [](const TrialFault &fault) {
    return RacingLoads::loadOf(fault) == &fault.other &&
           fault.access.thread / kWarpSize == fault.other.thread / kWarpSize;
  };
  const auto exchanges = [](const exec::Op &op) { return op.flow == exec::Flow::Converge && op.outputCount != 0; };
  if (settings.isTentative || std::ranges::none_of(faults, mayBeOrdered) || std::ranges::none_of(kernel.ops, exchanges))
    return;
  check::DroppedLoads loads(kernel);
  for (const bool follows : {false, true}) {
    runner.memory.reset(settings.pattern);
    TrialContext context(runner.marked, kernel, runner.chains, trial);
    Pilot pilot(context, surroundings(nullptr), course());
    if (follows)
      loads.follow(pilot);
    else
      pilot.racingLoadFound = [&](const check::RacingLoad &load) { loads.add(load); };
    execute(rank, pilot);
  }
  const std::set<check::Hazard::Key> harmless = loads.harmlessHazards();
  const auto isOrdered = [&](const TrialFault &fault) {
    const auto [first, second] = std::minmax(fault.access.op, fault.other.op);
    return mayBeOrdered(fault) && harmless.contains({fault.finding.rule, Severity::Error, first, second});
  };
  std::ranges::copy_if(faults, std::back_inserter(outcome.doubtfulFaults), isOrdered);
  std::erase_if(faults, isOrdered);
}

bool TrialRunner::Run::restsOnTensorMap(const TrialFault &fault) const {
  if (!tensorMaps.hasGuessed && !tensorMaps.isStuck) return false;
  if (fault.is(rules::UninitializedRead) || fault.is(rules::ViewOverlap) || fault.is(rules::DivergentBarrier))
    return true;
  const auto isTensorCopy = [&](uint32_t op) { return kernel.info[op].mnemonic.find(".tensor") != std::string::npos; };
  // Boxes that are too large for their tiles do not fit them in any order.
  return (isTensorCopy(fault.access.op) || isTensorCopy(fault.other.op)) && !isStray(fault) &&
         !tensorMaps.isSureToWrite(fault.access.offset);
}

void TrialRunner::Run::takeSharedFaults(uint64_t rank, Pilot &pilot, const TrialContext &context,
                                        const exec::Outcome &ended, const BankSampler &sampler) {
  std::vector<TrialFault> faults = pilot.takeFaults();
  // Also after a stop: what follows it may use a racing value, but nothing shows that it does.
  excuseRacingLoads(faults, {&rank, 1}, {});
  excuseShuffledLoads(faults, rank);
  if (!ended.stop) excuseDeadLoads(faults, rank);
  std::ranges::move(sampler.conflicts(), std::back_inserter(faults));
  const Taint branches = pilot.branchTaint() & trial.madeUp();
  if (ended.stop && ended.stop->cause == Cause::Deadlock && (branches & kLoaded) == 0 && !trial.launch.isBlockMadeUp)
    faults.emplace_back(check::describeDeadlock(*ended.stop, context)).access.control = branches;
  for (const auto &[op, copies] : pilot.tileCopies()) {
    if (copies.continuedAfterUse && !settings.isTentative) runner.usefulCopies.insert(op);
    if (!copies.continuedAfterUse && copies.wasted && copies.used) faults.push_back(describeReload(context, copies));
  }
  // With no launch to say how large the cluster is, the block that an access misses may well be there.
  const bool lacksCluster =
      (!trial.isVisible || trial.launch.isClusterMadeUp) && shape.cluster.volume() == 1 && mapsToOtherBlocks(kernel);
  outcome.isExhaustive &= !lacksCluster;
  for (TrialFault &fault : faults) {
    fault.isBetweenTrips = fault.access.op == fault.other.op && pilot.collidesOnlyBetweenTrips(fault.access.op);
    const bool isDoubtful = pilot.mayHaveCaused(fault) || (lacksCluster && isStray(fault)) || restsOnTensorMap(fault);
    (isDoubtful ? outcome.doubtfulFaults : outcome.faults).push_back(std::move(fault));
  }
  for (size_t view = 0; view < context.views.size() && !settings.isTentative; ++view)
    if (context.views[view].varies) runner.movingViews.insert(view);
}

void TrialRunner::Run::takeGlobalFaults(Pilot &pilot) {
  std::vector<TrialFault> faults = pilot.takeFaults();
  // What comes out of shared memory after a fault there is no better than made up.
  const bool isSpoilt = std::ranges::any_of(faults, [](const TrialFault &one) { return isStray(one) || isRace(one); });
  for (TrialFault &fault : faults) {
    if (!isGlobal(fault) ||
        std::ranges::any_of(outcome.faults, [&](const TrialFault &known) { return isSameFault(known, fault); }))
      continue;
    fault.mayBeBetweenBlocks = fault.is(rules::GlobalRace) && outcome.layout;
    if (fault.mayBeBetweenBlocks) fault.access.control |= kGrid;
    const bool isSteered = outcome.wasSteered && (fault.isDoubleWrite || (fault.taint() & kLoaded) != 0);
    const bool isDoubtful = isSteered || (fault.taint() & pilot.passedAssertions) != 0 ||
                            (isSpoilt && (fault.isDoubleWrite || (fault.taint() & trial.madeUp()) != 0));
    (isDoubtful ? outcome.doubtfulFaults : outcome.faults).push_back(std::move(fault));
  }
}

std::string TrialRunner::Run::describeStop(const exec::Stop &stop) const {
  const std::string line = runner.describeLine(stop.op);
  if (tensorMaps.isStuck)
    return fmt::format("a trial stopped on {}, as the boxes of its tensor maps are not known", line);
  switch (stop.cause) {
  case Cause::Budget: return fmt::format("a trial used up its budget on {}; raise it with --budget", line);
  case Cause::Deadlock: return fmt::format("a trial waits for ever on {}", line);
  case Cause::Trap:
    return kernel.info[stop.op].mnemonic == "trap"
               ? fmt::format("a trial stopped at the trap on {}", line)
               : fmt::format("a trial stopped on {}, where a thread {}", line, stop.message);
  case Cause::Assertion: return fmt::format("a trial stopped at the assertion on {}", line);
  case Cause::InvalidAddress: return fmt::format("a trial stopped at an invalid address on {}", line);
  default: return fmt::format("a trial stopped at a misaligned address on {}", line);
  }
}

} // namespace tilecheck::analysis
