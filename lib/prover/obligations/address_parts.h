#pragma once

#include "proof_context.h"

#include <map>

namespace tilecheck::analysis::prover {

/// An address as a sum: of a part that the threads of a block agree on, such as the start of a pipeline's stage, and of
/// the rest, which holds the constant. Both have 32 bits.
struct AddressParts {
  Term common, own;
};

/// Gives equal sums equal parts, in whatever order they were added up. The context must outlive it.
class AddressSplitter {
public:
  explicit AddressSplitter(ProofContext &proofContext) : proofContext(proofContext) {}

  const AddressParts &operator()(const Term &address);

private:
  struct Summand {
    Term term;
    uint32_t factor = 0;
  };
  /// By the order in which the terms were first met.
  using Sum = std::map<size_t, Summand>;

  void add(const Term &term, uint32_t factor, Sum &sum, unsigned &stepsLeft);

  ProofContext &proofContext;
  symbolic::TermMap<size_t> order;
  symbolic::TermMap<AddressParts> known;
};

} // namespace tilecheck::analysis::prover
