#include "kernel_builder.h"

#include "function_builder.h"
#include "literals.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::exec {
namespace {

constexpr uint64_t kMaxParameterBytes = 32 << 10, kMaxStaticSharedBytes = 1 << 30;
constexpr uint32_t kMaxRegisterSlots = 1 << 15, kMaxAccessSites = 1 << 17;
/// What the headers of cooperative groups count on, and a distance that keeps later arrays in their banks and swizzles.
constexpr uint32_t kGroupScratchBytes = 288, kGroupScratchSpan = 1024;

} // namespace

KernelBuilder::KernelBuilder(const Program &program, const ptx::Function &entry, Kernel &kernel)
    : program(program), entry(entry), callGraph(program.module(), entry), kernel(kernel) {
  for (const ptx::Variable &variable : program.module().variables) moduleVariables[variable.name] = &variable;
}

void KernelBuilder::build() {
  kernel.symbol = entry.name;
  kernel.name = sourceName(entry.name);
  kernel.moduleName = program.module().name;
  kernel.requiredBlock = entry.requiredBlock;
  kernel.requiredCluster = entry.requiredCluster;
  kernel.maxClusterBlocks = entry.maxClusterBlocks;
  kernel.needsCluster = entry.needsCluster;
  if (entry.gridCountsClusters)
    throw Error("{}:{}: cannot simulate kernel '{}': '.blocksareclusters' is not supported", kernel.moduleName,
                entry.ptxLine, kernel.name);
  kernel.constantMemory = program.constantMemory();
  if (const auto bound = entry.requiredBlock ? entry.requiredBlock : entry.maxBlock)
    kernel.maxThreads = std::min<uint64_t>(bound->volume(), kMaxBlockThreads);
  kernel.registerSlots = kPinnedRegisters;
  kernel.accessSites.push_back(0);
  placeParameters();
  placeSharedVariables();
  for (const ptx::Function *function : callGraph.functions())
    if (function != &entry)
      transferBytes = std::max({transferBytes, transferSize(function->parameters), transferSize(function->results)});
  kernel.localBytes = transferBytes;

  // Lanes inside a callee then have the lower ops, and return before the others go on.
  for (const ptx::Function *function : callGraph.functions()) {
    kernel.entry = kernel.functionEntries[functionAddress(program.module(), *function)] = kernel.ops.size();
    DraftFunction draft = FunctionBuilder(*this, *function).build();
    layOut(draft, alwaysTrue());
    traceSharedSymbols(draft);
    traceValues(draft);
    findMergedAccesses(draft, kernel);
    takeShortcuts(draft);
    planRepeats(draft, kernel);
    allocateRegisters(draft, kernel);
    append(draft);
  }
  if (kernel.registerSlots > kMaxRegisterSlots || kernel.accessSites.size() > kMaxAccessSites)
    throw Error("'{}' is too large: the limits are {} live registers and {} instructions that touch shared memory",
                kernel.name, kMaxRegisterSlots, kMaxAccessSites);
  for (const auto &[op, callee] : calls)
    kernel.ops[op].target = kernel.functionEntries.at(functionAddress(program.module(), *callee));
  const Operand *operands = kernel.operands.data();
  for (Op &op : kernel.ops) op.operands = std::exchange(operands, operands + op.outputCount + op.inputCount);
  uint32_t plainOps = 0;
  for (auto op = kernel.ops.rbegin(); op != kernel.ops.rend(); ++op)
    op->plainOps = plainOps =
        op->flow == Flow::Next && !op->guard.isRegister() ? std::min<uint32_t>(plainOps + 1, UINT16_MAX) : 0;
}

void KernelBuilder::append(DraftFunction &function) {
  const auto first = uint32_t(kernel.ops.size());
  for (DraftOp &draft : function.ops) {
    if (draft.callee != nullptr) calls.emplace_back(kernel.ops.size(), draft.callee);
    if (draft.op.flow == Flow::Branch) draft.op.target += first;
    if (draft.info.join != UINT32_MAX) draft.info.join += first;
    if (draft.touchesShared) {
      draft.op.accessSite = kernel.accessSites.size();
      kernel.accessSites.push_back(kernel.ops.size());
    }
    draft.op.outputCount = draft.outputs.size();
    draft.op.inputCount = draft.inputs.size();
    kernel.operands.insert(kernel.operands.end(), draft.outputs.begin(), draft.outputs.end());
    kernel.operands.insert(kernel.operands.end(), draft.inputs.begin(), draft.inputs.end());
    kernel.ops.push_back(draft.op);
    kernel.info.push_back(std::move(draft.info));
  }
}

void KernelBuilder::placeParameters() {
  uint64_t end = 0;
  for (const ptx::Variable &parameter : entry.parameters) {
    const uint64_t offset = alignUp(end, parameter.alignment);
    end = offset + parameter.bytes;
    if (end > kMaxParameterBytes)
      throw Error("'{}' takes more than {} bytes of arguments", kernel.name, kMaxParameterBytes);
    kernel.parameters.push_back(
        {parameter.name, std::string(parameter.type->name), uint32_t(offset), uint32_t(parameter.bytes)});
  }
  kernel.parameterBytes = end;
}

