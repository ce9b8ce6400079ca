#include <cuda_runtime.h>

__global__ void reverse(const float *in, float *out, bool waits) {
  __shared__ float tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  if (waits) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

int launchReverse(const float *in, float *out, bool waits) {
  reverse<<<1, 64>>>(in, out, waits);
  return cudaGetLastError();
}
