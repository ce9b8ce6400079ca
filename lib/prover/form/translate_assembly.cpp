// What inline PTX means to a proof.
#include "translator.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tilecheck::analysis::prover {

using symbolic::Op;

namespace {

/// Any other use may change the operand, store it, or pass it on to a result.
bool servesOnlyAsAddress(const std::vector<PtxEffect> &effects, unsigned operand) {
  const auto isAddressOf = [&](const PtxEffect &effect) {
    return effect.kind == PtxEffect::Kind::Accesses && effect.operand == operand;
  };
  const auto isNamedBy = [&](const PtxEffect &effect) { return llvm::is_contained(effect.otherOperands, operand); };
  return llvm::any_of(effects, isAddressOf) && llvm::none_of(effects, isNamedBy);
}

} // namespace

bool Translator::isInput(const std::vector<ValueId> &operands, unsigned index) {
  return index < operands.size() && operands[index] != kNone;
}

ValueId Translator::conditionOf(const PtxEffect &effect, const std::vector<ValueId> &operands) {
  if (!effect.isPredicated) return kNone;
  if (!effect.deciders || !llvm::all_of(*effect.deciders, [&](unsigned index) { return isInput(operands, index); }))
    return emit({.opcode = Opcode::Varying, .width = 1});
  std::vector<ValueId> deciders;
  for (const unsigned index : *effect.deciders) deciders.push_back(operands[index]);
  return emit({.opcode = Opcode::Pure, .width = 1, .operands = std::move(deciders)});
}

bool Translator::translateAccess(const PtxEffect &effect, const std::vector<ValueId> &operands) {
  if (!isInput(operands, effect.operand)) return false;
  const ValueId offset = number(64, effect.offset);
  emit({.opcode = Opcode::Access,
        .access = effect.access,
        .operands = {compute(Op::Add, 64, {resize(operands[effect.operand], 64, false), offset})},
        .bytes = effect.amount,
        .isShared = effect.isShared,
        .lanes = effect.lanes,
        .condition = conditionOf(effect, operands),
        .alignment = std::min(16U, std::bit_floor(effect.amount))});
  return true;
}

bool Translator::translateEffect(const PtxEffect &effect, const std::vector<ValueId> &operands) {
  using Kind = PtxEffect::Kind;
  switch (effect.kind) {
  case Kind::Accesses: return translateAccess(effect, operands);
  case Kind::MovesAddress: return !effect.makesGeneric;
  case Kind::CommitsCopies: emit({.opcode = Opcode::CommitCopies}); break;
  case Kind::AwaitsCopies:
    if (effect.commitsFirst) emit({.opcode = Opcode::CommitCopies});
    emit({.opcode = Opcode::AwaitCopies, .operands = {number(32, effect.amount)}});
    break;
  case Kind::Barrier: emit({.opcode = Opcode::Barrier}); break;
  case Kind::Traps: emit({.opcode = Opcode::Assume, .operands = {number(1, 0)}}); break;
  default: break;
  }
  if (effect.isFence) fence();
  return effect.kind != Kind::Unknown;
}

std::optional<ValueId> Translator::translatePipeline(const llvm::CallInst &call, const std::vector<PtxEffect> &effects,
                                                     const std::vector<ValueId> &operands) {
  using Kind = PtxEffect::Kind;
  const auto isForTrials = [](const PtxEffect &effect) {
    return effect.kind == Kind::Simulated || effect.kind == Kind::Polls;
  };
  const auto first = llvm::find_if(effects, isForTrials);
  if (first == effects.end()) return std::nullopt;
  const std::string name = "the PTX instruction " + first->mnemonic;
  std::set<unsigned> decisive;
  for (const PtxEffect &effect : effects) {
    const bool isLoneLoad = effects.size() == 1 && isForTrials(effect);
    const bool passesToken = effect.givesToken && effects.size() > 1 && !call.getType()->isVoidTy();
    if ((!effect.isRepeatable && !isLoneLoad) || passesToken) return unmodelled(name);
    decisive.insert(effect.decisiveOperands.begin(), effect.decisiveOperands.end());
  }
  if (!llvm::all_of(decisive, [&](unsigned index) { return isInput(operands, index); })) return unmodelled(name);
  std::vector<ValueId> deciders, data;
  for (unsigned index = 0; index < operands.size(); ++index)
    if (isInput(operands, index)) (decisive.contains(index) ? deciders : data).push_back(operands[index]);
  forbidShared(data, "inline PTX that takes a shared address");

  if (llvm::is_contained(llvm::map_range(effects, std::mem_fn(&PtxEffect::kind)), Kind::Polls))
    return llvm::count_if(effects, isForTrials) == 1 ? poll(call, deciders, name) : unmodelled(name);
  simulated(deciders, name, llvm::any_of(effects, std::mem_fn(&PtxEffect::waits)));
  for (const PtxEffect &effect : effects)
    if (effect.alignment != 1 && isInput(operands, effect.operand))
      form.instructions[simulated({operands[effect.operand]}, name)].alignment = effect.alignment;
  if (first->givesToken && isInteger(call.getType())) return token(call);
  if (!first->mapsAddress) return opaque(Opcode::Varying, call);
  return data.empty() ? repeatable(call, deciders) : unmodelled(name);
}

