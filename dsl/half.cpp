#include <kerjit/dsl/half.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "dsl/float_format.hpp"

namespace kerjit::detail {

std::uint32_t round_to_format(long double x, int exponent_bits, int fraction_bits) {
  const ir::float_format f{exponent_bits, fraction_bits};
  if (std::isnan(x)) return f.nan();
  int bits = f.overflow();
  if (std::isfinite(x)) {
    const int exponent = std::max(std::ilogb(x), f.min_exponent());
    const long double scaled = std::scalbn(std::fabs(x), fraction_bits - exponent);
    // Unlike rint, the remainder rounds to nearest even whatever the thread's rounding mode.
    const auto significand = static_cast<int>(scaled - std::remainder(scaled, 1.0L));
    // The significand's leading bit, or its carry, adds to the exponent field.
    bits = std::min(((exponent - f.min_exponent()) << fraction_bits) + significand, bits);
  }
  return bits | (std::signbit(x) ? f.sign() : 0);
}

float widen_format(std::uint32_t bits, int exponent_bits, int fraction_bits) {
  // These are a float's upper bits. Arithmetic could flush a subnormal one.
  if (exponent_bits == 8) return std::bit_cast<float>(bits << (23 - fraction_bits));
  const ir::float_format f{exponent_bits, fraction_bits};
  const int magnitude = static_cast<int>(bits) & ~f.sign();
  if (magnitude > f.overflow()) return std::numeric_limits<float>::quiet_NaN();
  const int steps = std::max((magnitude >> fraction_bits) - 1, 0);
  const float result = f.has_infinity() && magnitude == f.overflow()
                           ? std::numeric_limits<float>::infinity()
                           : std::ldexp(static_cast<float>(magnitude - (steps << fraction_bits)),
                                        f.min_exponent() + steps - fraction_bits);
  return (bits & f.sign()) != 0 ? -result : result;
}

}  // namespace kerjit::detail
