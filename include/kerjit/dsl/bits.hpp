// Functions of a value's bits.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/vec.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

template <class T>
concept uniform_scalars = scalar<T> || std::is_pointer_v<T> || traced_vec<var<T>>;

/// Counts bits at the operand's own width, without promotion.
template <ir::opcode Op>
struct bit_count {
  template <class V>
  var<int> operator()(const V& x) const {
    static_assert(integer_operand<V>, "kerjit: bits are counted in integers; use bit_cast on a float");
    using bits = std::make_unsigned_t<number<host<V>>>;
    using wide = std::conditional_t<sizeof(bits) == 8, std::uint64_t, std::uint32_t>;
    const var<int> count = var<wide>{compute(Op, type_of<wide>, {cast<bits>(x).node})};
    return Op == ir::opcode::countl_zero ? count - (8 * int{sizeof(wide) - sizeof(bits)}) : count;
  }
};

}  // namespace detail

/// The same bytes as another type: a number, a pointer, a vec or a struct.
template <class To, traced V>
var<To> bit_cast(const V& x) {
  using from = detail::host<V>;
  static_assert(sizeof(To) == sizeof(from), "kerjit: bit_cast needs two types of the same size");
  if constexpr (detail::uniform_scalars<To> && detail::uniform_scalars<from>) {
    const detail::snapshot bits{x};
    detail::snapshot result{var<To>{}};
    detail::repack(bits.values(), result.types.front(), result.values());
    return result.as<var<To>>();
  } else {
    const detail::initializer bytes = detail::memory_initializer(
        detail::allocate(ir::opcode::private_memory, detail::literal(1), sizeof(To), ir::max_alignment),
        alignof(from));
    detail::object_at<from>(bytes) = x;
    return detail::object_at<To>(bytes);
  }
}

template <operands V>
auto popcount(V x) {
  return lift(detail::bit_count<ir::opcode::popcount>{}, x);
}

/// The type's width for 0.
template <operands V>
auto countl_zero(V x) {
  return lift(detail::bit_count<ir::opcode::countl_zero>{}, x);
}

/// Of a 32- or 64-bit integer.
template <traced_scalar V>
  requires(detail::integer_operand<V> && sizeof(detail::host<V>) >= 4)
auto reverse_bits(V x) {
  return detail::arithmetic<ir::opcode::reverse_bits>{}(x);
}

/// The type's width for 0.
template <traced_scalar V>
var<int> countr_zero(V x) {
  using bits = std::make_unsigned_t<detail::number<detail::host<V>>>;
  return popcount(cast<bits>(~cast<bits>(x) & (cast<bits>(x) - 1)));
}

/// The upper half of the full product.
template <class A, class B>
  requires operands<A, B>
auto mul_hi(A a, B b) {
  return lift(detail::integer_arithmetic<ir::opcode::mul_hi>{}, a, b);
}

// The same, for host numbers. Each takes a pack, so that one of <bit>'s is preferred.

template <class To, class... V>
  requires(sizeof...(V) == 1 && (!detail::in_kernel<V> && ...))
constexpr To bit_cast(const V&... x) {
  return (__builtin_bit_cast(To, x), ...);
}

#define KJ_ON_HOST(name, ...)                                             \
  template <std::integral... V>                                           \
    requires(sizeof...(V) == 1)                                           \
  constexpr int name(V... x) {                                            \
    [[maybe_unused]] constexpr int width = 8 * (sizeof(V) + ...);         \
    const std::uint64_t bits(static_cast<std::make_unsigned_t<V>>(x)...); \
    return __VA_ARGS__;                                                   \
  }
KJ_ON_HOST(popcount, __builtin_popcountll(bits))
KJ_ON_HOST(countl_zero, bits == 0 ? width : __builtin_clzll(bits) - (64 - width))
KJ_ON_HOST(countr_zero, bits == 0 ? width : __builtin_ctzll(bits))
#undef KJ_ON_HOST

template <std::integral V>
  requires(sizeof(V) >= 4)
constexpr V reverse_bits(V x) {
  std::make_unsigned_t<V> reversed = 0;
  for (std::size_t n = 0; n < 8 * sizeof(V); ++n) reversed = reversed << 1 | ((x >> n) & 1);
  return static_cast<V>(reversed);
}

template <std::integral A, std::integral B>
constexpr auto mul_hi(A a, B b) {
  using result = detail::common<A, B>;
  using wide = std::conditional_t<std::is_signed_v<result>, __int128_t, __uint128_t>;
  return static_cast<result>(wide{static_cast<result>(a)} * static_cast<result>(b) >> (8 * sizeof(result)));
}

/// Byte n of the result is the byte of {low, high} that the low three bits of the selector's nth nibble name.
var<std::uint32_t> byte_permute(const var<std::uint32_t>& low, const var<std::uint32_t>& high,
                                const var<std::uint32_t>& selector);

namespace detail {

handle dp4a(const var<std::uint32_t>& a, bool a_is_signed, const var<std::uint32_t>& b, bool b_is_signed,
            const var<std::uint32_t>& sum);

}  // namespace detail

/// `sum` plus the dot product of the four bytes of `a` and of `b`, wrapping. An operand's bytes are signed if
/// its type is, and so is the result if either's are.
template <detail::integer_operand A, detail::integer_operand B, detail::integer_operand Sum>
auto dp4a(A a, B b, Sum sum) {
  static_assert(sizeof(detail::host<A>) == 4 && sizeof(detail::host<B>) == 4,
                "kerjit: dp4a takes 32-bit integers");
  constexpr bool a_is_signed = std::is_signed_v<detail::host<A>>;
  constexpr bool b_is_signed = std::is_signed_v<detail::host<B>>;
  return cast<std::conditional_t<a_is_signed || b_is_signed, std::int32_t, std::uint32_t>>(
      var<std::uint32_t>{detail::dp4a(a, a_is_signed, b, b_is_signed, sum)});
}

}  // namespace kerjit
