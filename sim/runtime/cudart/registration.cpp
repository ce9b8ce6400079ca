// What compilers call when a binary is loaded.
#include "api.h"

using namespace tilecheck::cuda;

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

extern "C" Module *__cudaRegisterFatBinary(const void *fatBinary) {
  Module *module = nullptr;
  quietCall([&](Device &device) { module = &device.registry.addModule(fatBinary); });
  return module;
}

extern "C" void __cudaRegisterFatBinaryEnd(Module *) {}

extern "C" void __cudaUnregisterFatBinary(Module *module) {
  quietCall([&](Device &device) { device.registry.removeModule(*module); });
}

// These three get further arguments, which only repeat what the PTX says.

extern "C" void __cudaRegisterFunction(Module *module, const void *stub, const char *, const char *name) {
  quietCall([&](Device &device) { device.registry.addFunction(*module, stub, name); });
}

extern "C" void __cudaRegisterVar(Module *module, const void *shadow, const char *, const char *name) {
  quietCall([&](Device &device) { device.registry.addVariable(*module, shadow, name); });
}

extern "C" void __cudaRegisterManagedVar(Module *module, void **pointer, const char *, const char *name) {
  quietCall([&](Device &device) {
    device.registry.addVariable(*module, static_cast<const void *>(pointer), name);
    module->managedVariables.emplace_back(pointer, name);
  });
}

/// Called before the host first touches a managed variable.
extern "C" bool __cudaInitModule(Module *module) {
  return cudaSuccess == apiCall([&](Device &device) {
           for (const auto &[pointer, name] : module->managedVariables) *pointer = device.regionOf({module, name}).data;
         });
}

// NOLINTEND(bugprone-reserved-identifier)
