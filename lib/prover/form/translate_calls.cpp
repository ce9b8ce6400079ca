// What markers, intrinsics and the calls that were not inlined mean to a proof.
#include "translator.h"

#include "tilecheck/core/names.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tilecheck::analysis::prover {

using llvm::dyn_cast;
using llvm::isa;
using llvm::StringRef;
using symbolic::Op;

namespace {

bool startsWithAny(StringRef name, std::initializer_list<StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

/// Whether a recursive function, which was not inlined, only computes its result from its arguments.
bool isSelfContained(const llvm::Function &function) {
  return llvm::all_of(llvm::instructions(function), [&](const llvm::Instruction &instruction) {
    const auto *call = dyn_cast<llvm::CallInst>(&instruction);
    return call ? call->getCalledFunction() == &function
                : !instruction.mayReadOrWriteMemory() && !isa<llvm::AllocaInst, llvm::UnreachableInst>(instruction);
  });
}

Exchange exchangeOf(const llvm::CallInst &call, StringRef name) {
  if (!isNumber(call.getType())) return Exchange::Other;
  if (name.starts_with("llvm.nvvm.shfl.sync.bfly.")) return Exchange::Butterfly;
  if (name.starts_with("llvm.nvvm.shfl.sync.idx.")) return Exchange::FromLane;
  return name.starts_with("llvm.nvvm.vote.") && name.ends_with(".sync") ? Exchange::SameForAll : Exchange::Other;
}

} // namespace

void Translator::translateMarker(const llvm::CallInst &call) {
  using Kind = frontend::Marker::Kind;
  const frontend::Marker &marker = kernel.markers[llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue()];
  if (marker.kind == Kind::Return) emit({.opcode = Opcode::Return});
  if (marker.kind != Kind::Index && marker.kind != Kind::Member && marker.kind != Kind::Overrun) return;
  emit({.opcode = Opcode::CheckIndex,
        .operands = {valueOf(call.getArgOperand(1))},
        .number = marker.extent,
        .name = marker.member});
}

std::optional<ValueId> Translator::translateRegister(const llvm::CallInst &call, StringRef name) {
  static const std::map<StringRef, Register> registers = {{"tid", Register::ThreadIndex},
                                                          {"ntid", Register::BlockSize},
                                                          {"ctaid", Register::BlockIndex},
                                                          {"nctaid", Register::GridSize},
                                                          {"laneid", Register::Lane}};
  if (!name.consume_front("llvm.nvvm.read.ptx.sreg.")) return std::nullopt;
  if (name == "warpsize") return number(32, kWarpSize);
  const auto [kind, axis] = name.split('.');
  const auto found = registers.find(kind);
  // A trial runs every block of a cluster.
  if (name.starts_with("cluster.cta") || name.starts_with("cluster.ncta")) return repeatable(call, {});
  if (found == registers.end() || axis == "w") return opaque(Opcode::Varying, call);
  return emit({.opcode = Opcode::Register,
               .width = 32,
               .number = axis.empty() ? 0 : uint64_t(axis[0] - 'x'),
               .index = uint32_t(found->second)});
}

// Each step asks whether half of what is left is zero.
ValueId Translator::countZeros(ValueId value, bool areLeading) {
  const unsigned width = form[value].width;
  const ValueId zero = number(width, 0);
  const Op keeps = areLeading ? Op::LShr : Op::Shl, drops = areLeading ? Op::Shl : Op::LShr;
  ValueId count = resize(compute(Op::Equal, 1, {value, zero}), width, false);
  for (unsigned bits = width / 2; bits != 0; bits /= 2) {
    const ValueId step = number(width, bits), part = compute(keeps, width, {value, number(width, width - bits)});
    const ValueId isZero = compute(Op::Equal, 1, {part, zero});
    count = compute(Op::Add, width, {count, compute(Op::Select, width, {isZero, step, zero})});
    value = compute(Op::Select, width, {isZero, compute(drops, width, {value, step}), value});
  }
  return count;
}

std::optional<ValueId> Translator::translateArithmetic(const llvm::CallInst &call, StringRef name,
                                                       const std::vector<ValueId> &arguments) {
  if (!isInteger(call.getType())) return std::nullopt;
  const unsigned width = widthOf(call.getType());
  if (name.starts_with("llvm.expect.")) return arguments[0];
  if (name == frontend::kViewFunction) {
    const ValueId view = compute(Op::Add, width, {arguments[0], number(width, 0)});
    form.instructions[view].madeView = form[arguments[1]].number;
    return view;
  }
  if (startsWithAny(name, {"llvm.smin.", "llvm.smax.", "llvm.umin.", "llvm.umax."})) {
    const ValueId isLess = compute(name.starts_with("llvm.s") ? Op::SLess : Op::ULess, 1, arguments);
    const bool wantsLeast = name.contains("min.");
    return compute(Op::Select, width, {isLess, arguments[wantsLeast ? 0 : 1], arguments[wantsLeast ? 1 : 0]});
  }
  if (startsWithAny(name, {"llvm.ctlz.", "llvm.cttz."}) && std::has_single_bit(width))
    return countZeros(arguments[0], name.starts_with("llvm.ctlz."));
  if (name.starts_with("llvm.abs.")) {
    const ValueId zero = number(width, 0);
    return compute(
        Op::Select, width,
        {compute(Op::SLess, 1, {arguments[0], zero}), compute(Op::Sub, width, {zero, arguments[0]}), arguments[0]});
  }
  if (!name.starts_with("llvm.nvvm.mul24.")) return std::nullopt;
  const auto low = [&](ValueId value) { return resize(resize(value, 24, false), width, name.ends_with(".i")); };
  return compute(Op::Mul, width, {low(arguments[0]), low(arguments[1])});
}

std::optional<ValueId> Translator::translateSynchronization(const llvm::CallInst &call, StringRef name,
                                                            const std::vector<ValueId> &arguments) {
  if (name == "llvm.nvvm.bar.warp.sync") return emit({.opcode = Opcode::WarpBarrier, .operands = arguments});
  if (startsWithAny(name, {"llvm.nvvm.membar", "llvm.nvvm.fence"})) {
    fence();
    return kNone;
  }
  if (startsWithAny(name, {"llvm.nvvm.shfl", "llvm.nvvm.vote", "llvm.nvvm.match", "llvm.nvvm.redux"}))
    return emit({.opcode = Opcode::Exchange,
                 .width = widthOf(call.getType()),
                 .operands = arguments,
                 .index = uint32_t(exchangeOf(call, name))});
  const bool isNumbered =
      startsWithAny(name, {"llvm.nvvm.barrier.cta.sync", "llvm.nvvm.barrier.cta.red"}) && name.ends_with(".all");
  if (!name.starts_with("llvm.nvvm.barrier0") &&
      (!isNumbered || form[arguments[0]].opcode != Opcode::Constant || form[arguments[0]].number != 0))
    return std::nullopt;
  emit({.opcode = Opcode::Barrier});
  return opaque(Opcode::Uniform, call);
}

std::optional<ValueId> Translator::translateMemoryCall(const llvm::CallInst &call, StringRef name,
                                                       const std::vector<ValueId> &arguments) {
  if (const auto *fill = dyn_cast<llvm::MemIntrinsic>(&call)) {
    const auto *length = dyn_cast<llvm::ConstantInt>(fill->getLength());
    const uint64_t bytes = length ? length->getLimitedValue(UINT32_MAX / 2) : 0;
    const auto *copy = dyn_cast<llvm::MemTransferInst>(fill);
    if (length && bytes == 0) return kNone;
    if (copy) access(AccessKind::Read, copy->getRawSource(), bytes, copy->getSourceAlign().valueOrOne());
    access(AccessKind::Write, fill->getRawDest(), bytes, fill->getDestAlign().valueOrOne(),
           copy ? nullptr : fill->getArgOperand(1));
    return kNone;
  }
  if (name.starts_with("llvm.nvvm.ldu.")) return opaque(Opcode::Load, call, {arguments[0]});
  if (name.starts_with("llvm.nvvm.atomic.")) {
    access(AccessKind::Atomic, call.getArgOperand(0), layout.getTypeStoreSize(call.getType()), {},
           call.getArgOperand(call.arg_size() - 1));
    return opaque(Opcode::Varying, call);
  }
  if (name == "llvm.nvvm.cp.async.commit.group" || name == "llvm.nvvm.cp.async.wait.all")
    emit({.opcode = Opcode::CommitCopies});
  if (name == "llvm.nvvm.cp.async.commit.group") return kNone;
  if (name.starts_with("llvm.nvvm.cp.async.wait."))
    return emit({.opcode = Opcode::AwaitCopies, .operands = {arguments.empty() ? number(32, 0) : arguments[0]}});
  if (startsWithAny(name, {"llvm.nvvm.cp.async.ca.", "llvm.nvvm.cp.async.cg."})) {
    access(AccessKind::AsyncWrite, call.getArgOperand(0), name.contains(".16") ? 16 : name.contains(".8") ? 8 : 4, {});
    return kNone;
  }
  if (!name.starts_with("llvm.nvvm.wmma.") || (!name.contains(".load.") && !name.contains(".store.")))
    return std::nullopt;
  const std::optional<MatrixLayout> matrix = matrixLayoutOf(name);
  if (!matrix) return unmodelled("a call of " + name.str());
  const ValueId pitch = name.contains(".stride") ? resize(arguments.back(), 64, false) : number(64, matrix->length);
  const ValueId line = emit({.opcode = Opcode::AnyBelow, .number = matrix->lines});
  const ValueId offset = compute(Op::Mul, 64, {line, compute(Op::Mul, 64, {pitch, number(64, matrix->elementBytes)})});
  emit({.opcode = Opcode::Access,
        .access = name.contains(".load.") ? AccessKind::Read : AccessKind::Write,
        .operands = {compute(Op::Add, 64, {arguments[0], offset})},
        .bytes = matrix->length * matrix->elementBytes,
        .isCollective = true,
        .alignment = std::min(16U, matrix->length * matrix->elementBytes)});
  return opaque(Opcode::Varying, call);
}

ValueId Translator::translateCall(const llvm::CallInst &call) {
  const std::vector<ValueId> arguments = valuesOf(call.args());
  if (call.isInlineAsm()) return translateAssembly(call, arguments);
  const llvm::Function *callee = call.getCalledFunction();
  const StringRef name = callee ? callee->getName() : "";
  if (name == frontend::kMarkFunction) {
    translateMarker(call);
    return kNone;
  }
  if (name == "llvm.assume") return emit({.opcode = Opcode::Assume, .operands = arguments});
  if (name == "llvm.trap" || name == "__assertfail")
    return emit({.opcode = Opcode::Assume, .operands = {number(1, 0)}});
  if (const auto result = translateRegister(call, name)) return *result;
  for (const auto translate : {&Translator::translateArithmetic, &Translator::translateSynchronization,
                               &Translator::translateMemoryCall, &Translator::translatePipelineCall})
    if (const auto result = (this->*translate)(call, name, arguments)) return *result;

  if (callee && !callee->isDeclaration() && isSelfContained(*callee)) return opaque(Opcode::Pure, call, arguments);
  const bool isIntrinsic = callee && callee->isIntrinsic();
  if (isIntrinsic && callee->doesNotAccessMemory() && !callee->isConvergent() && !name.contains("mapa"))
    return pure(call, arguments, call.isCommutative() || startsWithAny(name, {"llvm.nvvm.fmax", "llvm.nvvm.fmin"}));
  const std::string what =
      callee ? "a call of " + (isIntrinsic ? name.str() : sourceName(name)) : "a call through a pointer";
  if (!startsWithAny(name, {"llvm.lifetime", "llvm.experimental.noalias", "llvm.invariant", "llvm.nvvm.tex",
                            "llvm.nvvm.tld4", "llvm.nvvm.su", "llvm.nvvm.mma", "llvm.nvvm.wmma", "llvm.nvvm.activemask",
                            "llvm.nvvm.nanosleep", "llvm.nvvm.div", "llvm.nvvm.sqrt"}) &&
      name != "vprintf" && name != "malloc" && name != "free")
    unmodelled(what);
  forbidShared(arguments, what);
  return opaque(Opcode::Varying, call);
}

} // namespace tilecheck::analysis::prover
