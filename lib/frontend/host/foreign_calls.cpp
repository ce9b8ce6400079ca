#include "encoding.h"
#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>
#include <fmt/format.h>

// A call of another file's function is kept as a LaunchSite whose arguments are named by where they are: "2" is the
// third parameter, "2.16" the member at that offset in what it is or points to, and "2.16.3" a fact about that tensor.
// A method's object comes after the parameters.
namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

/// The members of a larger object are not passed on.
constexpr size_t kMaxPassedMembers = 256;

QualType targetOf(QualType type) { return type->getPointeeType().isNull() ? type : type->getPointeeType(); }

/// Those of the object that an argument is or points to; null if it is a scalar, an array or a library's handle.
const std::vector<Member> *passedMembersOf(QualType type, Program &program) {
  const CXXRecordDecl *record = targetOf(type)->getAsCXXRecordDecl();
  if (type->isPointerType() ? !record || program.isLibrary(record) : !record && !type->isReferenceType())
    return nullptr;
  const std::vector<Member> *members = program.membersOf(targetOf(type));
  return members && members->size() <= kMaxPassedMembers ? members : nullptr;
}

std::vector<QualType> argumentTypesOf(const FunctionDecl *function) {
  std::vector<QualType> types;
  for (const ParmVarDecl *parameter : function->parameters()) types.push_back(parameter->getType());
  if (const auto *method = dyn_cast<CXXMethodDecl>(function); method && method->isImplicitObjectMemberFunction())
    types.push_back(method->getThisType());
  return types;
}

} // namespace

void Interpreter::passArgument(LaunchSite &call, const std::string &name, const Term &value, QualType type) {
  const auto pass = [&](std::string path, Term part, bool isPointer, bool isDescribed) {
    // Our addresses mean nothing over there, and what this file knows of the memory behind a pointer is left behind.
    if (isPointer && !part.is(0) && (part.op() != Op::Symbol || (!isDescribed && memory.hasUsed(part)))) {
      const Term pointer = symbol(
          64, {"pointer", isInput(part) && isDescribed ? Origin::Input : Origin::Untracked, false, kTypicalPointer});
      call.conditions.push_back(equal(equal(pointer, 0), equal(part, 0)));
      part = pointer;
    }
    call.arguments.push_back({.name = std::move(path),
                              .kind = isPointer ? ArgumentField::Kind::Pointer : ArgumentField::Kind::Integer,
                              .value = part});
  };
  const std::vector<Member> *members = value.is(0) ? nullptr : passedMembersOf(type, program);
  if (const std::optional<ScalarType> scalar = program.scalarTypeOf(type))
    pass(name, value, scalar->isPointer(), members != nullptr);
  if (!members) return;
  steps += members->size();
  for (const Member &member : *members) {
    const std::string path = fmt::format("{}.{}", name, member.offset);
    const Term part = loadScalar(value + member.offset, member.type, member.label);
    pass(path, part, member.type.isPointer(), member.isTensor);
    if (!member.isTensor) continue;
    for (const auto &[index, address] : llvm::enumerate(extentsOf(part)))
      pass(fmt::format("{}.{}", path, index), memory.load(address, 8, member.label), false, false);
    pass(path + ".type", ofTensor(part, [](Tensor &tensor) { return tensor.type; }), false, false);
  }
}

void Interpreter::recordCall(const Call &call) {
  const std::vector<QualType> types = argumentTypesOf(call.callee);
  std::vector<Term> values = call.arguments;
  if (types.size() > call.callee->getNumParams()) values.push_back(call.self);
  if (!call.expression || call.callee->isVariadic() || values.size() != types.size())
    return expose(call.callee->getCanonicalDecl());
  const Term nothing = constant(32, 0);
  LaunchSite site{.grid = {nothing, nothing, nothing},
                  .dynamicBytes = nothing,
                  .optInBytes = nothing,
                  .conditions = memory.state.conditions};
  site.block = site.cluster = site.grid;
  site.place = program.placeOf(call.expression->getExprLoc());
  site.callPath = callPath();
  addRefusals(site);
  for (size_t index = 0; index < values.size(); ++index)
    passArgument(site, std::to_string(index), values[index], types[index]);
  found.sites.emplace_back(call.callee->getCanonicalDecl(), std::move(site));
}

