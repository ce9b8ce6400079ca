// Each kernel has one fault.
#include <cuda_runtime.h>

__global__ void pastItsOwnDimension(const float *in, float *out) {
  __shared__ float tile[9][8];
  for (int i = threadIdx.x; i < 72; i += 64) tile[i / 8][i % 8] = in[i];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x / 8][threadIdx.x % 8 + 1]; // expect: out-of-tile
}

__global__ void constantIndex(const float *in, float *out) {
  __shared__ float tile[8][8];
  tile[threadIdx.x / 8][threadIdx.x % 8] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[0][8]; // expect: out-of-tile
}

struct Pair {
  float head[32], tail[64];
};

__global__ void pastItsMember(const float *in, float *out) {
  __shared__ Pair pair;
  pair.head[threadIdx.x] = in[threadIdx.x]; // expect: out-of-tile
  __syncthreads();
  out[threadIdx.x] = pair.head[threadIdx.x % 32];
}

__device__ void fill(float *to, const float *from) {
  to[threadIdx.x] = from[threadIdx.x]; // expect: out-of-tile
}

__global__ void pastItsMemberInHelper(const float *in, float *out) {
  __shared__ Pair pair;
  fill(pair.head, in);
  __syncthreads();
  out[threadIdx.x] = pair.head[threadIdx.x % 32];
}

__global__ void intoTheNextArray(const float *in, float *out) {
  __shared__ float first[64], second[64];
  first[threadIdx.x] = second[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const float *shifted = first + 1;
  out[threadIdx.x] = shifted[threadIdx.x] + second[threadIdx.x]; // expect: out-of-tile
}

#define LEFT(line) line[int(threadIdx.x) - 1]

template <class T> __global__ void beforeTheStart(const float *in, float *out) {
  __shared__ T line[64];
  line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = LEFT(line); // expect: out-of-tile
}

__global__ void bytesCountedAsElements(const float *in, float *out) {
  extern __shared__ float line[];
  line[threadIdx.x] = in[threadIdx.x]; // expect: out-of-tile
  __syncthreads();
  out[threadIdx.x] = line[63 - threadIdx.x];
}

__global__ void vectorPastTheEnd(const float *in, float *out) {
  __shared__ __align__(16) float line[254];
  reinterpret_cast<float4 *>(line)[threadIdx.x] = reinterpret_cast<const float4 *>(in)[threadIdx.x]; // expect: out-of-tile
  __syncthreads();
  out[threadIdx.x] = line[threadIdx.x];
}

// Nothing launches this one.
__global__ void growsWithTheBlock(const float *in, float *out) {
  __shared__ float line[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  line[i] = in[i]; // expect: out-of-tile
  __syncthreads();
  out[i] = line[i];
}

void launch(const float *in, float *out) {
  pastItsOwnDimension<<<1, 64>>>(in, out);
  constantIndex<<<1, 64>>>(in, out);
  pastItsMember<<<1, 64>>>(in, out);
  pastItsMemberInHelper<<<1, 64>>>(in, out);
  intoTheNextArray<<<1, 64>>>(in, out);
  beforeTheStart<float><<<1, 64>>>(in, out);
  beforeTheStart<double><<<1, 64>>>(in, out);
  bytesCountedAsElements<<<1, 64, 64>>>(in, out);
  vectorPastTheEnd<<<1, 64>>>(in, out);
}
