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
  for (int i = 0; i < tex1Dfetch<int>(n, 0); ++i) p[t] += s[tex1Dfetch<int>(n, i)];"""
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
