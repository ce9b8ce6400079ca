#include "launch_runs.h"

#include "tilecheck/race/global_history.h"
#include "tracer.h"

#include <fmt/format.h>

#include <deque>
#include <ranges>

namespace tilecheck::check {
namespace {

using Observers = std::vector<std::unique_ptr<LaunchObserver>>;

/// Another schedule has at most so many clusters, and gives each, and all, so many warp instructions.
constexpr uint64_t kOtherClusters = 64, kOtherClusterBudget = 1 << 18, kOtherBudget = 1 << 22;

/// Ends a warp's turn once it has polled one word of global memory twice. Each poll costs the checkers a release's
/// whole clock, and the blocks at a grid's barrier would otherwise spend most of a launch on that.
class SpinCutter final : public Checker {
public:
  explicit SpinCutter(Signals &signals) : signals(signals) {}

  static bool isNeeded(const exec::Kernel &kernel, Signals &signals) {
    return std::ranges::any_of(kernel.ops, [&](const exec::Op &op) {
      return op.scope == exec::Scope::Device && op.space != ptx::Space::Shared && signals.isWait(kernel.indexOf(op));
    });
  }

  void clusterStarted(exec::Cluster &) override {
    last = {};
    cuts = 0;
  }

  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    exec::Cluster &cluster = *access.warp->cluster;
    const Poll poll{access.op, access.warp, window.origin + access.lowest};
    const bool waits = signals.isWait(cluster.kernel.indexOf(*access.op));
    if (!waits) cuts = 0;
    if (std::exchange(last, poll) != poll || !waits || cuts == kMaxCuts) return;
    ++cuts;
    cluster.polled = true;
    cluster.allWarps()[access.warp->index].stall();
  }

private:
  using Poll = std::tuple<const exec::Op *, const exec::Warp *, uint64_t>;
  /// In a row. An endless wait spends its budget sooner in whole turns.
  static constexpr uint32_t kMaxCuts = 1 << 14;

  Signals &signals;
  Poll last;
  uint32_t cuts = 0;
};

/// What one thread would have found, had it run every cluster up to the one that stopped. How far other threads got
/// after that is chance.
std::vector<Fault> faultsOf(const Observers &observers, const std::optional<exec::Stop> &stop,
                            std::set<Hazard::Key> dismissed) {
  std::vector<LaunchObserver::Found *> all;
  for (const auto &observer : observers) {
    dismissed.merge(observer->refuted);
    for (LaunchObserver::Found &found : observer->found)
      if (!stop || found.clusterRank <= stop->clusterRank) all.push_back(&found);
  }
  std::ranges::stable_sort(all, {}, &LaunchObserver::Found::clusterRank);
  std::vector<Fault> faults;
  for (LaunchObserver::Found *found : all)
    if (dismissed.insert(found->key).second) faults.push_back(std::move(found->fault));
  return faults;
}

bool overlaps(const LaunchFootprint::Ranges &ranges, uint64_t first, uint64_t end) {
  const auto after = ranges.lower_bound(end);
  return after != ranges.begin() && std::prev(after)->second > first;
}

/// The launch's clusters at those places of its order.
std::vector<uint64_t> ranksBetween(const exec::Launch &launch, uint64_t first, uint64_t end) {
  const uint64_t count =
      launch.sample.empty() ? launch.shape.grid.volume() / launch.shape.cluster.volume() : launch.sample.size();
  std::vector<uint64_t> ranks;
  for (uint64_t at = first; at < std::min(end, count); ++at)
    ranks.push_back(launch.sample.empty() ? at : launch.sample[at]);
  return ranks;
}

bool readsSignals(const exec::Kernel &kernel) {
  return std::ranges::any_of(kernel.ops, [&](const exec::Op &op) {
    return (op.scope == exec::Scope::Device || op.isVolatile) && op.space != ptx::Space::Shared &&
           kernel.info[kernel.indexOf(op)].isResultRead;
  });
}

void addNew(std::vector<Fault> &faults, std::vector<Fault> more) {
  const auto opsOf = [](const Fault &fault) { return std::minmax(fault.access.op, fault.other.op); };
  for (Fault &fault : more)
    if (std::ranges::none_of(faults, [&](const Fault &known) {
          return opsOf(known) == opsOf(fault) && known.finding.severity >= fault.finding.severity;
        }))
      faults.push_back(std::move(fault));
}

} // namespace

LaunchRuns::LaunchRuns(const exec::Launch &launch, exec::GlobalMemory &memory, const Names &names,
                       const TraceRequest *trace)
    : launch(launch), memory(memory), names(names), trace(trace), footprint(launch.kernel->narrowestGlobalWrite) {}

