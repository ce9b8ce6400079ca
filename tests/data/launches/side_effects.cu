#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

__global__ void k(int n) {}
__global__ void writes(int *result) {}
void anything();

struct Shape { int rows = 1, columns = rows + 1; };
void copies(int *onDevice, const Shape *given) {
  Shape first, second, third{7};
  cudaMemcpy(&first.rows, onDevice, 2 * sizeof(int), cudaMemcpyDeviceToHost);
  cudaMemcpy(&second.rows, onDevice, sizeof(int), cudaMemcpyDeviceToHost);
  k<<<first.columns, second.columns>>>(third.columns); // launch: k<<<?, 2>>>(8)
  memcpy(&first, &third, sizeof first);
  memset(&third.rows, 1, sizeof third);
  k<<<first.rows, 1>>>(third.columns); // launch: k<<<7, 1>>>(?)
}

static int threads = 256;
struct Override {
  int saved = threads;
  explicit Override(int value = 8) { threads = value; }
  ~Override() { threads = saved; }
};
struct Holder { Override held{64}; };
struct Derived : Holder {};
static int launchWith(const Override &) { k<<<1, threads>>>(0); return 0; } // launch: k<<<1, 16>>>(0)

void destructors(bool flag) {
  threads = 256;
  { Derived derived; Override several[2]; }
  k<<<1, threads>>>(1); // launch: k<<<1, 256>>>(1)
  delete new Override(32);
  { auto owned = std::make_unique<Override>(4); }
  flag ? launchWith(Override(16)) : 0;
  { const Override &extended = Override(2); k<<<1, threads>>>(2); } // launch: k<<<1, 2>>>(2)
  for (;;) { Override inLoop; break; }
  if (Override inIf; flag) {}
  { Override left; goto out; }
out:
  k<<<1, threads>>>(3); // launch: k<<<1, 256>>>(3)
}

void runByTheLibrary() {
  threads = 256;
  std::vector<Override> several(3);
  k<<<1, threads>>>(0); // launch: k<<<1, ?>>>(0)
  {
    auto shared = std::make_shared<Override>(4);
    threads = 1;
  }
  k<<<1, threads>>>(1); // launch: k<<<1, ?>>>(1)
}

int *lastSeen;
Shape current;
void throughGlobals(Shape &shape, float *data) {
  int local = 1;
  lastSeen = &local;
  anything();
  k<<<1, 1>>>(local); // launch: k<<<1, 1>>>(?)
  shape.rows = 2;
  data[0] = 1;
  threads = 3;
  k<<<1, 1>>>(shape.rows); // launch: k<<<1, 1>>>(2)
  current.rows = 4;
  k<<<1, 1>>>(shape.rows); // launch: k<<<1, 1>>>(?)
}

void firstReadIsFree(const Shape &shape) {
  const int rows = shape.rows;
  anything();
  k<<<rows, shape.columns>>>(shape.rows); // launch: k<<<shape.rows, shape.columns>>>(?)
}

__device__ int onDevice;
void writtenByKernels(int *count) {
  *count = 0;
  writes<<<1, 1>>>(count); // launch: writes<<<1, 1>>>()
  k<<<1, 1>>>(*count);     // launch: k<<<1, 1>>>(?)
}

struct First { virtual ~First() = default; int padding = 0; };
struct Second { virtual int size() { return 1; } };
struct Both : First, Second {
  int early = size();
  int size() override { return 2; }
};
void secondBase() {
  Both both;
  k<<<1, 1>>>(static_cast<Second &>(both).size()); // launch: k<<<1, 1>>>(?)
}

struct Launcher {
  void run(int n) { k<<<1, 1>>>(n); } // launch: k<<<1, 1>>>(1); k<<<1, 1>>>(?)
};
void memberPointer() {
  Launcher launcher;
  launcher.run(1);
  auto method = &Launcher::run;
  (launcher.*method)(2);
}

class Tuned {
  int block;

public:
  void run(int n) { k<<<1, block>>>(n); } // launch: k<<<1, ?>>>(n)
};

static int twice(int n) { return 2 * n; }
void statics(int n) {
  static const int fixed = twice(16), first = twice(n);
  k<<<1, fixed>>>(first); // launch: k<<<1, 32>>>(?)
}

void optionals(std::optional<int> given) {
  std::optional<long> own = 5, copy = own;
  k<<<1, 1>>>(*copy); // launch: k<<<1, 1>>>(5)
}
