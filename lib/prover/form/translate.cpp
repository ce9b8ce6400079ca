#include "kernel_edits.h"
#include "preparation.h"
#include "translator.h"

#include "tilecheck/core/names.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <map>

#include <set>

namespace tilecheck::analysis::prover {

using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;
using symbolic::Op;

namespace {

constexpr unsigned kSharedAddressSpace = 3;
constexpr size_t kMaxArrays = 64;
constexpr uint64_t kWidestAccess = 16;

std::optional<Op> operationOf(unsigned opcode) {
  using llvm::Instruction;
  static const std::map<unsigned, Op> operations = {
      {Instruction::Add, Op::Add},   {Instruction::Sub, Op::Sub},      {Instruction::Mul, Op::Mul},
      {Instruction::UDiv, Op::UDiv}, {Instruction::SDiv, Op::SDiv},    {Instruction::URem, Op::URem},
      {Instruction::SRem, Op::SRem}, {Instruction::And, Op::And},      {Instruction::Or, Op::Or},
      {Instruction::Xor, Op::Xor},   {Instruction::Shl, Op::Shl},      {Instruction::LShr, Op::LShr},
      {Instruction::AShr, Op::AShr}, {Instruction::Select, Op::Select}};
  const auto found = operations.find(opcode);
  return found == operations.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

KernelForm Translator::run() {
  prepareForProof(function);
  std::set<std::string> dynamicScalars;
  for (const frontend::View &view : kernel.views) {
    form.views.push_back({view.name, view.element.scalar});
    if (view.array && kernel.arrays[*view.array].isDynamic && !view.element.scalar.empty())
      dynamicScalars.insert(view.element.scalar);
  }
  form.mixesDynamicArrays = dynamicScalars.size() > 1;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (llvm::Loop *loop : loops) llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
  llvm::ReversePostOrderTraversal<const llvm::Function *> order(&function);
  for (const llvm::BasicBlock *block : order) blockIds.try_emplace(block, blockIds.size());
  form.blocks.resize(blockIds.size());
  for (const llvm::BasicBlock *block : order) translateBody(*block);
  for (const llvm::BasicBlock *block : order) translateEdges(*block);
  describeLoops(loops);
  const llvm::PostDominatorTree postDominators(function);
  for (const llvm::BasicBlock *block : order)
    if (const auto *join = postDominators.getNode(block)->getIDom(); join && join->getBlock())
      form.blocks[blockIds[block]].join = blockIds[join->getBlock()];
  code = &form.blocks.front().body;
  chain = kNone;
  if (llvm::containsIrreducibleCFG<const llvm::BasicBlock *>(order, loops)) unmodelled("a jump into a loop");
  if (form.arrays.size() > kMaxArrays) unmodelled("so many shared arrays");
  traceSharedAddresses(form);
  settlePipelines();
  for (const auto &[address, place] : madeGeneric) {
    chain = place;
    if (form[address].arrays == 0) unmodelled("a pointer to shared memory whose array is not known");
  }
  return std::move(form);
}

ValueId Translator::emit(Instruction instruction) {
  instruction.chain = chain;
  form.instructions.push_back(std::move(instruction));
  return code->emplace_back(form.instructions.size() - 1);
}

ValueId Translator::number(unsigned width, uint64_t bits) {
  return emit({.opcode = Opcode::Constant, .width = width, .number = bits});
}

ValueId Translator::compute(Op op, unsigned width, std::vector<ValueId> operands) {
  return emit({.opcode = Opcode::Compute, .op = op, .width = width, .operands = std::move(operands)});
}

ValueId Translator::resize(ValueId value, unsigned width, bool isSigned) {
  if (form[value].width == width) return value;
  return compute(width < form[value].width ? Op::Truncate : isSigned ? Op::SignExtend : Op::ZeroExtend, width, {value});
}

ValueId Translator::opaque(Opcode opcode, const Value &result, std::vector<ValueId> operands) {
  return emit({.opcode = opcode, .width = widthOf(result.getType()), .operands = std::move(operands)});
}

ValueId Translator::pure(const Value &result, std::vector<ValueId> operands, bool commutes) {
  const ValueId value = opaque(Opcode::Pure, result, std::move(operands));
  form.instructions[value].commutes = commutes && form[value].operands.size() == 2;
  return value;
}

void Translator::access(AccessKind kind, const Value *address, uint64_t bytes, llvm::MaybeAlign alignment,
                        const Value *stored) {
  Instruction instruction{.opcode = Opcode::Access,
                          .access = kind,
                          .operands = {valueOf(address)},
                          .bytes = uint32_t(bytes),
                          .name = "a copy of unknown length"};
  // The compiler splits an access that is not known to be aligned.
  instruction.alignment =
      std::min({alignment ? alignment->value() : kWidestAccess, std::bit_floor(bytes | 1), kWidestAccess});
  if (stored) instruction.operands.push_back(valueOf(stored));
  instruction.isShared = address->getType()->getPointerAddressSpace() == kSharedAddressSpace;
  emit(std::move(instruction));
}

void Translator::forbidShared(const std::vector<ValueId> &operands, const std::string &name) {
  for (const ValueId operand : operands) emit({.opcode = Opcode::Access, .operands = {operand}, .name = name});
}

ValueId Translator::valueOf(const Value *value) {
  if (const auto found = values.find(value); found != values.end()) return found->second;
  std::vector<ValueId> *const current = std::exchange(code, &form.prologue);
  const ValueId translated = translateFixed(*value);
  code = current;
  return values[value] = translated;
}

ValueId Translator::sharedAddress(const llvm::GlobalVariable &variable) {
  const bool isDynamic = variable.getName() == frontend::kDynamicSymbol;
  const auto declared = llvm::find_if(kernel.arrays, [&](const frontend::SharedArray &array) {
    return isDynamic ? array.isDynamic : array.symbol == variable.getName();
  });
  form.arrays.push_back(
      {declared != kernel.arrays.end() ? declared->name : variable.getName().str(),
       isDynamic ? std::nullopt : std::optional<uint64_t>(layout.getTypeAllocSize(variable.getValueType())),
       variable.getAlign().valueOrOne().value()});
  return emit({.opcode = Opcode::SharedAddress, .index = uint32_t(std::min(form.arrays.size(), kMaxArrays) - 1)});
}

ValueId Translator::translateFixed(const Value &value) {
  const unsigned width = widthOf(value.getType());
  if (const auto *parameter = dyn_cast<llvm::Argument>(&value)) {
    if (!parameter->hasByValAttr()) return argument(*parameter, 0, value.getType());
    const bool isConstant = isConstantParameter(*parameter);
    return emit({.opcode = isConstant ? Opcode::Uniform : Opcode::Varying, .isRepeatable = isConstant});
  }
  if (const auto *integer = dyn_cast<llvm::ConstantInt>(&value); integer && isInteger(value.getType()))
    return number(width, integer->getZExtValue());
  if (const auto *real = dyn_cast<llvm::ConstantFP>(&value); real && isNumber(value.getType()))
    return number(width, real->getValueAPF().bitcastToAPInt().getZExtValue());
  if (isa<llvm::ConstantPointerNull>(value)) return number(width, 0);
  if (isa<llvm::UndefValue>(value)) return opaque(Opcode::Varying, value);
  if (const auto *variable = dyn_cast<llvm::GlobalVariable>(&value);
      variable && variable->getAddressSpace() == kSharedAddressSpace)
    return sharedAddress(*variable);
  if (isa<llvm::GlobalValue>(value)) return opaque(Opcode::Uniform, value);
  if (isa<llvm::ConstantExpr>(value)) return translateOperator(llvm::cast<llvm::Operator>(value));
  const auto *aggregate = dyn_cast<llvm::ConstantAggregate>(&value);
  return opaque(Opcode::Pure, value, aggregate ? valuesOf(aggregate->operand_values()) : std::vector<ValueId>());
}

ValueId Translator::argument(const llvm::Argument &parameter, uint64_t offset, llvm::Type *type) {
  return emit({.opcode = Opcode::Argument,
               .width = widthOf(type),
               .number = offset,
               .index = parameter.getArgNo(),
               .bytes = uint32_t(layout.getTypeStoreSize(type))});
}

ValueId Translator::translateComparison(const llvm::ICmpInst &comparison) {
  using llvm::CmpInst;
  ValueId left = valueOf(comparison.getOperand(0)), right = valueOf(comparison.getOperand(1));
  const CmpInst::Predicate predicate = comparison.getPredicate();
  const bool isNegated =
      predicate == CmpInst::ICMP_NE || (comparison.isRelational() && CmpInst::isNonStrictPredicate(predicate));
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate)) std::swap(left, right);
  const ValueId result = compute(comparison.isEquality() ? Op::Equal
                                 : comparison.isSigned() ? Op::SLess
                                                         : Op::ULess,
                                 1, {left, right});
  return isNegated ? negate(result) : result;
}

ValueId Translator::translateOffset(const llvm::GEPOperator &offset) {
  llvm::SmallMapVector<Value *, llvm::APInt, 4> scaled;
  const unsigned width = layout.getIndexTypeSizeInBits(offset.getType());
  llvm::APInt fixed(width, 0);
  if (!offset.collectOffset(layout, width, scaled, fixed))
    return opaque(Opcode::Pure, offset, valuesOf(offset.operand_values()));
  ValueId address = compute(Op::Add, 64, {valueOf(offset.getPointerOperand()), number(64, fixed.getSExtValue())});
  for (const auto &[index, scale] : scaled) {
    ValueId distance = resize(valueOf(index), 64, true);
    if (!scale.isOne()) distance = compute(Op::Mul, 64, {distance, number(64, scale.getSExtValue())});
    address = compute(Op::Add, 64, {address, distance});
  }
  return address;
}

ValueId Translator::translateOperator(const llvm::Operator &operation) {
  const bool isOnIntegers =
      isInteger(operation.getType()) &&
      llvm::all_of(operation.operand_values(), [](const Value *operand) { return isInteger(operand->getType()); });
  const unsigned opcode = operation.getOpcode(), width = widthOf(operation.getType());
  if (isOnIntegers) {
    if (const auto *offset = dyn_cast<llvm::GEPOperator>(&operation)) return translateOffset(*offset);
    if (const auto *comparison = dyn_cast<llvm::ICmpInst>(&operation)) return translateComparison(*comparison);
    if (const auto *cast = dyn_cast<llvm::AddrSpaceCastOperator>(&operation);
        cast && cast->getSrcAddressSpace() == kSharedAddressSpace)
      madeGeneric.emplace_back(valueOf(cast->getPointerOperand()), chain);
    if (llvm::Instruction::isCast(opcode))
      return resize(valueOf(operation.getOperand(0)), width, opcode == llvm::Instruction::SExt);
    if (const std::optional<Op> op = operationOf(opcode))
      return compute(*op, width, valuesOf(operation.operand_values()));
  }
  if (opcode == llvm::Instruction::BitCast && isNumber(operation.getType()) &&
      isNumber(operation.getOperand(0)->getType()))
    return valueOf(operation.getOperand(0));
  return pure(operation, valuesOf(operation.operand_values()), llvm::Instruction::isCommutative(opcode));
}

ValueId Translator::translateLoad(const llvm::LoadInst &load) {
  const Value *address = load.getPointerOperand();
  llvm::APInt offset(layout.getIndexTypeSizeInBits(address->getType()), 0);
  const auto *parameter = dyn_cast<llvm::Argument>(address->stripAndAccumulateConstantOffsets(layout, offset, true));
  if (parameter && parameter->hasByValAttr() && form[valueOf(parameter)].opcode == Opcode::Uniform)
    return argument(*parameter, offset.getZExtValue(), load.getType());
  access(load.isAtomic() ? AccessKind::Atomic : AccessKind::Read, address, layout.getTypeStoreSize(load.getType()),
         load.getAlign());
  // Such a load is meant to see what others write meanwhile.
  const bool isRacing = load.isAtomic() || (load.isVolatile() && load.getPointerAddressSpace() != kSharedAddressSpace);
  const bool isTexel = address->getName().starts_with(frontend::kTexelPrefix);
  if (isRacing) return emit({.opcode = Opcode::Varying, .width = widthOf(load.getType()), .isData = isTexel});
  const ValueId value = opaque(Opcode::Load, load, {valueOf(address)});
  form.instructions[value].isShared = load.getPointerAddressSpace() == kSharedAddressSpace && isNumber(load.getType());
  form.instructions[value].isLocal = isa<llvm::AllocaInst>(llvm::getUnderlyingObjectAggressive(address));
  return value;
}

std::optional<std::pair<const llvm::Argument *, uint64_t>> Translator::placeInParameter(const Value &value) const {
  if (const auto *parameter = dyn_cast<llvm::Argument>(&value)) return std::pair(parameter, 0);
  const auto *part = dyn_cast<llvm::ExtractValueInst>(&value);
  auto place = part ? placeInParameter(*part->getAggregateOperand()) : std::nullopt;
  if (!place) return place;
  llvm::IRBuilder<> builder(value.getContext());
  llvm::SmallVector<Value *> indices{builder.getInt32(0)};
  for (const unsigned index : part->indices()) indices.push_back(builder.getInt32(index));
  place->second += layout.getIndexedOffsetInType(part->getAggregateOperand()->getType(), indices);
  return place;
}

ValueId Translator::translateInstruction(const llvm::Instruction &instruction) {
  if (const auto *call = dyn_cast<llvm::CallInst>(&instruction)) return translateCall(*call);
  if (const auto *load = dyn_cast<llvm::LoadInst>(&instruction)) return translateLoad(*load);
  if (const auto *part = dyn_cast<llvm::ExtractValueInst>(&instruction); part && isNumber(part->getType()))
    if (const auto place = placeInParameter(*part)) return argument(*place->first, place->second, part->getType());
  if (const auto *store = dyn_cast<llvm::StoreInst>(&instruction)) {
    access(store->isAtomic() ? AccessKind::Atomic : AccessKind::Write, store->getPointerOperand(),
           layout.getTypeStoreSize(store->getValueOperand()->getType()), store->getAlign(), store->getValueOperand());
  } else if (isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    const Value *stored = instruction.getOperand(instruction.getNumOperands() - 1);
    access(AccessKind::Atomic, instruction.getOperand(0), layout.getTypeStoreSize(stored->getType()), {}, stored);
  } else if (!isa<llvm::AllocaInst, llvm::FenceInst>(instruction)) {
    if (instruction.mayReadOrWriteMemory()) unmodelled(std::string("the instruction ") + instruction.getOpcodeName());
    return translateOperator(llvm::cast<llvm::Operator>(instruction));
  }
  return instruction.getType()->isVoidTy() ? kNone : opaque(Opcode::Varying, instruction);
}

void Translator::translateBody(const llvm::BasicBlock &source) {
  Block &block = form.blocks[blockIds[&source]];
  for (const llvm::Instruction &instruction : source) {
    if (const llvm::DebugLoc &location = instruction.getDebugLoc(); location && location.getLine() != 0)
      chain = location.getLine() - 1;
    code = isa<llvm::PHINode>(instruction) ? &block.phis : &block.body;
    if (isa<llvm::UnreachableInst>(instruction))
      emit({.opcode = Opcode::Assume, .operands = {number(1, 0)}});
    else if (instruction.isTerminator() && !isa<llvm::BranchInst, llvm::SwitchInst, llvm::ReturnInst>(instruction))
      unmodelled("a computed jump");
    if (instruction.isTerminator() || instruction.hasMetadata(kChecksTake)) continue;
    if (instruction.hasMetadata(kChecksPost)) {
      form.instructions[simulated({valueOf(instruction.getOperand(0))}, "a relayed datum")].relays = true;
      continue;
    }
    const size_t firstEmitted = form.instructions.size();
    const ValueId value =
        isa<llvm::PHINode>(instruction) ? opaque(Opcode::Phi, instruction) : translateInstruction(instruction);
    values[&instruction] = value;
    if (instruction.hasMetadata(kRelays))
      for (Instruction &emitted : std::span(form.instructions).subspan(firstEmitted)) emitted.relays = true;
  }
}

void Translator::translateEdges(const llvm::BasicBlock &source) {
  Block &block = form.blocks[blockIds[&source]];
  const auto addEdge = [&](const llvm::BasicBlock *target, uint64_t when) {
    Edge &edge = block.edges.emplace_back(Edge{blockIds[target], when});
    for (const llvm::PHINode &phi : target->phis()) {
      edge.arguments.push_back(valueOf(phi.getIncomingValueForBlock(&source)));
      form.instructions[values[&phi]].operands.push_back(edge.arguments.back());
    }
  };
  if (const auto *branch = dyn_cast<llvm::BranchInst>(source.getTerminator())) {
    for (unsigned index = 0; index < branch->getNumSuccessors(); ++index) addEdge(branch->getSuccessor(index), 1);
    if (branch->isConditional()) block.selector = valueOf(branch->getCondition());
  } else if (const auto *choice = dyn_cast<llvm::SwitchInst>(source.getTerminator())) {
    for (const auto &arm : choice->cases()) addEdge(arm.getCaseSuccessor(), arm.getCaseValue()->getLimitedValue());
    addEdge(choice->getDefaultDest(), 0);
    const ValueId selector = valueOf(choice->getCondition());
    block.selector = selector;
  }
}

void Translator::describeLoops(const llvm::LoopInfo &loops) {
  llvm::DenseMap<const llvm::Loop *, LoopId> ids{{nullptr, kNone}};
  for (const llvm::Loop *source : loops.getLoopsInPreorder()) {
    const LoopId id = ids[source] = form.loops.size();
    Loop &loop = form.loops.emplace_back(Loop{blockIds[source->getHeader()], ids[source->getParentLoop()]});
    for (const llvm::BasicBlock *block : source->blocks())
      form.blocks[loop.blocks.emplace_back(blockIds[block])].loop = id;
    llvm::sort(loop.blocks);
  }
}

KernelForm translate(const frontend::MarkedKernel &kernel) {
  llvm::ValueToValueMapTy copies;
  llvm::Function *copy = llvm::CloneFunction(kernel.function, copies);
  KernelForm form = Translator(kernel, *copy).run();
  copy->eraseFromParent();
  return form;
}

} // namespace tilecheck::analysis::prover
