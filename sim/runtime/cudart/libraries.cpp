// Device code that the program loads itself.
#include "api.h"
#include "tilecheck/core/error.h"

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

cudaError_t load(cudaLibrary_t *result, const void *image, const std::string &name) {
  const cudaError_t status = deviceCall([&](Device &device) {
    require(result != nullptr && image != nullptr);
    *result = reinterpret_cast<cudaLibrary_t>(&device.registry.addModule(device.load(image, name)));
  });
  return status == cudaErrorNotSupported ? lastError() = cudaErrorInvalidPtx : status;
}

cudaKernel_t handleOf(const Function &function) {
  return static_cast<cudaKernel_t>(const_cast<void *>(function.handle));
}

} // namespace

// The options are for a compiler and its logs, and the simulator compiles nothing.

cudaError_t cudaLibraryLoadData(cudaLibrary_t *result, const void *image, cudaJitOption *, void **, unsigned,
                                cudaLibraryOption *, void **, unsigned) {
  return load(result, image, "loaded module");
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *result, const char *path, cudaJitOption *, void **, unsigned,
                                    cudaLibraryOption *, void **, unsigned) try {
  return path != nullptr ? load(result, toolchain::readFile(path).c_str(), path) : lastError() = cudaErrorInvalidValue;
} catch (const Error &) {
  return lastError() = cudaErrorFileNotFound;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return apiCall([&](Device &device) { device.registry.removeModule(device.registry.module(library)); });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *result, cudaLibrary_t library, const char *name) {
  return apiCall([&](Device &device) {
    pointee(result) = handleOf(device.registry.function(device.registry.module(library), &pointee(name)));
  });
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t library) {
  return apiCall([&](Device &device) {
    pointee(count) = device.programOf(device.registry.module(library)).kernelSymbols().size();
  });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *result, unsigned capacity, cudaLibrary_t library) {
  return apiCall([&](Device &device) {
    Module &module = device.registry.module(library);
    const std::vector<std::string> symbols = device.programOf(module).kernelSymbols();
    for (size_t index = 0; index < std::min<size_t>(capacity, symbols.size()); ++index)
      (&pointee(result))[index] = handleOf(device.registry.function(module, symbols[index]));
  });
}

cudaError_t cudaLibraryGetGlobal(void **address, size_t *bytes, cudaLibrary_t library, const char *name) {
  return deviceCall([&](Device &device) {
    const std::optional<exec::Region> region =
        device.programOf(device.registry.module(library)).variable(&pointee(name));
    if (!region) throw Failure{cudaErrorSymbolNotFound};
    if (address != nullptr) *address = region->data;
    if (bytes != nullptr) *bytes = region->bytes;
  });
}

cudaError_t cudaLibraryGetManaged(void **address, size_t *bytes, cudaLibrary_t library, const char *name) {
  return cudaLibraryGetGlobal(address, bytes, library, name);
}
