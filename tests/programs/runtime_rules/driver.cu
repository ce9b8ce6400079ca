// The Driver API: contexts, modules, libraries, linking, memory and launches, and their use together with the runtime.
#include "common.cuh"

#include <cuda.h>

#include <cstring>
#include <string>

#define HEAD ".version 8.0\n.target sm_75\n.address_size 64\n"

const char kStore[] = HEAD R"(.visible .global .u32 bias = 7;
.visible .entry store(.param .u32 value, .param .u64 target) {
  .reg .b32 %r<2>; .reg .b64 %rd;
  ld.param.u32 %r0, [value]; ld.param.u64 %rd, [target]; ld.global.u32 %r1, [bias];
  add.u32 %r0, %r0, %r1; st.global.u32 [%rd], %r0;
})";
const char kCaller[] = HEAD R"(.extern .global .u32 bias;
.visible .entry fetch(.param .u64 target) {
  .reg .b32 %r; .reg .b64 %rd;
  ld.param.u64 %rd, [target]; ld.global.u32 %r, [bias]; st.global.u32 [%rd], %r;
})";

int readInt(CUdeviceptr address) {
  int value = -1;
  OK(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

void contexts() {
  CUcontext primary, own, current;
  CUdevice device;
  OK(cuInit(0));
  EXPECT(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT(cuDeviceGet(&device, 1), CUDA_ERROR_INVALID_DEVICE);
  OK(cudaPeekAtLastError());
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cudaFree(nullptr));
  OK(cuCtxGetCurrent(&current));
  EXPECT(current, primary);
  OK(cuCtxCreate(&own, nullptr, 0, 0));
  OK(cuCtxGetCurrent(&current));
  EXPECT(current, own);
  OK(cuCtxDestroy(own));
  OK(cuCtxGetCurrent(&current));
  EXPECT(current, primary);
  EXPECT(cuCtxSetCurrent(own), CUDA_ERROR_INVALID_CONTEXT);
  const char *name = nullptr;
  OK(cuGetErrorName(CUDA_ERROR_NOT_FOUND, &name));
  EXPECT(std::strcmp(name, "CUDA_ERROR_NOT_FOUND"), 0);
}

void modules(CUdeviceptr target) {
  CUmodule module;
  CUfunction store;
  CUdeviceptr bias;
  OK(cuModuleLoadData(&module, kStore));
  EXPECT(cuModuleGetFunction(&store, module, "absent"), CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&store, module, "store"));
  struct {
    int value;
    CUdeviceptr target;
  } packed{30, target};
  void *arguments[] = {&packed.value, &packed.target};
  OK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(readInt(target), 37);

  size_t bytes = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  OK(cuModuleGetGlobal(&bias, nullptr, module, "bias"));
  OK(cuMemsetD32(bias, 100, 1));
  OK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT(readInt(target), 130);
  bytes = 8;
  EXPECT(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra), CUDA_ERROR_INVALID_VALUE);
  OK(cuModuleUnload(module));
  EXPECT(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT(cuModuleLoad(&module, "absent.ptx"), CUDA_ERROR_FILE_NOT_FOUND);
}

void linking(CUdeviceptr target) {
  CUlinkState link;
  void *cubin;
  size_t bytes;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (std::string part : {kCaller, kStore})
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, part.data(), part.size() + 1, "part", 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &cubin, &bytes));
  const std::string kept(static_cast<char *>(cubin), bytes);
  OK(cuLinkDestroy(link));

  CUlibrary library;
  CUkernel fetch;
  unsigned count = 0;
  OK(cuLibraryLoadData(&library, kept.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernelCount(&count, library));
  EXPECT(count, 2);
  OK(cuLibraryGetKernel(&fetch, library, "fetch"));
  void *arguments[] = {&target};
  OK(cudaLaunchKernel(static_cast<const void *>(fetch), 1, 1, arguments, 0, nullptr));
  EXPECT(readInt(target), 7);
}

void memory(CUdeviceptr target) {
  OK(cuMemsetD32(target, 0, 16));
  OK(cuMemsetD2D16(target, 16, 0x0102, 2, 2));
  EXPECT(readInt(target + 16), 0x01020102);
  EXPECT(readInt(target + 4), 0);
  CUdeviceptr start;
  size_t bytes;
  CUmemorytype type;
  OK(cuMemGetAddressRange(&start, &bytes, target + 9));
  EXPECT(start, target);
  EXPECT(bytes, 64);
  OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, target));
  EXPECT(type, CU_MEMORYTYPE_DEVICE);
  EXPECT(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(&type)), CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMemcpyHtoD(target + 60, &start, 8), CUDA_ERROR_INVALID_VALUE);
}

void kernelsOfTheRuntime(CUdeviceptr target) {
  CUfunction function;
  CUstream stream;
  CUgraph graph;
  int amount = 5, blocks = 0, threads = 0;
  void *arguments[] = {&target, &amount};
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(add)));
  OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, nullptr, 0, 300));
  EXPECT(threads, 256);
  OK(cuMemsetD8(target, 0, 4));
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  OK(cuStreamEndCapture(stream, &graph));
  EXPECT(readInt(target), 0);
  OK(cuGraphLaunch(instantiate(graph), stream));
  EXPECT(readInt(target), 5);
}

void entryPoints() {
  void *found = nullptr;
  CUdriverProcAddressQueryResult status;
  CUcontext context;
  CUdevice device = -1;
  OK(cuGetProcAddress("cuCtxCreate", &found, 11000, 0, &status));
  OK(reinterpret_cast<CUresult (*)(CUcontext *, unsigned, CUdevice)>(found)(&context, 0, 0));
  OK(cuGetProcAddress("cuCtxGetDevice", &found, 13000, 0, &status));
  EXPECT(reinterpret_cast<CUresult (*)(CUdevice *, CUcontext)>(found)(&device, CUcontext(8)),
         CUDA_ERROR_INVALID_CONTEXT);
  OK(cuGetProcAddress("cuLibraryLoadData", &found, 11000, 0, &status));
  EXPECT(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  OK(cuGetProcAddress("cudaMalloc", &found, 13000, 0, &status));
  EXPECT(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

int main() {
  contexts();
  CUdeviceptr target;
  OK(cuMemAlloc(&target, 64));
  modules(target);
  linking(target);
  memory(target);
  kernelsOfTheRuntime(target);
  entryPoints();
  OK(cudaFree(reinterpret_cast<void *>(target)));
  return failures;
}
