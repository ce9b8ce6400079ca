// A kernel points a tensor map at other data, and then copies through it.
#include "buffers.cuh"

#include <cuda.h>

template <bool Releases, bool Acquires> __device__ void redirect(CUtensorMap *map, int *data) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map), "l"(data) : "memory");
  if (Releases) asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
  if (Acquires) asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}

#define STORE_THROUGH(map)                                                                                 \
  __shared__ alignas(128) int tile[32];                                                                    \
  for (int i = 0; i < 32; ++i) tile[i] = i;                                                                \
  asm volatile("fence.proxy.async; cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];" \
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"                                   \
               ::"l"(map), "r"(unsigned(__cvta_generic_to_shared(tile))) : "memory")

#ifdef FIXED
constexpr bool kIsFixed = true;
#else
constexpr bool kIsFixed = false;
#endif

__global__ void unreleased(CUtensorMap *map, int *data) {
  redirect<kIsFixed, true>(map, data);
  STORE_THROUGH(map); // expect: missing-fence
}

__global__ void unacquired(CUtensorMap *map, int *data) {
  redirect<true, kIsFixed>(map, data);
  STORE_THROUGH(map); // expect: missing-fence
}

int main() {
  CUtensorMap *map = zeros<CUtensorMap>(1);
  const cuuint64_t size = 32, stride = 0;
  const cuuint32_t box = 32, step = 1;
  cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, zeros(), &size, &stride, &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  int *data = zeros();
  unreleased<<<1, 1>>>(map, zeros());
  unacquired<<<1, 1>>>(map, data);
  return cudaDeviceSynchronize() != cudaSuccess || data[31] != 31;
}
