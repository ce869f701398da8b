// The 16-bit floating-point types, as the host stores them.
#pragma once

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

std::uint16_t round_to_16_bits(long double x, int exponent_bits);
float widen_16_bits(std::uint16_t bits, int exponent_bits);

}  // namespace detail

/// Converts from any number, rounding to nearest even, and to float exactly. Arithmetic on two of a kind
/// gives the correctly rounded result; with any other type it is done in that of the wider float.
template <int ExponentBits>
class float16 {
 public:
  float16() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  explicit float16(T x) : bits_{detail::round_to_16_bits(static_cast<long double>(x), ExponentBits)} {}

  operator float() const { return detail::widen_16_bits(bits_, ExponentBits); }

  static constexpr float16 from_bits(std::uint16_t bits) { return __builtin_bit_cast(float16, bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

  friend float16 operator-(float16 a) { return from_bits(a.bits_ ^ 0x8000U); }
  friend float16 operator+(float16 a, float16 b) { return float16{float{a} + float{b}}; }
  friend float16 operator-(float16 a, float16 b) { return float16{float{a} - float{b}}; }
  friend float16 operator*(float16 a, float16 b) { return float16{float{a} * float{b}}; }
  friend float16 operator/(float16 a, float16 b) { return float16{float{a} / float{b}}; }

 private:
  std::uint16_t bits_;
};

using half = float16<5>;
using bfloat16 = float16<8>;

}  // namespace kerjit
