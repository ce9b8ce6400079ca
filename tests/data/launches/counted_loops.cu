#include <vector>

__global__ void k(int n) {}
bool converged();

void sweep(int n) {
  for (int width = 0; width < n; ++width) k<<<1, 1>>>(width); // launch: k<<<1, 1>>>(0) where 0 < n; k<<<1, 1>>>(width) where 0 < n, width < n, 1 <= width
  for (int left = n; left > 0; left -= 4) k<<<2, 1>>>(left);  // launch: k<<<2, 1>>>(n); k<<<2, 1>>>(left)
}

void endsEarly() {
  for (int trip = 0; trip < 100; ++trip) {
    if (trip == 50) k<<<1, 1>>>(trip); // launch: k<<<1, 1>>>(50)
    if (trip > 50) k<<<2, 1>>>(trip);  // launch: k<<<2, 1>>>(?)
    if (converged()) break;
  }
}

void filled(int n) {
  std::vector<float> taps;
  for (int tap = 0; tap < 300; ++tap) taps.push_back(1.0f / (1 + tap));
  int offset = 5, index = 0;
  for (; index <= 99999; index += 10) offset += 3;
  k<<<index, offset>>>(taps.size()); // launch: k<<<100000, 30005>>>(300)
}

void wrapsOnPurpose(unsigned n) {
  for (unsigned index = n - 1; index < n; --index) converged();
  k<<<1, 1>>>(1); // launch: k<<<1, 1>>>(1)
}

void leavesNoCondition(int n, float *data) {
  for (int index = 0; index < n; ++index) data[index] = 0;
  k<<<1, 1>>>(n); // launch: k<<<1, 1>>>(n) where true
}

void powerOfTwo(int n) {
  int padded = 1;
  while (padded < n) padded *= 2;
  if (n == 1000) k<<<1, 1>>>(padded); // launch: k<<<1, 1>>>(1024)
}
