// Prints what the runtime says of kernels that need many registers. occupancy_h200.txt is its output on an H200, built
// with nvcc 13.0 and -arch=sm_90.
#include <cstdio>

template <int Count> __device__ void reverse(volatile float *values) {
  float kept[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) kept[i] = values[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Count; ++i) values[256 + i] = kept[Count - 1 - i];
}

template <int Count> __global__ void unbounded(float *values) { reverse<Count>(values); }
__global__ void __launch_bounds__(1024) bounded(float *values) { reverse<120>(values); }

void describe(const char *name, void (*kernel)(float *), float *values) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  int blocks, threads;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel);
  printf("%s: %d registers, %zu local bytes, at most %d threads, best %d;", name, attributes.numRegs,
         attributes.localSizeBytes, attributes.maxThreadsPerBlock, threads);
  for (threads = 32; threads <= 1024; threads += threads < 256 ? 32 : 96) {
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0);
    printf(" %d", blocks);
  }
  for (const int more : {0, 1}) {
    kernel<<<1, min(attributes.maxThreadsPerBlock + more, 1024)>>>(values);
    printf(" %s", cudaGetErrorName(cudaGetLastError()));
  }
  printf("\n");
}

int main() {
  float *values;
  cudaMalloc(&values, 512 * sizeof(float));
  cudaMemset(values, 0, 512 * sizeof(float));
  describe("8", unbounded<8>, values);
  describe("33", unbounded<33>, values);
  describe("62", unbounded<62>, values);
  describe("75", unbounded<75>, values);
  describe("120", unbounded<120>, values);
  describe("150", unbounded<150>, values);
  describe("250", unbounded<250>, values);
  describe("bounded", bounded, values);
}