Term Interpreter::receiveArgument(const llvm::StringMap<Term> &passed, const std::string &name, QualType type,
                                  const SymbolInfo &label) {
  const std::optional<ScalarType> scalar = program.scalarTypeOf(type);
  Term value = passed.lookup(name);
  if (scalar && (!value || value.width() != scalar->width())) value = symbol(scalar->width(), label);
  // As in `makeParameter`, no other pointer leads to an object that is passed by value, or to a tensor.
  const bool isOwn = !scalar || holdsTensor(type.getNonReferenceType());
  if (isOwn)
    value = memory.allocate(Memory::Kind::Variable, value && isInput(value) ? Origin::Input : Origin::Untracked);
  if (!isOwn && scalar->isPointer()) memory.setPointee(value, program.aliasTypeOf(targetOf(type)));
  const std::vector<Member> *members = value.is(0) ? nullptr : passedMembersOf(type, program);
  if (!members) return value;
  for (const Member &member : *members) {
    const std::string path = fmt::format("{}.{}", name, member.offset);
    const Term part = passed.lookup(path);
    if (!part || part.width() != member.type.width()) continue;
    memory.preset(value + member.offset, part);
    if (!member.isTensor) continue;
    for (const auto &[index, address] : llvm::enumerate(extentsOf(part)))
      if (const Term extent = passed.lookup(fmt::format("{}.{}", path, index))) memory.preset(address, extent);
    if (const Term elementType = passed.lookup(path + ".type")) tensorOf(part).type = elementType;
  }
  return value;
}

void Interpreter::receiveCall(const LaunchSite &foreign, Call &call) {
  llvm::StringMap<Term> passed;
  for (const ArgumentField &field : foreign.arguments) passed[field.name] = field.value;
  memory.state.conditions = foreign.conditions;
  outerCallPath = {foreign.place};
  llvm::append_range(outerCallPath, foreign.callPath);
  const FunctionDecl *definition = call.callee->getDefinition();
  for (const auto &[index, type] : llvm::enumerate(argumentTypesOf(definition))) {
    if (index == definition->getNumParams())
      call.self = receiveArgument(passed, std::to_string(index), type, kPointer);
    else
      call.arguments.push_back(
          receiveArgument(passed, std::to_string(index), type, program.labelOf(definition->getParamDecl(index))));
  }
}

std::vector<Term> Interpreter::formulaOf(const ValueDecl *declaration) {
  begin(false);
  std::vector<Term> terms;
  Term value;
  if (const auto *function = dyn_cast<FunctionDecl>(declaration)) {
    for (const ParmVarDecl *parameter : function->parameters())
      terms.push_back(symbol(8 * program.sizeOf(parameter->getType()), program.labelOf(parameter)));
    value = follow({.callee = function, .arguments = terms}, function->getDefinition());
  } else {
    value = memory.load(addressOfGlobal(cast<VarDecl>(declaration)), program.sizeOf(declaration->getType()),
                        program.labelOf(declaration));
  }
  // It stands in for a call that changes nothing.
  if (!memory.state.isReachable ||
      !llvm::all_of(symbolsOf(value), [&](const Term &used) { return llvm::is_contained(terms, used); }))
    return {};
  terms.push_back(value);
  return terms;
}

Term Interpreter::importedValue(const ValueDecl *declaration, std::span<const Term> arguments) {
  if (program.others.values.empty() || !declaration->getIdentifier()) return {};
  const auto text = program.others.values.find(program.symbolOf(declaration));
  if (text == program.others.values.end()) return {};
  const std::vector<Term> formula = termsFromText(text->second);
  if (formula.size() != arguments.size() + 1) return {};
  TermMap<Term> given;
  for (const auto &[parameter, argument] : llvm::zip(formula, arguments)) {
    if (parameter.width() != argument.width()) return {};
    given[parameter] = argument;
  }
  return Substitution(std::move(given))(formula.back());
}

} // namespace tilecheck::frontend::host
