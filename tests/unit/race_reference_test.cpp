// The race detectors take many short cuts. Here they must agree with a model that takes none, on random programs.
#include "plain_race_model.h"
#include "tilecheck/check/checked_launch.h"
#include "tilecheck/check/checkers.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/race/global_history.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <numeric>
#include <random>

using namespace tilecheck;

namespace {

constexpr uint32_t kThreads = 96, kDataBytes = 2048;
/// The buffer holds the data of each block, the flags, and the source of copies.
constexpr uint32_t kFlags = 3 * kDataBytes, kSource = kFlags + 128, kBufferBytes = kSource + kDataBytes;

class ProgramMaker {
public:
  ProgramMaker(unsigned seed, bool isGlobal) : random(seed), isGlobal(isGlobal) {}

  std::string make() {
    std::string body;
    for (step = 0, steps = 2 + below(4); step < steps; ++step) {
      body += !isGlobal && below(6) == 0 ? copy() : access();
      body += below(4) < (isGlobal ? 3U : 1U) ? signal() : below(5) == 0 ? arrival() : meeting();
    }
    return ".version 8.0 .target sm_90 .shared .align 16 .b8 tile[2048]; .shared .align 8 .b8 bars[128];\n"
           ".shared .b32 flag; .entry test(.param .u64 buffer) {\n"
           ".reg .b32 %t, %b, %r<5>; .reg .b64 %base, %a; .reg .b16 %h; .reg .pred %p, %q;\n"
           "mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; ld.param.u64 %base, [buffer]; setp.eq.u32 %p, %t, 0;\n" +
           prologue + "bar.sync 0;\n" + body + "}";
  }

private:
  unsigned below(unsigned limit) { return random() % limit; }
  template <class T> T oneOf(std::initializer_list<T> choices) { return choices.begin()[below(choices.size())]; }

  /// Sets `%p` in some threads, and `%r0` to each one's offset.
  std::string place(unsigned bytes) {
    const unsigned chosenBits = oneOf({0U, 0U, 1U, 32U, 31U, 127U}), chosen = below(kThreads) & chosenBits;
    const unsigned flipped = oneOf({0, 0, 0, 1, 8, 16, 32}), kept = oneOf({127, 127, 127, 127, 96, 0});
    return fmt::format("xor.b32 %r0, %t, {}; and.b32 %r0, %r0, {}; mul.lo.u32 %r0, %r0, {};\n"
                       "and.b32 %r1, %t, {}; setp.eq.u32 %p, %r1, {};\n",
                       flipped, kept, bytes * oneOf({1, 1, 1, 2}), chosenBits, chosen);
  }

  /// No two threads or steps store the same value, since equal values are excused.
  std::string access() {
    const auto [instruction, bytes] =
        oneOf<std::pair<std::string_view, unsigned>>({{"ld.{}.u32 %r2, [{}]", 4},
                                                      {"ld.{}.u32 %r2, [{}]", 4},
                                                      {"st.{}.u32 [{}], %r1", 4},
                                                      {"st.{}.u32 [{}], %r1", 4},
                                                      {"red.{}.add.u32 [{}], 0", 4},
                                                      {"red.cta.{}.add.u32 [{}], 0", 4},
                                                      {"ld.{}.u16 %h, [{}]", 2},
                                                      {"st.{}.u16 [{}], %r1", 2},
                                                      {"ld.{}.v2.u32 {{%r2, %r3}}, [{}]", 8},
                                                      {"st.{}.v2.u32 [{}], {{%r1, %r1}}", 8}});
    std::string text = place(bytes);
    text +=
        fmt::format("mad.lo.u32 %r1, %b, 1024, %t; mad.lo.u32 %r1, %r1, 0x10001, {};\n", (step + 1) * 128 * 0x10001);
    if (!isGlobal)
      return text + "add.u32 %r0, %r0, tile; @%p " + fmt::format(fmt::runtime(instruction), "shared", "%r0") + ";\n";
    // Blocks run in the order of their indices, so data that goes from each to the next may be free of races.
    if (below(4) != 0)
      text += fmt::format("setp.eq.and.u32 %p, %b, {}, %p;\n", step * 3 / steps);
    else if (below(3) != 0)
      text += fmt::format("mad.lo.u32 %r0, %b, {}, %r0;\n", kDataBytes);
    return text + "mad.wide.u32 %a, %r0, 1, %base; @%p " + fmt::format(fmt::runtime(instruction), "global", "%a") +
           ";\n";
  }

