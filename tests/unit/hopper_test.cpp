// What the checkers make of mbarriers, bulk copies, wgmma and clusters, and how misuse is refused. The results of
// these instructions are tested by the programs in tests/data/hopper.
#include "simulation.h"
#include "tilecheck/check/checkers.h"
#include "tilecheck/core/error.h"
#include "tilecheck/exec/tensor_map.h"

#include <doctest/doctest.h>

#include <algorithm>

using namespace tilecheck;
using doctest::Contains;

namespace {

constexpr std::string_view kGlobals = ".shared .align 8 .b64 full; .shared .align 8 .b64 empty;";
constexpr LaunchShape kWarpgroup{.block = {128}}, kPair{.grid = {2}, .block = {32}, .cluster = {2}};

/// Both mbarriers expect one arrival. %p0 is true in thread 0 and %p1 in the last; %r8 and %r9 are the addresses of
/// `tile` and `full` in the other block of a pair.
Simulation run(const std::string &body, LaunchShape shape = {.block = {64}}) {
  return Simulation(fmt::format(R"(setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, {};
      mov.u32 %r7, %cluster_ctarank; xor.b32 %r7, %r7, 1;
      mapa.shared::cluster.u32 %r8, %s, %r7; mapa.shared::cluster.u32 %r9, full, %r7;
      @%p0 mbarrier.init.shared.b64 [full], 1; @%p0 mbarrier.init.shared.b64 [empty], 1;
      st.shared.u32 [%m], 0; fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;
      {})",
                                shape.block.x - 1, body),
                    shape, kGlobals);
}

std::string waitOn(std::string_view barrier, unsigned parity = 0) {
  return fmt::format("{{ AGAIN: mbarrier.try_wait.parity.shared.b64 %p7, [{}], {}; @!%p7 bra AGAIN; }}", barrier,
                     parity);
}

std::string onlyIf(std::string_view predicate, const std::string &body) {
  return fmt::format("{{ @!{} bra SKIP; {} SKIP: }}", predicate, body);
}

std::string expect(unsigned bytes) {
  return fmt::format("@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [full], {};", bytes);
}

std::string fill(std::string_view operands = "[%s], [%base], 256") {
  return fmt::format("@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes {}, [full];", operands);
}

std::string stopOf(const Simulation &simulation) {
  return simulation.checked.report.errors.empty() ? "" : simulation.checked.report.errors.front();
}

const std::string kRead = "ld.shared.u32 %r0, [%m];", kWrite = "st.shared.u32 [%m], 1;", kSync = "bar.sync 0;";
const std::string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;", kFence = "fence.proxy.async;";
const std::string kProduct = "cvt.u64.u32 %rd0, %s; shr.u64 %rd0, %rd0, 4; or.b64 %rd0, %rd0, 0x80000;"
                             "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %rd0, %rd0, 0, 1, 1, 0, 0;";
const std::string kProductFence = "wgmma.fence.sync.aligned;", kCommit = "wgmma.commit_group.sync.aligned;";
const std::string kWait = "wgmma.wait_group.sync.aligned 0;";

/// Whether a finding of that severity has the words.
bool says(const Simulation &simulation, Severity severity, std::string_view words) {
  return std::ranges::any_of(simulation.checked.report.findings, [&](const Finding &finding) {
    return finding.severity == severity && finding.message.find(words) != std::string::npos;
  });
}

} // namespace

TEST_CASE("a bulk copy is complete for those who have seen its phase complete") {
  const std::string start = expect(256) + fill();
  CHECK(run(start + waitOn("full") + kRead).alarms().empty());
  CHECK(run(start + onlyIf("%p1", waitOn("full")) + kSync + kRead).alarms().empty());
  CHECK(run(start + kSync + kRead).alarms() == "async-hazard");
  CHECK(run(start + kSync + "mbarrier.try_wait.parity.shared.b64 %p7, [full], 0;" + kRead).alarms() == "async-hazard");
  CHECK(run(start + kSync + waitOn("empty", 1) + kRead).alarms() == "async-hazard");
  CHECK(run(start + "@%p0 " + kWrite).alarms() == "async-hazard");
  CHECK(run(start + waitOn("full") + kRead + kFence + kSync + start + waitOn("full", 1) + kRead).alarms().empty());
  CHECK(run(kRead + kFence + start).alarms() == "missing-barrier");
}

