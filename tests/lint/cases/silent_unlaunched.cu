// Correct kernels that nothing launches: each is safe under some launches only.
#include <cassert>
#include <cuda_runtime.h>

__global__ void tileBoundsTheBlock(const float *in, float *out) {
  __shared__ float line[48];
  line[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = line[blockDim.x - 1 - threadIdx.x];
}

__global__ void tileBoundsTheArgument(const float *in, float *out, int n) {
  __shared__ float table[4];
  for (int i = threadIdx.x; i < n; i += blockDim.x) table[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x % n];
}

__global__ void needsAFullBlock(const float *in, float *out) {
  __shared__ float tile[16][17];
  tile[threadIdx.y][threadIdx.x] = in[16 * threadIdx.y + threadIdx.x];
  __syncthreads();
  out[16 * threadIdx.y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void needsOneWarp(const float *in, float *out) {
  __shared__ float line[32];
  line[threadIdx.x % 32] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = line[31 - threadIdx.x % 32];
}

__global__ void viewsSpacedByArgument(const float *in, float *out, int width) {
  extern __shared__ float pool[];
  float *first = pool, *second = pool + width;
  first[threadIdx.x] = in[threadIdx.x];
  second[threadIdx.x] = in[width + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x] + second[threadIdx.x];
}

__global__ void assertedRowLength(const float *in, float *out, int n) {
  __shared__ float line[1024];
  assert(n % blockDim.x == 0);
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    line[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = line[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
  }
}
