#pragma once

#include "tilecheck/exec/op.h"

namespace tilecheck::exec {

enum class HalfArithmetic : uint8_t { Add, Sub, Mul, Fma };

/// The handlers of the usual instructions on halves, which round to the nearest even number.
Handler halfHandler(HalfArithmetic operation, bool isPair);
Handler halfToFloatHandler();
/// For a pair, the first input gives the upper half.
Handler floatToHalfHandler(bool isPair);

} // namespace tilecheck::exec
