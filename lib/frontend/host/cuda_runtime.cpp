#include "device_properties.h"
#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

constexpr uint64_t kInvalidValueStatus = 1;

const SymbolInfo kProperty{"attribute"};

/// The `__shared__` variables that a kernel's own body declares, whether or not the compiler keeps them.
uint64_t declaredSharedBytes(const FunctionDecl *kernel, const Program &program) {
  llvm::DenseSet<const Decl *> seen;
  uint64_t bytes = 0;
  forEachUse(kernel->getBody(), [&](const Decl *used, bool) {
    if (used->hasAttr<CUDASharedAttr>() && seen.insert(used).second)
      bytes += program.sizeOf(cast<VarDecl>(used)->getType());
  });
  return bytes;
}

uint64_t maxThreadsOf(const FunctionDecl *kernel) {
  const auto *bounds = kernel ? kernel->getMostRecentDecl()->getAttr<CUDALaunchBoundsAttr>() : nullptr;
  if (!bounds || bounds->getMaxThreads()->isValueDependent()) return kMaxBlockThreads;
  const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(kernel->getASTContext());
  return threads && threads->isStrictlyPositive() ? threads->getLimitedValue(kMaxBlockThreads) : kMaxBlockThreads;
}

} // namespace

const FieldDecl *fieldNamed(QualType record, StringRef name) {
  for (const FieldDecl *field : record->getAsRecordDecl()->fields())
    if (field->getName() == name) return field;
  return nullptr;
}

StringRef enumeratorOf(QualType type, const Term &value) {
  if (const EnumDecl *enumeration = type->getAsEnumDecl())
    for (const EnumConstantDecl *enumerator : enumeration->enumerators())
      if (value.is(enumerator->getInitVal().getZExtValue())) return enumerator->getName();
  return "";
}

Term Interpreter::optInAddressOf(const FunctionDecl *kernel) {
  const auto [slot, isNew] = optInSlots.try_emplace(kernel, optInSlots.size());
  Term address = optIns + 8 * slot->second;
  if (isNew && (isWholeProgram ? !program.isOptedInElsewhere(kernel) : !program.mayOptIn(kernel)))
    memory.preset(address, constant(64, UINT64_MAX));
  return address;
}

Term Interpreter::setAttribute(const Call &call) {
  found.usesTarget = true;
  Term status = unknown(call.expression);
  const auto kernels = alternativesOf(call.arguments[0], kMaxKernelChoices);
  if (!kernels || !call.arguments[1].value() ||
      !llvm::all_of(*kernels, [&](const Alternative &one) { return functionAt(one.value) || one.value.is(0); })) {
    memory.forget(optIns);
    return status;
  }
  if (enumeratorOf(call.argumentExpressions[1]->getType(), call.arguments[1]) !=
      "cudaFuncAttributeMaxDynamicSharedMemorySize")
    return status;
  const Term bytes = resize(call.arguments[2], 64), isGranted = atMost(bytes, arch.optInSharedBytes);
  uint64_t staticBytes = 0;
  for (const Alternative &kernel : *kernels) {
    if (kernel.value.is(0)) continue;
    staticBytes = std::max(staticBytes, declaredSharedBytes(functionAt(kernel.value), program));
    const Term address = optInAddressOf(functionAt(kernel.value)), before = memory.load(address, 8, kOptIn);
    // A refusal leaves what was granted before. If nothing was, the site shows what was asked for.
    const bool keepsEarlier = isGranted.is(0) && !before.is(UINT64_MAX) && before.value();
    if (!keepsEarlier) memory.store(address, select(kernel.condition, bytes, before), kOptIn);
  }
  const Term isSure = staticBytes == 0 ? truth(true) : atMost(bytes + staticBytes, arch.optInSharedBytes);
  const Term answer = select(isGranted, select(isSure, status, symbol(status.width(), {status.info().name})),
                             constant(status.width(), kInvalidValueStatus));
  if (answer != status) facts.addRefusal(status, answer);
  return status;
}

