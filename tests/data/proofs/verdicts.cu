// Each comment names the rules that the prover must leave open, and after a slash the conditions that it must state.
#include <cassert>
#include <cstdint>
#include <mma.h>

#define TILE __shared__ int s[64]; const int t = threadIdx.x
__device__ void unknownOnDevice();

__global__ void sameValue(int *p) { TILE; s[0] = p[blockIdx.x]; __syncthreads(); p[t] = s[0]; } // open:
__global__ void oftenSameValue(int *p) { TILE; s[0] = p[t] > 1000; __syncthreads(); p[t] = s[0]; } // open: missing-barrier
__global__ void atomicAndRead(int *p) { TILE; atomicAdd(s, 1); p[t] = s[0]; } // open: missing-barrier
__global__ void bytesOfOneWord(int *p) { TILE; ((char *)s)[t] = 1; p[t] = ((char *)s)[t]; } // open:
__global__ void wordOverBytes(int *p) { TILE; ((char *)s)[t] = 1; p[t] = s[t / 4]; } // open: missing-barrier
__global__ void scatter(int *p) { TILE; s[p[t] & 63] = t; } // open: missing-barrier
__global__ void loadedIndex(int *p) { TILE; s[t] = t; __syncthreads(); p[t] = s[p[t]]; } // open: out-of-tile / each access stays inside the array that its address comes from
__global__ void intoNextRow(int *p) { __shared__ int s[3][32]; p[0] = s[0][threadIdx.x]; } // open: out-of-tile / each access stays inside the array that its address comes from
__global__ void ownRow(int *p) { __shared__ int s[64][4]; s[threadIdx.x][p[threadIdx.x]] = 1 + threadIdx.x; } // open: out-of-tile / each index stays inside its own dimension, and each access inside its array
__global__ void sharedRow(int *p) { __shared__ int s[64][4]; s[threadIdx.x / 2][p[threadIdx.x]] = threadIdx.x; } // open: out-of-tile missing-barrier
__global__ void shortCounter(int *p) { TILE; for (short i = t; i < 60; i += blockDim.x) s[i] = t; } // open:
__global__ void pivotOfRow(int *p) { TILE; if (s[t] == 0 && s[t & ~7] != 0) s[t] = 1; } // open:
__global__ void pivotChanges(int *p) { TILE; if (s[t] == 0 && s[t & ~7] == 0) s[t] = 1; } // open: missing-barrier
__global__ void ownWriteBetween(int *p) { TILE; if (s[t] == 0) { s[t] = 1; if (s[t] != 0) s[0] = t; } } // open: missing-barrier
__global__ void coordinates(int *p) { TILE; int v[3]; for (int i = 0; i < 3; ++i) v[i] = t + i; s[v[0]] = t; } // open:
__global__ void wrongCoordinate(int *p) { TILE; int v[3]; for (int i = 0; i < 3; ++i) v[i] = t / (i + 1); s[v[1]] = t; } // open: missing-barrier
__global__ void texel(int *p) { TILE; s[t] = tex1Dfetch<int>(p[0], t); } // open:
__global__ void texelAsIndex(int *p) { TILE; s[tex1Dfetch<int>(p[0], t) & 63] = t; } // open: missing-barrier

__global__ void loadedCondition(int *p) { if (p[threadIdx.x]) __syncthreads(); } // open: missing-barrier divergent-barrier
__global__ void racingCondition(int *p) { if (*(volatile int *)p) __syncthreads(); } // open: missing-barrier divergent-barrier
__global__ void localCondition(int *p) { int own[2]; own[p[0] & 1] = threadIdx.x; if (own[0]) __syncthreads(); } // open: missing-barrier divergent-barrier
__global__ void wholeBlocks(int *p) { if (blockIdx.x * 64 + threadIdx.x < 128) __syncthreads(); } // open:
__global__ void tripsByThread(int *p) { for (int i = threadIdx.x; i < 1000; i += 64) __syncthreads(); } // open: missing-barrier divergent-barrier
__global__ void votedExit(int *p) { while (__syncthreads_or(--p[threadIdx.x] > 0)) {} } // open:
__global__ void returnsAfterWriting(int *p) { TILE; s[t] = 1; if (t > 31) return; __syncthreads(); p[t] = s[t + 32]; } // open: missing-barrier divergent-barrier
__global__ void skipsThenReturns(int *p) { if (threadIdx.x < 16) __syncthreads(); __syncthreads(); return; } // open: missing-barrier divergent-barrier

__global__ void otherWarp(int *p) { TILE; s[t] = t; __syncwarp(); p[t] = s[t ^ 32]; } // open: missing-barrier
__global__ void halfWarp(int *p) { TILE; s[t] = t; __syncwarp(0xffff << (t & 16)); p[t] = s[t ^ 16]; } // open: missing-barrier
__global__ void lockStep(int *p) { TILE; s[t] = t; p[t] = ((volatile int *)s)[t ^ 1]; } // open: missing-barrier

__global__ void asserted(int *p) { TILE; const int i = p[t]; assert(i >= 0 && i < 64); p[t] = s[i]; } // open:
__global__ void assumed(int *p) { TILE; const unsigned i = p[t]; __builtin_assume(i < 64); p[t] = s[i]; } // open:
__global__ void onlyTraps(int *p) { TILE; s[t] = 1; __trap(); } // open: out-of-tile missing-barrier divergent-barrier
__global__ void contradicts(int *p) { TILE; assert(blockDim.x == 3); s[t + 9] = 1; } // open: out-of-tile missing-barrier divergent-barrier

