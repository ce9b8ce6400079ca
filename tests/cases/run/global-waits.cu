// Waits that order less than they seem to.
#include "buffers.cuh"

#include <cuda/atomic>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

__global__ void answerIgnored(const int *in, int *out) {
  __shared__ alignas(16) int tile[64];
  __shared__ uint64_t landed;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&landed, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &landed, sizeof(tile));
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, sizeof(tile), &landed);
  }
  __syncthreads();
  ptx::mbarrier_try_wait_parity(&landed, 0);
#ifdef FIXED
  while (!ptx::mbarrier_try_wait_parity(&landed, 0)) {}
#endif
  out[threadIdx.x] = tile[threadIdx.x]; // expect: async-hazard
}

__global__ void __cluster_dims__(2) narrowAcquire(int *data, int *flag, int *out) {
  if (blockIdx.x == 0) {
    *data = 4;
    __threadfence();
    atomicExch(flag, 1);
    return;
  }
  while (atomicAdd(flag, 0) == 0) {}
#ifdef FIXED
  __threadfence();
#else
  __threadfence_block();
#endif
  *out = *data; // expect: global-race
}

// Blocks that start in the order of their indices hide these two.
__global__ void lookOnce(int *data, int *flag, int *out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
  if (blockIdx.x == 0) {
    *data = 4; // expect: global-race
    return ready.store(1, cuda::memory_order_release);
  }
  out[1] = ready.load(cuda::memory_order_acquire);
#ifdef FIXED
  while (ready.load(cuda::memory_order_acquire) == 0) {}
#endif
  out[0] = *data;
}

__global__ void lastByIndex(const int *in, int *sums, int *lock, int *out) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  sums[0] += in[blockIdx.x]; // expect: global-race
  [[maybe_unused]] const int ticket = sums[1]++;
  __threadfence();
  atomicExch(lock, 0);
#ifdef FIXED
  if (ticket == gridDim.x - 1) *out = sums[0];
#else
  if (blockIdx.x == gridDim.x - 1) *out = sums[0];
#endif
}

int main() {
  answerIgnored<<<1, 64>>>(numbers(), zeros());
  narrowAcquire<<<2, 1>>>(zeros(), zeros(), zeros());
  lookOnce<<<2, 1>>>(zeros(), zeros(), zeros());
  lastByIndex<<<6, 1>>>(numbers(), zeros(), zeros(), zeros());
  return cudaDeviceSynchronize() != cudaSuccess;
}
