"""Trials and proofs of kernels with mbarriers, bulk and tensor copies, named barriers and clusters."""

import re

import pytest
from conftest import EXAMPLES

RING = r"""#include <cuda.h>
#include <cstdint>
__device__ unsigned at(const void *p) { return __cvta_generic_to_shared(p); }
__device__ void init(uint64_t *b, int n) { asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at(b)), "r"(n)); }
__device__ void arrive(uint64_t *b) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at(b)) : "memory"); }
__device__ void expect(uint64_t *b, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(at(b)), "r"(bytes) : "memory");
}
__device__ void fence() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ bool attempt(uint64_t *b, int parity) {
  unsigned done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(done) : "r"(at(b)), "r"(parity) : "memory");
  return done;
}
__device__ void await(uint64_t *b, int parity) { WAIT }
__device__ void load(void *to, const CUtensorMap *map, const float *from, int row, uint64_t *b) { LOAD }
constexpr int kStages = 3;
__global__ void ring(const __grid_constant__ CUtensorMap map, const float *in, float *out, int n) {
  __shared__ alignas(128) float a[kStages][64], b[kStages][64];
  __shared__ uint64_t full[kStages], empty[kStages];
  const int t = threadIdx.x;
  if (t == 0) for (int s = 0; s < kStages; ++s) { init(&full[s], 1); init(&empty[s], 64); }
  if (t == 0) fence();
  __syncthreads();
  if (t == 64) {
    for (int k = 0; k < n; ++k) {
      const int s = k % kStages;
      await(&empty[s], (k / kStages & 1) ^ 1);
      expect(&full[s], 512);
      load(a[s], &map, in, 2 * k, &full[s]);
      load(b[s], &map, in, 2 * k + 1, &full[s]);
    }
  } else if (t < 64) {
    float sum = 0;
    for (int k = 0, s = 0, phase = 0; k < n; ++k) {
      await(&full[s], phase);
      sum += a[s][t] * b[s][63 - t];
      fence();
      arrive(&empty[s]);
      if (++s == kStages) s = 0, phase ^= 1;
    }
    out[t] = sum;
  }
}
void launch(CUtensorMap map, float *in, float *out, int n) { HOST ring<<<1, 96>>>(map, in, out, COUNT); }
"""
WAITS = {
    "loop": "while (!attempt(b, parity)) __nanosleep(20);",
    "bounded loop": "for (int i = 0; i < 1 << 20; ++i) if (attempt(b, parity)) return; __trap();",
    "assembly": r"""asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @p bra DONE;"
      " bra AGAIN; DONE: }" ::"r"(at(b)), "r"(parity) : "memory");""",
}
BULK = r"""asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
  ::"r"(at(to)), "l"(from + 64 * row), "r"(at(b)) : "memory");"""
TENSOR = r"""asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
  " [%0], [%1, {0, %2}], [%3];" ::"r"(at(to)), "l"(map), "r"(row), "r"(at(b)) : "memory");"""
ENCODE = """const cuuint64_t sizes[] = {64, 2 * cuuint64_t(n)}, strides[] = {256};
  const cuuint32_t box[] = {64, ROWS}, steps[] = {1, 1};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, in, sizes, strides, box, steps,
    CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);"""


def ring(wait=WAITS["loop"], load=BULK, host="", count="n"):
    return RING.replace("WAIT", wait).replace("LOAD", load).replace("HOST", host).replace("COUNT", count)


def lint(tilecheck, text, *arguments):
    result = tilecheck.check("lint", tilecheck.write("ring.cu", text), "--arch", "sm_90a", *arguments)
    (kernel,) = result.report["kernels"]
    return result, kernel["verdict"]


