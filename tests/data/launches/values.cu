#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

__global__ void k(int n) {}
struct Shape { short rows; int strides[2]; const float *bias; };
__global__ void byStruct(Shape shape) {}

constexpr int kTile = 16;
static int unchanged = 96;
enum { Wide = 512 };
template <class T> T ceilDiv(T a, T b) { return (a + b - 1) / b; }

void constants() {
  dim3 block(kTile, kTile), grid;
  grid.x = ceilDiv(100u, block.x);
  grid.y += 2;
  k<<<grid, block, sizeof(double) * Wide>>>(unchanged); // launch: k<<<7 x 3, 16 x 16, 4096>>>(96)
  k<<<dim3{2, 3, 4}, make_uint3(8, 4, 2)>>>(-7 / 2);    // launch: k<<<2 x 3 x 4, 8 x 4 x 2>>>(-3)
}

void floats() {
  k<<<std::ceil(1000 / 256.0), (int)sqrtf(1024.f)>>>(1 << (int)std::log2(70)); // launch: k<<<4, 32>>>(64)
}

void parameters(int n) {
  const int threads = std::min(n, 256);
  k<<<ceilDiv(n, 128), threads, n * 4>>>(n); // launch: k<<<(n + 127) / 128, (256 < n) ? 256 : n, n * 4>>>(n)
}

static void choose(int n, int *blocks, int &threads) {
  threads = std::max({32, n / 8, 16});
  *blocks = n / threads;
}
void outParameters() {
  int blocks, threads;
  choose(512, &blocks, threads);
  std::swap(blocks, threads);
  k<<<blocks, threads>>>(std::clamp(900, 1, 300)); // launch: k<<<64, 8>>>(300)
}

static std::pair<dim3, int> plan(int n) { return {dim3(n, 2), n * 3}; }
void tuples() {
  auto [grid, threads] = plan(5);
  int a, b;
  std::tie(a, b) = std::make_tuple(6, 7);
  const std::array<int, 3> sizes{1, 2, 3};
  k<<<grid, threads>>>(a * b + sizes[2] + sizes.size()); // launch: k<<<5 x 2, 15>>>(48)
}

struct Base { int threads = 64; };
class Runner : Base {
public:
  explicit Runner(int n) : n(n), grid(n / threads) {}
  Runner() : Runner(640) {}
  size_t bytes() const { return threads * sizeof(float); }
  void run() { k<<<grid, threads, bytes()>>>(n); } // launch: k<<<10, 64, 256>>>(640); k<<<2, 64, 256>>>(128); k<<<3, 64, 256>>>(192)

private:
  int n;
  dim3 grid;
};
void objects() {
  Runner first;
  Runner copy = first;
  copy.run();
  (new Runner(128))->run();
  auto owned = std::make_unique<Runner>(192);
  owned->run();
}

void structArguments(const float *bias) {
  Shape shape{3, {4}};
  byStruct<<<1, 1>>>(shape); // launch: byStruct<<<1, 1>>>(3, 4, 0, null)
  shape.bias = bias;
  shape.strides[1] = 9;
  byStruct<<<1, 1>>>(shape); // launch: byStruct<<<1, 1>>>(3, 4, 9)
  memset(&shape, 0, sizeof shape);
  byStruct<<<1, 1>>>(shape); // launch: byStruct<<<1, 1>>>(0, 0, 0, null)
}

template <class F> void timed(F &&work) { work(); }
static void stored(const std::function<void(int)> &work) { work(5); }
void lambdas() {
  int threads = 32;
  auto byValue = [=] { k<<<1, threads>>>(0); };                  // launch: k<<<1, 32>>>(0)
  auto byReference = [&](auto n) { k<<<1, threads>>>(n); };      // launch: k<<<1, 64>>>(1)
  void (*plain)(int) = [](int n) { k<<<n, kTile>>>(2); };        // launch: k<<<9, 16>>>(2)
  threads = 64;
  timed(byValue);
  byReference(1);
  plain(9);
  stored([&](int n) { k<<<n, threads>>>(3); }); // launch: k<<<5, 64>>>(3)
}

static std::vector<float> filled(int n) {
  std::vector<float> values(n);
  for (float &value : values) value = 1;
  return values;
}
void vectors() {
  const auto data = filled(5000);
  std::vector<int> sizes = {3, 4};
  sizes.push_back(8);
  std::vector<float> other = data;
  std::fill(other.begin(), other.end(), 2.f);
  k<<<sizes.size(), sizes.back()>>>(other.size()); // launch: k<<<3, 8>>>(5000)
  other.resize(10);
  k<<<1, 1>>>(other.size()); // launch: k<<<1, 1>>>(10)
}

struct Options { int rows, columns; };
void members(const Options &options, float *out) {
  float *scratch;
  cudaMalloc(&scratch, 4);
  cudaMemset(out, 0, 4);
  k<<<options.rows, options.columns>>>(options.rows); // launch: k<<<options.rows, options.columns>>>(options.rows)
}

void deviceProperties() {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  int bytes;
  cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  k<<<properties.multiProcessorCount, properties.maxThreadsPerBlock, bytes>>>(properties.major); // launch: k<<<multiProcessorCount, 1024, 232448>>>(9)
}

void throughFloats(int n, short small) {
  k<<<ceil(n / 256.0), floorf(small * 1.5f)>>>(n); // launch: k<<<(n / 256) + (0 < (n % 256)), ((small * 3) / 2) - (((small * 3) % 2) < 0)>>>(n)
  k<<<ceilf(n / 256.f), sqrt(n)>>>(0);             // launch: k<<<?, ?>>>(0)
}
