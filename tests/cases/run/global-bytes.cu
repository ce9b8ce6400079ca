// An atomic on a byte updates the word around it, and keeps the other bytes.
#include "buffers.cuh"

#include <cuda/atomic>

#ifdef FIXED
constexpr int kOther = 1;
#else
constexpr int kOther = 0;
#endif

// Thread 0 stores plainly, beside the element that the second warp counts in, or into it.
template <class T> __global__ void countBeside(T *data, int other) {
  if (threadIdx.x == 0) data[other] = 7; // expect: global-race
  if (threadIdx.x >= 32) cuda::atomic_ref<T, cuda::thread_scope_device>(data[0]).fetch_add(1);
}

__global__ void storeLater(unsigned char *data, int other) {
  if (threadIdx.x < 32) atomicOr(reinterpret_cast<unsigned *>(data), 1U << threadIdx.x % 8);
  if (threadIdx.x == 32) data[other] = 7; // expect: global-race
}

__global__ void countInShared(int *out, int other) {
  __shared__ alignas(4) unsigned char bytes[4];
  if (threadIdx.x < 4) bytes[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x == 32) bytes[other] = 7; // expect: missing-barrier
  if (threadIdx.x != 32) cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(bytes[0]).fetch_add(1);
  __syncthreads();
  out[threadIdx.x] = bytes[threadIdx.x % 4];
}

// Thread 32's own update is the last, but not the only one.
__global__ void clearAfterBits(int *out, int other) {
  __shared__ alignas(4) unsigned char bytes[4];
  if (threadIdx.x < 4) bytes[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x % 32 == 0) atomicOr(reinterpret_cast<unsigned *>(bytes), 1 + threadIdx.x);
  if (threadIdx.x == 32) bytes[other] = 0; // expect: missing-barrier
  __syncthreads();
  out[threadIdx.x] = bytes[threadIdx.x % 4];
}

// Each thread has a byte of its own, and the odd ones treat theirs as atomic.
__global__ void ownBytes(unsigned char *data, int *out) {
  __shared__ alignas(4) unsigned char tile[64];
  for (unsigned char *own : {&data[threadIdx.x], &tile[threadIdx.x]}) {
    cuda::atomic_ref<unsigned char, cuda::thread_scope_block> atomic(*own);
    *own = 1;
    if (threadIdx.x % 2 == 1) atomic.fetch_add(threadIdx.x);
    out[threadIdx.x] += threadIdx.x % 2 == 1 ? atomic.load() : ++*own;
  }
}

// The last to set its bit has seen the others', whichever bytes those are in.
__global__ void clearWhenAllAreSet(unsigned *bits) {
  const unsigned own = 1U << blockIdx.x;
  if ((atomicOr(bits, own) | own) == ~0U) *bits = 0;
}

int main() {
  countBeside<<<1, 64>>>(zeros<unsigned char>(), kOther);
  countBeside<<<1, 64>>>(zeros<short>(), kOther);
  storeLater<<<1, 64>>>(zeros<unsigned char>(), kOther);
  countInShared<<<1, 96>>>(zeros(), kOther);
  clearAfterBits<<<1, 64>>>(zeros(), kOther);
  ownBytes<<<1, 64>>>(zeros<unsigned char>(), zeros());
  clearWhenAllAreSet<<<32, 1>>>(zeros<unsigned>());
  return cudaDeviceSynchronize() != cudaSuccess;
}