__global__ void hiddenPointer(int *p) { TILE; int *views[2] = {s, s + 1}; *views[p[0]] = t; } // open: out-of-tile missing-barrier divergent-barrier
__global__ void unknownCall(int *p) { TILE; s[t] = 1; unknownOnDevice(); } // open: out-of-tile missing-barrier divergent-barrier
__global__ void byLayout(int *p) { TILE; s[(uintptr_t)s % 256 == 0 ? t : 0] = t; } // open: missing-barrier
__device__ void store(int *to, int value) { asm volatile("st.shared.b32 [%0+4], %1;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "r"(value)); }
__global__ void inlinePtx(int *p) { TILE; if (t < 63) store(s + t, t); } // open:
__global__ void inlinePtxRace(int *p) { TILE; if (t < 63) store(s + t, t); p[t] = s[t]; } // open: missing-barrier

template <int Pitch, int Step> __device__ void storeMatrices(float *s) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;
  nvcuda::wmma::fill_fragment(sums, float(threadIdx.x));
  nvcuda::wmma::store_matrix_sync(s + threadIdx.x / 32 * Step, sums, Pitch, nvcuda::wmma::mem_row_major);
}
__global__ void matrices(int *p) { __shared__ float s[512]; storeMatrices<32, 16>(s); } // open:
__global__ void matricesOverlap(int *p) { __shared__ float s[512]; storeMatrices<32, 8>(s); } // open: missing-barrier

__global__ void sized(int *p, int n) { TILE; for (int i = t; i < n; i += 64) s[i] = 0; } // open: / n <= 64
__global__ void byGridIndex(int *p, int n) { TILE; if (int i = blockIdx.x * 64 + t; i < n) s[i] = 0; } // open: out-of-tile / each access stays inside the array that its address comes from
__global__ void unseen(int *p) { TILE; s[t] = t; __syncthreads(); p[t] = s[blockDim.x - 1 - t]; } // open: / blockDim.x <= 64; blockDim.y == 1; blockDim.z == 1

__global__ void wideRead(int *p) { __shared__ int s[260]; p[0] = ((int4 *)(s + 4))[threadIdx.x].x; } // open:
__global__ void wideReadOff(int *p) { __shared__ int s[260]; int4 v = ((int4 *)(s + 1))[threadIdx.x]; *(int4 *)p = v; } // open: misaligned-access
__global__ void besideScalar(int *p) { __shared__ int s[256], one; *(int4 *)p = ((int4 *)s)[threadIdx.x]; p[9] = one; } // open: / the compiler aligns 's' to 16 bytes, which __align__(16) would ensure
#define VIEWS(offset) __shared__ int s[256]; int *a = s + 1, *b = s + offset; const int t = threadIdx.x
__global__ void viewsApart(int *p) { VIEWS(65); a[t] = 1; b[t] = 2; __syncthreads(); p[t] = a[t] + b[t]; } // open:
__global__ void viewsMeet(int *p) { VIEWS(64); a[t] = 1; __syncthreads(); b[t] = 2; __syncthreads(); p[t] = a[t] + b[t]; } // open: view-overlap
__global__ void viewsInTurn(int *p) { VIEWS(2); a[t] = 1; p[t] = a[t]; __syncthreads(); b[t] = 2; p[t] += b[t]; } // open:
__global__ void flipped(int *p) { __shared__ int a[64], b[64]; a[0] = b[0] = 0; __syncthreads(); *(int *)((uintptr_t)a + (uintptr_t)b - (uintptr_t)a) = threadIdx.x; } // open: out-of-tile missing-barrier
__global__ void lanesStuck(int *p) { if (threadIdx.x < 8) __syncwarp(); __syncthreads(); } // open: divergent-barrier
__global__ void maskNamesAbsent(int *p) { if (threadIdx.x < 8) __syncwarp(0xffff); __syncthreads(); } // open: divergent-barrier
__global__ void maskFits(int *p) { if (threadIdx.x < 8) __syncwarp(0xff); __syncthreads(); } // open:
__global__ void failsItsAssertion(int *p) { TILE; assert(t < 32); s[2 * t] = 1; } // open: out-of-tile missing-barrier divergent-barrier

void launch(int *p, int n, int blocks) {
  for (auto kernel : {wideRead, wideReadOff, besideScalar, viewsApart, viewsMeet, viewsInTurn, flipped, lanesStuck,
                      maskNamesAbsent, maskFits, failsItsAssertion})
    kernel<<<blocks, 64>>>(p);
  for (auto kernel : {sameValue, oftenSameValue, atomicAndRead, bytesOfOneWord, wordOverBytes, scatter, loadedIndex, intoNextRow,
                      loadedCondition, racingCondition, localCondition, wholeBlocks, tripsByThread, votedExit, returnsAfterWriting,
                      skipsThenReturns, otherWarp, halfWarp, lockStep, asserted, assumed, onlyTraps, contradicts, hiddenPointer,
                      unknownCall, byLayout, inlinePtx, inlinePtxRace, matrices, matricesOverlap})
    kernel<<<blocks, 64>>>(p);
  for (auto kernel : {ownRow, sharedRow, shortCounter, pivotOfRow, pivotChanges, ownWriteBetween, coordinates,
                      wrongCoordinate, texel, texelAsIndex})
    kernel<<<blocks, 64>>>(p);
  sized<<<blocks, 64>>>(p, n);
  byGridIndex<<<blocks, 64>>>(p, n);
}
