#include "launch_observer.h"

#include <algorithm>

namespace tilecheck::check {

/// The checks of shared memory would be told the same as in the model, and so would find the same; only steered
/// accesses need a screen. The checks of global memory run as ever.
class LaunchObserver::RepeatObserver final : public exec::Observer {
public:
  RepeatObserver(LaunchObserver &owner, Model &model, std::optional<SteeredScreen> steered)
      : owner(owner), model(model), steered(std::move(steered)), bounds(owner.names, owner.log) {
    for (uint32_t site = 0; site < model.traffic.size(); ++site) isSteered.push_back(uint8_t(owner.isSteered(site)));
  }

  void clusterStarted(exec::Cluster &started) override {
    owner.repeatStarted(started);
    if (steered) steered->start();
  }
  void sharedAccess(const exec::WarpAccess &access) override {
    if (isSteered[access.op->accessSite] == 0) return;
    if (!steered || !bounds.holds(access) || !steered->passes(access)) [[unlikely]]
      doubt(*access.op, *access.warp);
    owner.banks.count(access);
  }
  void clusterFinished(const exec::Cluster &finished) override {
    owner.repeatFinished(finished);
    owner.conclude(finished);
    ++model.repeats;
    // Under the scheduler, another warp may be the first to stop.
    owner.doubtsRepeat |= finished.stopped.has_value();
  }
  bool takesGroup(const exec::AccessGroup &group, const exec::GlobalWindow &window) override {
    if (owner.watchesGlobalAccesses() || (owner.screen && !owner.screen->takes(group, window))) return false;
    owner.sectors.count(group, window);
    return true;
  }
  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    owner.LaunchObserver::globalAccess(access, window);
  }
  void barrierReleased(const exec::Barrier &barrier) override {
    const exec::WarpLanes &waiter = barrier.waiters.front();
    owner.ordering.blockMet(*waiter.warp->block);
    if (steered && !steered->endEpoch()) doubt(*waiter.op, *waiter.warp);
  }

private:
  [[noreturn]] static void doubt(const exec::Op &op, const exec::Warp &warp) {
    warp.cluster->stop(exec::Stop::Cause::Trap, op, warp, 0, "");
  }

  LaunchObserver &owner;
  Model &model;
  std::optional<SteeredScreen> steered;
  const BoundsChecker bounds;
  /// For each Op::accessSite.
  std::vector<uint8_t> isSteered;
};

void LaunchObserver::survey(const exec::WarpAccess &access) {
  isRecorded = cluster->isRecorded();
  hasSteeredAccess |= isSteered(access.op->accessSite);
  if (steeredSurvey) steeredSurvey->access(access, isSteered(access.op->accessSite));
}

void LaunchObserver::barrierReleased(const exec::Barrier &barrier) {
  Checkers::barrierReleased(barrier);
  if (isRecorded && steeredSurvey && barrier.isWholeBlock) steeredSurvey->endEpoch();
}

void LaunchObserver::clusterStarted(exec::Cluster &started) {
  Checkers::clusterStarted(started);
  signalsThroughGlobal = false;
  isRecorded = started.isRecorded();
  if (!isRecorded) return;
  trafficBefore = banks.traffic();
  hasSteeredAccess = false;
  if (SteeredSurvey::isNeeded(names.kernel)) steeredSurvey.emplace(started);
}

void LaunchObserver::clusterFinished(const exec::Cluster &finished) {
  Checkers::clusterFinished(finished);
  conclude(finished);
}

void LaunchObserver::conclude(const exec::Cluster &finished) {
  if (screen) screen->finishCluster();
  for (const Hazard &hazard : log.hazards().subspan(found.size())) {
    const auto withSymbol = [&](const ThreadOp &thread) {
      ThreadAccess access = accessOf(thread, hazard);
      access.view = symbolOf(thread.op);
      return access;
    };
    Fault fault = hazard.describe(withSymbol(hazard.culprit), withSymbol(hazard.other.value_or(hazard.culprit)), names);
    adviseOnLaunch(fault);
    found.push_back({finished.rank(), hazard.key(), std::move(fault)});
  }
}

void LaunchObserver::wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                                  exec::WordOrder order) {
  Checkers::wordAccessed(op, warp, lane, word, order);
  signalsThroughGlobal |= word.kind == exec::SyncObject::Kind::GlobalWord;
}

// Values decide whether unordered stores race, and whether an undefined value or a racing load is used.
std::unique_ptr<exec::Observer> LaunchObserver::observerOfRepeats() {
  const auto isAlarm = [](const Hazard &hazard) { return hazard.severity != Severity::Note; };
  if (hasExcusedStores() || values.isFollowing() || signalsThroughGlobal || std::ranges::any_of(log.hazards(), isAlarm))
    return nullptr;
  std::optional<SteeredScreen> steered;
  // An order that comes from atomics may rest on a steered one.
  if (steeredSurvey && !checksMoreThanUsual() && !ordering.restsOnSchedule()) steered = steeredSurvey->finish();
  if (!steered && (steeredSurvey || hasSteeredAccess)) return nullptr;
  Model &model = models.emplace_back();
  for (size_t site = 0; site < trafficBefore.size(); ++site) {
    const SiteTraffic &before = trafficBefore[site], &after = isSteered(site) ? before : banks.traffic()[site];
    model.traffic.push_back({.requests = after.requests - before.requests,
                             .wavefronts = after.wavefronts - before.wavefronts,
                             .idealWavefronts = after.idealWavefronts - before.idealWavefronts});
  }
  return std::make_unique<RepeatObserver>(*this, model, std::move(steered));
}

std::vector<SiteTraffic> LaunchObserver::traffic() const {
  std::vector<SiteTraffic> sites = banks.traffic();
  for (const auto &[ofOne, repeats] : models)
    for (size_t site = 0; site < sites.size(); ++site)
      sites[site].add({.requests = repeats * ofOne[site].requests,
                       .wavefronts = repeats * ofOne[site].wavefronts,
                       .idealWavefronts = repeats * ofOne[site].idealWavefronts});
  return sites;
}

} // namespace tilecheck::check
