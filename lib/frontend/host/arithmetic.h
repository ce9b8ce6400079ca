#pragma once

#include "tilecheck/frontend/launch_site.h"

namespace tilecheck::frontend::host {

/// A type whose values fit in a term. A float is held as its bits, and a bool as a byte.
struct ScalarType {
  enum class Kind { Bool, Unsigned, Signed, Float, Pointer };

  Kind kind = Kind::Unsigned;
  unsigned bytes = 8;

  unsigned width() const { return 8 * bytes; }
  bool isSigned() const { return kind == Kind::Signed; }
  bool isFloat() const { return kind == Kind::Float; }
  bool isPointer() const { return kind == Kind::Pointer; }
};

enum class Operator {
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  ShiftLeft,
  ShiftRight,
  And,
  Or,
  Xor,
  Equal,
  Less,
  LessOrEqual
};

/// C++'s arithmetic on terms. Each function returns an empty term where it cannot say what the result is: floats are
/// followed only as constants or choices among constants.
/// A comparison gives one bit. The right side of a shift may have another width.
symbolic::Term calculate(Operator op, ScalarType type, const symbolic::Term &left, const symbolic::Term &right);
symbolic::Term convert(const symbolic::Term &value, ScalarType from, ScalarType to);
symbolic::Term floatConstant(double value, ScalarType type);
/// How many of the first `exponents` powers of two are at most the unsigned value, `width` bits wide.
symbolic::Term powersUpTo(const symbolic::Term &value, unsigned exponents, unsigned width);

/// A function of the C library or a compiler builtin, such as "ceilf", "__builtin_clz" or "min", whose arguments all
/// have the given type.
symbolic::Term calculateFunction(std::string_view name, ScalarType type, std::span<const symbolic::Term> arguments,
                                 ScalarType result);

} // namespace tilecheck::frontend::host
