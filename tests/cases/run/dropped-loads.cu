// A load that races is a fault only if its value is used. These stand above their tests, where nvcc may move any load.
#include "buffers.cuh"

#ifdef FIXED
constexpr int kLastUser = 32;
#else
constexpr int kLastUser = 33;
#endif

__device__ int loadEarly(const int *from) {
  int value;
  asm volatile("ld.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

__global__ void inShared(const int *in, int *out, int users) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[threadIdx.x]; // expect: missing-barrier
  __syncwarp();
  const int first = loadEarly(&tile[threadIdx.x % 32]);
  out[threadIdx.x] = threadIdx.x < users ? 3 * first : 0;
}

// Here the load comes first, and its block has ended before the store.
__global__ void inGlobal(int *data, int *out, int users) {
  const int i = blockIdx.x * 32 + threadIdx.x, value = loadEarly(&data[(threadIdx.x + 32) % 64]);
  if (63 - i < users) out[i] = value;
  if (blockIdx.x == 1) data[i] = value + 1; // expect: global-race
}

// Only the last trip's prefetch races.
__global__ void prefetch(const int *in, int *out, int trips) {
  __shared__ int stages[5][64];
  for (int stage = 0; stage < 4; ++stage) stages[stage][threadIdx.x] = in[stage * 64 + threadIdx.x];
  __syncthreads();
  stages[4][threadIdx.x] = in[256 + threadIdx.x]; // expect: missing-barrier
  int sum = 0, next = stages[0][63 - threadIdx.x];
#pragma unroll 1
  for (int trip = 0; trip < trips; ++trip) {
    sum += next;
    next = loadEarly(&stages[min(trip + 1, 4)][63 - threadIdx.x]);
  }
  out[threadIdx.x] = sum;
}

__global__ void widened(const int *in, int *out, bool wantsNeighbour) {
  __shared__ alignas(8) int tile[64];
  tile[threadIdx.x] = in[threadIdx.x]; // expect: missing-barrier
  int even, odd;
  asm volatile("ld.v2.u32 {%0, %1}, [%2];" : "=r"(even), "=r"(odd) : "l"(&tile[threadIdx.x & ~1]) : "memory");
  out[threadIdx.x] = (threadIdx.x % 2 == 0) == wantsNeighbour ? odd : even;
}

// Block 0 writes two parts of each element, and block 1 wants the second of them only if it is faulty.
__global__ void widenedInGlobal(int4 *points, int *out, bool wantsSecond) {
  if (blockIdx.x == 0) {
    points[threadIdx.x].x = -1;
    points[threadIdx.x].z = -2; // expect: global-race
    return;
  }
  int4 point;
  asm volatile("ld.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(point.x), "=r"(point.y), "=r"(point.z), "=r"(point.w)
               : "l"(&points[threadIdx.x])
               : "memory");
  out[threadIdx.x] = point.y + (wantsSecond ? point.z : point.w);
}

int main() {
  widenedInGlobal<<<2, 32>>>(reinterpret_cast<int4 *>(numbers()), zeros(), kLastUser != 32);
  widened<<<1, 64>>>(numbers(), zeros(), kLastUser != 32);
  inShared<<<1, 64>>>(numbers(), zeros(), kLastUser);
  inGlobal<<<2, 32>>>(numbers(), zeros(), kLastUser);
  prefetch<<<1, 64>>>(numbers(), zeros(), kLastUser - 28);
  return cudaDeviceSynchronize() != cudaSuccess;
}
