// Correct kernels that resemble a fault of some rule.
#include <cuda_runtime.h>

__global__ void twoAtomics(const float *in, float *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  atomicMax(&count, 7);
  __syncthreads();
  out[threadIdx.x] = count;
}

__global__ void sameValueFromAll(const float *in, float *out) {
  __shared__ float scale;
  scale = in[blockIdx.x];
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = scale;
}

__global__ void flatWalk(const float *in, float *out) {
  __shared__ float tile[8][8];
  (&tile[0][0])[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const float *flat = tile[0];
  out[threadIdx.x] = flat[63 - threadIdx.x] + reinterpret_cast<float *>(tile)[threadIdx.x];
}

__global__ void addressPastTheEndUnused(const float *in, float *out) {
  __shared__ float line[64];
  line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const float *next = &line[threadIdx.x + 1];
  out[threadIdx.x] = next[-1] + (threadIdx.x < 63 ? *next : 0);
}

__global__ void uniformBarriers(const int *in, int *out) {
  __shared__ int line[64];
  if (blockIdx.x == 1) return;
  for (int trip = 0; trip < in[blockIdx.x]; ++trip) {
    line[threadIdx.x] = trip;
    __syncthreads();
    out[blockIdx.x * 64 + threadIdx.x] += line[63 - threadIdx.x];
    if (in[8] > 2) __syncthreads();
    __syncthreads();
  }
}

struct Padded {
  char tag;
  int value;
};

__global__ void paddingOnlyCopied(const int *in, int *out) {
  __shared__ Padded first[64], second[64];
  first[threadIdx.x].tag = 1;
  first[threadIdx.x].value = in[threadIdx.x];
  __syncthreads();
  second[threadIdx.x] = first[63 - threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = second[threadIdx.x ^ 1].tag + second[threadIdx.x ^ 1].value;
}

__global__ void loadDiscarded(const float *in, float *out) {
  __shared__ float line[64];
  if (threadIdx.x < 40) line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const float loaded = line[threadIdx.x];
  out[threadIdx.x] = threadIdx.x < 40 ? loaded : 0;
}

__global__ void constantFillEachTrip(const float *in, float *out) {
  __shared__ float line[64];
  for (int trip = 0; trip < 4; ++trip) line[threadIdx.x] = 0;
  __syncthreads();
  out[threadIdx.x] = line[63 - threadIdx.x];
}

__global__ void conditionalStore(const float *in, float *out) {
  __shared__ float latest[64];
  latest[threadIdx.x] = 0;
  for (int i = threadIdx.x; i < 256; i += 64)
    if (in[i] > 0) latest[threadIdx.x] = in[i];
  __syncthreads();
  out[threadIdx.x] = latest[63 - threadIdx.x];
}

__global__ void runningSums(const float *in, float *out) {
  __shared__ float inShared[64], fromRegister[64];
  float sum = inShared[threadIdx.x] = 0;
  for (int i = threadIdx.x; i < 256; i += 64) {
    inShared[threadIdx.x] += in[i];
    sum += in[i];
    fromRegister[threadIdx.x] = sum;
  }
  __syncthreads();
  out[threadIdx.x] = inShared[63 - threadIdx.x] + fromRegister[63 - threadIdx.x];
}

__global__ void scatterByLoadedRank(const int *rank, int *out) {
  __shared__ int sorted[64];
  sorted[rank[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = sorted[threadIdx.x];
}

__global__ void loadedIndex(const int *in, int *out) {
  __shared__ int table[3];
  if (threadIdx.x < 3) table[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = table[in[threadIdx.x]];
}

__global__ void holderOfTheMaximum(const float *in, float *out) {
  __shared__ int holder;
  if (in[threadIdx.x] == in[64]) holder = 1;
  __syncthreads();
  out[threadIdx.x] = holder + 1;
}

void launch(const float *in, float *out, const int *integers, int *results) {
  twoAtomics<<<1, 64>>>(in, out);
  sameValueFromAll<<<2, 64>>>(in, out);
  flatWalk<<<1, 64>>>(in, out);
  addressPastTheEndUnused<<<1, 64>>>(in, out);
  uniformBarriers<<<3, 64>>>(integers, results);
  paddingOnlyCopied<<<1, 64>>>(integers, results);
  loadDiscarded<<<1, 64>>>(in, out);
  constantFillEachTrip<<<1, 64>>>(in, out);
  conditionalStore<<<1, 64>>>(in, out);
  runningSums<<<1, 64>>>(in, out);
  scatterByLoadedRank<<<1, 64>>>(integers, results);
  loadedIndex<<<1, 64>>>(integers, results);
  holderOfTheMaximum<<<1, 64>>>(in, out);
}
