#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

constexpr uint64_t kMaxLaunchAttributes = 16;
/// A larger `__constant__` variable is data and not sizes.
constexpr size_t kMaxConstantMembers = 32;

const SymbolInfo kExtent{"extent"}, kAttribute{"attribute"};

} // namespace

SymbolicDim3 Interpreter::clusterOf(const Term &attributes, const Term &count, QualType attributeType) {
  const FieldDecl *id = fieldNamed(attributeType, "id"), *value = fieldNamed(attributeType, "val");
  SymbolicDim3 cluster{constant(32, 1), constant(32, 1), constant(32, 1)};
  const bool isCounted = count.value().value_or(UINT64_MAX) <= kMaxLaunchAttributes;
  for (uint64_t index = 0; index < (isCounted ? *count.value() : 1); ++index) {
    const Term attribute = attributes + index * program.sizeOf(attributeType);
    const StringRef kind =
        isCounted ? enumeratorOf(id->getType(), memory.load(attribute + program.offsetOf(id), 4, kAttribute)) : "";
    for (size_t axis = 0; axis < cluster.size(); ++axis) {
      if (kind.empty()) cluster[axis] = symbol(32, {"clusterDim", Origin::Untracked, false, 1});
      if (kind == "cudaLaunchAttributeClusterDimension")
        cluster[axis] = memory.load(attribute + (program.offsetOf(value) + 4 * axis), 4, kExtent);
    }
  }
  return cluster;
}

void Interpreter::launchByConfig(const Call &call, StringRef name) {
  const QualType config = call.callee->getParamDecl(0)->getType()->getPointeeType();
  const auto member = [&](StringRef field) { return call.arguments[0] + program.offsetOf(fieldNamed(config, field)); };
  const auto read = [&](StringRef field, unsigned bytes) {
    return memory.load(member(field), bytes, program.labelOf(fieldNamed(config, field)));
  };
  LaunchSite site = siteAt(call.expression, member("gridDim"), member("blockDim"), read("dynamicSmemBytes", 8));
  site.cluster =
      clusterOf(read("attrs", 8), read("numAttrs", 4), fieldNamed(config, "attrs")->getType()->getPointeeType());
  if (name == "cudaLaunchKernelExC") return recordLaunch(site, call.arguments[1], argumentArray(call.arguments[2]));
  recordLaunch(site, call.arguments[1], [&](unsigned parameter) -> std::pair<Term, QualType> {
    if (parameter + 2 >= call.arguments.size()) return {temporary(), {}};
    return {call.arguments[parameter + 2], call.argumentExpressions[parameter + 2]->getType()};
  });
}

void Interpreter::launchByNode(const Call &call) {
  const QualType node = call.argumentExpressions.back()->getType()->getPointeeType();
  const auto member = [&](StringRef field) {
    return call.arguments.back() + program.offsetOf(fieldNamed(node, field));
  };
  const auto read = [&](StringRef field, unsigned bytes) {
    return memory.load(member(field), bytes, program.labelOf(fieldNamed(node, field)));
  };
  const Term kernel = read("func", 8);
  // The kernel of a node that was read back from a graph may be any that was launched into it.
  if (!symbolsOf(kernel).empty() && !Memory::holdsAddress(kernel))
    for (const FunctionDecl *any : program.kernels) expose(any);
  recordLaunch(siteAt(call.expression, member("gridDim"), member("blockDim"), read("sharedMemBytes", 4)), kernel,
               argumentArray(read("kernelParams", 8)), true);
}

Interpreter::ArgumentSource Interpreter::argumentArray(const Term &pointers) {
  return [this, pointers](unsigned parameter) {
    return std::pair(memory.load(pointers + uint64_t{8} * parameter, 8, kPointer), QualType());
  };
}

void Interpreter::evaluateLaunch(const CUDAKernelCallExpr *launch) {
  const CallExpr *config = launch->getConfig();
  if (!config || config->getNumArgs() < 4 || config->isTypeDependent()) return skip(launch);
  const Term kernel = evaluate(launch->getCallee());
  // In a lambda, which may also run on the device, Clang puts two more arguments in front.
  const auto written = ArrayRef(config->getArgs(), config->getNumArgs()).take_back(4);
  const Term grid = evaluate(written[0]), block = evaluate(written[1]), bytes = evaluate(written[2]);
  evaluate(written[3]);
  std::vector<Term> arguments;
  for (const Expr *argument : launch->arguments()) {
    const QualType type =
        argument->isGLValue() ? program.context.getLValueReferenceType(argument->getType()) : argument->getType();
    initialize(arguments.emplace_back(temporary()), type, argument, program.labelOf(argument));
  }
  recordLaunch(siteAt(launch, grid, block, bytes), kernel, [&](unsigned parameter) {
    return std::pair(parameter < arguments.size() ? arguments[parameter] : temporary(), QualType());
  });
}

