"""Tensor cores, mbarriers, bulk copies and clusters, in whole programs."""

import pytest
from conftest import DATA, ROOT, on_vectors

# How many checks each program makes, so that one which ends early cannot pass.
PROGRAMS = {"barriers": 8, "copies": 20, "mma": 19, "wgmma": 20, "wmma": 35}
CASES = sorted((ROOT / "tests" / "cases" / "hopper").glob("*.cu"))
ARCH = ("--arch", "sm_90a")


def assert_passes(tilecheck, name, **environment):
    result = tilecheck.check("run", *ARCH, DATA / "hopper" / f"{name}.cu", **environment)
    result.assert_clean()
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * PROGRAMS[name]


@pytest.mark.parametrize("name", PROGRAMS)
def test_instructions_agree_with_the_host(tilecheck, name):
    assert_passes(tilecheck, name)


@pytest.mark.parametrize("vectors", [on_vectors("avx2"), "baseline"])
def test_products_on_narrower_vectors(tilecheck, vectors):
    assert_passes(tilecheck, "mma", TILECHECK_VECTORS=vectors)


def test_boxes_are_the_same_with_and_without_repeats(tilecheck):
    plain, repeated = (
        tilecheck.check("run", *ARCH, "--threads", 1, DATA / "hopper" / "boxes.cu", TILECHECK_REPEATS=setting)
        for setting in ("off", "on")
    )
    repeated.assert_clean()
    assert len(plain.stdout.split()) == 24
    assert (repeated.stdout, repeated.report) == (plain.stdout, plain.report)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_fault_is_found_and_its_fix_is_silent(tilecheck, case):
    tilecheck.check("run", *ARCH, case).assert_expected(case)
    tilecheck.check("run", *ARCH, "-DFIXED", case).assert_clean()


QUAD_PAIRS = r"""
#include "harness.cuh"

// Four 8x8 sums of 8x4 by 4x8 halves. Each lane's registers come ready from the host.
#define HALVES "{%0, %1, %2, %3}"
#define FLOATS "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define KERNEL(NAME, FORM, D, C)                                                                                       \
  __global__ void NAME(const uint2 *a, const uint2 *b, uint32_t *sums) {                                               \
    const int t = threadIdx.x;                                                                                         \
    uint32_t *c = sums + 8 * t;                                                                                        \
    asm("mma.sync.aligned.m8n8k4." FORM " " D ", {%8, %9}, {%10, %11}, " C ";"                                         \
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]), "+r"(c[4]), "+r"(c[5]), "+r"(c[6]), "+r"(c[7])               \
        : "r"(a[t].x), "r"(a[t].y), "r"(b[t].x), "r"(b[t].y));                                                         \
  }
KERNEL(rowCol, "row.col.f32.f16.f16.f32", FLOATS, FLOATS)
KERNEL(colRow, "col.row.f16.f16.f16.f16", HALVES, HALVES)
KERNEL(rowRow, "row.row.f32.f16.f16.f16", FLOATS, HALVES)
KERNEL(colCol, "col.col.f32.f16.f16.f32", FLOATS, FLOATS)

void putSums(std::vector<uint8_t> &bytes, int lane, const Matrix &sums, Format format) {
  for (int i = 0, upper = lane < 16 ? 0 : 4; i < 8; ++i)
    format.put(bytes, lane * 256 + i * format.bits,
               format.bits == 16 ? sums.at(upper + lane % 4, i)
                                 : sums.at(upper + lane % 2 + (i & 2), (i & 4) + (lane & 2) + i % 2));
}

template <class Kernel> void test(const char *name, Kernel kernel, bool aByRow, bool bByRow, Format to, Format from) {
  std::vector<uint8_t> aBytes(256), bBytes(256), cBytes(1024), wanted(1024);
  for (int product = 0; product < 4; ++product) {
    const Matrix a(8, 4, F16), b(4, 8, F16), c(8, 8, F16);
    for (int row = 0; row < 8; ++row) {
      const int member = row % 4, upper = row - member, lane = 4 * upper + 4 * product + member;
      for (int i = 0; i < 4; ++i) {
        F16.put(aBytes, lane * 64 + i * 16, aByRow ? a.at(row, i) : a.at(upper + i, member));
        F16.put(bBytes, lane * 64 + i * 16, bByRow ? b.at(member, upper + i) : b.at(i, row));
      }
      putSums(cBytes, lane, c, from);
      putSums(wanted, lane, multiplyAdd(a, b, c), to);
    }
  }
  const Buffer<uint8_t> a(aBytes), b(bBytes), c(cBytes);
  kernel<<<1, 32>>>((uint2 *)a.data, (uint2 *)b.data, (uint32_t *)c.data);
  expectEqual(name, c.read(), wanted);
}

int main() {
  test("row.col", rowCol, true, false, F32, F32);
  test("col.row", colRow, false, true, F16, F16);
  test("row.row", rowRow, true, true, F32, F16);
  test("col.col", colCol, false, false, F32, F32);
  return failures;
}
"""


def test_products_by_pairs_of_quads(tilecheck):
    result = tilecheck.check("run", *ARCH, "-I", DATA / "hopper", tilecheck.write("quads.cu", QUAD_PAIRS))
    result.assert_clean()
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * 4


def test_a_race_between_blocks_asks_for_the_clusters_barrier(tilecheck):
    result = tilecheck("run", *ARCH, CASES[0].with_name("remote-write-without-cluster-barrier.cu"))
    assert "help: put cluster.sync() between" in result.stderr
