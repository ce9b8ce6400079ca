#include "decoder.h"

#include "instructions/move.h"
#include "instructions/special_registers.h"
#include "literals.h"
#include "tilecheck/core/error.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::exec {

using Width = Operand::Width;
using Kind = ptx::Operand::Kind;

Width widthOf(const ptx::Type &type) {
  if (type.kind == ptx::Type::Kind::Predicate) return Width::Predicate;
  return type.bits > 32 ? Width::DoubleWord : Width::Word;
}

const ptx::Type &ignoringSign(const ptx::Type &type) {
  const bool isPlainSigned = type.kind == ptx::Type::Kind::Signed && !type.name.ends_with("x2");
  return isPlainSigned ? *ptx::findType(fmt::format("b{}", type.bits)) : type;
}

Decoder::Decoder(FunctionBuilder &function, const ptx::Instruction &instruction, uint32_t callChain)
    : function(function),
      instruction(instruction),
      kernel(function.owner.kernel),
      callChain(callChain),
      modifiers(instruction.modifiers.begin(), instruction.modifiers.end()),
      pendingGuard(instruction.guard) {}

void Decoder::fail(std::string_view problem) const {
  const Place &place = kernel.callChains[callChain].front();
  const std::string origin = place.file == kernel.moduleName && place.line == instruction.ptxLine
                                 ? ""
                                 : fmt::format(", from {}:{}", place.file, place.line);
  throw Error("{}:{}: cannot simulate '{}' in kernel '{}'{}: {}", kernel.moduleName, instruction.ptxLine,
              instruction.mnemonic(), kernel.name, origin, problem);
}

void Decoder::failOnType(const ptx::Type &type) const {
  fail(fmt::format("the type '.{}' is not supported here", type.name));
}

void Decoder::finish() {
  if (!modifiers.empty()) fail(fmt::format("unknown modifier '.{}'", modifiers.front()));
  if (operandsUsed < operandCount()) fail("too many operands");
  for (const auto &[to, from, isSigned] : extensions) emit(widenHandler(isSigned), {to}, {from}, Role::Copy);

  std::vector<DraftOp> guarded = std::exchange(ops, {});
  Operand guard = function.owner.alwaysTrue();
  if (pendingGuard) {
    ptx::Operand predicate = *pendingGuard;
    predicate.negated = false;
    guard = source(predicate, typeOf<bool>());
    const auto writesGuard = [&](const DraftOp &draft) { return std::ranges::count(draft.outputs, guard) != 0; };
    if (guarded.size() > 1 && std::ranges::any_of(guarded, writesGuard))
      guard = emitCopy(temporary(Width::Predicate), guard).outputs[0];
  }
  for (DraftOp &draft : guarded) {
    if (pendingGuard) {
      draft.op.guard = guard;
      draft.op.guardFlip = pendingGuard->negated ? kAllLanes : 0;
      draft.isGuarded = true;
    }
    ops.push_back(std::move(draft));
  }
  std::ranges::move(ops, std::back_inserter(function.draft.ops));
  ops.clear();
}

bool Decoder::has(std::string_view modifier) const { return std::ranges::count(modifiers, modifier) != 0; }

bool Decoder::take(std::string_view modifier) { return takeOneOf({modifier}).has_value(); }

std::optional<unsigned> Decoder::takeOneOf(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers, choices);
  if (found == modifiers.end()) return {};
  const auto position = unsigned(std::ranges::find(choices, *found) - choices.begin());
  modifiers.erase(found);
  return position;
}

unsigned Decoder::requireOneOf(std::initializer_list<std::string_view> choices) {
  const std::optional<unsigned> position = takeOneOf(choices);
  if (!position) fail(fmt::format("expected one of '.{}'", fmt::join(choices.begin(), choices.end(), "', '.")));
  return *position;
}

void Decoder::ignore(std::initializer_list<std::string_view> hints) {
  while (takeOneOf(hints)) continue;
}

const ptx::Type &Decoder::takeType() {
  const auto found = std::ranges::find_if(modifiers, ptx::findType);
  if (found == modifiers.end())
    fail(modifiers.empty() ? "a type is missing" : fmt::format("unknown type '.{}'", modifiers.back()));
  const ptx::Type &type = *ptx::findType(*found);
  modifiers.erase(found);
  return type;
}

ptx::Space Decoder::takeSpace() {
  using enum ptx::Space;
  constexpr ptx::Space kSpaces[] = {Global, Const, Local, Shared, Shared, Shared, Param, Param, Param};
  const auto position = takeOneOf(
      {"global", "const", "local", "shared", "shared::cta", "shared::cluster", "param", "param::entry", "param::func"});
  return position ? kSpaces[*position] : Generic;
}

unsigned Decoder::takeVectorLength() {
  const auto position = takeOneOf({"v2", "v4", "v8"});
  return position ? 2U << *position : 1;
}

bool Decoder::keeps(const ptx::Type &kept, const ptx::Type &type) {
  const bool isUnsigned = type.kind == ptx::Type::Kind::Unsigned && !type.name.ends_with("x2");
  return &kept == &type || (kept.kind == ptx::Type::Kind::Bits && isUnsigned && kept.bits == type.bits);
}

