// The 16-bit floating-point types, as the host stores them.
#pragma once

#include <cstdint>
#include <limits>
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

  template <int OtherBits>
    requires(OtherBits != ExponentBits)
  explicit float16(float16<OtherBits> x) : float16{float{x}} {}

  operator float() const { return detail::widen_16_bits(bits_, ExponentBits); }

  static constexpr float16 from_bits(std::uint16_t bits) { return __builtin_bit_cast(float16, bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

  friend constexpr float16 operator-(float16 a) { return from_bits(a.bits_ ^ 0x8000U); }
  friend float16 operator+(float16 a, float16 b) { return float16{float{a} + float{b}}; }
  friend float16 operator-(float16 a, float16 b) { return float16{float{a} - float{b}}; }
  friend float16 operator*(float16 a, float16 b) { return float16{float{a} * float{b}}; }
  friend float16 operator/(float16 a, float16 b) { return float16{float{a} / float{b}}; }

 private:
  std::uint16_t bits_;
};

using half = float16<5>;
using bfloat16 = float16<8>;

template <class T>
concept half_precision = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

namespace detail {

/// On the host, that includes long double.
template <class T>
concept any_float = std::is_floating_point_v<T> || half_precision<T>;
template <class T>
concept host_number = std::is_integral_v<T> || any_float<T>;

/// For a constant between 2^-14 and 2^15 that is no tie.
template <int ExponentBits>
consteval float16<ExponentBits> nearest_16_bits(double x) {
  constexpr int dropped = 52 - (15 - ExponentBits);
  constexpr std::uint64_t rebias = std::uint64_t{1024 - (1 << (ExponentBits - 1))} << 52;
  const std::uint64_t bits =
      __builtin_bit_cast(std::uint64_t, x) - rebias + (std::uint64_t{1} << (dropped - 1));
  return float16<ExponentBits>::from_bits(static_cast<std::uint16_t>(bits >> dropped));
}

}  // namespace detail
}  // namespace kerjit

/// What is not given here is as for a float.
template <int ExponentBits>
// NOLINTNEXTLINE(cert-dcl58-cpp): the standard provides for it.
struct std::numeric_limits<kerjit::float16<ExponentBits>> : std::numeric_limits<float> {
 private:
  using type = kerjit::float16<ExponentBits>;
  static constexpr bool is_half = ExponentBits == 5;
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int infinite = (2 * bias + 1) << fraction_bits;

  static constexpr type of(int bits) { return type::from_bits(static_cast<std::uint16_t>(bits)); }

 public:
  static constexpr bool is_iec559 = is_half;
  static constexpr int digits = fraction_bits + 1;
  static constexpr int digits10 = is_half ? 3 : 2;
  static constexpr int max_digits10 = is_half ? 5 : 4;
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = bias + 1;
  static constexpr int min_exponent10 = is_half ? -4 : -37;
  static constexpr int max_exponent10 = is_half ? 4 : 38;

  static constexpr type min() noexcept { return of(1 << fraction_bits); }
  static constexpr type max() noexcept { return of(infinite - 1); }
  static constexpr type lowest() noexcept { return of(0x8000 | (infinite - 1)); }
  static constexpr type epsilon() noexcept { return of((bias - fraction_bits) << fraction_bits); }
  static constexpr type round_error() noexcept { return of((bias - 1) << fraction_bits); }
  static constexpr type infinity() noexcept { return of(infinite); }
  static constexpr type denorm_min() noexcept { return of(1); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  static constexpr type quiet_NaN() noexcept { return of(infinite | 1 << (fraction_bits - 1)); }
  static constexpr type signaling_NaN() noexcept { return of(infinite | 1 << (fraction_bits - 2)); }
  // NOLINTEND(readability-identifier-naming)
};
