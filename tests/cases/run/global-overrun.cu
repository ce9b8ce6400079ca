// A bad address fails the launch, and hides neither the races of other warps nor those of later blocks.
#include "buffers.cuh"

__global__ void differences(const int *in, int *largest, int *counts, int *out) {
  __shared__ int places[128];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
  const int step = in[i] - in[max(i - 1, 0)];
  atomicMax(largest, step);
  if (threadIdx.x == 0) atomicAdd(counts, step);
#else
  const int step = in[i] - in[i - 1];          // expect: invalid-global-access
  *largest = max(*largest, step);              // expect: global-race
  if (threadIdx.x == 0) counts[0] += step + i; // expect: global-race
#endif
  // Had the first warp gone on with zeros, or exited, several threads would store to one place.
  places[threadIdx.x] = i + (step > 1000 ? 1 : 0);
  __syncthreads();
  out[places[127 - threadIdx.x]] = i;
}

int main() {
  differences<<<8, 128>>>(numbers(), zeros(), zeros(), zeros());
  return cudaDeviceSynchronize() != cudaSuccess;
}
