"""What fails the default command in a library: no `main`, and sizes that the caller is free to choose."""

import pytest

SOURCE = """#include <cassert>
__global__ void k(const int *in, int *out, int n, int m) {{
  __shared__ int s[256];
  const int t = threadIdx.x;
  {body}
}}
void launch(const int *in, int *out, int n, int m, int threads) {{ {launch} }}
"""
FIXED = "k<<<4, 256>>>(in, out, n, m);"
LOOP = "for (int i = blockIdx.x * 256; i < n; i += gridDim.x * 256)"
REDUCE = """if (t % 32 == 0) s[t / 32] = in[t];
  {}
  if (t < blockDim.x / 32) out[t] = s[t];"""


def lint(tilecheck, body, launch=FIXED, *arguments):
    result = tilecheck.check("lint", tilecheck.write("k.cu", SOURCE.format(body=body, launch=launch)), *arguments)
    (result.kernel,) = result.report["kernels"]
    return result


def alarms(result):
    return {(alarm["severity"], alarm["rule"]) for alarm in result.alarms}


NO_CURE = {
    "race under a free size": ("if (t < n) s[t] = in[t]; if (t < n) out[t] = s[n - 1 - t];", FIXED),
    "race on the second trip": (LOOP + " { s[t] = in[i + t]; __syncthreads(); out[i + t] = s[255 - t]; }", FIXED),
    "race that one warp would hide": (REDUCE.format(""), ""),
    "race that a small block would hide": ("s[t] = in[t]; out[t] = s[255 - t];", "k<<<1, threads>>>(in, out, n, m);"),
    "race with a loaded index": ("s[t] = 0; atomicAdd(&s[in[t] & 255], 1); __syncthreads(); out[t] = s[t];", FIXED),
    "race in a loop over a loaded range": (
        "for (int i = in[0]; i < in[1]; i += 256) { s[t] = in[i + t]; __syncthreads(); out[i + t] = s[255 - t]; }",
        FIXED,
    ),
    "race between the trips of a sorting network": (
        "s[t] = in[t]; __syncthreads(); for (int j = n; j > 0; j /= 2) { const int u = (t ^ j) & 255;"
        " if (u > t && s[t] > s[u]) { int x = s[t]; s[t] = s[u]; s[u] = x; } } __syncthreads(); out[t] = s[t];",
        FIXED,
    ),
    "race past a long loop": (
        "int x = 0; for (int i = 0; i < 100000000; ++i) x += i ^ t; s[t] = x; out[t] = s[255 - t];",
        FIXED,
    ),
    "race past an assertion on data": ("assert(in[t] == 777); s[t] = t; out[t] = s[255 - t];", FIXED),
    "race past a wait for another block": (
        "if (t == 0) while (*(volatile int *)out != 777) {} __syncthreads(); s[t] = t; out[t + 1] = s[255 - t];",
        FIXED,
    ),
}


@pytest.mark.parametrize("name", NO_CURE)
def test_race_that_nothing_cures_is_an_error(tilecheck, name):
    result = lint(tilecheck, *NO_CURE[name])
    assert ("error", "missing-barrier") in alarms(result)
    assert (result.status, result.kernel["verdict"]) == (1, "faulty")


def test_tile_with_room_for_one_trip_is_an_error(tilecheck):
    result = lint(tilecheck, "for (int c = 0; c < n; ++c) s[c * 256 + t] = in[t];")
    assert alarms(result) == {("error", "out-of-tile")}


@pytest.mark.parametrize(
    ("body", "rule", "condition"),
    [
        ("for (int i = t; i < n; i += 256) s[i] = in[i];", "out-of-tile", "n <= 256"),
        (
            "if (blockIdx.x * 256 + t < n) { s[t] = 1; __syncthreads(); out[t] = s[t]; }",
            "divergent-barrier",
            "n is a multiple of 256",
        ),
        ("if (t < 64) *(int2 *)(s + n % 8 + 2 * t) = make_int2(1, 1);", "misaligned-access", "n is a multiple of 2"),
    ],
)
def test_size_that_a_launch_admits_is_a_warning_and_a_condition(tilecheck, body, rule, condition):
    result = lint(tilecheck, body)
    assert (result.status, result.kernel["verdict"]) == (0, "conditional")
    assert condition in result.kernel["assumptions"]
    assert alarms(result) == {("warning", rule)}
    assert any(condition in note["message"] for note in result.alarms[0]["related"])
    assert lint(tilecheck, body, FIXED, "--require-proof").status == 1


def test_without_a_launch_the_same_size_is_only_a_condition(tilecheck):
    result = lint(tilecheck, "for (int i = t; i < n; i += blockDim.x) s[i] = in[i];", "")
    result.assert_clean()
    assert "n <= 256" in result.kernel["assumptions"]


def test_bound_that_the_host_states_does_not_invite_a_negative_size(tilecheck):
    result = lint(tilecheck, "s[t] = 1; __syncthreads(); out[t] = s[n - 1];", "assert(n <= 256); " + FIXED)
    result.assert_clean()
    assert result.kernel["assumptions"] == ["n >= 1"]


