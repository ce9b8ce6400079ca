"""Trials of kernels for Blackwell, whose products read shared memory until a commit completes on an mbarrier."""

import pytest

PRODUCT = r"""#include <cstdint>
__device__ unsigned at(const void *p) { return __cvta_generic_to_shared(p); }
__device__ void await(uint64_t *b, int parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(at(b)), "r"(parity) : "memory");
}
// Core matrices of 8 rows lie 256 bytes apart, and their second halves 128 bytes behind the first.
__device__ uint64_t describe(void *tile) { return at(tile) >> 4 | 8ull << 16 | 16ull << 32 | 1ull << 46; }
__global__ void product(const uint4 *in, float *out, int n) {
  __shared__ alignas(128) uint4 a[256], b[128];
  __shared__ uint64_t done;
  __shared__ unsigned sums;
  const int t = threadIdx.x;
  if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at(&done)));
  if (t < 32) asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 64;" ::"r"(at(&sums)));
  __syncthreads();
  for (int k = 0; k < n; ++k) {
    a[t] = in[384 * k + t], a[128 + t] = in[384 * k + 128 + t], b[t] = in[384 * k + 256 + t];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads(); // filled
    if (t == 0) {
      const unsigned form = 1 << 4 | 64 / 8 << 17 | 128 / 16 << 24;
      asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p; }"
                   ::"r"(sums), "l"(describe(a)), "l"(describe(b)), "r"(form), "r"(k));
      asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(at(&done)));
    }
    await(&done, k & 1);
  }
  float sum;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=f"(sum) : "r"(sums + (t / 32 << 21)));
  asm volatile("tcgen05.wait::ld.sync.aligned;");
  out[t] = sum;
}
void launch(uint4 *in, float *out, int n) { product<<<1, 128>>>(in, out, n); }
"""
SPARSE = r"""#include <cstdint>
__global__ void sparse(const unsigned *in, unsigned *out) {
  __shared__ unsigned tile[32];
  const int t = threadIdx.x;
  unsigned low = 0, high = 0;
  asm("mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2, %2}, {%0, %1}, %3, 0;"
      : "+r"(low), "+r"(high) : "r"(in[t]), "r"(0x44444444));
  tile[t] = low + high;
  BARRIER
  out[t] = tile[31 - t];
}
int main() { unsigned *data; cudaMalloc(&data, 256); sparse<<<1, 32>>>(data, data + 32); }
"""


def lint(tilecheck, text):
    return tilecheck.check("lint", tilecheck.write("product.cu", text), "--arch", "sm_100a")


def errors(result):
    return {finding["rule"] for finding in result.report["findings"] if finding["severity"] == "error"}


def test_a_correct_product_is_searched_to_its_end_and_not_proved(tilecheck):
    result = lint(tilecheck, PRODUCT)
    (kernel,) = result.report["kernels"]
    assert (result.status, kernel["verdict"]) == (0, "unknown")
    assert not any("no trial reached" in reason for reason in kernel["reasons"])


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("    await(&done, k & 1);", "", "async-hazard"),
        ("__syncthreads(); // filled", "", "async-hazard"),
        ('asm volatile("fence.proxy.async;" ::: "memory");', "", "missing-fence"),
        ("describe(b))", "describe(b + 4096))", "out-of-tile"),
    ],
)
def test_a_fault_around_a_product_fails(tilecheck, old, new, rule):
    assert rule in errors(lint(tilecheck, PRODUCT.replace(old, new)))


def test_a_trial_passes_a_sparse_product(tilecheck):
    assert errors(lint(tilecheck, SPARSE.replace("BARRIER", ""))) == {"missing-barrier"}
    assert lint(tilecheck, SPARSE.replace("BARRIER", "__syncwarp();")).status == 0


def test_run_makes_up_no_result(tilecheck):
    result = tilecheck("run", tilecheck.write("sparse.cu", SPARSE.replace("BARRIER", "__syncwarp();")))
    assert result.status == 2
    assert "sparse products are not supported" in result.stderr