TEST_CASE("a phase that lacks bytes or arrivals is a deadlock") {
  CHECK(run(expect(272) + fill() + waitOn("full")).alarms() == "divergent-barrier");
  CHECK(run(fill() + waitOn("full")).alarms() == "divergent-barrier");
  CHECK(run("barrier.cluster.wait;").alarms() == "divergent-barrier");
}

TEST_CASE("an arrival orders what its own thread did before it") {
  const std::string arrive = "@%p1 mbarrier.arrive.shared.b64 _, [full];", write = "@%p1 st.shared.u32 [%s], 1;";
  const std::string read = waitOn("full") + "ld.shared.u32 %r0, [%s];";
  CHECK(run(write + arrive + read).alarms().empty());
  CHECK(run(arrive + write + read).alarms() == "missing-barrier");
  CHECK(run("@%p0 st.shared.u32 [%s], 1;" + arrive + read).alarms() == "missing-barrier");
  CHECK(run("@%p0 mbarrier.init.shared.b64 [full], 1;" + arrive).alarms() == "missing-barrier");
}

TEST_CASE("copies that an mbarrier tracks are complete by any later wait that covers them") {
  const std::string copy = "@%p0 cp.async.ca.shared.global [%s], [%base], 4;", read = "ld.shared.u32 %r0, [%s];";
  const std::string commit = "cp.async.commit_group;", waitAll = "cp.async.wait_all;";
  const auto track = [](std::string_view barrier) {
    return fmt::format("@%p0 cp.async.mbarrier.arrive.noinc.shared.b64 [{}];", barrier);
  };
  CHECK(run(copy + track("full") + waitOn("full") + read).alarms().empty());
  CHECK(run(copy + track("full") + kSync + read).alarms() == "async-hazard");
  CHECK(run(copy + track("full") + waitAll + kSync + read).alarms().empty());
  CHECK(run(copy + track("full") + commit + "cp.async.wait_group 1;" + kSync + read).alarms() == "async-hazard");
  CHECK(run(copy + track("full") + track("empty") + waitOn("empty") + read).alarms().empty());
  CHECK(run(track("empty") + copy + track("full") + waitOn("empty") + read).alarms() == "async-hazard");
  CHECK(run(copy + waitAll + track("full") + waitOn("full") + read).alarms().empty());

  const std::string byAll =
      "cp.async.ca.shared.global [%s], [%base], 4; cp.async.mbarrier.arrive.shared.b64 [full];" + kSync;
  CHECK(run(byAll + "@%p0 mbarrier.arrive.shared.b64 _, [full];" + waitOn("full") + read).alarms().empty());
}

TEST_CASE("a bulk copy's source is in use until its thread has waited for its group") {
  const std::string store = "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%base], [%s], 256;";
  const std::string commit = "cp.async.bulk.commit_group;", wait = "cp.async.bulk.wait_group.read 0;";
  CHECK(run(store + commit + wait + kSync + kWrite).alarms().empty());
  CHECK(run(store + commit + kSync + kRead + wait).alarms().empty());
  CHECK(run(store + commit + kSync + kRead).alarms() == "async-hazard");
  CHECK(run(store + commit + wait + kWrite).alarms() == "async-hazard");
  CHECK(run(store + wait + commit + kSync + kWrite).alarms() == "async-hazard");
  CHECK(run(store + commit + "@%p1 " + wait + kSync + kWrite).alarms() == "async-hazard");
  CHECK(run(store + commit + "cp.async.bulk.wait_group 1;" + kSync + kWrite).alarms() == "async-hazard");
}

