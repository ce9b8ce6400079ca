#include "simulation.h"

#include <doctest/doctest.h>

using namespace tilecheck;

namespace {

/// Each thread writes its word; `between`; each reads the word of thread `%t ^ partner`.
std::string exchange(std::string_view between, unsigned partner) {
  return Simulation(fmt::format("st.shared.u32 [%m], %t;\n{}\nxor.b32 %r0, %m, {}; ld.shared.u32 %r1, [%r0];", between,
                                partner * 4))
      .alarms();
}

constexpr std::string_view kFilled =
    "st.shared.u32 [%m], %t; bar.sync 0; setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 63;\n";

std::string afterFilling(std::string_view body) {
  return Simulation(std::string(kFilled) + std::string(body)).alarms();
}

} // namespace

TEST_CASE("what orders two threads, and what does not") {
  CHECK(exchange("", 0).empty());
  CHECK(exchange("", 1) == "missing-barrier");
  CHECK(exchange("bar.sync 0;", 32).empty());
  CHECK(exchange("bar.warp.sync -1;", 1).empty());
  CHECK(exchange("bar.warp.sync -1;", 32) == "missing-barrier");
  CHECK(exchange("shfl.sync.idx.b32 %r2, %t, 0, 31, -1;", 1) == "missing-barrier");
  CHECK(exchange("membar.cta;", 32) == "missing-barrier");
  const std::string halves = "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; bar.warp.sync %r2;";
  CHECK(exchange(halves, 8).empty());
  CHECK(exchange(halves, 16) == "missing-barrier");
  const std::string halvesInTwoArms =
      "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; and.b32 %r3, %t, 1; setp.eq.u32 %p0, %r3, 0;"
      "@%p0 bar.warp.sync %r2; @!%p0 bar.warp.sync %r2;";
  CHECK(exchange(halvesInTwoArms, 1).empty());
  CHECK(exchange(halvesInTwoArms, 16) == "missing-barrier");
  const std::string eachWarp = "shr.u32 %r2, %t, 5; bar.sync %r2, 32;";
  CHECK(exchange(eachWarp, 16).empty());
  CHECK(exchange(eachWarp, 32) == "missing-barrier");
}

TEST_CASE("arriving at a barrier orders what came before, for those who wait") {
  const std::string start = "setp.lt.u32 %p2, %t, 32; xor.b32 %r0, %m, 128; st.shared.u32 [%m], %t;\n"
                            "@%p2 bar.arrive 1, 64; @!%p2 bar.sync 1, 64;\n";
  CHECK(Simulation(start + "@!%p2 ld.shared.u32 %r1, [%r0];").alarms().empty());
  CHECK(Simulation(start + "@%p2 ld.shared.u32 %r1, [%r0];").alarms() == "missing-barrier");
}

TEST_CASE("a warp that arrives and exits counts once, and orders only what came before its arrival") {
  const auto handOver = [](std::string_view producer, LaunchShape shape = {.block = {64}}) {
    return Simulation(fmt::format("mov.u32 %r2, %ntid.x; shr.u32 %r3, %r2, 1; setp.ge.u32 %p2, %t, %r3; @%p2 bra take;"
                                  "{} ret; take: bar.sync 1, %r2; mad.lo.s32 %r0, %r3, -4, %m;"
                                  "ld.shared.u32 %r1, [%r0]; st.global.u32 [%out], %r1;",
                                  producer),
                      shape)
        .alarms();
  };
  const std::string write = "st.shared.u32 [%m], %t;", arrive = "bar.arrive 1, %r2;";
  CHECK(handOver(write + arrive).empty());
  CHECK(handOver(write + arrive, {.block = {256}}).empty());
  CHECK(handOver(arrive + write) == "missing-barrier");
  CHECK(handOver(arrive + arrive + write) == "missing-barrier");
}

