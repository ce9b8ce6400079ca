"""`tilecheck lint --fix` and `tilecheck layout`."""

import subprocess
import sys

import pytest
from conftest import ROOT

CASES = ROOT / "tests" / "cases"
TRANSPOSE = """__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[32 * threadIdx.y + threadIdx.x];
  __syncthreads();
  out[32 * threadIdx.y + threadIdx.x] = READ;
}
void host(const float *in, float *out) { transpose<<<1, dim3(32, 32)>>>(in, out); }
"""


@pytest.mark.parametrize(
    ("case", "edited"),
    [
        ("tile-refilled-while-read", "    __syncthreads();"),
        ("cub-scan-storage-reused-in-loop", "    __syncthreads();"),
        ("offset-table-searched-before-barrier", "  __syncthreads();"),
        ("second-view-has-no-offset", "  float* vector = dynamic_view<float>() + 25;"),
        ("launch-omits-dynamic-size", "  central_difference<Radius><<<blocks, threads, 400>>>(signal, slope, n);"),
    ],
)
def test_one_line_cures_the_fault(tilecheck, case, edited):
    before = (CASES / f"{case}.cu").read_text()
    source = tilecheck.write("case.cu", before)
    tilecheck.check("lint", "--fix", source).assert_clean()
    after = source.read_text().splitlines()
    for line in before.splitlines():
        if line in after:
            after.remove(line)
    assert [line.split("  //")[0] for line in after] == [edited]


def test_no_barrier_goes_under_a_condition(tilecheck):
    text = """__global__ void k(float *out, int n) {
  __shared__ float line[64];
  if (threadIdx.x < n) {
    line[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = line[threadIdx.x ^ 1];
  }
}
void host(float *out) { k<<<1, 64>>>(out, 64); }
"""
    source = tilecheck.write("k.cu", text)
    assert tilecheck("lint", "--fix", source).status == 1
    assert source.read_text() == text


@pytest.mark.parametrize(
    ("read", "declaration"),
    [("tile[threadIdx.x][threadIdx.y]", "tile[32][32 + 1];"), ("(&tile[0][0])[32 * threadIdx.x]", "tile[32][32];")],
)
def test_tile_is_padded_unless_code_relies_on_its_layout(tilecheck, read, declaration):
    source = tilecheck.write("k.cu", TRANSPOSE.replace("READ", read))
    tilecheck("lint", "--fix", source)
    assert declaration in source.read_text()


def test_layout_lists_views_totals_and_blocks(tilecheck):
    result = tilecheck("layout", "-DFIXED", CASES / "second-view-has-no-offset.cu")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.status == 0
    assert ["0", "120", "pool:", "char[]"] in rows
    assert ["0", "100", "view", "matrix:", "float[]"] in rows
    assert ["100", "20", "view", "vector:", "float[]"] in rows


def test_layout_counts_blocks_for_the_architecture(tilecheck):
    text = tilecheck("layout", "--arch", "sm_86", "-DFIXED", CASES / "dynamic-64k-without-opt-in.cu").stdout
    assert "total: 65536 bytes" in text and "needs the opt-in" in text
    assert "blocks an SM: 1 (shared memory allows 1, threads 12;" in text


def test_rule_pages_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "docs" / "rule_pages.py", tmp_path], check=True)
    pages = {page.name: page.read_text() for page in (ROOT / "docs" / "rules").iterdir()}
    assert pages == {page.name: page.read_text() for page in tmp_path.iterdir()}
