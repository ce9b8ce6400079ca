// The radius is in constant memory, and the halo has room for 2.
__constant__ int radius;

__global__ void blur(const float *in, float *out) {
#ifdef FIXED
  __shared__ float tile[64 + 2 * 4];
#else
  __shared__ float tile[64 + 2 * 2];
#endif
  for (int i = threadIdx.x; i < 64 + 2 * radius; i += 64) tile[i] = in[i]; // expect: out-of-tile
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x + radius];
}

void host(const float *in, float *out) {
  const int four = 4;
  cudaMemcpyToSymbol(radius, &four, sizeof four);
  blur<<<1, 64>>>(in, out);
}
