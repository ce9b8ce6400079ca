"""The verdicts of `tilecheck lint`: what is proved, what is left unknown, and counterexamples that become errors."""

import pytest
from conftest import CASES, expectations

PROVABLE = [
    "view-overlap",
    "missing-barrier",
    "out-of-tile",
    "misaligned-access",
    "divergent-barrier",
    "async-hazard",
    "launch-limit",
]
# Their shared indices come from data, and nothing in the kernel bounds them.
UNPROVED = {"offset-table-searched-before-barrier", "table-filled-by-global-index"}
ROTATE = "s[t] = p[t]; __syncthreads(); p[t] = s[(t + 1) % 64];"


def lint(tilecheck, body, launch="k<<<1000, 64>>>(p, 100000)", *arguments):
    source = f"""#include <cassert>
__global__ void k(int *p, int n) {{
  __shared__ int s[64];
  const int t = threadIdx.x;
  p += size_t(blockIdx.x) * 1024;
  {body}
}}
void launch(int *p, int size) {{ {launch}; }}
"""
    return tilecheck.check("lint", "--no-cache", tilecheck.write("k.cu", source), *arguments)


def verdict(result):
    [kernel] = result.report["kernels"]
    return kernel


def test_correct_cases_are_proved(tilecheck):
    result = tilecheck.check("lint", "--no-cache", "-DFIXED", *CASES)
    unproved = {
        kernel["file"].rsplit("/", 1)[-1][:-3] for kernel in result.report["kernels"] if kernel["verdict"] != "proved"
    }
    assert unproved == UNPROVED


def test_no_faulty_case_is_proved(tilecheck):
    faulty = [case for case in CASES if expectations(case)]
    kernels = tilecheck.check("lint", "--no-cache", *faulty).report["kernels"]
    assert len(kernels) == len(faulty)
    assert [kernel["name"] for kernel in kernels if kernel["verdict"] == "proved"] == []


def test_proof_lists_its_rules_and_satisfies_require_proof(tilecheck):
    result = lint(tilecheck, ROTATE, "k<<<size, 64>>>(p, size)", "--require-proof")
    result.assert_clean()
    kernel = verdict(result)
    assert (kernel["verdict"], kernel["provedRules"]) == ("proved", PROVABLE)
    assert kernel["assumptions"] == kernel["reasons"] == []


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("s[t] = p[t]; if (blockIdx.x != 777) __syncthreads(); p[t] = s[63 - t];", "missing-barrier"),
        ("s[t + (blockIdx.x == 777)] = p[t];", "out-of-tile"),
    ],
)
def test_fault_in_one_far_block_is_replayed_into_an_error(tilecheck, body, rule):
    [finding] = lint(tilecheck, body).alarms
    assert (finding["rule"], finding["severity"]) == (rule, "error")
    assert finding["witness"]["blockIndex"] == [777, 0, 0]


@pytest.mark.parametrize(
    "body",
    [
        "s[t] = 1; if (p[0] != 123456) __syncthreads(); p[t] = s[63 - t];",
        "s[0] = p[t] == 123456; __syncthreads(); p[t] = s[0];",
        "s[t] = 1; __syncthreads(); p[t] = s[p[t] == 123456 ? 64 : t];",
        "for (int i = 0; i < n; ++i) { s[t] = i; __syncthreads(); p[t] += s[63 - t]; if (i != 9998) __syncthreads(); }",
    ],
)
def test_fault_that_no_trial_shows_is_not_proved(tilecheck, body):
    result = lint(tilecheck, body, "k<<<1, 64>>>(p, 100000)", "--require-proof")
    assert verdict(result)["verdict"] != "proved"
    assert result.status == 1
    assert result.alarms or any(
        "line 6" in text for text in verdict(result)["reasons"] + verdict(result)["assumptions"]
    )


def test_unbounded_size_is_a_condition_and_a_bounded_one_is_judged(tilecheck):
    body = "for (int i = t; i < n; i += 64) s[i] = p[i];"
    unbounded = verdict(lint(tilecheck, body, "k<<<1, 64>>>(p, size)"))
    assert (unbounded["verdict"], unbounded["assumptions"]) == ("conditional", ["n <= 64"])
    fitting = verdict(lint(tilecheck, body, "assert(size <= 64); k<<<1, 64>>>(p, size)"))
    assert (fitting["verdict"], fitting["assumptions"]) == ("proved", [])
    [finding] = lint(tilecheck, body, "assert(size <= 65); k<<<1, 64>>>(p, size)").alarms
    assert (finding["rule"], finding["severity"]) == ("out-of-tile", "error")


