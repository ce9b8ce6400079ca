// Checks a kernel against cuBLAS, through its header.
#include "expect.cuh"

#include <cublas_v2.h>

__global__ void square(const float *a, float *c) { *c = *a * *a; }

int main() {
  const float one = 1, zero = 0;
  float *a;
  cublasHandle_t handle;
  OK(cudaMallocManaged(&a, 4 * sizeof(float)));
  a[0] = 3;
  square<<<1, 1>>>(a, a + 1);
  OK(cublasCreate(&handle));
  OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 1, 1, 1, &one, a, 1, a, 1, &zero, a + 2, 1));
  OK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, a, CUDA_R_32F, 1, a, CUDA_R_32F, 1, &zero, a + 3,
                  CUDA_R_32F, 1, CUDA_R_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
  OK(cudaDeviceSynchronize());
  for (int index = 1; index < 4; ++index) EXPECT(a[index], 9);
  return failures;
}
