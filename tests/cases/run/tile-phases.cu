// The first warp of a tile to arrive may still be reading when the last has gone on to write the next round.
#include "buffers.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void exchange(const int *in, int *out) {
  __shared__ int slots[128];
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  int sum = 0;
  for (int round = 0; round < 3; ++round) {
    slots[threadIdx.x] = in[threadIdx.x + round]; // expect: missing-barrier
    tile.sync();
    sum += slots[threadIdx.x ^ 32];
#ifdef FIXED
    sum += tile.shfl(sum, 40) + cg::reduce(tile, sum, cg::plus<int>());
    tile.sync();
#endif
  }
  out[threadIdx.x] = sum;
}

int main() {
  exchange<<<2, 128>>>(numbers(), zeros());
  return cudaDeviceSynchronize() != cudaSuccess;
}
