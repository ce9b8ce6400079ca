#pragma once

#include "call_graph.h"
#include "draft.h"
#include "tilecheck/core/alignment.h"
#include "tilecheck/exec/program.h"

namespace tilecheck::exec {

/// Holds the address of the scratch memory of cooperative groups, in the shared memory that the system reserves.
inline constexpr std::string_view kGroupScratchRegister = "%reserved_smem_offset_1";
/// Its number among the shared symbols of a kernel that mentions that register.
inline constexpr uint32_t kGroupScratchSymbol = 0;

/// What the functions of one kernel share while they are decoded.
class KernelBuilder {
public:
  KernelBuilder(const Program &program, const ptx::Function &entry, Kernel &kernel);
  void build();

  const Program &program;
  const ptx::Function &entry;
  const CallGraph callGraph;
  Kernel &kernel;

  /// The same bits in every lane.
  Operand constant(uint64_t bits, Operand::Width width);
  Operand constant(const Lanes<uint32_t> &words);
  Operand alwaysTrue() { return constant(1, Operand::Width::Predicate); }

  /// The number of a shared variable's symbol.
  /// Throws Error for one that has no place, since no instruction names it as an address.
  uint32_t sharedSymbolOf(const ptx::Variable &variable) const;
  const ptx::Variable *findModuleVariable(std::string_view name) const;
  uint32_t callChainOf(const ptx::Instruction &instruction);

  /// Arguments and results pass between functions at the start of local memory, in these many bytes.
  uint32_t transferBytes = 0;

private:
  void placeParameters();
  void placeSharedVariables();
  void append(DraftFunction &function);

  std::map<const ptx::Variable *, uint32_t> sharedSymbols;
  std::map<std::string_view, const ptx::Variable *> moduleVariables;
  std::map<std::pair<uint64_t, Operand::Width>, Operand> constants;
  std::map<std::vector<Place>, uint32_t> callChains;
  std::vector<std::pair<uint32_t, const ptx::Function *>> calls;
};

/// Throws Error.
std::unique_ptr<Kernel> buildKernel(const Program &program, const ptx::Function &entry);

} // namespace tilecheck::exec
