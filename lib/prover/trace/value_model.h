#pragma once

#include "guard.h"
#include "kernel_form.h"
#include "proof_context.h"

#include <map>

namespace tilecheck::analysis::prover {

/// The values of a kernel's instructions for one symbolic thread, each as it was last computed.
/// The arguments must outlive it.
class ValueModel {
public:
  ValueModel(const KernelForm &form, ProofContext &proofContext)
      : form(form), proofContext(proofContext), values(form.instructions.size()) {}

  /// The threads that go through the trips of the enclosing loops together.
  Scope together = Scope::Block;
  /// What holds where the thread stands; null for nothing.
  const Guard *guard = nullptr;
  /// How many barriers of either kind it has passed.
  uint32_t barriers = 0;

  const Term &operator[](ValueId value) const { return values[value]; }
  /// For any instruction that gives a value but a phi.
  void compute(ValueId value) { set(value, evaluate(form[value])); }
  void set(ValueId value, const Term &term);
  /// The low 32 bits, computed in 32 bits as far as possible.
  Term narrow(const Term &term);
  /// For wherever shared memory may change, or the thread may come again.
  void forgetLoads() { recentLoads.clear(); }

private:
  Term load(const Instruction &instruction);
  Term evaluate(const Instruction &instruction);
  Term argument(const Instruction &instruction);
  Term readRegister(const Instruction &instruction);
  Term calculate(const Instruction &instruction);
  bool holdsForAnyLayout(const Instruction &instruction);
  Term functionOf(const Instruction &instruction);
  /// For a new symbol that the instruction's operands decide. Returns it.
  Term determinedBy(const Instruction &instruction, const Term &symbol,
                    Derivation::Kind kind = Derivation::Kind::Repeatable);
  bool isWholeWarpHere();
  Term exchange(const Instruction &instruction);
  Term noteReductionStep(const Instruction &instruction, const Term &result);
  Term valueOfWarp(unsigned width) { return proofContext.unknown(width, std::max(Scope::Warp, together)); }

  const KernelForm &form;
  ProofContext &proofContext;
  std::vector<Term> values;
  symbolic::TermMap<Term> narrowed;
  /// Addresses in shared memory, and what they hold.
  std::vector<std::pair<Term, Term>> recentLoads;
  /// For the result of a butterfly shuffle, its value and the bit of the lane that it flips.
  symbolic::TermMap<std::pair<Term, uint32_t>> butterflies;
  /// The bits of the lane that a value does not depend on.
  symbolic::TermMap<uint32_t> symmetries;
  std::map<std::tuple<uint32_t, uint64_t, unsigned>, Term> arguments;
};

} // namespace tilecheck::analysis::prover