TEST_CASE("any warp's wait ends the reads of its warpgroup's wgmma, and orders nothing else") {
  const std::string product = kProductFence + kProduct, commit = kCommit, wait = kWait;
  const std::string waitForEarlier = "wgmma.wait_group.sync.aligned 1;";
  CHECK(run(product + commit + wait + kWrite, kWarpgroup).alarms().empty());
  CHECK(run(product + commit + commit + waitForEarlier + kWrite, kWarpgroup).alarms().empty());
  CHECK(run(product + commit + waitForEarlier + kSync + kWrite, kWarpgroup).alarms() == "async-hazard");
  CHECK(run(product + wait + kSync + kWrite, kWarpgroup).alarms() == "async-hazard");
  CHECK(run(product + commit + wait + kWrite, {.block = {256}}).alarms() == "async-hazard");
  CHECK(run("@%p0 " + kWrite + product, kWarpgroup).alarms() == "async-hazard");
  CHECK(run("@%p1 st.shared.u32 [%s+512], 1;" + product + commit + wait +
                "ld.shared.u32 %r0, [%s+512]; st.global.u32 [%out], %r0;",
            kWarpgroup)
            .alarms() == "missing-barrier");
  CHECK(run(product + commit + wait).alarms() == "divergent-barrier");
}

TEST_CASE("what one block sends to another completes on the receiver's mbarrier") {
  const std::string add =
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%r8], 2, [%r9];";
  const std::string show = "ld.shared.u32 %r0, [%s]; st.global.u32 [%out], %r0;";
  const Simulation summed = run(expect(128) + add + waitOn("full") + show, kPair);
  CHECK(summed.alarms().empty());
  CHECK(summed.output[0] == 64);
  CHECK(run(expect(128) + add + kClusterSync + show + waitOn("full"), kPair).alarms() == "async-hazard");

  const std::string copy =
      expect(128) +
      "@%p0 cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r8+512], [%s], 128, [%r9];";
  CHECK(run(copy + waitOn("full") + kClusterSync + kWrite, kPair).alarms().empty());
  CHECK(run(copy + waitOn("full") + kWrite, kPair).alarms() == "async-hazard");
}

TEST_CASE("a cluster's barrier orders what came before its arrival") {
  const std::string write = "@%p0 st.shared::cluster.u32 [%r8], 1;";
  CHECK(run(write + kClusterSync + kRead, kPair).alarms().empty());
  CHECK(run(write + "@%p0 exit;" + kClusterSync + "ld.shared.u32 %r0, [%s];", kPair).alarms().empty());
  CHECK(run("barrier.cluster.arrive;" + write + "barrier.cluster.wait;" + kRead, kPair).alarms() == "missing-barrier");
  CHECK(run(write).alarms() == "out-of-tile");
}

TEST_CASE("a block must outlive the loads, stores and atomics that others make in its memory") {
  const std::string read = "ld.shared::cluster.u32 %r0, [%r8];";
  const Simulation early = run(read, kPair);
  REQUIRE(early.alarms() == "missing-barrier");
  CHECK(early.checked.report.findings[0].message.c_str() ==
        Contains("in the cluster's block 0, which may have exited"));
  CHECK(run("red.shared::cluster.add.u32 [%r8], 1;", kPair).alarms() == "missing-barrier");
  CHECK(run(read + kClusterSync, kPair).alarms().empty());
  CHECK(run(read + "barrier.cluster.arrive;", kPair).alarms() == "missing-barrier");
  const std::string tell = "@%p0 mbarrier.arrive.shared::cluster.b64 _, [%r9];" + onlyIf("%p1", waitOn("full"));
  CHECK(run(read + kSync + tell, kPair).alarms().empty());
  CHECK(run(read + tell, kPair).alarms() == "missing-barrier");
  CHECK(run("@%p0 mbarrier.arrive.shared::cluster.b64 _, [%r9];", kPair).alarms() == "missing-barrier");
}

