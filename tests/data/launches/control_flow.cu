#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#define CHECK(call) do { if (cudaError_t status = (call)) { fprintf(stderr, "%d\n", status); exit(1); } } while (0)

__global__ void k(int n) {}
template <int Threads> __global__ void sized() {}

void guards(int a, int b, int c) {
  assert(a == 4);
  if (b != 5) return;
  if (c != 6) throw std::runtime_error("c");
  CHECK(cudaDeviceSynchronize());
  k<<<a, b>>>(c); // launch: k<<<4, 5>>>(6)
}

void branches(bool wide) {
  int threads = 128;
  if (wide) threads *= 2;
  k<<<1, threads, threads * 4>>>(0); // launch: k<<<1, wide ? 256 : 128, wide ? 1024 : 512>>>(0)
  if (wide) k<<<1, threads>>>(1);    // launch: k<<<1, 256>>>(1)
  if (threads > 256) k<<<1, threads>>>(2);
}

void switches(int threads) {
  int extra = 0;
  switch (threads) {
  case 64: sized<64><<<1, threads>>>(); break; // launch: sized<<<1, 64>>>()
  case 32: extra = 1; [[fallthrough]];
  case 16: k<<<1, 1>>>(extra); break; // launch: k<<<1, 1>>>((threads == 32) ? 1 : 0)
  default: k<<<1, threads>>>(extra);  // launch: k<<<1, threads>>>(0)
  }
}

void constantLoops() {
  for (int threads = 32; threads <= 128; threads *= 2) k<<<1, threads>>>(0); // launch: k<<<1, 32>>>(0); k<<<1, 64>>>(0); k<<<1, 128>>>(0)
  for (int blocks : {2, 3}) k<<<blocks, 1>>>(0);                             // launch: k<<<2, 1>>>(0); k<<<3, 1>>>(0)
  for (int blocks : std::vector<int>{4, 5}) k<<<blocks, 1>>>(0);             // launch: k<<<4, 1>>>(0); k<<<5, 1>>>(0)
  for (int trip = 0; trip < 100000; ++trip) k<<<6, 1>>>(0);                  // launch: k<<<6, 1>>>(0)
  int power = 1;
  while (power < 300) power <<= 1;
  for (int trip = 0;; ++trip) {
    if (trip == 1) continue;
    ++power;
    if (trip == 0 || trip == 2) k<<<1, 1>>>(power); // launch: k<<<1, 1>>>(513); k<<<1, 1>>>(514)
    if (trip == 2) break;
  }
}

void unknownLoops(int n) {
  int fixed = 7, first = 1, second = 1;
  for (int trip = 0; trip < n; ++trip) {
    k<<<fixed, second>>>(trip); // launch: k<<<7, 1>>>(0); k<<<7, ?>>>(trip)
    second = first;
    first = 2;
    if (trip == 1000) first = 3;
  }
  k<<<fixed, 1>>>(second); // launch: k<<<7, 1>>>(?)
}

void longLoop() {
  int sum = 0, late = 1;
  for (int trip = 0; trip < 1000000; ++trip) {
    sum += trip;
    if (trip == 999999) late = 2;
  }
  k<<<1, late>>>(sum); // launch: k<<<1, ?>>>(?)
}

void jumps() {
  int threads = 8, trips = 0;
  if (cudaSetDevice(0) != cudaSuccess) goto done;
  k<<<1, threads>>>(0); // launch: k<<<1, 8>>>(0)
done:
again:
  k<<<1, 1>>>(trips); // launch: k<<<1, 1>>>(?)
  if (++trips < 3) goto again;
}

static int power(int exponent) { return exponent == 0 ? 1 : 2 * power(exponent - 1); }
static int endless(int n) { return endless(n + 1) + endless(n + 2); }
void recursion() { k<<<1, power(6)>>>(endless(0)); } // launch: k<<<1, 64>>>(?)

void mayThrow();
void exceptions() {
  int stage = 1;
  try {
    k<<<1, 1>>>(stage); // launch: k<<<1, 1>>>(1)
    mayThrow();
    stage = 2;
    mayThrow();
  } catch (...) {
    k<<<1, 1>>>(stage); // launch: k<<<1, 1>>>(?)
  }
}

struct Restore {
  int &value;
  ~Restore() { value = 3; }
};
void destructors() {
  int threads = 1;
  { Restore restore{threads}; }
  k<<<1, threads>>>(0); // launch: k<<<1, 3>>>(0)
}
