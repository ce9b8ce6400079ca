#include "repeats.h"

#include <random>

using namespace tilecheck;

namespace {

/// `%r0` holds the block's index, `%out` is the thread's own word in the grid, and `%r1` holds data from there: 64
/// times that index, plus %t.
Simulation compare(const std::string &body, uint32_t blocksInCluster = 1) {
  const std::string start = R"(mov.u32 %r0, %ctaid.x; mad.wide.u32 %out, %r0, 256, %out; mad.lo.u32 %r1, %r0, 64, %t;
    st.global.u32 [%out], %r1; ld.global.u32 %r1, [%out];
    )";
  return compareRepeats(start + body, {.grid = {kBlocks}, .block = {64}, .cluster = {blocksInCluster}});
}

const std::string kReverse = R"(st.shared.u32 [%m], %r1; bar.sync 0;
  xor.b32 %r2, %t, 63; mad.lo.u32 %r2, %r2, 4, %s; ld.shared.u32 %r3, [%r2]; st.global.u32 [%out], %r3;
  )";

} // namespace

TEST_CASE("blocks that differ only in their data repeat the first") {
  const Simulation run = compare(kReverse);
  CHECK(run.alarms().empty());
  CHECK(repeatsOf(run) == kBlocks - 1);
  for (uint32_t thread = 0; thread < kBlocks * 64; ++thread) CHECK(run.output[thread] == (thread ^ 63));
}

TEST_CASE("one block that takes another branch is checked") {
  const Simulation run =
      compare(kReverse + "setp.ne.u32 %p0, %r0, 17; @%p0 bra end; st.shared.u32 [%s+512], %t; end: ret;");
  CHECK(run.alarms() == "missing-barrier");
  CHECK(repeatsOf(run) == kBlocks - 2);
}

TEST_CASE("what data or the block's index steers is checked in every block") {
  // Each is faulty in block 17 alone.
  for (const char *fault : {
           "setp.eq.u32 %p0, %r1, 1090; @%p0 st.shared.u32 [%m], %t;",
           "setp.ne.u32 %p0, %r1, 1090; @%p0 bra end; st.shared.u32 [%m], %t; end: ret;",
           "setp.eq.u32 %p0, %r0, 17; selp.b32 %r4, 0, 256, %p0; add.u32 %r4, %r4, %m; st.shared.u32 [%r4], %t;",
           "setp.eq.u32 %p0, %r1, 1090; selp.b32 %r4, %r1, 0, %p0; st.shared.u32 [%s+512], %r4;",
           ("setp.eq.u32 %p0, %r0, 17; ld.shared.u32 %r4, [%m+512]; selp.b32 %r4, %r4, 0, %p0; "
            "st.global.u32 [%out], %r4;"),
           "setp.eq.u32 %p0, %r0, 17; selp.b32 %r4, 0xfffffffe, -1, %p0; vote.sync.ballot.b32 %r5, %p0, %r4;",
       }) {
    const Simulation run = compare(kReverse + fault);
    CHECK_FALSE(run.alarms().empty());
    CHECK(repeatsOf(run) == 0);
  }
}

TEST_CASE("blocks repeat although data steers their addresses and branches") {
  const std::string fill = "st.shared.u32 [%m], %r1; bar.sync 0; ", finish = R"(bar.sync 0; ld.shared.u32 %r3, [%m];
    add.u32 %r3, %r3, %r7; st.global.u32 [%out], %r3;)";
  const std::string permuted = "xor.b32 %r2, %r0, %r1; and.b32 %r2, %r2, 63; mad.lo.u32 %r2, %r2, 4, %s; ";
  const std::string anywhere =
      "mul.lo.u32 %r2, %r1, %r1; shr.u32 %r2, %r2, 5; and.b32 %r2, %r2, 252; add.u32 %r2, %r2, %s; ";
  const std::string isOdd = "mul.lo.u32 %r4, %r1, %r0; and.b32 %r4, %r4, 4; setp.ne.u32 %p0, %r4, 0; ";
  for (const std::string &middle : {
           fill + anywhere + "ld.shared.u32 %r7, [%r2];",
           fill + anywhere + "red.shared.add.u32 [%r2], %t;",
           permuted + "st.shared.u32 [%r2], %t;",
           fill + isOdd + "@%p0 st.shared.u32 [%m], %t;",
           fill + isOdd + "@%p0 bra odd; st.shared.u32 [%m], %t; bra done; odd: ld.shared.u32 %r7, [%m]; done:",
       }) {
    const Simulation run = compare(fmt::format("mov.u32 %r7, 0; {}{}", middle, finish));
    CHECK(run.alarms().empty());
    CHECK(repeatsOf(run) == kBlocks - 1);
  }
}

