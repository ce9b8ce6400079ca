// Threads that share global data with no signal between them.
#include "buffers.cuh"

__global__ void readBack(const int *in, int *staged, int *out) {
  const int first = blockIdx.x * blockDim.x;
  staged[first + threadIdx.x] = in[first + threadIdx.x];
#ifdef FIXED
  __syncthreads();
#endif
  out[first + threadIdx.x] = staged[first + (threadIdx.x ^ 32)]; // expect: global-race
}

// A barrier orders only its own block.
__global__ void smoothInPlace(int *data, int *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, sum = data[i] + data[i + 1];
  __syncthreads();
#ifdef FIXED
  out[i] = sum;
#else
  data[i] = sum; // expect: global-race
#endif
}

template <class T> __global__ void count(const T *in, T *bins) {
#ifdef FIXED
  atomicAdd(&bins[in[threadIdx.x] % 8], 1);
#else
  ++bins[in[threadIdx.x] % 8]; // expect: global-race
#endif
}

__global__ void countBlocks(int *total) {
#ifdef FIXED
  atomicAdd(total, 1);
#else
  atomicAdd_block(total, 1); // expect: global-race
#endif
}

__global__ void largest(const int *in, int *best) {
  const int own = in[blockIdx.x * blockDim.x + threadIdx.x];
#ifndef FIXED
  if (*best < own) // expect: global-race warning
#endif
    atomicMax(best, own);
}

__global__ void warpTail(volatile int *data) {
  const int sum = data[threadIdx.x] + data[threadIdx.x + 1];
#ifdef FIXED
  __syncwarp();
#endif
  data[threadIdx.x] = sum; // expect: global-race warning
}

__global__ void volatileResults(const int *in, volatile int *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
  out[i] = in[i];
#else
  out[threadIdx.x] = in[i]; // expect: global-race warning
#endif
}

__global__ void firstOfRow(const int *in, int *out) {
#ifdef FIXED
  if (threadIdx.x % 2 == 0)
#endif
    out[threadIdx.x / 2] = in[threadIdx.x]; // expect: global-race warning
}

// These are correct as they stand.
__global__ void raiseFlag(const int *in, int *found) {
  if (in[blockIdx.x * blockDim.x + threadIdx.x] > 30) *found = 1;
}

__global__ void multiply(const int *in, int *product) {
  for (int old = *product, seen; (seen = atomicCAS(product, old, old * in[threadIdx.x])) != old;) old = seen;
}

__global__ void neighbouringBytes(char *bytes) { ++bytes[threadIdx.x * gridDim.x + blockIdx.x]; }

__global__ void onHeap(int *out) {
  __shared__ int *scratch;
  if (threadIdx.x == 0) scratch = static_cast<int *>(malloc(64 * sizeof(int)));
  __syncthreads();
  scratch[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  __syncthreads();
#endif
  out[blockIdx.x * 64 + threadIdx.x] = scratch[63 - threadIdx.x]; // expect: global-race
  __syncthreads();
  if (threadIdx.x == 0) free(scratch);
}

int main() {
  readBack<<<4, 64>>>(numbers(), zeros(), zeros());
  smoothInPlace<<<4, 64>>>(numbers(), zeros());
  count<<<1, 64>>>(numbers(), zeros());
  countBlocks<<<2, 32>>>(zeros());
  largest<<<4, 64>>>(numbers(), zeros());
  warpTail<<<1, 32>>>(numbers());
  volatileResults<<<2, 32>>>(numbers(), zeros());
  firstOfRow<<<1, 64>>>(zeros(), zeros());
  raiseFlag<<<4, 64>>>(numbers(), zeros());
  multiply<<<4, 32>>>(numbers(), numbers());
  neighbouringBytes<<<3, 64>>>(zeros<char>());
  onHeap<<<2, 64>>>(zeros());
  return cudaDeviceSynchronize() != cudaSuccess;
}
