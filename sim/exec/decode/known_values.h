#pragma once

#include "draft.h"

namespace tilecheck::exec {

struct RegisterFlow;

/// What holds of a register wherever it is read, since one op writes it and always does so first.
class KnownValues {
public:
  /// The kernel must outlive it.
  KnownValues(const DraftFunction &function, const RegisterFlow &flow, const Kernel &kernel);

  bool mayBeUnwritten(const Operand &operand) const { return operand.isRegister() && liveAtEntry[operand.offset]; }
  /// It has one value in a whole block, which follows from the launch and the block's place in it.
  bool isUniform(const Operand &operand) const;
  /// Those that are not always zero.
  uint64_t possibleBits(const Operand &operand) const;
  std::optional<uint64_t> constantOf(const Operand &operand) const;

private:
  bool givesUniform(const DraftOp &draft) const;
  uint64_t bitsOfResult(const DraftOp &draft) const;

  const Kernel &kernel;
  const std::vector<bool> liveAtEntry;
  std::vector<bool> uniform;
  std::vector<uint64_t> bits;
};

} // namespace tilecheck::exec