def test_block_condition_is_a_family(tilecheck):
    conditions = lint(tilecheck, REDUCE.format("__syncthreads();"), "").kernel["assumptions"]
    assert conditions == ["blockDim.y == 1", "blockDim.z == 1"]
    butterfly = (
        "for (int d = 1; d < blockDim.x; d *= 2) { s[t] = t; __syncthreads(); out[t] += s[t ^ d]; __syncthreads(); }"
    )
    assert "blockDim.x <= 256" in lint(tilecheck, butterfly, "").kernel["assumptions"]


def test_loaded_index_is_a_condition_unless_its_type_lets_it_out(tilecheck):
    body = "s[t] = t; __syncthreads(); out[t] = s[(({} *)in)[t]];"
    plain = lint(tilecheck, body.format("int"))
    plain.assert_clean()
    assert plain.kernel["verdict"] == "conditional" and "loaded data" in plain.kernel["assumptions"][0]
    assert alarms(lint(tilecheck, body.format("signed char"))) == {("warning", "out-of-tile")}
    assert lint(tilecheck, body.format("unsigned char")).kernel["verdict"] == "proved"


def test_precondition_that_a_launch_breaks_is_not_assumed(tilecheck):
    body = "assert(n <= 256); for (int i = t; i < n; i += 256) s[i] = in[i];"
    assert lint(tilecheck, body).kernel["verdict"] == "proved"
    assert alarms(lint(tilecheck, body, "assert(n <= 512); " + FIXED)) == {("error", "out-of-tile")}


def test_mask_that_only_a_later_block_narrows(tilecheck):
    body = "s[t] = t; __syncwarp((0xffffu << (t & 16)) | (blockIdx.x - 1)); out[blockIdx.x * 32 + t] = s[t ^ 16];"
    assert ("error", "missing-barrier") in alarms(lint(tilecheck, body, "k<<<2, 32>>>(in, out, 0, 0);"))


PREFETCH = """int next[2], sum = 0;
  s[t] = in[t]; __syncthreads();
  for (int i = 0; i < n; ++i) {{ next[i % 2] = s[255 - t]; if (i + 1 < n) {{ __syncthreads(); sum += next[i % 2]; }} }}
  s[t] = sum; out[t] = {};"""


def test_racing_load_is_a_fault_only_if_its_value_is_used(tilecheck):
    dropped = lint(tilecheck, PREFETCH.format("sum"))
    dropped.assert_clean()
    assert dropped.kernel["verdict"] == "unknown"
    assert alarms(lint(tilecheck, PREFETCH.format("next[(n - 1) % 2]"))) == {("error", "missing-barrier")}


def test_tile_of_one_slot_asks_for_one_warp(tilecheck):
    result = lint(tilecheck, "__shared__ int slot[1]; if (t % 32 == 0) slot[t / 32] = in[t];", "")
    result.assert_clean()
    assert "blockDim.x <= 32" in result.kernel["assumptions"]


@pytest.mark.parametrize(
    "sizes", ["1, n > 4096 ? 2048 : 256", "1, 256, n > 4096 ? 65536 : 1024", "dim3(1, n > 4096 ? 65536 : 1), 256"]
)
def test_launch_over_a_limit_in_one_arm_of_a_branch_is_an_error(tilecheck, sizes):
    result = lint(tilecheck, "out[t] = in[t];", f"k<<<{sizes}>>>(in, out, n, m);")
    assert alarms(result) == {("error", "launch-limit")}


@pytest.mark.parametrize("sizes", ["1, 256, n * 4", "dim3(1, n), 256"])
def test_loose_bound_that_admits_a_launch_over_a_limit_is_a_condition(tilecheck, sizes):
    result = lint(tilecheck, "out[t] = in[t];", f"if (n > 0 && n <= 100000) k<<<{sizes}>>>(in, out, n, m);")
    assert (alarms(result), result.kernel["verdict"]) == (set(), "conditional")


@pytest.mark.parametrize(
    ("launch", "verdict"),
    [
        ("if (n > 0 && n <= 1000) k<<<dim3(1, 100 * n), 1>>>();", "faulty"),
        ("if (n > 0 && n <= 600) k<<<dim3(1, 100 * n), 1>>>();", "proved"),
        ("k<<<dim3(1, n > 9 ? 70000 : 1), 1>>>();", "faulty"),
    ],
)
def test_grid_of_a_kernel_with_nothing_else_to_check(tilecheck, launch, verdict):
    source = tilecheck.write("k.cu", f"__global__ void k() {{}}\nvoid launch(int n) {{ {launch} }}\n")
    assert tilecheck.check("lint", source).report["kernels"][0]["verdict"] == verdict


def test_loaded_subscript_does_not_excuse_the_other(tilecheck):
    body = """__shared__ int rows[16][64];
  for (int i = t; i < 1024; i += 256) rows[i / 64][i % 64] = i;
  __syncthreads();
  out[blockIdx.x * 256 + t] = rows[in[t]][blockIdx.x];"""
    verdicts = [
        lint(tilecheck, body, f"k<<<{blocks}, 256>>>(in, out, n, m);").kernel["verdict"] for blocks in (64, 100)
    ]
    assert verdicts == ["conditional", "faulty"]


