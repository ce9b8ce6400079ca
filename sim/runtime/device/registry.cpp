#include "registry.h"

#include "fat_binary.h"
#include "status.h"
#include "tilecheck/runtime/launcher.h"

#include <algorithm>
#include <utility>

namespace tilecheck::cuda {

LoadedCode::LoadedCode(std::vector<std::string> ptx, const std::string &name, exec::GlobalMemory &memory,
                       const Arch &arch)
    : ptx(std::move(ptx)), program(runtime::parseAndLink(this->ptx, name), memory, arch) {}

Module &Registry::addModule(std::shared_ptr<LoadedCode> code) {
  Module &module = modules.emplace_back(Module{.code = std::move(code)});
  loadedModules[&module] = &module;
  return module;
}

void Registry::addFunction(Module &module, const void *stub, const char *name) {
  // Every file that instantiates a template registers it.
  if (handles.contains(stub)) return;
  handles[stub] = &functions.emplace_back(Symbol{&module, name}, stub);
  module.keys.push_back(stub);
}

void Registry::addVariable(Module &module, const void *shadow, const char *name) {
  variables[shadow] = {&module, name};
  module.keys.push_back(shadow);
}

void Registry::removeModule(Module &module) {
  module.fatBinary = nullptr;
  if (loadedModules.erase(&module) != 0) module.code.reset();
  for (const void *key : std::exchange(module.keys, {})) {
    handles.erase(key);
    if (const auto found = variables.find(key); found != variables.end() && found->second.module == &module)
      variables.erase(found);
  }
}

Module &Registry::module(const void *handle) const {
  const auto found = loadedModules.find(handle);
  require(found != loadedModules.end(), cudaErrorInvalidResourceHandle);
  return *found->second;
}

Function &Registry::function(const void *handle) const {
  const auto found = handles.find(handle);
  require(found != handles.end(), cudaErrorInvalidDeviceFunction);
  return *found->second;
}

Function &Registry::function(Module &module, const std::string &name) {
  if (const auto known = module.functions.find(name); known != module.functions.end()) return *known->second;
  require(std::ranges::count(module.code->program.kernelSymbols(), name) != 0, cudaErrorSymbolNotFound);
  Function &function = functions.emplace_back(Symbol{&module, name});
  function.handle = module.functions[name] = handles[&function] = &function;
  module.keys.push_back(&function);
  return function;
}

Symbol Registry::variable(const void *shadow) const {
  if (const auto found = variables.find(shadow); found != variables.end()) return found->second;
  // The address of a managed variable is the device's own.
  if (std::optional<Symbol> managed = managedVariable(shadow)) return std::move(*managed);
  throw Failure{cudaErrorInvalidSymbol};
}

std::optional<Symbol> Registry::managedVariable(const void *address) const {
  for (const Module &module : modules)
    for (const auto &[pointer, name] : module.managedVariables)
      if (module.fatBinary != nullptr && *pointer == address) return variables.at(static_cast<const void *>(pointer));
  return {};
}

unsigned Registry::preferredCapability() const {
  std::vector<unsigned> capabilities;
  for (const Module &module : modules) {
    if (module.fatBinary == nullptr) continue;
    for (const DeviceObject &object : readFatBinary(module.fatBinary))
      for (const CodeImage &image : object.ptx) capabilities.push_back(image.capability);
  }
  if (capabilities.empty()) return defaultArch().capability;
  // CUDA 12 builds for sm_52 by default.
  return std::max(tilecheck::preferredCapability(capabilities), allArchs().front().capability);
}

void Registry::reset() {
  // The program holds the addresses of managed variables, so their modules must stay.
  for (Module &module : modules)
    if (module.fatBinary != nullptr && module.managedVariables.empty()) module.code.reset();
  for (Function &function : functions) function.attributes = {};
}

} // namespace tilecheck::cuda
