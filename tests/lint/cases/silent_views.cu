// Correct kernels whose pointers overlap on purpose.
#include <cuda_runtime.h>

__global__ void laterPhase(const float *in, float *out) {
  extern __shared__ __align__(16) char pool[];
  float *first = reinterpret_cast<float *>(pool);
  int *second = reinterpret_cast<int *>(pool);
  float sum = 0;
  for (int trip = 0; trip < 3; ++trip) {
    first[threadIdx.x] = in[64 * trip + threadIdx.x];
    __syncthreads();
    sum += first[63 - threadIdx.x];
    __syncthreads();
    second[threadIdx.x] = int(sum);
    __syncthreads();
    sum += second[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

__global__ void unionOfPhases(const float *in, float *out) {
  __shared__ union {
    float values[64];
    int bits[64];
  } storage;
  storage.values[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const int bits = storage.bits[63 - threadIdx.x];
  __syncthreads();
  storage.bits[threadIdx.x] = bits + 1;
  __syncthreads();
  out[threadIdx.x] = storage.values[threadIdx.x ^ 1];
}

__global__ void vectorWindow(const float *in, float *out) {
  __shared__ __align__(16) float tile[256];
  float4 *quads = reinterpret_cast<float4 *>(tile);
  quads[threadIdx.x] = reinterpret_cast<const float4 *>(in)[threadIdx.x];
  __syncthreads();
  tile[threadIdx.x] *= 2;
  __syncthreads();
  reinterpret_cast<float4 *>(out)[threadIdx.x] = quads[threadIdx.x];
}

__global__ void haloAroundCentre(const float *in, float *out) {
  __shared__ float line[64 + 2];
  float *centre = line + 1;
  centre[threadIdx.x] = in[threadIdx.x];
  if (threadIdx.x == 0) line[0] = line[65] = 0;
  __syncthreads();
  out[threadIdx.x] = centre[int(threadIdx.x) - 1] + line[threadIdx.x + 2];
}

__global__ void pingPong(const float *in, float *out) {
  __shared__ float buffers[128];
  float *from = buffers, *to = buffers + 64;
  from[threadIdx.x] = in[threadIdx.x];
  for (int reach = 1; reach < 64; reach *= 2) {
    __syncthreads();
    to[threadIdx.x] = from[threadIdx.x] + (threadIdx.x >= reach ? from[threadIdx.x - reach] : 0);
    float *spare = from;
    from = to;
    to = spare;
  }
  out[threadIdx.x] = from[threadIdx.x];
}

__global__ void rowAndColumnPointers(const float *in, float *out) {
  __shared__ float tile[8 * 8];
  float *row = tile + threadIdx.x / 8 * 8, *column = tile + threadIdx.x / 8;
  row[threadIdx.x % 8] = in[threadIdx.x];
  __syncthreads();
  column[threadIdx.x % 8 * 8] += 1;
  __syncthreads();
  out[threadIdx.x] = row[threadIdx.x % 8];
}

__device__ float blockSum(float value) {
  extern __shared__ float floats[];
  float *scratch = floats;
  scratch[threadIdx.x] = value;
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < blockDim.x; ++i) sum += scratch[i];
  __syncthreads();
  return sum;
}

__global__ void helperCalledTwice(const float *in, float *out) {
  const float mean = blockSum(in[threadIdx.x]) / 64;
  out[threadIdx.x] = blockSum(in[threadIdx.x] - mean);
}

__global__ void pieceOfClearedPool(const float *in, float *out) {
  __shared__ float pool[128];
  pool[threadIdx.x] = pool[threadIdx.x + 64] = 0;
  __syncthreads();
  float *middle = pool + 32;
  middle[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = pool[2 * threadIdx.x] + middle[threadIdx.x];
}

struct Arena {
  char *next;
  template <class T> __device__ T *take(int count) {
    next = reinterpret_cast<char *>((reinterpret_cast<size_t>(next) + alignof(T) - 1) & ~(alignof(T) - 1));
    T *piece = reinterpret_cast<T *>(next);
    next += count * sizeof(T);
    return piece;
  }
};

__global__ void aligningAllocator(const float *in, float *out) {
  extern __shared__ __align__(16) char pool[];
  Arena arena{pool};
  char *flags = arena.take<char>(65);
  double *values = arena.take<double>(64);
  flags[threadIdx.x] = in[threadIdx.x] > 0;
  values[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = flags[63 - threadIdx.x] * values[threadIdx.x ^ 1];
}

__global__ void bytesOfAnotherDeclaration(const float *in, float *out) {
  extern __shared__ float floats[];
  extern __shared__ unsigned char bytes[];
  floats[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = bytes[threadIdx.x];
}

void launch(const float *in, float *out) {
  laterPhase<<<1, 64, 256>>>(in, out);
  unionOfPhases<<<1, 64>>>(in, out);
  vectorWindow<<<1, 64>>>(in, out);
  haloAroundCentre<<<1, 64>>>(in, out);
  pingPong<<<1, 64>>>(in, out);
  rowAndColumnPointers<<<1, 64>>>(in, out);
  helperCalledTwice<<<1, 64, 256>>>(in, out);
  pieceOfClearedPool<<<1, 64>>>(in, out);
  aligningAllocator<<<1, 64, 72 + 512>>>(in, out);
  bytesOfAnotherDeclaration<<<1, 64, 256>>>(in, out);
}
