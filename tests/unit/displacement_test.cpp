#include "repeats.h"

#include <random>

using namespace tilecheck;

namespace {

/// `%r0` holds the block's index, and `%r1` the thread's in the grid. Word i of `table`, at `%rd7`, holds 7i + 1.
Simulation compare(const std::string &body, unsigned threads = 1, uint32_t blocksInCluster = 1) {
  std::string table = ".global .align 128 .b32 table[4096] = {1";
  for (uint32_t at = 1; at < Simulation::kWords; ++at) table += fmt::format(", {}", 7 * at + 1);
  return compareRepeats("mov.u32 %r0, %ctaid.x; mad.lo.u32 %r1, %r0, 64, %t; mov.u64 %rd7, table;\n" + body,
                        {.grid = {kBlocks}, .block = {64}, .cluster = {blocksInCluster}}, table + "};", threads);
}

/// Loads the word of the table that `%r2` names, and stores it in the thread's own.
const std::string kGather = R"(mad.wide.u32 %rd0, %r2, 4, %rd7; ld.global.u32 %r3, [%rd0];
  mad.wide.u32 %rd1, %r1, 4, %base; st.global.u32 [%rd1], %r3;)";
/// Stores the thread's index in the word that `%r2` names.
const std::string kScatter = "mad.wide.u32 %rd1, %r2, 4, %base; st.global.u32 [%rd1], %r1;";

} // namespace

TEST_CASE("addresses that move with the block repeat, with their sectors") {
  for (const uint32_t step : {0, 1, 3, 8, 64, 65}) {
    const Simulation run = compare(fmt::format("mad.lo.u32 %r2, %r0, {}, %t; {}", step, kGather));
    CHECK(run.alarms().empty());
    CHECK(repeatsOf(run) == kBlocks - 1);
    CHECK(run.output[17 * 64 + 5] == 7 * (17 * step + 5) + 1);
  }
}

TEST_CASE("each block of a cluster has its own displacement") {
  const Simulation run = compare("mul.lo.u32 %r2, %r0, %r0; add.u32 %r2, %r2, %t; " + kGather, 1, 2);
  CHECK(repeatsOf(run) == kBlocks / 2 - 1);
  CHECK(run.output[23 * 64] == 7 * 23 * 23 + 1);
}

TEST_CASE("a comparison holds a script to the blocks in which every lane agrees") {
  for (const char *relation : {"lt", "le", "gt", "ge", "eq", "ne"})
    for (const uint32_t bound : {0, 63, 64, 1023, 1024, 1025, 1535}) {
      const std::string body = fmt::format("setp.{}.u32 %p0, %r1, {}; @%p0 ret; mov.u32 %r2, %r1; ", relation, bound);
      CHECK(repeatsOf(compare(body + kGather)) >= kBlocks / 2);
    }
}

TEST_CASE("an access under a mask repeats, whichever lanes the mask has in each block") {
  const std::string masked = R"(mov.u32 %r3, 5; mad.wide.u32 %rd0, %r1, 4, %rd7; @%p0 ld.global.u32 %r3, [%rd0];
    mad.wide.u32 %rd1, %r1, 4, %base; st.global.u32 [%rd1], %r3;)";
  const Simulation ragged = compare("setp.lt.u32 %p0, %r1, 1500; " + masked);
  CHECK(repeatsOf(ragged) == kBlocks - 2);
  CHECK(ragged.output[1499] == 7 * 1499 + 1);
  CHECK(ragged.output[1500] == 5);
  // No two blocks are within the same limits, so the eighth is recorded without them.
  CHECK(repeatsOf(compare("setp.lt.u32 %p0, %t, %r0; " + masked)) == kBlocks - 8);
}

TEST_CASE("blocks repeat without a tape where a warp reads two buffers at once") {
  const Simulation run = compare(R"(and.b32 %r4, %t, 1; setp.eq.u32 %p0, %r4, 0; add.u64 %rd2, %base, 8192;
    selp.b64 %rd7, %rd7, %rd2, %p0; mov.u32 %r2, %r1; )" +
                                 kGather);
  CHECK(repeatsOf(run) == kBlocks - 2);
}