/// As ptxas does: static arrays in the order of their declarations, then all dynamic ones at one offset.
void KernelBuilder::placeSharedVariables() {
  std::vector<const ptx::Variable *> used;
  const auto collect = [&](const std::vector<ptx::Variable> &variables) {
    for (const ptx::Variable &variable : variables)
      if (variable.space == ptx::Space::Shared && callGraph.mentions(variable.name)) used.push_back(&variable);
  };
  collect(program.module().variables);
  for (const ptx::Function *function : callGraph.functions())
    for (const ptx::Scope &scope : function->scopes) collect(scope.variables);

  kernel.sharedBase = program.arch().reservedSharedBytes;
  const auto place = [&](uint64_t end, uint64_t alignment) {
    return alignUp(kernel.sharedBase + end, alignment) - kernel.sharedBase;
  };
  // The reserved bytes have no memory behind them, so the one part of them that kernels use stands with the arrays.
  const bool hasGroupScratch = callGraph.mentions(kGroupScratchRegister);
  if (hasGroupScratch)
    kernel.sharedSymbols.push_back(
        {"cooperative groups' scratch", std::string(kGroupScratchRegister), 0, kGroupScratchBytes});
  const uint32_t start = hasGroupScratch ? kGroupScratchSpan : 0;
  uint64_t end = start, dynamicAlignment = 1;
  for (const ptx::Variable *variable : used) {
    SharedSymbol symbol{sourceName(variable->name), variable->name};
    symbol.isDynamic = variable->isExtern && variable->bytes == 0;
    if (symbol.isDynamic) {
      dynamicAlignment = std::max<uint64_t>({dynamicAlignment, variable->alignment, 16});
    } else {
      symbol.offset = place(end, variable->alignment);
      symbol.bytes = variable->bytes;
      end = symbol.offset + variable->bytes;
      if (end > kMaxStaticSharedBytes) throw Error("'{}' declares more than 1 GiB of shared memory", kernel.name);
    }
    sharedSymbols[variable] = kernel.sharedSymbols.size();
    kernel.sharedSymbols.push_back(std::move(symbol));
  }
  kernel.dynamicSharedOffset = place(end, dynamicAlignment);
  kernel.staticSharedBytes = kernel.dynamicSharedOffset - start;
  for (SharedSymbol &symbol : kernel.sharedSymbols)
    if (symbol.isDynamic) symbol.offset = kernel.dynamicSharedOffset;
}

uint32_t KernelBuilder::sharedSymbolOf(const ptx::Variable &variable) const {
  const auto found = sharedSymbols.find(&variable);
  if (found == sharedSymbols.end())
    throw Error("{}: '{}' uses the shared variable '{}' as it cannot be used", kernel.moduleName, kernel.name,
                variable.name);
  return found->second;
}

Operand KernelBuilder::constant(const Lanes<uint32_t> &words) {
  kernel.constants.push_back({words});
  return {uint32_t((kernel.constants.size() - 1) * kSlotBytes)};
}

Operand KernelBuilder::constant(uint64_t bits, Operand::Width width) {
  if (width == Operand::Width::Predicate) bits = bits != 0 ? kAllLanes : 0;
  if (width == Operand::Width::Word) bits = uint32_t(bits);
  const auto [known, isNew] = constants.try_emplace({bits, width});
  if (isNew) {
    const bool isWide = width == Operand::Width::DoubleWord;
    Lanes<uint32_t> words;
    for (unsigned at = 0; at < kWarpSize; ++at) words[at] = isWide && at % 2 == 1 ? bits >> 32 : bits;
    known->second = constant(words);
    known->second.width = width;
    if (isWide) constant(words);
  }
  return known->second;
}

const ptx::Variable *KernelBuilder::findModuleVariable(std::string_view name) const {
  const auto found = moduleVariables.find(name);
  return found == moduleVariables.end() ? nullptr : found->second;
}

uint32_t KernelBuilder::callChainOf(const ptx::Instruction &instruction) {
  const ptx::Module &module = program.module();
  std::vector<Place> chain;
  for (auto frame = instruction.source; frame; frame = module.sourceLines[*frame].inlinedAt) {
    const ptx::SourceLine &line = module.sourceLines[*frame];
    if (const auto file = module.files.find(line.file); file != module.files.end() && line.line != 0)
      chain.push_back({file->second, line.line, line.column});
  }
  if (chain.empty()) chain.push_back({module.name, instruction.ptxLine});
  const auto [known, isNew] = callChains.try_emplace(chain, kernel.callChains.size());
  if (isNew) kernel.callChains.push_back(std::move(chain));
  return known->second;
}

std::unique_ptr<Kernel> buildKernel(const Program &program, const ptx::Function &entry) {
  auto kernel = std::make_unique<Kernel>();
  KernelBuilder(program, entry, *kernel).build();
  return kernel;
}

} // namespace tilecheck::exec
