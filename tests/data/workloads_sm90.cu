// Workloads in the shapes of today's libraries, run as those of workloads.cu are. They need sm_90a.
#include "workloads.cuh"

#include <cub/block/block_radix_sort.cuh>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <map>
#include <mma.h>

// C = A B, in tiles of 64 x 64 that four warps share, with two stages of cp.async.
constexpr int kSide = 64, kDepth = 32, kPadding = 8;
__global__ void wmmaProduct(const half *a, const half *b, float *c, int n) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) half tileA[2][kSide][kDepth + kPadding], tileB[2][kDepth][kSide + kPadding];
  const int top = blockIdx.y * kSide, left = blockIdx.x * kSide;
  const int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 32;
  const auto fetch = [&](int stage, int base) {
    for (int at = threadIdx.x * 8; at < kSide * kDepth; at += blockDim.x * 8) {
      __pipeline_memcpy_async(&tileA[stage][at / kDepth][at % kDepth], &a[(top + at / kDepth) * n + base + at % kDepth], 16);
      __pipeline_memcpy_async(&tileB[stage][at / kSide][at % kSide], &b[(base + at / kSide) * n + left + at % kSide], 16);
    }
  };
  fragment<accumulator, 16, 16, 16, float> sums[2][2];
  for (int at = 0; at < 4; ++at) fill_fragment(sums[at / 2][at % 2], 0);
  fetch(0, 0);
  __pipeline_commit();
  for (int base = 0, stage = 0; base < n; base += kDepth, stage ^= 1) {
    if (base + kDepth < n) fetch(stage ^ 1, base + kDepth);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int k = 0; k < kDepth; k += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
      fragment<matrix_b, 16, 16, 16, half, row_major> columns[2];
      for (int at = 0; at < 2; ++at) {
        load_matrix_sync(rows[at], &tileA[stage][row + 16 * at][k], kDepth + kPadding);
        load_matrix_sync(columns[at], &tileB[stage][k][column + 16 * at], kSide + kPadding);
      }
      for (int at = 0; at < 4; ++at) mma_sync(sums[at / 2][at % 2], rows[at / 2], columns[at % 2], sums[at / 2][at % 2]);
    }
    __syncthreads();
  }
  for (int at = 0; at < 4; ++at)
    store_matrix_sync(&c[(top + row + at / 2 * 16) * n + left + column + at % 2 * 16], sums[at / 2][at % 2], n, mem_row_major);
}

// Layer normalisation: a block for each row of halves.
constexpr int kRowPairs = 1024, kRowThreads = 256;
__device__ float blockSum(float value, float *partial) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x % 32 < kRowThreads / 32 ? partial[threadIdx.x % 32] : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__global__ void rowNorm(const half2 *in, const half2 *gain, const half2 *bias, half2 *out) {
  __shared__ half2 row[kRowPairs];
  __shared__ float sums[kRowThreads / 32], squares[kRowThreads / 32];
  float sum = 0, square = 0;
  for (int at = threadIdx.x; at < kRowPairs; at += blockDim.x) {
    const float2 pair = __half22float2(row[at] = in[blockIdx.x * kRowPairs + at]);
    sum += pair.x + pair.y;
  }
  const float mean = blockSum(sum, sums) / (2 * kRowPairs);
  for (int at = threadIdx.x; at < kRowPairs; at += blockDim.x) {
    const float2 pair = __half22float2(row[at]);
    square = fmaf(pair.x - mean, pair.x - mean, fmaf(pair.y - mean, pair.y - mean, square));
  }
  const half2 scale = __float2half2_rn(1 / sqrtf(blockSum(square, squares) / (2 * kRowPairs) + 1e-5f));
  for (int at = threadIdx.x; at < kRowPairs; at += blockDim.x)
    out[blockIdx.x * kRowPairs + at] =
        __hfma2(__hmul2_rn(__hsub2_rn(row[at], __float2half2_rn(mean)), scale), gain[at], bias[at]);
}

constexpr int kSortThreads = 128, kKeysEach = 8;
__global__ void radixSort(const float *in, float *out) {
  using Sort = cub::BlockRadixSort<float, kSortThreads, kKeysEach>;
  __shared__ Sort::TempStorage storage;
  const int first = blockIdx.x * kSortThreads * kKeysEach + threadIdx.x;
  float keys[kKeysEach];
  for (int at = 0; at < kKeysEach; ++at) keys[at] = in[first + at * kSortThreads];
  Sort(storage).SortBlockedToStriped(keys);
  for (int at = 0; at < kKeysEach; ++at) out[first + at * kSortThreads] = keys[at];
}

// C = A B', in tiles of 64 x 64 x 64. A fifth warp fills a ring of stages with tensor copies, for one warpgroup.
constexpr int kStages = 2;
__device__ uint32_t sharedAddress(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void awaitPhase(uint64_t *barrier, int parity) {
  for (int isDone = 0; !isDone;)
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(isDone) : "r"(sharedAddress(barrier)), "r"(parity) : "memory");
}

__device__ void copyTile(half *tile, const CUtensorMap &map, int k, int row, uint64_t *barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :: "r"(sharedAddress(tile)), "l"(&map), "r"(k), "r"(row), "r"(sharedAddress(barrier)) : "memory");
}