LaunchRuns::Result LaunchRuns::check(bool isEnabled) {
  const exec::Kernel &kernel = *launch.kernel;
  if (!isEnabled) {
    exec::Observer blind;
    return {.outcome = exec::execute(launch, memory, [&]() -> exec::Observer & { return blind; }),
            .traffic = std::vector<SiteTraffic>(kernel.accessSites.size())};
  }
  // What a kernel does to the heap cannot be undone, so its only run watches everything.
  const LaunchFootprint::Ranges everything{{0, UINT64_MAX}};
  if (kernel.usesHeap) contested = everything;
  std::optional<DroppedLoads> loads(kernel);
  Result result = run(*loads, false);
  if (kernel.usesHeap) return result;
  if (result.doubtsRepeat) {
    mayRepeat = false;
    footprint.undo();
    footprint.forget();
    result = run(loads.emplace(kernel), false);
  }

  // An endless loop would only spend its budget again. The report says that the check is incomplete.
  if (result.outcome.stop && result.outcome.stop->cause == exec::Stop::Cause::Budget) return result;
  std::vector<Fault> more;
  if (LaunchFootprint::Ranges ranges = footprint.contested(); !ranges.empty()) {
    contested = std::move(ranges);
    // A block may come after another's release only because it started later.
    std::vector<uint64_t> ranks = ranksBetween(launch, 0, kOtherClusters + 1);
    std::ranges::reverse(ranks);
    if (!result.outcome.stop && ranks.size() > 1 && ranks.size() <= kOtherClusters && readsSignals(kernel))
      more = racesUnder({ranks});
    footprint.undo();
    result = run(loads.emplace(kernel), false);
  }
  // What follows a stop is not known, and may use a value.
  if (!result.outcome.stop && loads->isWorthFollowing()) {
    footprint.undo();
    result = run(*loads, true);
  }
  using enum exec::Stop::Cause;
  if (const auto &stop = result.outcome.stop;
      stop && (stop->cause == InvalidAddress || stop->cause == MisalignedAddress)) {
    const uint64_t place = launch.sample.empty()
                               ? stop->clusterRank
                               : std::ranges::find(launch.sample, stop->clusterRank) - launch.sample.begin();
    Schedule oneByOne;
    for (const uint64_t rank : ranksBetween(launch, place - std::min<uint64_t>(place, 1), place + kOtherClusters))
      oneByOne.push_back({rank});
    contested = everything;
    addNew(more, racesUnder(oneByOne));
  }
  addNew(result.faults, std::move(more));
  return result;
}

/// Lanes at a bad address only stand still. So all that happens is the start of a run that the launch may have on a
/// GPU, and each race in it is real.
std::vector<Fault> LaunchRuns::racesUnder(const Schedule &schedule) {
  DroppedLoads loads(*launch.kernel);
  footprint.undo();
  std::vector<Fault> faults = run(loads, false, schedule).faults;
  if (loads.isWorthFollowing()) {
    footprint.undo();
    faults = run(loads, true, schedule).faults;
  }
  mergeCauses(faults);
  std::erase_if(faults, [](const Fault &fault) {
    return !(fault.is(rules::GlobalRace) || fault.is(rules::MissingBarrier)) || fault.finding.accesses.empty();
  });
  return faults;
}

LaunchRuns::Result LaunchRuns::run(DroppedLoads &loads, bool follows, const Schedule &schedule) {
  Result result{.traffic = std::vector<SiteTraffic>(launch.kernel->accessSites.size())};
  exec::Launch own = launch;
  own.mayRepeat = mayRepeat && !contested && !follows && trace == nullptr;
  GlobalHistory history;
  if (contested) {
    own.threads = 1;
    history.isWatched = [&](uint64_t line) { return overlaps(*contested, line, line + GlobalHistory::kLineBytes); };
  }

  std::deque<Names> namesOfObservers;
  Observers observers;
  const auto makeObserver = [&]() -> exec::Observer & {
    Names &ownNames = namesOfObservers.emplace_back(names);
    LaunchObserver &observer = *observers.emplace_back(trace != nullptr && schedule.empty()
                                                           ? std::make_unique<Tracer>(ownNames, *trace, result.trace)
                                                           : std::make_unique<LaunchObserver>(ownNames));
    if (contested) observer.globalHistory = &history;
    observer.judgesAgreements = schedule.empty();
    if (SpinCutter::isNeeded(*launch.kernel, *observer.signals))
      observer.add(std::make_unique<SpinCutter>(*observer.signals), {.globalAccesses = true});
    if (follows)
      loads.follow(observer);
    else
      observer.racingLoadFound = [&](const RacingLoad &load) { loads.add(load); };
    // The screen also keeps what it takes to undo the run.
    if (!follows && !launch.kernel->usesHeap) observer.screen.emplace(footprint, observer.ordering, *observer.signals);
    return observer;
  };
  if (schedule.empty()) result.outcome = exec::execute(own, memory, makeObserver);
  for (uint64_t spent = 0; const std::vector<uint64_t> &ranks : schedule) {
    own.sample = ranks;
    own.stallsAtBadAddress = true;
    own.instructionBudget = std::min(launch.instructionBudget, kOtherClusterBudget);
    own.progress = nullptr;
    spent += exec::execute(own, memory, makeObserver).warpInstructions;
    if (spent > kOtherBudget) break;
  }
  for (const auto &observer : observers)
    if (observer->screen) observer->screen->finishLaunch();
  result.doubtsRepeat = std::ranges::any_of(observers, &LaunchObserver::doubtsRepeat);
  if (result.doubtsRepeat) return result;

  for (const auto &observer : observers) {
    const std::vector<SiteTraffic> traffic = observer->traffic();
    for (size_t site = 0; site < traffic.size(); ++site) result.traffic[site].add(traffic[site]);
    observer->sectors.addTo(result.sectors);
  }
  const std::optional<exec::Stop> &stop = result.outcome.stop;
  result.faults = faultsOf(observers, stop, follows && !stop ? loads.harmlessHazards() : std::set<Hazard::Key>());
  if (history.hasLostReads)
    result.notices.push_back(fmt::format(
        "'{}' reads memory that its threads share too often to keep each read, so a later write may race unseen",
        launch.kernel->name));
  return result;
}

} // namespace tilecheck::check