  std::string newMbarrier(unsigned arrivals) {
    const std::string name = fmt::format("[bars + {}]", 8 * mbarriers++);
    prologue += fmt::format("@%p mbarrier.init.shared.b64 {}, {};\n", name, arrivals);
    return name;
  }

  std::string waitAt(const std::string &mbarrier) {
    return fmt::format("setp.lt.u32 %p, %t, {0}; @%p bra past{1};\n"
                       "wait{1}: mbarrier.test_wait.parity.shared.b64 %q, {2}, 0; @!%q bra wait{1}; past{1}:\n",
                       oneOf({0, 0, 16, 32}), mbarriers, mbarrier);
  }

  std::string copy() {
    if (below(2) == 0) {
      const std::string text = place(4);
      return text + fmt::format("add.u32 %r0, %r0, tile; mad.wide.u32 %a, %t, 4, %base;\n"
                                "@%p cp.async.ca.shared.global [%r0], [%a + {}], 4; {}\n",
                                kSource, oneOf({"cp.async.wait_all;", "cp.async.wait_all;", ""}));
    }
    const std::string mbarrier = newMbarrier(1);
    const unsigned issuer = below(kThreads), target = oneOf({0, 256, 1024});
    return fmt::format("setp.eq.u32 %p, %t, {0}; @%p mbarrier.arrive.expect_tx.shared.b64 _, {1}, 128;\n"
                       "@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile + {2}], [%base + "
                       "{3}], 128, {1};\n",
                       issuer, mbarrier, target, kSource) +
           waitAt(mbarrier);
  }

  std::string arrival() {
    const unsigned arrivals = oneOf({96, 96, 64, 48});
    const std::string mbarrier = newMbarrier(arrivals);
    return fmt::format("setp.lt.u32 %p, %t, {}; @%p mbarrier.arrive.shared.b64 _, {};\n", arrivals, mbarrier) +
           waitAt(mbarrier);
  }

  /// The first lane of each warp, or of the block, updates a word for all.
  std::string signal() {
    const auto fence = [&] {
      return oneOf({"@%p fence.acq_rel.gpu;", "@%p membar.gl;", "@%p fence.sc.sys;", "@%p membar.cta;", ""});
    };
    const bool isOfBlock = below(2) == 0;
    const std::string meet = isOfBlock ? "bar.sync 0;" : "bar.warp.sync -1;", before = fence(), after = fence();
    const std::string order = oneOf({"relaxed", "relaxed", "acq_rel", "acquire", "release"});
    const std::string word = isGlobal ? fmt::format("[%base + {}]", kFlags + oneOf({0, 0, 0, 4})) : "[flag]";
    const std::string scope = isGlobal ? (below(16) == 0 ? "cta.global" : "gpu.global") : "cta.shared";
    const std::string update = fmt::format("@%p atom.{}.{}.add.u32 %r4, {}, 1; not.b32 %r4, %r4;", order, scope, word);
    return fmt::format("and.b32 %r0, %t, {}; setp.eq.u32 %p, %r0, 0; {} {} {} {} {}\n", isOfBlock ? 127 : 31, meet,
                       before, update, after, meet);
  }

  std::string meeting() {
    return oneOf<const char *>(
        {"", "bar.sync 0;", "bar.sync 0;", "bar.warp.sync -1;", "bar.warp.sync -1;",
         "and.b32 %r0, %t, 16; shl.b32 %r0, 0xffff, %r0; bar.warp.sync %r0;",
         "and.b32 %r0, %t, 30; shl.b32 %r0, 3, %r0; bar.warp.sync %r0;", "setp.lt.u32 %p, %t, 64; @%p bar.sync 1, 64;",
         "setp.lt.u32 %p, %t, 64; @%p bar.sync 1, 64; setp.ge.u32 %p, %t, 32; @%p bar.sync 2, 64;"});
  }