TEST_CASE("a proxy fence lies on the way from a plain access to a bulk copy") {
  const std::string store = "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%base], [%s], 256;"
                            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
  CHECK(run(kWrite + kFence + kSync + store).alarms().empty());
  CHECK(run(kWrite + kSync + "@%p0 " + kFence + store).alarms().empty());
  CHECK(run(kWrite + kSync + "@%p1 " + kFence + kSync + store).alarms().empty());
  CHECK(run(kWrite + kSync + store).alarms() == "missing-fence");
  CHECK(run(kFence + kWrite + kSync + store).alarms() == "missing-fence");
  CHECK(run(kWrite + "@%p0 " + kFence + kSync + store).alarms() == "missing-fence");
  CHECK(run(kWrite + kSync + "@%p1 " + kFence + store).alarms() == "missing-fence");
  CHECK(run(kWrite + "fence.proxy.async.global;" + kSync + store).alarms() == "missing-fence");

  const Simulation refilled = run(kRead + kSync + expect(256) + fill() + waitOn("full"));
  REQUIRE(refilled.alarms() == "missing-fence");
  CHECK(refilled.checked.report.findings[0].severity == Severity::Warning);
}

TEST_CASE("a relaxed arrival or wait orders only with a fence") {
  const auto handOver = [](const std::string &arrive, const std::string &wait) {
    return run("@%p1 st.shared.u32 [%s], 1;" + onlyIf("%p1", arrive) + wait + "ld.shared.u32 %r0, [%s];").alarms();
  };
  const std::string arrive = "mbarrier.arrive.relaxed.cta.shared.b64 _, [full];", fence = "fence.acq_rel.cta;";
  const std::string wait =
      "{ AGAIN: mbarrier.try_wait.parity.relaxed.cta.shared.b64 %p7, [full], 0; @!%p7 bra AGAIN; }";
  CHECK(handOver(fence + arrive, wait + fence).empty());
  CHECK(handOver(fence + arrive, waitOn("full")).empty());
  CHECK(handOver(arrive, waitOn("full")) == "missing-fence");
  CHECK(handOver(fence + arrive, wait) == "missing-fence");

  const std::string write = "@%p0 st.shared::cluster.u32 [%r8], 1;";
  const std::string meet = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;";
  CHECK(run(write + "fence.acq_rel.cluster;" + meet + kRead, kPair).alarms().empty());
  CHECK(run(write + meet + kRead + kClusterSync, kPair).alarms() == "missing-fence");
}

TEST_CASE("a wait or an arrival can belong to only one phase") {
  const auto arrive = [](std::string_view barrier) {
    return fmt::format("mbarrier.arrive.shared.b64 _, [{}];", barrier);
  };
  const auto pair = [](const std::string &first, const std::string &last) {
    return run(onlyIf("%p1", first) + onlyIf("%p0", last));
  };
  const std::string full = arrive("full"), empty = arrive("empty");
  const Simulation ring = pair(full + waitOn("empty") + full, waitOn("full") + empty + waitOn("full", 1));
  CHECK(ring.alarms().empty());
  CHECK(says(pair(full + waitOn("empty") + full, empty + waitOn("full")), Severity::Error, "nothing keeps phase 1"));
  CHECK(says(pair(full + full, waitOn("full", 1)), Severity::Error,
             "before phase 0 is complete, and would pass at once"));
  CHECK(says(pair(full, full), Severity::Error, "which phase an arrival counts in"));
  CHECK(pair(full, waitOn("full") + full).alarms().empty());
  CHECK(run("@%p0 " + full + kSync + "@%p1 " + full).alarms().empty());
}

TEST_CASE("the arrivals of one request on the mbarriers of two blocks come at one time") {
  // Each block's second arrivals follow its own first phase, and so both blocks' first requests.
  const std::string start = "@%p0 mbarrier.inval.shared.b64 [empty]; @%p0 mbarrier.init.shared.b64 [empty], 2;" +
                            kClusterSync + "setp.lt.u32 %p2, %t, 2; and.b32 %r5, %t, 1;" +
                            "mapa.shared::cluster.u32 %r6, empty, %r5;";
  const auto arrive = [](std::string_view lanes) {
    return fmt::format("@{} mbarrier.arrive.shared::cluster.b64 _, [%r6];", lanes);
  };
  const std::string both = arrive("%p2"), apart = "setp.eq.u32 %p3, %t, 1;" + arrive("%p0") + arrive("%p3");
  const std::string rest = waitOn("empty") + "bar.warp.sync -1;" + both + kClusterSync;
  CHECK(run(start + both + rest, kPair).alarms().empty());
  CHECK(says(run(start + apart + rest, kPair), Severity::Error, "which phase an arrival counts in"));
}

