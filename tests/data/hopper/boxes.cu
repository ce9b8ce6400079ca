// Many blocks load one box each from a tensor, and copy out their shared memory as it lies. Prints a hash for each map.
#include <cstdint>
#include <cstdio>
#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>

constexpr int kWidth = 208, kHeight = 37, kDepth = 6, kTileWords = 1024, kBlocks = 60;

__global__ void load(const __grid_constant__ CUtensorMap map, uint32_t bytes, uint32_t *out) {
  namespace ptx = cuda::ptx;
  __shared__ alignas(1024) uint32_t tile[kTileWords];
  __shared__ uint64_t full;
  for (int at = threadIdx.x; at < kTileWords; at += blockDim.x) tile[at] = 0;
  if (threadIdx.x == 0) ptx::mbarrier_init(&full, 1);
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == 0) {
    // Boxes stick out on every side.
    const int32_t corner[] = {int(blockIdx.x % 5) * 48 - 16, int(blockIdx.x / 5 % 4) * 11 - 1, int(blockIdx.x / 20) * 2 + 1};
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, bytes);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner, &full);
  }
  while (!ptx::mbarrier_try_wait_parity(&full, 0)) continue;
  for (int at = threadIdx.x; at < kTileWords; at += blockDim.x) out[blockIdx.x * kTileWords + at] = tile[at];
}

int main() {
  uint16_t *tensor;
  uint32_t *out;
  cudaMallocManaged(&tensor, kWidth * kHeight * kDepth * sizeof *tensor);
  cudaMallocManaged(&out, kBlocks * kTileWords * sizeof *out);
  for (int at = 0; at < kWidth * kHeight * kDepth; ++at) tensor[at] = at + 1;
  for (int swizzle = 0; swizzle < 4; ++swizzle)
    for (const cuuint32_t width : {8, 16 << swizzle >> 1, swizzle == 0 ? 24 : 16})
      for (const cuuint32_t step : {1, 2}) {
        const cuuint64_t sizes[] = {kWidth, kHeight, kDepth}, strides[] = {2 * kWidth, 2 * kWidth * kHeight};
        const cuuint32_t box[] = {width, 10, 2}, steps[] = {1, step, 1};
        CUtensorMap map;
        if (cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, tensor, sizes, strides, box, steps,
                                   CU_TENSOR_MAP_INTERLEAVE_NONE, CUtensorMapSwizzle(swizzle), CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
          return 1;
        load<<<kBlocks, 64>>>(map, width * 10 / step * 2 * sizeof *tensor, out);
        if (cudaDeviceSynchronize() != cudaSuccess) return 1;
        uint64_t hash = 0;
        for (int at = 0; at < kBlocks * kTileWords; ++at) hash = hash * 1099511628211 + out[at];
        std::printf("%016llx\n", static_cast<unsigned long long>(hash));
      }
}