TEST_CASE("groups of warps share a named barrier only by taking turns") {
  const auto meet = [](std::string_view body) {
    return Simulation(fmt::format("shr.u32 %r0, %t, 6; setp.eq.u32 %p0, %r0, 0; {}", body), {.block = {128}}).alarms();
  };
  CHECK(meet("bar.sync 1, 64;") == "missing-barrier");
  CHECK(meet("add.u32 %r0, %r0, 1; bar.sync %r0, 64; bar.sync %r0, 64;").empty());
  CHECK(meet("@%p0 bar.sync 1, 64; bar.sync 0; @!%p0 bar.sync 1, 64;").empty());
  CHECK(meet("bar.sync 1, 32;").empty());
  const std::string round =
      "@%p0 bar.arrive 1, 128; @!%p0 bar.sync 1, 128; @!%p0 bar.arrive 2, 128; @%p0 bar.sync 2, 128;";
  CHECK(meet(round + round).empty());
  // The whole block's barrier has an id too.
  CHECK(meet("@%p0 bar.sync 0, 64; bar.sync 0;") == "missing-barrier");
  CHECK(meet("@!%p0 bar.sync 0, 64; bar.sync 0;").starts_with("missing-barrier"));
  CHECK(meet("@%p0 bar.sync 1, 64; bar.sync 0; bar.sync 1, 128;").empty());
  CHECK(meet("selp.u32 %r1, 128, 64, %p0; bar.sync 1, %r1;") == "missing-barrier");
}

TEST_CASE("every reader is remembered") {
  CHECK(afterFilling("@%p0 ld.shared.u32 %r0, [%s]; @%p1 ld.shared.u32 %r0, [%s]; @%p1 st.shared.u32 [%s], 5;") ==
        "missing-barrier");
  CHECK(afterFilling("ld.shared.u32 %r0, [%s]; bar.warp.sync -1; @%p1 st.shared.u32 [%s], 5;") == "missing-barrier");
  CHECK(afterFilling("ld.shared.u32 %r0, [%s]; bar.sync 0; @%p1 st.shared.u32 [%s], 5;").empty());
}

TEST_CASE("the accesses of a long loop are all remembered") {
  // Each thread comes back to one word, in an order that makes the warp's access scattered.
  const auto afterLoop = [](std::string_view access, std::string_view end) {
    return afterFilling(fmt::format("xor.b32 %r0, %m, 12; mov.u32 %r1, 0;\n"
                                    "again: setp.lt.u32 %p2, %t, 32; @%p2 {}; add.u32 %r1, %r1, 1;\n"
                                    "setp.lt.u32 %p2, %r1, 8192; @%p2 bra again; ld.shared.u32 %r2, [%s+200]; {}",
                                    access, end));
  };
  CHECK(afterLoop("ld.shared.u32 %r2, [%r0]", "@%p0 st.shared.u32 [%r0], 5;").empty());
  CHECK(afterLoop("ld.shared.u32 %r2, [%r0]", "@%p0 st.shared.u32 [%m], 5;") == "missing-barrier");
  CHECK(afterLoop("red.shared.add.u32 [%r0], 1", "@%p0 ld.shared.u32 %r2, [%r0];").empty());
  CHECK(afterLoop("red.shared.add.u32 [%r0], 1", "@%p1 ld.shared.u32 %r2, [%s];") == "missing-barrier");
}

TEST_CASE("writes of one value, atomics and neighbouring bytes do not race") {
  CHECK(afterFilling("st.shared.u32 [%s], 9; ld.shared.u32 %r0, [%s];").empty());
  CHECK(afterFilling("st.shared.u32 [%s], %t;") == "missing-barrier");
  CHECK(afterFilling("st.shared.u32 [%s], 9; @%p1 st.shared.u32 [%s], 8;") == "missing-barrier");
  CHECK(afterFilling("red.shared.add.u32 [%s], 1;").empty());
  CHECK(afterFilling("red.shared.add.u32 [%s], 1; @%p1 ld.shared.u32 %r0, [%s];") == "missing-barrier");
  CHECK(afterFilling("@%p0 ld.shared.u32 %r0, [%s]; @%p1 red.shared.add.u32 [%s], 1;") == "missing-barrier");
  CHECK(afterFilling("add.u32 %r0, %s, %t; st.shared.u8 [%r0], %t;").empty());
}

