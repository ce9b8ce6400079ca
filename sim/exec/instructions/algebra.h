#pragma once

#include "tilecheck/exec/op.h"

#include <optional>

namespace tilecheck::exec {

/// What a handler computes from integers, for the passes that reason about values.
struct Algebra {
  /// A Product or a ShiftLeft adds its third input, if it has one. A Copy or a Product extends inputs that are narrower
  /// than its result, and a Copy cuts a wider one. Equality also stands for its opposite.
  enum Kind : uint8_t { Copy, Sum, Difference, Product, ShiftLeft, ShiftRight, And, Or, Less, LessOrEqual, Equality };

  Handler handler = nullptr;
  Kind kind = Copy;
  bool isSigned = false;
};

// Each is listed in table.cpp.
std::vector<Algebra> bitsAlgebra();
std::vector<Algebra> compareAlgebra();
std::vector<Algebra> integerAlgebra();
std::vector<Algebra> moveAlgebra();

std::optional<Algebra> algebraOf(Handler handler);

} // namespace tilecheck::exec
