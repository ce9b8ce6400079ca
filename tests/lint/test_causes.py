"""What `lint` and `run` have in common: one wording, one finding for each cause, and one idea of the user's code."""

import pytest
from conftest import ROOT

BOTH = pytest.mark.parametrize("command", ["lint", "run"])


def program(body, launch="1, 64", before=""):
    """The body starts on line 2, after the lines of `before`."""
    return f"""{before}__global__ void k(float *x) {{ const int t = threadIdx.x;
{body}
}}
int main() {{ float *x; cudaMalloc(&x, 4096); k<<<{launch}>>>(x); }}
"""


def check(tilecheck, command, text, *arguments):
    return tilecheck.check(command, tilecheck.write("k.cu", text), *arguments)


def lines_of(finding):
    return {place["line"] for place in [finding, *finding.get("accesses", [])]}


# An old fault on line 3, and a new one of the same cause on line 4.
OLD_AND_NEW = {
    "missing-barrier": ("__shared__ float s[64]; s[t] = t;\nx[t] = s[t ^ 1];", "x[64 + t] = s[63 - t];"),
    "out-of-tile": (
        "__shared__ float s[64]; s[t] = x[t]; __syncthreads();\nx[t] = s[t + 1];",
        "x[64 + t] = s[t + 500];",
    ),
}


@BOTH
@pytest.mark.parametrize("rule", OLD_AND_NEW)
def test_silencing_a_fault_does_not_hide_a_new_one(tilecheck, command, rule):
    old, new = OLD_AND_NEW[rule]
    (merged,) = check(tilecheck, command, program(f"{old}\n{new}")).alarms
    assert len(merged["folded"]) == 1

    check(tilecheck, command, program(f"{old} // NOLINT")).assert_clean()
    (alarm,) = check(tilecheck, command, program(f"{old} // NOLINT\n{new}")).alarms
    assert (alarm["rule"], alarm["severity"]) == (rule, "error") and 4 in lines_of(alarm)

    check(tilecheck, command, program(old), "--write-baseline", "b.json")
    assert check(tilecheck, command, program(f"{old}\n{new}"), "--baseline", "b.json").status == 1
    check(tilecheck, command, program(f"{old}\n{new}"), "--write-baseline", "b.json")
    assert check(tilecheck, command, program(f"{old}\n{new}"), "--baseline", "b.json").alarms == []


@BOTH
def test_counting_on_lock_step_is_one_finding(tilecheck, command):
    steps = "\n".join(f"v[t] += v[t + {step}];" for step in (32, 16, 8, 4, 2, 1))
    body = f"__shared__ float s[64]; volatile float *v = s; s[t] = t + 1; __syncthreads(); if (t < 32) {{\n{steps} }}"
    (alarm,) = check(tilecheck, command, program(body)).alarms
    assert alarm["rule"] == "missing-barrier" and len(alarm["folded"]) >= 4


def test_lint_and_run_say_the_same(tilecheck):
    text = program("__shared__ float s[64]; s[t] = t;\nx[t] = s[t ^ 1];")
    (of_lint,), (of_run,) = (check(tilecheck, command, text).alarms for command in ("lint", "run"))
    assert of_lint["message"] == "thread 0 reads s[1], which thread 1 writes on line 2 with no barrier between them"
    assert of_run["message"] == of_lint["message"].replace("s[1]", "byte 4 of 's'")
    assert of_run["help"] == of_lint["help"]


@BOTH
@pytest.mark.parametrize(("folder", "place"), [("include/mine", ("get.cuh", 1)), ("include/cute", ("k.cu", 4))])
def test_a_finding_stands_in_the_users_own_code(tilecheck, command, folder, place):
    tilecheck.write(f"{folder}/tensor.hpp", "")
    tilecheck.write(f"{folder}/get.cuh", "__device__ inline float get(const float *s, int i) { return s[i]; }\n")
    text = program("__shared__ float s[64]; s[t] = t;\nx[t] = get(s, t ^ 1);", before=f'#include "{folder}/get.cuh"\n')
    (alarm,) = check(tilecheck, command, text).alarms
    assert (alarm["file"].rpartition("/")[2], alarm["line"]) == place
    assert ("on line 3 of k.cu with" if place[0] == "get.cuh" else "on line 3 with") in alarm["message"]


@BOTH
@pytest.mark.parametrize("case", sorted((ROOT / "tests" / "cases" / "idioms").glob("*.cu")), ids=lambda case: case.stem)
def test_idioms_of_the_toolkit(tilecheck, command, case):
    tilecheck.check(command, "-DFIXED", case).assert_clean()
    if "// expect:" in case.read_text():
        tilecheck.check(command, case).assert_expected(case)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (int i = 0; i < 2; ++i) if (i == t % 2) __syncthreads();", ["divergent-barrier"]),
        ("for (int i = 0; i < 4; ++i) { for (int j = 0; j < t; ++j) x[t] += j; if (i % 2) __syncthreads(); }", []),
        ("for (int i = 0; i < 2; ++i) for (int j = 0; j < (i ? 1 : t); ++j) if (i) __syncthreads();", []),
    ],
)
def test_threads_must_meet_on_one_trip(tilecheck, body, expected):
    assert [alarm["rule"] for alarm in check(tilecheck, "lint", program(body)).alarms] == expected


def test_views_overlap_in_a_cluster_too(tilecheck):
    body = "extern __shared__ float s[]; float *a = s, *b = s + OFFSET;\na[t] = x[t]; b[t] = 2 * t; __syncthreads();\n"
    text = program(body + "x[blockIdx.x * 64 + 128 + t] = a[t] + b[t];", "2, 64, 512")
    text = text.replace("void k", "void __cluster_dims__(2, 1, 1) k").replace("b[t] = 2", "__syncthreads(); b[t] = 2")
    assert [alarm["rule"] for alarm in check(tilecheck, "lint", text, "-DOFFSET=32").alarms] == ["view-overlap"]
    check(tilecheck, "lint", text, "-DOFFSET=64").assert_clean()


@BOTH
def test_two_groups_of_warps_need_two_barriers(tilecheck, command):
    text = program('asm volatile("bar.sync %0, 64;" ::"r"(NUMBER));', "1, 128")
    assert [alarm["rule"] for alarm in check(tilecheck, command, text, "-DNUMBER=1").alarms] == ["missing-barrier"]
    check(tilecheck, command, text, "-DNUMBER=1+t/64").assert_clean()
