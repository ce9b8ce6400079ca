// Shared accesses that no plain call or subscript in the kernel's text shows.

struct Flush {
  float *out;
  __device__ ~Flush() {
    __shared__ float stage[64];
    stage[threadIdx.x] = threadIdx.x;
#ifdef FIXED
    __syncthreads();
#endif
    out[threadIdx.x] = stage[63 - threadIdx.x]; // expect: missing-barrier
  }
};
struct Holder {
  Flush flush;
};
__global__ void inMemberDestructor(float *out) { Holder holder{{out}}; }

struct Node {
  int value;
  __device__ static void *operator new(size_t) {
#ifdef FIXED
    __shared__ int arena[64];
#else
    __shared__ int arena[32];
#endif
    return &arena[threadIdx.x];
  }
  __device__ static void operator delete(void *) {}
};
__global__ void inOperatorNew() {
  volatile Node *node = new Node;
  node->value = 1; // expect: out-of-tile
}

__global__ void intoSurface(cudaSurfaceObject_t out) {
  __shared__ float line[64];
  line[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  __syncthreads();
#endif
  surf1Dwrite(line[63 - threadIdx.x], out, 4 * threadIdx.x); // expect: missing-barrier
}

using Combine = void (*)(float &, const float &);
__device__ void add(float &sum, const float &more) { sum += more; } // expect: missing-barrier
__device__ Combine combineOnDevice = add;
__global__ void throughPointer(float *out, Combine combine) {
  __shared__ float line[64];
  line[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (unsigned step = 32; step > 0; step /= 2) {
    if (threadIdx.x < step) combine(line[threadIdx.x], line[threadIdx.x + step]);
#ifdef FIXED
    __syncthreads();
#endif
  }
  if (threadIdx.x == 0) *out = line[0];
}

__global__ void viewsInAnArray(float *out) {
  extern __shared__ float pool[];
#ifdef FIXED
  float *stages[2] = {pool, pool + 64};
#else
  float *stages[2] = {pool, pool}; // expect: view-overlap
#endif
  stages[0][threadIdx.x] = 1;
  stages[1][threadIdx.x] = 2;
  out[threadIdx.x] = stages[0][threadIdx.x] + stages[1][threadIdx.x];
}

__global__ void oneColumnBesideDynamic(float *out) {
  extern __shared__ float pool[];
  __shared__ float column[128][1];
  pool[threadIdx.x] = column[threadIdx.x][0] = column[64 + threadIdx.x][0] = 1;
  __syncthreads();
#ifdef FIXED
  out[threadIdx.x] = pool[0] + column[threadIdx.x][0];
#else
  out[threadIdx.x] = pool[0] + column[threadIdx.x][threadIdx.x % 2]; // expect: out-of-tile
#endif
}

void launchAll(float *out, cudaSurfaceObject_t surface, Combine combine) {
  inMemberDestructor<<<1, 64>>>(out);
  inOperatorNew<<<1, 64>>>();
  intoSurface<<<1, 64>>>(surface);
  throughPointer<<<1, 64>>>(out, combine);
  viewsInAnArray<<<1, 64, 512>>>(out);
  oneColumnBesideDynamic<<<1, 64, 256>>>(out);
}