def changed(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.parametrize("count", ["10", "n"])
@pytest.mark.parametrize("wait", WAITS)
def test_ring_is_proved_for_a_fixed_and_a_free_count(tilecheck, wait, count):
    result, verdict = lint(tilecheck, ring(WAITS[wait], count=count))
    result.assert_clean()
    assert verdict == "proved"


STEPS = ["await(&empty[s], (k / kStages & 1) ^ 1);", "await(&full[s], phase);", "arrive(&empty[s]);", "      fence();"]


@pytest.mark.parametrize("count", ["10", "n"])
@pytest.mark.parametrize("step", STEPS)
def test_ring_that_lacks_a_step_is_not_proved(tilecheck, step, count):
    result, verdict = lint(tilecheck, changed(ring(count=count), step, ""))
    assert verdict not in ("proved", "conditional")
    assert result.alarms


@pytest.mark.parametrize("count", ["10", "n"])
def test_ring_that_lacks_the_fence_after_its_initialisation_is_not_proved(tilecheck, count):
    result, verdict = lint(tilecheck, changed(ring(count=count), "if (t == 0) fence();", ""))
    result.assert_clean()
    assert verdict == "unknown"


LATE_FAULTS = {
    "on one far trip": ("await(&full[s], phase);", "if (k != 1000) await(&full[s], phase);"),
    "on the last trip of a long run": ("await(&full[s], phase);", "if (n < 5000 || k + 1 < n) await(&full[s], phase);"),
    "for one remainder": ("await(&full[s], phase);", "if (n % 11 != 7) await(&full[s], phase);"),
    "where a loop that would not end is left out": (
        "out[t] = sum;",
        "if (n > -9) for (unsigned k = 0; k < n + 8u; ++k) __syncwarp(); else if (n == -9) b[0][0] = t; out[t] = sum;",
    ),
    "for some data": ("await(&full[s], phase);", "if (in[k] != 12345) await(&full[s], phase);"),
    "if the first attempt fails": (
        "await(&full[s], phase);",
        "if (!attempt(&full[s], phase)) attempt(&full[s], phase);",
    ),
    "if attempts fail for long": (
        "await(&full[s], phase);",
        "for (int i = 0; i < 1 << 20 && !attempt(&full[s], phase); ++i) {}",
    ),
    "after a wait that took long": (
        "await(&full[s], phase);",
        "int tries = 0; while (!attempt(&full[s], phase)) ++tries; if (tries > 1 << 20) a[0][0] = t;",
    ),
}


@pytest.mark.parametrize("name", LATE_FAULTS)
def test_fault_that_no_short_trial_shows_is_not_proved_away(tilecheck, name):
    assert lint(tilecheck, changed(ring(), *LATE_FAULTS[name]))[1] not in ("proved", "conditional")


def test_ring_with_the_map_of_the_host_is_proved(tilecheck):
    result, verdict = lint(tilecheck, ring(load=TENSOR, host=ENCODE.replace("ROWS", "1")))
    result.assert_clean()
    assert verdict == "proved"


def test_box_that_is_larger_than_its_tile_fails(tilecheck):
    assert lint(tilecheck, ring(load=TENSOR, host=ENCODE.replace("ROWS", "2")))[0].status == 1


def test_map_that_the_caller_makes_is_tried_but_never_proved(tilecheck):
    result, verdict = lint(tilecheck, ring(load=TENSOR))
    result.assert_clean()
    assert verdict == "unknown"
    result, _ = lint(tilecheck, changed(ring(load=TENSOR), "await(&full[s], phase);", ""))
    assert ("error", "async-hazard") in {(alarm["severity"], alarm["rule"]) for alarm in result.alarms}


def test_no_mutant_of_the_wgmma_example_is_proved(tilecheck):
    text = (EXAMPLES / "wgmma_product.cu").read_text()
    steps = re.findall(r"(?:waitFor\(&|ptx::mbarrier_arrive).*;| wgmma.wait_group.sync.aligned 1;", text)
    steps += ["wgmma.wait_group.sync.aligned 0;", "wgmma.fence.sync.aligned;", "ptx::fence_proxy_async();"]
    assert len(steps) == 8
    for step in steps:
        mutant = changed(text, step, "" if "wgmma" in step else ";")
        assert lint(tilecheck, mutant, f"-I{EXAMPLES}")[1] not in ("proved", "conditional"), step


GRID_BARRIER = """#include <cooperative_groups.h>
__global__ void k(const int *in, int *out) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  out[blockIdx.x * 64 + t] = in[t];
  cooperative_groups::this_grid().sync();
  s[t] = out[(blockIdx.x + 1) % gridDim.x * 64 + t];
  __syncthreads();
  out[4096 + blockIdx.x * 64 + t] = s[63 - t];
}
void launch(const int *in, int *out) {
  void *arguments[] = {&in, &out};
  cudaLaunchCooperativeKernel((void *)k, 8, 64, arguments);
}
"""
CLUSTER = """#include <cooperative_groups.h>
__global__ void __cluster_dims__(2) k(int *out) {
  __shared__ int s[64];
  const auto cluster = cooperative_groups::this_cluster();
  s[threadIdx.x] = threadIdx.x;
  cluster.sync();
  out[blockIdx.x * 64 + threadIdx.x] = cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync(); // before the other block exits
}
void launch(int *out, int n) { k<<<2 * n, 64>>>(out); }
"""


def test_trial_goes_on_past_a_grid_barrier(tilecheck):
    lint(tilecheck, GRID_BARRIER)[0].assert_clean()
    assert lint(tilecheck, changed(GRID_BARRIER, "  __syncthreads();\n", ""))[0].status == 1


def test_cluster_is_tried_whole(tilecheck):
    result, verdict = lint(tilecheck, CLUSTER)
    result.assert_clean()
    assert verdict == "proved"
    assert lint(tilecheck, changed(CLUSTER, "  cluster.sync();\n", ""))[0].status == 1


def test_blocks_of_one_cluster_may_be_of_different_cases(tilecheck):
    ragged = changed(CLUSTER, "  s[threadIdx.x] =", "  if (blockIdx.x >= n) return;\n  s[threadIdx.x] =")
    ragged = changed(
        changed(ragged, "k(int *out)", "k(int *out, int n)"), "<<<2 * n, 64>>>(out)", "<<<8, 64>>>(out, n)"
    )
    assert lint(tilecheck, ragged)[1] not in ("proved", "conditional")


def test_tile_of_a_bulk_copy_must_be_sure_of_its_alignment(tilecheck):
    result, verdict = lint(
        tilecheck, changed(ring(count="10"), "alignas(128) ", "").replace("full[kStages]", "full[4]")
    )
    assert verdict == "conditional"
    assert any("aligns 'a' to 16 bytes" in text for text in result.report["kernels"][0]["assumptions"])


def test_launch_settings_that_point_into_themselves_keep_their_cluster(tilecheck):
    source = """#include <cooperative_groups.h>
__global__ void swap(int *out) {
  __shared__ int own[1];
  const auto cluster = cooperative_groups::this_cluster();
  own[0] = cluster.block_rank();
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(own, cluster.block_rank() ^ 1);
  cluster.sync();
}
struct Settings { cudaLaunchConfig_t config; cudaLaunchAttribute attributes[2]; };
Settings settingsFor(dim3 cluster) {
  Settings made;
  made.attributes[0].id = cudaLaunchAttributeClusterDimension;
  made.attributes[0].val.clusterDim = {cluster.x, cluster.y, cluster.z};
  made.config = {.gridDim = cluster, .blockDim = 1, .attrs = made.attributes, .numAttrs = 1};
  return made;
}
void launch(int *out) {
  const Settings settings = settingsFor(2);
  void *arguments[] = {&out};
  cudaLaunchKernelExC(&settings.config, (const void *)swap, arguments);
}
"""
    assert lint(tilecheck, source)[1] == "proved"