TEST_CASE("a fault that steered accesses have in one block is found") {
  // In block 17, thread 2 takes thread 40's place.
  const std::string place = "setp.eq.u32 %p0, %r1, 1090; selp.b32 %r2, 40, %t, %p0; mad.lo.u32 %r2, %r2, 4, %s; ";
  const std::string use = " st.global.u32 [%out], %r3;";
  CHECK(compare(place + "st.shared.u32 [%r2], %t;").alarms() == "missing-barrier");
  CHECK(compare(place + "st.shared.u32 [%m], %t; bar.sync 0; st.shared.u32 [%m], %t; ld.shared.u32 %r3, [%r2];" + use)
            .alarms() == "missing-barrier");
  CHECK(compare(place + "@!%p0 st.shared.u32 [%m], %t; bar.sync 0; ld.shared.u32 %r3, [%m];" + use).alarms() ==
        "uninitialized-read");
  CHECK(compare(place + "mov.u32 %r3, 0; @%p0 ld.shared.u32 %r3, [%m]; st.shared.u32 [%m], %t;" + use).alarms() ==
        "uninitialized-read");
  CHECK(compare(place + "selp.b32 %r2, 1024, 0, %p0; add.u32 %r2, %r2, %m; st.shared.u32 [%r2], %t;").alarms() ==
        "out-of-tile");
}

TEST_CASE("a block that repeats another has its global accesses checked") {
  const std::string move = "setp.eq.u32 %p0, %r1, 1090; selp.b64 %rd0, ";
  CHECK(compare(kReverse + move + "%base, %out, %p0; st.global.u32 [%rd0], %r1;").alarms() == "global-race");
  CHECK(compare(kReverse + move + "0, %out, %p0; ld.global.u32 %r4, [%rd0];").alarms() == "invalid-global-access");
}

TEST_CASE("of two bad addresses in a block that repeats another, the scheduler's first is reported") {
  const Simulation run = compare(R"(setp.eq.u32 %p0, %r1, 1130; selp.b64 %rd0, 0, %out, %p0; ld.global.u32 %r4, [%rd0];
    setp.eq.u32 %p0, %r1, 1090; selp.b64 %rd0, 4, %out, %p0; ld.global.u32 %r5, [%rd0];)");
  CHECK(run.alarms() == "invalid-global-access");
  CHECK(run.checked.outcome.stop.value_or(exec::Stop{}).thread == 2);
}

TEST_CASE("warps keep their order where it decides a result") {
  const auto updating = [](const char *atomics) {
    return fmt::format("st.shared.u32 [%m], 0; bar.sync 0; {} bar.sync 0; ld.shared.u32 %r4, [%s]; "
                       "st.global.u32 [%out+8192], %r4;",
                       atomics);
  };
  for (const std::string &body : {
           updating("atom.shared.add.u32 %r3, [%s], 1; atom.shared.add.u32 %r3, [%s], %r3; st.global.u32 [%out], %r3;"),
           updating("red.shared.add.u32 [%s], %r1; red.shared.xor.b32 [%s], %r1;"),
           updating("cvt.rn.f32.u32 %f0, %r1; rcp.rn.f32 %f1, %f0; red.shared.add.f32 [%s], %f0; "
                    "red.shared.add.f32 [%s], %f1;"),
           // The second warp's load has the lower op.
           std::string(R"(setp.lt.u32 %p0, %t, 32; @%p0 bra first; bar.sync 1, 64; ld.shared.u32 %r3, [%m+-128];
             st.global.u32 [%out], %r3; ret; first: st.shared.u32 [%m], %r1; bar.arrive 1, 64;)"),
           std::string(R"(setp.lt.u32 %p0, %t, 32; @!%p0 bra second; bar.sync 1, 64; ld.shared.u32 %r3, [%m+128];
             st.global.u32 [%out], %r3; ret; second: st.shared.u32 [%m], %r1; bar.arrive 1, 64;)"),
       }) {
    const Simulation run = compare(body);
    CHECK(run.alarms().empty());
    CHECK(repeatsOf(run) == kBlocks - 1);
  }
}

TEST_CASE("a clock reads the same with repeats") {
  CHECK(compare(kReverse + "mov.u32 %r4, %clock; st.global.u32 [%out], %r4;").output[0] != 0);
}

TEST_CASE("copies, mbarriers and clusters repeat") {
  const Simulation copied = compare(R"(setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [%s+512], 64; bar.sync 0;
    cp.async.ca.shared.global [%m], [%out], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [%s+512];
    wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+512], 0; @!%p1 bra wait;
    xor.b32 %r2, %t, 63; mad.lo.u32 %r2, %r2, 4, %s; ld.shared.u32 %r3, [%r2]; st.global.u32 [%out+8192], %r3;)");
  CHECK(copied.alarms().empty());
  CHECK(repeatsOf(copied) == kBlocks - 1);

  const Simulation exchanged = compare(R"(st.shared.u32 [%m], %r1; barrier.cluster.arrive; barrier.cluster.wait;
    mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r2, %m, %r2;
    ld.shared::cluster.u32 %r3, [%r2]; st.global.u32 [%out], %r3; barrier.cluster.arrive; barrier.cluster.wait;)",
                                       2);
  CHECK(exchanged.alarms().empty());
  CHECK(repeatsOf(exchanged) == kBlocks / 2 - 1);
  CHECK(exchanged.output[22 * 64] == 23 * 64);
}