TEST_CASE("a flag orders data only with fences, or with release and acquire") {
  const auto handOver = [](std::string_view publish, std::string_view poll, std::string_view after) {
    return afterFilling(
        fmt::format("@%p1 st.shared.u32 [%s+8], 1; {}\n@!%p0 ret; spin: {} setp.eq.u32 %p2, %r0, 0; @%p2 bra spin;\n"
                    "{} ld.shared.u32 %r1, [%s+8];",
                    publish, poll, after));
  };
  const std::string_view set = "@%p1 atom.shared.exch.b32 %r0, [%s], 1;", test = "atom.shared.add.u32 %r0, [%s], 0;";
  CHECK(handOver(set, test, "") == "missing-barrier");
  CHECK(handOver("membar.cta;" + std::string(set), test, "") == "missing-barrier");
  CHECK(handOver("membar.cta;" + std::string(set), test, "membar.cta;").empty());
  CHECK(handOver("@%p1 st.release.cta.shared.u32 [%s], 1;", "ld.acquire.cta.shared.u32 %r0, [%s];", "").empty());

  const std::string release = "fence.release.cta;", acquire = "fence.acquire.cta;";
  CHECK(handOver(release + std::string(set), test, acquire).empty());
  CHECK(handOver(acquire + std::string(set), test, acquire) == "missing-barrier");
  CHECK(handOver(release + std::string(set), test, release) == "missing-barrier");
  CHECK(handOver("fence.release.sync_restrict::shared::cta.cluster;" + std::string(set), test,
                 "fence.acquire.sync_restrict::shared::cluster.cluster;")
            .empty());

  const std::string setVolatile = "@%p1 st.volatile.shared.u32 [%s], 1;", poll = "ld.volatile.shared.u32 %r0, [%s];";
  CHECK(handOver(release + setVolatile, poll, acquire).empty());
  CHECK(handOver(setVolatile, poll, acquire) == "missing-barrier");
  CHECK(handOver(release + setVolatile, poll, "") == "missing-barrier");
  CHECK(handOver(release + "@%p1 st.shared.u32 [%s], 1;", poll, acquire) == "missing-barrier");
}

TEST_CASE("a reduction acquires nothing, nor does an atomic whose result is ignored") {
  const auto receive = [](std::string_view update) {
    return afterFilling(fmt::format("@%p1 st.shared.u32 [%s+8], 1; @%p1 st.release.cta.shared.u32 [%s], 1;\n"
                                    "@!%p0 ret; {}; fence.acq_rel.cta; ld.shared.u32 %r1, [%s+8];",
                                    update));
  };
  CHECK(receive("atom.shared.add.u32 %r0, [%s], 1; setp.eq.u32 %p2, %r0, 0; @%p2 ret").empty());
  CHECK(receive("atom.shared.add.u32 %r0, [%s], 1") == "missing-barrier");
  CHECK(receive("red.shared.add.u32 [%s], 1") == "missing-barrier");
}

TEST_CASE("a volatile load is a signal only where it waits for one word") {
  const auto search = [](unsigned step) {
    return afterFilling(fmt::format("@%p1 st.volatile.shared.u32 [%s], 40; @!%p0 ret; mov.u32 %r1, %s;\n"
                                    "next: ld.volatile.shared.u32 %r0, [%r1]; {}\n"
                                    "setp.ne.u32 %p2, %r0, 40; @%p2 bra next;",
                                    step != 0 ? fmt::format("add.u32 %r1, %r1, {};", step) : ""));
  };
  CHECK(search(0).empty());
  CHECK(search(4) == "missing-barrier");
}

TEST_CASE("an update by compare-and-swap waits for no other thread") {
  CHECK(afterFilling("setp.ge.u32 %p2, %t, 32; @%p2 ret; mov.u32 %r0, 0;\n"
                     "again: mov.u32 %r1, %r0; add.u32 %r2, %r1, 1; atom.shared.cas.b32 %r0, [%s], %r1, %r2;\n"
                     "setp.ne.u32 %p2, %r0, %r1; @%p2 bra again; vote.sync.any.pred %p2, %p2, -1;\n"
                     "ld.shared.u32 %r3, [%s];") == "missing-barrier");
}

TEST_CASE("what an atomic's result decides comes after the atomics that it saw") {
  const std::string count = "atom.shared.add.u32 %r0, [%s], 1; setp.eq.u32 %p2, %r0, 63;\n";
  CHECK(afterFilling(count + "@%p2 st.shared.u32 [%s], 0;").empty());
  CHECK(afterFilling(count + "@!%p2 bra end; ld.shared.u32 %r1, [%s]; st.shared.u32 [%s], 0; end:").empty());
  CHECK(afterFilling(count + "@%p1 st.shared.u32 [%s], 0;") == "missing-barrier");
  CHECK(afterFilling(count + "@!%p2 st.shared.u32 [%s], 0;") == "missing-barrier");
  CHECK(afterFilling("red.shared.add.u32 [%s+4], 1;" + count + "@%p2 st.shared.u32 [%s+4], 0;") == "missing-barrier");
}

