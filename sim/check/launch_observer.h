#pragma once

#include "sector_counter.h"
#include "tilecheck/check/checkers.h"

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
    Checkers::globalAccess(access, window);
  }

  void clusterFinished(const exec::Cluster &finished) override {
    Checkers::clusterFinished(finished);
    for (const Hazard &hazard : log.hazards().subspan(found.size())) {
      const auto withSymbol = [&](const ThreadOp &thread) {
        ThreadAccess access = accessOf(thread, hazard);
        access.view = symbolOf(thread.op);
        return access;
      };
      Fault fault =
          hazard.describe(withSymbol(hazard.culprit), withSymbol(hazard.other.value_or(hazard.culprit)), names);
      adviseOnLaunch(fault);
      found.push_back({finished.rank(), hazard.key(), std::move(fault)});
    }
  }

  /// One for each hazard of the log.
  std::vector<Found> found;
  SectorCounter sectors{names.kernel};
};

} // namespace tilecheck::check
