// Each thread reads an element that a thread of another warp writes, and nothing makes it wait for that write. The first
// warp may be done before the last has begun. Build with -DFIXED for the cure.
#include "../common.cuh"

constexpr int kLength = 256;

__global__ void reverse(const float *in, float *out) {
  __shared__ float line[kLength];
  line[threadIdx.x] = in[threadIdx.x]; // expect: missing-barrier
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = line[kLength - 1 - threadIdx.x]; // expect: missing-barrier
}

int main() {
  const auto in = randomValues<float>(kLength, 1, 99);
  DeviceBuffer<float> deviceIn(in), out(kLength);
  reverse<<<1, kLength>>>(deviceIn.data, out.data);
  return compare("reversal", out.read(), std::vector<float>(in.rbegin(), in.rend()));
}