// Rows of 128 swizzled bytes, in groups of eight.
__device__ uint64_t descriptorOf(const half *start) {
  return (sharedAddress(start) & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define EIGHT(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3]), "+f"(s[i + 4]), "+f"(s[i + 5]), "+f"(s[i + 6]), "+f"(s[i + 7])
#define SUMS(s) EIGHT(s, 0), EIGHT(s, 8), EIGHT(s, 16), EIGHT(s, 24)

__global__ void wgmmaProduct(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float *c, int n) {
  __shared__ alignas(1024) half tileA[kStages][kSide * kSide], tileB[kStages][kSide * kSide];
  __shared__ uint64_t full[kStages], empty[kStages];
  if (threadIdx.x < kStages) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(sharedAddress(&full[threadIdx.x])) : "memory");
    asm volatile("mbarrier.init.shared.b64 [%0], 128;" :: "r"(sharedAddress(&empty[threadIdx.x])) : "memory");
    asm volatile("fence.proxy.async;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x >= 128) {
    for (int step = 0; threadIdx.x == 128 && step < n / kSide; ++step) {
      const int stage = step % kStages;
      if (step >= kStages) awaitPhase(&empty[stage], (step / kStages + 1) % 2);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                   :: "r"(sharedAddress(&full[stage])), "n"(2 * sizeof tileA[0]) : "memory");
      copyTile(tileA[stage], a, step * kSide, blockIdx.y * kSide, &full[stage]);
      copyTile(tileB[stage], b, step * kSide, blockIdx.x * kSide, &full[stage]);
    }
    return;
  }
  float sums[32] = {};
  for (int step = 0; step < n / kSide; ++step) {
    const int stage = step % kStages;
    awaitPhase(&full[stage], step / kStages % 2);
    asm volatile("wgmma.fence.sync.aligned;" : SUMS(sums) :: "memory");
    for (int k = 0; k < kSide; k += 16)
      asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11,"
                   "%12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"
                   "%32, %33, 1, 1, 1, 0, 0;"
                   : SUMS(sums) : "l"(descriptorOf(&tileA[stage][k])), "l"(descriptorOf(&tileB[stage][k])) : "memory");
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : SUMS(sums) :: "memory");
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(sharedAddress(&empty[stage])) : "memory");
  }
  const int row = blockIdx.y * kSide + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  const int column = blockIdx.x * kSide + threadIdx.x % 4 * 2;
  for (int at = 0; at < 32; at += 2)
    *reinterpret_cast<float2 *>(&c[(row + at % 4 * 4) * n + column + at / 4 * 8]) = {sums[at], sums[at + 1]};
}

// Sixteenths, so that every sum is exact, in whatever order the hardware adds.
static half *randomHalves(size_t count) {
  return randomBuffer<half>(count, [](uint32_t bits) { return __float2half((bits >> 20) / 16.0f); });
}

static CUtensorMap tilesOf(half *matrix, int n) {
  decltype(&cuTensorMapEncodeTiled) encode;
  require(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void **>(&encode), 12000, cudaEnableDefault));
  const cuuint64_t sizes[] = {cuuint64_t(n), cuuint64_t(n)}, stride = n * sizeof(half);
  const cuuint32_t box[] = {kSide, kSide}, steps[] = {1, 1};
  CUtensorMap map;
  require(cudaError_t(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)));
  return map;
}

int main(int argc, char **argv) {
  const std::map<std::string, int> usualSize{{"wmma", 1024}, {"row_norm", 8192}, {"radix_sort", 1 << 21}, {"wgmma", 1024}};
  if (argc < 2 || !usualSize.count(argv[1])) {
    std::fprintf(stderr, "usage: workloads_sm90 NAME [SIZE]\n");
    return 2;
  }
  const std::string name = argv[1];
  const int n = argc > 2 ? std::atoi(argv[2]) : usualSize.at(name);
  const size_t square = size_t(n) * n;
  const dim3 tiles(n / kSide, n / kSide);
  if (name == "wmma") {
    half *a = randomHalves(square), *b = randomHalves(square);
    measure(name, n, square, [&](float *out) { wmmaProduct<<<tiles, 128>>>(a, b, out, n); });
  } else if (name == "wgmma") {
    const CUtensorMap a = tilesOf(randomHalves(square), n), b = tilesOf(randomHalves(square), n);
    measure(name, n, square, [&](float *out) { wgmmaProduct<<<tiles, 160>>>(a, b, out, n); });
  } else if (name == "row_norm") {
    const auto rows = [](size_t count) { return reinterpret_cast<half2 *>(randomHalves(count * 2 * kRowPairs)); };
    const half2 *in = rows(n), *gain = rows(1), *bias = rows(1);
    measure(name, n, size_t(n) * kRowPairs,
            [&](float *out) { rowNorm<<<n, kRowThreads>>>(in, gain, bias, reinterpret_cast<half2 *>(out)); });
  } else {
    float *in = randomBuffer(n);
    measure(name, n, n, [&](float *out) { radixSort<<<n / (kSortThreads * kKeysEach), kSortThreads>>>(in, out); });
  }
}
