#pragma once

#include "draft.h"

namespace tilecheck::exec {

/// What makes a value differ from one cluster to the next.
enum class Cause : uint8_t { Nothing, Index, Data };

/// Each vector is by register.
struct RegisterFlow {
  std::vector<Cause> causes;
  std::vector<std::vector<DraftOp *>> readers, writers;

  Cause causeOf(const Operand &operand) const { return operand.isRegister() ? causes[operand.offset] : Cause::Nothing; }
};

} // namespace tilecheck::exec