TEST_CASE("random programs give the same reports and results with repeats") {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto oneOf = [&](std::initializer_list<const char *> choices) {
    return choices.begin()[random() % choices.size()];
  };
  unsigned withRepeats = 0, withAlarms = 0;
  for (unsigned program = 0; program < 300; ++program) {
    std::string body = "mad.lo.u32 %r2, %t, 16, %s; st.shared.v4.u32 [%r2], {%r1, %t, %r0, %r1}; bar.sync 0;\n"
                       "mov.u32 %r6, 0; mov.u32 %r7, %t; trip:\n";
    for (unsigned line = 0; line < 4; ++line) {
      // Mostly by the thread, often by the block, and now and then by data.
      const auto source = [&](const char *usual) {
        return random() % 16 == 0 ? "%r1" : random() % 8 == 0 ? "%r0" : usual;
      };
      const char *place = source("%t"), *condition = source(oneOf({"%t", "%t", "%r0", "%r6"}));
      const unsigned flip = random() % 64, step = 4 << random() % 3, mask = random() % 64;
      body += fmt::format(
          "xor.b32 %r2, {}, {}; and.b32 %r2, %r2, 63; mad.lo.u32 %r3, %r2, {}, %s; mad.lo.u32 %r2, %r2, 16, %s;"
          "and.b32 %r4, {}, {}; setp.lt.u32 %p0, %r4, 20;\n",
          place, flip, step, condition, mask);
      const std::string action =
          oneOf({"ld.shared.u32 %r7, [%r3];", "st.shared.u32 [%r3], %r1;", "ld.shared.u16 %r7, [%r3+2];",
                 "st.shared.u16 [%r3], %r1;", "ld.shared.v2.u32 {%r7, %r1}, [%r2+8];",
                 "st.shared.v4.u32 [%r2], {%r7, %r1, %r6, %r7};", "ld.shared.u32 %r7, [%s+20];",
                 "atom.shared.add.u32 %r5, [%r3], %r1;", "add.u32 %r7, %r7, %r1;", "st.global.u32 [%out+8192], %r7;"});
      body += random() % 2 == 0 ? "@%p0 " + action : fmt::format("@!%p0 bra past{0}; {1} past{0}:", line, action);
      body += " mad.lo.u32 %r1, %r1, 3, %r7; ";
      body += oneOf({"", "shfl.sync.bfly.b32 %r1, %r1, 5, 31, -1; "});
      body += random() % 8 == 0 ? "\n" : "bar.sync 0;\n";
    }
    const Simulation run =
        compare(body + "add.u32 %r6, %r6, 11; setp.lt.u32 %p1, %r6, 30; @%p1 bra trip; st.global.u32 [%out], %r1;");
    withRepeats += unsigned(repeatsOf(run) != 0);
    withAlarms += unsigned(!run.alarms().empty());
  }
  CHECK(withRepeats > 60);
  CHECK(withAlarms > 30);
}

TEST_CASE("a wgmma repeats under every swizzle, stride and transposition") {
  const std::string start = R"(mov.u32 %r0, %ctaid.x; mov.u32 %r8, matrices; mov.u32 %r2, %t;
    fill: mad.lo.u32 %r3, %r2, 7919, %r0; mul.lo.u32 %r3, %r3, %r3; and.b32 %r3, %r3, 0x3fff3fff;
    mad.lo.u32 %r4, %r2, 4, %r8; st.shared.u32 [%r4], %r3; add.u32 %r2, %r2, 128; setp.lt.u32 %p0, %r2, 4096;
    @%p0 bra fill; fence.proxy.async; bar.sync 0; shr.u32 %r8, %r8, 4; cvt.u64.u32 %rd0, %r8;)";
  const std::string finish = R"(wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    fma.rn.f32 %f0, %f0, 3.0, %f3; fma.rn.f32 %f0, %f0, 3.0, %f5; fma.rn.f32 %f0, %f0, 3.0, %f6;
    mad.wide.u32 %out, %r0, 512, %out; st.global.f32 [%out], %f0;)";
  for (const uint64_t swizzle : {0, 1, 2, 3})
    for (const uint64_t stride : {640, 1024})
      for (const int transposes : {0, 1}) {
        const uint64_t descriptor = swizzle << 62 | stride / 16 << 32 | uint64_t{2048 / 16} << 16;
        const std::string product = fmt::format(
            R"(add.u64 %rd1, %rd0, {0}; add.u64 %rd2, %rd1, 66; wgmma.fence.sync.aligned;
            wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {{%f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7}}, %rd1, %rd2,
              0, 1, 1, {1}, {1};)",
            descriptor, transposes);
        const Simulation run =
            compareRepeats(fmt::format("{}{}{}", start, product, finish), {.grid = {6}, .block = {128}},
                           ".shared .align 1024 .b8 matrices[16384];");
        CHECK(run.alarms().empty());
        CHECK(repeatsOf(run) == 5);
        CHECK(run.output[5 * 128] != run.output[0]);
      }
}
