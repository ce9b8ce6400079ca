#pragma once

#include "tilecheck/core/occupancy.h"
#include "tilecheck/exec/program.h"

#include <list>

namespace tilecheck::cuda {

/// PTX that is loaded onto the device. A graph's launches share it, so it may outlive its module.
struct LoadedCode {
  LoadedCode(std::vector<std::string> ptx, const std::string &name, exec::GlobalMemory &memory, const Arch &arch);

  std::vector<std::string> ptx;
  exec::Program program;
  /// What resources.h has found so far.
  struct Resources {
    bool isRead = false;
    std::string ptxasOptions;
    std::map<std::string, std::optional<ThreadResources>> kernels;
  } resources;
};

struct Function;

/// A fat binary that the program registered, or a module or a library that it loaded itself.
struct Module {
  /// Of a registered one. Nothing is read from it until a kernel or a variable is needed.
  const void *fatBinary = nullptr;
  /// The program's pointers to its `__managed__` variables, with their symbols.
  std::vector<std::pair<void **, std::string>> managedVariables;
  /// Those that the program asked for by name.
  std::map<std::string, Function *> functions;
  std::shared_ptr<LoadedCode> code;
  /// By which the registry knows its functions and variables.
  std::vector<const void *> keys;
};

/// A kernel or a variable.
struct Symbol {
  Module *module = nullptr;
  std::string name;
};

inline constexpr Dim3 kNoCluster{0, 0, 0};

/// What cudaFuncSetAttribute sets.
struct FunctionAttributes {
  std::optional<uint64_t> optInDynamicBytes;
  Dim3 requiredCluster = kNoCluster;
  bool allowsLargeClusters = false;
  int carveout = -1, clusterPolicy = 0;
};

struct Function : Symbol {
  /// What both APIs name it by: the host's stub if it has one, else its own address.
  const void *handle = nullptr;
  FunctionAttributes attributes;
  uint64_t simulatedLaunches = 0;
};

/// A process's device code. Modules and functions stay where they are for its whole life. Throws Failure.
class Registry {
public:
  Module &addModule(const void *fatBinary) { return modules.emplace_back(fatBinary); }
  Module &addModule(std::shared_ptr<LoadedCode> code);
  void addFunction(Module &module, const void *stub, const char *name);
  void addVariable(Module &module, const void *shadow, const char *name);
  /// Forgets the module's symbols, as their addresses may be used again.
  void removeModule(Module &module);

  /// One that the program loaded itself.
  Module &module(const void *handle) const;
  Function &function(const void *handle) const;
  Function &function(Module &module, const std::string &name);
  Symbol variable(const void *shadow) const;
  /// The `__managed__` variable that starts at an address.
  std::optional<Symbol> managedVariable(const void *address) const;

  /// The compute capability to simulate if none is asked for.
  unsigned preferredCapability() const;
  /// Gives registered variables their initial values again, and kernels their default attributes.
  void reset();

private:
  std::list<Module> modules;
  std::list<Function> functions;
  std::map<const void *, Module *> loadedModules;
  std::map<const void *, Function *> handles;
  std::map<const void *, Symbol> variables;
};

} // namespace tilecheck::cuda
