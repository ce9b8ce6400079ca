#include <set>

__global__ void first(float *data, long n) {}
__global__ void second(float *data, long n) {}
__global__ void large() {}
__global__ void elsewhere() {}
__global__ void neverLaunched() {} // launch: unseen
template <class T> __global__ void typed(T value) {}

void pointers(float *data, int which) {
  auto kernel = first;
  if (which == 1) kernel = &second;
  kernel<<<1, 2>>>(data, which); // launch: second<<<1, 2>>>(1); first<<<1, 2>>>(which)
  static void (*const table[])(float *, long) = {first, second};
  table[which]<<<3, 4>>>(nullptr, 5); // launch: second<<<3, 4>>>(null, 5); first<<<3, 4>>>(null, 5)
}

template <class Kernel, class... Arguments> void launch(Kernel kernel, int threads, Arguments... arguments) {
  kernel<<<1, threads>>>(arguments...); // launch: first<<<1, 32>>>(6)
}
#define LAUNCH(kernel, n) kernel<<<n, 1>>>(data, n)
void wrappers(float *data) {
  launch(first, 32, data, 6);
  LAUNCH(second, 7); // launch: second<<<7, 1>>>(7)
}

void byArray(float *data) {
  long n = 8;
  void *arguments[] = {&data, &n};
  cudaLaunchKernel((void *)first, 2, dim3(4, 4), arguments, 64, nullptr); // launch: first<<<2, 4 x 4, 64>>>(8)
  cudaLaunchCooperativeKernel(second, 3, 32, arguments);                  // launch: second<<<3, 32>>>(8)
}

void byConfig(float *data) {
  cudaLaunchConfig_t config = {};
  config.gridDim = 4;
  config.blockDim = dim3(64);
  config.dynamicSmemBytes = 128;
  cudaLaunchKernelEx(&config, first, data, 9); // launch: first<<<4, 64, 128>>>(9)
  cudaLaunchAttribute attributes[1];
  attributes[0].id = cudaLaunchAttributeClusterDimension;
  attributes[0].val.clusterDim = {2, 1, 1};
  config.attrs = attributes;
  config.numAttrs = 1;
  cudaLaunchKernelEx(&config, second, nullptr, 10); // launch: second<<<4, 64, 128>>>(null, 10) cluster 2
}

void optIn() {
  cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  cudaFuncSetAttribute(large, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
  cudaFuncSetAttribute(typed<short>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  large<<<1, 1, 65536>>>();     // launch: large<<<1, 1, 65536>>>() opt-in 65536
  typed<<<1, 1, 65536>>>(1);    // launch: typed<<<1, 1, 65536>>>(1)
  typed<short><<<1, 1>>>(2);    // launch: typed<<<1, 1>>>(2) opt-in 65536
  elsewhere<<<1, 1, 65536>>>(); // launch: elsewhere<<<1, 1, 65536>>>() opt-in ?
}
void setUp() { cudaFuncSetAttribute(elsewhere, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }

template <class T> void explicitly(int threads) { typed<T><<<1, threads>>>(3); } // launch: typed<<<1, threads>>>(3)
template void explicitly<long>(int);

void graphNode(cudaGraph_t graph, float *data) {
  long n = 11;
  void *arguments[] = {&data, &n};
  cudaKernelNodeParams params = {(void *)first, dim3(2), dim3(96), 16, arguments};
  cudaGraphNode_t node;
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params); // launch: first<<<2, 96, 16>>>(11)
}

__global__ void __launch_bounds__(256) bounded() {}
void occupancy() {
  int blocks, threads;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded);
  bounded<<<1, threads>>>(); // launch: bounded<<<1, threads>>>() where 1 <= threads, threads <= 256, ((threads & 31) == 0) || (threads == 0)
}

__global__ void fallsBack() {}
void refusedOptIn() {
  int bytes = 256 << 10;
  if (cudaFuncSetAttribute(fallsBack, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes) != cudaSuccess) bytes = 1024;
  fallsBack<<<1, 1, bytes>>>(); // launch: fallsBack<<<1, 1, 1024>>>() opt-in 262144
}
void stopsAtRefusal() {
  if (cudaFuncSetAttribute(fallsBack, cudaFuncAttributeMaxDynamicSharedMemorySize, 256 << 10)) return;
  fallsBack<<<1, 1, 256 << 10>>>(); // launch: fallsBack<<<1, 1, 262144>>>() opt-in 262144
}

__constant__ int radius, extents[2];
static __device__ int area() { return extents[0] * extents[1]; }
__global__ void usesConstants(int *out) { *out = radius + area(); }
void setsConstants(int *out, int given) {
  usesConstants<<<1, 1>>>(out); // launch: usesConstants<<<1, 1>>>(radius = ?, extents[1] = ?)
  const int four = 4;
  cudaMemcpyToSymbol(radius, &four, sizeof four);
  cudaMemcpyToSymbol(extents, &given, sizeof given, sizeof(int));
  usesConstants<<<1, 1>>>(out); // launch: usesConstants<<<1, 1>>>(radius = 4, extents[1] = given)
}

__global__ void remembered() {}
void keyOfAMap() {
  static std::set<const void *> seen;
  seen.insert((const void *)remembered);
  remembered<<<1, 1>>>(); // launch: remembered<<<1, 1>>>()
}