TEST_CASE("a copy is complete for the thread that waited, and for others after a barrier") {
  const auto copy = [](std::string_view between, unsigned partner) {
    return Simulation(fmt::format("cp.async.ca.shared.global [%m], [%out], 4; cp.async.commit_group;\n{}\n"
                                  "xor.b32 %r0, %m, {}; ld.shared.u32 %r1, [%r0];",
                                  between, partner * 4))
        .alarms();
  };
  CHECK(copy("cp.async.wait_group 0;", 0).empty());
  CHECK(copy("cp.async.wait_group 1;", 0) == "async-hazard");
  CHECK(copy("cp.async.wait_all;", 1) == "async-hazard");
  CHECK(copy("bar.sync 0;", 1) == "async-hazard");
  CHECK(copy("cp.async.wait_all; bar.sync 0;", 32).empty());
}

TEST_CASE("a copy that reads a part of its source must be aligned as a whole one") {
  const auto copy = [](unsigned skew) {
    return Simulation(fmt::format("cp.async.cg.shared.global [%s], [%base+{}], 16, 8; cp.async.wait_all;", skew),
                      {.block = {1}})
        .alarms();
  };
  CHECK(copy(16).empty());
  CHECK(copy(4) == "misaligned-access");
}

TEST_CASE("threads may copy to one place only what is the same") {
  // Lanes of one warp, and of two, copy to each of the first sixteen words.
  const auto copy = [](std::string_view source, std::string_view after) {
    return Simulation(fmt::format("st.global.u32 [%out], %t; bar.sync 0;\n"
                                  "and.b32 %r0, %t, 15; mad.wide.u32 %rd0, %r0, 4, %base; mad.lo.u32 %r0, %r0, 4, %s;\n"
                                  "cp.async.ca.shared.global [%r0], [{}], 4; {} ld.shared.u32 %r1, [%r0];",
                                  source, after))
        .alarms();
  };
  for (const std::string_view after :
       {"cp.async.wait_all; bar.sync 0;", "bar.sync 0; cp.async.wait_all; bar.sync 0;", "cp.async.wait_all;"}) {
    CAPTURE(after);
    CHECK(copy("%rd0", after).empty());
    CHECK(copy("%out", after).starts_with("async-hazard"));
  }
  CHECK(copy("%rd0", "bar.sync 0;") == "async-hazard");
}

TEST_CASE("a barrier's reduction counts only the threads that give it a predicate") {
  const Simulation run("setp.lt.u32 %p0, %t, 32; mov.u32 %r0, 0;\n"
                       "@!%p0 barrier.sync 0; selp.u32 %r1, 1, 2, %p0; @%p0 barrier.red.and.pred %p1, 0, %p0;\n"
                       "@%p0 selp.u32 %r0, 1, 0, %p1; st.global.u32 [%out], %r0;");
  CHECK(run.output[0] == 1);
}

TEST_CASE("an overrun into the next array is caught, and is one fault") {
  const Simulation run("st.shared.u32 [next], 1; st.shared.u32 [%m+772], %t;", {.block = {64}},
                       ".shared .u32 next[64];");
  REQUIRE(run.alarms() == "out-of-tile");
  CHECK(run.checked.report.findings[0].message == "thread 63 writes bytes 1024-1027 of 'tile', which has 1024 bytes");
  CHECK(Simulation("ld.shared.v2.u32 {%r0, %r1}, [%m];").alarms() == "misaligned-access");
}

TEST_CASE("an unwritten value is a fault only where it is used") {
  const std::string load = "ld.shared.u32 %r0, [%m+256]; add.u32 %r1, %r0, 1;\n";
  CHECK(afterFilling(load + "st.global.u32 [%out], %r1;") == "uninitialized-read");
  CHECK(afterFilling(load + "setp.eq.u32 %p2, %r1, 7; @!%p2 bra end; st.global.u32 [%out], 1; end:") ==
        "uninitialized-read");
  CHECK(afterFilling(load + "setp.gt.u32 %p2, %t, 99; selp.u32 %r1, %r1, 0, %p2; st.global.u32 [%out], %r1;").empty());
  const std::string reduce = "redux.sync.add.u32 %r2, %r1, -1; @%p0 st.global.u32 [%out], %r2;";
  CHECK(afterFilling(load + "setp.eq.u32 %p2, %t, 9; selp.u32 %r1, %r1, 0, %p2;" + reduce) == "uninitialized-read");
  CHECK(afterFilling(load + "selp.u32 %r1, %r1, 0, %p1;" + reduce).empty());
  CHECK(afterFilling("ld.shared.u32 %r0, [%m+16]; st.global.u32 [%out], %r0;") == "uninitialized-read");
  CHECK(afterFilling(
            "red.shared.add.u32 [%s+512], 1; bar.sync 0; ld.shared.u32 %r0, [%s+512]; st.global.u32 [%out], %r0;") ==
        "uninitialized-read");
}

