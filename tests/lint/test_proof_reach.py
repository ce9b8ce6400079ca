"""Constructs that take more than plain sums to prove. Each has a clean kernel, and changes of it that have a fault."""

import pytest
from test_pipelines import changed, lint

PROOFS = ("proved", "conditional")
COPY = r"""__device__ void copy(float *to, const float *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;"
               ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from));
}
__device__ void awaitCopies() { asm volatile("cp.async.wait_group 0;"); }
"""


def kernel(body, top="", launch="k<<<1, 64>>>(p, n)"):
    return f"""{top}
__global__ void k(float *p, int n) {{
  __shared__ float s[64];
  const int t = threadIdx.x;
  {body}
}}
void launch(float *p, int n) {{ {launch}; }}
"""


# For each: the source, its conditions, and what is replaced to plant a fault.
KERNELS = {
    "float counters": (
        kernel(
            """s[t] = p[t]; __syncthreads();
  int at = 0;
  for (float y = -3; y <= 4; y++) for (float x = -3.5f; x < 4.25; x += 1)
    if (++at, n == 123456) p[t] += x * y * s[at - 1];"""
        ),
        [],
        [("y <= 4", "y <= 5"), ("x += 1", "x += 0.875f")],
    ),
    "a pipeline of each thread": (
        kernel(
            """auto pipe = cuda::make_pipeline();
  for (int i = 0; i < n; ++i) {
    if (t < 32) {
      pipe.producer_acquire();
      cuda::memcpy_async(&s[t], &p[64 + i * 32 + t], cuda::aligned_size_t<4>(4), pipe);
      pipe.producer_commit();
      pipe.consumer_wait();
    }
    __syncthreads();
    p[t] += s[t / 2];
    __syncthreads();
  }""",
            "#include <cuda/pipeline>",
        ),
        [],
        [("pipe.consumer_wait();", "if (i != 1000) pipe.consumer_wait();")],
    ),
    "counters that follow one another": (
        kernel(
            """unsigned head = 0, tail = 0;
  for (int i = 0; i < n; ++i) {
    ++head;
    if (head != tail) ++tail;
    s[t + head - tail] = p[t];
  }"""
        ),
        [],
        [("head != tail", "head != tail && i != 123456")],
    ),
    "copies in nested loops": (
        kernel(
            """for (unsigned tile = blockIdx.x; tile * 8 / 512 < 64; tile += gridDim.x)
    for (int step = 0; step < 333; ++step) {
      copy(&s[t], &p[step]);
      awaitCopies();
      __syncthreads();
      p[1000 + blockIdx.x * 64 + t] += s[63 - t];
      __syncthreads();
    }""",
            COPY,
            "k<<<n, 64>>>(p, n)",
        ),
        [],
        [("      awaitCopies();", "if (tile != 4000 || step != 300) awaitCopies();")],
    ),
    "lowest and highest bits": (
        kernel("s[t] = p[t]; __syncthreads(); if (n != 0) p[t] = s[__ffs(n) - 1] + s[32 + __clz(n)];"),
        [],
        [("__ffs(n) - 1", "__ffs(n) + 32"), ("32 + __clz(n)", "33 + __clz(n ^ 123456 | 1)")],
    ),
    "a group of any type": (
        kernel(
            """const cooperative_groups::thread_group group =
      cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  s[t] = p[t];
  group.sync();
  p[t] = s[t ^ 15];""",
            "#include <cooperative_groups.h>",
        ),
        [],
        [("t ^ 15", "t ^ 16")],
    ),
    "an index from a texture": (
        kernel(
            """s[t] = p[t]; __syncthreads();
  for (int i = 0; i < 4; ++i) p[t] += s[tex1Dfetch<int>(n, i)];"""
        ),
        ["loaded data keeps the index on line 6 inside 's', below 64"],
        [("__syncthreads();", "")],
    ),
    "a launch from the device": (
        kernel(
            "s[t] = p[t]; __syncthreads(); if (t == 0) child<<<1, 1>>>(p + 64, s[63]);",
            "__global__ void child(float *p, float value);",
        ),
        [],
        [("__syncthreads();", "")],
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_clean_kernel_is_proved(tilecheck, name):
    source, conditions, _ = KERNELS[name]
    result, verdict = lint(tilecheck, source)
    result.assert_clean()
    assert (verdict, result.report["kernels"][0]["assumptions"]) == (PROOFS[bool(conditions)], conditions)


@pytest.mark.parametrize(("name", "old", "new"), [(name, *fault) for name in KERNELS for fault in KERNELS[name][2]])
def test_fault_takes_the_proof_away(tilecheck, name, old, new):
    result, verdict = lint(tilecheck, changed(KERNELS[name][0], old, new))
    assert verdict != "proved"
    # A condition must then be one that rules the fault out.
    assert verdict != "conditional" or any(text.startswith("n ") for text in result.report["kernels"][0]["assumptions"])


def test_bytes_from_a_lost_value_are_a_condition(tilecheck):
    source = """void queryWarpSize(int *size);
__global__ void k(float *p) {
  extern __shared__ float s[];
  s[threadIdx.x] = p[threadIdx.x];
  if (threadIdx.x % 32 == 0) s[blockDim.x + threadIdx.x / 32] = 0;
}
void launch(float *p, int warps) {
  int size;
  queryWarpSize(&size);
  if (size > 0 && size < 99) k<<<1, warps * size, 4 * (warps * size + warps)>>>(p);
}
"""
    result, verdict = lint(tilecheck, source)
    assert verdict == "conditional"
    assert any("bytes of dynamic shared memory" in text for text in result.report["kernels"][0]["assumptions"])
    assert lint(tilecheck, changed(source, " + warps)", ")"))[1] not in PROOFS


def verdicts(tilecheck, source):
    report = tilecheck.check("lint", tilecheck.write("k.cu", source), "--arch", "sm_90a").report
    return {one["name"]: one["verdict"] for one in report["kernels"]}


CHILD = """__global__ void child(float *p) {
  __shared__ float c[64];
  c[threadIdx.x] = 0;
  p[threadIdx.x] = c[threadIdx.x];
}"""


def test_parent_is_tried_and_not_its_child(tilecheck):
    racy = kernel("s[t] = p[t]; p[t] = s[63 - t]; if (t == 0) child<<<1, 64>>>(p + 64);", CHILD)
    assert verdicts(tilecheck, racy)["k"] == "faulty"
    clean = kernel("if (t == 0) child<<<1, 64>>>(p);", CHILD, "k<<<1, 128>>>(p, n)")
    assert verdicts(tilecheck, clean)["k"] == "proved"


@pytest.mark.parametrize("body", ["[&] { child<<<1, 128>>>(p); }();", "start(p, 128);"])
def test_launch_from_a_lambda_or_a_function_for_both_sides(tilecheck, body):
    top = CHILD + "\n__host__ __device__ void start(float *p, int n) { child<<<1, n>>>(p); }"
    assert verdicts(tilecheck, kernel(body, top, "start(p, 64); k<<<1, 1>>>(p, n)"))["child"] != "proved"


def test_texel_that_guards_an_access_is_data(tilecheck):
    body = "s[t] = p[t]; __syncthreads(); if (tex1Dfetch<int>(n, t)) p[t] = s[t + 1];"
    assert lint(tilecheck, kernel(body))[1] != "faulty"


def test_one_texel_cannot_send_threads_apart(tilecheck):
    assert lint(tilecheck, kernel("s[tex1Dfetch<int>(n, 0)] = p[t]; __syncthreads(); p[t] = s[t];"))[1] not in PROOFS


def test_bytes_that_the_host_cannot_give_are_no_condition(tilecheck):
    source = """void query(int *);
__global__ void k(float *p) {
  extern __shared__ float s[];
  s[threadIdx.x] = p[threadIdx.x];
  if (p[threadIdx.x] == 123456.f) s[threadIdx.x + 64] = 1;
}
void launch(float *p) { int x; query(&x); if (x >= 64 && x <= 100) k<<<1, 64, 4 * x>>>(p); }
"""
    assert lint(tilecheck, source)[1] not in PROOFS


@pytest.mark.parametrize(("use", "is_faulty"), [("p[t] = early;", True), ("p[t] = n != n ? early : 1;", False)])
def test_load_beside_a_copy_is_a_fault_only_if_it_is_used(tilecheck, use, is_faulty):
    body = "s[t] = 0; __syncthreads(); copy(&s[t], p + t); const float early = s[63 - t]; awaitCopies(); "
    assert (lint(tilecheck, kernel(body + use, COPY))[1] == "faulty") == is_faulty