def test_every_launch_must_be_proved(tilecheck):
    assert verdict(lint(tilecheck, "s[t] = p[t];", "k<<<1, size ? 32 : 64>>>(p, 0)"))["verdict"] == "proved"
    assert verdict(lint(tilecheck, "s[t] = p[t];", "k<<<1, 64>>>(p, 0); k<<<1, 65>>>(p, 0)"))["verdict"] == "faulty"


def test_rules_are_proved_one_by_one(tilecheck):
    kernel = verdict(lint(tilecheck, "s[0] = p[t] == 123456; __syncthreads(); p[t] = s[0];"))
    assert kernel["verdict"] == "unknown"
    assert kernel["provedRules"] == ["out-of-tile", "misaligned-access", "divergent-barrier", "launch-limit"]


def test_an_unwritten_read_leaves_the_proof_of_the_other_rules(tilecheck):
    kernel = verdict(lint(tilecheck, "if (t > 0) s[t] = 1; __syncthreads(); p[t] = s[t] + 1;"))
    assert (kernel["verdict"], kernel["provedRules"]) == ("faulty", PROVABLE)


def test_a_trial_goes_on_past_a_wide_access_to_a_local_array(tilecheck):
    wide = "short a[9], b[9]; a[n & 1] = b[n & 1] = 1; *(int4 *)a = *(int4 *)b = ((int4 *)p)[16];"
    result = lint(tilecheck, wide + "s[t] = a[n & 1] + b[n & 1]; p[t] = s[t ^ 32];")
    assert [alarm["rule"] for alarm in result.alarms] == ["missing-barrier"]


def test_body_that_only_traps_is_not_proved(tilecheck):
    assert verdict(lint(tilecheck, "s[t] = 1; __trap();"))["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("before", "body", "assumption"),
    [
        (
            "",
            "__builtin_assume(n == 64); s[t] = 1; s[t + n] = 2; __syncthreads(); p[t] = s[2 * t];",
            None,
        ),
        ("", "__builtin_assume(n == blockDim.x); s[t] = 1; s[t + n] = 2;", None),
        ("__device__ int (*chosen)(int);", "s[t] = chosen(t); p[t] = s[t];", "each function that is called through"),
        (
            "__device__ int elsewhere(int);",
            "s[t] = elsewhere(t); p[t] = s[t];",
            "'elsewhere', which is defined elsewhere",
        ),
        ("__device__ int twice(int x) { return 2 * x; }", "int (*f)(int) = twice; s[f(t) + (n & 1)] = 1;", None),
        ("template <int Step = 2>", "s[t * Step] = n;", "it is instantiated only with its defaults, as k<2>"),
        ("", "s[(n - 5) % 2 * 64 + t] = n;", "n >= 5"),
        ("", "__device__ __shared__ int own[64]; own[t] = n; p[t] = own[t];", None),
    ],
)
def test_constructs_of_real_code_are_proved(tilecheck, before, body, assumption):
    text = f"{before}\n__global__ void k(int *p, int n) {{ __shared__ int s[128]; int t = threadIdx.x; {body} }}"
    result = tilecheck.check("lint", tilecheck.write("a.cu", text), "--block", 64)
    result.assert_clean()
    assert verdict(result)["verdict"] == ("conditional" if assumption else "proved")
    assumptions = result.report["kernels"][0]["assumptions"]
    assert [one.startswith(assumption) for one in assumptions] == ([True] if assumption else [])


@pytest.mark.parametrize(("last", "verdict"), [(64, "proved"), (65, "faulty")])
def test_the_last_of_many_launches_is_checked(tilecheck, last, verdict):
    text = "__global__ void k(int *p, int n) { __shared__ int s[64]; s[threadIdx.x] = n; *p = s[threadIdx.x]; }\n"
    text += "".join(
        f"void f{i}(int *p, int n) {{ k<<<n, {64 if i < 19 else last}>>>(p, n + {i}); }}\n" for i in range(20)
    )
    assert tilecheck.check("lint", tilecheck.write("a.cu", text)).report["kernels"][0]["verdict"] == verdict


