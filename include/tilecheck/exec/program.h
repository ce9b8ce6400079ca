#pragma once

#include "tilecheck/exec/kernel.h"
#include "tilecheck/exec/memory.h"
#include "tilecheck/ptx/module.h"

#include <memory>
#include <mutex>

namespace tilecheck::exec {

/// Trials ask which accesses a kernel makes, so they can pass instructions whose results the simulator lacks.
enum class Results : uint8_t { Exact, MayBeMadeUp };

/// A PTX module loaded onto the simulated device. Thread-safe.
class Program {
public:
  /// Allocates and initialises the module's variables in `memory`, which must outlive the program. Throws Error.
  Program(ptx::Module module, GlobalMemory &memory, const Arch &arch, Results results = Results::Exact);
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program();

  /// The PTX names of its kernels.
  std::vector<std::string> kernelSymbols() const;
  /// Decodes the kernel on first use. Throws Error, naming the PTX line, for an instruction that is not supported;
  /// the module's other kernels are not affected.
  const Kernel &kernel(std::string_view symbol);
  /// A `.global` or `.const` variable.
  std::optional<Region> variable(std::string_view symbol) const;
  std::optional<Region> regionOf(const ptx::Variable &declaration) const;
  const std::vector<Region> &constantMemory() const { return constantRegions; }

  const ptx::Module &module() const { return source; }
  const Arch &arch() const { return target; }
  Results results() const { return wantedResults; }

private:
  /// A variable, and where it is declared if that is inside a function.
  struct Definition {
    const ptx::Variable *variable = nullptr;
    const ptx::Function *function = nullptr;
    uint32_t scope = 0;
  };

  void allocate(const ptx::Variable &variable);
  void initialize(const Definition &definition) const;
  uint64_t addressOf(const std::string &name, const Definition &user) const;

  ptx::Module source;
  GlobalMemory &memory;
  const Arch &target;
  const Results wantedResults;
  std::map<std::string, Region, std::less<>> variables;
  std::map<const ptx::Variable *, Region> regions;
  std::vector<uint64_t> allocations;
  std::vector<Region> constantRegions;
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Kernel>, std::less<>> kernels;
};

} // namespace tilecheck::exec