Operand Decoder::takeGuard() {
  const std::optional<ptx::Operand> guard = std::exchange(pendingGuard, {});
  return guard ? source(*guard, typeOf<bool>()) : function.owner.alwaysTrue();
}

const ptx::Operand &Decoder::operand(size_t index) {
  if (index >= operandCount()) fail("too few operands");
  operandsUsed = std::max(operandsUsed, index + 1);
  return instruction.operands[index];
}

std::vector<ptx::Operand> Decoder::parts(const ptx::Operand &operand) {
  if (operand.kind == Kind::List) return operand.elements;
  const Binding *named = operand.kind == Kind::Name ? function.find(operand.name, instruction.scope) : nullptr;
  if (named == nullptr || named->registers.size() < 2) return {operand};
  std::vector<ptx::Operand> elements;
  elements.reserve(named->registers.size());
  for (size_t at = 0; at < named->registers.size(); ++at)
    elements.push_back({.kind = Kind::Name, .name = operand.name + "." + "xyzw"[at]});
  return elements;
}

std::vector<ptx::Operand> Decoder::exactParts(const ptx::Operand &list, size_t count) {
  std::vector<ptx::Operand> elements = parts(list);
  if (elements.size() != count) fail(fmt::format("expected {} elements, not {}", count, elements.size()));
  return elements;
}

int64_t Decoder::integer(const ptx::Operand &operand) const {
  if (operand.kind != Kind::Integer) fail("expected an integer constant");
  return operand.value;
}

const Binding &Decoder::binding(const ptx::Operand &operand) {
  const Binding *named = function.find(operand.name, instruction.scope);
  if (named == nullptr) fail(fmt::format("'{}' is not declared", operand.name));
  return *named;
}

std::optional<Operand> Decoder::findRegister(const ptx::Operand &operand) {
  if (operand.kind != Kind::Name) return {};
  const size_t dot = operand.name.find('.');
  const Binding *named = function.find(operand.name.substr(0, dot), instruction.scope);
  if (named == nullptr || named->kind != Binding::Kind::Register) return {};
  size_t element = 0;
  if (dot != std::string::npos) {
    const std::string_view selector = std::string_view(operand.name).substr(dot + 1);
    element = std::min(std::string_view("xyzw").find(selector), std::string_view("rgba").find(selector));
  }
  if (element >= named->registers.size() || (dot == std::string::npos && named->registers.size() > 1))
    fail(fmt::format("'{}' is not one register", operand.name));
  return named->registers[element];
}

Operand Decoder::resized(Operand value, Width width) {
  if (value.width == width) return value;
  if (value.width == Width::Predicate || width == Width::Predicate) fail("a predicate and a number are mixed up");
  const Handler handler = width == Width::Word ? narrowHandler() : widenHandler(false);
  return emit(handler, {temporary(width)}, {value}, Role::Copy).outputs[0];
}

Operand Decoder::addressOf(const Binding &variable, int64_t offset, Width width) {
  const uint64_t address = variable.address + offset + (variable.kind == Binding::Kind::Argument ? kArgumentWindow : 0);
  if (variable.kind == Binding::Kind::Frame) return resized(emitOffset(*this, function.frame, address), width);
  if (variable.kind != Binding::Kind::Shared) return constant(address, width);
  DraftOp &copy = emitCopy(temporary(width), constant(address, width));
  copy.definesSymbol = variable.symbol;
  return copy.outputs[0];
}

Operand Decoder::source(const ptx::Operand &operand, const ptx::Type &type) {
  const Width width = widthOf(type);
  if (operand.kind == Kind::List && operand.elements.size() == 1) return source(operand.elements[0], type);
  if (operand.kind == Kind::List || operand.kind == Kind::Address) fail("expected one register or constant");
  if (operand.kind == Kind::Element) return addIndexOf(operand, source(fixedPartOf(operand), type));
  if (operand.kind != Kind::Name) return constant(literalBits(operand, type), width);

  std::optional<Operand> value = findRegister(operand);
  if (!value) value = readSpecialRegister(*this, operand.name);
  if (!value) return addressOf(binding(operand), operand.value, width);
  value = resized(*value, width);
  if (operand.negated && width != Width::Predicate) fail("only a predicate can be negated");
  if (operand.negated) return emit(negateHandler(), {temporary(width)}, {*value}).outputs[0];
  return operand.value == 0 ? *value : emitOffset(*this, *value, operand.value);
}

Operand Decoder::destination(const ptx::Operand &operand, const ptx::Type &type) {
  const Width width = widthOf(type);
  if (operand.kind == Kind::List && operand.elements.size() == 1) return destination(operand.elements[0], type);
  if (operand.name == "_") return temporary(width);
  const std::optional<Operand> named = findRegister(operand);
  if (!named || operand.value != 0)
    fail(fmt::format("the result must go to a declared register, not '{}'", operand.name));
  if (named->width == width) return *named;
  if (named->width != Width::DoubleWord || width != Width::Word)
    fail(fmt::format("'{}' cannot hold a '.{}'", operand.name, type.name));
  extensions.push_back({*named, temporary(width), type.kind == ptx::Type::Kind::Signed});
  return extensions.back().from;
}

