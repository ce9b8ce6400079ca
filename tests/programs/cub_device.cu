// CUB's device-wide algorithms, whose blocks look back at one another's results.
#include <cub/cub.cuh>
#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>

#include <algorithm>
#include <numeric>
#include <vector>

/// Too wide to share a word with a tile's status.
struct Wide {
  long long parts[3];
};
struct AddWide {
  __host__ __device__ Wide operator()(Wide a, Wide b) const { return {{a.parts[0] + b.parts[0], a.parts[1] + b.parts[1], 0}}; }
};
struct IsOdd {
  __device__ bool operator()(int value) const { return value % 2 != 0; }
};

constexpr int kCount = 100'003;

template <class T> T *buffer() {
  T *data = nullptr;
  cudaMallocManaged(&data, kCount * sizeof(T));
  return data;
}

template <class Call> void withStorage(Call call) {
  void *storage = nullptr;
  size_t bytes = 0;
  call(storage, bytes);
  cudaMalloc(&storage, bytes);
  call(storage, bytes);
  cudaDeviceSynchronize();
}

int main() {
  int *in = buffer<int>(), *out = buffer<int>(), *count = buffer<int>();
  Wide *wide = buffer<Wide>(), *wideSums = buffer<Wide>();
  for (int i = 0; i < kCount; ++i) wide[i] = {{in[i] = i * 7919 % 1009, 1, 0}};
  std::vector<int> sorted(in, in + kCount);
  std::sort(sorted.begin(), sorted.end());
  const int total = std::accumulate(in, in + kCount, 0);

  int failures = 0;
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceReduce::Sum(storage, bytes, in, out, kCount); });
  failures += out[0] != total;
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceScan::InclusiveSum(storage, bytes, in, out, kCount); });
  failures += out[kCount - 1] != total;
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceScan::InclusiveScan(storage, bytes, wide, wideSums, AddWide(), kCount); });
  failures += wideSums[kCount - 1].parts[0] != total;
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceRadixSort::SortKeys(storage, bytes, in, out, kCount); });
  failures += !std::equal(sorted.begin(), sorted.end(), out);
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceSelect::If(storage, bytes, out, count, kCount, IsOdd()); });
  failures += *count != std::count_if(in, in + kCount, [](int value) { return value % 2 != 0; });
  withStorage([&](void *storage, size_t &bytes) { cub::DeviceMergeSort::SortKeys(storage, bytes, in, kCount, cuda::std::less<>()); });
  failures += !std::equal(sorted.begin(), sorted.end(), in);
  // It compares keys past the end of its tile, which no thread wrote.
  failures += thrust::set_intersection(thrust::device, in, in + kCount, in + kCount / 2, in + kCount, out) - out != kCount - kCount / 2;
  return failures;
}
