// The bits of the floats that are narrower than a float.
#pragma once

namespace kerjit::ir {

/// A sign, an exponent and a fraction, without padding.
struct float_format {
  int exponent_bits;
  int fraction_bits;

  /// With four bits of exponent the last binade holds numbers, but for one NaN.
  [[nodiscard]] constexpr bool has_infinity() const { return exponent_bits > 4; }
  [[nodiscard]] constexpr int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  [[nodiscard]] constexpr int sign() const { return 1 << (exponent_bits + fraction_bits); }
  [[nodiscard]] constexpr int nan() const { return sign() - 1; }
  /// What too large a number becomes.
  [[nodiscard]] constexpr int overflow() const {
    return has_infinity() ? sign() - (1 << fraction_bits) : nan() - 1;
  }
};

}  // namespace kerjit::ir