TEST_CASE("a trial learns whether the schedule could move anything into another phase") {
  const auto restsOnSchedule = [](const std::string &body) {
    exec::GlobalMemory memory;
    exec::Program program(ptx::parse(fmt::format(R"(.version 8.0 .target sm_90 {} .entry test() {{
        .reg .b32 %t; .reg .pred %p<8>; mov.u32 %t, %tid.x; setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 1;
        @%p0 mbarrier.init.shared.b64 [full], 1; @%p0 mbarrier.init.shared.b64 [empty], 64; bar.sync 0; {} }})",
                                                 kGlobals, body),
                                     "test.ptx"),
                          memory, defaultArch());
    const exec::Launch launch{.kernel = &program.kernel("test"), .shape = {.block = {64}}};
    const check::ChainReader chains({}, {});
    check::Names names(*launch.kernel, launch.shape, chains);
    check::ViewUsage usage(names.views.size());
    check::Checkers checkers(names, {&usage});
    REQUIRE_FALSE(exec::execute(launch, memory, [&]() -> exec::Observer & { return checkers; }).stop.has_value());
    CHECK(checkers.log.hazards().empty());
    return checkers.phasesRestOnSchedule;
  };
  const auto trip = [](unsigned parity, std::string_view waiter) {
    return onlyIf(waiter, waitOn("empty", parity ^ 1)) +
           "bar.warp.sync -1; @%p0 mbarrier.arrive.shared.b64 _, [full];" + waitOn("full", parity) +
           "mbarrier.arrive.shared.b64 _, [empty];";
  };
  CHECK_FALSE(restsOnSchedule(trip(0, "%p0") + trip(1, "%p0") + trip(0, "%p0")));
  // One lane waits for another of its warp. That is no fault, but a proof does not follow it.
  CHECK(restsOnSchedule(trip(0, "%p1") + trip(1, "%p1") + trip(0, "%p1")));
}

TEST_CASE("an mbarrier is initialised before a copy completes on it, and invalidated before its bytes are reused") {
  const std::string inval = "mbarrier.inval.shared.b64 [full];", init = inval + "mbarrier.init.shared.b64 [full], 1;";
  const std::string late = fill();
  const std::string finish = kSync + expect(256) + waitOn("full");
  CHECK(run(onlyIf("%p1", init + kFence) + kSync + late + finish).checked.report.findings.empty());
  CHECK(says(run(onlyIf("%p1", init + kFence) + late + finish), Severity::Error, "starts a copy that completes on"));
  CHECK(says(run(onlyIf("%p0", init) + kSync + late + finish), Severity::Note, "with no fence"));
  const std::string reuse = "st.shared.u32 [full+4], 0;";
  CHECK(run(onlyIf("%p0", inval + reuse)).alarms().empty());
  CHECK(says(run(onlyIf("%p0", reuse)), Severity::Warning, "no mbarrier.inval"));
}

TEST_CASE("a block must have started before others reach its memory, and outlive their copies and arrivals") {
  const auto reach = [](const std::string &before) {
    return Simulation("mov.u32 %r7, %cluster_ctarank; xor.b32 %r7, %r7, 1; mapa.shared::cluster.u32 %r8, %m, %r7;" +
                          before + "st.shared::cluster.u32 [%r8], 1;" + kClusterSync,
                      kPair);
  };
  CHECK(says(reach(""), Severity::Error, "may not have started"));
  CHECK(reach("barrier.cluster.arrive.relaxed; barrier.cluster.wait;").alarms().empty());
  const std::string send =
      expect(4) + "@%p0 st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r8], 1, [%r9];";
  CHECK(run(send + waitOn("full"), kPair).alarms().empty());
  CHECK(says(run(send + kClusterSync, kPair), Severity::Error, "may exit before that copy is complete"));
  const std::string tell = "@%p0 mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%r9];";
  CHECK(run(tell + waitOn("full"), kPair).alarms().empty());
  CHECK(says(run(tell, kPair), Severity::Error, "may have exited"));
}