LaunchSite Interpreter::siteAt(const Expr *launch, const Term &grid, const Term &block, const Term &bytes) {
  static const SymbolInfo gridLabels[] = {{"gridDim.x"}, {"gridDim.y"}, {"gridDim.z"}};
  static const SymbolInfo blockLabels[] = {{"blockDim.x"}, {"blockDim.y"}, {"blockDim.z"}};
  LaunchSite site{.place = program.placeOf(launch->getBeginLoc()), .dynamicBytes = resize(bytes, 64)};
  for (size_t axis = 0; axis < 3; ++axis) {
    site.grid[axis] = memory.load(grid + 4 * axis, 4, gridLabels[axis]);
    site.block[axis] = memory.load(block + 4 * axis, 4, blockLabels[axis]);
    site.cluster[axis] = constant(32, 1);
  }
  site.callPath = callPath();
  return site;
}

std::vector<ArgumentField> Interpreter::constantsOf(const FunctionDecl *kernel) {
  std::vector<ArgumentField> fields;
  for (const VarDecl *variable : program.constantsOf(kernel)) {
    const std::vector<Member> *members = program.membersOf(variable->getMostRecentDecl()->getType());
    const Term address = addresses.lookup(variable);
    if (!address || !members || members->size() > kMaxConstantMembers) continue;
    for (const Member &member : *members) {
      if (member.type.isFloat() || member.type.isPointer()) continue;
      SymbolInfo label = member.label;
      label.name = variable->getNameAsString() + member.path;
      const Term value = loadScalar(address + member.offset, member.type, label);
      fields.push_back({.name = label.name,
                        .parameter = kernel->getNumParams(),
                        .bytes = member.type.bytes,
                        .value = value,
                        .variable = program.symbolOf(variable),
                        .variableOffset = uint32_t(member.offset)});
    }
  }
  return fields;
}

void Interpreter::describeBuffers(std::vector<ArgumentField> &fields, std::span<const Term> pointers) {
  TermMap<uint32_t> numbers;
  auto pointer = pointers.begin();
  for (ArgumentField &field : fields) {
    if (field.kind != ArgumentField::Kind::Pointer) continue;
    const Term &address = *pointer++;
    if (!address) continue;
    const auto [start, offset] = Memory::splitOffset(address);
    field.buffer = numbers.try_emplace(start, numbers.size() + 1).first->second;
    field.bufferOffset = offset;
    if (const auto known = bufferBytes.find(start); known != bufferBytes.end()) field.bufferBytes = known->second;
  }
}

void Interpreter::recordLaunch(const LaunchSite &site, const Term &kernel, const ArgumentSource &argument,
                               bool isDeferred) {
  if (!memory.state.isReachable) return;
  const std::optional<std::vector<Alternative>> choices = alternativesOf(kernel, kMaxKernelChoices);
  if (!choices) memory.escape(kernel);
  found.launchesUnknownKernel |= !choices;
  for (const Alternative &choice : choices.value_or(std::vector<Alternative>{})) {
    // The kernels that an unknown pointer may hold were exposed when their addresses were lost.
    const FunctionDecl *function = functionAt(choice.value);
    found.launchesUnknownKernel |= !function && !choice.value.is(0);
    if (!function || !program.kernels.contains(function)) continue;
    LaunchSite &launch = found.sites.emplace_back(function, site).second;
    launch.conditions = memory.state.conditions;
    launch.conditions.push_back(choice.condition);
    addRefusals(launch);
    const Term optIn = optInAddressOf(function);
    const bool hasOptIn = program.mayOptIn(function) || found.exposed.contains(function);
    launch.optInBytes = hasOptIn ? memory.load(optIn, 8, kOptIn) : constant(64, UINT64_MAX);
    std::vector<Term> pointers;
    launch.arguments =
        program.fieldsOf(function, [&](const ParmVarDecl *parameter, const Member &member, const SymbolInfo &label) {
          ++steps;
          const auto [address, type] = argument(parameter->getFunctionScopeIndex());
          Term value;
          if (type.isNull() || ASTContext::hasSameUnqualifiedType(type, parameter->getType()))
            value = loadScalar(address + member.offset, member.type, label);
          else if (const std::optional<ScalarType> given = program.scalarTypeOf(type); given && member.path.empty())
            value = convertScalar(loadScalar(address, *given, label), *given, member.type);
          if (value && member.type.isPointer()) memory.lend(value);
          if (member.type.isPointer()) pointers.push_back(value);
          return value;
        });
    describeBuffers(launch.arguments, pointers);
    if (program.hasDeviceConstants && !isDeferred && !program.capturesStreams)
      llvm::append_range(launch.arguments, constantsOf(function));
  }
  memory.forgetLent();
}

} // namespace tilecheck::frontend::host
