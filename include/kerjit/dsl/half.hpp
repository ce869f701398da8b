// The floating-point types with fewer digits than a float, as the host stores them.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace kerjit {
namespace detail {

/// The bits are a sign, an exponent and a fraction, without padding.
std::uint32_t round_to_format(long double x, int exponent_bits, int fraction_bits);
float widen_format(std::uint32_t bits, int exponent_bits, int fraction_bits);

}  // namespace detail

template <int ExponentBits, int FractionBits>
class storage_float;

/// Converts from any number, rounding to nearest even, and to float exactly. Arithmetic on two of a kind
/// gives the correctly rounded result; with any other type it is done in that of the wider float.
template <int ExponentBits>
class float16 {
 public:
  float16() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  explicit float16(T x)
      : bits_{static_cast<std::uint16_t>(
            detail::round_to_format(static_cast<long double>(x), ExponentBits, 15 - ExponentBits))} {}

  template <int OtherBits>
    requires(OtherBits != ExponentBits)
  explicit float16(float16<OtherBits> x) : float16{float{x}} {}
  template <int OtherExponent, int OtherFraction>
  explicit float16(storage_float<OtherExponent, OtherFraction> x) : float16{float{x}} {}

  operator float() const { return detail::widen_format(bits_, ExponentBits, 15 - ExponentBits); }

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

/// A format in which matrices are stored and multiplied. It converts from any number, rounding to nearest
/// even, and to float exactly. It has no arithmetic of its own, so it computes as a float.
template <int ExponentBits, int FractionBits>
class storage_float {
  using word = std::conditional_t < ExponentBits + FractionBits<8, std::uint8_t, std::uint32_t>;
  static constexpr int unused_bits = (8 * sizeof(word)) - 1 - ExponentBits - FractionBits;

 public:
  storage_float() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  explicit storage_float(T x)
      : bits_{
            static_cast<word>(detail::round_to_format(static_cast<long double>(x), ExponentBits, FractionBits)
                              << unused_bits)} {}

  template <int OtherBits>
  explicit storage_float(float16<OtherBits> x) : storage_float{float{x}} {}
  template <int OtherExponent, int OtherFraction>
  explicit storage_float(storage_float<OtherExponent, OtherFraction> x) : storage_float{float{x}} {}

  operator float() const { return detail::widen_format(bits_ >> unused_bits, ExponentBits, FractionBits); }

  static constexpr storage_float from_bits(word bits) { return __builtin_bit_cast(storage_float, bits); }
  [[nodiscard]] constexpr word bits() const { return bits_; }

 private:
  word bits_;
};

/// It has no infinity: whatever is past 448 becomes 448.
using float8_e4m3 = storage_float<4, 3>;
using float8_e5m2 = storage_float<5, 2>;
/// A float whose last 13 bits are ignored.
using tfloat32 = storage_float<8, 10>;

template <class T>
concept storage_precision =
    std::is_same_v<T, float8_e4m3> || std::is_same_v<T, float8_e5m2> || std::is_same_v<T, tfloat32>;

namespace detail {

template <class T>
concept narrow_float = half_precision<T> || storage_precision<T>;
/// On the host, that includes long double.
template <class T>
concept any_float = std::is_floating_point_v<T> || narrow_float<T>;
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

/// What is not given here is as for a float.
template <class T, int ExponentBits, int FractionBits>
struct narrow_limits : std::numeric_limits<float> {
 private:
  using word = decltype(T{}.bits());
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr unsigned sign = 1U << (ExponentBits + FractionBits);
  static constexpr unsigned infinite = (2 * bias + 1) << FractionBits;

  static constexpr T of(unsigned bits) {
    return T::from_bits(static_cast<word>(bits << ((8 * sizeof(T)) - 1 - ExponentBits - FractionBits)));
  }

 public:
  static constexpr bool is_iec559 = std::is_same_v<T, half>;
  static constexpr bool has_infinity = ExponentBits > 4;
  // NOLINTNEXTLINE(readability-identifier-naming): the standard's name.
  static constexpr bool has_signaling_NaN = has_infinity;
  static constexpr int digits = FractionBits + 1;
  static constexpr int digits10 = FractionBits * 301 / 1000;
  static constexpr int max_digits10 = 2 + (digits * 301 / 1000);
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = bias + (has_infinity ? 1 : 2);
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;

  static constexpr T min() noexcept { return of(1U << FractionBits); }
  static constexpr T max() noexcept { return of(has_infinity ? infinite - 1 : sign - 2); }
  static constexpr T lowest() noexcept { return of(sign | (has_infinity ? infinite - 1 : sign - 2)); }
  static constexpr T epsilon() noexcept { return of((bias - FractionBits) << FractionBits); }
  static constexpr T round_error() noexcept { return of((bias - 1) << FractionBits); }
  static constexpr T infinity() noexcept { return of(has_infinity ? infinite : 0); }
  static constexpr T denorm_min() noexcept { return of(1); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  static constexpr T quiet_NaN() noexcept {
    return of(has_infinity ? infinite | 1U << (FractionBits - 1) : sign - 1);
  }
  static constexpr T signaling_NaN() noexcept {
    return of(has_infinity ? infinite | 1U << (FractionBits - 2) : 0);
  }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace detail
}  // namespace kerjit

// NOLINTBEGIN(cert-dcl58-cpp): the standard provides for these.
template <int ExponentBits>
struct std::numeric_limits<kerjit::float16<ExponentBits>>
    : kerjit::detail::narrow_limits<kerjit::float16<ExponentBits>, ExponentBits, 15 - ExponentBits> {};
template <int ExponentBits, int FractionBits>
struct std::numeric_limits<kerjit::storage_float<ExponentBits, FractionBits>>
    : kerjit::detail::narrow_limits<kerjit::storage_float<ExponentBits, FractionBits>, ExponentBits,
                                    FractionBits> {};
// NOLINTEND(cert-dcl58-cpp)