TEST_CASE("data goes from one block to another only under a scope that holds both") {
  const auto handOver = [](const std::string &write, std::string_view scope, const std::string &read) {
    return run(
        "mov.u32 %r6, %cluster_ctarank; mad.wide.u32 %rd1, %r6, 4, %base; mad.wide.u32 %rd2, %r7, 4, %base;" +
            onlyIf(
                "%p0",
                write +
                    fmt::format(
                        "mbarrier.arrive.release.{0}.shared::cluster.b64 _, [%r9];"
                        "{{ AGAIN: mbarrier.try_wait.parity.acquire.{0}.shared.b64 %p7, [full], 0; @!%p7 bra AGAIN; }}",
                        scope) +
                    read),
        kPair);
  };
  const std::string write = "st.shared::cluster.u32 [%r8], 1;", read = "ld.shared.u32 %r0, [%s];";
  CHECK(handOver(write, "cluster", read).checked.report.findings.empty());
  CHECK(says(handOver(write, "cta", read), Severity::Warning, "a block's scope"));
  CHECK(handOver("st.global.u32 [%rd1], 1;", "cluster", "ld.global.u32 %r0, [%rd2];").alarms().empty());
  CHECK(handOver("st.global.u32 [%rd1], 1;", "cta", "ld.global.u32 %r0, [%rd2];").alarms() == "global-race");
}

TEST_CASE("the sums of a wgmma are fenced before it, and used only after its wait") {
  const std::string start = kProductFence + kProduct + kCommit, use = "st.global.u32 [%out], %r0;";
  CHECK(run(start + kWait + use, kWarpgroup).alarms().empty());
  CHECK(run(start + "mov.b32 %r0, %r1;" + kWait + use, kWarpgroup).alarms().empty());
  CHECK(says(run(start + use + kWait, kWarpgroup), Severity::Error, "uses a sum of the wgmma"));
  CHECK(says(run(start + "wgmma.wait_group.sync.aligned 1;" + use + kWait, kWarpgroup), Severity::Error, "uses a sum"));
  CHECK(says(run(kProduct + kCommit + kWait, kWarpgroup), Severity::Warning, "no wgmma.fence"));
  const std::string change = kWait + "add.u32 %r0, %r0, 1;", again = kProduct + kCommit + kWait + use;
  CHECK(run(start + change + kProductFence + again, kWarpgroup).alarms().empty());
  CHECK(says(run(start + change + again, kWarpgroup), Severity::Warning, "no wgmma.fence"));
}

TEST_CASE("an unwritten row of a wgmma's factor spoils only its own sums") {
  const auto store = [](std::string_view predicate) {
    return Simulation("setp.lt.u32 %p0, %t, 28; setp.ge.u32 %p2, %t, 32;"
                      "or.pred %p3, %p0, %p2; @%p3 st.shared.u32 [%m], 0; fence.proxy.async; bar.sync 0;"
                      "mov.b32 %r4, 0; cvt.u64.u32 %rd0, %s; shr.u64 %rd0, %rd0, 4; or.b64 %rd0, %rd0, 0x80000;" +
                          kProductFence +
                          "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, {%r4, %r4, %r4, "
                          "%r4}, %rd0, 0, 1, 1, 0;" +
                          kCommit + kWait +
                          fmt::format("and.b32 %r0, %t, 3; setp.{} %p4, %r0, 3;"
                                      "st.global.f32 [%out], %f0; @%p4 st.global.f32 [%out], %f1;",
                                      predicate),
                      kWarpgroup)
        .alarms();
  };
  CHECK(store("lt.u32").empty());
  CHECK(store("le.u32") == "uninitialized-read");
}

