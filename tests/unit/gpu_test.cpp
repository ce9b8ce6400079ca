#include "../../sim/gpu/profiler.h"
#include "tilecheck/gpu/comparison.h"
#include "tilecheck/gpu/relocation.h"

#include <doctest/doctest.h>

using namespace tilecheck;
using namespace tilecheck::gpu;

namespace {

template <class T> Bytes bytesOf(std::initializer_list<T> values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// A kernel with one instruction, which left `simulated` in a buffer where a GPU left 1, 2, 3.
Comparison compareFloats(const char *mnemonic, std::initializer_list<float> simulated) {
  exec::Kernel kernel;
  kernel.info.push_back({.mnemonic = mnemonic});
  const Recording recording{.buffers = {{.description = "the output", .content = bytesOf<float>({0, 0, 0})}}};
  return compare(recording, kernel, {"simulator", "", {bytesOf(simulated)}}, {"GPU", "", {bytesOf<float>({1, 2, 3})}},
                 0);
}

} // namespace

TEST_CASE("only instructions that PTX leaves open are allowed an error") {
  CHECK(compareFloats("fma.rn.f32", {1, 2, 3}).agreement == "buffers are bit-exact");
  CHECK(
      compareFloats("fma.rn.f32", {1, 2.0000002F, 3}).findings.at(0).message ==
      "element 1 of the output, read as f32, is 2.0000002 (0x40000001) on the simulator and 2 (0x40000000) on the GPU; "
      "1 of 3 differ");
  CHECK(compareFloats("ex2.approx.f32", {1, 2.0000002F, 3}).findings.empty());
  CHECK(compareFloats("ex2.approx.f32", {1, 2.001F, 3}).findings.size() == 1);
  CHECK(compareFloats("atom.global.add.u32", {1, 2.0000002F, 3}).findings.size() == 1);
}

TEST_CASE("wavefronts are compared line by line") {
  const auto severities = [](uint64_t second) {
    const Results real{.hasWavefronts = true, .lines = {{"a.cu", 1, 0, 1000}, {"a.cu", 2, 0, 10}}};
    Results simulated = real;
    simulated.lines[1].wavefronts = second;
    std::vector<Severity> found;
    for (const Finding &finding : compare({}, {}, simulated, real, 0).findings) found.push_back(finding.severity);
    return found;
  };
  CHECK(severities(10).empty());
  CHECK(severities(11) == std::vector{Severity::Note});
  CHECK(severities(40) == std::vector{Severity::Warning});
}

TEST_CASE("pointers move with their buffers, also those just past the end") {
  const Recording recording{.buffers = {{.address = 0x10000, .content = bytesOf<uint64_t>({0x10008, 7})}}};
  const Relocation relocation(recording, std::array<uint64_t, 1>{0x90000});
  CHECK(relocation.toDevice(bytesOf<uint64_t>({0xffff, 0x10000, 0x10010, 0x10011})) ==
        bytesOf<uint64_t>({0xffff, 0x90000, 0x90010, 0x10011}));
  CHECK(relocation.toResult(0, bytesOf<uint64_t>({0x90008, 7})).empty());
  CHECK(relocation.toResult(0, bytesOf<uint64_t>({0x90000, 7})) == bytesOf<uint64_t>({0x10000, 7}));
}

TEST_CASE("the profiler's lines are counted, and not their instructions again") {
  const auto lines = parseSourcePage(R"(==PROF== Connected
"File Path","lines.cu"
"Line No","Source","Address","Source","L1 Wavefronts Shared","L1 Wavefronts Shared Ideal","L2 Theoretical Sectors Global"
"3","line;","-","-","4,096","128","7"
"","","0x10","LDS R0, [R1]","4,096","128","7"
)");
  REQUIRE(lines.size() == 1);
  CHECK(lines.at(3).wavefronts == 4096);
  CHECK(lines.at(3).idealWavefronts == 128);
  CHECK(lines.at(3).sectors == 7);
}
