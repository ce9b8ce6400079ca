// Unwritten values that steer an index, or go into a vote or a product of integers.
#include "buffers.cuh"

#include <mma.h>

namespace wmma = nvcuda::wmma;

#ifdef FIXED
constexpr int kMore = 0;
#else
constexpr int kMore = 1;
#endif

template <class T> __device__ void fill(T *tile, const T *in, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
}

// It goes on stepping past the end of the list, as the keys there decide. They count only below `end`.
__global__ void countSteps(const int *in, int *out, int written, int end) {
  __shared__ int keys[64];
  fill(keys, in, written);
  int at = threadIdx.x, key = keys[at], count = 0;
#pragma unroll
  for (int step = 0; step < 8; ++step) {
    count += at < end && key % 2 == 0;
    if (key < 50) key = keys[++at]; // expect: uninitialized-read
  }
  out[threadIdx.x] = count;
}

__global__ void findLargest(const int *in, int *out, int written) {
  __shared__ int keys[4];
  fill(keys, in, written);
  int best = 0;
  for (int i = 1; i < 4; ++i) best = keys[i] > keys[best] ? i : best; // expect: uninitialized-read
  *out = best;
}

__global__ void countBallot(const int *in, int *out, int written, int counted) {
  __shared__ int keys[32];
  fill(keys, in, written);
  const unsigned even = __ballot_sync(~0U, keys[threadIdx.x] % 2 == 0); // expect: uninitialized-read
  out[threadIdx.x] = __popc(~even & ((1U << counted) - 1));
}

__global__ void keepWrittenHalf(const int *in, unsigned short *halves, int *out, unsigned long long mask) {
  __shared__ int keys[32];
  fill(keys, in, 16);
  const unsigned even = __ballot_sync(~0U, keys[threadIdx.x] % 2 == 0);
  halves[threadIdx.x] = even;
  out[threadIdx.x] = __popcll(even & mask);
}

// Two warps lie wholly past the input. A zero, and a shift by the word's width, leave nothing of an unwritten key.
__global__ void discountTail(const int *in, int *out, int written) {
  __shared__ int keys[128];
  fill(keys, in, written);
  const int isValid = in[threadIdx.x < written] - 1;
  const unsigned all = __ballot_sync(~0U, keys[threadIdx.x] > 5); // expect: uninitialized-read warning
  unsigned none;
  asm("shl.b32 %0, %1, %2;" : "=r"(none) : "r"(all), "r"(written - 8));
  out[threadIdx.x] = __popc(__ballot_sync(~0U, keys[threadIdx.x] * isValid > 5)) + __popc(none);
  if (kMore && threadIdx.x == 127) out[threadIdx.x] = all;
}

// One written key that passes decides alone.
__global__ void anyAbove(const int *in, int *out, int limit) {
  __shared__ int keys[32];
  fill(keys, in, 20);
  out[threadIdx.x] = __any_sync(~0U, keys[threadIdx.x] > limit); // expect: uninitialized-read
}

__global__ void allBelow(const int *in, int *out, int limit) {
  __shared__ int keys[96];
  fill(keys, in, 40);
  out[threadIdx.x] = __syncthreads_and(keys[threadIdx.x] < limit); // expect: uninitialized-read
}

__global__ void firstEven(const int *in, int *out, int written) {
  __shared__ int keys[32];
  fill(keys, in, written);
  out[threadIdx.x] = __ffs(__ballot_sync(~0U, keys[threadIdx.x] % 2 == 0)); // expect: uninitialized-read warning
}

// A's rows are written up to `depth`, and B's columns are zero from `zerosFrom` on.
__global__ void multiplyBytes(const signed char *in, int *out, int rows, int depth, int zerosFrom, int storedRows) {
  __shared__ alignas(32) signed char a[16][16], b[16][16];
  __shared__ alignas(32) int c[16][16];
  for (int i = threadIdx.x; i < 256; i += 32) {
    if (i / 16 < rows && i % 16 < depth) a[i / 16][i % 16] = in[i];
    b[i / 16][i % 16] = i % 16 < zerosFrom ? in[i] : 0;
  }
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, signed char, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, int> sums;
  wmma::fill_fragment(sums, 0);
  wmma::load_matrix_sync(left, a[0], 16); // expect: uninitialized-read
  wmma::load_matrix_sync(right, b[0], 16);
  wmma::mma_sync(sums, left, right, sums);
  wmma::store_matrix_sync(c[0], sums, 16, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < 16 * storedRows; i += 32) out[i] = c[i / 16][i % 16];
}

int main() {
  countSteps<<<1, 32>>>(numbers(), zeros(), 34, 34 + kMore);
  findLargest<<<1, 1>>>(numbers(), zeros(), 4 - kMore);
  countBallot<<<1, 32>>>(numbers(), zeros(), 20, 20 + kMore);
  keepWrittenHalf<<<1, 32>>>(numbers(), zeros<unsigned short>(), zeros(), 0xffff'ffff'0000'ffff);
  discountTail<<<1, 128>>>(numbers(), zeros(), 40);
  anyAbove<<<1, 32>>>(numbers(), zeros(), 19 + kMore);
  allBelow<<<1, 96>>>(numbers(), zeros(), 40 + kMore);
  firstEven<<<1, 32>>>(numbers(), zeros(), 32 - kMore);
  multiplyBytes<<<1, 32>>>(numbers<signed char>(), zeros(), 11, 16, 16, 11);
  multiplyBytes<<<1, 32>>>(numbers<signed char>(), zeros(), 16, 10, 10 + 2 * kMore, 16);
  return cudaDeviceSynchronize() != cudaSuccess;
}
