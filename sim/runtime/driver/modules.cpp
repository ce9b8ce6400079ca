// Modules and libraries, which are one thing here, as are their functions and kernels.
#include "driver.h"

using namespace tilecheck::cuda;

void tilecheck::cuda::clearLogs(unsigned count, const CUjit_option *options, void **values) {
  const std::span all(options, count);
  const auto valueOf = [&](CUjit_option option) {
    const auto found = std::ranges::find(all, option);
    return found == all.end() ? nullptr : &values[found - all.begin()];
  };
  for (const auto &[log, size] : {std::pair(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
                                  std::pair(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)}) {
    void **buffer = valueOf(log), **bytes = valueOf(size);
    if (buffer != nullptr && *buffer != nullptr && bytes != nullptr && std::exchange(*bytes, nullptr) != nullptr)
      *static_cast<char *>(*buffer) = '\0';
  }
}

CUresult cuLibraryLoadData(CUlibrary *result, const void *image, CUjit_option *options, void **values, unsigned count,
                           CUlibraryOption *, void **, unsigned) {
  clearLogs(count, options, values);
  return via(cudaLibraryLoadData, result, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

CUresult cuLibraryLoadFromFile(CUlibrary *result, const char *path, CUjit_option *options, void **values,
                               unsigned count, CUlibraryOption *, void **, unsigned) {
  clearLogs(count, options, values);
  return via(cudaLibraryLoadFromFile, result, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

CUresult cuLibraryUnload(CUlibrary library) { return via(cudaLibraryUnload, library); }
CUresult cuLibraryGetKernel(CUkernel *result, CUlibrary library, const char *name) {
  return via(cudaLibraryGetKernel, result, library, name);
}
CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library) {
  return via(cudaLibraryGetKernelCount, count, library);
}
CUresult cuLibraryEnumerateKernels(CUkernel *result, unsigned capacity, CUlibrary library) {
  return via(cudaLibraryEnumerateKernels, result, capacity, library);
}
CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library, const char *name) {
  return via(cudaLibraryGetGlobal, address, bytes, library, name);
}
CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *bytes, CUlibrary library, const char *name) {
  return via(cudaLibraryGetManaged, address, bytes, library, name);
}
CUresult cuLibraryGetModule(CUmodule *result, CUlibrary library) {
  return driverCall(
      [&](Device &device) { pointee(result) = reinterpret_cast<CUmodule>(&device.registry.module(library)); });
}

CUresult cuModuleLoadDataEx(CUmodule *result, const void *image, unsigned count, CUjit_option *options, void **values) {
  return cuLibraryLoadData(reinterpret_cast<CUlibrary *>(result), image, options, values, count, nullptr, nullptr, 0);
}
CUresult cuModuleLoadData(CUmodule *result, const void *image) {
  return cuModuleLoadDataEx(result, image, 0, nullptr, nullptr);
}
CUresult cuModuleLoadFatBinary(CUmodule *result, const void *image) { return cuModuleLoadData(result, image); }
CUresult cuModuleLoad(CUmodule *result, const char *path) {
  return via(cudaLibraryLoadFromFile, result, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

CUresult cuModuleUnload(CUmodule module) { return via(cudaLibraryUnload, module); }
CUresult cuModuleGetFunction(CUfunction *result, CUmodule module, const char *name) {
  return via(cudaLibraryGetKernel, result, module, name);
}
CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
  return via(cudaLibraryGetKernelCount, count, module);
}
CUresult cuModuleEnumerateFunctions(CUfunction *result, unsigned capacity, CUmodule module) {
  return via(cudaLibraryEnumerateKernels, result, capacity, module);
}
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
  return via(cudaLibraryGetGlobal, address, bytes, module, name);
}
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  return driverCall([&](Device &) { pointee(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuKernelGetFunction(CUfunction *result, CUkernel kernel) { return via(cudaGetFuncBySymbol, result, kernel); }
CUresult cuKernelGetLibrary(CUlibrary *result, CUkernel kernel) {
  return cuFuncGetModule(reinterpret_cast<CUmodule *>(result), reinterpret_cast<CUfunction>(kernel));
}
CUresult cuFuncGetModule(CUmodule *result, CUfunction function) {
  return driverCall(
      [&](Device &device) { pointee(result) = reinterpret_cast<CUmodule>(device.registry.function(function).module); });
}
