#include <kerjit/dsl/half.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace kerjit::detail {
namespace {

struct narrow_format {
  explicit narrow_format(int exponent_bits)
      : fraction_bits{15 - exponent_bits},
        min_exponent{2 - (1 << (exponent_bits - 1))},
        infinity{((1 << exponent_bits) - 1) << fraction_bits} {}

  int fraction_bits;
  int min_exponent;
  int infinity;
};

constexpr int sign_bit = 0x8000;

}  // namespace

std::uint16_t round_to_16_bits(long double x, int exponent_bits) {
  if (std::isnan(x)) return 0x7fff;
  const narrow_format f{exponent_bits};
  int bits = f.infinity;
  if (std::isfinite(x)) {
    const int exponent = std::max(std::ilogb(x), f.min_exponent);
    const long double scaled = std::scalbn(std::fabs(x), f.fraction_bits - exponent);
    // Unlike rint, the remainder rounds to nearest even whatever the thread's rounding mode.
    const auto significand = static_cast<int>(scaled - std::remainder(scaled, 1.0L));
    // The significand's leading bit, or its carry, adds to the exponent field.
    bits = std::min(((exponent - f.min_exponent) << f.fraction_bits) + significand, bits);
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(x) ? sign_bit : 0));
}

float widen_16_bits(std::uint16_t bits, int exponent_bits) {
  // A bfloat16 is a float's upper half. Arithmetic could flush a subnormal one.
  if (exponent_bits == 8) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  const narrow_format f{exponent_bits};
  const int magnitude = bits & ~sign_bit;
  if (magnitude > f.infinity) return std::numeric_limits<float>::quiet_NaN();
  const int steps = std::max((magnitude >> f.fraction_bits) - 1, 0);
  const float result = magnitude == f.infinity
                           ? std::numeric_limits<float>::infinity()
                           : std::ldexp(static_cast<float>(magnitude - (steps << f.fraction_bits)),
                                        f.min_exponent + steps - f.fraction_bits);
  return (bits & sign_bit) != 0 ? -result : result;
}

}  // namespace kerjit::detail
