// Each kernel has one fault.
#include <cuda_runtime.h>

#define EXCHANGE(line, value) (line[threadIdx.x] = (value), line[threadIdx.x ^ 32])

__global__ void raceInMacro(const float *in, float *out) {
  __shared__ float line[64];
  out[threadIdx.x] = EXCHANGE(line, in[threadIdx.x]); // expect: missing-barrier
}

__global__ void lanesOfOneWarp(const float *in, float *out) {
  __shared__ float line[64];
  line[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = line[threadIdx.x ^ 1]; // expect: missing-barrier
}

__global__ void differentValuesToOneWord(const float *in, float *out) {
  __shared__ float last;
  last = in[threadIdx.x]; // expect: missing-barrier
  __syncthreads();
  out[threadIdx.x] = last;
}

__device__ float broadcast(float value) {
  __shared__ float slot;
  if (threadIdx.x == 0) slot = value; // expect: missing-barrier
  __syncthreads();
  return slot;
}

__global__ void helperCalledTwice(const float *in, float *out) {
  const float first = broadcast(in[0]);
  out[threadIdx.x] = first + broadcast(in[1]);
}

__global__ void onlyForLargeValues(const float *in, float *out) {
  __shared__ float peak;
  if (threadIdx.x == 0) peak = 0;
  __syncthreads();
  if (in[threadIdx.x] > 100) peak = in[threadIdx.x]; // expect: missing-barrier
  __syncthreads();
  out[threadIdx.x] = peak;
}

__global__ void onlyForNegativeIntegers(const float *in, float *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (reinterpret_cast<const int *>(in)[threadIdx.x] < 0) ++count; // expect: missing-barrier
  __syncthreads();
  out[threadIdx.x] = count;
}

__global__ void lanesAtTwoBarriers(const float *in, float *out) {
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = 1;
    __syncthreads(); // expect: divergent-barrier
  } else {
    __syncthreads(); // expect: divergent-barrier
    out[threadIdx.x] = 2;
  }
}

__global__ void tripsDifferByWarp(const float *in, float *out) {
  for (int i = threadIdx.x; i < 96; i += 64) {
    out[i] = in[i];
    __syncthreads(); // expect: divergent-barrier
  }
}

__global__ void barrierOutsideTheLoop(const float *in, float *out, int n) {
  __shared__ float tile[64];
  for (int base = 0; base < n; base += 64)
    tile[threadIdx.x] = base + threadIdx.x < n ? in[base + threadIdx.x] : 0; // expect: overwritten-tile
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void guardedLoadOutsideTheLoop(const float *in, float *out, int n) {
  __shared__ float tile[64];
  for (int base = 0; base < n; base += 64) {
    if (threadIdx.x < 64 && base + threadIdx.x < n)
      tile[threadIdx.x] = in[base + threadIdx.x]; // expect: overwritten-tile
    else
      tile[threadIdx.x] = 0;
  }
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void counterNeverCleared(const float *in, float *out) {
  __shared__ int count;
  atomicAdd(&count, 1); // expect: uninitialized-read
  __syncthreads();
  out[threadIdx.x] = in[count]; // expect: uninitialized-read
}

__global__ void doubleAfterOddFloats(const float *in, float *out) {
  extern __shared__ float floats[];
  double *wide = reinterpret_cast<double *>(floats + 3);
  wide[threadIdx.x] = in[threadIdx.x]; // expect: misaligned-access
  __syncthreads();
  out[threadIdx.x] = wide[63 - threadIdx.x];
}

__global__ void referenceCastOfRow(const float *in, float *out) {
  __shared__ __align__(16) float tile[64][5];
  reinterpret_cast<float4 &>(tile[threadIdx.x][0]) = reinterpret_cast<const float4 *>(in)[threadIdx.x]; // expect: misaligned-access
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x][1];
}

// Nothing launches this one.
__global__ void raceUnderAnyLaunch(const float *in, float *out) {
  __shared__ float line[128];
  line[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = line[blockDim.x - 1 - threadIdx.x]; // expect: missing-barrier
}

void launch(const float *in, float *out) {
  raceInMacro<<<1, 64>>>(in, out);
  lanesOfOneWarp<<<1, 64>>>(in, out);
  differentValuesToOneWord<<<1, 64>>>(in, out);
  helperCalledTwice<<<1, 64>>>(in, out);
  onlyForLargeValues<<<1, 64>>>(in, out);
  onlyForNegativeIntegers<<<1, 64>>>(in, out);
  lanesAtTwoBarriers<<<1, 64>>>(in, out);
  tripsDifferByWarp<<<1, 64>>>(in, out);
  barrierOutsideTheLoop<<<1, 64>>>(in, out, 250);
  guardedLoadOutsideTheLoop<<<1, 64>>>(in, out, 250);
  counterNeverCleared<<<1, 64>>>(in, out);
  doubleAfterOddFloats<<<1, 64, 1024>>>(in, out);
  referenceCastOfRow<<<1, 64>>>(in, out);
}
