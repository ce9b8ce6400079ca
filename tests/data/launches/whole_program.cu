#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

__global__ void k(int n) {}
__global__ void large() {}

int threads = 32;
static int twice(int n) { return 2 * n; }
const int kBlocks = twice(3);

static void run(int n) { k<<<kBlocks, threads>>>(n); } // launch: k<<<6, 64>>>((1 < argc) ? n : 100)
void unreached(int n) { k<<<1, 1>>>(n); }              // launch: k<<<1, 1>>>(n)

static void launchLarge() {
  static bool isSetUp = false;
  if (!isSetUp) cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
  isSetUp = true;
  large<<<1, 1, 60000>>>(); // launch: large<<<1, 1, 60000>>>() opt-in 60000
}

static int blockSize() { return getenv("THREADS") ? atoi(getenv("THREADS")) : 64; }

int main(int argc, char **argv) {
  int n = 100, typed;
  if (argc > 1) n = std::stoi(argv[1]);
  threads *= 2;
  std::cout << "size " << n << std::endl;
  run(n);
  std::cin >> typed;
  k<<<1, 1>>>(typed);       // launch: k<<<1, 1>>>(typed)
  large<<<1, 1, 60000>>>(); // launch: large<<<1, 1, 60000>>>()
  launchLarge();
  launchLarge();
  k<<<atoi(argc > 2 ? argv[2] : "7"), 1>>>(std::stoi(argc > 3 ? argv[3] : "8")); // launch: k<<<(2 < argc) ? atoi(argc > 2 ? argv[2] : "7") : 7, 1>>>((3 < argc) ? std::stoi(argc > 3 ? argv[3] : "8") : 8)
  k<<<1, 1>>>(blockSize() - blockSize());                                        // launch: k<<<1, 1>>>(0)
}
