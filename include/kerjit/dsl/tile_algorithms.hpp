// What combines the elements of tiles, or moves them about.
#pragma once

#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/reducer.hpp>
#include <kerjit/dsl/tile.hpp>
#include <kerjit/dsl/vec.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

template <class A, class B>
auto sum_of_products() {
  constexpr auto both = []<class X, class Y>(X, Y) { return one_of<A, X, Y> && one_of<B, X, Y>; };
  constexpr bool are_bytes = both(std::int8_t{}, std::uint8_t{});
  static_assert(are_bytes || both(float8_e4m3{}, float8_e5m2{}) || (floating<A> && std::is_same_v<A, B>),
                "kerjit: mma takes two tiles of one floating type, or of bytes; convert one with cast<T>()");
  return std::conditional_t<are_bytes, int, std::conditional_t<std::is_same_v<A, double>, double, float>>{};
}

/// `(x & mask) ^ flips`, which a GPU's assembler would make two instructions of.
var<std::uint32_t> mask_and_flip(const var<std::uint32_t>& x, std::uint32_t mask, std::uint32_t flips);

/// Whether a reduction along this axis leaves one element of each row.
bool reduces_rows(along axis);

handle reduce_tile(const handle& element, const tile_extents& extents, ir::reduction how, bool of_rows);

/// By halves, which keeps the elements in order.
template <class T, class Op>
tile<T> reduce_by_halves(tile<T> x, Op& op, bool of_rows) {
  const var<int> count = of_rows ? x.columns() : x.rows();
  const tile<int> ids = of_rows ? column_ids(count) : row_ids(count);
  const auto join = [&](const var<bool>& has_partner, var<T> a, const var<T>& b) {
    KJ_IF (has_partner) a = op(a, b);
    return a;
  };
  KJ_FOR (var<int> step = 1, step < count, step *= 2) {
    const tile_extents start = of_rows ? tile_extents{0, step} : tile_extents{step, 0};
    const var<T> next{tile_part(tiles::element(x).node, x.extents(), x.extents(), start)};
    x = elementwise(join, ids + step < count, x, tiles::make(next, x.extents()));
  }
  return of_rows ? x.slice(all, 0) : x.slice(0, all);
}

}  // namespace detail

/// What `mma` sums in: int for bytes, double for doubles, and float for the rest.
template <class A, class B = A>
using mma_result = decltype(detail::sum_of_products<A, B>());

/// The matrix product of `a` and `b`, plus `sum`, which may broadcast. The result has the type of that
/// addition.
template <class A, class B, tile_operand Sum = int>
[[nodiscard]] auto mma(const tile<A>& a, const tile<B>& b, const Sum& sum = 0, detail::site where = KJ_HERE) {
  using detail::tiles;
  using result = var<mma_result<A, B>>;
  if constexpr (std::is_same_v<detail::host<decltype(result{} + tiles::element(sum))>, mma_result<A, B>>) {
    const result start{tiles::element(sum), where};
    const result product{detail::emit(ir::opcode::tile_product, detail::type_of<mma_result<A, B>>,
                                      {tiles::element(a).node, tiles::element(b).node, start.node,
                                       a.rows().node, a.columns().node, b.rows().node, b.columns().node})};
    return tiles::make(product, {a.rows(), b.columns()});
  } else {
    return mma(a, b, 0, where) + sum;
  }
}

template <class T>
[[nodiscard]] tile<T> transposed(const tile<T>& x, detail::site where = KJ_HERE) {
  detail::locate(where);
  const var<T> element{
      detail::emit(ir::opcode::tile_transpose, detail::type_of<T>, {detail::tiles::element(x).node})};
  return detail::tiles::make(element, {x.columns(), x.rows()});
}

/// Leaves an extent of 1 on the axis. `op` is a built-in operator, or an associative function of two
/// elements. Sums and products of floats that are narrower than a float are floats.
template <class T, class Op>
auto reduce(const tile<T>& x, Op op, along axis, detail::site where = KJ_HERE) {
  using detail::tiles;
  using combined = detail::combined<T, Op>;
  detail::locate(where);
  const bool of_rows = detail::reduces_rows(axis);
  if constexpr (detail::native_reduction<combined, Op>) {
    using partial = detail::partial_of<combined, Op>;
    using result = std::conditional_t<detail::one_of<Op, plus, multiplies>, partial, combined>;
    const var<partial> element = var<result>{tiles::element(x)};
    const var<result> total = var<partial>{
        detail::reduce_tile(element.node, x.extents(), detail::reduction_of<partial, Op>(), of_rows)};
    return tiles::make(total, of_rows ? tile_extents{x.rows(), 1} : tile_extents{1, x.columns()});
  } else {
    return detail::reduce_by_halves<combined>(x, op, of_rows);
  }
}

