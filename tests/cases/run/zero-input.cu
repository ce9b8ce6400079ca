// Stores of one value are no race, unless only an input of zeros makes them agree.
#include "buffers.cuh"

__global__ void pairsShareSlot(const int *in, int *out) {
  __shared__ int tile[32];
#ifdef FIXED
  if (threadIdx.x % 2 == 0)
#endif
    tile[threadIdx.x / 2] = in[threadIdx.x]; // expect: missing-barrier warning
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x % 32];
}

// These are correct: they agree on any input.
__global__ void clearTogether(const int *in, int *out) {
  __shared__ int cleared, common, sum;
  cleared = 0;
  common = in[blockIdx.x];
  int own = in[threadIdx.x % 32];
  for (int step = 1; step < 32; step *= 2) own += __shfl_xor_sync(~0U, own, step);
  sum = own;
  __syncthreads();
  out[threadIdx.x] = *(volatile int *)&cleared + *(volatile int *)&common + *(volatile int *)&sum;
}

__global__ void clampedHalo(const int *in, int *out) {
  __shared__ int tile[48];
  tile[min(threadIdx.x, 47)] = in[blockIdx.x * 48 + min(threadIdx.x, 47)];
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x % 48];
}

int main() {
  pairsShareSlot<<<1, 64>>>(zeros(), zeros());
  clearTogether<<<1, 64>>>(zeros(), zeros());
  int *partlyZero = numbers();
  cudaMemset(partlyZero, 0, 48 * sizeof(int));
  clampedHalo<<<2, 64>>>(partlyZero, zeros());
  return cudaDeviceSynchronize() != cudaSuccess;
}
