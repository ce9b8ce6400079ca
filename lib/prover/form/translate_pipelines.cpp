// The instructions that two symbolic threads cannot follow, and that a complete trial can.
#include "translator.h"

namespace tilecheck::analysis::prover {

ValueId Translator::repeatable(const llvm::Value &result, std::vector<ValueId> operands) {
  const ValueId value = opaque(Opcode::Varying, result, std::move(operands));
  form.instructions[value].isRepeatable = true;
  return value;
}

ValueId Translator::simulated(std::vector<ValueId> deciders, std::string name, bool waits) {
  return emit({.opcode = Opcode::Simulated, .operands = std::move(deciders), .name = std::move(name), .waits = waits});
}

ValueId Translator::poll(const llvm::CallInst &call, std::vector<ValueId> deciders, std::string name) {
  if (!isInteger(call.getType())) return unmodelled(std::move(name));
  const ValueId attempt = simulated(std::move(deciders), std::move(name), true);
  return polls.emplace_back(Poll{attempt, number(widthOf(call.getType()), 1)}).result;
}

// All that a wait takes from a token is the phase of its arrival, so a number for each arrival can stand for it.
ValueId Translator::token(const llvm::CallInst &call) {
  return *tokens.insert(number(widthOf(call.getType()), tokens.size() + 1)).first;
}

void Translator::fence() { fences.insert(simulated({}, "")); }

std::optional<ValueId> Translator::translatePipelineCall(const llvm::CallInst &call, llvm::StringRef name,
                                                         const std::vector<ValueId> &arguments) {
  const std::string what = "a call of " + name.str();
  if (!name.consume_front("llvm.nvvm.")) return std::nullopt;
  if (name.starts_with("mbarrier.test.wait") || name.starts_with("mbarrier.try.wait"))
    return poll(call, arguments, what);
  const bool isBarrier = name.starts_with("barrier.cluster.") || name.starts_with("barrier.cta.sync") ||
                         name.starts_with("barrier.cta.arrive");
  const bool isMbarrier =
      name.starts_with("mbarrier.in") || name.starts_with("mbarrier.arrive") || name.starts_with("cp.async.mbarrier.");
  if (!isBarrier && !isMbarrier && !name.starts_with("mapa")) return std::nullopt;
  simulated(arguments, what, isBarrier && !name.contains("arrive"));
  if (call.getType()->isVoidTy()) return kNone;
  return isMbarrier ? token(call) : repeatable(call, arguments);
}

void Translator::settlePipelines() {
  const auto isForTrials = [&](ValueId value) {
    return form[value].opcode == Opcode::Simulated && !fences.contains(value);
  };
  if (llvm::none_of(llvm::seq<ValueId>(form.instructions.size()), isForTrials)) {
    // Without those, a fence orders nothing that a proof rests on.
    for (Block &block : form.blocks) std::erase_if(block.body, [&](ValueId value) { return fences.contains(value); });
    return;
  }
  if (!polls.empty() && !pollsOnlyRetry(form, polls)) {
    chain = form[polls.front().attempt].chain;
    unmodelled("an attempt at an mbarrier that is not simply repeated until it succeeds");
  }
  std::set<ValueId> holders = tokens;
  const auto holdsToken = [&](ValueId value) { return holders.contains(value); };
  for (size_t count = 0; std::exchange(count, holders.size()) != holders.size();)
    for (ValueId value = 0; value < form.instructions.size(); ++value)
      if (form[value].opcode != Opcode::Simulated && form[value].opcode != Opcode::Access &&
          llvm::any_of(form[value].operands, holdsToken))
        holders.insert(value);
  if (llvm::any_of(holders,
                   [&](ValueId value) { return !tokens.contains(value) && form[value].opcode != Opcode::Phi; }) ||
      llvm::any_of(form.blocks, [&](const Block &block) { return holdsToken(block.selector); }))
    for (const ValueId value : tokens) form.instructions[value].opcode = Opcode::Varying;
}

} // namespace tilecheck::analysis::prover