ValueId Translator::translateAssembly(const llvm::CallInst &call, const std::vector<ValueId> &inputs) {
  using Kind = PtxEffect::Kind;
  const auto *assembly = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  const auto *several = dyn_cast<llvm::StructType>(call.getType());
  const unsigned outputs = several ? several->getNumElements() : call.getType()->isVoidTy() ? 0 : 1;
  std::map<unsigned, int64_t> constants;
  for (const llvm::Use &input : call.args())
    if (const auto *number = dyn_cast<llvm::ConstantInt>(input.get()); number && number->getBitWidth() <= 64)
      constants[outputs + input.getOperandNo()] = number->getSExtValue();
  const std::vector<PtxEffect> effects = effectsOf(assembly->getAsmString(), constants);
  const bool hasOneResult = outputs == 1 && isInteger(call.getType()) && !effects.empty();
  if (hasOneResult && inputs.size() == 1 &&
      llvm::all_of(effects, [](const PtxEffect &effect) { return effect.kind == Kind::MovesAddress; })) {
    if (llvm::any_of(effects, [](const PtxEffect &effect) { return effect.makesGeneric; }))
      madeGeneric.emplace_back(inputs[0], chain);
    return resize(inputs[0], widthOf(call.getType()), false);
  }
  // As `__ffs` finds the lowest bit that is set.
  if (const auto *reversed = inputs.size() == 1 ? dyn_cast<llvm::IntrinsicInst>(call.getArgOperand(0)) : nullptr;
      reversed && reversed->getIntrinsicID() == llvm::Intrinsic::bitreverse &&
      assembly->getAsmString() == "bfind.shiftamt.u32 $0, $1;") {
    const ValueId bits = valueOf(reversed->getArgOperand(0));
    return compute(Op::Select, 32,
                   {compute(Op::Equal, 1, {bits, number(32, 0)}), number(32, UINT32_MAX), countZeros(bits, false)});
  }
  if (hasOneResult && effects.size() == 1 && effects[0].source == "%laneid")
    return emit({.opcode = Opcode::Register, .width = 32, .index = uint32_t(Register::Lane)});

  if (hasOneResult && effects.size() == 1 && effects[0].source == "%dynamic_smem_size")
    return emit({.opcode = Opcode::Register, .width = 32, .index = uint32_t(Register::DynamicBytes)});
  // Every cg::thread_block points to the bytes that the driver reserves, which are no array's.
  const auto onlyComputes = [](const PtxEffect &effect) {
    return effect.kind == Kind::Computes || effect.kind == Kind::MovesAddress;
  };
  const auto readsReserved = [](const PtxEffect &effect) { return effect.source.starts_with("%reserved_smem_offset"); };
  if (inputs.empty() && llvm::any_of(effects, readsReserved) && llvm::all_of(effects, onlyComputes))
    return opaque(Opcode::Varying, call);
  std::vector<ValueId> operands(outputs, kNone), others;
  llvm::append_range(operands, inputs);
  if (const std::optional<ValueId> result = translatePipeline(call, effects, operands)) return *result;
  for (const PtxEffect &effect : effects)
    if (!translateEffect(effect, operands)) unmodelled("the PTX instruction " + effect.mnemonic);
  for (unsigned index = outputs; index < operands.size(); ++index)
    if (!servesOnlyAsAddress(effects, index)) others.push_back(operands[index]);
  forbidShared(others, "inline PTX that takes a shared address");
  if (llvm::all_of(effects, std::mem_fn(&PtxEffect::isPure))) return pure(call, inputs, false);
  const auto isRepeatable = [&](const PtxEffect &effect) { return onlyComputes(effect) && effect.isRepeatable; };
  return llvm::all_of(effects, isRepeatable) ? repeatable(call, inputs) : opaque(Opcode::Varying, call);
}

} // namespace tilecheck::analysis::prover