TEST_CASE("the async proxy's want of a fence after cp.async is noted") {
  const std::string copy = "cp.async.ca.shared.global [%m], [%out], 4; cp.async.wait_all;";
  const std::string product = kSync + kProductFence + kProduct + kCommit + kWait;
  CHECK(says(run(copy + product, kWarpgroup), Severity::Note, "no proxy fence"));
  CHECK_FALSE(says(run(copy + kFence + product, kWarpgroup), Severity::Note, "no proxy fence"));
}

TEST_CASE("a copy is held to its arrays and its alignment") {
  CHECK(run(fill("[%s+784], [%base], 256")).alarms() == "out-of-tile");
  CHECK(run(fill("[%s], [%base+16256], 256")).alarms() == "invalid-global-access");
  CHECK(run(fill("[%s+4], [%base], 256")).alarms() == "misaligned-access");
  CHECK(run(fill("[%s], [%base+4], 256")).alarms() == "misaligned-access");
  CHECK(run(fill("[%s], [%base], 24")).alarms() == "misaligned-access");
}

TEST_CASE("misuse stops the launch with its cause") {
  const auto stop = [](const std::string &body) { return stopOf(run(body)); };
  CHECK(stop("mbarrier.arrive.shared.b64 _, [%s];").c_str() == Contains("is not initialised"));
  CHECK(stop("@%p0 mbarrier.inval.shared.b64 [full];" + fill()).c_str() == Contains("is not initialised"));
  CHECK(stop("mbarrier.arrive.shared.b64 _, [full], 2;").c_str() == Contains("more arrivals (2)"));
  CHECK(stop("mbarrier.init.shared.b64 [full], 0;").c_str() == Contains("cannot expect 0"));
  CHECK(stop("mbarrier.arrive.b64 _, [%base];").c_str() == Contains("shared memory"));
  CHECK(stop("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%base, {0}], [full];")
            .c_str() == Contains("tensor map that is not valid"));
  const std::string load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];";
  CHECK(stop("@%p0 " + load + "@!%p0 " + load).c_str() == Contains("needs the whole warp"));

  const auto stopInPair = [](const std::string &body) { return stopOf(run(body, kPair)); };
  CHECK(stopInPair("cvt.u64.u32 %rd0, %r9; cvta.shared::cluster.u64 %rd0, %rd0;"
                   "mbarrier.test_wait.parity.b64 %p2, [%rd0], 1;")
            .c_str() == Contains("another block"));
  CHECK(stopInPair("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r8], 1, [full];").c_str() ==
        Contains("not in the block"));
}

TEST_CASE("forms that cannot be simulated are refused by name") {
  CHECK_THROWS_WITH_AS(run("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 %r0, %r0, %r0, %r0;"),
                       Contains("sparse"), Error);
  CHECK_THROWS_WITH_AS(run("mma.sync.aligned.m16n8k4.row.col.f32.f16.f16.f32 %r0, %r0, %r0, %r0;"), Contains("shape"),
                       Error);
  CHECK_THROWS_WITH_AS(run("mma.sync.aligned.m16n8k16.row.col.s32.f16.f16.s32 %r0, %r0, %r0, %r0;"), Contains("types"),
                       Error);
  CHECK_THROWS_WITH_AS(run("cp.async.bulk.tensor.3d.im2col.shared::cluster.global [%s], [%base];"), Contains("im2col"),
                       Error);
}

TEST_CASE("a tensor map that is refused changes nothing") {
  alignas(64) exec::TensorMap map;
  const uint64_t sizes[] = {64, 64}, strides[] = {256};
  const uint32_t box[] = {32, 8}, wideBox[] = {32 + 65536, 8}, steps[] = {1, 1};
  exec::TiledTensor tensor{
      .element = 7, .rank = 2, .address = &map, .sizes = sizes, .strides = strides, .box = box, .steps = steps};
  REQUIRE(!exec::encodeTensorMap(&map, tensor));
  CHECK(exec::replaceTensorAddress(&map, map.sizes.data()));
  tensor.box = wideBox;
  CHECK(exec::encodeTensorMap(&map, tensor).value_or("").c_str() == Contains("box of dimension 0"));
  CHECK(map.box[0] == 32);
  CHECK(map.address == reinterpret_cast<uintptr_t>(&map));
}
