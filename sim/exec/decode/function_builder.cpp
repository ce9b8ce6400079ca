#include "function_builder.h"

#include "decoder.h"
#include "instructions/calls.h"
#include "instructions/table.h"
#include "literals.h"
#include "tilecheck/core/error.h"

#include <algorithm>
#include <charconv>

namespace tilecheck::exec {
namespace {

/// The most that a GPU gives a thread, and what a kernel gets for its stack if it needs one.
constexpr uint64_t kMaxLocalBytes = 512 << 10;
constexpr uint32_t kStackBytes = 64 << 10;

bool declares(const ptx::Variable &variable, std::string_view name) {
  if (!variable.registerCount) return variable.name == name;
  if (!name.starts_with(variable.name)) return false;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + variable.name.size(), name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() && number < *variable.registerCount;
}

const ptx::Variable *findIn(const std::vector<ptx::Variable> &variables, std::string_view name, uint32_t position) {
  const auto found = std::ranges::find_if(variables, [&](const ptx::Variable &variable) {
    return variable.firstInstruction <= position && declares(variable, name);
  });
  return found == variables.end() ? nullptr : &*found;
}

/// `%r01` is `%r1`.
std::string withoutLeadingZeros(const ptx::Variable &variable, std::string name) {
  const size_t digits = variable.name.size();
  if (variable.registerCount)
    name.erase(digits, std::min(name.find_first_not_of('0', digits), name.size() - 1) - digits);
  return name;
}

std::string_view withoutSelector(std::string_view name) { return name.substr(0, name.find('.')); }

void countMentions(const std::vector<ptx::Operand> &operands, std::map<std::string_view, uint32_t> &counts) {
  for (const ptx::Operand &operand : operands) {
    ++counts[withoutSelector(operand.name)];
    countMentions(operand.elements, counts);
  }
}

} // namespace

bool FunctionBuilder::isRead(const ptx::Operand &result) {
  if (result.kind == ptx::Operand::Kind::List)
    return std::ranges::any_of(result.elements, [&](const ptx::Operand &element) { return isRead(element); });
  if (mentions.empty()) {
    for (const ptx::Instruction &instruction : source.instructions) countMentions(instruction.operands, mentions);
    for (const ptx::Variable &returned : source.results) ++mentions[returned.name];
  }
  return result.name != "_" && mentions[withoutSelector(result.name)] > 1;
}

uint32_t transferSize(const std::vector<ptx::Variable> &values) {
  uint64_t bytes = 0;
  for (const ptx::Variable &value : values) bytes += alignUp(value.bytes, kTransferAlignment);
  return std::min(bytes, kMaxLocalBytes + 1);
}

Operand FunctionBuilder::newRegister(Operand::Width width, bool isTemporary) {
  draft.registers.push_back({width, isTemporary});
  return {uint32_t(draft.registers.size() - 1), Operand::File::Registers, width};
}

uint32_t FunctionBuilder::newLabel() {
  draft.labels.push_back(0);
  return draft.labels.size() - 1;
}

const Binding *FunctionBuilder::find(const std::string &name, uint32_t scope) {
  const ptx::Variable *variable = nullptr;
  for (std::optional at = scope; at && variable == nullptr; at = source.scopes[*at].parent)
    variable = findIn(source.scopes[*at].variables, name, position);
  if (variable == nullptr) variable = findIn(source.parameters, name, position);
  if (variable == nullptr) variable = findIn(source.results, name, position);
  if (variable == nullptr) variable = owner.findModuleVariable(name);
  if (variable != nullptr) return &bind(*variable, withoutLeadingZeros(*variable, name));

  const ptx::Function *function = owner.callGraph.findFunction(name);
  if (function == nullptr) return nullptr;
  return &(functionBindings[name] = {.kind = Binding::Kind::Global,
                                     .address = functionAddress(owner.program.module(), *function)});
}

const Binding &FunctionBuilder::bind(const ptx::Variable &variable, const std::string &name) {
  using enum Binding::Kind;
  const auto [known, isNew] = bindings.try_emplace({&variable, name}, Binding{.variable = &variable});
  Binding &binding = known->second;
  if (!isNew) return binding;
  const auto parameter =
      std::ranges::find(source.parameters, &variable, [](const ptx::Variable &each) { return &each; });
  if (variable.space == ptx::Space::Register) {
    for (unsigned count = variable.type->bits == 128 ? 2 : variable.vectorLength; count > 0; --count)
      binding.registers.push_back(newRegister(widthOf(*variable.type)));
  } else if (variable.space == ptx::Space::Shared) {
    binding.kind = Shared;
    binding.symbol = owner.sharedSymbolOf(variable);
    binding.address = owner.kernel.sharedBase + owner.kernel.sharedSymbols[binding.symbol].offset;
  } else if (source.isKernel && parameter != source.parameters.end()) {
    binding.kind = Argument;
    binding.address = owner.kernel.parameters[parameter - source.parameters.begin()].offset;
  } else if (variable.space == ptx::Space::Local || variable.space == ptx::Space::Param) {
    binding.kind = Frame;
    if (frame.isRegister() && variable.alignment > kFrameAlignment)
      throw Error("'{}' reaches a recursive function whose variable '{}' is aligned to more than {} bytes",
                  owner.kernel.name, name, kFrameAlignment);
    binding.address = alignUp(frameStart + frameBytes, variable.alignment) - frameStart;
    frameBytes = binding.address + variable.bytes;
  } else if (const std::optional<Region> region = owner.program.regionOf(variable)) {
    binding.kind = Global;
    binding.address = region->address;
  } else {
    throw Error("'{}' uses the variable '{}', which {} does not define", owner.kernel.name, name,
                owner.kernel.moduleName);
  }
  return binding;
}

std::optional<uint32_t> FunctionBuilder::findLabel(const std::string &name, uint32_t scope) {
  for (std::optional at = scope; at; at = source.scopes[*at].parent)
    if (const auto found = source.scopes[*at].labels.find(name); found != source.scopes[*at].labels.end())
      return labels.at(found->second);
  return {};
}

const std::vector<std::string> *FunctionBuilder::findBranchTargets(const std::string &name, uint32_t scope) const {
  for (std::optional at = scope; at; at = source.scopes[*at].parent)
    if (const auto found = source.scopes[*at].branchTargets.find(name); found != source.scopes[*at].branchTargets.end())
      return &found->second;
  return nullptr;
}

const std::vector<ptx::Variable> *FunctionBuilder::findPrototype(const std::string &name, uint32_t scope) {
  for (std::optional at = scope; at; at = source.scopes[*at].parent)
    if (const auto found = source.scopes[*at].prototypes.find(name); found != source.scopes[*at].prototypes.end())
      return &found->second;
  const Binding *table = find(name, scope);
  if (table == nullptr || table->variable == nullptr || table->variable->initializer.empty()) return nullptr;
  const ptx::Function *first = owner.callGraph.findFunction(table->variable->initializer[0].name);
  return first == nullptr ? nullptr : &first->parameters;
}

void FunctionBuilder::useStack() {
  usesStack = true;
  owner.kernel.stackBytes = kStackBytes + kFrameAlignment;
}

DraftFunction FunctionBuilder::build() {
  Kernel &kernel = owner.kernel;
  const bool isRecursive = owner.callGraph.isRecursive(source);
  frameStart = isRecursive ? 0 : alignUp(kernel.localBytes, kFrameAlignment);
  frame = isRecursive ? newRegister(Operand::Width::Word) : owner.constant(frameStart, Operand::Width::Word);
  if (isRecursive) useStack();
  carry = newRegister(Operand::Width::Predicate);
  returnLabel = newLabel();
  const uint32_t bodyLabel = newLabel();
  decodeBody();
  decodeEntryAndReturn(bodyLabel);
  if (frameStart + frameBytes > kMaxLocalBytes)
    throw Error("'{}' needs more than {} bytes of local memory for each thread", kernel.name, kMaxLocalBytes);
  if (!isRecursive && frameBytes != 0) kernel.localBytes = frameStart + frameBytes;
  return std::move(draft);
}

void FunctionBuilder::decodeBody() {
  for (const ptx::Scope &scope : source.scopes)
    for (const auto &[name, instruction] : scope.labels)
      if (!labels.contains(instruction)) labels[instruction] = newLabel();
  std::optional<uint32_t> lastChain;
  for (position = 0;; ++position) {
    if (const auto label = labels.find(position); label != labels.end()) placeLabel(label->second);
    if (position == source.instructions.size()) break;
    const ptx::Instruction &instruction = source.instructions[position];
    // Code that the compiler merged has line 0; the line before it says more to the user than a PTX line does.
    const bool lostItsLine = instruction.source && owner.program.module().sourceLines[*instruction.source].line == 0;
    if (!lostItsLine || !lastChain) lastChain = owner.callChainOf(instruction);
    Decoder decoder(*this, instruction, *lastChain);
    decodeInstruction(decoder);
    decoder.finish();
  }
}

/// These come last, since only then are the function's registers and the size of its frame known.
void FunctionBuilder::decodeEntryAndReturn(uint32_t bodyLabel) {
  const ptx::Instruction instruction{.opcode = "ret", .ptxLine = source.ptxLine};
  Decoder decoder(*this, instruction,
                  draft.ops.empty() ? owner.callChainOf(instruction) : draft.ops.back().info.callChain);
  placeLabel(returnLabel);
  if (source.isKernel) {
    decoder.emit(nullptr, {}, {}).op.flow = Flow::Exit;
    decoder.finish();
    placeLabel(0);
    if (owner.kernel.stackBytes != 0)
      emitStackStart(decoder, alignUp(alignUp(owner.kernel.localBytes, kFrameAlignment) + frameBytes, kFrameAlignment));
  } else {
    Linkage linkage{.returnAddress = newRegister(Operand::Width::Word)};
    for (const ptx::Variable &parameter : source.parameters)
      linkage.parameters.push_back(&bind(parameter, parameter.name));
    for (const ptx::Variable &result : source.results) linkage.results.push_back(&bind(result, result.name));
    if (frame.isRegister()) {
      for (uint32_t number = kPinnedRegisters; number < draft.registers.size(); ++number)
        if (!draft.registers[number].isTemporary)
          linkage.saved.push_back({number, Operand::File::Registers, draft.registers[number].width});
      linkage.savedOffset = alignUp(frameBytes, sizeof(uint64_t));
      linkage.stackBytes = frameBytes =
          alignUp(linkage.savedOffset + linkage.saved.size() * sizeof(uint64_t), kFrameAlignment);
    } else if (usesStack) {
      linkage.callersStack = newRegister(Operand::Width::Word);
    }
    emitEpilogue(decoder, linkage);
    decoder.finish();
    placeLabel(0);
    emitPrologue(decoder, linkage);
  }
  DraftOp &toBody = decoder.emit(nullptr, {}, {});
  toBody.op.flow = Flow::Branch;
  toBody.label = bodyLabel;
  decoder.finish();
}

} // namespace tilecheck::exec
