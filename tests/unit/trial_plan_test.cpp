#include "tilecheck/core/error.h"
#include "tilecheck/plan/trial_plan.h"
#include "tilecheck/symbolic/build.h"

#include <doctest/doctest.h>

#include <algorithm>

using namespace tilecheck;
using namespace tilecheck::analysis;
using namespace tilecheck::symbolic;
using frontend::LaunchSite;

namespace {

Term number(uint64_t value) { return constant(32, value); }
Term input(std::string name) { return symbol(32, {std::move(name), Origin::Input, true}); }

LaunchSite launch(const Term &grid, const Term &block, const Term &bytes = number(0),
                  const Term &argument = number(0)) {
  return {.grid = {grid, number(1), number(1)},
          .block = {block, number(1), number(1)},
          .cluster = {number(1), number(1), number(1)},
          .dynamicBytes = resize(bytes, 64, true),
          .optInBytes = constant(64, UINT64_MAX),
          .arguments = {{.name = "n", .bytes = 4, .value = argument}}};
}

TrialPlan plan(const LaunchSite &site, const KernelTraits &kernel = {}) {
  return planTrials(site, kernel, defaultArch());
}

} // namespace

TEST_CASE("a fixed launch is tried once, on a few blocks") {
  const TrialPlan fixed = plan(launch(number(100), number(64)));
  REQUIRE(fixed.trials.size() == 1);
  CHECK(fixed.trials[0].blocks == std::vector<uint64_t>{0, 1, 50, 99});
  CHECK(!fixed.trials[0].isBlockMadeUp);
  CHECK(fixed.findings.empty());
  CHECK(fixed.assumptions.empty());
}

TEST_CASE("made-up values meet the conditions and keep their relations") {
  const Term n = input("n");
  LaunchSite site = launch(apply(Op::SDiv, n + 127, number(128)), number(128), number(0), n);
  site.conditions = {equal(apply(Op::SRem, n, number(7)), 3)};
  const TrialPlan related = plan(site);
  REQUIRE(!related.trials.empty());
  for (const TrialLaunch &trial : related.trials) {
    CHECK(trial.arguments[0].bits % 7 == 3);
    CHECK(trial.shape.grid.x == (trial.arguments[0].bits + 127) / 128);
    CHECK(trial.arguments[0].isMadeUp);
  }
}

TEST_CASE("a launch that cannot happen is not tried") {
  const Term n = input("n");
  LaunchSite site = launch(number(1), number(2048));
  site.conditions = {less(n, number(5)), less(number(9), n)};
  CHECK(plan(site).trials.empty());
  CHECK(plan(site).findings.empty());
  CHECK(plan(site).problem.empty());
}

TEST_CASE("an unbounded size is taken to fit, a lost one must, and a bounded one is judged") {
  const Term d = input("d");
  LaunchSite site = launch(number(1), number(32), d * 420);
  CHECK(plan(site).findings.empty());
  CHECK(plan(site).assumptions.empty());
  CHECK(plan(launch(number(1), number(32), symbol(32, {"d"}) * 420)).assumptions ==
        std::vector<std::string>{"the launch fits in 48 KiB, which holds while d <= 117"});
  site.conditions = {within(d, 1, 117)};
  CHECK(plan(site).findings.empty());
  CHECK(plan(site).assumptions.empty());
  site.conditions = {within(d, 1, 118)};
  REQUIRE(plan(site).findings.size() == 1);
  CHECK(plan(site).findings[0].message.ends_with("with d = 118"));
}

TEST_CASE("an illegal choice is an error only if the user can make it") {
  const auto blockBy = [](Origin origin) {
    return launch(number(1), select(symbol(1, {"wide", origin}), number(2048), number(256)));
  };
  CHECK(plan(blockBy(Origin::Input)).findings.size() == 1);
  CHECK(plan(blockBy(Origin::Untracked)).findings.empty());
}

TEST_CASE("an opt-in counts unless the architecture refuses it") {
  LaunchSite site = launch(number(1), number(32), number(65536));
  CHECK(plan(site).findings.size() == 1);
  site.optInBytes = constant(64, 65536);
  CHECK(plan(site).findings.empty());
  site.optInBytes = symbol(64, {"set elsewhere"});
  CHECK(plan(site).findings.empty());
  site.optInBytes = constant(64, 300000);
  CHECK(plan(site).findings.size() == 1);
}

TEST_CASE("an unknown block is made to suit the tiles") {
  LaunchSite site = launch(symbol(32, {"grid"}), symbol(32, {"x"}));
  site.block[1] = symbol(32, {"y"});
  const TrialLaunch trial =
      plan(site, {.tileShapes = {{16, 17}}, .readsThreadIndex = {true, true, false}}).trials.at(0);
  CHECK(trial.shape.block == Dim3{16, 16});
  CHECK(trial.isBlockMadeUp);
  CHECK(plan(site, {.maxThreads = 96}).trials.at(0).shape.block == Dim3{96});
}

TEST_CASE("the user's values replace the host's") {
  const Term n = input("n");
  const LaunchSite site = launch(n * 2, input("threads"), number(0), n);
  const TrialLaunch trial = plan(applyOverrides(site, {.block = Dim3{48}, .arguments = {{"n", "5"}}})).trials.at(0);
  CHECK(trial.shape.grid.x == 10);
  CHECK(trial.shape.block.x == 48);
  CHECK(!trial.isGridMadeUp);
  CHECK_THROWS_AS(applyOverrides(site, {.arguments = {{"n", "1.5"}}}), Error);
  CHECK_THROWS_AS(applyOverrides(site, {.arguments = {{"n", "5000000000"}}}), Error);
}
