"""`tilecheck lint` on faulty kernels and on correct ones."""

import re

import pytest
from conftest import CASES, ROOT, expectations

VARIANTS = sorted((ROOT / "tests" / "lint" / "cases").glob("*.cu"))
FAULTY_CASES = [case for case in CASES if expectations(case)]
RULES_WITH_EXAMPLES = [
    "launch-limit",
    "out-of-tile",
    "misaligned-access",
    "async-hazard",
    "view-overlap",
    "missing-barrier",
    "uninitialized-read",
    "divergent-barrier",
    "warp-mask",
    "missing-fence",
    "overwritten-tile",
    "bank-conflict",
]


def lint(tilecheck, *arguments):
    return tilecheck.check("lint", "--no-cache", *arguments)


def lint_body(tilecheck, body, launch="1, 64", *arguments):
    source = f"""__global__ void k(const float *in, float *out) {{
{body}
}}
void host(const float *in, float *out) {{ k<<<{launch}>>>(in, out); }}
"""
    return lint(tilecheck, tilecheck.write("k.cu", source), *arguments)


def summary(findings):
    return [(finding["rule"], finding["severity"]) for finding in findings]


@pytest.mark.parametrize("case", FAULTY_CASES, ids=lambda case: case.stem)
def test_fault_is_found(tilecheck, case):
    lint(tilecheck, case).assert_expected(case)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_correct_program_is_silent(tilecheck, case):
    lint(tilecheck, "-DFIXED", case).assert_clean()


@pytest.mark.parametrize("source", VARIANTS, ids=lambda source: source.stem)
def test_each_kernel_has_its_one_fault_or_none(tilecheck, source):
    result = lint(tilecheck, source)
    kernels = re.findall(r"__global__ void (\w+)", source.read_text())
    assert sorted(kernel["name"] for kernel in result.report["kernels"]) == sorted(kernels)
    assert [reason for kernel in result.report["kernels"] for reason in kernel["reasons"] if "be tried" in reason] == []
    if source.stem.startswith("silent"):
        result.assert_clean()
    else:
        result.assert_expected(source)
        assert sorted(alarm["kernel"] for alarm in result.alarms) == sorted(kernels)
        assert {alarm["rule"] for alarm in result.alarms} == set(expectations(source).values())


def test_overlap_names_views_bytes_threads_and_the_cure(tilecheck):
    text = tilecheck("lint", ROOT / "tests" / "cases" / "second-view-has-no-offset.cu").stdout
    assert "error: 'vector' (bytes 0-19) overlaps 'matrix' (bytes 0-99) [view-overlap]" in text
    assert "thread 0 reads matrix[0], but thread 0 overwrote it as vector[0]" in text
    assert "help: start 'vector' at byte 100" in text
    assert "faulty: kernel 'matvec'" in text


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("if (threadIdx.x % 2) __syncthreads(); else __syncthreads();", "error"),
        ("if (threadIdx.x < 32) __syncthreads(); else __syncthreads();", "warning"),
        ("if (threadIdx.x < 32) __syncthreads();", "warning"),
        ("if (threadIdx.x >= 32) return;\n__syncthreads();", "note"),
        ('if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;"); else asm volatile("bar.sync 2, 64;");', "error"),
    ],
)
def test_severity_of_a_divergent_barrier(tilecheck, body, severity):
    assert summary(lint_body(tilecheck, body).findings) == [("divergent-barrier", severity)]


def test_fault_that_needs_made_up_data_is_a_warning(tilecheck):
    result = lint_body(tilecheck, "__shared__ float s;\nif (in[threadIdx.x] > 0) s = threadIdx.x;")
    assert summary(result.findings) == [("missing-barrier", "warning")]
    assert result.status == 0


def test_loaded_index_is_an_assumption(tilecheck):
    body = """__shared__ float s[2];
if (threadIdx.x < 2) s[threadIdx.x] = 1;
__syncthreads();
out[threadIdx.x] = s[reinterpret_cast<const int *>(in)[threadIdx.x]];"""
    result = lint_body(tilecheck, body)
    result.assert_clean()
    assert any("'s'" in assumption for assumption in result.report["kernels"][0]["assumptions"])


def test_spin_on_made_up_data_is_unknown(tilecheck):
    body = "while (*reinterpret_cast<const volatile int *>(in) != 99) {}\n__syncthreads();"
    result = lint_body(tilecheck, body)
    assert result.findings == []
    assert result.status == 0


def test_illegal_block_does_not_hide_a_wrong_index(tilecheck):
    result = lint_body(tilecheck, "__shared__ float s[32][32];\ns[threadIdx.y][threadIdx.x] = 1;", "1, dim3(128, 32)")
    assert sorted(summary(result.alarms)) == [("launch-limit", "error"), ("out-of-tile", "error")]


COLUMN_READ = """__shared__ float t[32][{}];
for (int row = 0; row < 32; ++row) t[row][threadIdx.x] = in[row];
__syncwarp();
out[threadIdx.x] = t[threadIdx.x][0];"""


def test_advised_padding_removes_the_conflict(tilecheck):
    (note,) = lint_body(tilecheck, COLUMN_READ.format(32), "1, 32").findings
    assert note["message"].startswith("32-way bank conflict on 't': lanes 0-31 read bank 0")
    padded = re.fullmatch(r"make the rows (\d+) floats instead of 32", note["help"])[1]
    assert lint_body(tilecheck, COLUMN_READ.format(padded), "1, 32").findings == []


def test_broadcasts_and_wide_accesses_are_no_conflict(tilecheck):
    body = """__shared__ float4 t[64];
t[threadIdx.x] = reinterpret_cast<const float4 *>(in)[threadIdx.x];
__syncthreads();
out[threadIdx.x] = t[3].x;"""
    assert lint_body(tilecheck, body).findings == []


@pytest.mark.parametrize("rule", RULES_WITH_EXAMPLES)
def test_rule_page_shows_what_lint_does(tilecheck, rule):
    page = (ROOT / "docs" / "rules" / f"{rule}.md").read_text()
    bad, good = re.findall(r"```cuda\n(.*?)```", page, re.DOTALL)
    assert rule in {finding["rule"] for finding in lint(tilecheck, tilecheck.write("bad.cu", bad)).findings}
    assert lint(tilecheck, tilecheck.write("good.cu", good)).findings == []


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("s[t] = p[t];\np[t] = s[63 - t];", "between lines 2 and 3"),
        (
            "for (int i = 0; i < 4; ++i) { s[t] = p[64 + i + t];\n__syncthreads();\np[t] += s[63 - t]; }",
            "after line 4, before",
        ),
        (
            "for (int i = 0; i < 4; ++i) { s[t] = p[64 + i + t];\np[t] += s[63 - t];\n__syncthreads(); }",
            "between lines 2 and 3",
        ),
    ],
)
def test_the_advice_speaks_of_a_loop_only_where_the_race_crosses_trips(tilecheck, body, advice):
    text = f"__global__ void k(int *p) {{ __shared__ int s[64]; int t = threadIdx.x;\n{body} }}"
    (finding,) = tilecheck.check("lint", tilecheck.write("a.cu", text), "--block", 64).alarms
    assert advice in finding["help"]
