#include "tilecheck/exec/program.h"

#include "decode/kernel_builder.h"
#include "decode/literals.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::exec {
namespace {

/// What GlobalMemory::allocate promises.
constexpr unsigned kAllocationAlignment = 512;

bool livesInGlobalMemory(const ptx::Variable &variable) {
  return !variable.isExtern && (variable.space == ptx::Space::Global || variable.space == ptx::Space::Const);
}

/// A last parameter without a size gets room for the largest argument that any call passes.
void sizeOpenParameters(ptx::Module &module) {
  uint64_t largest = 0;
  for (const ptx::Function &function : module.functions)
    for (const ptx::Scope &scope : function.scopes)
      for (const ptx::Variable &variable : scope.variables)
        if (variable.space == ptx::Space::Param) largest = std::max(largest, variable.bytes);
  for (ptx::Function &function : module.functions)
    if (!function.isKernel && !function.parameters.empty() && function.parameters.back().bytes == 0)
      function.parameters.back().bytes = largest;
}

} // namespace

Program::Program(ptx::Module module, GlobalMemory &memory, const Arch &arch, Results results)
    : source(std::move(module)), memory(memory), target(arch), wantedResults(results) {
  sizeOpenParameters(source);
  std::vector<Definition> definitions;
  definitions.reserve(source.variables.size());
  for (const ptx::Variable &variable : source.variables) definitions.push_back({&variable});
  for (const ptx::Function &function : source.functions)
    for (uint32_t scope = 0; scope < function.scopes.size(); ++scope)
      for (const ptx::Variable &variable : function.scopes[scope].variables)
        definitions.push_back({&variable, &function, scope});
  std::erase_if(definitions, [](const Definition &definition) { return !livesInGlobalMemory(*definition.variable); });

  for (const Definition &definition : definitions) allocate(*definition.variable);
  for (const Definition &definition : definitions) initialize(definition);
}

Program::~Program() {
  for (const uint64_t address : allocations) memory.release(address);
}

void Program::allocate(const ptx::Variable &variable) {
  const uint64_t slack = variable.alignment - std::min(variable.alignment, kAllocationAlignment);
  const auto whole = memory.allocate(variable.bytes + slack, fmt::format("variable '{}'", sourceName(variable.name)));
  if (!whole) throw Error("{}: no memory for the {} bytes of '{}'", source.name, variable.bytes, variable.name);
  allocations.push_back(whole->address);
  const uint64_t address = alignUp(whole->address, variable.alignment);
  const Region region{address, variable.bytes, whole->data + (address - whole->address)};
  regions.emplace(&variable, region);
  variables.emplace(variable.name, region);
  if (variable.space == ptx::Space::Const) constantRegions.push_back(region);
}

uint64_t Program::addressOf(const std::string &name, const Definition &user) const {
  if (user.function != nullptr)
    for (std::optional at = user.scope; at; at = user.function->scopes[*at].parent)
      for (const ptx::Variable &other : user.function->scopes[*at].variables)
        if (other.name == name && regions.contains(&other)) return regions.at(&other).address;
  if (const std::optional<Region> other = variable(name)) return other->address;
  if (const ptx::Function *function = source.findFunction(name)) return functionAddress(source, *function);
  throw Error("{}: '{}' is initialised with '{}', which is not defined", source.name, user.variable->name, name);
}

void Program::initialize(const Definition &definition) const {
  const ptx::Variable &variable = *definition.variable;
  std::byte *element = regions.at(&variable).data;
  for (const ptx::Operand &value : variable.initializer) {
    uint64_t bits = literalBits(value, *variable.type);
    if (value.kind == ptx::Operand::Kind::Name) bits += addressOf(value.name, definition);
    if (value.addressMask != 0) bits = (bits & value.addressMask) >> std::countr_zero(value.addressMask);
    std::memcpy(element, &bits, std::min<size_t>(variable.type->bytes(), sizeof bits));
    element += variable.type->bytes();
  }
}

std::vector<std::string> Program::kernelSymbols() const {
  std::vector<std::string> symbols;
  for (const ptx::Function &function : source.functions)
    if (function.isKernel && function.hasBody) symbols.push_back(function.name);
  return symbols;
}

const Kernel &Program::kernel(std::string_view symbol) {
  const std::lock_guard lock(mutex);
  if (const auto known = kernels.find(symbol); known != kernels.end()) return *known->second;
  const auto function = std::ranges::find(source.functions, symbol, &ptx::Function::name);
  if (function == source.functions.end() || !function->isKernel || !function->hasBody)
    throw Error("{} has no kernel '{}'", source.name, symbol);
  return *kernels.emplace(symbol, buildKernel(*this, *function)).first->second;
}

std::optional<Region> Program::variable(std::string_view symbol) const {
  const auto found = variables.find(symbol);
  return found == variables.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Region> Program::regionOf(const ptx::Variable &declaration) const {
  const auto found = regions.find(&declaration);
  return found == regions.end() ? variable(declaration.name) : found->second;
}

} // namespace tilecheck::exec
