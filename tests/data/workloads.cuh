// What the benchmark's workloads share: their input, and the line that they print.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

static void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(EXIT_FAILURE);
}

static uint32_t randomState = 1;

// Each element is `make` of 24 random bits.
template <class T, class Make>
static T *randomBuffer(size_t count, Make make) {
  std::vector<T> host(count);
  for (T &value : host) value = make((randomState = randomState * 1664525 + 1013904223) >> 8);
  T *device;
  require(cudaMalloc(&device, count * sizeof(T)));
  require(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

static float *randomBuffer(size_t count) {
  return randomBuffer<float>(count, [](uint32_t bits) { return bits / 16777216.0f; });
}

template <class Launch>
static void measure(const std::string &name, int n, size_t outputs, Launch launch) {
  float *out;
  require(cudaMalloc(&out, outputs * sizeof(float)));
  require(cudaMemset(out, 0, outputs * sizeof(float)));
  require(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  launch(out);
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::vector<uint32_t> words(outputs);
  require(cudaMemcpy(words.data(), out, outputs * sizeof(float), cudaMemcpyDeviceToHost));
  uint64_t hash = 14695981039346656037ull;
  double sum = 0;
  for (uint32_t word : words) {
    hash = (hash ^ word) * 1099511628211ull;
    float value;
    memcpy(&value, &word, sizeof value);
    sum += value;
  }
  std::printf("%s size=%d seconds=%.6f hash=%016llx sum=%.9g\n", name.c_str(), n, elapsed.count(),
              static_cast<unsigned long long>(hash), sum);
}