void Interpreter::describeOccupancy(const Call &call, StringRef name) {
  found.usesTarget = true;
  const auto answer = [&](size_t argument, uint64_t least, uint64_t most, std::optional<uint64_t> typical) {
    const Term received = memory.load(call.arguments[argument], 4, kProperty);
    SymbolInfo label = received.op() == Op::Symbol ? received.info() : kProperty;
    label.typical = typical;
    Term value = symbol(32, std::move(label));
    facts.add(value, within(value, least, most));
    memory.store(call.arguments[argument], value, kProperty);
    return value;
  };
  if (name.starts_with("cudaOccupancyMaxActiveBlocksPerMultiprocessor")) answer(0, 0, arch.blocksPerSm, std::nullopt);
  if (!name.starts_with("cudaOccupancyMaxPotentialBlockSize") || call.arguments.size() < 5) return;
  const Term &limit = call.arguments[4];
  uint64_t most = maxThreadsOf(functionAt(call.arguments[2]));
  if (limit.value().value_or(0) != 0) most = std::min(most, *limit.value());
  // It picks the largest block of those that fill an SM best. Registers and shared memory can make that a smaller one.
  uint64_t best = most;
  const auto residentThreads = [&](uint64_t threads) {
    return threads * std::min<uint64_t>(arch.blocksPerSm, arch.threadsPerSm / llvm::alignTo(threads, kWarpSize));
  };
  for (uint64_t threads = most / kWarpSize * kWarpSize; threads != 0; threads -= kWarpSize)
    if (residentThreads(threads) > residentThreads(best)) best = threads;
  const bool isTypical = limit.value() && functionAt(call.arguments[2]) && !name.contains("VariableSMem");
  answer(0, 1, INT32_MAX, isTypical ? std::optional(arch.smCount * residentThreads(best) / best) : std::nullopt);
  const Term threads = answer(1, 1, most, isTypical ? std::optional(best) : std::nullopt);
  if (functionAt(call.arguments[2]))
    facts.add(threads, equal(threads & constant(32, kWarpSize - 1), 0) |
                           equal(threads, most % kWarpSize != 0 ? most : 0) |
                           (limit.value() ? truth(false) : equal(threads, limit)));
  if (!limit.value()) facts.add(threads, equal(limit, 0) | atMost(threads, limit));
}

void Interpreter::copyToSymbol(const Call &call) {
  const Term &target = call.arguments[0], &source = call.arguments[1];
  const auto variable =
      llvm::find_if(program.globals, [&](const VarDecl *global) { return addresses.lookup(global) == target; });
  const std::optional<uint64_t> count = call.arguments[2].value(), start = call.arguments[3].value();
  const std::vector<Member> *members = variable != program.globals.end() && count && start
                                           ? program.membersOf((*variable)->getMostRecentDecl()->getType())
                                           : nullptr;
  if (!members || members->empty()) return memory.forget(target);
  steps += members->size();
  for (const Member &member : *members) {
    const uint64_t end = member.offset + member.type.bytes;
    if (end <= *start || member.offset >= *start + *count) continue;
    const bool isWhole = member.offset >= *start && end <= *start + *count;
    const SymbolInfo &label = member.path.empty() ? program.labelOf(*variable) : member.label;
    memory.store(target + member.offset,
                 isWhole ? loadScalar(source + (member.offset - *start), member.type, label)
                         : symbol(member.type.width(), label),
                 label);
  }
}