std::vector<Operand> Decoder::sources(const ptx::Operand &list, const ptx::Type &type, size_t count) {
  std::vector<Operand> operands;
  for (const ptx::Operand &part : exactParts(list, count)) operands.push_back(source(part, type));
  return operands;
}

std::vector<Operand> Decoder::destinations(const ptx::Operand &list, const ptx::Type &type, size_t count) {
  std::vector<Operand> operands;
  for (const ptx::Operand &part : exactParts(list, count)) operands.push_back(destination(part, type));
  return operands;
}

/// Of `array[i + 2]`, the address of `array[2]`. As in ptxas, an index counts scalars, also in an array of vectors.
ptx::Operand Decoder::fixedPartOf(const ptx::Operand &element) {
  ptx::Operand start = element.elements[0];
  const ptx::Operand &index = element.elements[1];
  const Binding &array = binding(start);
  if (array.variable == nullptr || array.kind == Binding::Kind::Register)
    fail(fmt::format("'{}' is not an array", start.name));
  start.value =
      int64_t(uint64_t(index.kind == Kind::Name ? index.value : integer(index)) * array.variable->type->bytes());
  return start;
}

Operand Decoder::addIndexOf(const ptx::Operand &element, Operand address) {
  if (element.elements[1].kind != Kind::Name) return address;
  const std::optional<Operand> index = findRegister(element.elements[1]);
  if (!index) fail("an index must be a register or a constant");
  return emitIndexed(*this, address, resized(*index, address.width),
                     binding(element.elements[0]).variable->type->bytes());
}

Address Decoder::address(const ptx::Operand &brackets, ptx::Space space) {
  if (brackets.kind == Kind::Element) {
    Address element = addressOfPart(fixedPartOf(brackets), space);
    element.base = addIndexOf(brackets, element.base);
    if (brackets.elements[1].kind == Kind::Name) element.argument.reset();
    return element;
  }
  if (brackets.kind != Kind::Address || brackets.elements.empty()) fail("expected an address in brackets");
  return addressOfPart(brackets.elements[0], space);
}

Address Decoder::addressOfPart(const ptx::Operand &inside, ptx::Space space) {
  using enum ptx::Space;
  if (space == Param && !function.source.isKernel && std::ranges::count(instruction.modifiers, "param::entry") == 0)
    space = Local;
  const Width width = space == Shared || space == Local ? Width::Word : Width::DoubleWord;
  const ptx::Space holder = space == Param || space == Const ? Global : space;
  if (inside.kind != Kind::Name) return {constant(integer(inside), width), 0, holder};
  if (const std::optional<Operand> base = findRegister(inside)) {
    if (base->width == Width::DoubleWord) return {*base, inside.value, holder};
    const Operand whole = resized(*base, width);
    return {holder == space ? whole : emitWholeAddress(*this, whole, space), inside.value, holder};
  }

  const Binding &variable = binding(inside);
  if (variable.kind == Binding::Kind::Frame) return {function.frame, int64_t(variable.address) + inside.value, Local};
  if (variable.kind == Binding::Kind::Shared)
    return {constant(variable.address), inside.value, Shared, variable.symbol};
  Address global{addressOf(variable, 0, Width::DoubleWord), inside.value, Global};
  if (variable.kind == Binding::Kind::Argument && inside.value == uint16_t(inside.value))
    global.argument = variable.address + inside.value;
  return global;
}

DraftOp &Decoder::emit(Handler handler, std::vector<Operand> outputs, std::vector<Operand> inputs, Role role) {
  return ops.emplace_back(DraftOp{.op = {.run = handler, .guard = function.owner.alwaysTrue(), .role = role},
                                  .info = {instruction.mnemonic(), instruction.ptxLine, callChain},
                                  .outputs = std::move(outputs),
                                  .inputs = std::move(inputs)});
}

DraftOp &Decoder::emitCopy(Operand to, Operand from) {
  DraftOp &copy = emit(copyHandler(to.width), {to}, {from}, Role::Copy);
  copy.isPlainCopy = true;
  return copy;
}

DraftOp &Decoder::emitAccess(Handler handler, Role role, const Address &address, unsigned bytes,
                             std::vector<Operand> outputs, std::vector<Operand> values) {
  values.insert(values.begin(), address.base);
  DraftOp &draft = emit(handler, std::move(outputs), std::move(values), role);
  draft.op.immediate = address.offset;
  draft.op.space = address.space;
  draft.info.symbol = address.symbol;
  draft.touchesShared = address.space == ptx::Space::Shared || address.space == ptx::Space::Generic;
  if (draft.touchesShared) kernel.narrowestAccess = std::min(kernel.narrowestAccess, bytes);
  if ((address.space == ptx::Space::Global || address.space == ptx::Space::Generic) && role != Role::Load &&
      role != Role::Effect)
    kernel.narrowestGlobalWrite = std::min(kernel.narrowestGlobalWrite, bytes);
  return draft;
}

} // namespace tilecheck::exec
