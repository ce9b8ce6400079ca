// The race detector takes many short cuts. Here it must agree with a model that takes none, on random programs.
#include "tilecheck/check/checkers.h"
#include "tilecheck/exec/program.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

using namespace tilecheck;

namespace {

constexpr uint32_t kThreads = 96;
using OpPair = std::pair<uint32_t, uint32_t>;

/// A whole vector clock for each thread, and every access ever made.
class PlainModel : public check::Checkers {
public:
  explicit PlainModel(check::Names &names) : Checkers(names), kernel(names.kernel) {}

  void clusterStarted(exec::Cluster &started) override {
    Checkers::clusterStarted(started);
    accesses.clear();
    clocks.assign(kThreads, Clock{});
  }

  void sharedAccess(const exec::WarpAccess &access) override {
    Checkers::sharedAccess(access);
    forEachLane(access.lanes, [&](unsigned lane) {
      const uint32_t thread = access.warp->thread(lane);
      const Access current{thread,
                           ++clocks[thread][thread],
                           kernel.indexOf(*access.op),
                           access.offsets[lane],
                           access.offsets[lane] + access.bytes,
                           access.kind};
      for (const Access &past : accesses)
        if (past.begin < current.end && current.begin < past.end && past.time > clocks[thread][past.thread] &&
            (past.kind != current.kind || past.kind == exec::AccessKind::Write))
          races.insert(std::minmax(past.op, current.op));
      accesses.push_back(current);
    });
  }

  void barrierReleased(const exec::Barrier &barrier) override {
    Checkers::barrierReleased(barrier);
    meet(barrier.waiters);
  }

  void warpSynchronized(const exec::Warp &warp, LaneMask lanes) override {
    Checkers::warpSynchronized(warp, lanes);
    meet(std::array{exec::WarpLanes{&warp, lanes}});
  }

  std::set<OpPair> races;

private:
  using Clock = std::array<uint32_t, kThreads>;
  struct Access {
    uint32_t thread, time, op, begin, end;
    exec::AccessKind kind;
  };

  void meet(std::span<const exec::WarpLanes> groups) {
    Clock joined{};
    for (const exec::WarpLanes &group : groups)
      forEachLane(group.lanes, [&](unsigned lane) {
        std::ranges::transform(joined, clocks[group.warp->thread(lane)], joined.begin(), std::ranges::max);
      });
    for (const exec::WarpLanes &group : groups)
      forEachLane(group.lanes, [&](unsigned lane) { clocks[group.warp->thread(lane)] = joined; });
  }

  const exec::Kernel &kernel;
  std::vector<Clock> clocks;
  std::vector<Access> accesses;
};

class ProgramMaker {
public:
  explicit ProgramMaker(unsigned seed) : random(seed) {}

  std::string make() {
    std::string body;
    for (unsigned step = 0, steps = 2 + below(4); step < steps; ++step) body += access(step) + synchronisation();
    return ".version 8.0 .shared .align 16 .b8 tile[2048]; .entry test() {\n"
           ".reg .b32 %t, %r<4>; .reg .b16 %h; .reg .pred %p; mov.u32 %t, %tid.x;\n" +
           body + "}";
  }

private:
  unsigned below(unsigned limit) { return random() % limit; }
  template <class T> T oneOf(std::initializer_list<T> choices) { return choices.begin()[below(choices.size())]; }

  /// No two threads or steps store the same value, since equal values are excused.
  std::string access(unsigned step) {
    const auto [instruction, bytes] =
        oneOf<std::pair<std::string_view, unsigned>>({{"ld.shared.u32 %r2, [%r0]", 4},
                                                      {"ld.shared.u32 %r2, [%r0]", 4},
                                                      {"st.shared.u32 [%r0], %r1", 4},
                                                      {"st.shared.u32 [%r0], %r1", 4},
                                                      {"red.shared.add.u32 [%r0], 0", 4},
                                                      {"ld.shared.u16 %h, [%r0]", 2},
                                                      {"st.shared.u16 [%r0], %r1", 2},
                                                      {"ld.shared.v2.u32 {%r2, %r3}, [%r0]", 8},
                                                      {"st.shared.v2.u32 [%r0], {%r1, %r1}", 8}});
    const unsigned chosenBits = oneOf({0U, 0U, 1U, 32U, 31U, 127U});
    return fmt::format("xor.b32 %r0, %t, {}; and.b32 %r0, %r0, {}; mad.lo.u32 %r0, %r0, {}, tile;\n"
                       "mad.lo.u32 %r1, %t, 0x10001, {}; and.b32 %r2, %t, {}; setp.eq.u32 %p, %r2, {}; @%p {};\n",
                       oneOf({0, 0, 0, 1, 8, 16, 32}), oneOf({127, 127, 127, 127, 96, 0}), bytes * oneOf({1, 1, 1, 2}),
                       (step + 1) * 128 * 0x10001, chosenBits, below(kThreads) & chosenBits, instruction);
  }

  std::string synchronisation() {
    return oneOf<const char *>(
        {"", "bar.sync 0;", "bar.sync 0;", "bar.warp.sync -1;", "bar.warp.sync -1;",
         "and.b32 %r0, %t, 16; shl.b32 %r0, 0xffff, %r0; bar.warp.sync %r0;",
         "and.b32 %r0, %t, 30; shl.b32 %r0, 3, %r0; bar.warp.sync %r0;", "setp.lt.u32 %p, %t, 64; @%p bar.sync 1, 64;",
         "setp.lt.u32 %p, %t, 64; @%p bar.sync 1, 64; setp.ge.u32 %p, %t, 32; @%p bar.sync 2, 64;"});
  }

  std::mt19937 random;
};

} // namespace

TEST_CASE("the race detector agrees with plain vector clocks") {
  unsigned racy = 0;
  constexpr unsigned kPrograms = 600;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    const std::string text = ProgramMaker(seed).make();
    exec::GlobalMemory memory;
    exec::Program program(ptx::parse(text, "random.ptx"), memory, defaultArch());
    // The second block starts with the stamps that the first left.
    const exec::Launch launch{.kernel = &program.kernel("test"), .shape = {.grid = {2}, .block = {kThreads}}};
    const check::ChainReader chains({}, {});
    check::Names names(*launch.kernel, launch.shape, chains);
    PlainModel model(names);
    REQUIRE_FALSE(exec::execute(launch, memory, [&]() -> exec::Observer & { return model; }).stop.has_value());

    std::set<OpPair> found;
    for (const check::Hazard &hazard : model.log.hazards())
      if (hazard.rule == &rules::MissingBarrier) found.insert(std::minmax(hazard.culprit.op, hazard.other->op));
    CAPTURE(text);
    // After a byte's first race the detector may miss its later ones, but it never invents one.
    CHECK(std::ranges::includes(model.races, found));
    CHECK(found.empty() == model.races.empty());
    racy += unsigned(!found.empty());
  }
  CHECK(racy > kPrograms / 4);
  CHECK(racy < kPrograms * 3 / 4);
}