Term Interpreter::callCuda(const Call &call, StringRef name) {
  const std::vector<Term> &arguments = call.arguments;
  const auto enumerator = [&](size_t index) {
    return enumeratorOf(call.argumentExpressions[index]->getType(), arguments[index]);
  };
  const auto receive = [&](size_t index) {
    passToUnknown(arguments[index], call.argumentExpressions[index], call.argumentExpressions[index]->getType(), false,
                  Origin::Untracked);
  };
  if (!name.consume_back("_ptsz")) name.consume_back("_ptds");
  if (isAnyOf(name, {"cudaLaunchKernel", "cudaLaunchCooperativeKernel"}) && arguments.size() >= 5) {
    recordLaunch(siteAt(call.expression, arguments[1], arguments[2], arguments[4]), arguments[0],
                 argumentArray(arguments[3]));
  } else if (isAnyOf(name, {"cudaLaunchKernelEx", "cudaLaunchKernelExC"})) {
    launchByConfig(call, name);
  } else if (isAnyOf(name,
                     {"cudaGraphAddKernelNode", "cudaGraphKernelNodeSetParams", "cudaGraphExecKernelNodeSetParams"})) {
    launchByNode(call);
    if (name == "cudaGraphAddKernelNode") receive(0);
  } else if (name == "cudaFuncSetAttribute") {
    return setAttribute(call);
  } else if (name.starts_with("cudaGetDeviceProperties") || name == "cudaDeviceGetAttribute") {
    receive(0);
    describeDevice(arguments[0], call.argumentExpressions[0]->getType()->getPointeeType(),
                   name == "cudaDeviceGetAttribute" ? std::optional(enumerator(1)) : std::nullopt);
  } else if (isAnyOf(name, {"cudaMalloc", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc", "cudaMallocAsync"})) {
    const Term buffer = memory.allocate(Memory::Kind::Device);
    memory.store(arguments[0], buffer, kPointer);
    if (arguments.size() > 1 && arguments[1].width() == 64) bufferBytes[buffer] = arguments[1];
  } else if (name.starts_with("cudaFunc") || name.starts_with("cudaOccupancy")) {
    // These ask about a kernel and do not keep its address.
    for (size_t index = 0; index < arguments.size(); ++index) {
      const QualType type = call.argumentExpressions[index]->getType();
      if (type->isPointerType() && !type->isFunctionPointerType() && !type->isVoidPointerType()) receive(index);
    }
    describeOccupancy(call, name);
  } else if (name.starts_with("cudaMemcpyToSymbol") && arguments.size() >= 4) {
    copyToSymbol(call);
  } else if (name.starts_with("cudaMemset") ||
             (isAnyOf(name, {"cudaMemcpy", "cudaMemcpyAsync"}) && enumerator(3).ends_with("ToDevice"))) {
    // The host may read managed memory.
    memory.lend(arguments[0]);
    memory.forgetLent();
  } else if (isAnyOf(name, {"cudaMemcpy", "cudaMemcpyAsync", "cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync"})) {
    if (Memory::isKnown(arguments[1])) memory.escapeContents(arguments[1]);
    overwrite(arguments[0], call.argumentExpressions[0], arguments[2], Origin::Untracked);
  } else if (!name.starts_with("cudaFree")) {
    if (name == "cudaHostRegister") memory.lend(arguments[0]);
    // Whoever has a symbol's address can write it.
    if (name == "cudaGetSymbolAddress") memory.lend(arguments[1]);
    if (name.contains("NodeToSymbol") || name.contains("ParamsToSymbol"))
      llvm::for_each(arguments, [&](const Term &one) {
        if (one.width() == 64) memory.lend(one);
      });
    return {};
  }
  return unknown(call.expression);
}

void Interpreter::describeDevice(const Term &result, QualType type, std::optional<StringRef> attribute) {
  found.usesTarget = true;
  for (const DeviceProperty &property : devicePropertiesOf(arch)) {
    const FieldDecl *field = attribute ? nullptr : fieldNamed(type, property.member);
    if (attribute ? property.attribute.empty() || *attribute != StringRef(property.attribute) : !field) continue;
    const unsigned bytes = field ? program.sizeOf(program.context.getBaseElementType(field->getType())) : 4;
    Term value = constant(8 * bytes, property.value);
    if (!property.isFixed) {
      Term &typical = typicalProperties[property.member];
      if (!typical) {
        typical = symbol(8 * bytes, {std::string(property.member), Origin::Untracked, bytes == 4, property.value});
        facts.add(typical, less(constant(8 * bytes, 0), typical, true));
      }
      value = typical;
    }
    memory.store(result + (field ? program.offsetOf(field) + property.index * bytes : 0), value, kProperty);
  }
}

} // namespace tilecheck::frontend::host
