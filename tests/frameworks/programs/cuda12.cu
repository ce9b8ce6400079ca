// What CUDA 12's runtime has in another form than CUDA 13's.
#include "../../programs/runtime_rules/common.cuh"

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <string>

void properties() {
  struct {
    cudaDeviceProp device;
    int guard = 42;
  } all;
  OK(cudaGetDeviceProperties(&all.device, 0));
  const cudaDeviceProp &device = all.device;
  const std::pair<size_t, cudaDeviceAttr> members[] = {
      {device.clockRate, cudaDevAttrClockRate},
      {device.major, cudaDevAttrComputeCapabilityMajor},
      {device.multiProcessorCount, cudaDevAttrMultiProcessorCount},
      {device.canMapHostMemory, cudaDevAttrCanMapHostMemory},
      {device.concurrentKernels, cudaDevAttrConcurrentKernels},
      {device.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth},
      {device.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor},
      {device.cooperativeLaunch, cudaDevAttrCooperativeLaunch},
      {device.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin},
      {device.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported}};
  for (const auto &[member, attribute] : members) {
    int value = 0;
    OK(cudaDeviceGetAttribute(&value, attribute, 0));
    EXPECT(member, value);
    EXPECT(value > 0, true);
  }
  EXPECT(device.major >= 7, true);
  EXPECT(all.guard, 42);
}

/// NVRTC's machine code runs by the PTX that it was made from.
void compileAtRunTime(int *values) {
  nvrtcProgram program;
  const char *options[] = {"-arch=sm_52"};
  size_t bytes = 0;
  OK(nvrtcCreateProgram(&program, R"(extern "C" __global__ void set(int *x) { *x = 9; })", "set.cu", 0, 0, 0));
  OK(nvrtcCompileProgram(program, 1, options));
  OK(nvrtcGetCUBINSize(program, &bytes));
  std::string cubin(bytes, 0);
  OK(nvrtcGetCUBIN(program, cubin.data()));
  EXPECT(cubin.substr(1, 3) == "ELF", true);
  CUmodule module;
  CUfunction set;
  void *arguments[] = {&values};
  OK(cuModuleLoadData(&module, cubin.data()));
  OK(cuModuleGetFunction(&set, module, "set"));
  OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(valueAt(values), 9);
}

int main() {
  int version = 0, *values = nullptr;
  OK(cudaRuntimeGetVersion(&version));
  EXPECT(version / 1000, 12);
  properties();
  OK(cudaMallocManaged(&values, 4096));
  OK(cudaMemPrefetchAsync(values, 4096, cudaCpuDeviceId));
  cudaPointerAttributes pointers[2] = {{}, {cudaMemoryTypeHost}};
  OK(cudaPointerGetAttributes(pointers, values));
  EXPECT(pointers[0].type, cudaMemoryTypeManaged);
  EXPECT(pointers[1].type, cudaMemoryTypeHost);

  add<<<0, 1>>>(values, 1);
  EXPECT(cudaGetLastError(), cudaErrorInvalidConfiguration);
  const cudaStream_t stream = newStream();
  cudaStreamCaptureStatus status;
  cudaGraph_t graph;
  size_t count = 0;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int step = 0; step < 2; ++step) add<<<1, 1, 0, stream>>>(values, 2);
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, &count));
  EXPECT(count, 1);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
  EXPECT(count, 1);
  OK(cudaGraphLaunch(instantiate(graph), stream));
  EXPECT(valueAt(values), 4);

  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  compileAtRunTime(values);
  return failures;
}