TEST_CASE("unwritten bytes may be copied where they come again after each row, or end a struct") {
  const std::string copyOut = "bar.sync 0; ld.shared.u32 %r1, [%m]; st.global.u32 [%out], %r1;";
  CHECK(Simulation("and.b32 %r0, %t, 15; setp.ne.u32 %p0, %r0, 15; @%p0 st.shared.u32 [%m], 1;" + copyOut)
            .alarms()
            .empty());
  CHECK(Simulation("setp.ne.u32 %p0, %t, 15; @%p0 st.shared.u32 [%m], 1;" + copyOut).alarms() == "uninitialized-read");
  CHECK(Simulation("st.shared.u32 [%s], 1; ld.shared.v2.u32 {%r0, %r1}, [%s]; st.global.v2.u32 [%base], {%r0, %r1};",
                   {.block = {1}})
            .alarms()
            .empty());
}

TEST_CASE("a bit-field is written bit by bit") {
  const auto afterSetting = [](std::string_view extract) {
    return Simulation(fmt::format("ld.shared.u32 %r0, [%m]; and.b32 %r0, %r0, -15; or.b32 %r0, %r0, 6;\n"
                                  "st.shared.u32 [%m], %r0; bar.sync 0; ld.shared.u32 %r1, [%m]; {};\n"
                                  "st.global.u32 [%out], %r1;",
                                  extract))
        .alarms();
  };
  CHECK(afterSetting("and.b32 %r1, %r1, 14").empty());
  CHECK(afterSetting("bfe.u32 %r1, %r1, 1, 3").empty());
  CHECK(afterSetting("shl.b32 %r1, %r1, 28; shr.s32 %r1, %r1, 29").empty());
  CHECK(afterSetting("mov.b32 %r1, %r1").empty());
  CHECK(afterSetting("and.b32 %r1, %r1, 15") == "uninitialized-read");
  CHECK(afterSetting("bfe.u32 %r1, %r1, 1, 4") == "uninitialized-read");
  CHECK(afterSetting("add.u32 %r1, %r1, 1") == "uninitialized-read");
}

TEST_CASE("the first guess of a compare-and-swap loop may be stale, and no other read") {
  const auto update = [](std::string_view guess, std::string_view retry) {
    return afterFilling(fmt::format("ld.shared.u32 %r0, [%s]; {}\n"
                                    "again: mov.u32 %r1, %r0; add.u32 %r2, %r1, 1;\n"
                                    "atom.shared.cas.b32 %r0, [%s], %r1, %r2; setp.ne.u32 %p2, %r0, %r1; {}",
                                    guess, retry));
  };
  CHECK(update("", "@%p2 bra again;").empty());
  CHECK(update("", "") == "missing-barrier");
  CHECK(update("st.global.u32 [%out], %r0; mov.u32 %r0, 0;", "@%p2 bra again;") == "missing-barrier");
  CHECK(update("@%p1 st.shared.u32 [%s], 7;", "@%p2 bra again;").starts_with("missing-barrier"));
}

TEST_CASE("barriers at different instructions") {
  const auto split = [](unsigned at) {
    return Simulation(fmt::format("setp.lt.u32 %p0, %t, {}; @%p0 bar.sync 0;\n@!%p0 bar.sync 0;", at))
        .checked.report.findings.at(0)
        .severity;
  };
  CHECK(split(16) == Severity::Error);
  CHECK(split(32) == Severity::Warning);
}

TEST_CASE("the report is the same on any number of threads") {
  const auto run = [](unsigned threads) {
    return Simulation("mov.u32 %r0, %ctaid.x; mad.lo.u32 %r1, %t, 8, %s; mad.lo.u32 %r1, %r0, 16, %r1; st.shared.u32 "
                      "[%r1], %t;",
                      {.grid = {200}, .block = {64}}, "", threads)
        .checked.report;
  };
  const Report one = run(1), many = run(7);
  REQUIRE(one.findings.size() == 2);
  CHECK(one.findings[0].witness->blockIndex.x == 33);
  CHECK(many.findings.at(0).message == one.findings[0].message);
  CHECK(many.launches == one.launches);
}