  std::mt19937 random;
  const bool isGlobal;
  unsigned step = 0, steps = 0, mbarriers = 0;
  std::string prologue;
};

/// A random program, ready to run any number of times.
struct Subject {
  Subject(unsigned seed, bool isGlobal)
      : text(ProgramMaker(seed, isGlobal).make()),
        program(ptx::parse(text, "random.ptx"), memory, defaultArch()),
        buffer(*memory.allocate(kBufferBytes)),
        // A later block starts with the stamps that the one before left.
        launch{.kernel = &program.kernel("test"),
               .shape = {.grid = {isGlobal ? 3U : 2U}, .block = {kThreads}},
               .arguments = std::as_bytes(std::span(&buffer.address, 1))} {}

  std::span<uint32_t> words() const {
    return {reinterpret_cast<uint32_t *>(buffer.data), kBufferBytes / sizeof(uint32_t)};
  }
  void reset() const { std::iota(words().begin(), words().end(), 0x7000'8000); }
  void run(exec::Observer &observer) {
    reset();
    REQUIRE_FALSE(exec::execute(launch, memory, [&]() -> exec::Observer & { return observer; }).stop.has_value());
  }

  /// Returns whether it races.
  bool compareWithModel() {
    PlainRaceModel model;
    run(model);
    const check::ChainReader chains({}, {});
    check::Names names(*launch.kernel, launch.shape, chains);
    check::GlobalHistory history;
    check::Checkers checkers(names);
    checkers.globalHistory = &history;
    run(checkers);

    std::set<PlainRaceModel::OpPair> found;
    for (const check::Hazard &hazard : checkers.log.hazards())
      if (hazard.other && hazard.rule != &rules::MissingFence)
        found.insert(std::minmax(hazard.culprit.op, hazard.other->op));
    // After a byte's first race a detector may miss its later ones, but it never invents one.
    CHECK(std::ranges::includes(model.races, found));
    CHECK(found.empty() == model.races.empty());
    return !model.races.empty();
  }

  const std::string text;
  exec::GlobalMemory memory;
  exec::Program program;
  const exec::Region buffer;
  exec::Launch launch;
};

constexpr unsigned kPrograms = 600;

} // namespace

TEST_CASE("the detector for shared memory agrees with plain vector clocks") {
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    Subject subject(seed, false);
    CAPTURE(subject.text);
    racy += unsigned(subject.compareWithModel());
  }
  CHECK(racy > kPrograms / 4);
  CHECK(racy < kPrograms * 3 / 4);
}

TEST_CASE("the detector for global memory agrees with plain vector clocks, and the screen before it hides no race") {
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    Subject subject(seed, true);
    CAPTURE(subject.text);
    // `run` also starts the blocks in reverse, which shows the races that lucky tickets hide.
    subject.launch.sample = {2, 1, 0};
    const bool isRacyInReverse = subject.compareWithModel();
    subject.launch.sample.clear();
    const bool isRacy = subject.compareWithModel();
    racy += unsigned(isRacy);
    const std::vector<uint32_t> result(subject.words().begin(), subject.words().end());
    std::vector<std::string> messages[2];
    for (const unsigned threads : {1, 3}) {
      subject.reset();
      subject.launch.threads = threads;
      for (const Finding &finding : check::runChecked(subject.launch, subject.memory).report.findings)
        if (finding.rule == &rules::GlobalRace) messages[threads / 2].push_back(finding.message);
      // A run that was undone leaves nothing behind.
      CHECK(std::ranges::equal(subject.words(), result));
    }
    CHECK(messages[0].empty() == (!isRacy && !isRacyInReverse));
    CHECK(messages[0] == messages[1]);
  }
  CHECK(racy > kPrograms / 4);
  CHECK(racy < kPrograms * 3 / 4);
}