def test_threads_that_load_one_index_cannot_be_sent_apart(tilecheck):
    scatter = "s[in[{}]] = t; __syncthreads(); out[blockIdx.x * 256 + t] = 1;"
    assert lint(tilecheck, scatter.format("t")).kernel["verdict"] == "conditional"
    assert lint(tilecheck, scatter.format("t / 2")).kernel["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("test", "status"),
    [("", 1), ("bool supported(int); if (!supported(n)) return;", 0), ("void require(bool); require(n <= 256);", 0)],
)
def test_function_of_another_file_may_refuse_a_size(tilecheck, test, status):
    launch = f"if (n < 1 || n > 1024) return; {test} k<<<1, n>>>(in, out, n, m);"
    assert lint(tilecheck, "s[t] = in[t]; out[t] = s[t];", launch).status == status


@pytest.mark.parametrize(("source", "verdict"), [("row", "proved"), ("t / 32", "faulty")])
def test_threads_that_repeat_the_last_row_store_one_value(tilecheck, source, verdict):
    body = f"""const int row = min(t / 32, n - 1);
  s[row * 32 + t % 32] = in[({source}) * m + t % 32] + 1;
  __syncthreads();
  out[t] = s[t % 32];"""
    result = lint(tilecheck, body, "if (n > 0 && n <= 8 && m >= 32 && m <= 4096) k<<<1, 256>>>(in, out, n, m);")
    assert result.kernel["verdict"] == verdict


def test_sizes_that_belong_together_are_no_error(tilecheck):
    body = "s[(t >> n) * m + (t & (m - 1))] = in[t]; __syncthreads(); out[t] = s[255 - t];"
    assert lint(tilecheck, body).status == 0


def test_views_that_alias_only_under_a_guessed_block_are_not_proved_apart(tilecheck):
    source = """__global__ void k(unsigned *out) {
  extern __shared__ unsigned pool[];
  __shared__ unsigned tile[32];
  const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;
  unsigned *first = pool, *second = first + 4;
  first[t] = out[t];
  __syncthreads();
  second[t] = t;
  __syncthreads();
  tile[t] = first[t % 4 * 8 + t / 4] + second[t ^ 29];
  __syncthreads();
  out[t] = tile[31 - t];
}
"""
    (kernel,) = tilecheck.check("lint", tilecheck.write("k.cu", source)).report["kernels"]
    assert "view-overlap" not in kernel["provedRules"]


@pytest.mark.parametrize(("shuffled", "status"), [("total", 0), ("1.0f", 1)])
def test_a_store_cannot_overtake_a_load_that_its_shuffle_waits_for(tilecheck, shuffled, status):
    source = f"""__global__ void sum(const float *in, float *out) {{
  __shared__ float parts[32];
  parts[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  float total = parts[threadIdx.x];
  for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(~0u, {shuffled}, step);
  if (threadIdx.x == 0) parts[1] = total;
  __syncthreads();
  out[threadIdx.x] = parts[1] + total;
}}
void launch(float *in, float *out) {{ sum<<<1, 32>>>(in, out); }}
"""
    assert tilecheck("lint", tilecheck.write("sum.cu", source)).status == status


def test_cutting_an_inner_loop_short_sends_no_pointer_astray(tilecheck):
    source = """#define EIGHT(x) x x x x x x x x
__global__ void walk(const float *data, float *out, int n) {
  __shared__ float tile[64][32];
  for (int row = 0; row < 64; ++row) tile[row][threadIdx.x] = data[row];
  float sum = 0;
  int row = 0;
  for (int trip = 0; trip < n; ++trip)
    for (int step = 0; step < 64; ++step) {
      sum += tile[row][threadIdx.x];
      EIGHT(EIGHT(EIGHT(sum = sum * sum + 1;)))
      row += step == 63 ? -63 : 1;
    }
  out[threadIdx.x] = sum;
}
void launch(float *data, float *out, int n) { walk<<<1, 32>>>(data, out, n); }
"""
    result = tilecheck.check("lint", tilecheck.write("walk.cu", source), "--budget", 3)
    assert (result.alarms, result.report["kernels"][0]["assumptions"]) == ([], [])


def test_a_dropped_load_is_no_error_in_a_trial_that_stops(tilecheck):
    source = """__global__ void prefetch(float *out, int n) {
  __shared__ float tile[64];
  const int t = threadIdx.x;
  tile[t] = t;
  __syncthreads();
  const float next = tile[63 - t];
  tile[t] = 0;
  if (out[64] < 0 && n < 0) out[t] = next;
  __syncthreads();
  atomicAdd(reinterpret_cast<float *>(reinterpret_cast<char *>(out + 128) + n), 1);
}
void launch(float *out) { prefetch<<<1, 64>>>(out, 1); }
"""
    result = tilecheck.check("lint", tilecheck.write("prefetch.cu", source))
    assert "missing-barrier" not in [alarm["rule"] for alarm in result.alarms]
