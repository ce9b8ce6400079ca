#pragma once

#include <cuda_runtime.h>

/// Small numbers that differ from their neighbours, and are never zero.
template <class T = int> T *numbers(size_t count = 4096) {
  T *data = nullptr;
  cudaMallocManaged(&data, count * sizeof(T));
  for (size_t i = 0; i < count; ++i) data[i] = T(float(1 + i % 61));
  return data;
}

template <class T = int> T *zeros(size_t count = 4096) {
  T *data = nullptr;
  cudaMallocManaged(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  return data;
}
