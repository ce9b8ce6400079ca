// Each kernel has one fault.
#include <cuda_runtime.h>

struct BumpAllocator {
  char *next;
  template <class T> __device__ T *take(int count) {
    T *piece = reinterpret_cast<T *>(next);
    next += count; // Bytes were meant.
    return piece;
  }
};

__global__ void allocatorCountsElements(const float *in, float *out) {
  extern __shared__ __align__(16) char arenaBytes[];
  BumpAllocator arena{arenaBytes};
  float *first = arena.take<float>(64);
  float *second = arena.take<float>(64); // expect: view-overlap
  first[threadIdx.x] = in[threadIdx.x];
  second[threadIdx.x] = in[threadIdx.x + 64];
  __syncthreads();
  out[threadIdx.x] = first[63 - threadIdx.x] * second[threadIdx.x];
}

template <class T> struct DynamicArray {
  __device__ operator T *() {
    extern __shared__ int words[];
    return reinterpret_cast<T *>(words);
  }
};

template <class Key, class Value> __global__ void conversionOperator(const float *in, float *out) {
  Key *keys = DynamicArray<Key>();
  Value *values = DynamicArray<Value>(); // expect: view-overlap
  keys[threadIdx.x] = threadIdx.x;
  values[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = keys[63 - threadIdx.x] + values[threadIdx.x];
}

struct Matrix {
  float *data;
  int pitch;
  __device__ Matrix(float *start, int pitch) : data(start), pitch(pitch) {} // expect: view-overlap
  __device__ float &operator()(int row, int column) { return data[row * pitch + column]; }
};

__global__ void accessorsForgetPadding(const float *in, float *out) {
  __shared__ float pool[2 * 8 * 9];
  Matrix a(pool, 9), b(pool + 8 * 8, 9);
  const int row = threadIdx.x / 8, column = threadIdx.x % 8;
  a(row, column) = in[threadIdx.x];
  b(row, column) = in[threadIdx.x + 64];
  __syncthreads();
  out[threadIdx.x] = a(column, row) + b(column, row);
}

__global__ void lambdaCarves(const float *in, float *out) {
  extern __shared__ float floats[];
  int used = 0;
  auto carve = [&](int count) {
    used = count; // Should add.
    return floats + used - count;
  };
  float *x = carve(64);
  float *y = carve(64); // expect: view-overlap
  auto fill = [&](float *to, int from) { to[threadIdx.x] = in[from + threadIdx.x]; };
  fill(x, 0);
  fill(y, 64);
  __syncthreads();
  out[threadIdx.x] = x[threadIdx.x ^ 1] - y[threadIdx.x];
}

#define VIEW(type, name, offset) type *name = reinterpret_cast<type *>(base + (offset))

__global__ void macroViewsOfRawPointer(const float *in, float *out) {
  extern __shared__ __align__(16) unsigned char raw[];
  unsigned char *base = raw;
  VIEW(float, weights, 0);
  VIEW(int, counts, 0); // expect: view-overlap
  weights[threadIdx.x] = in[threadIdx.x];
  counts[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = weights[63 - threadIdx.x] * counts[threadIdx.x];
}

__global__ void clearedPoolThenOverlap(const float *in, float *out) {
  __shared__ float pool[128];
  pool[threadIdx.x] = pool[threadIdx.x + 64] = 0;
  __syncthreads();
  float *sums = pool;
  float *squares = pool + 60; // expect: view-overlap
  sums[threadIdx.x] += in[threadIdx.x];
  __syncthreads();
  squares[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = sums[63 - threadIdx.x] + squares[threadIdx.x];
}

__global__ void counterOnTopOfTile(const float *in, float *out) {
  extern __shared__ float floats[];
  float *tile = floats;
  int &count = *reinterpret_cast<int *>(floats); // expect: view-overlap
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) count = 64;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x] / count;
}

__global__ void declarationsOfTwoTypes(const float *in, float *out) {
  extern __shared__ float reals[];
  extern __shared__ int integers[]; // expect: view-overlap
  reals[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = integers[threadIdx.x];
}

struct Layout {
  float *low, *high;
};

__device__ Layout layOut(float *start, int count) {
  return {start, start + count / 2}; // expect: view-overlap
}

__global__ void layoutFromHelper(const float *in, float *out) {
  extern __shared__ float floats[];
  const Layout layout = layOut(floats, blockDim.x);
  layout.low[threadIdx.x] = in[threadIdx.x];
  layout.high[threadIdx.x] = in[threadIdx.x + 64];
  __syncthreads();
  out[threadIdx.x] = layout.low[63 - threadIdx.x] + layout.high[threadIdx.x];
}

void launch(const float *in, float *out) {
  allocatorCountsElements<<<1, 64, 512>>>(in, out);
  conversionOperator<int, float><<<1, 64, 512>>>(in, out);
  accessorsForgetPadding<<<1, 64>>>(in, out);
  lambdaCarves<<<1, 64, 512>>>(in, out);
  macroViewsOfRawPointer<<<1, 64, 512>>>(in, out);
  clearedPoolThenOverlap<<<1, 64>>>(in, out);
  counterOnTopOfTile<<<1, 64, 512>>>(in, out);
  declarationsOfTwoTypes<<<1, 64, 512>>>(in, out);
  layoutFromHelper<<<1, 64, 512>>>(in, out);
}
