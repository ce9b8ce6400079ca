#include "tilecheck/core/arch.h"
#include "tilecheck/core/conditions.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"
#include "tilecheck/core/report.h"

#include <doctest/doctest.h>

using namespace tilecheck;

TEST_CASE("architectures are found by any of their spellings") {
  for (const char *name : {"sm_90", "sm_90a", "compute_90", "90", "9.0"}) CHECK(findArch(name).capability == 90);
  CHECK_THROWS_AS(findArch("sm_13"), Error);
}

TEST_CASE("launch limits") {
  const auto breaks = [](LaunchShape shape, KernelLimits kernel, const char *arch = "sm_90") {
    return checkLaunchLimits(shape, kernel, findArch(arch)).has_value();
  };
  CHECK_FALSE(breaks({.block = {32, 32}}, {}));
  CHECK(breaks({.block = {128, 32}}, {}));
  CHECK(breaks({.block = {1, 1, 65}}, {}));
  CHECK(breaks({.grid = {1, 65536}}, {}));
  CHECK(breaks({.block = {512}}, {.maxThreads = 256}));
  CHECK_FALSE(breaks({.dynamicSharedBytes = 49152}, {}));
  CHECK(breaks({.dynamicSharedBytes = 49152}, {.staticSharedBytes = 4}));
  CHECK_FALSE(breaks({.dynamicSharedBytes = 120000}, {.optInDynamicBytes = 120000}));
  CHECK(breaks({.dynamicSharedBytes = 120000}, {.optInDynamicBytes = 120000}, "sm_86"));
  CHECK(breaks({.dynamicSharedBytes = 2048}, {.optInDynamicBytes = 1024}));
}

TEST_CASE("source names") {
  CHECK(sourceName("_Z9transposeILi1EEvPKfPfi") == "transpose");
  CHECK(sourceName("_ZZ9transposeILi1EEvPKfPfiE4tile") == "tile");
  CHECK(sourceName("_ZN12_GLOBAL__N_14scanEPf") == "scan");
  CHECK(sourceName("f") == "f");
}

TEST_CASE("a report keeps one finding for each cause, and counts equal launches") {
  Report report;
  const Place place{"a.cu", 3, 1};
  report.add(Finding{.rule = &rules::LaunchLimit, .severity = Severity::Warning, .place = place});
  report.add(Finding{.rule = &rules::LaunchLimit, .severity = Severity::Error, .place = place});
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].severity == Severity::Error);

  for (const uint64_t wavefronts : {4, 4, 5, 4}) report.add(LaunchResult{.kernel = "k", .wavefronts = wavefronts});
  REQUIRE(report.launches.size() == 3);
  CHECK(report.launches[0].count == 2);
}

TEST_CASE("a condition implies the looser ones of its kind") {
  CHECK(implies("n <= 32", "n <= 64"));
  CHECK(!implies("n <= 64", "n <= 32"));
  CHECK(!implies("m <= 32", "n <= 64"));
  CHECK(implies("n >= 1", "n >= -4"));
  CHECK(implies("blockDim.x == 64", "blockDim.x is a multiple of 32"));
  CHECK(implies("blockDim.x == 64", "blockDim.x is a power of two"));
  CHECK(!implies("blockDim.x == 96", "blockDim.x is a power of two"));
  CHECK(!implies("blockDim.x == 64", "blockDim.x == 32"));
  CHECK(implies("the launch has at least 512 bytes", "the launch has at least 256 bytes"));
  CHECK(implies("the index on line 5 is in range", "the index on line 50 is in range"));
  CHECK(!implies("n <= 32 (for k<1>)", "n <= 64 (for k<2>)"));
}
