"""`tilecheck lint --fix` and `tilecheck layout`."""

import json
import subprocess
import sys

import pytest
from conftest import ROOT
from sources import MENDED, RACE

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
        ("second-view-has-no-offset", "  float* vector = matrix + cols * rows + blockDim.x - rows;"),
        (
            "launch-omits-dynamic-size",
            "  central_difference<Radius><<<blocks, threads, (threads + 2 * Radius) * sizeof(float)>>>"
            "(signal, slope, n);",
        ),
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


def kernel(body, before="", after=""):
    return f"""{before}
__global__ void k(float *out, int n) {{
  __shared__ float s[64];
  const int t = threadIdx.x;
{body}
}}
void host(float *out) {{ k<<<1, 64>>>(out, 64); }}
{after}
"""


WRITE, READ = "  s[t] = out[t];\n", "  out[t] = s[63 - t];\n"
EXCHANGE = "float exchange(float *s, int t) {\n  s[t] = t;\n  return s[63 - t];\n}\n"
CALL = "  out[t] = exchange(s, t);"
ANOTHER = "__global__ void other(float *out) { __shared__ float s[64]; if (threadIdx.x < 1) *out = exchange(s, 0); }"
LEFT_ALONE = {
    "under a condition": kernel(f"  if (t < n) {{\n{WRITE}{READ}  }}"),
    "in a thread's own loop": kernel(f"  for (int i = t; i < n; i += 64) {{\n{WRITE}{READ}  }}"),
    "after a return": kernel(f"  if (t >= n) return;\n{WRITE}{READ}"),
    "after a return of another configuration": kernel(f"#ifdef SOME\n  if (t >= n) return;\n#endif\n{WRITE}{READ}"),
    "in host code too": kernel(CALL, "__host__ __device__ " + EXCHANGE),
    "with a divergent caller": kernel(CALL, "__device__ " + EXCHANGE, ANOTHER),
    "with a caller in a template": kernel(CALL, "__device__ " + EXCHANGE, "template <int> " + ANOTHER),
    "with a caller of another configuration": kernel(CALL, "__device__ " + EXCHANGE, f"#if SOME\n{ANOTHER}\n#endif"),
    "in a header": kernel(CALL, '#include "exchange.cuh"'),
}


@pytest.mark.parametrize("place", LEFT_ALONE)
def test_no_barrier_goes_where_it_may_diverge_or_not_compile(tilecheck, place):
    source, header = (
        tilecheck.write("k.cu", LEFT_ALONE[place]),
        tilecheck.write("exchange.cuh", "__device__ " + EXCHANGE),
    )
    result = tilecheck.check("lint", "--fix", "--kernel", "k", source)
    assert "missing-barrier" in [alarm["rule"] for alarm in result.alarms]
    assert (source.read_text(), header.read_text()) == (LEFT_ALONE[place], "__device__ " + EXCHANGE)


BARRIER = "  __syncthreads();\n"
MENDED_KERNELS = {
    "beside an #ifndef": kernel(
        f"{WRITE}#ifndef NDEBUG\n  assert(out[t] != n);\n#endif\n{BARRIER}{READ}", "#include <cassert>"
    ),
    "above a comment": kernel(f"{WRITE}{BARRIER}  // Reverses.\n{READ}"),
    "under a common condition": kernel(f"  if (n > blockIdx.x) {{\n{WRITE}{BARRIER}{READ}  }}"),
    "twice in a loop": kernel(f"  for (int i = 0; i < n; ++i) {{\n{WRITE}{BARRIER}{READ}{BARRIER}  }}"),
    "three in a row": kernel(BARRIER.join([WRITE, READ, WRITE, READ])),
    "in a function": kernel(CALL, "__device__ " + EXCHANGE.replace("  return", BARRIER + "  return")),
}


@pytest.mark.parametrize("place", MENDED_KERNELS)
def test_barriers_go_where_an_author_would_put_them(tilecheck, place):
    source = tilecheck.write("k.cu", MENDED_KERNELS[place].replace(BARRIER, ""))
    tilecheck.check("lint", "--fix", source).assert_clean()
    assert source.read_text() == MENDED_KERNELS[place]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_fix_keeps_the_files_line_ends(tilecheck, end):
    source = tilecheck.write("k.cu", "\ufeff" + RACE.replace("\n", end))
    tilecheck.check("lint", "--fix", source).assert_clean()
    assert source.read_bytes().decode() == "\ufeff" + MENDED.replace("\n", end)


def test_a_fix_must_suit_every_entry_of_the_build(tilecheck):
    text = kernel(f"  for (int i = FIRST; i < n; i += 64) {{\n{WRITE}{READ}  }}")
    source = tilecheck.write("k.cu", text)

    def fix(*firsts):
        entries = [{"directory": ".", "file": "k.cu", "command": f"nvcc -DFIRST={one} -c k.cu"} for one in firsts]
        tilecheck.write("compile_commands.json", json.dumps(entries))
        return tilecheck("lint", "--fix", "-p", ".").status

    assert (fix("0", "t"), source.read_text()) == (1, text)
    assert fix("0", "1") == 0


VIEWS = """template <class T, int Halo> __global__ void k(T *out, int count) {
  extern __shared__ __align__(16) char pool[];
  T *values = reinterpret_cast<T *>(pool);
  short *marks = START;
  for (int i = threadIdx.x; i < count + Halo; i += blockDim.x) values[i] = out[i];
  __syncthreads();
  marks[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = values[0] + marks[0];
}
void host(float *out) { k<float, 2><<<1, THREADS, BYTES>>>(out, WIDTH + 1); }
"""
RIGHT = {
    "START": "reinterpret_cast<short *>(values + Halo + count)",
    "BYTES": "((WIDTH + 1) + 2) * sizeof(float) + THREADS * sizeof(short)",
}


@pytest.mark.parametrize(("part", "wrong"), [("START", "(short *)pool"), ("BYTES", "16")])
def test_sizes_and_offsets_are_expressions_that_hold_for_other_values(tilecheck, part, wrong):
    def text(parts):
        return VIEWS.replace("START", parts["START"]).replace("BYTES", parts["BYTES"])

    source = tilecheck.write("k.cu", text(RIGHT | {part: wrong}))
    tilecheck.check("lint", "--fix", "-DTHREADS=32", "-DWIDTH=9", source).assert_clean()
    assert source.read_text() == text(RIGHT)
    tilecheck.check("lint", "-DTHREADS=96", "-DWIDTH=200", source).assert_clean()


def test_each_of_many_findings_gets_its_own_fix(tilecheck):
    source = tilecheck.write("k.cu", "".join(RACE.replace("everse", f"everse{number}") for number in range(20)))
    results = json.loads(tilecheck("lint", source, "--format", "sarif").stdout)["runs"][0]["results"]
    changes = [result["fixes"][0]["artifactChanges"][0]["replacements"][0] for result in results]
    assert [change["deletedRegion"]["startLine"] for change in changes] == list(range(4, 120, 6))
    tilecheck.check("lint", "--fix", source).assert_clean()
    assert source.read_text() == "".join(MENDED.replace("everse", f"everse{number}") for number in range(20))


@pytest.mark.parametrize(
    ("read", "declaration"),
    [
        ("tile[threadIdx.x][threadIdx.y]", "tile[32][32 + 1];"),
        ("(&tile[0][0])[32 * threadIdx.x]", "tile[32][32];"),
        ("\n#if FLAT\n(&tile[0][0])[threadIdx.x]\n#else\ntile[threadIdx.x][threadIdx.y]\n#endif\n", "tile[32][32];"),
    ],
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
