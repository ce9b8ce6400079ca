// An unwritten row of A spoils one row of a product, and an unwritten row of B spoils all of it.
#include "buffers.cuh"

#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

#ifdef FIXED
constexpr int kMore = 0;
#else
constexpr int kMore = 1;
#endif

__device__ void fill(half (*tile)[16], const half *in, int rows, int columns) {
  for (int i = threadIdx.x; i < 256; i += blockDim.x)
    if (i / 16 < rows && i % 16 < columns) tile[i / 16][i % 16] = in[i];
  __syncthreads();
}

__global__ void paddedRowsAndColumns(const half *in, float *out, int rows, int columns) {
  __shared__ alignas(32) half a[16][16], b[16][16];
  __shared__ alignas(32) float c[16][16];
  fill(a, in, 11, 16);
  fill(b, in, 16, 5);
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  wmma::load_matrix_sync(left, a[0], 16);  // expect: uninitialized-read
  wmma::load_matrix_sync(right, b[0], 16); // expect: uninitialized-read
  wmma::mma_sync(sums, left, right, sums);
  wmma::store_matrix_sync(c[0], sums, 16, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += 32)
    if (i / 16 < rows && i % 16 < columns) out[i] = c[i / 16][i % 16];
}

__global__ void shortDepth(const half *in, float *out, int depth, int rows) {
  __shared__ alignas(16) half a[16][16], b[16][16];
  fill(a, in, 11, 16);
  fill(b, in, depth, 16);
  const auto address = [](const half *element) { return unsigned(__cvta_generic_to_shared(element)); };
  const unsigned rowOfA = address(&a[threadIdx.x % 16][threadIdx.x / 16 * 8]), rowOfB = address(b[threadIdx.x % 16]);
  unsigned left[4], right[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3])
               : "r"(rowOfA)); // expect: uninitialized-read
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(right[0]), "=r"(right[1])
               : "r"(rowOfB)); // expect: uninitialized-read
  float sums[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
  for (int i = 0; i < 4; ++i)
    if (threadIdx.x / 4 + i / 2 * 8 < rows) out[threadIdx.x * 4 + i] = sums[i];
}

int main() {
  paddedRowsAndColumns<<<1, 32>>>(numbers<half>(), zeros<float>(), 11 + kMore, 5);
  paddedRowsAndColumns<<<1, 32>>>(numbers<half>(), zeros<float>(), 11, 5 + kMore);
  shortDepth<<<1, 32>>>(numbers<half>(), zeros<float>(), 16 - kMore, 11);
  shortDepth<<<1, 32>>>(numbers<half>(), zeros<float>(), 16, 11 + kMore);
  return cudaDeviceSynchronize() != cudaSuccess;
}