ADDRESS = "const unsigned a = __cvta_generic_to_shared(s);"
GUARDED_STORE = (
    'asm volatile("{{ .reg .pred q; {} @q st.shared.u32 [%0], %2; }}" :: "r"(a), "r"(int({})), "r"(p[t]) : "memory");'
)
RARE = "p[t] == 123456"
# Each has a race or an overrun that the trial of its one launch does not show.
HIDDEN_FAULTS = {
    "guard from data": GUARDED_STORE.format("setp.ne.u32 q, %1, 0;", RARE),
    "guard changed later": GUARDED_STORE.format("setp.ne.u32 q, %1, 0; setp.eq.or.u32 q, %2, 123456, q;", "t == 0"),
    "vector before the space": f"""if ({RARE} && t == 0)
        asm volatile("st.v4.shared.u32 [%0+256], {{%1, %1, %1, %1}};" :: "r"(a - 4), "r"(t));""",
    "octal offset": f'if ({RARE} && t == 0) asm volatile("st.shared.u32 [%0+-0100], %1;" :: "r"(a + 320), "r"(t));',
    "address that leaves the assembly": f"""int v, *q; s[t] = 1; __syncthreads();
        asm volatile("ld.u32 %0, [%2]; mov.u64 %1, %2;" : "=r"(v), "=l"(q) : "l"(s)); __syncthreads();
        if ({RARE}) *q = t + v;""",
    "pointer made from a number": f"s[t] = 1; if ({RARE}) *(int *)__cvta_shared_to_generic(n) = t;",
    "pointer made in assembly": f"""int *q; asm("cvta.shared.u64 %0, %1;" : "=l"(q) : "l"(size_t(n)));
        s[t] = 1; if ({RARE}) *q = t;""",
    "acquire that need not come second": """int v; if (t == 0) s[1] = p[0];
        asm volatile("atom.acq_rel.cta.global.add.u32 %0, [%1], 1;" : "=r"(v) : "l"(p + 64) : "memory");
        if (t == 32) p[1] = s[1];""",
    "copies in flight across barriers": """for (int i = 0; i < 2; ++i) {
        if (t == i) asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" :: "r"(a), "l"(p + t), "r"(4 * (RARE)));
        __syncthreads(); }
        asm volatile("cp.async.wait_all;");""".replace("RARE", RARE),
    "shuffle that meets another": f"""int i = 0;
        if (t % 32 < 16) i = __shfl_sync(~0u, t, 20); else __shfl_sync(~0u, {RARE} ? 999 : 0, 0);
        if (t % 32 == 0) s[i + t / 32] = 1;""",
    "shuffle that meets another, in a branch on data": f"""int i = 0;
        if (t % 32 < 16) i = __shfl_sync(~0u, t, 20); else __shfl_sync(~0u, 999, 0);
        if (t % 32 == 0 && {RARE}) s[i] = 1;""",
    "shuffle from outside its mask": "if (t < 8) s[t + __shfl_down_sync(0xff, 0, 4)] = 1;",
}


@pytest.mark.parametrize("name", HIDDEN_FAULTS)
def test_what_the_ptx_manual_leaves_open_is_not_proved(tilecheck, name):
    result = lint(tilecheck, ADDRESS + HIDDEN_FAULTS[name], "k<<<1, 64>>>(p, 1024)")
    assert result.report["errors"] == []
    assert verdict(result)["verdict"] != "proved"


@pytest.mark.parametrize(
    "body",
    [
        GUARDED_STORE.format("setp.ne.u32 q, %1, 0;", "t == 0"),
        f'if ({RARE} && t < 16) asm("st.v4.shared.u32 [%0], {{%1, %1, %1, %1}};" :: "r"(a + 16 * t), "r"(t));',
        f'if ({RARE} && t < 32) asm("st.shared.u32 [%0+%1], %2;" :: "r"(a + 4 * t), "n"(128), "r"(t));',
        f'if ({RARE} && t < 32) asm("st.shared.u32 [%0+0x80], %1;" :: "r"(a + 4 * t), "r"(t));',
        f"if ({RARE}) *(int *)__cvta_shared_to_generic(a + 4 * t) = t;",
        f"if (t >= 32) {{ const int i = __shfl_sync(~0u, t, 31 - t % 32); if ({RARE}) s[i] = t; }}",
    ],
)
def test_correct_twins_of_those_are_proved(tilecheck, body):
    assert verdict(lint(tilecheck, ADDRESS + body, "k<<<1, 64>>>(p, 1024)"))["verdict"] == "proved"


@pytest.mark.parametrize("value", ["p[t]", "0"])
def test_overlap_counts_where_the_other_data_is_read_as_another_type(tilecheck, value):
    body = f"""extern __shared__ int pool[];
  int *x = pool, *y = pool + 32;
  x[t] = 1 + t; __syncthreads(); y[t] = {value}; __syncthreads();
  const int2 *pairs = (const int2 *)y;
  p[t] = x[t] + pairs[t / 2].x;"""
    assert [alarm["rule"] for alarm in lint(tilecheck, body, "k<<<1, 64, 384>>>(p, 1)").alarms] == ["view-overlap"]


def test_constant_of_a_class_is_a_fixed_value(tilecheck):
    source = f"""template <int Warps> struct Shape {{ static const int kThreads = 32 * Warps; }};
__global__ void k(int *p, int n) {{ __shared__ int s[64]; const int t = threadIdx.x; {ROTATE} }}
void launch(int *p) {{ k<<<1, Shape<2>::kThreads>>>(p, 1); }}"""
    assert verdict(tilecheck.check("lint", tilecheck.write("k.cu", source)))["verdict"] == "proved"