/// Of all its elements, as a var: first each row, and then their results.
template <class T, class Op>
auto reduce(const tile<T>& x, Op op, detail::site where = KJ_HERE) {
  return var{detail::tiles::element(reduce(reduce(x, op, along{1}, where), op, along{0}, where))};
}

/// The columns of `left` and then those of `right`, or with `along{0}`, their rows.
template <class A, class B>
auto joined(const tile<A>& left, const tile<B>& right, along axis = {1}, detail::site at = KJ_HERE) {
  using detail::tiles;
  detail::locate(at);
  const bool is_wider = detail::reduces_rows(axis);
  const tile_extents both = is_wider ? tile_extents{left.rows(), left.columns() + right.columns()}
                                     : tile_extents{left.rows() + right.rows(), left.columns()};
  const tile_extents fitting =
      is_wider ? tile_extents{left.rows(), right.columns()} : tile_extents{right.rows(), left.columns()};
  const tile_extents back = is_wider ? tile_extents{0, -left.columns()} : tile_extents{-left.rows(), 0};
  const var<A> first{detail::tile_part(tiles::element(left).node, left.extents(), both, {0, 0})};
  const var<B> second{detail::tile_part(
      detail::exactly(tiles::element(right).node, right.extents(), fitting, ir::extent_rule::join), fitting,
      both, back)};
  return where(is_wider ? column_ids(both.columns) < left.columns() : row_ids(both.rows) < left.rows(),
               tiles::make(first, both), tiles::make(second, both));
}

/// Each column `count` times, as a scale is for each member of its group.
template <class T>
tile<T> repeated(const tile<T>& x, const tile_extent& count) {
  const tile_extents wider{x.rows(), x.columns() * count};
  return detail::tiles::make(
      var<T>{detail::tile_part(detail::tiles::element(x).node, x.extents(), wider, {0, 0}, count)}, wider);
}

template <class To, class T>
tile<To> bit_cast(const tile<T>& x) {
  return detail::tiles::make(bit_cast<To>(detail::tiles::element(x)), x.extents());
}

/// The two 4-bit numbers in each byte as two columns of T, the low one first. They run from 0 to 15, or for
/// signed bytes from -8 to 7.
template <class T, class Byte>
tile<T> nibbles(const tile<Byte>& bytes, detail::site where = KJ_HERE) {
  static_assert(detail::one_of<Byte, std::int8_t, std::uint8_t>, "kerjit: nibbles takes a tile of bytes");
  using detail::tiles;
  using narrow = std::conditional_t<half_precision<T>, T, bfloat16>;
  // As the last bits of a power of two they need no conversion, and one instruction subtracts that from both.
  constexpr unsigned bias =
      0x10001U * ((std::is_same_v<narrow, half> ? 0x6400 : 0x4300) + (std::is_signed_v<Byte> ? 8 : 0));
  detail::locate(where);
  const tile<std::uint8_t> twice = repeated(bytes, 2);
  const var<unsigned> biased =
      detail::mask_and_flip(var<unsigned>{tiles::element(twice)} * 0x1001, 0xf000f, bias);
  const auto both = bit_cast<vec<narrow, 2>>(biased) - bit_cast<vec<narrow, 2>>(var{bias});
  const tile<unsigned> own =
      tiles::make(bit_cast<unsigned>(both), twice.extents()) >> ((column_ids(twice.columns()) & 1) * 16);
  return tiles::make(var<T>{bit_cast<narrow>(var<std::uint16_t>{tiles::element(own)})}, own.extents());
}

/// The sum of the same tile in each program of a `cluster_size`, which all get. They must all call it.
template <class T>
[[nodiscard]] auto cluster_sum(const tile<T>& x, detail::site where = KJ_HERE) {
  using sum = detail::partial_of<detail::combined<T, plus>, plus>;
  const var<sum> element{detail::tiles::element(x), where};
  return detail::tiles::make(var<sum>{detail::emit(ir::opcode::cluster_sum, detail::type_of<sum>,
                                                   {element.node, x.rows().node, x.columns().node})},
                             x.extents());
}

}  // namespace kerjit
