// One pattern of global accesses on each line, for Nsight Compute to count. The recordings beside it hold its
// counts on an H200.
#include <cuda_pipeline.h>
#include <mma.h>

constexpr int kPartBytes = 16384, kParts = 96;

__constant__ int table[64];

// Each line has a part of the buffer to itself, so that no access repeats another.
#define AT(Type, index) reinterpret_cast<Type *>(buffer + (__COUNTER__ + 1) * kPartBytes)[index]

__device__ inline unsigned fold(unsigned value) { return value; }
__device__ inline unsigned fold(uint2 value) { return value.x ^ value.y; }
__device__ inline unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

__global__ void loads(char *buffer, int zero) {
  const int t = threadIdx.x;
  unsigned sum = 0;
  sum += fold(AT(unsigned char, t));
  sum += fold(AT(unsigned char, t + 7));
  sum += fold(AT(unsigned short, 3 * t));
  sum += fold(AT(unsigned, t));
  sum += fold(AT(unsigned, t + 1));
  sum += fold(AT(unsigned, 31 - t));
  sum += fold(AT(unsigned, 2 * t));
  sum += fold(AT(unsigned, 33 * t));
  sum += fold(AT(unsigned, t * zero));
  sum += fold(AT(unsigned, t / 4));
  sum += fold(AT(unsigned, t % 4 * 64));
  sum += fold(AT(unsigned, t * t * 7 % 251));
  sum += fold(AT(uint2, t));
  sum += fold(AT(uint2, t + 1));
  sum += fold(AT(uint2, t % 16));
  sum += fold(AT(uint2, t / 2));
  sum += fold(AT(uint2, t * zero));
  sum += fold(AT(uint2, t % 16 * 4 + t / 16));
  sum += fold(AT(uint2, t * t * 7 % 251));
  sum += fold(AT(uint4, t));
  sum += fold(AT(uint4, t + 1));
  sum += fold(AT(uint4, t % 8));
  sum += fold(AT(uint4, t % 16));
  sum += fold(AT(uint4, t / 2));
  sum += fold(AT(uint4, t / 8));
  sum += fold(AT(uint4, t * zero));
  sum += fold(AT(uint4, t % 8 * 4 + t / 8));
  sum += fold(AT(uint4, t * t * 7 % 251));
  if (t % 2 == 0) sum += fold(AT(unsigned, t));
  if (t % 16 < 3) sum += fold(AT(unsigned, t));
  if (t > 4 && t < 11) sum += fold(AT(uint4, t));
  if (t == 9) sum += fold(AT(unsigned, 5));
  sum += fold(__ldg(&AT(unsigned, 3 * t)));
  sum += fold(AT(volatile unsigned, 5 * t));
  sum += table[t];
  AT(unsigned, t) = sum;
}

__global__ void stores(char *buffer, int zero) {
  const unsigned t = threadIdx.x;
  AT(char, t) = 1;
  AT(short, t + 1) = 1;
  AT(unsigned, 32 * t) = 1;
  AT(unsigned, t * zero) = 1;
  AT(unsigned, t % 8 * 8 + t / 8) = 1;
  AT(uint2, t + 1) = {1, 2};
  AT(uint2, t % 16 * 4 + t / 16) = {1, 2};
  AT(uint4, t + 1) = {1, 2, 3, 4};
  AT(uint4, t % 8 * 4 + t / 8) = {1, 2, 3, 4};
  AT(uint4, t * zero) = {1, 2, 3, 4};
  if (t % 3 == 0) AT(uint2, t) = {1, 2};
  atomicAdd(&AT(unsigned, t), t);
  atomicAdd(&AT(unsigned, 9 * t), t);
  atomicAdd(&AT(unsigned, t / 4), t);
  atomicAdd(&AT(unsigned, t * zero), t);
  atomicAdd(&AT(unsigned, 0), t);
  atomicAdd(&AT(float, t % 2), 1.0F);
  atomicAdd(&AT(unsigned long long, t + 1), t);
  const unsigned old = atomicMax(&AT(unsigned, 2 * t), t);
  const unsigned swapped = atomicCAS(&AT(unsigned, t), 0, t);
  AT(unsigned, t) = old + swapped;
}

__global__ void copies(char *buffer, int zero) {
  __shared__ uint4 tile[8][32];
  const unsigned t = threadIdx.x;
  __pipeline_memcpy_async(reinterpret_cast<unsigned *>(tile[0]) + t, &AT(unsigned, t + 1), 4);
  __pipeline_memcpy_async(reinterpret_cast<uint2 *>(tile[1]) + t, &AT(uint2, 2 * t), 8);
  __pipeline_memcpy_async(&tile[2][t], &AT(uint4, t), 16);
  __pipeline_memcpy_async(&tile[3][t], &AT(uint4, t + 1), 16);
  __pipeline_memcpy_async(&tile[4][t], &AT(uint4, t / 4 * 16 + t % 4), 16);
  __pipeline_memcpy_async(&tile[5][t], &AT(uint4, t % 8 * 4 + t / 8), 16);
  __pipeline_memcpy_async(&tile[6][t], &AT(uint4, t), 16, 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, half, nvcuda::wmma::row_major> a;
  nvcuda::wmma::fragment<nvcuda::wmma::matrix_b, 16, 16, 16, half, nvcuda::wmma::col_major> b;
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c;
  nvcuda::wmma::load_matrix_sync(a, &AT(half, 0), 64);
  nvcuda::wmma::load_matrix_sync(b, &AT(half, 0), 16);
  nvcuda::wmma::load_matrix_sync(c, &AT(float, 0), 64, nvcuda::wmma::mem_row_major);
  nvcuda::wmma::mma_sync(c, a, b, c);
  nvcuda::wmma::store_matrix_sync(&AT(float, 0), c, 64, nvcuda::wmma::mem_row_major);
  AT(uint4, t) = tile[2 + zero][t];
}

int main() {
  char *buffer;
  cudaMalloc(&buffer, kParts * kPartBytes);
  cudaMemset(buffer, 0, kParts * kPartBytes);
  loads<<<1, 32>>>(buffer, 0);
  stores<<<1, 32>>>(buffer, 0);
  copies<<<1, 32>>>(buffer, 0);
}
