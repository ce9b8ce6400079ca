// A copy uses global memory until the wait for it.
#include "buffers.cuh"

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_pipeline.h>

namespace ptx = cuda::ptx;

#ifdef FIXED
constexpr bool kFixed = true;
#else
constexpr bool kFixed = false;
#endif

__global__ void clearSource(int *data, int *out) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &data[threadIdx.x], 4);
  __pipeline_commit();
  __pipeline_wait_prior(kFixed ? 0 : 1);
  __syncthreads();
  data[63 - threadIdx.x] = 0; // expect: global-race
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[threadIdx.x];
}

// The last trip fetches its own tile again, and never looks at it.
__global__ void doubleInPlace(int *data, int tiles) {
  __shared__ int stages[2][64];
  for (int tile = -1; tile < tiles; ++tile) {
    __pipeline_memcpy_async(&stages[(tile + 1) % 2][threadIdx.x], &data[min(tile + 1, tiles - 1) * 64 + threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    if (tile >= 0) data[tile * 64 + threadIdx.x] = 2 * stages[tile % 2][threadIdx.x];
  }
  __pipeline_wait_prior(0);
}

template <int Alignment> __global__ void clearBehindBarrier(int *data, int *out) {
  __shared__ alignas(16) int tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  if (threadIdx.x == 0) {
    init(&landed, 64);
    ptx::fence_proxy_async();
    cuda::memcpy_async(tile, data, cuda::aligned_size_t<Alignment>(sizeof(tile)), landed);
  }
  __syncthreads();
  if (kFixed) landed.arrive_and_wait();
  // Only a copy that is aligned to 16 bytes is a bulk one.
  if (Alignment == 16) data[threadIdx.x] = 0;  // expect: global-race
  if (Alignment != 16) data[threadIdx.x] = -1; // expect: global-race
  if (!kFixed) landed.arrive_and_wait();
  out[threadIdx.x] = tile[threadIdx.x];
}

// The issuer arrives before it copies, so the others come after the copy through its own signal alone.
template <bool IsBulk> __global__ void doubleAfterLoad(int *data) {
  __shared__ alignas(16) int tile[64];
  __shared__ uint64_t landed;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&landed, 1);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  if (threadIdx.x == 0 && IsBulk) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &landed, sizeof(tile));
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, data, sizeof(tile), &landed);
  } else if (threadIdx.x == 0) {
    for (int at = 0; at < 64; at += 4) __pipeline_memcpy_async(&tile[at], &data[at], 16);
    ptx::cp_async_mbarrier_arrive_noinc(&landed);
  }
  while (!ptx::mbarrier_try_wait_parity(&landed, 0)) {}
  data[threadIdx.x] = 2 * tile[threadIdx.x];
}

// The copy is rounded up, and nothing reads the part whose source is cleared.
__global__ void clearPastEnd(int *data, int *out) {
  __shared__ alignas(16) int tile[4];
  __pipeline_memcpy_async(tile, data, 16);
  __pipeline_commit();
  data[3] = -1;
  __pipeline_wait_prior(0);
  for (int at = 0; at < 3; ++at) out[at] = static_cast<volatile int *>(tile)[at];
}

__device__ void stage(const int *in, int *staged) {
  __shared__ alignas(16) int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, staged, tile, sizeof(tile));
  ptx::cp_async_bulk_commit_group();
  if (kFixed)
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  else
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

__global__ void readBack(const int *in, int *staged, int *out) {
  stage(in, staged);
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x]; // expect: global-race
}

__global__ void handOver(const int *in, int *staged, int *flag, int *out, int producer) {
  cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
  if (blockIdx.x == producer) {
    stage(in, staged);
    if (threadIdx.x == 0) ready.store(1, cuda::memory_order_release);
  } else {
    while (ready.load(cuda::memory_order_acquire) == 0) {}
    out[threadIdx.x] = staged[threadIdx.x]; // expect: global-race
  }
}

int main() {
  clearSource<<<1, 64>>>(numbers(), zeros());
  doubleInPlace<<<1, 64>>>(numbers(), 5);
  clearBehindBarrier<4><<<1, 64>>>(numbers(), zeros());
  clearBehindBarrier<16><<<1, 64>>>(numbers(), zeros());
  doubleAfterLoad<true><<<1, 64>>>(numbers());
  doubleAfterLoad<false><<<1, 64>>>(numbers());
  clearPastEnd<<<1, 1>>>(numbers(), zeros());
  readBack<<<1, 64>>>(numbers(), zeros(), zeros());
  handOver<<<2, 64>>>(numbers(), zeros(), zeros(), zeros(), 1);
  return cudaDeviceSynchronize() != cudaSuccess;
}