TEST_CASE("each copy that reads less than it writes is one request") {
  for (const char *sizes : {"selp.b32 %r4, 2, 0, %p0;", "selp.b32 %r4, 2, 4, %p0;"}) {
    const Simulation run = compare(fmt::format(R"(mad.wide.u32 %rd0, %r1, 4, %rd7; mov.u32 %r5, 0; trip:
      and.b32 %r4, %t, 31; setp.eq.u32 %p0, %r4, %r5; {} mad.lo.u32 %r6, %r5, 256, %m;
      cp.async.ca.shared.global [%r6], [%rd0], 4, %r4;
      add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 4; @%p1 bra trip; cp.async.wait_all;)",
                                               sizes));
    CHECK(repeatsOf(run) == kBlocks - 1);
    CHECK(run.checked.report.launches.front().globalLines.front().requests == kBlocks * 2 * 4);
  }
}

TEST_CASE("a value that wraps round in a later block is not displaced") {
  // In block 17, the word passes its greatest value.
  for (const auto &[type, start] : {std::pair{"u32", 0xffff'fbb0U}, {"s32", 0x7fff'fbb0U}}) {
    const std::string wraps = fmt::format("add.u32 %r4, %r1, {}; ", start);
    const Simulation extended = compare(wraps + fmt::format(R"(mad.wide.{} %rd0, %r4, 4, %rd7; sub.u64 %rd0, %rd0, {};
      ld.global.u32 %r3, [%rd0]; mad.wide.u32 %rd1, %r1, 4, %base; st.global.u32 [%rd1], %r3;)",
                                                            type, 4 * uint64_t{start}));
    CHECK(extended.alarms() == "invalid-global-access");
    CHECK(repeatsOf(extended) == 16);
    const Simulation compared =
        compare(wraps + fmt::format("setp.lt.{} %p0, %r4, 5000; @%p0 ret; mov.u32 %r2, %r1; {}", type, kGather));
    CHECK(compared.output[17 * 64 + 15] != 0);
    CHECK(compared.output[17 * 64 + 16] == 0);
  }
}

TEST_CASE("a disjunction is a sum only where no bits meet") {
  for (const uint32_t shift : {3, 5, 6})
    CHECK(compare(fmt::format("shl.b32 %r2, %r0, {}; and.b32 %r4, %t, 63; or.b32 %r2, %r2, %r4; {}", shift, kGather))
              .output[17 * 64 + 40] == 7 * (17 << shift | 40) + 1);
}

TEST_CASE("a register that some lanes never write is not displaced") {
  const Simulation run = compare("setp.lt.u32 %p0, %t, 8; @%p0 mov.u32 %r2, %r1; " + kGather);
  CHECK(run.output[17 * 64 + 7] == 7 * (17 * 64 + 7) + 1);
  CHECK(run.output[17 * 64 + 8] == 1);
}

TEST_CASE("a displaced address that is bad in one block stops there") {
  CHECK(compare("mad.lo.u32 %r2, %r0, 176, %t; " + kGather).alarms() == "invalid-global-access");
  CHECK(compare(R"(setp.eq.u32 %p0, %r0, 17; selp.b64 %rd0, 2, 0, %p0; add.u64 %rd0, %rd0, %rd7;
    ld.global.u32 %r3, [%rd0];)")
            .alarms() == "misaligned-access");
}

TEST_CASE("displaced stores race with any other access to their bytes") {
  // Block 17 has its place moved by so many words.
  const auto moved = [](int words) {
    return fmt::format("setp.eq.u32 %p0, %r0, 17; selp.b32 %r4, {}, 0, %p0; add.u32 %r2, %r1, %r4; ", words);
  };
  const std::string readsLate = kScatter + R"(setp.ne.u32 %p1, %r0, 22; @%p1 ret; ld.global.u32 %r3, [%base+2048];
    st.global.u32 [%out+8192], %r3;)";
  for (const unsigned threads : {1, 3}) {
    CHECK(compare(moved(0) + kScatter, threads).alarms().empty());
    for (const int words : {-1024, -640, -32, -1, 1, 64, 320})
      CHECK(compare(moved(words) + kScatter, threads).alarms() == "global-race");
    CHECK(compare(moved(0) + readsLate, threads).alarms() == "global-race");
  }
}

