// Shuffles order no memory, but a store that is computed from one cannot overtake the loads that went into it.
#include "buffers.cuh"

#ifdef FIXED
constexpr bool kFaulty = false;
#else
constexpr bool kFaulty = true;
#endif

__device__ int sumOfLanes(int value, int width) {
  const unsigned members = width == 32 ? ~0u : 0xffffu << (threadIdx.x & 16);
  for (int step = width / 2; step > 0; step /= 2) value += __shfl_xor_sync(members, value, step);
  return value;
}

// In half a warp, the total does not wait for lane 17.
__global__ void twoTotals(const int *in, int *out, int width) {
  __shared__ int sums[32], squares[32];
  if (threadIdx.x < 32) sums[threadIdx.x] = in[threadIdx.x], squares[threadIdx.x] = in[32 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32) {
    const int sum = sumOfLanes(sums[threadIdx.x], 32), square = sumOfLanes(squares[threadIdx.x], width);
    if (threadIdx.x == 0) sums[1] = sum;
    if (threadIdx.x == 0) squares[17] = square; // expect: missing-barrier
    out[64 + threadIdx.x] = square;
  }
  __syncthreads();
  out[threadIdx.x] = sums[1] + squares[17];
}

__global__ void otherWarpReads(const int *in, int *out, int readers) {
  __shared__ int parts[32];
  if (threadIdx.x < 32) parts[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const int total = sumOfLanes(threadIdx.x < readers ? parts[threadIdx.x % 32] : 0, 32);
  if (threadIdx.x == 32 * (readers > 32)) parts[1] = total; // expect: missing-barrier
  out[threadIdx.x] = total;
}

// The faulty one stores the total of the trip before.
__global__ void earlierTrip(const int *in, int *out, int trips) {
  __shared__ int parts[32];
  parts[threadIdx.x] = in[threadIdx.x];
  int total = 0;
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    __syncwarp();
    const int last = total;
    total = sumOfLanes(parts[threadIdx.x], 32);
    if (threadIdx.x == 0 && trip > 0) parts[1] = kFaulty ? last : total; // expect: missing-barrier
  }
  out[threadIdx.x] = total;
}

// No lane gets the value of the one whose element it overwrites.
__global__ void exclusiveScan(const int *in, int *out) {
  __shared__ int parts[32];
  parts[31 - threadIdx.x] = in[threadIdx.x];
  __syncwarp();
  const int own = parts[threadIdx.x];
  int sum = kFaulty ? in[32 + threadIdx.x] : own;
  for (int step = 1; step < 32; step *= 2)
    if (const int below = __shfl_up_sync(~0u, sum, step); threadIdx.x >= step) sum += below;
  parts[(threadIdx.x + 1) % 32] = threadIdx.x == 31 ? 0 : sum; // expect: missing-barrier
  __syncwarp();
  out[threadIdx.x] = parts[threadIdx.x] + own;
}

__global__ void inPlace(int *data, int *out, int width) {
  const int total = sumOfLanes(data[threadIdx.x], width);
  if (threadIdx.x == 0) data[17] = total; // expect: global-race
  out[threadIdx.x] = total;
}

__global__ void twoLanesRead(int *data, int *out, int width) {
  const int total = sumOfLanes(data[threadIdx.x % 16], width);
  if (threadIdx.x == 0) data[1] = total; // expect: global-race
  out[threadIdx.x] = total;
}

int main() {
  twoTotals<<<1, 64>>>(numbers(), zeros(), kFaulty ? 16 : 32);
  otherWarpReads<<<1, 64>>>(numbers(), zeros(), kFaulty ? 64 : 32);
  earlierTrip<<<1, 32>>>(numbers(), zeros(), 3);
  exclusiveScan<<<1, 32>>>(numbers(), zeros());
  inPlace<<<1, 32>>>(numbers(), zeros(), kFaulty ? 16 : 32);
  twoLanesRead<<<1, 32>>>(numbers(), zeros(), kFaulty ? 16 : 32);
  return cudaDeviceSynchronize() != cudaSuccess;
}
