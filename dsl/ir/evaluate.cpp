#include "dsl/ir/evaluate.hpp"

#include <kerjit/dsl/half.hpp>
#include <kerjit/error.hpp>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>

#include "dsl/ir/operation.hpp"

namespace kerjit::ir {
namespace {

template <class T>
constexpr unsigned width = 8 * sizeof(T);

template <class T>
T from_bits(std::uint64_t bits) {
  T result;
  std::memcpy(static_cast<void*>(&result), &bits, sizeof result);
  return result;
}

template <class T>
std::uint64_t to_bits(T x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  return bits;
}

template <class T>
auto wrapping(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

template <class T>
T quotient(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == T(-1)) return static_cast<T>(-wrapping(a));
  }
  return a / b;
}

template <class T>
T modulus(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(wrapping(a) - (wrapping(quotient(a, b)) * wrapping(b)));
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T magnitude(T a) {
  if constexpr (std::integral<T>) {
    return a > 0 ? a : static_cast<T>(-wrapping(a));
  } else {
    return std::fabs(a);
  }
}

template <class T>
bool ordered_before(T a, T b) {
  return a < b || (a == b && std::signbit(a));
}

template <class T>
T smaller(T a, T b) {
  return std::isnan(b) || ordered_before(a, b) ? a : b;
}

template <class T>
T larger(T a, T b) {
  return std::isnan(b) || ordered_before(b, a) ? a : b;
}

template <class T>
auto shifted_left(T a, T count) {
  return wrapping(count) < width<T> ? wrapping(a) << count : 0;
}

template <class T>
T shifted_right(T a, T count) {
  return wrapping(count) < width<T> ? a >> count : (a >> (width<T> - 1)) >> 1;
}

template <class T>
auto reversed(T a) {
  std::make_unsigned_t<T> result = 0;
  for (unsigned bit = 0; bit < width<T>; ++bit) result = (result << 1) | ((wrapping(a) >> bit) & 1);
  return result;
}

template <class T>
T high_product(T a, T b) {
  using wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  return static_cast<T>((static_cast<wide>(a) * b) >> width<T>);
}

// std::lgamma writes a global variable.
double log_gamma(double a) {
  int sign = 0;
  return ::lgamma_r(a, &sign);
}

template <class T>
constexpr bool holds(type_set set) {
  if (std::same_as<T, bool>) return set == type_set::bits || set == type_set::any;
  if (std::integral<T>) return set != type_set::floats;
  return set != type_set::integers && set != type_set::bits;
}

template <class T>
std::uint64_t apply(opcode op, [[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
#define KJ_SCALAR(name, rule, types, flags, fold, ...)                                     \
  if constexpr (holds<T>(type_set::types)) {                                               \
    using result = std::conditional_t<scalar_rule::rule == scalar_rule::compare, bool, T>; \
    if (op == opcode::name) return to_bits(static_cast<result>(fold));                     \
  }
#include <kerjit/dsl/operations.def>
  throw error{errc::internal, "cannot evaluate " + std::string{describe(op).name} + " on this type"};
}

/// Calls `action` with a value of the host type that matches `t`.
template <class Action>
std::uint64_t with_host_type(type t, Action action) {
  switch (t) {
    case type::boolean: return action(bool{});
    case type::i8: return action(std::int8_t{});
    case type::u8: return action(std::uint8_t{});
    case type::i16: return action(std::int16_t{});
    case type::u16: return action(std::uint16_t{});
    case type::i32: return action(std::int32_t{});
    case type::u32: return action(std::uint32_t{});
    case type::i64: return action(std::int64_t{});
    case type::u64: return action(std::uint64_t{});
    case type::e4m3: return action(float8_e4m3{});
    case type::e5m2: return action(float8_e5m2{});
    case type::tf32: return action(tfloat32{});
    case type::f16: return action(half{});
    case type::bf16: return action(bfloat16{});
    case type::f32: return action(float{});
    case type::f64: return action(double{});
    case type::none:
    case type::pointer: break;
  }
  throw error{errc::internal, "a " + std::string{name_of(t)} + " is not a number"};
}

template <class To, class From>
To converted(From x) {
  if constexpr (std::is_class_v<From>) {
    return converted<To>(static_cast<float>(x));
  } else if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(limits::min())) return limits::min();
    return x >= static_cast<From>(limits::max()) ? limits::max() : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace

std::uint64_t evaluate(opcode op, type operand_type, std::span<const std::uint64_t> operands) {
  return with_host_type(operand_type, [&]<class T>(T) -> std::uint64_t {
    if constexpr ((sizeof(T) >= 4 && !std::is_class_v<T>) || std::same_as<T, bool>) {
      const auto at = [&](std::size_t n) { return from_bits<T>(n < operands.size() ? operands[n] : 0); };
      return apply(op, at(0), at(1), at(2));
    } else {
      throw error{errc::internal, "there is no arithmetic on " + std::string{name_of(operand_type)}};
    }
  });
}

std::uint64_t convert(std::uint64_t bits, type from, type to) {
  return with_host_type(from, [&]<class From>(From) {
    return with_host_type(to, [&]<class To>(To) { return to_bits(converted<To>(from_bits<From>(bits))); });
  });
}

}  // namespace kerjit::ir
