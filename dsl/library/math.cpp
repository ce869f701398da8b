// The <cmath> functions that take a float apart. All are exact.
#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/math.hpp>

#include <climits>
#include <cmath>
#include <limits>

namespace kerjit::detail {
namespace {

template <class T>
struct format {
  using limits = std::numeric_limits<T>;
  using bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  static constexpr int fraction_bits = limits::digits - 1;
  static constexpr int bias = limits::max_exponent - 1;

  static var<bits> bits_of(const var<T>& x) { return bit_cast<bits>(x); }
  /// For an exponent of a normal number.
  static var<T> power_of_two(const var<int>& exponent) {
    return bit_cast<T>(cast<bits>(exponent + bias) << fraction_bits);
  }
  static var<bool> is_regular(const var<T>& x) { return x != 0 && composite<T>::isfinite(x); }

  /// Of a regular number, subnormal ones included.
  static var<int> exponent_of(const var<T>& x) {
    const var<bits> magnitude = bits_of(fabs(x));
    const var<int> field = magnitude >> fraction_bits;
    return where(field == 0, (8 * int{sizeof(T)}) - fraction_bits - countl_zero(magnitude), field) - bias;
  }

  /// A regular number's significand, in [1, 2) and with its sign.
  static var<T> significand_of(const var<T>& x) {
    const var<T> normal = where(fabs(x) < limits::min(), x * power_of_two(fraction_bits), x);
    constexpr bits exponent_field = bits{(2 * bias) + 1} << fraction_bits;
    return bit_cast<T>((bits_of(normal) & ~exponent_field) | bits_of(1));
  }
};

}  // namespace

template <class T>
var<bool> composite<T>::isnan(const var<T>& x) {
  return x != var<T>{x};
}

template <class T>
var<bool> composite<T>::isinf(const var<T>& x) {
  return fabs(x) == std::numeric_limits<T>::infinity();
}

template <class T>
var<bool> composite<T>::isfinite(const var<T>& x) {
  return fabs(x) < std::numeric_limits<T>::infinity();
}

template <class T>
var<bool> composite<T>::isnormal(const var<T>& x) {
  return isfinite(x) && fabs(x) >= std::numeric_limits<T>::min();
}

template <class T>
var<bool> composite<T>::signbit(const var<T>& x) {
  return format<T>::bits_of(x) < 0;
}

template <class T>
var<T> composite<T>::fdim(const var<T>& x, const var<T>& y) {
  return where(x <= y, T{0}, x - y);
}

template <class T>
var<T> composite<T>::nextafter(const var<T>& x, const var<T>& y) {
  using bits = std::make_unsigned_t<typename format<T>::bits>;
  const var<T> neighbour = bit_cast<T>(bit_cast<bits>(x) + where((x < y) == (x > 0), bits{1}, ~bits{0}));
  const var<T> stepped = where(x == 0, copysign(std::numeric_limits<T>::denorm_min(), y), neighbour);
  return where(isnan(x) || isnan(y), x + y, where(x == y, y, stepped));
}

template <class T>
var<T> composite<T>::logb(const var<T>& x) {
  return where(format<T>::is_regular(x), cast<T>(format<T>::exponent_of(x)),
               where(x == 0, -std::numeric_limits<T>::infinity(), fabs(x)));
}

template <class T>
var<int> composite<T>::ilogb(const var<T>& x) {
  return where(format<T>::is_regular(x), format<T>::exponent_of(x), where(isinf(x), INT_MAX, INT_MIN));
}

template <class T>
var<T> composite<T>::ldexp(const var<T>& x, const var<int>& exponent) {
  // Scales the significand in two steps, of which only the second can round.
  using f = format<T>;
  const var<int> wanted = f::exponent_of(x) + clamp(exponent, -4 * f::bias, 4 * f::bias);
  const var<int> total = clamp(wanted, -f::bias - f::fraction_bits - 2, f::bias + 1);
  return where(f::is_regular(x),
               f::significand_of(x) * f::power_of_two(total / 2) * f::power_of_two(total - total / 2), x);
}

template <class T>
var<T> composite<T>::frexp(const var<T>& x, var<int>& exponent) {
  exponent = where(format<T>::is_regular(x), format<T>::exponent_of(x) + 1, 0);
  return where(format<T>::is_regular(x), format<T>::significand_of(x) * T{0.5}, x);
}

template <class T>
var<T> composite<T>::modf(const var<T>& x, var<T>& whole) {
  var<T> fraction = copysign(where(isinf(x), T{0}, x - trunc(x)), x);
  whole = trunc(x);
  return fraction;
}

template struct composite<float>;
template struct composite<double>;

}  // namespace kerjit::detail
