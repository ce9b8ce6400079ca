#pragma once

#include "bounds.h"
#include "global_screen.h"
#include "sector_counter.h"
#include "steered_screen.h"
#include "tilecheck/check/checkers.h"

#include <deque>

namespace tilecheck::check {

/// Checks clusters of a real launch one after another, and words what each showed once it has ended.
class LaunchObserver : public Checkers {
public:
  struct Found {
    uint64_t clusterRank = 0;
    Hazard::Key key;
    Fault fault;
  };

  using Checkers::Checkers;

  void globalAccess(const exec::WarpAccess &access, const exec::GlobalWindow &window) override {
    sectors.count(access, window);
    if (screen) screen->access(access, window);
    Checkers::globalAccess(access, window);
  }
  void sharedAccess(const exec::WarpAccess &access) override {
    if (isRecorded) [[unlikely]]
      survey(access);
    Checkers::sharedAccess(access);
  }
  void barrierReleased(const exec::Barrier &barrier) override;
  void clusterStarted(exec::Cluster &started) override;
  void clusterFinished(const exec::Cluster &finished) override;
  void wordAccessed(const exec::Op &op, const exec::Warp &warp, unsigned lane, exec::SyncObject word,
                    exec::WordOrder order) override;
  std::unique_ptr<exec::Observer> observerOfRepeats() override;

  /// For each Op::accessSite, with that of the repeats.
  std::vector<SiteTraffic> traffic() const;

  /// One for each hazard of the log.
  std::vector<Found> found;
  SectorCounter sectors{names.kernel};
  /// Set it before the first cluster starts, if at all.
  std::optional<GlobalScreen> screen;
  /// A repeating cluster has stopped, or its steered accesses may be faulty. Nothing of the run can be trusted then.
  bool doubtsRepeat = false;

private:
  class RepeatObserver;

  /// A cluster that others repeat.
  struct Model {
    std::vector<SiteTraffic> traffic;
    uint64_t repeats = 0;
  };

  bool isSteered(uint32_t site) const { return names.kernel.info[names.kernel.accessSites[site]].repeat.isSteered; }
  void survey(const exec::WarpAccess &access);
  void conclude(const exec::Cluster &finished);

  std::deque<Model> models;
  bool isRecorded = false, hasSteeredAccess = false;
  std::optional<SteeredSurvey> steeredSurvey;
  /// At the start of a cluster that is recorded.
  std::vector<SiteTraffic> trafficBefore;
  /// The running cluster may order its threads through a global word, whose address a repeat need not share.
  bool signalsThroughGlobal = false;
};

} // namespace tilecheck::check
