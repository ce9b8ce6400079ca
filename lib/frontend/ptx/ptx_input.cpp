#include "tilecheck/frontend/ptx_input.h"

#include "tilecheck/check/view_table.h"
#include "tilecheck/core/names.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/symbolic/build.h"

#include <algorithm>

namespace tilecheck::frontend {
namespace {

template <class Module, class Visit> void forEachInstruction(Module &module, Visit visit) {
  for (auto &function : module.functions)
    for (auto &instruction : function.instructions) visit(instruction);
}

/// The axis that the instruction reads of a register such as "%tid.", if it does.
std::optional<size_t> axisRead(const ptx::Instruction &instruction, std::string_view name) {
  if (instruction.operands.size() != 2 || !instruction.operands[1].name.starts_with(name)) return std::nullopt;
  const size_t axis = instruction.operands[1].name.back() - 'x';
  return axis < 3 ? std::optional(axis) : std::nullopt;
}

CallChain chainOf(const ptx::Instruction &instruction, const ptx::Module &module) {
  CallChain chain;
  for (std::optional<uint32_t> at = instruction.source; at; at = module.sourceLines[*at].inlinedAt)
    if (const ptx::SourceLine &line = module.sourceLines[*at]; line.line != 0 && module.files.contains(line.file))
      chain.push_back({module.files.at(line.file), line.line, line.column});
  if (chain.empty()) chain.push_back({module.name, instruction.ptxLine});
  return chain;
}

/// PTX does not say which parameters are pointers. One of 64 bits is taken for one, and --arg can make it a number.
ArgumentField fieldOf(const ptx::Variable &parameter, uint32_t index) {
  ArgumentField field{.name = "arg" + std::to_string(index), .parameter = index, .bytes = uint32_t(parameter.bytes)};
  if (parameter.type->kind == ptx::Type::Kind::Float) field.kind = ArgumentField::Kind::Float;
  field.mayBeInteger = field.kind == ArgumentField::Kind::Integer && parameter.bytes == 8;
  if (field.mayBeInteger) field.kind = ArgumentField::Kind::Pointer;
  field.value = field.kind == ArgumentField::Kind::Pointer
                    ? symbolic::truth(true)
                    : symbolic::symbol(8 * field.bytes, {field.name, symbolic::Origin::Input, true});
  return field;
}

MarkedKernel mark(const std::string &text, const ParseRequest &request, const SourceKernel &source) {
  MarkedKernel kernel{.ptx = text, .ptxSymbol = source.symbol};
  exec::GlobalMemory memory;
  exec::Program program(ptx::parse(text, request.file), memory, findArch(request.target), exec::Results::MayBeMadeUp);
  forEachInstruction(program.module(), [&](const ptx::Instruction &instruction) {
    kernel.chains.push_back(chainOf(instruction, program.module()));
    const bool loadsFloat = std::ranges::count(instruction.modifiers, "f32") != 0;
    kernel.loadKinds.push_back(loadsFloat ? LoadKind::Float : LoadKind::Integer);
    if (const auto axis = axisRead(instruction, "%tid.")) kernel.readsThreadIndex[*axis] = true;
    if (const auto axis = axisRead(instruction, "%ctaid.")) kernel.readsBlockIndex[*axis] = true;
  });
  check::SymbolViews symbols(program.kernel(source.symbol), source.place);
  kernel.arrays = std::move(symbols.arrays);
  kernel.views = std::move(symbols.views);
  return kernel;
}

} // namespace

bool holdsPtx(const toolchain::Path &file) { return file.extension() == ".ptx" || file.extension() == ".asm"; }

TranslationUnit readPtx(const ParseRequest &request) {
  const std::string text = toolchain::readFile(request.file);
  const ptx::Module module = ptx::parse(text, request.file);
  TranslationUnit unit{.inputs = {request.file}};
  unit.markWithoutIr = [=](const SourceKernel &kernel) { return mark(text, request, kernel); };
  for (const ptx::Function &function : module.functions) {
    if (!function.isKernel || !function.hasBody) continue;
    SourceKernel kernel{
        sourceName(function.name), sourceName(function.name), function.name, {request.file, function.ptxLine}};
    if (function.maxBlock) kernel.maxThreads = function.maxBlock->volume();
    kernel.error = function.syntaxError;
    if (!kernel.error.empty()) unit.errors.push_back(kernel.error);
    LaunchSite &site = unit.launches.emplace_back(frontend::invisibleSite(kernel.symbol, kernel.place));
    for (uint32_t index = 0; index < function.parameters.size(); ++index)
      if (const uint64_t bytes = function.parameters[index].bytes; bytes != 0 && bytes <= 8)
        site.arguments.push_back(fieldOf(function.parameters[index], index));
    if (const std::optional<Dim3> block = function.requiredBlock)
      site.block = {symbolic::constant(32, block->x), symbolic::constant(32, block->y),
                    symbolic::constant(32, block->z)};
    unit.kernels.push_back(std::move(kernel));
  }
  return unit;
}

ptx::Module markedPtx(const MarkedKernel &kernel) {
  ptx::Module module = ptx::parse(kernel.ptx, "PTX");
  module.sourceLines.clear();
  forEachInstruction(module, [&](ptx::Instruction &instruction) {
    instruction.source = module.sourceLines.size();
    module.sourceLines.push_back({.line = unsigned(module.sourceLines.size() + 1)});
    if (instruction.opcode != "mov" || (!axisRead(instruction, "%ctaid.") && !axisRead(instruction, "%nctaid.")))
      return;
    instruction.opcode = "tc";
    instruction.modifiers = {"copy", "b32"};
    instruction.operands.push_back({.value = kGridValue});
  });
  return module;
}

} // namespace tilecheck::frontend
