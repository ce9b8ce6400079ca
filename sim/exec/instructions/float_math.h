// How a GPU treats NaNs, subnormal numbers and signed zeros.
#pragma once

#include "instructions/small_floats.h"

#include <limits>
#include <numbers>

namespace tilecheck::exec {

/// A GPU gives one NaN for every operation on floats. Doubles keep their payloads.
template <class T> T canonical(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? canonicalNan() : value;
  else
    return value;
}

template <class T> T flushed(T value) {
  return std::fabs(value) < std::numeric_limits<T>::min() ? std::copysign(T(0), value) : value;
}

/// A NaN becomes zero.
template <class T> T saturated(T value) { return value > 0 ? std::min(value, T(1)) : T(0); }

/// For `min` and `max`: a NaN loses to a number, and -0 is less than +0.
template <class T, bool IsMaximum> T extreme(T a, T b) {
  const bool isFirstLess = a < b || (a == b && std::signbit(a));
  return canonical(std::isnan(a) || (!std::isnan(b) && isFirstLess == IsMaximum) ? b : a);
}

struct alignas(8) ExtremeOptions {
  bool isMaximum = false, keepsNan = false, xorsSigns = false;

  bool isPlain() const { return !keepsNan && !xorsSigns; }
};

inline float extremeWithOptions(float a, float b, ExtremeOptions options) {
  if (options.keepsNan && std::isunordered(a, b)) return canonicalNan();
  const auto choose = options.isMaximum ? extreme<float, true> : extreme<float, false>;
  if (!options.xorsSigns) return choose(a, b);
  const float magnitude = choose(std::fabs(a), std::fabs(b));
  return canonical(std::signbit(a) == std::signbit(b) ? magnitude : -magnitude);
}

/// 2^a. Every softmax runs this, so it is a series that vectorises and not a call to the C library.
[[gnu::always_inline]] inline float exponential(float a) {
  constexpr double kRoundsToInteger = 0x1.8p52;
  const double power = a > -160 ? std::min(a, 130.0F) : -160, shifted = power + kRoundsToInteger;
  const double x = (power - (shifted - kRoundsToInteger)) * std::numbers::ln2;
  // In pairs of terms, so that fewer steps wait for one another.
  const double square = x * x, upper = std::fma(square, std::fma(square, 1. / 40320, std::fma(x, 1. / 5040, 1. / 720)),
                                                std::fma(x, 1. / 120, 1. / 24));
  const double series = std::fma(square, std::fma(square, upper, std::fma(x, 1. / 6, 1. / 2)), 1 + x);
  const auto scale =
      std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + kDoubleFormat.bias()) << kDoubleFormat.fractionBits);
  return std::isnan(a) ? canonicalNan() : float(series * scale);
}

} // namespace tilecheck::exec