TEST_CASE("stores that the block moves apart race only where it does not") {
  const std::string second = R"(sub.u32 %r4, %r0, 17; mul.lo.u32 %r4, %r4, %r4; min.u32 %r4, %r4, 1;
    xor.b32 %r2, %t, 32; mad.lo.u32 %r2, %r0, 64, %r2; mad.lo.u32 %r2, %r4, 2048, %r2; )";
  CHECK(compare("mov.u32 %r2, %r1; " + kScatter + second + kScatter).alarms() == "global-race");
}

TEST_CASE("random addresses and guards give the same reports and results with repeats") {
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto oneOf = [&](std::initializer_list<const char *> choices) {
    return choices.begin()[random() % choices.size()];
  };
  unsigned withRepeats = 0, withAlarms = 0;
  for (unsigned program = 0; program < 600; ++program) {
    std::string body = "mov.u32 %r2, %t; mov.u32 %r3, 0; mov.u32 %r8, %ntid.x; mov.u32 %r9, 0; trip:\n";
    std::vector<std::string> values{"%r0", "%r0", "%r1", "%t", "%t", "%r9", "%r8"};
    for (unsigned line = 0; line < 4; ++line) {
      const std::string &one = values[random() % values.size()], &other = values[random() % values.size()];
      const std::string result = fmt::format("%r{}", 10 + line);
      const unsigned small = random() % 5;
      body +=
          fmt::format(fmt::runtime(oneOf({"add.u32 {0}, {1}, {2};", "sub.u32 {0}, {1}, {2};", "or.b32 {0}, {1}, {2};",
                                          "mad.lo.u32 {0}, {1}, {3}, {2};", "shl.b32 {0}, {1}, {3};",
                                          "shr.u32 {0}, {1}, {3};", "and.b32 {0}, {1}, 2{3};", "or.b32 {0}, {1}, {3};",
                                          "cvt.u64.u32 %rd2, {1}; add.u64 %rd3, %rd2, {3}; cvt.u32.u64 {0}, %rd3;"})),
                      result, one, other, small);
      values.insert(values.end(), 2, result);
    }
    const auto late = [&] { return values[values.size() - 1 - random() % 6]; };
    const std::string compared = late(), index = late(), bound = random() % 2 == 0 ? late() : "70";
    const char *relation = oneOf({"lt", "le", "ge", "eq", "ne"}), *type = oneOf({"u32", "s32"});
    const char *access = oneOf({"ld.global.u32 %r4, [%rd0+6000];", "ld.global.u16 %r4, [%rd0+6002];"});
    // A load may miss the table, but not by so much that it could hit another buffer.
    const char *skip = oneOf({"@%p0 bra past;", "mov.u32 %r4, 1;"});
    body += fmt::format(R"(setp.{}.{} %p0, {}, {}; add.u32 %r14, {}, 1700; setp.ge.or.u32 %p0, %r14, 5000, %p0;
      {} mad.wide.s32 %rd0, {}, 4, %rd7; @!%p0 {}
      mad.lo.u32 %r3, %r3, 3, %r4; past: add.u32 %r9, %r9, 9; setp.lt.u32 %p1, %r9, 20; @%p1 bra trip;
      mad.wide.u32 %rd1, %r1, 4, %base; st.global.u32 [%rd1], %r3;)",
                        relation, type, compared, bound, index, skip, index, access);
    const Simulation run = compare(body);
    withRepeats += unsigned(repeatsOf(run) >= kBlocks / 2);
    withAlarms += unsigned(!run.alarms().empty());
  }
  CHECK(withRepeats > 300);
  CHECK(withAlarms > 10);
}
