// Blocks that hand data to one another through tickets, locks, flags and the grid's barrier.
#include "buffers.cuh"

#include <cooperative_groups.h>
#include <cuda/atomic>

#ifdef FIXED
#define IF_FIXED(right, wrong) right
#else
#define IF_FIXED(right, wrong) wrong
#endif

// All threads fence on both sides of one thread's ticket, and the last block resets the counter.
__global__ void lastBlock(const int *in, int *parts, unsigned *tickets, int *out) {
  __shared__ bool isLast;
  parts[blockIdx.x * 64 + threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) isLast = atomicAdd(tickets, 1) == gridDim.x - 1;
  __syncthreads();
  if (!isLast) return;
  IF_FIXED(__threadfence(), );
  for (int block = 0; block < gridDim.x; ++block) out[threadIdx.x] += parts[block * 64 + threadIdx.x]; // expect: global-race
  if (threadIdx.x == 0) *tickets = 0;
}

// Volatile loads go past the cache, so they need no second fence.
__global__ void lastBlockOfVolatiles(const int *in, volatile int *parts, unsigned *tickets, int *out) {
  parts[blockIdx.x] = in[blockIdx.x]; // expect: global-race warning
  IF_FIXED(__threadfence(), );
  if (atomicInc(tickets, gridDim.x) != gridDim.x - 1) return;
  for (int block = 0; block < gridDim.x; ++block) *out += parts[block];
}

__global__ void locked(int *lock, int *total) {
  if (threadIdx.x % 32 != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  *total += blockIdx.x + 1; // expect: global-race
  IF_FIXED(__threadfence(), __threadfence_block());
  atomicExch(lock, 0);
}

// Each block waits for the next, so none can finish before the last has started.
__global__ void chain(volatile int *ready, int *sums) {
  if (threadIdx.x == 0 && blockIdx.x + 1 < gridDim.x) {
    while (ready[blockIdx.x + 1] == 0) {}
    __threadfence();
  }
  __syncthreads();
  sums[blockIdx.x * 64 + threadIdx.x] = sums[(gridDim.x - 1) * 64 + threadIdx.x] + 1; // expect: global-race
  IF_FIXED(__syncthreads(), );
  if (threadIdx.x != 0) return;
  __threadfence();
  ready[blockIdx.x] = 1;
}

__global__ void message(int *flag, int *data) {
  cuda::atomic_ref<int, cuda::thread_scope_device> word(*flag);
  if (blockIdx.x == 0) {
    data[0] = 7;
    word.store(1, IF_FIXED(cuda::memory_order_release, cuda::memory_order_relaxed));
  } else {
    while (word.load(cuda::memory_order_acquire) == 0) {}
    data[blockIdx.x] = data[0]; // expect: global-race
  }
}

__global__ void rotate(int *data) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int round = 0; round < 3; ++round) {
    const int next = data[(grid.thread_rank() + 70) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = next + 1; // expect: global-race
    IF_FIXED(grid.sync(), __syncthreads());
  }
}

// The wait and the read of the data stand at one place in the source.
#define RECEIVE(ready, data, to) while (*(ready) == 0) {} (to) = *(data)
__global__ void volatileMessage(volatile int *ready, volatile int *data, int *out) {
  if (blockIdx.x == 0) {
    *data = 7; // expect: global-race warning
    IF_FIXED(__threadfence(), );
    *ready = 1;
  } else {
    RECEIVE(ready, data, *out);
  }
}

// The last block of a chain resets the lock that it has waited for.
__global__ void inTurn(int *lock, int *total) {
  cuda::atomic_ref<int, cuda::thread_scope_device> turn(*lock);
  while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
  *total += blockIdx.x;
  if (blockIdx.x + 1 == gridDim.x)
    *lock = 0;
  else
    turn.fetch_add(1, cuda::memory_order_release);
}

// The block with the last index need not be the last to finish.
__global__ void lastByIndex(const int *in, int *parts, int *tickets, int *out) {
  parts[blockIdx.x] = in[blockIdx.x];
  __threadfence();
  [[maybe_unused]] const int ticket = atomicAdd(tickets, 1);
  __threadfence();
  if (IF_FIXED(ticket, blockIdx.x) == gridDim.x - 1) *out = parts[0] + parts[1]; // expect: global-race
}

// With one buffer, a block may write the next round while another still reads this one.
__global__ void ownBarrier(int *arrivals, int *data, int *out) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    int *buffer = data + IF_FIXED(round % 2 * 256, 0);
    buffer[i] = i + round; // expect: global-race
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrivals, 1);
      while (atomicAdd(arrivals, 0) < 4 * (round + 1)) {}
      __threadfence();
    }
    __syncthreads();
    out[i] += buffer[(i + 100) % 256];
  }
}

// The producer, which runs first, must not overwrite a slot that is still to be read.
__global__ void ring(int *counts, int *slots, int *out, int items) {
  cuda::atomic_ref<int, cuda::thread_scope_device> filled(counts[0]), taken(counts[1]);
#pragma unroll 1
  for (int item = 0; item < items; ++item) {
    if (blockIdx.x == 0) {
      IF_FIXED(while (taken.load(cuda::memory_order_acquire) < item - 1){}, );
      slots[item % 2] = item + 1; // expect: global-race
      filled.store(item + 1, cuda::memory_order_release);
    } else {
      while (filled.load(cuda::memory_order_acquire) <= item) {}
      out[item] = slots[item % 2];
      taken.store(item + 1, cuda::memory_order_release);
    }
  }
}

// The block that is waited for has not started, and the loop that waits has a barrier.
__global__ void waitTogether(volatile int *ready, int *data, int *out) {
  if (blockIdx.x == 1) {
    data[threadIdx.x] = threadIdx.x;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) *ready = 1;
    return;
  }
  while (!__syncthreads_or(threadIdx.x == 0 && *ready != 0)) {}
  __threadfence();
  out[threadIdx.x] = data[threadIdx.x];
}

int main() {
  volatileMessage<<<2, 1>>>(zeros(), zeros(), zeros());
  inTurn<<<4, 1>>>(zeros(), zeros());
  lastByIndex<<<4, 1>>>(numbers(), zeros(), zeros(), zeros());
  ownBarrier<<<4, 64>>>(zeros(), zeros(), zeros());
  ring<<<2, 1>>>(zeros(), zeros(), zeros(), 8);
  waitTogether<<<2, 64>>>(zeros(), zeros(), zeros());
  lastBlock<<<5, 64>>>(numbers(), zeros(), zeros<unsigned>(), zeros());
  lastBlockOfVolatiles<<<5, 1>>>(numbers(), zeros(), zeros<unsigned>(), zeros());
  int *total = zeros(), *data = numbers();
  locked<<<4, 64>>>(zeros(), total);
  chain<<<4, 64>>>(zeros(), numbers());
  message<<<3, 1>>>(zeros(), zeros());
  void *arguments[] = {&data};
  cudaLaunchCooperativeKernel((void *)rotate, 4, 64, arguments);
  return cudaDeviceSynchronize() != cudaSuccess || *total != 20;
}
